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
        head += "globals().update({name.name: name for name in names if hasattr(name, 'name')})\n"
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


def test_the_script_s_definitions_are_used_without_being_asked_for(page):
    let = f"{LET}; M = A' A + a eye(n); J = norm(y - A x)^2 + a x' x"
    tex = page("notes.show(gd.stationary(J, x), label='best')", let=let)
    assert r"x &= M^{-1} A^{\mathsf{T}} y" in tex
    assert tex.index("M &:=") < tex.index("M^{-1}")
    assert "M^{-1}" not in page("notes.show(gd.stationary(J, x), names=[])", let=let)


def test_a_multiple_of_a_definition_is_recognised():
    let = "W: matrix(D, K); s: positive; M = W' W + s eye(K)"
    assert str(gd.simplify("inv(eye(K) + W' W / s)", let=let).result) == "s * inv(M)"


def test_a_special_case_of_an_earlier_result_is_cited(page):
    lines = [
        "notes.show(gd.gradient(gd.logdet(A.T @ S @ A), A), label='first')",
        "notes.show(gd.gradient(gd.logdet(B.T @ R @ B), B){})",
    ]
    let = f"{LET}; B: matrix(n, n)"
    cited, derived = (page(lines[0], lines[1].format(o), let=let) for o in ("", ", cite=False"))
    assert r"a special case; see \eqref{eq:mine:first}" in cited
    assert (cited.count("read off"), derived.count("read off")) == (1, 2)


def test_a_result_for_a_symmetric_matrix_is_not_cited_for_any_other(page):
    tex = page(*[f"notes.show(gd.gradient(x.T @ {each} @ x, x))" for each in "SA"])
    assert "special case" not in tex


def test_a_result_for_whole_powers_is_not_cited_for_a_root():
    x, S, N = gd.declare("x: vector(n); S: spd(n); N: size")
    notes, root = gd.Notes("T"), gd.gradient(x.T @ S**-0.5 @ x, S)
    notes.show(gd.gradient(x.T @ S**N @ x, S))
    assert notes.show(root) is root


def test_a_filter_derives_each_kind_once_and_its_names_say_what_they_are(page):
    tex = page(
        "ahead = notes.show(gd.marginal(gd.normal(x, m, S) * gd.normal(p, A @ x, R), p, x))",
        "joint = ahead.density.result * gd.normal(z, H @ p, T)",
        "notes.show(gd.condition(joint, p, gain='K'))",
        "notes.show(gd.marginal(joint, z, p))",
        let=f"{LET}; z: vector(d); H: matrix(d, n); T: spd(d)",
    )
    assert tex.count("Gaussian integral") == 1
    assert all(name in tex for name in ("S_{p}", "m_{p|z}", "S_{z}"))
    assert "This needs" not in tex


def test_a_conditional_in_other_letters_is_cited(page):
    tex = page(
        "*_, x_a, y_a = names",
        "notes.show(gd.condition(gd.normal(x, m, S), x_a))",
        "notes.show(gd.condition(gd.normal(y, p, R), y_a, 'c', 'C'))",
        let="x, y, m, p: vector(n); S, R: spd(n); n: split(a, b); x_a, y_a",
    )
    assert tex.count("complete the square") == 1


def test_a_matrix_that_is_too_wide_gets_names_for_its_cells(page):
    rows = "[[p[1] cos(p[3]) / sqrt(p[1]^2 + p[2]^2 + p[4]^2)], [atan2(p[2] p[4], p[1] + p[3])]]"
    tex = page("notes.show(gd.gradient(f, p))", let=f"p: vector(4); f = block({rows})")
    assert "smallmatrix" not in tex
    assert "C_{2,4} &:=" in tex or "B_{2,4} &:=" in tex
