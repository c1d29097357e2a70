"""What a note says, in which order, and how names and formulas look."""

from pathlib import Path

import pytest

import gaussderiv as gd
from gaussderiv.expressions.printing import Notation, to_latex, to_unicode
from gaussderiv.notes.conditionals import observed

LET = "x, y, m, p: vector(n); S, R: spd(n); A: matrix(n, n); a, b, k: positive"


@pytest.fixture
def page(cli):
    """The note as LaTeX, once every line has been read back."""

    def run(*lines, let=LET, settings=""):
        head = f"import gaussderiv as gd\nnames = gd.declare({let!r})\nnotes = gd.Notes('T')\n"
        head += "globals().update({name.name: name for name in names})\n"
        Path("mine.py").write_text(head + "\n".join(lines), encoding="utf-8")
        Path("pyproject.toml").write_text(f"[tool.gaussderiv]\nbold = false\n{settings}")
        assert cli("build", "mine.py", "--html").err == ""
        assert "0 refuted, 0 unchecked" in cli("check", "output/notes/mine.tex").out
        return Path("output/notes/mine.tex").read_text(encoding="utf-8")

    return run


def test_symbols_come_in_one_sentence(page):
    tex = page("notes.show(gd.gradient(a * (h - y).T @ S @ x, x))", let=f"{LET}; h(x): vector(n)")
    assert (
        r"Here $x, y \in \mathbb{R}^{n}$; $a > 0$; $S \in \mathbb{R}^{n \times n}$ is symmetric "
        r"positive definite; $h\colon \mathbb{R}^{n} \to \mathbb{R}^{n}$ is smooth."
    ) in tex


def test_an_authors_phrase_for_symbols_stays_in_its_sentence(page):
    Path("own/wording").mkdir(parents=True)
    Path("own/wording/en.toml").write_text("[phrases]\nvector-one = '{names} be a {rows}-tuple'")
    tex = page("notes.show(gd.gradient(x.T @ A @ x, x))", settings="templates = 'own'")
    assert "Let $x$ be a $n$-tuple. Let $A$ be a real matrix" in tex


def test_definitions_come_first_and_an_adjoint_is_named_at_once(page):
    tex = page(
        "notes.section('Layers')",
        "notes.show(gd.gradient(L, A, 'backward'), label='slope')",
        let=f"{LET}; u = A x; v = tanh(u); L = y' v",
    )
    parts = ["u := A x", "v := ", "L := ", r"\bar{u} := \frac{\partial L}{\partial u}", r"\boxed"]
    places = [tex.index(part) for part in parts]
    assert places == sorted(places)
    assert (tex.count("Therefore"), "introduce a name" in tex) == (1, False)


def test_a_conditional_has_its_name_and_signs_are_explained_once(page):
    tex = page(
        "joint = gd.normal(x, m, S) * gd.normal(y, A @ x, R)",
        "notes.show(gd.condition(joint, x, 'u', 'U'), names=[gd.define('ell', gd.log(joint))])",
        "notes.show(gd.condition(gd.normal(y, m, S) * gd.normal(p, y, R), y, 'v', 'V'))",
    )
    assert r"$p(x \mid y) = \mathcal{N}(x \mid u, U)$" in tex
    assert r"\operatorname{pdf}(y \mid p)" in tex
    assert tex.index("Define") < tex.index(r"\ln") < tex.index(r"\ell &=")
    assert (tex.count("const stands"), tex.count("hides factors")) == (1, 1)


@pytest.mark.parametrize(
    "product", ["normal(x, m, S) * normal(x, y, R)", "normal(x, y, S) * normal(y, x, R)"]
)
def test_a_product_that_is_no_joint_density_gives_no_conditional(product):
    *_, density, x = gd.declare(f"{LET}; f = {product}; x")
    assert observed(gd.condition(density, x).density.claim) == []


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("commutation(n, n) @ vec(A)", "commutation matrix"),
        ("duplication(n) @ vech(S)", "duplication matrix"),
        ("vech(S)", "stacks the columns"),
        ("normal_cdf(a)", "standard normal"),
        ("softmax(A, axis=1)", "to each row"),
        ("eigvalsh(S)", "ascending"),
        ("entries(x[i] * y[j], i, n, j, n)", "with the entries"),
    ],
)
def test_notation_is_explained_once(page, formula, words):
    line = "notes.show(gd.derive(f.operand + f.operand).state(2 * f.operand, 'add'))"
    assert page(line, line, let=f"{LET}; f = {formula}").count(words) == 1


def test_names_with_signs_are_read_back(page):
    tex = page(
        "notes.show(gd.gradient(x_t_plus_1.T @ P_t_given_t_minus_1 @ x_t_plus_1, x_t_plus_1))",
        let="x_t_plus_1: vector(n); P_t_given_t_minus_1: spd(n)",
    )
    assert "2 P_{t|t-1} x_{t+1}" in tex


@pytest.mark.parametrize(
    ("formula", "latex", "terminal"),
    [
        ("ell", r"\ell", "ℓ"),
        ("x_t_plus_1", "x_{t+1}", "x_{t+1}"),
        ("P_t_given_t_minus_1", "P_{t|t-1}", "P_{t|t−1}"),
        ("a / k^(1/2)", r"\frac{a}{\sqrt{k}}", "a / √k"),
        ("-1/2 / (a + b + k + 2)", r"-\frac{1}{2 (a + b + k + 2)}", None),
        ("log(2 pi) * (a + b)", r"(a + b) \ln 2 \pi", None),
        ("log(a + k) * (a + b)", r"(a + b) \ln(a + k)", None),
        ("differential(p, p) / p", r"\frac{1}{p} \circ \mathrm{d}p", None),
    ],
)
def test_formulas_look_as_in_a_book(formula, latex, terminal):
    let = f"{LET}; ell, x_t_plus_1, P_t_given_t_minus_1: scalar"
    value = gd.declare(f"{let}; f = {formula}")[-1].operand
    assert to_latex(value, Notation(bold=False)) == latex
    assert terminal in (None, to_unicode(value))


def test_a_gaussian_and_a_formula_display_themselves():
    x, m, S, r = gd.declare("x, m: vector(n); S: spd(n); r = x - m")
    found = gd.condition(gd.normal(x, m, S) * gd.normal(m, x, S), x, "u", "U")
    assert "∝ 𝒩(x | u, U)" in str(found)
    assert r"\propto" in found._repr_latex_()
    assert r"\mathbf{r} := \mathbf{x} - \mathbf{m}" in (r.T @ r)._repr_latex_()
