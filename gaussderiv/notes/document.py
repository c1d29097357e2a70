"""A laid-out note, in no format yet. The templates receive these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Span:
    """A piece of a sentence. An equation or a footnote is cited by its anchor."""

    kind: Literal["text", "math", "equation", "footnote"]
    value: str
    anchor: str = ""


Spans: TypeAlias = tuple[Span, ...]


@dataclass(frozen=True)
class Heading:
    text: Spans
    kind = "heading"


@dataclass(frozen=True)
class Paragraph:
    text: Spans
    continues: bool = False  # it goes on from the display above
    kind = "paragraph"


@dataclass(frozen=True)
class Row:
    """The formulas are LaTeX with the printer's marks for line breaks."""

    left: str
    relation: str
    right: str
    reason: Spans = ()
    is_result: bool = False  # of its section


@dataclass(frozen=True)
class Equation:
    """`directives` let `gaussderiv check` read the display back."""

    rows: tuple[Row, ...]
    directives: tuple[str, ...] = ()
    anchor: str = ""
    number: int = 0
    kind = "equation"


@dataclass
class Footnote:
    mark: str
    anchor: str
    blocks: list[Block] = field(default_factory=list)
    kind = "footnote"


@dataclass(frozen=True)
class Picture:
    file: str
    caption: Spans
    number: int
    kind = "picture"


Block: TypeAlias = Heading | Paragraph | Equation | Footnote | Picture


@dataclass(frozen=True)
class Document:
    title: Spans
    blocks: Sequence[Block]
