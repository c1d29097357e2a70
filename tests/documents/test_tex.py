"""Which displays of a LaTeX file count, against those that pdflatex typesets."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import pytest
from marked import LET, found, write

from gaussderiv.documents.reading import Document

HEAD = r"\documentclass{article}\usepackage{amsmath,etoolbox,ifthen}"
# Each @@ is a formula with a number of its own. The preamble ends at the first BODY.
TYPESET = {
    "primitives": r"""BODY
        \iffalse \[@@\] \iftrue \[@@\] \else \[@@\] \fi \else \[@@\] \fi
        \iffalse \iftoggle{z}{a}{b} \newif\ifz $a \iff b$ \fi \[@@\]
        \if0 \[@@\] \fi \if11 \[@@\] \else \[@@\] \fi
        \def\v{2} \ifnum\v>1 \[@@\] \else \[@@\] \fi \ifnum 1=0 \[@@\] \fi
        \ifodd\v \[@@\] \else \[@@\] \fi \ifdim 1in<2.5cm \[@@\] \else \[@@\] \fi
        \ifcase\v \[@@\] \or \[@@\] \or \[@@\] \or \[@@\] \else \[@@\] \fi
        \ifcase -1 \[@@\] \or \[@@\] \else \[@@\] \fi \ifcase 0 \[@@\] \else \[@@\] \fi
        \unless\iffalse \[@@\] \fi \ifmmode \[@@\] \else \[@@\] \fi
        \[ \ifmmode @@ \else @@ \fi \]""",
    "meanings": r"""\def\p{x}\def\q{x}\def\e{} BODY
        \ifx\p\q \[@@\] \else \[@@\] \fi \ifx\e\empty \[@@\] \fi \ifx\p\undefined \[@@\] \fi
        \ifx\nothing\undefined \[@@\] \fi \ifx\det\undefined \[@@\] \fi
        \ifdefined\p \[@@\] \fi \ifdefined\nothing \[@@\] \else \[@@\] \fi
        \ifcsname p\endcsname \[@@\] \fi \ifcsname nothing\endcsname \[@@\] \fi
        \expandafter\ifx\csname none\endcsname\relax \[@@\] \else \[@@\] \fi
        \def\w#1{\if\relax\detokenize{#1}\relax \[@@\] \else \[@@\] \fi} \w{}
        \def\z#1{\ifx\\#1\\ \[@@\] \else \[@@\] \fi} \z{a}
        \let\hide\iffalse \let\unhide\fi \hide \[@@\] \unhide \[@@\]""",
    "switches": r"""\newif\ifdraft \newtoggle{long} \toggletrue{long} \newbool{b} \newboolean{c}
        \setboolean{c}{true} \newcommand\mode{full} BODY
        \ifdraft \[@@\] \fi {\drafttrue \ifdraft \[@@\] \fi} \ifdraft \[@@\] \fi
        {\global\drafttrue} \ifdraft \[@@\] \fi \iffalse \ifdraft \fi \[@@\] \fi
        \iftoggle{long}{\[@@\]}{\[@@\]} \nottoggle{long}{\[@@\]}{\[@@\]} \ifbool{b}{\[@@\]}{\[@@\]}
        \ifthenelse{\boolean{c}}{\[@@\]}{\[@@\]} \ifthenelse{\equal{\mode}{short}}{\[@@\]}{\[@@\]}
        \ifthenelse{\NOT\boolean{c} \OR 1<2}{\[@@\]}{\[@@\]} \ifdef{\mode}{\[@@\]}{\[@@\]}
        \ifthenelse{\boolean{c} \AND \isundefined{\mode}}{\[@@\]}{\[@@\]}
        \IfFileExists{absent.tex}{\[@@\]}{\[@@\]} \ifstrequal{a}{a}{\[@@\]}{\[@@\]}""",
    "groups": r"""\newcommand\M{@@} \edef\N{\M} BODY
        {\renewcommand\M{@@}} \[\M\] \begin{center}\def\M{@@}\end{center} \[\M\]
        \begingroup\def\M{@@} \[\M\] \endgroup \[\M\] $\def\M{@@}$ \[\M\]
        {\gdef\M{@@}} \[\M\] \[\N\] {\def\K{@@}\global\let\M\K} \[\M\]
        {\def\K{@@}\xdef\M{\K}} \[\M\] \providecommand\M{@@} \[\M\]
        \expandafter\def\csname a b\endcsname{@@} \[\csname a b\endcsname\]""",
    "arguments": r"""\newcommand\cut[1]{} \newcommand\keep[2][]{{\bfseries #2}}
        \long\def\upto#1\stop{} \NewDocumentCommand\either{s o m}{\IfBooleanF{#1}{#3}} BODY
        \cut{\[@@\]

        \[@@\]} \keep[x]{\[@@\]} \upto \[@@\] \stop \either*{\[@@\]} \either[a]{\[@@\]}""",
    "environments": r"""\usepackage{empheq,verbatim}
        \newenvironment{eq}{\equation}{\endequation} \newenvironment{hide}{\comment}{\endcomment}
        \newenvironment{al}{\csname align*\endcsname}{\csname endalign*\endcsname}
        \NewDocumentEnvironment{drop}{+b}{}{}
        \NewDocumentEnvironment{rows}{b}{\begin{align}#1\end{align}}{} BODY
        \begin{eq}@@\end{eq} \begin{al}@@\end{al} \begin{drop}\[@@\]\end{drop}
        \begin{rows}@@\end{rows} \begin{empheq}[box=\fbox]{align}@@\end{empheq}
        \begin{hide}
        \[@@\]
        \end{hide}
        \begin{comment}
        \[@@\]
        \end{comment}
        \verb|%| \[@@\]""",
    "hooks": r"""\newif\ifs \AtBeginDocument{\strue} \sfalse \newcommand\z{\[@@\]}
        \makeatletter \g@addto@macro\z{\[@@\]} \makeatother \def\y{} \appto\y{\[@@\]} BODY
        \ifs \[@@\] \else \[@@\] \fi \z""",
    "long": r"""\newcommand\p[1]{a} \def\q#1{a} \newcommand*\s[1]{a} \long\def\w#1{a} BODY
        \ifx\p\q \[@@\] \else \[@@\] \fi \ifx\q\s \[@@\] \fi \ifx\p\w \[@@\] \fi""",
    "cells": r"""\def\z#1{#1} BODY \begin{tabular}{ll} \def\z#1{} a & \parbox{4cm}{\z{\[@@\]}}
        \def\z#1{} \\ \parbox{4cm}{\z{\[@@\]}} \end{tabular}""",
    "literal": r"""\usepackage{alltt,array,shortvrb} \MakeShortVerb{\|} BODY \begin{alltt}
        50% or $5 \[@@\]
        \end{alltt} % \[@@\]
        |%| \[@@\] |$| \[@@\] |\iffalse| \[@@\] % \[@@\]
        \begin{tabular}{l|l} a & b \end{tabular} \[@@\] |c|
        \DeleteShortVerb{\|} | \[@@\] |""",
    "breqn": r"\usepackage{breqn} BODY \begin{dmath}[label={a}]@@\end{dmath}",
    "listings": r"\usepackage{listings} BODY \lstinline|%| \[@@\] \lstinline[language=C]!$! \[@@\]",
    "files": r"""\includeonly{kept} \newcommand\dir{parts} BODY
        \include{kept} \include{dropped} \input{\dir/one} \input two \[@@\]
        \InputIfFileExists{three}{\[@@\]}{\[@@\]} \InputIfFileExists{absent}{\[@@\]}{\[@@\]}
        \input{last} \[@@\]
--- kept.tex
\[@@\]
--- dropped.tex
\[@@\]
--- parts/one.tex
\[@@\] \endinput \[@@\]
\[@@\]
--- two.tex
\iffalse\endinput\fi
\[@@\]
--- three.tex
\iftrue\endinput\fi
\[@@\]
--- last.tex
\[@@\] \end{document} \[@@\]""",
}


def pieces_of(name):
    document = Document(Path(name))
    return list(document.pieces(document.expander({}), []))


@pytest.mark.parametrize("case", TYPESET)
def test_the_displays_are_those_that_pdflatex_typesets(cli, need, case):
    numbers = itertools.count(7001)
    text = re.sub("@@", lambda _: f"x = {next(numbers)}", TYPESET[case])
    main, rule, others = text.replace("BODY", r"\begin{document}").partition("\n--- ")
    write("main.tex", HEAD + main + "\n\\end{document} \\[x = 7999\\]" + rule + others)
    subprocess.run([need("pdflatex"), "-interaction=batchmode", "main"], check=True)
    page = subprocess.check_output([need("pdftotext"), "-layout", "main.pdf", "-"], text=True)
    displays = [piece.tokens for piece in pieces_of("main.tex") if piece.kind == "display"]
    ours = " ".join("".join(token.text for token in tokens) for tokens in displays)
    assert re.findall(r"7\d{3}", ours) == re.findall(r"7\d{3}", page) != []


@pytest.mark.parametrize(
    "text",
    [
        "\\ifpdf \\[DOUBT\\]\n\\else \\[DOUBT\\]\n\\fi \\[LIVE\\]",
        "\\ifnum\\value{page}>1 \\[DOUBT\\] \\iffalse \\[DEAD\\] \\fi \\fi\n\\[LIVE\\]",
        "\\iftoggle{theirs}{\\[DOUBT\\]}{}\n\\iflanguage{x}{}{\\[DOUBT\\]}\n\\[LIVE\\]",
        "\\usepackage{theirs} \\ifdefined\\x \\[DOUBT\\] \\fi\n\\[LIVE\\]",
        "\\newif\\ifa \\ifpdf \\atrue \\fi \\ifa \\[DOUBT\\] \\else\n\\[DOUBT\\] \\fi",
        "\\def\\z{} \\ifpdf \\def\\z{+A} \\fi \\[DOUBT \\z\\]\n\\[LIVE\\]",
        "\\ifpdf \\def\\z{} \\else \\def\\z{} \\fi \\[LIVE \\z\\]",
        "\\ifpdf \\endinput \\fi\n\\[DOUBT\\]",
        "\\ifpdf \\end{document} \\fi\n\\[DOUBT\\]",
        "\\ifpdf \\input{a} \\fi \\[LIVE\\]\n--- a.tex\n\\[DOUBT\\]",
        "\\ifpdf\n% gaussderiv: skip\n\\[A\\] \\fi \\[LIVE\\]",
        "\\iffalse \\[DOUBT\\]",
        "\\ifpdf \\def\\z#1{#1} \\else \\def\\z#1{} \\fi \\z{\\[DOUBT\\]}\n\\[LIVE\\]",
        "\\ifpdf \\def\\z#1{#1} \\else \\def\\z#1{} \\fi \\[\\z{DOUBT}\\]",
        "\\ifpdf \\def\\z#1{} \\else \\def\\z#1{a} \\fi \\z{\\[DOUBT\\]}\n\\[LIVE\\]",
        "\\ifpdf \\def\\z{\\[DOUBT\\]} \\else \\def\\z{} \\fi \\z\n\\[LIVE\\]",
        "\\ifpdf \\excludecomment{a} \\else \\includecomment{a} \\fi\n"
        "\\begin{a} \\[DOUBT\\] \\end{a}\n\\[LIVE\\]",
        "\\newcommand\\p{a}\\def\\q{a} \\ifx\\p\\q \\[DOUBT\\] \\fi",
        "\\theirs*[a={]}]{b}{\\parbox{1cm}{\\[DOUBT\\]}}\n\\[LIVE\\]\n\\noindent{\\small\\[LIVE\\]}",
        "\\sbox\\b{\\[DOUBT\\]}\n\\toks0={\\[DOUBT\\]}\n\\thanks{\\[DOUBT\\]}\n\\footnote{\\[LIVE\\]}",
        "\\theirs{\\begin{a}} \\theirs{\\begingroup} \\[LIVE\\]",
        "\\newif\\ifs \\AddToHook{begindocument}{\\strue} \\ifs \\[DOUBT\\] \\fi",
        "\\begin{lrbox}{\\b} \\[DOUBT\\] \\end{lrbox}\n\\[LIVE\\]",
        "\\[LIVE\\] \\stop\n\\[DOUBT\\]",
        "\\MakeShortVerb{\\|} \\input{a}\n--- a.tex\n|\\[DEAD\\]|\n|%| \\[LIVE\\]",
        "\\NewDocumentCommand\\z{v}{\\texttt{#1}} \\z|\\[DOUBT\\]|\n"
        "\\z{\\[DOUBT\\]}\n\\z|%| \\[LIVE\\]",
        "\\newcommand\\cut[1]{} \\cut{ \\[DOUBT\\]",
        "\\begin{equation} DOUBT",
        "\\begin{theirs} DOUBT \\end{theirs}\n\\beq DOUBT \\eeq\n\\[LIVE\\]",
        "\\begin{tikzpicture}[x=1cm] \\draw plot (\\x, \\x^2); \\end{tikzpicture} \\[LIVE\\]",
        "\\def\\a#1{\\a{#1}} \\a{\\[DOUBT\\]}\n\\[LIVE\\]",
        "\\NewEnviron{rows}{\\begin{align}\\BODY\\end{align}} \\NewEnviron{drop}{}\n"
        "\\begin{rows} LIVE \\end{rows}\n\\begin{drop} \\[DEAD\\] \\end{drop}",
        "\\excludecomment{old} \\includecomment{new}\n\\begin{old}\n\\[DEAD\\]\n\\end{old}\n"
        "\\begin{new}\n\\[LIVE\\]\n\\end{new}",
        "\\mintinline{tex}|$$| \\mintinline{c}{a % b} \\url{a%b} \\href{a%b}{c} \\[LIVE\\]",
        "\\providecommand{\\url}[1]{\\texttt{#1}} \\[LIVE\\]",
        "\\usepackage{a} \\cite{b} \\[LIVE\\]\n--- a.sty\n\\def\\cite{\\@a} \\def\\@a{\\@a} $",
        "\\newenvironment{a}{\\setbox0\\vbox\\bgroup}{\\egroup}\\begin{a}\\[DOUBT\\]\\end{a}\n"
        "\\[LIVE\\]",
        "\\usepackage{changes} \\replaced{\\[LIVE\\]}{\\[DEAD\\]} \\deleted[id=a]{\\[DEAD\\]}",
        "\\import{a/}{b}\n--- a/b.tex\n\\input{c} \\subimport{d/}{e}\n--- a/c.tex\n\\[LIVE\\]\n"
        "--- a/d/e.tex\n\\[LIVE\\]\n--- c.tex\n\\[DEAD\\]",
        "\\documentclass{book}\\begin{document}\\subfile{a}\n\\[LIVE\\]\\end{document}\n--- a.tex\n"
        "\\documentclass[main]{subfiles}\\begin{document}\\[LIVE\\]\\end{document}\n\\[DEAD\\]",
    ],
)
def test_what_cannot_be_followed_is_unchecked_and_the_rest_is_read(cli, text):
    due = write("main.tex", text)
    assert found(json.loads(cli("check", "main.tex", "--let", LET, "--json").out)["claims"]) == due


def test_inline_mathematics_in_an_unknown_argument_is_read(cli):
    write("a.tex", r"\theirs{Let $x$ be small.}")
    assert [piece.kind for piece in pieces_of("a.tex")] == ["prose", "inline", "prose"]


def test_a_standard_command_is_not_provided_again(cli):
    write("a.tex", r"\providecommand\det{\tr}\providecommand\T{^T} \[\det(A B\T) = |A| |B|\]")
    assert cli("check", "a.tex", "--let", LET).status == 0


def test_the_text_around_the_mathematics_comes_in_order(cli):
    write(
        "a.tex",
        r"""\documentclass{book}\newtheorem{ex}{Example}\newcommand\we{Suppose}
        \newenvironment{eq}{\[}{\]}\title{T}\begin{document}\section*{A \emph{b}}\label{s}
        \begin{ex}\we{} that $x$ is~small\cite{c}.

        Then\begin{eq}y\end{eq}\end{ex}\end{document}""",
    )
    assert [(p.kind, p.text.strip(), p.level) for p in pieces_of("a.tex") if p.text != " "] == [
        ("heading", "A b", 2),
        ("begin", "example", 0),
        ("prose", "Suppose that", 0),
        ("inline", "", 0),
        ("prose", "is small.\n\nThen", 0),
        ("display", "", 0),
        ("end", "example", 0),
    ]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\\csname " * 20_000, 3),
        ("\\expandafter " * 20_000, 3),
        ("\\iffalse \\ifpdf " * 20_000, 3),
        ("\\begin{a}{\\gdef\\b{}" * 10_000, 3),
        ("\\endinput " * 20_000, 3),
        ("\\ifa{" * 20_000, 2),
        ("\\a{\\b[" * 20_000, 3),
        (r"\def\a{\ifpdf\a\a\fi} \a", 3),
        (r"\def\a{xxxxxxxx}\edef\a{\a\a\a\a\a\a\a\a}" + r"\edef\a{\a\a\a\a}" * 200, 2),
    ],
    ids=range(9),
)
def test_hostile_files_end(cli, text, status):
    write("a.tex", text)
    assert cli("check", "a.tex").status == status
