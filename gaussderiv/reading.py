"""Reads the formula or claim of a command or a call, whether it is typed or in LaTeX."""

from __future__ import annotations

import re

from gaussderiv import syntax
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim
from gaussderiv.expressions.names import GREEK
from gaussderiv.syntax import Reading, Scope

_SURELY_LATEX = re.compile(
    r"\$|(?<![|‖])_\{|\^\{[(\[]\w[)\]]\}|(\^\{?|\)_)\+(?!\d)|" r"\\[^\w (]|(?<![\w)\]' ]) *\\"
)
_HEAD = re.compile(r"^([$\s]*)(\\mathcal\W*\w\}?|\\ell|[A-Za-z])\([\w\\{},; ]+\) *:?=")
_SIGMA = re.compile(r"(?:\\sigma|(?<![A-Za-z_])sigma|σ)(?![A-Za-z])")
# σ(A) may be singular values, and σ(x − μ) a product.
_SIGMOID = re.compile(
    _SIGMA.pattern + r"(?=(?:\\left|\\bigl?)?\((?! *(?:[A-Z]|\\?\w+ *- *\\?\w+) *(?:\\right)?\)))"
)
_SURELY_TYPED = re.compile(r"(?<![\^_{])\*|\.\^")


def _is_latex(text: str, scope: Scope) -> bool:
    r"""MATLAB's A\b has an operand on both sides of its backslash."""
    if _SURELY_LATEX.search(text):
        return True
    words = re.findall(r"\\([A-Za-z]{2,})", text)
    if words and all(word in GREEK for word in words) and _SURELY_TYPED.search(text):
        raise InputError(
            rf"\{words[0]} may be LaTeX or a solve; write {words[0]} with no backslash, "
            rf"or \({words[0]}) for the solve"
        )
    if not words and re.search(r"\S\\ ", text):
        raise InputError(
            r"\ may be LaTeX's space or a solve; drop it, or write A \ b for the solve"
        )
    return any(word in GREEK or word not in (*scope.names, "eye", "ones") for word in words)


def _with_sigmoids(text: str, scope: Scope) -> str:
    """σ(…) is the logistic function, where σ is neither declared nor used as a number."""
    if scope.lookup("sigma") is not None or len(_SIGMA.findall(text)) > len(_SIGMOID.findall(text)):
        return text
    spelt = r"\\operatorname{sigmoid}" if _is_latex(text, scope) else "sigmoid"
    return _SIGMOID.sub(spelt, text)


def read_formula(text: str, scope: Scope) -> Reading:
    """It may begin with its name, as in f(x) = …"""
    text = _HEAD.sub(lambda head: head[1].ljust(len(head[0])), text)
    text = _with_sigmoids(text, scope)
    if not _is_latex(text, scope):
        return syntax.read_formula(text, scope)
    from gaussderiv.documents import lone  # slow to load

    return lone.read_formula(text, scope)


def read_claims(text: str, scope: Scope, varying: str | None = None) -> tuple[list[Claim], Reading]:
    text = _with_sigmoids(text, scope)
    if not _is_latex(text, scope):
        return syntax.read_claims(text, scope, varying)
    from gaussderiv.documents import lone

    return lone.read_claims(text, scope, varying)
