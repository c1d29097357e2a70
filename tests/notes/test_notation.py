"""An author's macros and symbols, and the spellings that GitHub renders."""

import re
import subprocess
from pathlib import Path

import pytest

import gaussderiv as gd

ROOT = Path(__file__).parents[2]
SCRIPT = """
import gaussderiv as gd

x, mu_0, Sigma = gd.declare("x, mu_0: vector(D); Sigma: spd(D)")
notes = gd.Notes("Mine", %r)
notes.show(gd.gradient((x - mu_0).T @ (Sigma @ x), x), label="slope")
"""
PREAMBLES = [
    r"\newcommand{\cov}{\mathbf{C}}",
    r"\def\cov{\mathbf{C}}",
    r"\newcommand\one{C}\newcommand*{\cov}{\mathbf{\one}} % \renewcommand{\cov}{D}",
    "\\newcommand{\\cov}{%\n  \\mathbf{C}% the covariance\n}\n\n\\def\\unused{\\foo}",
    r"\newcommand{\mat}[2][C]{\mathbf{#1#2}} \providecommand{\cov}{\mat{}}",
    r"\usepackage{xspace}\newcommand{\cov}{\ensuremath{\mathbf{C}}\xspace}",
    r"\newcommand{\cov}{\ifmmode\mathbf{C}\else C\fi}",
    r"\makeatletter\def\my@bold#1{\mathbf{#1}}\def\cov{\my@bold C}\makeatother",
    r"\let\strong\mathbf \newcommand{\cov}{D}\renewcommand{\cov}{\strong{C}}",
    r"\DeclareMathOperator{\cov}{\mathbf{C}}",
    r"\setlength{\parindent}{0pt}\input{macros}",
]


@pytest.fixture
def build(cli):
    def run(*flags, preamble="", symbols=r"Sigma = '\cov'", prose=""):
        Path("mine.py").write_text(SCRIPT % prose, encoding="utf-8")
        Path("macros.tex").write_text(r"\newcommand{\cov}{\mathbf{C}}")
        settings = f"preamble = '''{preamble}'''\n[tool.gaussderiv.symbols]\n{symbols}"
        Path("pyproject.toml").write_text(f"[tool.gaussderiv]\n{settings}", encoding="utf-8")
        return cli("build", "mine.py", *flags)

    return run


def note(name):
    return Path("output/notes", name).read_text(encoding="utf-8")


@pytest.mark.parametrize("preamble", PREAMBLES)
def test_a_macro_works_in_every_format(cli, build, preamble):
    run = build("--html", preamble=preamble, prose=r"Take $\cov$.")
    assert (run.status, run.err) == (0, "")
    printed = cli("diff", "logdet(Sigma)", "--wrt", "Sigma", "--latex").out
    for text in (
        *map(note, ["mine.md", "fragments/mine.tex", "fragments/mine-slope.tex"]),
        printed,
    ):
        assert (r"\mathbf{C}" in text, r"\cov" in text) == (True, False)
    assert "𝐂" in note("mine.html")
    assert r"$\cov$" in note("mine.tex")
    assert cli("verify", "mine.py").status == 0


@pytest.mark.parametrize(
    ("preamble", "written", "shown"),
    [
        (r"\DeclareMathOperator{\E}{\mathbb{E}}", r"\E x", r"\mathop{\mathrm{\mathbb{E}}}x"),
        (r"\DeclareMathOperator*{\am}{arg\,max}", r"\am x", r"\mathop{\mathrm{arg\,max}}x"),
        (r"\usepackage{bm}\def\v#1{\bm{#1}}", r"\v x", r"\boldsymbol{x}"),
        (r"\usepackage{bm}\renewcommand{\boldsymbol}{\bm}", r"\bm x", r"\boldsymbol x"),
        (r"\def\a{\alpha}", r"\a b", r"\alpha b"),
        (r"\def\v{\mathbf{v}}", r"\hat\v", r"\hat{\mathbf{v}}"),
        (r"\def\t{\mathop{\rm tr}\nolimits}", r"\t A", r"\mathop{\rm tr}\nolimits A"),
        (r"\def\v{\pmb{v}}", r"\v", r"\pmb{v}"),
        ("", r"\operatorname{E}_x y", r"\mathop{\mathrm{E}}\nolimits_x y"),
        ("", r"a<b\phantom{x^{2}}", "a< b{}"),
    ],
)
def test_formulas_in_prose_are_spelt_for_github(build, preamble, written, shown):
    assert build("--html", preamble=preamble, symbols="", prose=f"A-${written}$.").err == ""
    assert f"A- $`{shown}`$." in note("mine.md")


def test_our_markdown_is_within_what_github_renders():
    for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("output/notes/*.md")]:
        formulas = re.findall(r"```math.*?```|\$`[^`]+`\$", file.read_text("utf-8"), re.S)
        assert not re.search(r"operatorname|phantom|\\newcommand|\\def\b", "".join(formulas)), file
        assert sum(1 + formula.count("{") for formula in formulas) <= 2000, file


@pytest.mark.parametrize("name", ["macros", "./macros.tex", "../shared/macros"])
def test_a_preamble_inputs_files_beside_the_settings(cli, need, monkeypatch, name):
    need("pdflatex")
    for folder in ("paper/chapter", "shared"):
        Path(folder).mkdir(parents=True)
    Path("paper", name).with_suffix(".tex").write_text(r"\newcommand{\cov}{\mathrm{Found}}")
    Path("paper/pyproject.toml").write_text(
        f"[tool.gaussderiv]\npreamble = '\\input{{{name}}}'\nsymbols = {{Sigma = '\\cov'}}"
    )
    before = set(Path("paper").resolve().iterdir())
    monkeypatch.chdir("paper/chapter")
    Path("mine.py").write_text(SCRIPT % "")
    assert cli("build", "mine.py", "--pdf").err == ""
    assert b"Found" in subprocess.check_output([need("pdftotext"), "output/notes/mine.pdf", "-"])
    assert r"\mathrm{Found}" in note("mine.md")
    assert set(Path.cwd().parent.iterdir()) == before


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("Sgima", "did you mean Sigma?"),
        ("sigma", "did you mean Sigma?"),
        ("'Σ'", "did you mean Sigma?"),
        (r"'\Sigma'", "did you mean Sigma?"),
        ("mu0", "did you mean mu_0?"),
        ("transpose", "put it above the table"),
    ],
)
def test_a_misspelt_symbol_is_reported(build, key, message):
    run = build(symbols=f"{key} = 'C'")
    assert (run.status, message in run.err) == (0, True)


def test_symbols_of_other_notes_pass_in_silence(build):
    assert build(symbols="mu = 'm'\nmu_1 = 'n'\nLambda = 'P'\nX = 'Z'\nnoise = 'e'").err == ""


def test_a_definition_shows_the_index_that_it_depends_on():
    total = gd.parse("sum(r^2, i, N)", "x: vector(D)[N]; w: vector(D); r = w' x[i]")
    assert "r_{i}^{2}" in gd.to_latex(total)
