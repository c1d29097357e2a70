"""What a script builds: prose, derivations, figures and functions, in order."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError
from gaussderiv.explaining.wording import Prose
from gaussderiv.expressions import Expr, Operand
from gaussderiv.failures import script_place
from gaussderiv.methods import Gaussian
from gaussderiv.methods.naming import with_subscript
from gaussderiv.notes.abbreviating import (
    definitions_among,
    ending_in,
    fitting,
    with_named_left_sides,
)
from gaussderiv.notes.citing import by_earlier_result, in_gain_form
from gaussderiv.rules import results

Shown = TypeVar("Shown", bound=Derivation | Gaussian)
Drawing = TypeVar("Drawing", bound=Callable[[Any, Any], None])
Formula: TypeAlias = "Derivation | Operand"


@dataclass(frozen=True)
class Section:
    title: Prose
    place: str = ""


@dataclass(frozen=True)
class Text:
    prose: Prose
    place: str = ""


@dataclass(frozen=True)
class Display:
    derivations: tuple[Derivation, ...]
    label: str | None = None
    decimals: bool = False
    place: str = ""
    names: tuple[Expr, ...] = ()
    known: tuple[Expr, ...] = ()  # names and symbols that the text before it has explained
    is_readable: bool = True  # by `gaussderiv check`, with the comments before it


@dataclass(frozen=True)
class Figure:
    name: str
    caption: Prose
    draw: Callable[[Any, Any], None]
    place: str = ""


@dataclass(frozen=True)
class Steps:
    """How a function runs for each row of some arguments."""

    over: tuple[Expr, ...]
    carry: Mapping[Expr, Expr]
    backward: bool


@dataclass(frozen=True)
class Export:
    name: str
    arguments: tuple[Expr, ...]
    results: tuple[Expr, ...]
    doc: str
    pinned: tuple[Expr, ...]
    conditions: tuple[ex.Condition, ...]
    meanings: tuple[Expr, ...]
    steps: Steps | None
    place: str = ""


def formula_of(value: Formula) -> Expr:
    """The last line of a derivation, or the formula itself."""
    if not isinstance(value, Derivation):
        return ex.as_expr(value)
    if value.claim.relation != ex.EQUAL:
        raise InputError(
            "a chain with '+ const' or '∝' gives no value; use its .result if that is meant"
        )
    return value.result


def conditions_of(values: Sequence[Formula]) -> tuple[ex.Condition, ...]:
    return tuple(c for value in values if isinstance(value, Derivation) for c in value.conditions)


def export_of(
    name: str, arguments: Sequence[Operand], results: Sequence[Formula], doc: str = "",
    pin: Sequence[Formula] = (), over: Sequence[Expr] = (),
    carry: Mapping[Expr, Formula] | None = None, backward: bool = False,
) -> Export:  # fmt: skip
    given = tuple(a if isinstance(a, Expr) else ex.as_expr(a) for a in arguments)
    formulas, pinned = (tuple(map(formula_of, group)) for group in (results, pin))
    meanings = tuple(r.claim.left if isinstance(r, Derivation) else ex.as_expr(r) for r in results)
    updates = {state: formula_of(update) for state, update in (carry or {}).items()}
    steps = Steps(tuple(over), updates, backward) if over or carry or backward else None
    needs = conditions_of([*results, *(carry or {}).values()])
    return Export(name, given, formulas, doc, pinned, needs, meanings, steps, script_place())


def _require_prose(*texts: object) -> None:
    for prose in texts:
        for text in prose.values() if isinstance(prose, Mapping) else [prose]:
            if not isinstance(text, str):
                raise InputError(
                    f"text must be a string or one for each language, not {text!r:.40}"
                )
            if re.search(r"[\0-\x08\v\f]|\$[^$]*[\t\r][a-z]+[^$]*\$", text):
                raise InputError(f'{text!r:.60} has a control character; write LaTeX in r"…"')


class Notes:
    """One note. In its text, $…$ is LaTeX, $`…`$ is a formula, and all else is literal."""

    def __init__(self, title: Prose, introduction: Prose = "") -> None:
        _require_prose(title, introduction)
        self.title = title
        self.place = script_place()
        self.items: list[Section | Text | Display | Figure] = []
        self.exports: dict[str, Export] = {}
        self.module: Callable[[str, str], str] | None = None  # a model's, by target and header
        self._names: dict[str, Expr] = {}
        self._renamed: dict[Expr, Expr] = {}
        self._results: list[tuple[Derivation, ...]] = []
        self.text(introduction)

    def section(self, title: Prose, text: Prose = "") -> None:
        _require_prose(title)
        self.items.append(Section(title, script_place()))
        self.text(text)

    def text(self, prose: Prose) -> None:
        _require_prose(prose)
        self.items += [Text(prose, script_place())] if prose else []

    def show(
        self, result: Shown, text: Prose = "", *, label: str | None = None,
        names: Sequence[Expr] | None = None, decimals: bool = False, cite: bool = True,
    ) -> Shown:  # fmt: skip
        """Typesets a derivation after the text, and returns it.

        A `label` names its equation and gives it a fragment of its own. `names` stand for their
        formulas in every line; by default they are the definitions that the caller's variables
        hold. `decimals` prints 0.7 for 7/10. Unless `cite` is False, a special case of an earlier
        result takes one line.
        """
        if not isinstance(result, Derivation | Gaussian):
            raise InputError(
                "show(…) takes a derivation, such as gradient(f, x) or derive(f).simplify()"
            )
        derivations = self._with_own_names(
            tuple(result) if isinstance(result, Gaussian) else (result,)
        )
        caller = sys._getframe(1)
        held = definitions_among([*caller.f_globals.values(), *caller.f_locals.values()])
        if cite:
            derivations = self._cited(derivations, held if names is None else ())
        self._results.append(derivations)
        renamed = Gaussian(*derivations) if isinstance(result, Gaussian) else derivations[0]
        self._require_new(label, [item.label for item in self.items if isinstance(item, Display)])
        self.text(text)
        if names is None:
            earlier = [shown[0] for shown in self._results]
            derivations = tuple(with_named_left_sides(d, earlier) for d in derivations)
            names = fitting([n for n in held if self._names.get(n.name, n) is n], derivations)
            derivations = tuple(ending_in(d.abbreviated(*names), names) for d in derivations)
        else:
            derivations = tuple(derivation.abbreviated(*names) for derivation in derivations)
        for chain in (chain for derivation in derivations for chain in derivation.walk()):
            for step in chain.steps:
                _ = step.structure  # part of checking, so it is not left for rendering
        self.items.append(Display(derivations, label, decimals, script_place(), tuple(names)))
        return cast(Shown, renamed)

    def _cited(
        self, derivations: tuple[Derivation, ...], held: Sequence[ex.Named]
    ) -> tuple[Derivation, ...]:
        """A Gaussian's parameters then have other definitions, in later displays too."""
        cited = in_gain_form(derivations, held)
        cited = by_earlier_result(derivations, self._results) if cited is derivations else cited
        for old, new in zip(derivations[1:], cited[1:], strict=True):
            earlier = [key for key, value in self._renamed.items() if value is old.start]
            self._renamed |= dict.fromkeys([*earlier, new.start], new.start)
            self._names[new.start.name] = new.start
        return cited

    def _with_own_names(self, derivations: tuple[Derivation, ...]) -> tuple[Derivation, ...]:
        """A definition whose name means something else in this note gets a subscript."""
        steps = [step for shown in derivations for chain in shown.walk() for step in chain.steps]
        formulas = [formula for step in steps for formula in step.claim.formulas]
        is_special_case = any(step.is_by(results.instance) for step in steps)
        parameters = [chain.start for chain in derivations[1:]]

        def is_taken(node: Expr) -> bool:
            return self._names.get(node.name, node) not in (node, self._renamed.get(node))

        has_clash = any(map(is_taken, parameters))
        for node in ex.nodes(*formulas):
            if isinstance(node, ex.Named) and node not in self._renamed:
                taken = (
                    has_clash if node in parameters else is_taken(node)
                ) and not is_special_case
                numbered = (f"{node.name}_{k}" for k in itertools.count(2))
                claim = derivations[0].claim
                meant = (
                    [with_subscript(node.name, claim.left, claim.right.operand)]
                    if parameters
                    else []
                )
                others = (n for n in itertools.chain(meant, numbered) if n not in self._names)
                name = next(others) if taken else node.name
                new = ex.Named(name, ex.substitute(node.operand, self._renamed))
                self._renamed |= {node: new, new: new}
                self._names[name] = new
        self._names |= {
            symbol.name: symbol
            for symbol in ex.symbols_in(*formulas)
            if symbol.name not in self._names
        }
        changed = {old: new for old, new in self._renamed.items() if old is not new}
        if changed.keys().isdisjoint(ex.nodes(*formulas)):
            return derivations
        return tuple(d.respelt(lambda line: ex.substitute(line, changed)) for d in derivations)

    def _require_new(self, name: str | None, used: Sequence[str | None]) -> None:
        if name is not None and not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", name, re.I | re.A):
            raise InputError(f"{name!r} goes into a file name; use letters, digits and hyphens")
        if name is not None and name.lower() in [other.lower() for other in used if other]:
            raise InputError(f"{name!r} is used twice")

    def export(
        self,
        name: str,
        arguments: Sequence[Expr],
        *results: Formula,
        doc: str = "",
        pin: Sequence[Formula] = (),
        over: Sequence[Expr] = (),
        carry: Mapping[Expr, Formula] | None = None,
        backward: bool = False,
    ) -> None:
        """Adds a function to the note's module. A formula in `pin` keeps its form in the code.

        With `over`, it runs for each row of those arguments, and `carry` says what each of some
        other arguments becomes for the next row.
        """
        if self.module:
            raise InputError("a model's note has the model's functions; export from another note")
        if name in self.exports:
            raise InputError(f"the function {name} is exported twice")
        if not results or not isinstance(arguments, Sequence):
            raise InputError("write export(name, [arguments], result, …)")
        self.exports[name] = export_of(name, arguments, results, doc, pin, over, carry, backward)

    def figure(self, name: str, caption: Prose) -> Callable[[Drawing], Drawing]:
        """Decorates draw(axes, functions), which gets matplotlib axes and the note's module."""
        _require_prose(caption)
        self._require_new(name, [item.name for item in self.items if isinstance(item, Figure)])
        place = script_place()

        def add(draw: Drawing) -> Drawing:
            self.items.append(Figure(name, caption, draw, place))
            return draw

        return add

    @property
    def derivations(self) -> list[Derivation]:
        """Every chain in the note, footnotes included."""
        shown = (d for item in self.items if isinstance(item, Display) for d in item.derivations)
        return list(dict.fromkeys(chain for derivation in shown for chain in derivation.walk()))
