"""Every record, through everything that asks it."""

import pickle

import numpy as np
import pytest
import sympy
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import STRUCTURED
from gaussderiv.checker import judge
from gaussderiv.documents import read_latex
from gaussderiv.expressions.printing import to_unicode
from gaussderiv.syntax import Scope

A, B, S, P, x, y, s = gd.declare(
    "A, B: matrix(n, n); S: spd(n); P: positive(n, n); x, y: vector(n); s: positive"
)
WITH_MORE_ARGUMENTS = [
    S**s, gd.sylvester(A, B, P), gd.norm(x, gd.declare("p: positive")[0]),
    gd.kron(A, B), gd.unvec(gd.vec(A), "n", "n"), gd.normal(x, y, S), gd.expm_frechet(A, B),
    gd.maximum(x, y), gd.maximum(x, s), gd.minimum(A, B), gd.atan2(x, y), gd.atan2(s, x),
    *(f(A, axis=axis) for f in (gd.softmax, gd.logsumexp) for axis in (0, 1)),
]  # fmt: skip
WITHOUT_CODE = (op.Eigvals, op.Eigvecs)


def examples_of(record):
    """On each kind of letter that fits and keeps it defined."""
    if len(record.roles) > 1 or record.fields:
        return [node for node in WITH_MORE_ARGUMENTS if type(node) is record]
    found = []
    if record in WITHOUT_CODE:
        return [record(S @ gd.diag(gd.exp(x)))]  # not symmetric, but its eigenvalues are real
    for letter in [S] if record in (op.Chol, op.Logm, op.Sqrtm) else [A, P, S, x, s]:
        try:
            node = record(letter)
        except ex.ShapeError:
            continue
        found += [node] if node.domain is None or ex.is_positive(node.domain) else []
    return found or [record(gd.sin(x) / 2)]


RECORDS = [
    r
    for r in (*ex.OPERATORS, op.Frechet, *op.Along.__subclasses__())
    if not issubclass(r, ex.Constant | op.MinSize | op.Distribution)  # see test_distributions
]
EXAMPLES = [node for record in RECORDS for node in examples_of(record)]
every_example = pytest.mark.parametrize("node", EXAMPLES, ids=lambda n: f"{type(n).__name__}:{n}")


def holds(left, right):
    return judge(ex.Claim(left, right), 4).holds


def in_code(formula, at):
    inputs = ex.symbols_in(formula)
    values = [at(s).reshape([3] * sum(size is not ex.ONE for size in s.shape)) for s in inputs]
    return np.reshape(gd.lambdify(inputs, formula)(*values), at.shape(formula))


def test_every_record_has_an_example():
    assert {type(node) for node in EXAMPLES} == set(RECORDS)


@every_example
def test_it_is_read_back_from_text_latex_and_a_pickle(node):
    scope = Scope.of(A, B, S, P, x, y, s, node)
    typed = str(node).replace("(", ".(", 1) if getattr(node, "is_marked", False) else str(node)
    assert holds(gd.parse(typed, scope.names.values()), node)
    if not (isinstance(node, op.Pinv) and node.operand.cols is ex.ONE):  # or the positive part
        assert holds(read_latex(gd.to_latex(node), scope, like=node), node)
    assert to_unicode(node)
    assert pickle.loads(pickle.dumps(node)) is node


@every_example
def test_its_code_agrees_with_an_independent_value(node):
    at = Reference(1)
    if isinstance(node, WITHOUT_CODE):
        with pytest.raises(gd.Stuck, match="no code"):
            in_code(node, at)
        return
    np.testing.assert_allclose(in_code(node, at), at(node), rtol=1e-9, atol=1e-12)


@every_example
def test_what_it_says_of_itself_is_true(node):
    assert holds(STRUCTURED.tidy(node), node)
    assert node.definition is None or holds(node.definition, node)
    assert node.logarithm is None or holds(node.logarithm, gd.log(node))
    for place in node.linear_in:
        child = node.args[place]
        doubled = node.rebuild([child + s * child if c is child else c for c in node.args])
        assert holds(doubled, (1 + s) * node)
    if node.transposes and node.operand.is_square:
        flipped = node.rebuild([child.T for child in node.args])
        assert holds(flipped, node.T if node.transposes == "commute" else node)
    for value in (Reference(seed)(node) for seed in range(5)):
        assert not node.has("positive") or (value > 0).all()
        assert not node.has("nonnegative") or (value >= 0).all()
        assert not node.has("definite") or (np.linalg.eigvalsh(value) > 0).all()
        assert not node.has("invertible") or np.linalg.matrix_rank(value) == len(value)
        assert not node.has("lower") or (np.tril(value) == value).all()
        assert not node.has("diagonal") or (np.diag(np.diag(value)) == value).all()


