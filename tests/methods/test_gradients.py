import json
import re

import pytest
from random_formulas import LET, Formulas
from tables import rows

import gaussderiv as gd
from gaussderiv.api import scope_from
from gaussderiv.derivations import gaussian_derivatives as article
from gaussderiv.methods.passes import pending
from gaussderiv.numeric import inputs_of


def length(formula):
    return len(re.findall(r"\w+", str(formula)))


@pytest.mark.parametrize(("let", "formula", "variable", "book"), rows("gradients*.txt"))
def test_the_table_of_gradients(cli, let, formula, variable, book):
    answer = json.loads(cli("diff", formula, "--wrt", variable, "--let", let, "--json").out)
    given = scope_from(let).names
    new = {name: text for name, text in answer["definitions"].items() if name not in given}
    result = gd.parse(answer["result"], [let, *map(" = ".join, new.items())])
    gd.assert_identity(result, book, let=let)
    assert not pending(result)
    assert sum(map(length, [result, *new.values()])) <= 1.5 * length(book) + 2
    gd.lambdify(inputs_of([result]), result)  # raises unless the code agrees with the checker


@pytest.mark.parametrize("seed", range(0, 120, 20))
def test_random_formulas_are_derived_and_read_back(seed):
    for k in range(20):
        formula, variable = Formulas(seed + k).with_variable()
        derivation = gd.gradient(formula, variable)
        gd.assert_identity(derivation.claim.left, gd.parse(str(derivation.result), LET))


def rules_of(derivation):
    return {rule.name for chain in derivation.walk() for step in chain.steps for rule in step.rules}


def test_the_first_article_has_all_its_steps():
    assert rules_of(article.by_mu) >= {
        *("density", "chain-rule", "expand", "linear-form", "scalar-as-trace"),
        *("transposed-derivative", "quadratic-trace", "fold-density"),
    }
    assert rules_of(article.by_sigma) >= {
        *("product-rule", "through-logarithm", "logdet-derivative", "single-entry", "write-out"),
        *("trace-entry", "cyclic-trace", "inverse-derivative", "reassemble", "fold-density"),
    }
    assert str(gd.tied(article.by_sigma).result) == "2 * G - diag(diag(G))"


def test_symmetry_is_stated_where_it_is_used_and_never_under_an_entry():
    steps = [step for chain in article.by_sigma.walk() for step in chain.steps]
    assert {step.rule for step in steps if step.structure} == {"transposed-entry"}


START = "x, mu: vector(D); P: spd(D); nu: positive"
STUDENT = "det(P)^(-1/2) (1 + (x - mu)' inv(P) (x - mu) / nu)^(-(nu + D) / 2)"


@pytest.mark.parametrize(
    ("formula", "variable", "method", "expected"),
    [
        ("normal(x, mu, inv(P))", "mu", "expand", "f P (x - mu)"),
        ("normal(x, mu, inv(P))", "P", "single-entry", "f (inv(P) - (x - mu) (x - mu)') / 2"),
        (STUDENT, "mu", "expand", "f (nu + D) inv(P) (x - mu) / (nu + q)"),
        (
            STUDENT,
            "P",
            "single-entry",
            "f ((nu + D) inv(P) (x - mu) (x - mu)' inv(P) / (nu + q) - inv(P)) / 2",
        ),
    ],
)
def test_the_articles_methods_give_other_answers_from_other_starts(
    formula, variable, method, expected
):
    derivation = gd.gradient(gd.parse(formula, START), gd.parse(variable, START), method)
    let = f"{START}; f = {formula}; q = (x - mu)' inv(P) (x - mu)"
    gd.assert_identity(derivation, expected, let=let)
    assert "grad(" not in str(derivation.result)


@pytest.mark.parametrize(
    ("formula", "variable", "result"),
    [
        ("inv(X)", "X", "-inv(X) @ dX @ inv(X)"),
        ("sum(norm(z[i] - v)^2, i, N)", "z[k]", "2 * (z[k] - v)"),
        ("v' S v", "S_ab", "2 * v_a @ v_b.T"),
        ("logdet(K)", "t", "tr(inv(K) @ grad(K, t))"),
        ("grad(v' X v, v)", "v", "X + X.T"),
        ("logdet(X)", "X[i, j]", "inv(X).T[i, j]"),
    ],
)
def test_other_kinds_of_variable(formula, variable, result):
    let = (
        "X: matrix(n, n); S: spd(n); v: vector(n); z: vector(n)[N]; t: scalar; K(t): spd(n); "
        "n: split(a, b)"
    )
    derivation = gd.gradient(gd.parse(formula, let), gd.parse(variable, let))
    gd.assert_identity(derivation, result, let=let)
    assert derivation.result.weight <= gd.parse(result, let).weight + 1


def test_nested_definitions_do_not_blow_up():
    let = "; ".join(
        ["X: matrix(n, n); C0 = X", *(f"C{k + 1} = inv(C{k}) + C{k}' " for k in range(20))]
    )
    assert len(str(gd.gradient(gd.parse("tr(C20)", let), gd.parse("X", let)))) < 50_000


def test_a_tied_gradient_whose_symmetry_is_not_plain():
    formula = "tied_grad(v' X M X' v + tr(M X) + logdet(X), X)"
    result = gd.simplify(formula, let="X: spd(n); M: matrix(n, n); v: vector(n)").result
    assert result.is_square
    assert not any(str(symbol) in "ij" for symbol in result.free)
