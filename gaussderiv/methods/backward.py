"""Backpropagation: the gradient by each defined name, from those by the names that use it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.derivation import Derivation, derive
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Premise
from gaussderiv.methods.naming import unused_name
from gaussderiv.rules import gradients, results, rewriting

_MOST_FLATTENED = 4  # layers; each more can double the length and the time
_COLLAPSE = 1.35  # how much shorter one formula must be than all the adjoints together
Direct = Callable[[Expr, Expr, tuple[Expr, ...]], Derivation]  # with the names that it may use


def _body(loss: Expr, variable: Expr) -> Expr:
    return loss.operand if isinstance(loss, ex.Named) and loss is not variable else loss


def _used(formula: Expr, variable: Expr) -> list[ex.Named]:
    """The names in print through which the variable acts."""
    names = ex.visible(ex.Named, formula)
    return [name for name in names if name is not variable and ex.depends(name, variable)]


def is_layered(loss: Expr, variable: Expr) -> bool:
    """Whether the variable acts through a name within a name, or through one given by entries."""
    names = _used(_body(loss, variable), variable) if loss.is_scalar else []
    return any(_used(n.operand, variable) or isinstance(n.operand, ex.Stack) for n in names)


def _frozen(name: ex.Named) -> Expr:
    """A symbol that prints like the name, and keeps formulas of it defined."""
    structure = "positive" if ex.is_positive(name) else "general"
    if not name.is_scalar and al.STRUCTURED.is_symmetric(name):
        structure = "spd" if ex.is_definite(name) else "symmetric"
    return ex.symbol(name.name, *name.shape, structure)


def _share(user: Expr, weight: Expr, variable: Expr, direct: Direct) -> Premise | None:
    """What reaches the variable from one user, while the other names stay still."""
    body = user.operand if isinstance(user, ex.Named) else user
    frozen: dict[Expr, Expr] = {name: _frozen(name) for name in _used(body, variable)}
    body = ex.transform(body, frozen.get)
    if not ex.depends(body, variable):
        return None
    if isinstance(weight, ex.Named) and ex.depends(weight, variable):
        frozen[weight] = _frozen(weight)
    objective = al.paired(frozen.get(weight, weight), body)
    names = (ex.Named(user.name, body),) if isinstance(user, ex.Named) else ()
    chain = direct(objective, variable, names)
    is_linear = {al.degree(t, variable) for t in ex.terms_of(al.expand(objective))} <= {0, 1}
    return Premise(chain, tuple((s, n) for n, s in frozen.items()), is_cited=not is_linear)


@functools.lru_cache(maxsize=64)  # so that gradients by several variables share their adjoints
def _step(loss: Expr, variable: Expr, direct: Direct) -> Derivation:
    body = _body(loss, variable)
    if not _used(body, variable):
        return direct(loss, variable, ())
    users = {name: _adjoint(loss, name, direct).result for name in _layers(loss, variable)}
    shares = (
        [_share(ex.mul(body), ex.ONE, variable, direct)] if not isinstance(body, ex.Named) else []
    )
    shares += [_share(user, weight, variable, direct) for user, weight in users.items()]
    line = derive(ex.Derivative(loss, variable)).line.by(gradients.backward, *filter(None, shares))
    return derive(line.start).then(line.by(rewriting.cancel).by(rewriting.respell, line.formula))


def _layers(loss: Expr, variable: Expr) -> list[ex.Named]:
    """From the loss back towards the variable."""
    names = [n for n in ex.nodes(_body(loss, variable)) if isinstance(n, ex.Named)]
    return [n for n in reversed(names) if n is not variable and ex.depends(n, variable)]


@functools.lru_cache(maxsize=64)
def _adjoint(loss: Expr, name: ex.Named, direct: Direct) -> Derivation:
    """It ends in a name, unless it is an earlier one, or a constant that is as short."""
    chain = _step(loss, name, direct)
    earlier = [_adjoint(loss, user, direct).result for user in _layers(loss, name)]
    if chain.result in earlier or (chain.result.weight <= 2 and not ex.depends(chain.result, name)):
        return chain
    adjoint = ex.Named(unused_name(f"{name.name}_bar", loss), chain.result)
    return chain.by(results.name_whole, adjoint)


def by_layers(
    loss: Expr, variable: Expr, flat: Callable[[], Derivation], direct: Direct
) -> Derivation:
    """A few names may hide one short formula, as a Kalman gain does."""
    chain = by_backward_pass(loss, variable, direct)
    adjoints = [
        each.result
        for each in chain.preliminaries
        if each.steps and each.steps[-1].is_by(results.name)
    ]
    length = chain.result.weight + sum(adjoint.operand.weight for adjoint in adjoints)
    if len(_layers(loss, variable)) > _MOST_FLATTENED:
        return chain
    return other if (other := flat()).result.weight * _COLLAPSE < length else chain


def by_backward_pass(loss: Expr, variable: Expr, direct: Direct) -> Derivation:
    adjoints = [_adjoint(loss, name, direct) for name in _layers(loss, variable)]
    last = _step(loss, variable, direct)
    return replace(last, preliminaries=(*adjoints, *last.preliminaries))
