import numpy as np
import pytest

import gaussderiv as gd
from gaussderiv.derivation import Derivation
from gaussderiv.rules import results

LET = (
    "p, q: positive; S, P: spd(n); t, c: scalar; X, B: matrix(m, n); A: matrix(n, n); "
    "a: vector(n); b: vector(m); Z: matrix(20, 100); w: vector(100); y: vector(20); "
    "r, v: positive(n); L: lower(n)"
)


def of(text):
    return gd.parse(text, LET)


@pytest.mark.parametrize(
    ("method", "formula", "unknown", "message"),
    [
        (gd.solve, "p + 1", "p", "no solution"),
        (gd.solve, "p - c + c + q^2 - 2 q + 2", "p", "no positive solution"),
        (gd.solve, "v + r", "v", "no positive solution"),
        (gd.solve, "L + 2 I", "L", "no lower solution"),
        (gd.solve, "sqrt(p) - c", "p", "only if that is positive"),
        (gd.stationary, "log(p) + q p", "p", "no solution"),
        (gd.stationary, "tr(P S) + logdet(S)", "S", "no spd solution"),
        (gd.stationary, "norm(X a - B a)^2", "X", "no unique solution"),
        (gd.stationary, "norm(Z w - y)^2", "w", "no unique solution"),
        (gd.stationary, "log(t) + p t", "t", "no admissible solution"),
        (gd.integrate, "exp(-p^2)", "p", "p is positive"),
        (gd.condition, "normal(p, -3, 1) normal(t, p, 1)", "p", "p is positive"),
        (gd.integrate, "exp(-norm(Z w - y)^2)", "w", "never definite"),
    ],
)
def test_a_solution_must_exist_be_unique_and_be_of_its_kind(method, formula, unknown, message):
    with pytest.raises(gd.Stuck, match=message):
        method(of(formula), of(unknown))


@pytest.mark.parametrize(
    ("method", "formula", "unknown", "result", "needs"),
    [
        (gd.stationary, "t^3/3 - t^2/2", "t", "1", "t to be nonzero"),
        (gd.solve, "c t - c", "t", "1", "c to be nonzero"),
        (gd.solve, "X A - B A", "X", "B", "A to be invertible"),
        (gd.solve, "p - c + 1000", "p", "c - 1000", "c − 1000 to be positive"),
        (gd.solve, "S - P + 2 I", "S", "P - 2 I", "P − 2 I to be positive definite"),
        (gd.stationary, "norm(X a - b)^2", "a", "inv(X' X) X' b", "Xᵀ X to be invertible"),
        (gd.stationary, "c log(t) - t", "t", "c", "c to be positive"),
        (gd.stationary, "log(p) - q p", "p", "1 / q", None),
        (gd.stationary, "tr(P S) - logdet(S)", "S", "inv(P)", None),
    ],
)
def test_what_is_divided_by_is_a_stated_condition(method, formula, unknown, result, needs):
    solution = method(of(formula), of(unknown))
    assert gd.check(solution.result, of(result)).holds
    assert f"This needs {needs}." in str(solution) if needs else not solution.conditions
    assert gd.derive(of(unknown)).using(solution).conditions == solution.conditions


def test_a_constraint_may_leave_no_solution_of_the_declared_kind():
    weights = gd.stationary(of("r' log(v)"), of("v"), subject_to=of("sum(v) - 1"))
    assert np.allclose(gd.lambdify([of("r")], weights)([1, 3]), [0.25, 0.75])
    assert not weights.conditions
    with pytest.raises(gd.Stuck, match="never positive"):
        gd.stationary(of("r' log(v)"), of("v"), subject_to=of("sum(v) + 1"))


def test_a_step_that_loses_a_root_is_refuted_though_it_holds_at_the_solution():
    t, one = of("t"), of("1")
    chain = Derivation(t**2 - t, supposed=((t, one),)).by(results.constraint)
    with pytest.raises(gd.Refuted):
        chain.equivalent(t, one, moves_terms=True)


