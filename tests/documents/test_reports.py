import json
import time
from html.parser import HTMLParser
from pathlib import Path

from gaussderiv.cli import checking

NOTE = r"""Let $S$ be symmetric.
$$ r = y - X w $$
$$ \nabla_x x^T S x = 2 S x $$
$$ \nabla_w r^T r = 2 X^T r $$
$$ \nabla_x x^T A x = 2 A x $$
"""
EQUATIONS = "".join(rf"$$ a^2 + b^2 = {k} c $$ $$ E[X^{k}] = {k} $$" + "\n" for k in range(2, 22))


def test_a_refutation_comes_first_as_its_author_wrote_it(cli):
    Path("a.md").write_text(NOTE)
    run = cli("check", "a.md")
    assert run.status == 1
    assert run.out.startswith(r"a.md:4:19: refuted: \nabla_wr^Tr = 2X^Tr")
    assert "opposite sign" in run.out
    assert "using line 2" in run.out
    assert "assumed: S: symmetric(n) (line 1)" in run.out


def test_each_assumption_has_its_source(cli):
    Path("a.md").write_text(NOTE)
    first = json.loads(cli("check", "a.md", "--json").out)["claims"][0]
    found = {a["name"]: (a["kind"], a["basis"], a["place"]["line"]) for a in first["assumed"]}
    assert found == {"x": ("vector(n)", "formula", 3), "S": ("symmetric(n)", "text", 1)}


def test_the_offered_declarations_settle_their_lines(cli):
    text = NOTE + r"$$ \nabla_x x^T (A + B) x = 2 A x + 2 B x $$"
    Path("a.md").write_text(text)
    (comment,) = [line for line in cli("check", "a.md").out.splitlines() if "<!--" in line]
    Path("a.md").write_text(f"{comment.strip()}\n\n{text}")
    claims = json.loads(cli("check", "a.md", "--json").out)["claims"]
    assert [claim["verdict"] for claim in claims] == ["holds", "refuted", "holds", "holds"]


def test_many_unchecked_lines_are_grouped_unless_all_are_asked_for(cli):
    Path("a.md").write_text(EQUATIONS)
    short, full = (cli("check", "a.md", *flags).out for flags in ([], ["--all"]))
    assert len(short.splitlines()) < 10
    assert "20  it is an equation" in short
    assert full.count(": unchecked: ") == 40


def test_a_folder_stands_for_its_documents(cli):
    for name in ("notes/a.md", "notes/deep/b.qmd", "notes/.hidden/c.md", "notes/d.py"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("$$ (a + b)^2 = a^2 + 2ab + b^2 $$")
    claims = json.loads(cli("check", "notes", "--json").out)["claims"]
    assert sorted(Path(claim["file"]).name for claim in claims) == ["a.md", "b.qmd"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes).get("class")))


def test_the_page_marks_each_sign_and_keeps_text_as_text(cli):
    hostile = r"$$ u \text{<script>x</script>} v = \foo{<img src=x>} < \frac{1} $$"
    Path("a&b.md").write_text(NOTE + hostile)
    assert cli("check", "a&b.md", "--html", "page.html").status == 1
    tags = Tags(Path("page.html").read_text(encoding="utf-8")).found
    marks = [kind.split()[-1] for _, kind in tags if kind and kind.startswith("row")]
    assert marks[:4] == ["definition", "holds", "refuted", "unchecked"]
    assert "math" in dict(tags)
    assert not {"script", "img"} & dict(tags).keys()


def test_the_page_never_replaces_a_document(cli):
    Path("a.md").write_text(NOTE)
    assert cli("check", "a.md", "--html", "a.md").status == 2
    assert Path("a.md").read_text() == NOTE


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    checking.show_progress("notes/a.md", 3, 40)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    checking.show_progress("notes/a.md", 3, 40)
    assert capsys.readouterr().err.endswith("a.md: 3 of 40")


def test_time_stays_linear(cli):
    def seconds(count):
        rows = (
            rf"$$ v_{{{k + 1}}} = A v_{{{k}}} + {k} b = {k} b + A v_{{{k}}} $$"
            for k in range(count)
        )
        Path("a.md").write_text("\n".join(rows))
        start = time.process_time()
        assert cli("check", "a.md").status == 0
        return time.process_time() - start

    assert seconds(200) < 8 * seconds(50)


def test_a_hint_is_in_the_authors_notation(cli):
    Path("a.md").write_text(
        r"$$ (I - K_k H) \hat\Sigma_{k|k-1} = \hat\Sigma_{k|k-1} + K_k H \hat\Sigma_{k|k-1} $$"
    )
    (hint,) = json.loads(cli("check", "a.md", "--json").out)["claims"][0]["repairs"]
    assert r"K_kH\hat{\Sigma}_{k|k-1}" in hint.replace(" ", "")


def test_stated_sizes_keep_their_letters(cli):
    Path("a.md").write_text(r"For $A \in \mathbb R^{m \times n}$, $$ (A x)^T = x^T A^T $$")
    assert "A: matrix(m, n) (line 1); x: vector(n)" in cli("check", "a.md", "--all").out


def test_unchecked_lines_with_a_repair_are_listed_first(cli):
    Path("a.md").write_text(EQUATIONS + r"$$ s t + r = (p - q)^2 = p^2 - p q + q^2 $$")
    assert "1  one small change" in cli("check", "a.md").out.splitlines()[1]


def test_a_hint_shows_nothing_that_the_checker_made_up(cli):
    Path("a.md").write_text(
        r"$$ \int q(z) (f(z) - g(z)) dz = \int q(z) f(z) dz + \int q(z) g(z) dz $$"
    )
    assert "hint: it holds if you change the sign of one term on" in cli("check", "a.md").out
