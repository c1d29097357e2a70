import pytest

import gaussderiv as gd
from gaussderiv.api import claims_from
from gaussderiv.rules import RULES, applied

STATED = [rule for rule in RULES.values() if rule.statement]


@pytest.mark.parametrize("rule", STATED, ids=lambda rule: rule.name)
def test_each_statement_holds_and_is_what_its_rule_does(rule):
    gd.assert_identity(rule.statement, let=rule.conditions)
    if rule.rewrite:
        left = claims_from(rule.statement, None, rule.conditions)[0].left
        opened = applied(RULES["definition"], left)
        results = [
            applied(rule, form) for form in (left, opened) if applied(rule, form) is not form
        ]
        assert results
        gd.assert_identity(results[0], left)


LET = "X: matrix(N, D); y: vector(N); a: positive; P: spd(D); R: spd(N)"


@pytest.mark.parametrize(
    ("formula", "there", "back"),
    [
        ("inv(P + X' inv(R) X)", "woodbury", "woodbury-backwards"),
        ("inv(a I + X X')", "woodbury", "woodbury-backwards"),
        ("inv(a I + X' X) X'", "push-through", "push-through"),
        ("det(P + X' X)", "determinant-lemma", "determinant-lemma"),
    ],
)
def test_the_update_identities_go_both_ways(formula, there, back):
    start = gd.parse(formula, LET)
    halfway = gd.derive(start).apply(there)
    assert halfway.result.weight > start.weight or halfway.result.args[0] is not start.args[0]
    assert halfway.apply(back).simplify().result.weight <= start.weight


def test_a_rule_applies_only_where_it_is_asked_to():
    first, second = gd.parse("inv(P + X' X)", LET), gd.parse("inv(P + X' R X)", LET)
    result = gd.derive(gd.tr(first) + gd.tr(second)).apply("woodbury", at=second).result
    assert str(first) in str(result)
    assert str(second) not in str(result)


def test_a_rule_that_does_not_fit_says_so():
    chain = gd.derive(gd.parse("inv(P)", LET))
    with pytest.raises(gd.Stuck, match="woodbury does not change"):
        chain.apply("woodbury")
    with pytest.raises(gd.InputError, match="did you mean 'woodbury'"):
        chain.apply("woodbery")
