"""What LaTeX and its common packages define."""

import functools
import re
from typing import Any

from gaussderiv.expressions.names import GREEK


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@functools.cache
def _symbols() -> Any:
    from pylatexenc.latex2text import get_default_latex_context_db  # slow to import

    return get_default_latex_context_db()


def symbol_of(command: str) -> str | None:
    """What a standard command prints, or "" if that is no fixed text. None for any other."""
    known = _symbols().get_macro_spec(command[1:]) if command[3:] else None
    if known is None:
        return "" if command in STANDARD or command[1:] in _OTHER_COMMANDS else None
    return known.simplify_repl if isinstance(known.simplify_repl, str) else ""


_OTHER_COMMANDS = names("binom dbinom tbinom bmod mod pmod substack widecheck mathring dddot")
HEADINGS = {
    "\\" + name: level
    for level, name in enumerate(
        ["part", "chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph"]
    )
}
_COMMANDS = """
    det exp log ln sin cos tan tanh max min dim ker arg deg sup inf lim Pr frac dfrac tfrac sqrt sum
    prod int partial nabla top cdot times circ odot otimes ell langle rangle lvert rvert lVert rVert
    vert Vert left right mid sim propto equiv vec hat bar tilde dot widehat widetilde overline
    mathbf mathrm mathsf mathit mathcal mathbb boldsymbol operatorname text textbf emph mbox quad
    qquad relax par begin end item label ref eqref cite footnote caption section subsection
    subsubsection paragraph part title author maketitle equation align varepsilon varphi pdfoutput
    eTeXversion LaTeX
"""
STANDARD = frozenset("\\" + name for name in [*GREEK, *_COMMANDS.split()])
HIDES_ARGUMENT = re.compile(
    r"\\(?:label|\w*ref|cite\w*|index|[hv]space|[hv]?phantom|includegraphics|(?:text)?color"
    r"|bibliography\w*|tikzset|hypersetup|lstset)"
)
# These define nothing that a document is likely to test for.
PLAIN_PACKAGES = names("article amsmath amssymb amsfonts etoolbox ifthen inputenc fontenc geometry")
# \@choose{test}{yes}{no} is ours, as are the tests that begin with \if@@.
PRELUDE = r"""
\def\empty{}\def\@empty{}\def\@gobble#1{}\def\@firstofone#1{#1}
\def\@firstoftwo#1#2{#1}\def\@secondoftwo#1#2{#2}\def\mathchoice#1#2#3#4{#1}
\def\@namedef#1{\expandafter\def\csname#1\endcsname}\def\@nameuse#1{\csname#1\endcsname}
\let\csdef\@namedef\let\csuse\@nameuse\def\csgdef{\global\@namedef}
\def\newbool#1{\expandafter\newif\csname if#1\endcsname}\let\newboolean\newbool
\def\providebool#1{\expandafter\providecommand\csname if#1\endcsname{\iffalse}}
\let\provideboolean\providebool
\def\setbool#1#2{\expandafter\let\csname if#1\expandafter\endcsname\csname if#2\endcsname}
\let\setboolean\setbool\def\booltrue#1{\setbool{#1}{true}}\def\boolfalse#1{\setbool{#1}{false}}
\def\ifbool#1{\@choose{\boolean{#1}}}\def\notbool#1{\@choose{\not\boolean{#1}}}
\def\newtoggle#1{\newbool{ #1}}\def\providetoggle#1{\providebool{ #1}}\def\iftoggle#1{\ifbool{ #1}}
\def\settoggle#1{\setbool{ #1}}\def\nottoggle#1{\notbool{ #1}}
\def\toggletrue#1{\booltrue{ #1}}\def\togglefalse#1{\boolfalse{ #1}}
\def\ifthenelse{\@choose}\def\ifdef#1{\@choose{\ifdefined#1}}\def\ifundef#1{\@choose{\isundefined#1}}
\def\ifcsdef#1{\@choose{\ifcsname#1\endcsname}}\def\ifcsundef#1{\@choose{\not\ifcsname#1\endcsname}}
\let\@ifundefined\ifcsundef\def\ifstrequal#1#2{\@choose{\if@@same{#1}{#2}}}
\def\ifblank#1{\ifstrequal{#1}{}}\let\ifstrempty\ifblank\def\ifdefempty#1{\@choose{\ifx#1\empty}}
\def\ifnumcomp#1#2#3{\@choose{#1#2#3}}\def\ifnumequal#1{\ifnumcomp{#1}=}
\def\IfBooleanTF#1{\ifstrequal{#1}*}\def\IfBooleanT#1#2{\IfBooleanTF{#1}{#2}{}}
\def\IfBooleanF#1{\IfBooleanTF{#1}{}}\def\IfNoValueTF#1{\ifstrequal{#1}{-NoValue-}}
\def\IfValueTF#1#2#3{\IfNoValueTF{#1}{#3}{#2}}\def\IfValueT#1{\IfNoValueTF{#1}{}}
\let\IfNoValueF\IfValueT\def\IfNoValueT#1#2{\IfNoValueTF{#1}{#2}{}}
\def\IfFileExists#1{\@choose{\if@@exists{#1}}}\def\DeclareOption#1#2{\@choose{\CurrentOption}{#2}{}}
\def\InputIfFileExists#1#2{\IfFileExists{#1}{#2\input{#1}}}\def\subfile#1{{\input{#1}}}
\def\includecomment#1{\newenvironment{#1}{}{}}\let\includeversion\includecomment
\def\excludecomment#1{\newenvironment{#1}{\@skipbody}{}}\let\excludeversion\excludecomment
\def\DefineVerbatimEnvironment#1#2#3{\excludecomment{#1}}
\NewDocumentCommand\lstnewenvironment{moomm}{\excludecomment{#1}}
\NewDocumentCommand\newtcblisting{omoom}{\excludecomment{#2}}
"""
PACKAGES = {
    "physics": r"""
        \DeclarePairedDelimiter\norm{\lVert}{\rVert}\DeclarePairedDelimiter\abs{\lvert}{\rvert}
        \DeclarePairedDelimiter\pqty()\DeclarePairedDelimiter\bqty[]
        \def\qty{\@ifnextchar({}{\@ifnextchar[{}{\pqty}}}
        \def\vb{\@ifstar\bm\bm}\def\va{\@ifstar\vec\vec}\def\vdot{\cdot}
        \def\dd{\mathrm{d}}\def\grad{\nabla}""",
    "changes": r"""
        \newcommand\added[2][]{#2}\newcommand\deleted[2][]{}\newcommand\replaced[3][]{#2}""",
}
