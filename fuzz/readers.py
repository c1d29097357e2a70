"""Fuzzes the two readers: `python fuzz/readers.py text|latex [libFuzzer options]`.

Any exception but our own, and any hang, is a finding. Keep each in tests/cases/findings.txt.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gaussderiv"]):
    import gaussderiv as gd
    from gaussderiv.api import scope_from
    from gaussderiv.cli.checking import check_all, report
    from gaussderiv.documents import check_file
    from gaussderiv.findings import Findings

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
    r"\sum \prod \int d e J E p f \mathbb \mathcal \tr \ln \exp \diag \det \left \right \text \over "
    r"\mathrm \bm \hat \sqrt \cdot \circ \otimes \ldots \quad \sim \propto := \langle \rangle const "
    r"\begin{pmatrix} \end{pmatrix} \begin{aligned} \end{aligned} \def \newcommand \let \a #1 \[ \] "
    r"\iffalse \else \fi \input $ %gaussderiv: assume vary means given \Rightarrow \because",
}
reader = sys.argv.pop(1)
words = [*WORDS[reader].split(), " ", "\n"]
file = Path(tempfile.mkdtemp()) / "note.tex"


def read(data):
    # Most bytes pick a word, so that the fuzzer gets past the first error.
    text = "".join(words[b % len(words)] + " " * (b < len(words)) if b < 250 else chr(b) for b in data)
    try:
        if reader == "latex":
            file.write_text(rf"\[ {text} \]", encoding="utf-8")
            check_file(file, scope_from(LET), [], findings := Findings())
            report(findings, "text")
        elif ":" in text:
            gd.declare(f"{LET}; {text}")
        elif "=" in text or "∝" in text:
            report(check_all([text], [LET], [], "x"), "json")
        else:
            formula = gd.parse(text, LET)
            for symbol in gd.expressions.symbols_in(formula)[:1]:
                gd.gradient(formula, symbol)._repr_latex_()
    except (gd.InputError, gd.Stuck, gd.Unchecked):
        pass
    except BaseException:
        print(f"input: {text!r}", flush=True)
        raise


atheris.Setup(sys.argv, read)
atheris.Fuzz()
