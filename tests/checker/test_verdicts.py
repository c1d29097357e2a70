from concurrent.futures import ThreadPoolExecutor

import flint
import pytest
from corruption import corrupt
from tables import rows

import gaussderiv as gd
from gaussderiv.checker import judge
from gaussderiv.expressions import Claim, Relation

GAUSSIAN = "x, mu: vector(D); Sigma: spd(D); A: symmetric(D); t: scalar; s: positive"


@pytest.mark.parametrize(("let", "claim", "verdict"), rows("identities*.txt"))
def test_the_table_of_identities(cli, let, claim, verdict):
    assert cli("check", claim, "--let", let).status == ["holds", "refuted", "error"].index(verdict)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (
            "expect((x' A x)^2, normal(x, 0, Sigma)) = tr(A Sigma)^2 + 2 tr(A Sigma A Sigma)",
            "holds",
        ),
        (
            "expect((x' A x)^2, normal(x, 0, Sigma)) = tr(A Sigma)^2 + tr(A Sigma A Sigma)",
            "refuted",
        ),
        ("expect(exp(t), normal(t, 0, s)) = exp(s / 2)", "holds"),
        ("integral(x normal(x, mu, Sigma), x) = mu", "holds"),
        ("integral(exp(-t^2), t) = sqrt(2 pi)", "refuted"),
        ("grad(grad(grad(grad(sin(t), t), t), t), t) = sin(t)", "holds"),
        ("t + 10^-300 = t", "refuted"),
        ("sqrt((t - 9)^2) = 9 - t", "refuted"),
        ("log(-s) = log(-s)", "unchecked"),
        ("inv(x x') = inv(x x')", "unchecked"),
        ("grad(tr(Sigma Sigma), Sigma[i, j]) = 2 Sigma[i, j]", "holds"),
        ("tied_grad(tr(Sigma Sigma), Sigma[i, j]) = 4 Sigma[i, j]", "refuted"),
    ],
)
def test_verdicts(claim, status):
    assert gd.check(claim, let=GAUSSIAN).status == status


def test_large_numeric_sizes_are_tried_as_names():
    let = "W: matrix(784, 300); x: vector(300)"
    assert gd.check("grad(norm(W x)^2, W) = 2 W x x'", let=let).holds
    assert not gd.check("grad(norm(W x)^2, W) = W x x'", let=let).holds


def test_a_side_with_a_smaller_domain_is_reported():
    assert "only the left" in gd.check("log(t^2) = 2 log(t)", let="t: scalar").note


def test_constants_and_factors_may_depend_only_on_other_variables():
    x, mu, Sigma = gd.declare(GAUSSIAN)[:3]
    exponent = -(x - mu).T @ gd.inv(Sigma) @ (x - mu) / 2
    density = gd.normal(x, mu, Sigma)
    for variable, expected in ((x, True), (Sigma, False)):
        assert (
            judge(Claim(gd.log(density), exponent, Relation("constant", (variable,)))).holds
            is expected
        )
        assert (
            judge(Claim(density, gd.exp(exponent), Relation("proportional", (variable,)))).holds
            is expected
        )
    assert not judge(Claim(density, 0 * density, Relation("proportional", (x,)))).holds


@pytest.mark.parametrize(
    ("claim", "hint"),
    [
        ("grad(logdet(X), X) = inv(X)", "transpose inv"),
        ("grad(inv(X + t Y), t) = inv(X + t Y) Y inv(X + t Y)", "opposite sign"),
        ("grad(tr(X' X), X) = X", "multiplied by 2"),
        ("inv(X Y) = inv(X) inv(Y)", "swap"),
        ("grad(v' X v, v) = 2 X v", "true if X is symmetric"),
        ("grad(logdet(S), S) = 2 inv(S) - diag(diag(inv(S)))", "tied convention"),
    ],
)
def test_a_refutation_has_a_small_counterexample_and_a_repair(claim, hint):
    with pytest.raises(gd.Refuted, match=hint) as refutation:
        gd.assert_identity(claim, let="X, Y: matrix(n, n); S: spd(n); v: vector(n); t: scalar")
    assert "at n = 1," in str(refutation.value) or "at n = 2," in str(refutation.value)


