"""Says what is wrong with typed text that cannot be parsed."""

from __future__ import annotations

import difflib
import re

import lark

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions.names import GREEK
from gaussderiv.syntax.spellings import function_names

_HINTS = {
    **dict.fromkeys(("|", "||", "‖"), "the bars do not pair up; write det(A), abs(t) or norm(x)"),
    "=": "a formula has no '='",
    **dict.fromkeys("∇∂", "write a derivative as grad(f, x)"),
    **dict.fromkeys("<>≠≤≥≈", "only equalities are checked; an inner product is x' y"),
    ".": "in NumPy's spelling, write np. before the functions",
    **dict.fromkeys("[;", "write a matrix by its rows, as block([[a, b], [c, d]])"),
    ":": "separate declarations with ;",
    ",": "give one formula, or separate declarations with ;",
}


def syntax_error(text: str, start: str, error: lark.UnexpectedInput) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        if not text.strip():
            return InputError("the formula is empty")
        if text.count("(") > text.count(")"):
            return InputError("a bracket is not closed", len(text))
        if text.count("|") % 2 or text.count("||") % 2:
            return InputError("a bar is not closed", len(text))
        if start == "claim" and "=" not in text:
            return InputError("a claim needs an '=' between its two sides", len(text))
        return InputError("the text ends too early", len(text))
    at = error.pos_in_stream or 0
    found = text[at : token.end_pos] if token is not None else text[at]
    called = re.search(r"(\w+)\((?:[^()]|\([^()]*\))*$", text[max(at - 200, 0) : at])
    if called and start != "declarations" and called[1] not in function_names():
        if not called[1][1:] and re.match(
            r"\w\([\w\s,:]*\)", text[max(at - 200, 0) + called.start() :]
        ):
            name = called[1]
            advice = f"pick with square brackets, as {name}[1, 2]; {name}(:) is vec({name})"
            return InputError(f"unexpected {found!r}; {advice}", at)
        return unknown_function(called[1], max(at - 200, 0) + called.start())
    hint = _HINTS.get(found) if start == "formula" or found != "=" else None
    if found == ";" and "[" not in text[:at]:
        hint = "give one formula, and its declarations by themselves"
    if text.count("(", 0, at) > text.count(")", 0, at) and found == "=":
        hint = "a bracket is not closed"
    return InputError(f"unexpected {found!r}" + (f"; {hint}" if hint else ""), at)


def unknown_function(name: str, at: int) -> InputError:
    near = difflib.get_close_matches(name, function_names(), n=1, cutoff=0.8)
    if near and name not in GREEK and name.isalpha():
        advice = f"did you mean {near[0]}?"
    elif name[1:] and name not in GREEK:
        advice = f"the functions are {', '.join(sorted(ex.FUNCTIONS))}"
    else:
        meant = {"sigma": "sigmoid(…)", "gamma": "gamma(…)", "psi": "digamma(…)"}
        meant |= {"E": "expect(…)", "N": "normal(x, mu, Sigma)"}
        other = meant.get(name.lower() if name == "Gamma" else name)
        advice = f"for a product, write {name} * (…)" + (f", or else {other}" if other else "")
    return InputError(f"unknown function {name}; {advice}", at)
