import json
from pathlib import Path

import pytest

import gaussderiv as gd

LET = (
    "x, y, mu: vector(n); A, B: matrix(n, n); S, Sigma: spd(n); W: matrix(m, n); t: vector(m); "
    "s, sigma: positive; u: scalar; z: vector(n)[N]"
)


@pytest.fixture
def check(cli):
    def run(text, *flags, name="note.tex", let=LET):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("check", name, "--let", let, *flags)

    return run


@pytest.fixture
def verdicts(check):
    """One letter a claim: holds, refuted or unchecked."""

    def run(text, **options):
        claims = json.loads(check(text, "--json", **options).out)["claims"]
        return "".join(claim["verdict"][0] for claim in claims)

    return run


# Each is a true line, and a change of it that makes it false.
NOTATION = [
    (r"(AB)^\top = B^{\mathrm{T}} A^\text{T}", "B^", "A^"),
    (r"(\mathbf{AB})^{-T} = \bm{A}^{-T} B^{-\top}", "= ", "= 2"),
    (r"\mathbf{ABS}^{-1} S = A \cdot B", r"A \cdot B", r"B \times A"),
    (r"|AB| = |A||B|", "|B|", "|S|"),
    (r"||x - y||^2 = \lVert x\rVert_2^2 - 2 x \cdot y + \langle y, y\rangle", "- 2", "+ 2"),
    (r"tr(AB) = \operatorname{Tr}\left[BA\right].", "BA", "BA^T"),
    (
        r"\log \mathcal N(u|0,\sigma^2) = -\tfrac12\log{2\pi} - \ln\sigma - u^2/2\sigma^2",
        "/2",
        "/4",
    ),
    (r"{1\over2} x^T S x = \frac12 \sum_{i,j} S_{ij} x_i x_j", "x_j", "x_i"),
    (r"\sum_i (z_i - \mu) = \sum_{i=1}^N z^{(i)} - N\mu", r"N\mu", r"\mu"),
    (r"\frac{\partial}{\partial x} x^T A x = (A + A^T) x", "A^T)", "A)"),
    (
        r"\nabla_x^2 \|Wx - t\|^2 = \frac{\partial^2 x^T W^T W x}{\partial x \partial x^T}",
        "= ",
        "= -",
    ),
    (r"\frac{\partial \ln|S|}{\partial S_{ij}} = \mathrm{tr}(S^{-1} J^{ij})", "{-1}", "{-2}"),
    (r"\frac{\partial \ln|S|}{\partial S^{-1}} = -S^T", "-S^T", "S^T"),
    (r"\frac{d}{d\sigma^2} \ln \sigma = \frac{1}{2\sigma^2}", "2\\sigma", "\\sigma"),
    (r"\mathrm{d}(A^{-1}) = -A^{-1} (\mathrm{d}A) A^{-1}", "= -", "= "),
    (r"\int \mathcal{N}(x; \mu, \Sigma)\, x x^T dx = \Sigma + \mu\mu^T", "+", "-"),
    (
        r"\mathbb E_{x \sim \mathcal N(\mu, \Sigma)}[x^T A x] = \mu^T A \mu + \tr A \Sigma",
        r"A \Sigma",
        "A",
    ),
    (
        r"\begin{pmatrix} A & 0 \\ B & I \end{pmatrix} \pmatrix{x \\ y} = \begin{bmatrix} Ax "
        r"\\ Bx + y \end{bmatrix}",
        "Bx +",
        "Bx -",
    ),
    (r"\boxed{e^{u + s} = \underbrace{e^u}_{\text{one}} \exp s} \tag{1}\label{a}", "e^u", "e^s"),
    (
        r"(AB)^{\mkern-1.5mu\mathsf{T}} = B^{\raisebox{.2ex}{$\top$}} \kern-\arraycolsep A^T",
        "A^T",
        "A",
    ),
    (r"\mbox{\boldmath $x$}^T \mathds{1} = \sum_i x_i", "x_i", "y_i"),
    (r"A \, {}^t\!B = {^t(B {}^t A)}", "B {}^t A", "A {}^t B"),
    (r"𝐱^T 𝚺^{\text{-1}} \upmu = 𝛍^T \Sigma^{-1} \mathrm{Id}\, x", " x", " y"),
    (r"\begin{vmatrix} A & O \\ S & B \end{vmatrix} = |A||B|", "|B|", "|S|"),
    (r"(A + B)x = Ax + Bx \quad \text{for all } x", "+ Bx", "- Bx"),
    (r"S^T A = S A ~~~(\because\ Sは対称) \;\; (3)", "S A", "A S"),
]


@pytest.mark.parametrize(("line", "old", "new"), NOTATION)
def test_notation_is_read_and_a_slip_in_it_is_caught(verdicts, line, old, new):
    head, _, tail = line.rpartition(old)
    assert verdicts(rf"\[ {line} \] \[ {head}{new}{tail} \]") == "hr"