def test_a_slip_that_changes_a_step_is_caught(entry):
    counts, missed = corrupt(entry.notes.derivations, most=3)
    assert not missed
    assert all(counts[kind, "refuted"] for kind in ("sign", "factor", "inverse"))
    assert counts["order", "refuted"] or not counts["order", "unchecked"]


def test_a_false_step_names_the_line_the_step_and_the_rule():
    A, B = gd.declare("A, B: matrix(n, n)")
    with pytest.raises(gd.Refuted, match=r"test_verdicts.py:\d+: step 2 \(stated\) is refuted"):
        gd.derive(A @ (B + A)).apply("expand").state(B @ A + A @ A, "commute")


@pytest.mark.parametrize(
    ("let", "claim"),
    [
        ("s: scalar", "expect(abs(s), normal(s, 0, 1)) = 1"),
        ("s: scalar", "expect(abs(s + 50), normal(s, 0, 1)) = 50"),
        ("s: scalar", "integral(abs(s) exp(-s^2), s) = 1"),
        ("s: scalar", "integral(exp(-s abs(s)), s) = sqrt(pi)"),
        ("p: positive", "integral(exp(-p^2), p) = sqrt(pi)"),
        ("X: matrix(20, 100)", "inv(X' X) X' X = I"),
        ("U: matrix(100, 20); V: matrix(100, 30)", "inv(U U' + V V') (U U' + V V') = I"),
    ],
)
def test_what_cannot_be_evaluated_is_unchecked(let, claim):
    assert gd.check(claim, let=let).status == "unchecked"


def test_a_kink_is_no_constant_of_proportion(cli):
    assert cli("check", "abs(s) ∝ s", "--let", "s: scalar", "--wrt", "s").status == 1
    assert (
        cli("check", "abs(s - 9) = 9 - s + const", "--let", "s: scalar", "--wrt", "s").status == 1
    )
    assert cli("check", "abs(p) ∝ p", "--let", "p: positive", "--wrt", "p").status == 0


def test_a_claim_that_fails_only_at_size_one_says_so():
    assert "fails at size 1" in gd.check("det(u v') = 0", let="u, v: vector(n)").note
    assert not gd.check("tr(u v') = v' u", let="u, v: vector(n)").note


def test_threads_neither_share_nor_leave_a_precision():
    claims = [f"grad(logdet(X + {k} I), X) = inv(X + {k} I)" + "'" * (k % 2) for k in range(1, 17)]
    before = flint.ctx.prec
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda c: gd.check(c, let="X: matrix(n, n)").status, claims))
    assert (verdicts, flint.ctx.prec) == (["holds", "refuted"] * 8, before)


@pytest.mark.parametrize(
    ("claim", "let", "status"),
    [
        ("1 - (1 - x) (1 - y) = x + y", "x, y: binary", "refuted"),
        ("x y z u v = 0", "x, y, z, u, v: binary", "refuted"),
        ("prod(x[i], i, N) = 0", "x: binary[N]", "refuted"),
        ("x^2 = x", "x: binary", "holds"),
        ("minimum(y, 20) = y", "y: count", "refuted"),
        ("step(y) = 1", "y: count", "refuted"),
        ("2 atan(t) = atan(2 t / (1 - t^2))", "t: scalar", "refuted"),
        ("atan(x) + atan(y) = atan((x + y) / (1 - x y))", "x, y: positive", "refuted"),
        ("atan(x) + atan(1 / x) = pi / 2", "x: positive", "holds"),
        ("abs(tr(A B C)) = tr(A B C)", "A, B, C: spd(n)", "refuted"),
        ("abs(tr(A B)) = tr(A B)", "A, B: spd(n)", "holds"),
        ("at(grad(abs(t), t), t, 0) = 1", "t: scalar", "unchecked"),
        ("at(grad(abs(t)^2, t), t, 0) = 0", "t: scalar", "holds"),
        (
            "expect(x[i] x[j] x[k] x[l], normal(x, 0, E)) = 3 E[i, j] E[k, l] E[j, k]",
            "x: vector(n); E = eye(n)",
            "refuted",
        ),
    ],
)
def test_cases_that_random_points_seldom_meet(claim, let, status):
    assert gd.check(claim, let=let).status == status


def test_blocks_whose_large_sizes_add_up():
    assert (
        gd.check("x = block([[a], [b]])", let="x: vector(21); a: vector(20); b: scalar").status
        == "refuted"
    )
