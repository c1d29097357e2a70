"""Follows conditionals. Where one cannot be decided, all its branches are read, in doubt."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TypeAlias

from gaussderiv import limits
from gaussderiv.documents.includes import find
from gaussderiv.documents.macros import Branch, Command, Expander, Runaway
from gaussderiv.documents.tokens import Token, latex, spelled

Truth: TypeAlias = bool | None

_CONDITIONAL = re.compile(r"\\if(?!f$)")
_TAKES_BRANCHES = re.compile(r"\\(?:If[A-Z]|@if)")
_POINTS = {"pt": 1.0, "pc": 12.0, "in": 72.27, "cm": 72.27 / 2.54, "mm": 7.227 / 2.54}
_RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}


def _characters(tex: Expander, pattern: str) -> str:
    """The longest run of expanded tokens that fits, which one space may end."""
    text = ""
    while token := tex.next_expanded():
        if token.text == " " and text:
            break
        if token.doubt or not re.fullmatch(pattern, text + token.text.strip()):
            tex.stream.push([token])
            return "" if token.doubt else text
        text += token.text.strip()
    return text


def _number(tex: Expander, has_unit: bool = False) -> float | None:
    text = _characters(tex, r"[-+]?\d{0,12}\.?\d{0,12}" if has_unit else r"[-+]?\d{0,12}")
    unit = _POINTS.get(_characters(tex, "[a-z]{0,2}")) if has_unit else 1
    return float(text) * unit if unit and text.strip("+-.") else None


def _compare(tex: Expander, has_unit: bool = False) -> Truth:
    left = _number(tex, has_unit)
    relation = _RELATIONS.get(_characters(tex, "[<=>]?"))
    right = _number(tex, has_unit)
    return None if left is None or right is None or not relation else relation(left, right)


def _same_character(tex: Expander) -> Truth:
    r"""For \if, all commands are the same."""
    pair = [token for _ in range(2) if (token := tex.next_expanded())]
    if any(t.doubt or (t.text.startswith("\\") and not tex.is_defined(t.text)) for t in pair):
        return None
    return len({token.text[0] for token in pair}) == 1


def _same_meaning(tex: Expander) -> Truth:
    meanings: list[str | tuple[int, str]] = []
    macros = []
    for token in filter(None, (tex.stream.pop(), tex.stream.pop())):
        macro, is_defined = tex.macros.get(token.text), tex.is_defined(token.text)
        if is_defined is None and macro:
            return None
        macros += [macro] if macro and not macro.alias else []
        if is_defined is False:
            meanings.append(r"\relax" if token is tex.constructed else r"\undefined")
        else:
            meanings.append(macro.meaning if macro else token.text if is_defined else "")
    if "" in meanings:  # a command that we do not know is no character, and is not empty
        other = max(meanings, key=bool)
        is_open = other in ("", r"\undefined") or (other == r"\relax" and not tex.in_math)
        return None if is_open else False
    if len(set(meanings)) == 1 and len({macro.is_long for macro in macros}) > 1:
        return False if macros[0].parameters else None  # \ifdefempty, for one, ignores \long
    return len(set(meanings)) == 1


def _command(tex: Expander) -> Token:
    r"""The one that is spelled out up to \endcsname."""
    name = latex("~")[0].saying("\\")
    while (token := tex.next_expanded()) and token.text != r"\endcsname":
        name = token._replace(text=name.text + token.text, doubt=name.doubt or token.doubt)
        if len(name.text) > limits.FORMULA_LENGTH:
            raise Runaway(r"a \csname has no end")
    return name


def _same_text(tex: Expander) -> Truth:
    first, second = (tex.expanded(tex.stream.argument()) for _ in range(2))
    if any(t.doubt or t.text.startswith("\\") for t in first + second):
        return None
    return spelled(first) == spelled(second)


def _switch(tex: Expander) -> Truth:
    name = tex.expanded(tex.stream.argument())
    tex.stream.push([t.saying(r"\if" + "".join(t.text for t in name)) for t in name[:1]])
    return _test(tex)


def _negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _test(tex: Expander) -> Truth:
    r"""Reads one test: a conditional of TeX's, or one of \ifthenelse."""
    is_negated = False
    while (text := tex.stream.peek()) in (r"\not", r"\NOT", r"\unless") or text in tex.macros:
        is_negated ^= text not in tex.macros and tex.stream.accept(text)
        if text in tex.macros:
            tex.expand_once()
    if text in _TESTS:
        truth = None if tex.stream.waiting.pop().doubt else _TESTS[text](tex)
    else:
        truth = None if text.startswith("\\") else _compare(tex)
    return _negated(truth) if is_negated else truth


_TESTS: dict[str, Callable[[Expander], Truth]] = {
    r"\iftrue": lambda tex: True,
    r"\iffalse": lambda tex: False,
    r"\ifmmode": lambda tex: tex.in_math,
    r"\if": _same_character,
    r"\ifx": _same_meaning,
    r"\ifnum": _compare,
    r"\ifdim": lambda tex: _compare(tex, has_unit=True),
    r"\ifodd": lambda tex: None if (number := _number(tex)) is None else number % 2 == 1,
    r"\ifdefined": lambda tex: tex.is_defined(spelled(tex.stream.argument())),
    r"\ifcsname": lambda tex: tex.is_defined(_command(tex).text),
    r"\if@@same": lambda tex: spelled(tex.stream.argument()) == spelled(tex.stream.argument()),
    r"\if@@exists": lambda tex: _exists(tex, tex.name()),
    r"\boolean": _switch,
    r"\equal": _same_text,
    r"\isempty": lambda tex: not spelled(tex.stream.argument()),
    r"\isundefined": lambda tex: _negated(tex.is_defined(spelled(tex.stream.argument()))),
}


