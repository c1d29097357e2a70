"""Fuzzes the readers: `python fuzz/readers.py text|latex|model|md|rst [libFuzzer options]`.

Any exception but our own, and any hang, is a finding. Keep each in tests/test_findings.py.
"""

import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gaussderiv"]):
    import gaussderiv as gd
    from gaussderiv.api import scope_from
    from gaussderiv.cli.checking import check_all
    from gaussderiv.cli.reports import report
    from gaussderiv.documents import check_files
    from gaussderiv.findings import Findings

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from tables import rows  # noqa: E402

LET = (
    "x, mu: vector(n); A: matrix(n, n); S: spd(n); W: matrix(m, n); t: scalar; K(t): spd(n); "
    "z: vector(n)[N]; n: split(a, b); C = inv(S); Q: orthogonal(2)"
)
SHARED = "x mu A S W t K z C Q I i j n N y B 0 1 2 + - = ( ) ( ) [ ] , / ' ^ _a _ab * ; :"
WORDS = {
    "text": f"{SHARED} @ ** .T .* ⊗ ∝ const dx tr( det( inv( log( exp( norm( diag( sum( grad( eye( "
    "ones( vec( kron( chol( block([[ ]]) normal( expect( integral( differential( tied_grad( unvec( "
    "single_entry( softmax( hadamard_power( sqrt( vector( spd( split( positive scalar",
    "latex": rf"{SHARED} {{ }} {{ }} _ ^T ^{{-1}} _i _{{ij}} & \\ | \| \mu \frac \partial \nabla "
    r"\sum \prod \int d e J E p f \mathbb \mathcal \tr \ln \exp \diag \det \left \right \text "
    r"\over "
    r"\mathrm \bm \hat \sqrt \cdot \circ \otimes \ldots \quad \sim \propto := \langle \rangle "
    r"const "
    r"\begin{pmatrix} \end{pmatrix} \begin{aligned} \end{aligned} \def \newcommand \let \a #1 "
    r"\[ \] "
    r"\iffalse \else \fi \input $ %gaussderiv: assume vary means given \Rightarrow \because "
    r"\mkern \raisebox \mbox {}^t 𝐱 \mathds \usepackage{physics} \qty \norm",
}
WORDS["model"] = (
    f"{SHARED} ~ # observe fit factorize normal( gamma( wishart( beta( dirichlet( categorical( "
    "poisson( bernoulli( diag( inv( label( probabilities( count binary fraction positive spd( "
    "vector( [t] [t-1] [1] [i] [N] T K"
)
WORDS["md"] = rf"{WORDS['latex']} $$ $$ ``` ```math ```{{math}} ::: > - # <!-- --> ` {{#eq-a}} ---"
WORDS["rst"] = rf"{WORDS['latex']} ..\tmath:: :math:` ` :label: :nowrap: :: ==== ..\tgaussderiv:"
PAGES = {
    "latex": r"\[ {} \]",
    "md": "Let $x$ be\n\n$$\n{}\n$$\n",
    "rst": "Let\n\n.. math::\n\n   {}\n",
}
reader = sys.argv.pop(1)
words = [
    *(word.replace(r"\t", " ") if word[:2] == ".." else word for word in WORDS[reader].split()),
    " ",
    "\n",
]
file = Path(tempfile.mkdtemp()) / f"note.{reader.replace('latex', 'tex')}"


def starting_points():
    """Declarations and a sound input: rows of the tests' tables, or displays of our own notes."""
    if reader == "text":
        claims = [(let, claim) for let, claim, _ in rows("identities*")]
        return [(LET, ""), *claims, *((row[0], row[1]) for row in rows("gradients*"))]
    if reader == "model":
        return [("", model.read_text()) for model in sorted(ROOT.glob("tests/*/models/*.model"))]
    found = [(LET, "")]
    for note in sorted(ROOT.glob("output/notes/*.md")):
        let = LET
        for comment, math in re.findall(
            r"gaussderiv: (.*?) -->|```math(.*?)```", note.read_text(), re.S
        ):
            let += f"; {comment}" if ":" in comment or re.match(r"\w+ =", comment) else ""
            found += [(let, PAGES[reader].format(" ".join(math.split())))] * bool(math)
    return found


STARTS = starting_points()


def read(data):
    """The bytes choose a starting point and edits, so that most inputs get past the first error."""
    source = atheris.FuzzedDataProvider(data)
    let, text = source.PickValueInList(STARTS)
    pieces = re.findall(r"\\?[A-Za-z]+\(?|\s+|.", text)
    while source.remaining_bytes() > 2:
        at, kind = source.ConsumeIntInRange(0, len(pieces)), source.ConsumeIntInRange(0, 5)
        options = pieces if kind % 2 and pieces else words
        new = source.ConsumeUnicodeNoSurrogates(1) if kind == 4 else source.PickValueInList(options)
        pieces[at : at + (kind > 1)] = [] if kind == 5 else [new, " "]
    text = "".join(pieces)
    try:
        if reader == "model":
            gd.infer(text).code()
        elif reader in PAGES:
            file.write_text(text, encoding="utf-8")
            declared = let if len(data) % 2 else ""
            check_files([file], scope_from(declared), [], findings := Findings())
            report(findings, "text")
        elif ":" in text:
            gd.declare(f"{let}; {text}")
        elif "=" in text or "∝" in text:
            report(check_all([text], [let], [], "x" if "const" in text else None), "json")
        else:
            formula = gd.parse(text, let)
            for symbol in gd.expressions.symbols_in(formula)[:2]:
                gd.gradient(formula, symbol)._repr_latex_()
    except (gd.InputError, gd.Stuck, gd.Unchecked):
        pass
    except BaseException:
        print(f"input: {text!r} with {let[-150:]!r}", flush=True)
        raise


atheris.Setup(sys.argv, read)
atheris.Fuzz()