ROWS = r"""
\begin{align}
  (A + B)(A - B) &= A(A - B) && \text{by linearity} \nonumber \\
     &\quad + B(A - B) \\[2pt]
     &= \left[ AA - AB \right. \\
     &\qquad \left. + BA - BB \right] = A^2 - B^2, \\
  AI &= A, \qquad IB = B.
\end{align}
"""


def test_rows_and_the_place_of_a_refutation(check):
    run = check(ROWS)
    assert run.status == 1
    assert run.out.startswith("note.tex:6:39: refuted:")
    assert "5 claims: 4 checked at random points, 1 refuted" in run.out
    assert check(ROWS, "--github").out.startswith("::error file=note.tex,line=6,col=39,")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("  ", "\t"),
        lambda text: "naïve 日本語 \\$5 \\verb|$$| " + text,
    ],
)
def test_files_as_people_save_them(verdicts, spoil):
    assert verdicts(spoil(ROWS)) == verdicts(ROWS) == "hhrhh"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            r"\def\T#1{#1^\top}\newcommand{\q}[2][A]{\T#2 #1 #2} $$\q{x} = \q[\T A]{x} = "
            r"\q[B]{x}$$",
            "hr",
        ),
        (r"\def\be{\begin{eqnarray}}\def\ee{\end{eqnarray}} \be AB &=& BA \ee", "r"),
        (r"$\DeclareMathOperator{\Spur}{tr}$ \[\Spur AB = \Spur BA\]", "h"),
        (r"\usepackage{physics} \[\norm{\vb*{x}}^2 = \Tr\qty(x x^T) = \qty{x + y}^T x\]", "hr"),
        (r"\[A : B = \tr(A B^T)\] \[A : A^T = A\]", "hu"),
        (r"\[ W^T W x = W^T t \]", "u"),
        (r"\[ A x = u x \] \[ A = A \] \[ x^T x = 1 \] \[ A = A \] \[ \sum_i z_i = 2y \]", "uhuhu"),
        (r"\[ \tr(S^{-1} S) = n + 1 \] \[ (A + B) x = A x \] \[ \tr(AB) = \tr(SA) \]", "rrr"),
        (r"\[ \ln \det(2 \pi e S) = n + \ln |2 \pi S| \]", "h"),
        (r"\[ 0 = W^T(Wx - t) \] \[ A = A \] \[ S = A S A^T + B \]", "uhu"),
        (r"\[ A + A^T = 2A = 3A \quad (A \text{ symmetric}) \]", "ur"),
        (r"\iffalse \[AB = BA\] \else \[A = A\] \fi % \[AB = BA\]", "h"),
        (r"\[ AB = \unknown{BA} \] \[ AC = CA \] \[ A = A \]", "uuh"),
        (r"\[ W W = W \] \[ A + 1 = 1 + A \]", "rr"),
        (r"\[ f(x) = x^T A x \] \[ f(2y) = 4 y^T A y = 4f \]", "hr"),
        (r"\[ 2v = 2Ax \] where \[ v := Ax \]", "h"),
        (r"\[ W^T(Wx - t) = 0 \] \[ W^T W x = W^T t \] \[ x = (W^T W)^{-1} W^T t \]", "uhh"),
        ("% gaussderiv: assume\n\\[ y = Ax \\] \\[ By = BAx = ABx \\]", "hr"),
        ("% gaussderiv: assume\n\\[ AB = BA \\] \\[ ABA = A^2 B \\]", "u"),
        ("% gaussderiv: skip\n\\[ AB = BA \\] \\[ A = A \\]", "h"),
        ("\\[ A^T = A \\]\n% gaussderiv: A: symmetric(n)\n\\[ A^T = A \\]", "rh"),
        ("% gaussderiv: $T(\\lambda)$ means A B\n\\[ T(\\lambda) = AB \\]", "h"),
        (r"\[ x^T A y = y^T A x \quad \text{if } A = A^T \]", "u"),
        (
            r"\[ x \sim \mathcal N(\mu, \Sigma) \] \[ \langle Ax \rangle = A\mu \] "
            r"\[\mathrm{cov}[Ax] = A \Sigma A\]",
            "hr",
        ),
        (
            r"\[ \ln p(x|\mu) = -\|x - \mu\|^2 = -x^T x + 2x^T\mu + \text{const} = x^T x + C \]",
            "hr",
        ),
        (
            r"\[ \mathcal N(x|\mu,\Sigma) \propto \exp(-x^T \Sigma^{-1} x / 2 + x^T "
            r"\Sigma^{-1} \mu) \]",
            "h",
        ),
        (r"\[ \frac{\partial A^{-1}}{\partial u} = A \frac{\partial A}{\partial u} \]", "u"),
        (r"\[ \begin{cases} AB = BA \\ A = A \end{cases} \] \[ \frac{A}{ = B \]", "rhu"),
        (r"$$(A + B)x = Ax$$ $$+ Bx$$ price $5 { \[ AB = BA \]", "hr"),
        (r"\input{elsewhere} \[ A = A \]", "uh"),
    ],
)
def test_meaning(verdicts, text, expected):
    assert verdicts(text) == expected


