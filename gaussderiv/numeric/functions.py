"""Lowers one function: checks, then what all rows share, then the rows in blocks."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.methods import worked_out
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.chains import width
from gaussderiv.numeric.kernels import is_reserved
from gaussderiv.numeric.lowering import LOWERERS
from gaussderiv.numeric.operations import Check, Operation
from gaussderiv.numeric.picks import position
from gaussderiv.numeric.recurrences import Recurrence, scanned, step_scope
from gaussderiv.numeric.schedule import Schedule
from gaussderiv.numeric.scopes import Context, Scope
from gaussderiv.numeric.signature import Signature, inputs_of
from gaussderiv.numeric.special import label
from gaussderiv.numeric.stable import stable
from gaussderiv.numeric.sums import with_shared_scatter


@dataclass(frozen=True)
class Function:
    """What to generate. A `pinned` part of a formula is computed in the form that it has.

    `meanings` say what each output was derived from. `gradients` pairs inputs with the gradients of
    the first output, for a target that has a backward pass. Of the `trusted` inputs, which other
    generated functions made, only the shape is checked.
    """

    name: str
    inputs: tuple[Expr, ...]
    outputs: tuple[Expr, ...]
    doc: str = ""
    pinned: tuple[Expr, ...] = ()
    conditions: tuple[ex.Condition, ...] = ()
    recurrence: Recurrence | None = None
    meanings: tuple[Expr, ...] = ()
    gradients: tuple[tuple[Expr, Expr], ...] = ()
    trusted: tuple[Expr, ...] = ()

    @property
    def formulas(self) -> tuple[Expr, ...]:
        return self.outputs + (self.recurrence.updates if self.recurrence else ())

    def __post_init__(self) -> None:
        if (
            not self.name.isidentifier()
            or self.name.startswith("_")
            or is_reserved(self.name)
            or hasattr(builtins, self.name)
        ):
            raise InputError(f"{self.name!r} cannot be the name of a generated function")
        for node in self.inputs:
            if not (inputs_of([node]) == [node] or isinstance(node, ex.Size | ex.Index | ex.Block)):
                raise InputError(
                    f"{node} cannot be an argument; use a declared symbol, a block or a size"
                )
        if self.recurrence:
            self.recurrence.validate(self.inputs)
        if missing := inputs_of(self.formulas, self.inputs):
            raise InputError(
                f"{self.name} needs {', '.join(map(str, missing))} among its arguments"
            )


@dataclass(frozen=True)
class Program:
    """A function in the form that a printer takes."""

    function: Function
    signature: Signature
    schedule: Schedule
    positives: Sequence[Expr]  # the formulas that it requires to be positive
    definites: Sequence[Expr]  # the matrices in which it allows no negative eigenvalue


def _reads(signature: Signature, *outputs: Expr) -> set[Expr]:
    """The nodes that are computed or read, so not the x of an unknown h(x)."""
    return {*ex.nodes(*outputs, enter=lambda node: node not in signature.arrays)}


def _row_arguments(signature: Signature, outputs: Sequence[Expr]) -> list[Expr]:
    """The vectors that only feed cheap work, so that a large batch of them can go in blocks."""
    costly = [
        node for node in ex.nodes(*outputs)
        if isinstance(node, ex.Inverse | op.Det | op.LogDet | ex.OverIndex)
    ]  # fmt: skip
    return [
        node for node in signature.arrays
        if len(arrays.sizes_of(node)) == 1 and not isinstance(node, ex.Family)
        and node in _reads(signature, *outputs)
        and not any(ex.base_of(node) in other.free for other in costly)
        and isinstance(ex.base_of(node), ex.Symbol)
    ]  # fmt: skip


def _mapped(signature: Signature, lower: Scope, outputs: Sequence[Expr]) -> dict[Expr, Operation]:
    """The outputs that are computed for a block of rows at a time."""
    known, rows = signature.known, _row_arguments(signature, outputs)
    leaves = {ex.base_of(node) for node in rows}
    by_row = list(dict.fromkeys(output for output in outputs if output.free & leaves))
    blocks = {node: ops.Variable((), known[node].sizes, name=known[node].name) for node in rows}
    inner = lower.within(leaves, blocks)
    body = ops.Body("of_rows", tuple(blocks.values()), tuple(_owned(map(inner, by_row))))
    arguments = [known[node] for node in dict.fromkeys([*rows, *signature.arrays])]
    results = ops.MapRows((width(inner), signature.batch, *arguments), body=body)
    mapped: dict[Expr, Operation] = {}
    for k, output in enumerate(by_row):
        is_named = isinstance(output, ex.Named) and output.name.isidentifier()
        hint = str(output) if is_named else "result"
        mapped[output] = ops.Part((results,), body.results[k].sizes, hint, position=k)
    return mapped


def _owned(results: Iterable[Operation]) -> Iterator[Operation]:
    """A result never shares memory with an argument, or with another result."""
    taken = set()
    for result in results:
        source = result
        while isinstance(source, ops.View) and source.operands:
            if isinstance(source, ops.Diagonal):
                break
            source = source.operands[0]
        is_own = result.is_number or not (isinstance(source, ops.View) or source in taken)
        taken.add(source)
        copy = arrays.apply(ops.Primitive.COPY, result, hint="result")
        yield arrays.as_array(result) if is_own else copy


def _results(signature: Signature, lower: Scope, outputs: Sequence[Expr]) -> tuple[Operation, ...]:
    """The first has all batch axes, even those of an argument that it does not use."""
    mapped = _mapped(signature, lower, outputs)
    first, *rest = _owned(mapped.get(output) or lower(output) for output in outputs)
    if outputs[0] not in mapped and not {*signature.arrays} <= _reads(signature, outputs[0]):
        rank = arrays.number(first.rank)
        first = arrays.apply(ops.Primitive.SPREAD, first, signature.batch, rank, hint="result")
    return first, *rest


def _is_tested(condition: ex.Condition) -> bool:
    """A computed covariance is not: one such as a Schur complement is indefinite by rounding."""
    if condition.kind != "definite":
        return condition.kind == "positive"
    matrix = condition.formula
    is_computed = not (matrix.is_scalar or isinstance(matrix, ex.Symbol))
    return not (ex.is_semidefinite(matrix) or (condition.is_covariance and is_computed))


def _required(function: Function, signature: Signature) -> tuple[list[Expr], list[Expr]]:
    """What must be positive and what definite, where the arguments are enough to tell."""
    needs = [
        (c.kind == "positive" or c.formula.is_scalar, worked_out(c.formula))
        for c in function.conditions
        if _is_tested(c)
    ]
    needs += [(True, count) for count in ex.partial_counts(*function.formulas)]
    needs = [need for need in dict.fromkeys(needs) if signature.determines(need[1])]
    return [f for by_entry, f in needs if by_entry], [f for by_entry, f in needs if not by_entry]


def _require_covariances(signature: Signature, results: Iterable[Operation]) -> None:
    """A factorisation checks its own matrix, and any other covariance needs a check."""
    factors = [op for op in ops.reachable(results) if isinstance(op, ops.Factor)]
    factored = {
        op.matrix.operand if op.depth and isinstance(op.matrix, ex.Member) else op.matrix
        for op in factors
    }
    for node in signature.arrays:
        if ex.structure_of(node) == "spd" and not node.is_scalar and node not in factored:
            signature.require(Check.SEMIDEFINITE, signature.known[node].name, signature.known[node])


def _require_positions(signature: Signature, lower: Scope, formulas: Sequence[Expr]) -> None:
    """A sum keeps its own index in range. Any other may be past either end."""
    read = ex.nodes(*formulas, enter=lambda node: node not in signature.arrays)
    bound = {node.index for node in read if isinstance(node, ex.OverIndex)} - {*signature.numbers}
    for key, size in dict.fromkeys(pair for node in read for pair in ex.picks_of(node)):
        is_sure = key in (ex.ONE, size) or (isinstance(key, ex.Num) and isinstance(size, ex.Num))
        if not (is_sure or ex.outcomes_of(key)) and key.free.isdisjoint(bound):
            subject = (
                str(key) if any(isinstance(n, ex.Index) for n in key.free) else f"the index {key}"
            )
            signature.require(Check.INSIDE, subject, position(lower, key), lower(size))


def lower_function(function: Function) -> Program:
    scan, formulas = function.recurrence, function.formulas
    signature = Signature(function.inputs, formulas, scan.over if scan else (), function.trusted)
    running = with_shared_scatter([stable(formula, function.pinned) for formula in formulas])
    stepped = scan.leaves if scan else frozenset()
    context = Context(LOWERERS, running, signature.indices, signature.batch, stepped)
    lower = Scope(context, signature.known)
    inner = step_scope(scan, signature, lower) if scan else lower
    _require_positions(signature, lower, formulas)
    positives, definites = _required(function, signature)

    def checks(by_step: bool) -> Iterator[Operation]:
        for check, subjects in ((Check.POSITIVE, positives), (Check.SEMIDEFINITE, definites)):
            for formula in (f for f in subjects if bool(f.free & stepped) == by_step):
                value = arrays.as_array(inner(stable(formula, function.pinned)))
                yield ops.Require((value,), value.sizes, check=check, subject=label(formula))

    if scan:
        forms = dict(zip(formulas, running, strict=True))
        results = scanned(scan, signature, inner, forms, function.outputs, checks(by_step=True))
    else:
        results = _results(signature, lower, running)
    _require_covariances(signature, results)
    signature.steps |= dict.fromkeys(checks(by_step=False))
    schedule = Schedule(signature.steps, ops.Body(function.name, (), results), context.names)
    return Program(function, signature, schedule, positives, definites)
