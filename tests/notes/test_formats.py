import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from gaussderiv.explaining.wording import languages, wording_for
from gaussderiv.files import read_toml
from gaussderiv.notes.notes import Figure, Section, Text
from gaussderiv.rules import RULES
from gaussderiv.templating import BUNDLED

ROOT = Path(__file__).parents[2]
AWKWARD = '100% & a_b #1 <script>x</script> """ \\input{x} ~ ^ *é* [a](b) -- $5'
SCRIPT = f"""
import gaussderiv as gd

x, mu, Sigma = gd.declare("x, mu: vector(D); Sigma: spd(D)")
notes = gd.Notes({AWKWARD!r}, "Where $x^2$ and $`inv(Sigma)`$ meet.")
notes.show(gd.derive(x + x).state(2 * x, {AWKWARD!r}))
chain = gd.gradient(gd.log(gd.normal(x, mu, Sigma)), Sigma, "single-entry")
notes.show(chain, label="slope", names=[gd.define("r", x - mu)])
"""


@pytest.fixture
def build(cli):
    def run(*flags, settings=""):
        Path("mine.py").write_text(SCRIPT, encoding="utf-8")
        Path("pyproject.toml").write_text(f"[tool.gaussderiv]\n{settings}", encoding="utf-8")
        return cli("build", "mine.py", *flags)

    return run


def written(name):
    return Path("output/notes", name).read_text(encoding="utf-8")


def pdf_text(need, path):
    return subprocess.check_output([need("pdftotext"), path, "-"], encoding="utf-8")


def test_an_authors_text_stays_text_in_markdown_and_html(build):
    assert build("--html").status == 0
    title = MarkdownIt().parse(written("mine.md"))[2]
    assert [(piece.type, piece.content) for piece in title.children] == [("text", AWKWARD)]
    assert "<script>" not in written("mine.html")
    assert written("mine.html").count("&lt;script&gt;") == 3
    assert r"$`x^2`$ and $`\boldsymbol{\Sigma}^{-1}`$" in written("mine.md")


def test_an_authors_text_stays_text_in_latex(build, need):
    need("pdflatex")
    assert build("--pdf").err == ""
    assert (
        "".join(pdf_text(need, "output/notes/mine.pdf").split()).count("".join(AWKWARD.split()))
        == 2
    )


def test_own_notation_and_named_sub_terms(build):
    build(
        settings=(
            "transpose = 'top'\nbold = false\ntrace = 'tr'\nlog = 'log'\ndeterminant = "
            "'det'\nsymbols = {Sigma = '\\cov'}"
        )
    )
    tex = written("mine.tex")
    assert r"\cov^{-1} r r^{\top} \cov^{-1}" in tex
    assert r"\log \det(\cov)" in tex
    assert not re.search(r"\\mathbf|\\boldsymbol|\\mathsf|\{Tr\}|\\ln", tex)


def test_levels_of_detail(build):
    rows = []
    for detail in ("full", "main", "result"):
        build("--detail", detail)
        rows.append(written("mine.md").count("&"))
        assert ("Note 1" in written("mine.md")) == (detail == "full")
    assert rows == sorted(set(rows), reverse=True)


def test_a_folder_of_templates_overrides_ours(build):
    Path("own/wording").mkdir(parents=True)
    Path("own/note.md.j2").write_text("<!-- << header >> --><< words('therefore') >>")
    Path("own/wording/en.toml").write_text("[phrases]\ntherefore = 'Hence'")
    build(settings="templates = 'own'")
    assert written("mine.md").endswith("-->Hence")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("transpos = 'T'", "did you mean 'transpose'"),
        ("bold = 'yes'", "true or false"),
        ('transpose = "\\top"', "single quotes"),
        ("width = '85'", "with its unit"),
        ("log = ", "pyproject.toml"),
    ],
)
def test_bad_settings(build, settings, message):
    run = build(settings=settings)
    assert run.status == 2
    assert message in run.err


def test_a_tex_failure_shows_its_first_error_and_line(build, need):
    need("pdflatex")
    run = build("--pdf", settings="preamble = '\\nosuchmacro'")
    assert re.search(r"mine.tex:\d+: Undefined control sequence.*\n  \\nosuchmacro", run.err)
    assert not Path("output").exists()