def test_blocks(verdicts):
    text = (
        r"\[ \Lambda = \Sigma^{-1} \] \[ \Lambda_{aa}^{-1} = \Sigma_{aa} - "
        r"\Sigma_{ab}\Sigma_{bb}^{-1}\Sigma_{ba} \]"
    )
    assert verdicts(text, let=f"{LET}; n: split(a, b)") == "h"
    assert verdicts(text) == "u"


BY_ROWS = r"\[ \frac{\partial x^T S x}{\partial x} = 2 x^T S \]"
TIED = r"\[ \frac{\partial \ln|S|}{\partial S} = 2 S^{-1} - \mathrm{diag}(S^{-1}) \]"


def test_another_convention_is_named_if_the_file_keeps_to_it(check, verdicts):
    claims = json.loads(check(BY_ROWS + TIED, "--json").out)["claims"]
    assert [(c["verdict"], c["convention"]) for c in claims] == [
        ("holds", "gradients as rows"),
        ("holds", "tied"),
    ]
    assert verdicts(BY_ROWS + r"\[ \nabla_x y^T x = y \]") == "rh"
    assert verdicts(r"\[ \frac{\partial \ln|A|}{\partial A} = A^{-1} \]") == "r"


MARKDOWN = r"""---
title: $$AB = BA$$
---
It costs $5, and `$$AB = BA$$` is code, and a $$ strays.

<!-- gaussderiv: C: matrix(n, n) -->
> - A quoted list:
>   $$
>   \begin{aligned} (AC)^T &= C^T A^T \\\\
>   &= C^T A \end{aligned}
>   $$

```math
z_i^T x = x^T z_i
```

```python
print("$$AB = BA$$")
```

    $$AB = BA$$

<!-- $$AB = BA$$ -->
"""


def test_markdown(check):
    claims = json.loads(check(MARKDOWN, "--json", name="note.md").out)["claims"]
    assert [(c["line"], c["verdict"]) for c in claims] == [
        (9, "holds"),
        (10, "refuted"),
        (14, "holds"),
    ]


def test_other_prose_with_mathjax(verdicts):
    text = (
        r"100% sure \(\newcommand\l{\left}\) \(AB = BA\) \( \begin{align} &\class{Bold}{A}I "
        r"\\ &= \l(A\right) \end{align} \)"
    )
    assert verdicts(text, name="post.txt") == "h"


def test_macros_from_other_files(check):
    Path("macros.tex").write_text(r"\newcommand\diff[2]{\frac{\partial #2}{\partial #1}}")
    line = r"\[ \diff{x}{x^T y} = y \]"
    assert [check(line).status, check(line, "--allow-unchecked").status] == [3, 0]
    assert [
        check(line, "--macros", "macros.tex").status,
        check(r"\input{macros}" + line).status,
    ] == [0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\def\a{\b}\def\b{\a} \[ \a = A \]", "recursive"),
        (r"\def\a#1{\a{#1#1}} \[ \a{x} = A \]", "recursive|expands"),
        (r"\input{note}", "inputs itself"),
        ("\\[ é = 1 \\]".encode("latin-1"), "not UTF-8"),
        (r"\[ A = A \]".encode("utf-16-le"), "not UTF-8"),
        ("% gaussderiv: x: vektor(n)", "note.tex:1:1: in this comment"),
        (r"\[ " + "{" * 10_000 + r" = A \]", "limit"),
    ],
)
def test_bad_files_are_refused(check, text, message):
    run = check(text)
    assert run.status == 2
    assert any(word in run.err for word in message.split("|"))


def test_a_file_with_no_claim_does_not_pass(check):
    assert check(r"\[ v := Ax \]").status == 3


def test_our_own_notes_hold_on_every_line(cli):
    notes = Path(__file__).parents[2] / "output" / "notes"
    assert cli("check", *notes.glob("*.md"), *notes.glob("fragments/*.tex")).status == 0


def test_a_script_may_state_a_line_in_latex():
    A, B = gd.declare("A, B: matrix(n, n)")
    chain = gd.derive(gd.inv(A @ B))
    assert str(chain.state(r"$B^{-1} A^{-1}$", "reverse").result) == "inv(B) @ inv(A)"
    with pytest.raises(gd.Refuted):
        chain.state(r"$A^{-1} B^{-1}$", "a slip")
