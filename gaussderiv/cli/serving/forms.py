"""What the page asks for in each view, and the examples to start from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from urllib.parse import urlencode

VIEWS = {"derive": "Formula", "claim": "Claim", "document": "Document", "model": "Model"}
FORMATS = {"tex": "LaTeX", "md": "Markdown", "rst": "reStructuredText"}


@dataclass(frozen=True)
class Form:
    view: str = "derive"
    text: str = ""
    wrt: str = ""
    let: str = ""
    format: str = "tex"

    @staticmethod
    def of(query: Mapping[str, str]) -> Form:
        """An address with no text opens on its view's first example."""
        view, kind = query.get("view", ""), query.get("format", "")
        view = view if view in VIEWS else "derive"
        if "text" not in query:
            return next(form for form in EXAMPLES.values() if form.view == view)
        text, wrt, let = (
            query.get(key, "").replace("\r\n", "\n") for key in ("text", "wrt", "let")
        )
        return Form(view, text, wrt, let, kind if kind in FORMATS else "tex")

    @property
    def query(self) -> str:
        plain = asdict(Form()) | {"text": None}
        return urlencode({key: value for key, value in asdict(self).items() if value != plain[key]})


@dataclass(frozen=True)
class Reply:
    body: str
    is_failure: bool = False


_PAPER = r"""Let $A \in \mathbb{R}^{m \times n}$. The squared error is
\begin{align}
  f &= (Ax - b)^\top (Ax - b) \\
    &= x^\top A^\top A x - 2 b^\top A x + b^\top b,
\end{align}
and its gradient is
\[ \nabla_x f = A^\top (Ax - b). \]
"""
_POST = r"""For a covariance $\Sigma$,

$$\frac{\partial}{\partial \Sigma} \log |\Sigma| = \Sigma^{-1}$$

$$\frac{\partial}{\partial \mu} (x - \mu)^T \Sigma^{-1} (x - \mu) = -2 \Sigma^{-1} (x - \mu)$$
"""
_COIN = """# A coin of unknown bias
x: binary[N]; p: fraction; a, b: positive
p ~ beta(a, b)
x[i] ~ bernoulli(p)
observe x
"""
_MIXTURE = """# A mixture of Gaussians
x: vector(D)[N]; z: label(K)[N]; w: probabilities(K)
mu: vector(D)[K]; Sigma: spd(D)[K]
z[i] ~ categorical(w)
x[i] ~ normal(mu[z[i]], Sigma[z[i]])
observe x
fit w, mu, Sigma
"""
_TRACKING = """# The Kalman filter and smoother
z: vector(n)[T]; y: vector(m)[T]
A: matrix(n, n); C: matrix(m, n); Q: spd(n); R: spd(m)
z[1] ~ normal(0, I)
z[t] ~ normal(A z[t - 1], Q)
y[t] ~ normal(C z[t], R)
observe y
"""

EXAMPLES = {
    "Ridge regression": Form("derive", "||Ax - b||^2 + lambda ||x||^2", "x"),
    "A Gaussian's covariance": Form(
        "derive", "log(normal(x, mu, Sigma))", "Sigma", "x, mu: vector(D); Sigma: spd(D)"
    ),
    "Pasted LaTeX": Form("derive", r"\operatorname{tr}(A X^{-1} B) + \log\det X", "X"),
    "Backpropagation": Form(
        "derive",
        "norm(V h - y)^2",
        "W",
        "x: vector(n); W: matrix(k, n); V: matrix(m, k); y: vector(m)\na = W x; h = tanh(a)",
    ),
    "An expectation": Form(
        "derive", "expect(x' A x, normal(x, mu, S))", "", "x, mu: vector(n); S: spd(n)"
    ),
    "A slip": Form("claim", "grad(x' A x, x) = 2 A x"),
    "Woodbury": Form(
        "claim", "inv(A + U C V) = inv(A) - inv(A) U inv(inv(C) + V inv(A) U) V inv(A)"
    ),
    "Up to a constant": Form(
        "claim",
        "log(normal(x, mu, S)) = -x' inv(S) x / 2 + mu' inv(S) x + const",
        "x",
        "x, mu: vector(n); S: spd(n)",
    ),
    "A paper with a slip": Form("document", _PAPER),
    "A blog post": Form("document", _POST, format="md"),
    "A coin": Form("model", _COIN),
    "A mixture": Form("model", _MIXTURE),
    "Tracking": Form("model", _TRACKING),
}
