import ast
from dataclasses import replace
from pathlib import Path

import pytest

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv.api import claims_from
from gaussderiv.rules import RULES

STATED = [rule for rule in RULES.values() if rule.statement]


def part(formula, name):
    return next(node for node in ex.nodes(formula) if str(node) == name)


def lines_by(rule, derivation):
    steps = [step for chain in derivation.walk() for step in chain.steps]
    return [step.claim.right for step in steps if step.is_by(rule)]


def by_gradient(left):
    return gd.gradient(*left.args)


# How to get a method to apply each rule that needs one, to its statement's left side.
METHODS = {
    "project-symmetric": by_gradient,
    "project-lower": by_gradient,
    "project-diagonal": by_gradient,
    "tied-direction": lambda left: gd.tied(gd.gradient(left.operand, left.variable.operand)),
    "complete-square": lambda left: gd.complete_square(left, part(left, "x"), exact=True),
    "gaussian-integral": lambda left: gd.integrate(*left.args),
    **dict.fromkeys(
        ["linear-expectation", "odd-moment", "independence", "second-moment", "isserlis"],
        gd.expectation,
    ),
    **dict.fromkeys(["shifted-mean", "tilted-gaussian", "stein"], gd.expectation),
}
ARGUMENTS = {
    "trace-form": lambda left: [part(left, "dX")],
    "move-right": lambda left: [part(left, "dx")],
    "transposed-entry": lambda left: [],
    "entry-by-entry": lambda left: [],
    "vectorise": lambda left: [gd.jacobian(part(left, "X"), part(left, "X"))],
    "invert-product": lambda left: [gd.derive(gd.parse("B A C", "A, B, C: matrix(n, n)"))],
}


def does_what_it_says(rule):
    claim = claims_from(rule.statement, None, rule.conditions)[0]
    if rule.name in METHODS:
        results = lines_by(rule, METHODS[rule.name](claim.left))
    else:
        arguments = ARGUMENTS[rule.name](claim.left) if rule.reach == "method" else []
        results = [gd.derive(claim.left).line.by(rule, *arguments).formula]
    return str(claim.right) in map(str, results)


@pytest.mark.parametrize("rule", STATED, ids=lambda rule: rule.name)
def test_each_statement_holds_and_is_what_its_rule_does(rule):
    gd.assert_identity(rule.statement, let=rule.conditions)
    assert does_what_it_says(rule)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("cyclic-trace", "tr(B.T @ A.T)"),
        ("chain-rule", "exp(s) * 2 * t"),
        ("expand", "A @ C + A @ B"),
        ("woodbury", "inv(A) - inv(A) @ U @ C @ inv(eye(k) + V @ inv(A) @ U @ C) @ V @ inv(A)"),
    ],
)
def test_another_true_right_side_is_noticed(name, other):
    rule = replace(RULES[name], statement=f"{RULES[name].statement.split(' = ')[0]} = {other}")
    gd.assert_identity(rule.statement, let=rule.conditions)
    assert not does_what_it_says(rule)


def test_only_the_kernel_makes_steps_and_only_rules_make_reasons():
    allowed = {"Step": {"kernel"}, "Reason": {"kernel", "rules"}, "Rewritten": {"kernel", "rules"}}
    calls = [
        (node.func.id, file.parent.name)
        for file in Path(gd.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in allowed
    ]
    assert calls
    assert all(folder in allowed[name] for name, folder in calls)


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
