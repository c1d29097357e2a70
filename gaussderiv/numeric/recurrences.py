"""A function that runs for each row of some arguments, and feeds results back into others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gaussderiv import expressions as ex
from gaussderiv.algebra import STRUCTURED
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.numeric import arrays
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.operations import Operation, Primitive
from gaussderiv.numeric.scopes import Scope
from gaussderiv.numeric.signature import STEPS, Signature, check_of


@dataclass(frozen=True)
class Recurrence:
    """Each of the `states` starts as its argument, and goes on as its entry of `updates`."""

    over: tuple[Expr, ...]
    states: tuple[Expr, ...] = ()
    updates: tuple[Expr, ...] = ()
    backward: bool = False

    def validate(self, inputs: Sequence[Expr]) -> None:
        if not self.over:
            raise InputError("say in `over` which arguments have a row for each step")
        for node in (*self.over, *self.states):
            if node not in inputs or not isinstance(node, ex.Symbol | ex.Family):
                raise InputError(f"{node} must be a declared symbol among the arguments")
            if node in self.over and node in self.states:
                raise InputError(f"{node} cannot both be carried and have a row for each step")
        for state, update in zip(self.states, self.updates, strict=True):
            if isinstance(state, ex.Family) or state.shape != update.shape:
                raise InputError(f"{state} cannot go on as {update}, a {ex.describe(update)}")

    @property
    def leaves(self) -> frozenset[Expr]:
        return frozenset([*self.over, *self.states])


def step_scope(recurrence: Recurrence, signature: Signature, lower: Scope) -> Scope:
    known = signature.known
    parameters = {
        node: ops.Variable((), known[node].sizes[node in recurrence.over :], name=known[node].name)
        for node in (*recurrence.states, *recurrence.over)
    }
    return lower.within(recurrence.leaves, parameters)


def _of_its_kind(state: Expr, update: Expr, value: Operation) -> Operation:
    """The next value is held to what the state was declared to be."""
    check = check_of(state)
    if check is ops.Check.SYMMETRIC and STRUCTURED.is_symmetric(update):
        is_exact = isinstance(value, ops.Apply) and value.primitive is Primitive.SYMMETRIZED
        return value if is_exact else arrays.apply(Primitive.SYMMETRIZED, value, hint=str(state))
    if check in (ops.Check.ARRAY, ops.Check.SQUARE):
        return value
    operands = value, *[arrays.number(None)] * value.rank
    return ops.Require(operands, value.sizes, str(state), check=check, subject=f"the next {state}")


def scanned(
    recurrence: Recurrence, signature: Signature, inner: Scope, stable: Mapping[Expr, Expr],
    outputs: Sequence[Expr], checks: Iterable[Operation],
) -> tuple[Operation, ...]:  # fmt: skip
    """The outputs of every step. `stable` has the form in which each formula is to run."""
    following = [
        _of_its_kind(state, update, arrays.as_array(inner(stable[update])))
        for state, update in zip(recurrence.states, recurrence.updates, strict=True)
    ]
    kept = [arrays.as_array(inner(stable[output])) for output in outputs]
    checked = [value for value in following if isinstance(value, ops.Require)]
    checked += [
        ops.Require(
            (value,), value.sizes, check=ops.Check.SEMIDEFINITE, subject=f"the next {state}"
        )
        for state, update, value in zip(
            recurrence.states, recurrence.updates, following, strict=True
        )
        if ex.structure_of(state) == "spd" and not (state.is_scalar or ex.is_semidefinite(update))
    ]
    nodes = (*recurrence.states, *recurrence.over)
    parameters = tuple(p for node in nodes if isinstance(p := inner.arguments[node], ops.Variable))
    scan = ops.Scan(
        (signature.batch, *[signature.known[node] for node in nodes]),
        body=ops.Body("step", parameters, (*following, *kept, *checked, *checks)),
        carried=len(following), kept=len(kept), backward=recurrence.backward,
    )  # fmt: skip
    return tuple(
        ops.Part((scan,), (STEPS, *value.sizes), "history", position=k)
        for k, value in enumerate(kept)
    )