@every_example
def test_it_has_a_gradient_with_reasons_and_code(node):
    variable = ex.symbols_in(node.args[node.linear_in[0]] if node.linear_in else node)[0]
    left, right = ex.symbol("u", node.rows), ex.symbol("v", node.cols)
    formula = ex.mul(left.T, node, right)
    if node.name == "trigamma":
        with pytest.raises(gd.Stuck, match="no rule for the derivative of trigamma"):
            gd.gradient(formula, variable)
        return
    derivation = gd.gradient(formula, variable)
    reasons = [r for chain in derivation.walk() for step in chain.steps for r in step.rules]
    assert all(judge(r.identity).holds for r in reasons if r.identity)
    assert "[]" not in str(derivation)
    if (
        node.rows.weight == 1
        and ex.symbols_in(derivation.result)
        and not isinstance(node, WITHOUT_CODE)
    ):
        at = Reference(2)
        expected = at(ex.Derivative(formula, variable))
        np.testing.assert_allclose(in_code(derivation.result, at), expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("record", [r for r in RECORDS if issubclass(r, op.Entrywise)])
def test_a_function_with_a_kink_says_so_and_sympy_agrees_on_its_value(record):
    (t,) = gd.declare("t: scalar")
    step = 1e-6
    f = gd.lambdify([t], record(t))
    if record(t).domain is None and record.name not in ("digamma", "trigamma", "gamma"):
        bend = (f(step) - 2 * f(0.0) + f(-step)) / step + (f(step) - f(-step))
        assert (abs(bend) > 0.1) == record.has_kink
    stock = gd.to_sympy(record(t))
    assert float(stock.subs(stock.free_symbols.pop(), sympy.Rational(3, 5))) == pytest.approx(
        f(0.6)
    )


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("relu(t + 1) = t + 1", "refuted"),
        ("relu(t + 100) = t + 100", "refuted"),
        ("relu(t) - relu(-t) = t", "holds"),
        ("erf(-t) = -erf(t)", "holds"),
        ("erf(t + 20) = 1", "refuted"),
        ("normal_cdf(t - 50) = 0", "refuted"),
        ("softplus(t + 1000) = t + 1000", "refuted"),
        ("atan(tan(t)) = t", "refuted"),
        ("asin(sin(t / 9)) = t / 9", "refuted"),
        ("maximum(t, -100) = t", "refuted"),
        ("atan2(t, -1) = pi - atan(t)", "refuted"),
        ("maximum(t, 1) + minimum(t, 1) = t + 1", "holds"),
        ("rank(A' A) = rank(A)", "holds"),
        ("rank(kron(A, B)) = rank(A) rank(B)", "holds"),
        ("rank(A B) = rank(A)", "refuted"),
        ("rank(A) = n", "refuted"),
        ("rank(A B) = rank(B A)", "refuted"),
        ("rank(A A) = rank(A)", "refuted"),
        ("rank(A B) = min(rank(A), rank(B))", "refuted"),
        ("rank(A) + rank(I - A) = n + rank(A - A A)", "holds"),
        ("pinv(A B) = pinv(B) pinv(A)", "refuted"),
        ("pinv(A) = inv(A)", "holds"),
        ("norm(A, 1) = max(sum(abs(A), axis=0))", "holds"),
        ("max(A + B) = max(A) + max(B)", "refuted"),
        ("det(A) = prod(eigvals(A))", "holds"),
        ("A eigvecs(A) = eigvecs(A) diag(eigvals(A))", "holds"),
        ("eigvals(A)[2] = max(eigvals(A))", "refuted"),
        ("eigvals(A + B) = eigvals(A) + eigvals(B)", "refuted"),
        ("expm(A) = sum(A**k / gamma(k + 1), k, 0, inf)", "holds"),
        ("inv(I - A) = sum(A**k, k, 0, inf)", "holds"),
        ("inv(I - A) = sum(A**k, k, inf)", "refuted"),
        ("sum(1 / k^2, k, inf) = 2", "unchecked"),
        ("sum(relu(k - 30)^3 / 2^k, k, inf) = 0", "unchecked"),
        ("sum(2^(-k) + exp(-(k - 5000)^2), k, inf) = 1", "unchecked"),
        ("sum(t^k, k, 0, inf) = 1 / (1 - min(t, 0.75))", "unchecked"),
        (
            "sum(gamma(k + 1) t^k, k, 0, inf) = 1 + t sum(gamma(k + 2) t^k, k, 0, inf)",
            "unchecked",
        ),
        ("det(expm(A)) = exp(tr(A))", "holds"),
        ("expm(A + B) = expm(A) expm(B)", "refuted"),
        ("grad(expm(t A), t) = A expm(t A)", "holds"),
        ("grad(tr(B expm(A)), A) = expm(A)' B'", "refuted"),
    ],
)
def test_claims_about_kinks_spectra_and_series(claim, status):
    assert gd.check(claim, let="t: scalar; A, B: matrix(n, n)").status == status


@pytest.mark.parametrize(
    ("formula", "variable", "result"),
    [
        ("tr(expm(A))", "A", "expm(A).T"),
        ("expm(t A)", "t", "A @ expm(t * A)"),
        ("sum(relu(A x))", "x", "A.T @ step(A @ x)"),
    ],
)
def test_their_derivatives_are_as_a_book_has_them(formula, variable, result):
    let = "t: scalar; A: matrix(n, n); x: vector(n)"
    assert str(gd.gradient(gd.parse(formula, let), gd.parse(variable, let)).result) == result


@pytest.mark.parametrize("claim", ["rank(X) = 5", "pinv(X) X = eye(5)"])
def test_a_large_matrix_is_tried_at_a_lower_rank(claim):
    assert gd.check(claim, let="X: matrix(100, 5)").status == "refuted"
