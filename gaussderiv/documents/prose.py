"""What the words around a display say about it.

They end a meaning, give a symbol a property, or keep a line from being refuted.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass


def _words(pattern: str, others: str = "") -> re.Pattern[str]:
    """`others` are in a script without spaces between its words."""
    return re.compile(rf"\b(?:{pattern})\b" + f"|{others}" * bool(others), re.I)


EXAMPLE = _words(r"examples?|instance|e\.g|exercises?|illustrat\w+|special case|say", "例")
_GENERAL = _words(r"in general|generally|general (?:case|model)|back to|return\w* to", "一般に")
_ANEW = _words(
    "let|take|taking|(?:re)?defin\\w+|instead|another|second|new|consider|suppose|choose|set|use"
    "|replac\\w+|rescal\\w+|modif\\w+|alternative\\w*|variant|this time",
    "改めて|今度は",
)
_NOTATION = _words(r"defin\w+|denot\w+|writ\w+|notation|abbreviat\w+|shorthand", "定義")
_SUPPOSES = _words(
    r"suppos\w+|assume[sd]?|assumption|impos\w+|requir\w+|constraints?|conditions?|hypothesis"
    r"|solve|(?:if|iff|when|whenever|unless|provided|assuming|such that|so that|subject to"
    r"|satisf\w+)(?: that)?(?=\W*$)",
    "仮定|假设|假定",
)
_HEDGES = _words(
    r"approximat\w+|(?:first|second|leading)[- ]order|small|large|neglect\w*|ignor\w+|dropp?\w*"
    r"|up to|limit|off-diagonal|(?:at|near) (?:the|an?) \w+|to zero|equations?(?=\W*$)|equation of"
    r"|meets?|intersect\w*|roots?|(?:in|for) (?:one|two|three|[123]) dimensions?|[123][dD]",
    r"\$\?\$",
)
# What may hold for the rest of a document, and the notation that it puts in doubt.
_CUSTOMS = {
    "log": _words(r"base[- ](?:2|two|10|ten)|bits"),
    "modulus": _words(r"modulo|modular|finite fields?"),
    "sigma": _words("sigmoid|logistic", "シグモイド"),
    "index": _words("summation convention|einstein|repeated ind\\w+"),
    "independence": _words("correlated|correlation|dependent|jointly|not independent"),
}
_OPTIMUM = _words(r"zero|vanish\w*|stationary|solv\w+|sett?\w{0,3}|(?:min|max|opt)im\w+", "令|零")
_IF = _words("if|when|whenever|unless", "如果|若|なら|場合")
_CONCLUDES = _words(
    r"then|we (?:have|get|obtain|find|see|can)|gives|yields|follows|implies|becomes|reduces"
)
_RESTATES = _words(
    r"thus|hence|therefore|that is|again|recall|(?:simplif|rewrit|expand|substitut|rearrang)\w+",
    "よって|したがって|因此|所以|即|可得",
)
_PROPERTY = re.compile(
    r"(?P<not>(?:\b(?:not|non|no longer|never|without)|n't)\b(?:(?!and|but)[^.,;]){0,32}?"
    r"|\b(?:a|un|non)|非)?"
    r"(?:(?P<skew>(?:skew|anti)-? ?symmetr)"
    r"|(?P<symmetric>symmetr(?!ic part)|hermitian|hessian|対称)"
    r"|(?P<spd>positive[- ](?:semi-?)?definite|\bp\.?s\.?d\b|\bspd\b|covariance matri|正定値)"
    r"|(?P<orthogonal>orthogonal|perpendicular|orthonormal|unitary|rotation|直交)"
    r"|(?P<idempotent>idempotent|projection|projector)|(?P<commuting>commut|可換)"
    r"|(?P<unit>unit (?:vector|norm|length)|normali[sz]ed)|(?P<diagonal>\bdiagonal|対角行列)"
    r"|(?P<upper>upper[- ]triangular)|(?P<lower>triangular)|(?P<binary>binary|indicator)"
    r"|(?P<centred>cent(?:e?re?d)|zero[- ]mean|mean zero)"
    r"|(?P<simplex>one-hot|(?:sum|add)s? (?:up )?to)"
    r"|(?P<positive>positive|non-?negative))",
    re.I,
)
_DENIED_AFTER = re.compile(r"[^,.，。]{0,8}?(?:でな|ではな|せず|とは限ら)")
_NAME = r"\$(\w+)\$"
_NAMES = rf"(?:{_NAME}(?:,| and|, and| or|と)? ?)+"
_SUBJECT = re.compile(rf"({_NAMES})[^$]{{0,60}}$")
_OBJECT = re.compile(rf"^[^$.,;]{{0,24}}({_NAMES})")
_UNBOUND = re.compile(
    rf"\b(?:any|every|arbitrary|general|generic|independent variables)\b[^$.,;]{{0,40}}({_NAMES})"
    rf"|({_NAMES})(?:be|is|are) (?:now )?(?:any|an? arbitrary|arbitrary|a general|general)\b"
    rf"|({_NAMES})[をは](?:一般|任意)",
    re.I,
)
_RENEWED = re.compile(
    rf"\blet (?:now )?({_NAMES})(?:now )?(?:be|denote) (?!as|defined|given|the same)"
    rf"|\bnow,? ({_NAMES})(?:is|are) |({_NAMES})(?:is|are) now ",
    re.I,
)
# "The diagonal of A" and "if A were diagonal" do not say that A is diagonal.
_QUALIFIED = re.compile(
    r"ly|\w* (?:of|to(?! each| one)|about|entr|element|term|part|projec|complement)", re.I
)
_UNASSERTED = re.compile(r"(?:\b(?:were|would|whether|unless)\b.*|block.|off.|tri|bi)$", re.I)
_OF_ANOTHER = re.compile(r"(?<!columns )(?<!column )(?<!inverse )\bof (?:the [a-z]+ )?$", re.I)
_NEW_SUBJECT = re.compile(r"\b(?:is|are|be)\b.*\b(?:the|an?|its|their) [a-z -]+ (?:is|are)\b")
_REINTRODUCED = re.compile(rf"({_NAMES})(?:be|is|are|denotes?|now|\$∈)", re.I)
_END_OF_SENTENCE = re.compile(r"(?<!e\.g)(?<!i\.e)[.?!](?:\s+|$)|。\s*|\n\s*\n\s*(?=\S)")


@dataclass(frozen=True)
class Property:
    """Such as "symmetric". With no `names`, it may be said of any symbol at hand."""

    kind: str
    names: tuple[str, ...]
    is_denied: bool
    is_sure: bool  # that it is said of these very symbols, so that a line may hold by it


@dataclass(frozen=True)
class Words:
    """A stretch of prose, in which an inline symbol stands as $name$."""

    text: str = ""

    @property
    def sentences(self) -> list[Words]:
        """The last one is what leads into the mathematics that follows, and may be empty."""
        return [Words(" ".join(part.split())) for part in _END_OF_SENTENCE.split(self.text)]

    @property
    def last_paragraph(self) -> Words:
        return Words(re.split(r"\n\s*\n", self.text.rstrip())[-1])

    @property
    def opens_example(self) -> bool:
        return bool(EXAMPLE.search(_GENERAL.split(self.text)[-1]))

    @property
    def closes_example(self) -> bool:
        return bool(_GENERAL.search(self.text))

    @property
    def starts_anew(self) -> bool:
        return self.opens_example or any(_ANEW.search(s.text) for s in self.sentences[-2:])

    @property
    def sets_notation(self) -> bool:
        return bool(_NOTATION.search(self.sentences[-1].text))

    @property
    def supposes(self) -> bool:
        """Whether what follows is supposed, approximate, or meant only for some values."""
        return bool(_HEDGES.search(self.sentences[-1].text)) or bool(
            _SUPPOSES.search(_CONCLUDES.split(self.sentences[-1].text)[-1])
        )

    @property
    def seeks_optimum(self) -> bool:
        return bool(_OPTIMUM.search(self.last_paragraph.text))

    @property
    def goes_on(self) -> bool:
        """Whether what follows is derived from what came before."""
        last = self.sentences[-1].text or self.last_paragraph.text
        is_brief = len(self.text.strip()) < 16
        return not self.has_if and bool(
            is_brief or _CONCLUDES.search(last) or _RESTATES.search(last)
        )

    @property
    def customs(self) -> list[str]:
        return [notation for notation, words in _CUSTOMS.items() if words.search(self.text)]

    def mentions(self, pattern: str) -> bool:
        return bool(_words(pattern).search(self.text))

    @property
    def has_if(self) -> bool:
        return bool(_IF.search(self.sentences[-1].text))

    @property
    def has_new_paragraph(self) -> bool:
        return bool(re.search(r"[.。]\S*\s*\n\s*\n\s*\S", self.text))

    @property
    def looks_back(self) -> bool:
        """Whether it goes on with the sentence of the display before it."""
        return bool(re.match(r"\W*(?:[a-z]|Here\b|This (?:uses|holds)|ただし)", self.text))

    @property
    def explains(self) -> bool:
        """Whether it goes on to name the parts of the display before it."""
        return bool(
            re.match(r"\W*(?:where|with|here|in which|and\W*$|其中|ここで|ただし)", self.text, re.I)
        )

    @property
    def unbound(self) -> list[str]:
        """The symbols that it says may be anything."""
        return [name for match in _UNBOUND.finditer(self.text) for name in _names(match[0])]

    @property
    def reintroduced(self) -> list[str]:
        return [name for match in _REINTRODUCED.finditer(self.text) for name in _names(match[1])]

    @property
    def renewed(self) -> list[str]:
        """The symbols of "let A be …" and "now A is …"."""
        return [name for match in _RENEWED.finditer(self.text) for name in _names(match[0])]

    def properties(self) -> Iterator[Property]:
        """Of one sentence."""
        for match in _PROPERTY.finditer(self.text):
            before, after = self.text[: match.start()], self.text[match.end() :]
            subject, following = _SUBJECT.search(before), _OBJECT.search(after)
            has_verb = subject and re.search(r"\b(is|are|be)\b|は|が", subject[0])
            is_attribute = re.match(rf"\w* (?:matri\w+ )?{_NAME}(?![- ]*(?:matri|dim|by))", after)
            named = following if following and (is_attribute or not has_verb) else subject
            is_unsure = _QUALIFIED.match(after) or _UNASSERTED.search(before)
            if named and named is subject:
                is_part = _OF_ANOTHER.search(before[: named.start()])
                is_unsure = is_unsure or is_part or _NEW_SUBJECT.search(named[0])
            is_denied = bool(match["not"] or _DENIED_AFTER.match(after))
            names = _names(named[1]) if named else ()
            yield Property(match.lastgroup or "", names, is_denied, not is_unsure)


def _names(text: str) -> tuple[str, ...]:
    return tuple(re.findall(_NAME, text))