@pytest.mark.parametrize(("language", "settings"), [("en", ""), ("en", "columns = 2"), ("ja", "")])
def test_the_catalogue_compiles_without_a_warning_and_reads_back(cli, need, language, settings):
    need("lualatex" if language == "ja" else "pdflatex")
    if (
        language == "ja"
        and not subprocess.run(
            ["kpsewhich", "ltjsarticle.cls"], capture_output=True, check=False
        ).stdout
    ):
        need("ltjsarticle")
    Path("settings.toml").write_text(settings)
    run = cli("build", "--pdf", "--lang", language, "--config", "settings.toml")
    assert (run.status, run.err) == (0, "")
    assert pdf_text(need, next(Path("output/notes").glob("formula_sheet*.pdf"))).count("\f") <= 2
    for pdf in Path("output/notes").glob("*.pdf"):
        last_page = pdf_text(need, pdf).split("\f")[-2]
        assert not last_page.lstrip().startswith(wording_for(language)("colophon")[:10]), pdf
    run = cli("check", *Path("output/notes").glob("*.tex"))
    assert (run.status, "0 refuted, 0 unchecked" in run.out) == (0, True)


def test_fragments_need_only_the_ams_packages(cli, need):
    cli("build", "conditional_gaussian", "kalman_update")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,amssymb}\setlength\textwidth{160mm}\begin{document}"
        r"\input{output/notes/fragments/conditional_gaussian}"
        r"\input{output/notes/fragments/kalman_update-gain}"
        r"The gain is \eqref{eq:kalman_update:gain}.\end{document}"
    )
    for _ in range(2):
        log = subprocess.check_output([need("pdflatex"), "-interaction=nonstopmode", "paper.tex"])
    assert b"undefined" not in log
    assert re.search(r"The gain is \(\d+\)", pdf_text(need, "paper.pdf"))


def test_katex_parses_every_formula_in_our_markdown(need):
    katex = need("KaTeX from npm", ROOT / "node_modules" / "katex")
    formulas = []
    for file in [ROOT / "README.md", *(ROOT / "output" / "notes").glob("*.md")]:
        text = file.read_text(encoding="utf-8")
        formulas += [t.content for t in MarkdownIt().parse(text) if t.info == "math"]
        formulas += re.findall(r"\$`([^`]+)`\$", text)
    program = (
        "const katex = require(process.argv[1]);"
        "for (const f of JSON.parse(require('fs').readFileSync(0)))"
        "  katex.renderToString(f, {displayMode: true, strict: 'error'});"
    )
    subprocess.run(
        [need("node"), "-e", program, katex], input=json.dumps(formulas).encode(), check=True
    )
    assert len(formulas) > 200


PROBE = """<iframe src="output/notes/gaussian_derivatives.html"
  width="%d" onload="probe(this)"></iframe>
<script>async function probe(frame) {
  const page = frame.contentDocument, root = page.documentElement, closed = root.scrollHeight;
  page.querySelectorAll("details").forEach(footnote => footnote.open = true);
  const fonts = await page.fonts.load("17px 'Note Math'");
  document.title = JSON.stringify({fonts: fonts.length, opens: root.scrollHeight > closed,
    overflows: root.scrollWidth > root.clientWidth,
    errors: page.querySelectorAll("merror").length});
}</script>"""


@pytest.mark.parametrize("width", [360, 1200])
def test_the_web_page_in_chromium(cli, need, width):
    cli("build", "gaussian_derivatives", "--html")
    assert not re.search(r'(src|href)="(?!data:|#)', written("gaussian_derivatives.html"))
    Path("probe.html").write_text(PROBE % width)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--virtual-time-budget=20000",
        "--user-data-dir=profile",
        "--dump-dom",
    ] + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.check_output(
        [need("chromium"), *flags, Path("probe.html").resolve().as_uri()], text=True, timeout=120
    )
    report = json.loads(re.search("<title>(.*?)</title>", dom)[1])
    assert report == {"fonts": 1, "opens": True, "overflows": False, "errors": 0}


@pytest.mark.parametrize("language", languages())
def test_no_phrase_is_missing(language, entry):
    english, other = (read_toml(BUNDLED / "wording" / f"{name}.toml") for name in ("en", language))
    assert other["rules"].keys() == english["rules"].keys()
    assert other["rules"].keys() >= {name for name in RULES if not RULES[name].reason.remark}
    assert other["phrases"].keys() == english["phrases"].keys()
    notes = entry.notes
    fields = {Section: "title", Text: "prose", Figure: "caption"}
    texts = [notes.title, *(getattr(i, fields[type(i)]) for i in notes.items if type(i) in fields)]
    reasons = [r for chain in notes.derivations for step in chain.steps for r in step.rules]
    texts += [r.remark for r in reasons if r.remark and r.name in ("stated", "instance")]
    assert (
        language == "en" or {t for t in texts if isinstance(t, str)} - set(other["notes"]) == set()
    )