def test_an_unknown_is_not_replaced_by_one_of_another_kind():
    with pytest.raises(gd.InputError, match="was solved for"):
        gd.instance(gd.solve(of("t + q"), of("t")), {of("t"): of("p")})


def test_a_gaussian_in_a_likelihood_alone_needs_full_rank():
    posterior = gd.condition(of("normal(b, X a, I)"), of("a"))
    assert "Xᵀ X to be positive definite" in str(posterior.mean)
    assert not gd.condition(of("normal(b, X a, I) normal(a, 0, S)"), of("a")).mean.conditions


MIXTURE = (
    "x: vector(D)[N]; mu: vector(D)[K]; S: spd(D)[K]; r: positive[N, K]; w, s: positive(K); "
    "m, a, b, u: vector(D); W: diagonal(D); v: positive(D); sigma: positive; variance = sigma^2; "
    "X, A, B: matrix(D, D); P: spd(D); c: scalar"
)
EXPECTED = "sum(sum(r[i, j] (log(w[j]) + log(normal(x[i], mu[j], S[j]))), j, K), i, N)"
SQUARES = "sum((x[i] - m) (x[i] - m)', i, N) / N"


@pytest.mark.parametrize(
    ("objective", "unknown", "constraints", "solution"),
    [
        (EXPECTED, "mu[k]", None, "sum(r[i, k] x[i], i, N) / sum(r[i, k], i, N)"),
        (
            EXPECTED,
            "S[k]",
            None,
            "sum(r[i, k] (x[i] - mu[k]) (x[i] - mu[k])', i, N) / sum(r[:, k])",
        ),
        (EXPECTED, "w", ["sum(w) - 1"], "sum(r, axis=0) / sum(r)"),
        ("sum(log(normal(x[i], m, W)), i, N)", "W", None, f"diag(diag({SQUARES}))"),
        ("sum(log(normal(x[i], m, diag(v))), i, N)", "v", None, f"diag({SQUARES})"),
        ("sum(log(normal(x[i], m, sigma^2 eye(D))), i, N)", "sigma^2", None, f"tr({SQUARES}) / D"),
        (
            "sum(log(normal(x[i], m, variance eye(D))), i, N)",
            "variance",
            None,
            f"tr({SQUARES}) / D",
        ),
        ("logdet(X) - tr(A X)", "X", None, "inv(A)"),
        ("u' u", "u", ["a' u - 1", "b' u"], "((b' b) a - (a' b) b) / ((a' a) (b' b) - (a' b)^2)"),
    ],
)
def test_members_diagonals_powers_and_several_constraints(
    objective, unknown, constraints, solution
):
    objective, unknown = gd.parse(objective, MIXTURE), gd.parse(unknown, MIXTURE)
    constraints = constraints and [gd.parse(each, MIXTURE) for each in constraints]
    found = gd.stationary(objective, unknown, subject_to=constraints)
    assert found.claim.left is unknown
    gd.assert_identity(found.result, gd.parse(solution, MIXTURE))


def test_a_member_that_is_tied_to_the_others_is_not_solved_for():
    with pytest.raises(gd.Stuck, match="other members of mu"):
        gd.stationary(gd.parse("norm(sum(mu[j], j, K) - m)^2", MIXTURE), gd.parse("mu[k]", MIXTURE))


def test_the_equation_must_be_defined_at_its_solution():
    assert [str(c.formula) for c in gd.solve(of("c / t - 1"), of("t")).conditions] == ["c"]
    assert len(gd.solve(gd.parse("A inv(X) - B", MIXTURE), gd.parse("X", MIXTURE)).conditions) == 2


@pytest.mark.parametrize(
    ("derive", "old", "new", "needs"),
    [
        (lambda: gd.solve(of("p - q"), of("p")), "q", "c", "c to be positive"),
        (lambda: gd.solve(of("P a - r"), of("a")), "P", "A", "A to be invertible"),
        (lambda: gd.solve(of("q t - 1"), of("t")), "q", "c", "c to be nonzero"),
        (lambda: gd.integrate(of("exp(-q t^2)"), of("t")), "q", "c", "c to be positive definite"),
        (lambda: gd.solve(of("p - q"), of("p")), "q", "-1", None),
        (lambda: gd.stationary(of("tr(P S) - logdet(S)"), of("S")), "P", "-P", None),
    ],
)
def test_a_special_case_needs_what_the_declarations_gave(derive, old, new, needs):
    if needs:
        assert needs in str(gd.instance(derive(), {of(old): of(new)}))
    else:
        with pytest.raises(gd.Stuck, match="is never"):
            gd.instance(derive(), {of(old): of(new)})