def _exists(tex: Expander, name: str) -> Truth:
    """A package may be installed where we do not look."""
    is_installed = name.endswith((".sty", ".cls", ".def", ".cfg")) or "\\" in name
    return True if find(tex, name) else None if is_installed else False


def _skip(tex: Expander, start: Token, *stops: str) -> str:
    r"""Up to the conditional's own \fi or another stop, which it returns."""
    depth, introduced, previous = 0, set(), ""
    while token := tex.stream.pop():
        text = tex.macros[token.text].alias if token.text in tex.macros else token.text
        if depth == 0 and (text == r"\fi" or text in stops):
            return text
        if previous == r"\newif":  # which is skipped, so that this is no conditional
            introduced.add(text)
        elif text in _TESTS or token.text in tex.macros:
            depth += bool(_CONDITIONAL.match(text))
        elif _CONDITIONAL.match(text) and text not in introduced:
            depth += tex.stream.peek() != "{"
        depth, previous = depth - (text == r"\fi"), text
    tex.stream.push([start.unfollowed(r"the file ends before the \fi that this needs")])
    return r"\fi"


def _enter_in_doubt(tex: Expander, token: Token) -> None:
    doubt = f"the conditional at {token.place} cannot be decided"
    tex.branches.append(Branch(False, doubt))


def _enter(tex: Expander, token: Token, skips: int | None, *stops: str) -> None:
    """The branch that comes after so many others."""
    if skips is None:
        return _enter_in_doubt(tex, token)
    stop = ""
    while skips and stop not in (r"\else", r"\fi"):
        stop, skips = _skip(tex, token, r"\else", *stops), skips - 1
    tex.branches += [Branch(True, tex.doubt)] * (stop != r"\fi")
    return None


def _conditional(tex: Expander, token: Token) -> None:
    tex.stream.push([token])
    _enter(tex, token, _negated(_test(tex)))


def _case(tex: Expander, token: Token) -> None:
    number = _number(tex)
    _enter(tex, token, None if number is None else int(number), r"\or")


def _branch_end(tex: Expander, token: Token) -> None:
    if tex.branches and (token.text == r"\fi" or tex.branches[-1].is_decided):
        tex.branches.pop()
        if token.text != r"\fi":
            _skip(tex, token)


def _read_in_doubt(tex: Expander, token: Token, tokens: list[Token]) -> None:
    _enter_in_doubt(tex, token)
    tex.stream.push([*tokens, token.saying(r"\fi")])


def _choose(tex: Expander, token: Token) -> None:
    r"""{test}{yes}{no}. \and and \or bind from left to right."""
    test, yes, no = (tex.stream.argument() for _ in range(3))
    with tex.reading(test):
        truth = _test(tex)
        while (joint := tex.stream.peek().lower()) in (r"\and", r"\or"):
            tex.stream.pop()
            both, decisive = {truth, _test(tex)}, joint == r"\or"
            truth = decisive if decisive in both else None if None in both else not decisive
    if truth is None or joint:
        _read_in_doubt(tex, token, yes + no)
    else:
        tex.stream.push(yes if truth else no)


def _unknown(tex: Expander, token: Token) -> None:
    r"""A package's conditional, which has its branches in braces or goes on to a \fi."""
    groups = []
    while tex.stream.peek() == "{":
        groups.append(tex.stream.argument())
    tokens = [t for group in groups for t in (*group, token.saying(" "))]
    tex.spend(len(tokens))
    if len(groups) > 1 or _TAKES_BRANCHES.match(token.text):
        _read_in_doubt(tex, token, tokens)
    else:
        _enter_in_doubt(tex, token)
        tex.stream.push(tokens)


def _if_next(tex: Expander, token: Token) -> None:
    is_star = token.text == r"\@ifstar"
    wanted = "*" if is_star else spelled(tex.stream.argument())
    yes, no = tex.stream.argument(), tex.stream.argument()
    is_next = tex.stream.accept(wanted) if is_star else tex.stream.peek() == wanted
    tex.stream.push(yes if is_next else no)


def _csname(tex: Expander, token: Token) -> None:
    name = _command(tex)
    tex.constructed = token._replace(text=name.text, doubt=token.doubt or name.doubt)
    tex.stream.push([tex.constructed])


def _expand_after(tex: Expander, token: Token) -> None:
    if held := tex.stream.pop():
        tex.expand_once()
        tex.stream.push([held])


def _detokenize(tex: Expander, token: Token) -> None:
    text = spelled(tex.stream.argument())
    tex.stream.push([token.saying("?" if c in "\\$%{}^" else c) for c in text])


_EXPANDABLE: dict[str, Command] = {
    **{name: _conditional for name in _TESTS if _CONDITIONAL.match(name)},
    **dict.fromkeys((r"\else", r"\or", r"\fi"), _branch_end),
    **dict.fromkeys((r"\@ifnextchar", r"\@ifstar"), _if_next),
    r"\unless": _conditional,
    r"\ifcase": _case,
    r"\@choose": _choose,
    r"\csname": _csname,
    r"\expandafter": _expand_after,
    r"\detokenize": _detokenize,
}


def expandable(name: str) -> Command | None:
    is_conditional = name[2:] and (_CONDITIONAL.match(name) or _TAKES_BRANCHES.match(name))
    return _EXPANDABLE.get(name, _unknown if is_conditional else None)
