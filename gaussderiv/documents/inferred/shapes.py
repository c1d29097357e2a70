"""Gives the unknowns of a line the likeliest kinds that fit, and the most general sizes.

Each kind has a cost for each name, from the evidence. The search changes one name at a time,
within the part that did not fit. It never asks whether the line holds.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from gaussderiv import expressions as ex
from gaussderiv.documents.context import Unreadable
from gaussderiv.documents.inferred.record import Trait
from gaussderiv.documents.inferred.survey import Survey, Unknown
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Expr
from gaussderiv.operators.language import eye
from gaussderiv.syntax import Scope
from gaussderiv.syntax.inference import SURE_SCALARS, Ambiguous, Attempt, is_unknown
from gaussderiv.syntax.tree import Apply, Name, Tree, names_in

_USUAL_SCALARS = (*SURE_SCALARS, *"nmkcdNZ", "pi")
_SCALAR_FUNCTIONS = (*"fpqLJEFPQlZ", "ell", "L_cal")
_NEVER = 99
Leaning: TypeAlias = Literal["", "scalars", "rows"]


class NoFit(Unreadable):
    """No shapes that the text allows fit the line."""


@dataclass(frozen=True)
class Typed:
    value: Any
    symbols: dict[str, Expr]  # for each unknown
    open_sizes: tuple[Expr, ...]
    spare_sizes: tuple[Expr, ...]  # of identities that stand beside nothing
    traits: dict[str, list[Trait]]  # those that were used
    strain: int = 0  # how much less likely its kinds are than the likeliest


def _costs(unknown: Unknown, stated: Trait | None, survey: Survey) -> dict[str, int]:
    name, signs = unknown.name, unknown.signs
    said = stated.value if stated else ""
    is_array = "array" in signs or "bold" in signs or said in ("array", "vector", "matrix")
    if name.is_capital:
        costs = {"matrix": 0, "vector": 2, "scalar": 4 if survey.is_vectorial else 1}
    else:
        costs = {"vector": 0, "scalar": 1, "matrix": _NEVER}
    is_usually_scalar = (
        "scalar" in signs
        or name.stem in _USUAL_SCALARS
        or ((unknown.is_unread or unknown.is_function) and "applied" not in signs)
        or (unknown.is_function and name.stem in _SCALAR_FUNCTIONS)
        or (not survey.is_vectorial and (not name.is_capital or name.key in survey.averaged))
    )
    if said == "scalar" or (is_usually_scalar and not is_array):
        costs["scalar"] = -2
    elif is_array:
        costs["scalar"] = 8
    elif "applied" in signs:
        costs["scalar"] = 7
    if said in ("vector", "matrix"):
        costs[said] = -3
    is_sure = name.is_capital and (is_array or "applied" in signs) and "scalar" not in signs
    if "array" in signs or is_sure or ("bold" in signs and said not in ("", "scalar")):
        costs["scalar"] = _NEVER
    for kind in signs & {"vector", "matrix"}:
        costs[kind] = -4
    if unknown.is_hidden and not (unknown.like or unknown.declared):
        costs = {"scalar": 0}
    return {kind: cost for kind, cost in costs.items() if cost < _NEVER}


def _structure(unknown: Unknown, survey: Survey) -> Trait | None:
    """Σ is a covariance and σ is positive, unless the text says otherwise."""
    name, record, moment = unknown.name, survey.record, survey.moment
    labels = name.block_labels
    if unknown.is_unread or unknown.is_hidden or (labels and labels[0] != labels[1]):
        return None
    whole = replace(name, subscript=()) if labels else name
    stated = record.trait(name, "structure", moment) or record.trait(whole, "structure", moment)
    usual = {"Sigma": "spd", "sigma": "positive"}.get(name.letter.text)
    kind = record.trait(name, "kind", moment)
    if stated or not usual or (kind and kind.value == "matrix" and len({*kind.sizes}) > 1):
        return stated
    return Trait(name.letter.token.where, moment.time, record.always, usual, is_stated=False)


class _Line:
    """What is known of the unknowns before any kind is chosen."""

    def __init__(self, tree: Tree, survey: Survey, scope: Scope, has_rows: bool) -> None:
        self.has_rows = has_rows
        self.unknowns, self.indices, self.scope = survey.unknowns, survey.indices, scope
        self.stated = {
            key: None if u.is_unread else survey.record.trait(u.name, "kind", survey.moment)
            for key, u in self.unknowns.items()
        }
        survey.is_vectorial |= any(t and t.value != "scalar" for t in self.stated.values())
        self.structures = {key: _structure(u, survey) for key, u in self.unknowns.items()}
        self.sizes = {name.text for name in names_in(tree) if name.role == "size"} | {
            size
            for trait in self.stated.values()
            for size in (trait.sizes if trait else ())
            if size in self.unknowns and not self.unknowns[size].signs - {"scalar", "positive"}
        }
        self.moving = survey.moving.keys()
        self.sizes -= {*self.moving, *(key for key, u in self.unknowns.items() if u.declared)}
        self.costs = {
            key: _costs(unknown, self.stated[key], survey)
            for key, unknown in self.unknowns.items()
            if key not in self.sizes and not (unknown.like or unknown.declared)
        }


class _Choice(Attempt):
    """One choice of kinds."""

    def __init__(self, line: _Line, kinds: Mapping[str, str]) -> None:
        super().__init__(line.scope, {}, ())
        self.line, self.kinds = line, kinds
        self.built, self.failed = 0, list[Tree]()

    def name(self, name: Name) -> Expr:
        line, key = self.line, name.text
        if key.startswith("#"):  # the count of a sum with no plain bound
            return self.size(key)
        if name.role == "identity":  # I_n has one size throughout
            return eye(self.size(("I", key) if key[1:] else name))
        if name.role in ("ones", "zeros"):
            return super().name(name)
        if key in line.sizes:
            return ex.Size(key)
        unknown = line.unknowns[key]
        if unknown.declared is not None:
            return unknown.declared
        rows, cols, structure = self._shape(unknown.like or key)
        symbol = ex.symbol(key, rows, cols, structure)
        self.assumed[key] = ex.Family(symbol, self.size((key, 2))) if unknown.is_family else symbol
        trait = line.structures[key]
        is_free = self.kinds.get(key) == "matrix" and not (unknown.is_family or key in line.moving)
        if trait and trait.value == "columns" and is_free:
            return ex.Named(key, symbol @ ex.Inverse(ex.FUNCTIONS["sqrtm"](symbol.T @ symbol)))
        return self.assumed[key]

    def _shape(self, key: str) -> tuple[Expr, Expr, str]:
        if (declared := self.line.unknowns[key].declared) is not None:
            return *declared.shape, ex.structure_of(declared)
        kind, stated, trait = self.kinds[key], self.line.stated[key], self.line.structures[key]
        said = trait.value if trait else ""
        if kind == "scalar":
            is_positive = said in ("spd", "positive") or "positive" in self.line.unknowns[key].signs
            return ex.ONE, ex.ONE, "positive" if is_positive else "general"
        given = stated.sizes if stated and stated.value == kind else ()

        def size(axis: int) -> Expr:
            is_named = given[axis:] and given[axis] in self.line.sizes
            return ex.Size(given[axis]) if is_named else self.size((key, axis))

        rows = size(0)
        if kind == "matrix" and (
            said in ("spd", "symmetric") or (said == "orthogonal" and key not in self.line.moving)
        ):
            return rows, rows, said
        if kind == "matrix":
            return rows, size(1), said if rows is size(1) and said == "diagonal" else "general"
        return (ex.ONE, rows, "general") if self.line.has_rows else (rows, ex.ONE, "general")

    def build(self, tree: Tree) -> Any:
        try:
            value = super().build(tree)
        except InputError:
            self.failed.append(tree)
            raise
        self.built += 1
        return value

    def unify(self, sizes: ex.Shape | None) -> bool:
        if sizes and all(isinstance(size, ex.Part) for size in sizes):
            first, second = sizes
            return first.data == second.data and self.unify((first.operand, second.operand))
        if sizes and isinstance(sizes[0], ex.Add) and isinstance(sizes[1], ex.Add):
            # Blocks: the first band of one is the first of the other.
            mine, theirs = ([t for t in a.args if t not in b.args] for a, b in (sizes, sizes[::-1]))
            return len(mine) == len(theirs) > 0 and self.unify((mine[0], theirs[0]))
        return super().unify(sizes)

    def _name_stated_sizes(self) -> Iterator[Expr]:
        """An m × n matrix has m rows in the report too."""
        for key, stated in self.line.stated.items():
            is_kept = stated and key in self.assumed and stated.value == self.kinds.get(key)
            for axis, letter in enumerate(stated.sizes if stated and is_kept else ()):
                (size,) = self.resolve([self.unknowns.get((key, axis), ex.ONE)])
                is_free = letter not in self.roles and letter not in self.scope.names
                if is_unknown(size) and is_free and letter.isalpha():
                    self.solved[size] = ex.Size(letter)
                    self.roles = {**self.roles, letter: "size"}
                    yield self.solved[size]

    def typed(self, tree: Tree) -> Typed:
        """The identities whose sizes nothing decides are of one size."""
        self.build(tree)
        shapes = {s for symbol in self.resolve([*self.assumed.values()]) for s in symbol.free}
        loose = [
            size
            for key, size in self.unknowns.items()
            if _is_identity(key) and size not in self.solved and size not in shapes
        ]
        self.solved.update(dict.fromkeys(loose[1:], *loose[:1]) if loose[1:] else {})
        self.roles = self.roles | dict.fromkeys([*self.line.unknowns, *self.line.indices], "value")
        opened = [*self._name_stated_sizes(), *self.name_open_sizes()]
        value = self.build(tree)
        present = frozenset[Expr]().union(*(side.free for side in value))
        traits = {
            key: [t for t in (self.line.stated[key], self.line.structures[key]) if t]
            for key in self.assumed
        }
        open_sizes = tuple(size for size in opened if size in present and not is_unknown(size))
        spare = tuple(self.resolve(loose[:1]))
        return Typed(value, self.assumed, open_sizes, spare, traits)


def _is_identity(key: object) -> bool:
    return isinstance(key, Name) or (isinstance(key, tuple) and key[0] == "I")


def _changes(
    line: _Line, kinds: dict[str, str], part: Tree, error: InputError
) -> Iterator[dict[str, str]]:
    """That √A has several meanings does not make A a vector."""
    for key in dict.fromkeys(name.text for name in names_in(part)):
        for kind in line.costs.get(key, ()):
            if kind != kinds[key] and not (isinstance(error, Ambiguous) and kind == "vector"):
                yield kinds | {key: kind}


def typed(tree: Apply, survey: Survey, scope: Scope, leaning: Leaning = "") -> Typed:
    """It may lean to scalars wherever the text allows them, or to rows for vectors and any X_i."""
    line = _Line(tree, survey, scope, leaning == "rows")
    for key, costs in line.costs.items():
        if leaning == "scalars" and costs.get("scalar", _NEVER) < 8:
            costs["scalar"] = -9
        if line.has_rows and survey.unknowns[key].name.subscript and "matrix" in costs:
            costs["vector"] = costs["matrix"] - 1
    start = {key: min(costs, key=costs.__getitem__) for key, costs in line.costs.items()}
    order, seen = itertools.count(), {frozenset(start.items())}
    waiting, work, errors = [(0, 0, 0, start)], 0, []
    while waiting and work < survey.plan.patience:
        kinds = heapq.heappop(waiting)[-1]
        choice = _Choice(line, kinds)
        try:
            strain = max(
                [line.costs[k][kinds[k]] - line.costs[k][start[k]] for k in kinds], default=0
            )
            return replace(choice.typed(tree), strain=strain)
        except LimitError:
            raise
        except InputError as error:
            errors.append(error)
        work += choice.built + 20
        for changed in _changes(
            line, kinds, choice.failed[0] if choice.failed else tree, errors[-1]
        ):
            if (state := frozenset(changed.items())) not in seen:
                seen.add(state)
                cost = sum(line.costs[key][kind] for key, kind in changed.items())
                # What got further goes first, unless it took unlikely kinds.
                rank = cost - min(choice.built, 400) // 4
                heapq.heappush(waiting, (rank, cost, next(order), changed))
    if isinstance(errors[0], Ambiguous):
        raise Unreadable("a norm or a function of a matrix in it has several meanings")
    raise NoFit("no shapes were found that fit it")