@pytest.mark.parametrize(
    ("objective", "unknown", "constraint", "book"),
    [
        ("-p' log(p)", "p", "sum(p) - 1", "ones(n) / n"),
        ("p' u - p' log(p)", "p", "sum(p) - 1", "softmax(u)"),
        (
            "p' u - a p' log(p ./ q)", "p", "sum(p) - 1",
            "hadamard(q, exp(u / a)) / sum(hadamard(q, exp(u / a)))",
        ),
        ("q' u - sum(exp(u))", "u", None, "log(q)"),
        ("a t - exp(2 t + 1)", "t", None, "(log(a / 2) - 1) / 2"),
        ("a log(r) + b log(1 - r)", "r", None, "a / (a + b)"),
        ("sum(q[k] log(p[k]) - a p[k], k, n)", "p[k]", None, "q[k] / a"),
    ],
)  # fmt: skip
def test_logarithms_fractions_and_entries_are_solved_for(objective, unknown, constraint, book):
    let = "p, q: positive(n); u: vector(n); a, b, r: positive; t: scalar"
    assert str(gd.stationary(objective, unknown, constraint, let=let).result) == book


def test_a_logarithm_of_both_sides_needs_them_positive():
    found = gd.solve("exp(t) - y", "t", let="t, y: scalar")
    assert [(c.kind, str(c.formula)) for c in found.conditions] == [("positive", "y")]
    with pytest.raises(gd.Stuck):
        gd.solve("exp(t) + 1", "t", let="t: scalar")


def test_an_entry_that_is_tied_to_the_others_is_not_solved_for():
    with pytest.raises(gd.Stuck, match="holds other"):
        gd.stationary("x' S x - sum(x)", "x[k]", let="x: vector(n); S: spd(n)")


@pytest.mark.parametrize("formula", ["norm(x - y)^2", "y' x", "logsumexp(x)"])
def test_a_row_times_the_change_of_one_entry(formula):
    let = "x, y: vector(n)"
    whole = gd.gradient(formula, "x", "single-entry", let=let).result
    gd.assert_identity(gd.gradient(formula, "x[k]", let=let), whole["k"])


@pytest.mark.parametrize(
    ("objective", "book"),
    [("(x - c)' (x - c)", "c[k]"), ("sum(c[i] log(x[i]) - 2 x[i], i, n)", "c[k] / 2")],
)
def test_an_entry_of_a_separable_objective_is_solved_for(objective, book):
    assert str(gd.stationary(objective, "x[k]", let="x, c: positive(n)").result) == book


@pytest.mark.parametrize(
    ("objective", "book"),
    [("-sum(p .* log(p)) + b' p", "softmax(b)"), ("sum(c[k] log(p[k]), k, n)", "c / sum(c)")],
)
def test_probabilities_add_up_to_1(objective, book):
    let = "p: probabilities(n); b: vector(n); c: positive(n)"
    assert str(gd.stationary(objective, "p", let=let).result) == book
    with pytest.raises(gd.Stuck, match="does not add up to 1"):
        gd.solve("p - c", "p", let=let)


def test_a_fraction_or_a_count_stays_one():
    with pytest.raises(gd.Stuck, match="no fraction solution"):
        gd.stationary("3 log(p) - p", "p", let="p: fraction")
    with pytest.raises(gd.Stuck, match="whole number"):
        gd.solve("2 t - 1", "t", let="t: count")
    mode = gd.stationary("log(beta(p, a, b))", "p", let="p: fraction; a, b: positive")
    with pytest.raises(ValueError, match="positive"):
        gd.lambdify(gd.declare("a, b: positive"), mode)(0.5, 2)
