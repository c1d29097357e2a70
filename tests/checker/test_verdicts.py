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
        ("expect(exp(t), normal(t, 0, s)) = exp(s / 2)", "unchecked"),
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


def test_every_slip_that_changes_a_step_is_caught(entry):
    counts, missed = corrupt(entry.notes.derivations)
    assert not missed
    assert all(counts[kind, "refuted"] for kind in ("sign", "factor", "order", "inverse"))


def test_a_false_step_names_the_line_the_step_and_the_rule():
    A, B = gd.declare("A, B: matrix(n, n)")
    with pytest.raises(gd.Refuted, match=r"test_verdicts.py:\d+: step 2 \(stated\) is refuted"):
        gd.derive(A @ (B + A)).apply("expand").state(B @ A + A @ A, "commute")
