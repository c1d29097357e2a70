"""Decides what a grammar cannot: which bars open, and what each word of typed text is."""

from __future__ import annotations

import itertools
import re

from lark import Token

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions.names import GREEK, plain_name
from gaussderiv.operators import language
from gaussderiv.syntax.ambiguities import ACRONYM, LETTER
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.spellings import ALSO_SYMBOLS, function_names

_BARS = {"|": "\ue000\ue001", "||": "\ue002\ue003", "‖": "\ue004\ue005"}  # opening and closing
_ENDS_OPERAND = re.compile(r"([\w)\]}>⟩'’′⊤∞\ue001\ue003\ue005]|_\*) *$")
_PREFIXES = ("log", "ln", "det", "tr", "Tr", "trace", "logdet")
_ONE_NAME = re.compile(r"\( *\w+ *\)")
_SMALL_GREEK = "|".join(name for name in GREEK if name.islower())
# Letters that nobody takes for one name. In Ak, Xt and sigmax the last one may be a label.
_PLAIN_PRODUCT = re.compile(
    rf"(?!(?:{ACRONYM.pattern})$|.+T)"
    rf"(([abcst]|alpha|beta|eta|lambda|({_SMALL_GREEK})(?=I))?([A-Z][0-9]?){{1,5}}"
    rf"([abhpquvwxyz][0-9]?|{_SMALL_GREEK})?|[abckwxy][wxyz])"
)


def _with_directed_bars(text: str) -> str:
    """A bar closes if it follows an operand, and one like it is open within the same brackets."""
    opened, k, text = [""], 0, text.replace("∥", "‖")
    while found := re.compile(r"#.*|[()\[\]|‖]").search(text, k):
        sign, k = found[0], found.start()
        may_close = bool(_ENDS_OPERAND.search(text[max(k - 20, 0) : k]))
        sign = "||" if text.startswith("||", k) and not (may_close and opened[-1] == "|") else sign
        closes = sign in ")]" or (may_close and opened[-1] == sign)
        opened = (opened[:-1] or [""]) if closes else [*opened, sign]
        if sign in _BARS:
            text = text[:k] + _BARS[sign][closes] * len(sign) + text[k + len(sign) :]
        k += len(sign)
    return re.sub(r"(?<=[\ue003\ue005])(\^(?:\w|\{\w+\}))(_(?:\w|\{\w+\}))", r"\2\1", text)


class Words:
    """`text` is the text for the lexer, with every character in its old place."""

    def __init__(self, text: str, scope: Scope, splits: bool) -> None:
        self.scope, self.functions = scope, function_names()
        self.splits = splits and "@" not in text  # in code, a run of letters is one name
        self.text = re.sub(r"\^(-?)T([^\W\d_]\w*)", self._transposed, _with_directed_bars(text))

    def _transposed(self, found: re.Match[str]) -> str:
        """x^TAx"""
        sign, rest = found.groups()
        stem = rest.partition("_")[0]
        is_name = self._is_known(f"T{rest}") or f"T{stem}" in GREEK
        is_factor = self._is_known(rest) or LETTER.fullmatch(stem) or _PLAIN_PRODUCT.fullmatch(stem)
        is_call = rest in self.functions
        return f"{'⁻' * len(sign)}ᵀ {rest}" if (is_factor or is_call) and not is_name else found[0]

    def _is_known(self, word: str) -> bool:
        return self.scope.lookup(plain_name(word)) is not None

    def pieces(self, token: Token, is_operand: bool) -> list[Token]:
        """The token with its true type, or the letters that it is a product of."""
        if token.type != "NAME" or not is_operand:
            return [token]
        token.type = self._kind(token.rstrip("."), token.end_pos or 0)
        if token.endswith(".") and token.type != "FUNCTION":
            raise InputError(f"{token[:-1]} is no function that takes a dot", token.start_pos)
        letters = self._letters(token) if token.type == "NAME" and self.splits else []
        ends = itertools.accumulate(map(len, letters), initial=token.start_pos or 0)
        return [
            Token("NAME", letter, start, end_pos=end)
            for letter, (start, end) in zip(letters, itertools.pairwise(ends), strict=True)
        ] or [token]

    def _kind(self, word: str, end: int) -> str:
        name, rest = plain_name(word), self.text[end : end + 200]
        if name in language.ALSO_DENSITIES and _has_arguments(self.text, end):
            return "FUNCTION"
        if (own := self.scope.names.get(name)) is not None:
            if self.scope.parameters_of(name):
                return "APPLIED" if rest.startswith("(") else "NAME"
            is_call = word in self.functions and rest.startswith("(")
            return "FUNCTION" if is_call and _hides_nothing(own, rest, end) else "NAME"
        is_symbol = word in ALSO_SYMBOLS and re.search(rf"\b{word}\b(?!\.?\()", self.text)
        if word not in self.functions or is_symbol:
            return "NAME"
        if rest.lstrip(" ").startswith("("):
            return "FUNCTION"
        is_prefix = word in _PREFIXES and re.match(r" *[\ue000\ue002\ue004]| +[^\W\d]", rest)
        return "PREFIX" if is_prefix else "NAME"

    def _letters(self, token: Token) -> list[str]:
        stem, _, subscript = token.partition("_")
        letters = LETTER.findall(stem)
        before, after = self.text[: token.start_pos], self.text[token.end_pos :]
        is_one = (
            self._is_known(token)
            or self._is_known(stem)
            or stem in self.functions
            or after.startswith(("(", "[", ".T"))
            or re.search(r"([/^]|\*\*|[^0-9 ] *\*) *-?$", before[-20:])  # as in e^tA and x'*Sb
            or re.match(r" *\*(?!\*)", after)
        )
        is_time = re.fullmatch("[A-Z]t", stem) and re.search(r"(expm?|e\^)[({]-?$", before[-20:])
        is_plain = _PLAIN_PRODUCT.fullmatch(stem) or is_time or all(map(self._is_known, letters))
        if is_one or not is_plain or "".join(letters) != stem or not letters[1:]:
            return []
        return [*letters[:-1], letters[-1] + f"_{subscript}" * bool(subscript)]


def _has_arguments(text: str, start: int) -> bool:
    """Whether a bracket starts there that has a comma of its own, and so is no factor."""
    depth = 0
    for sign in re.findall(r"[][(),<>⟨⟩]", text[start:]) if text.startswith("(", start) else ():
        depth += (sign in "([<⟨") - (sign in ")]>⟩")
        if depth == 0 or (depth == 1 and sign == ","):
            return depth == 1
    return False


def _hides_nothing(own: ex.Expr, rest: str, at: int) -> bool:
    """Whether name(…) is still the function, as after `norm = norm(x)`, and is no product."""
    if not isinstance(own, ex.Named):
        return False
    if re.search(rf"\b{own.name}\(", str(own.operand)):
        return True
    record = language.record_of(language.aliases().get(own.name, own.name))
    if _ONE_NAME.match(rest) and getattr(record, "is_entrywise", False):
        advice = f"for a product write {own.name} * (…), and for the function rename the definition"
        raise InputError(f"{own.name} is defined, and is a function too; {advice}", at)
    return bool(_ONE_NAME.match(rest))
