"""A symbol that was declared loosely gets the kind that its place in a distribution demands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.inference.model import Model

# For each kind that is demanded: the declared ones that it narrows, and those that meet it.
_KINDS = {
    "general": ((), ("general", "spd", "probabilities", *ex.ENTRY_STRUCTURES)),
    "positive": (("general",), ("positive", "fraction")),
    "fraction": (("general", "positive"), ("fraction",)),
    "probabilities": (("general", "positive", "fraction"), ("probabilities",)),
    "count": (("general",), ("count", "binary")),
    "binary": (("general", "count"), ("binary",)),
    "spd": (("general", "symmetric"), ("spd",)),
    "label": ((), ("label",)),
}


def kinds_of(density: Expr) -> list[str]:
    kinds = density.kinds if isinstance(density, op.Distribution) else ("general", "general", "spd")
    pairs = zip(kinds, density.args, strict=True)
    return ["positive" if k == "positives" or (k == "spd" and a.is_scalar) else k for k, a in pairs]


def kinded_parameters(density: Expr) -> list[tuple[str, Expr]]:
    """Each parameter, after the kind that its place demands."""
    return [*zip(kinds_of(density), density.args, strict=True)][1:]


def redeclared(base: Expr, structure: str, name: str = "", shape: ex.Shape | None = None) -> Expr:
    symbol = ex.Symbol(name or base.name, structure, *(shape or base.shape))
    return ex.Family(symbol, base.count) if isinstance(base, ex.Family) else symbol


def _narrowed(model: Model, old: Expr, kind: str) -> Model:
    new = redeclared(old, kind)
    return model.changed({old: new}, lambda density: ex.substitute(density, {old: new}))


def _by_its_diagonal(model: Model, old: Expr) -> Model:
    """The derivation takes it as any covariance, until its own M-step."""
    name = old.name.lower() if old.name.lower() not in model.names else f"{old.name}_diagonal"
    vector = redeclared(old, "positive", name, (old.rows, ex.ONE))
    diagonals = model.diagonals | {redeclared(old, "spd"): vector}
    return replace(_narrowed(model, old, "spd"), diagonals=diagonals)


def with_needed_kinds(model: Model, error: Callable[[int, str, str], InputError]) -> Model:
    for position, factor in enumerate(model.factors):
        for place, kind in enumerate(kinds_of(factor.density)):
            value = model.factors[position].density.args[place]
            for symbol in ex.symbols_in(value) if place and kind == "spd" else ():
                if (
                    symbol.structure == "diagonal"
                    and symbol not in model.hidden
                    and not symbol.is_scalar
                ):
                    model = _by_its_diagonal(model, symbol)
            value = model.factors[position].density.args[place]
            base = ex.base_of(value)
            if not isinstance(base, ex.Symbol | ex.Family):
                continue
            loose, fine = _KINDS[kind]
            is_whole = kind in ex.ENTRY_STRUCTURES or not isinstance(value, ex.Entry | ex.Block)
            is_free = base.structure == "general" or kind != "general" or base in model.observed
            if base.structure in loose and is_whole:
                model = _narrowed(model, base, kind)
            elif not place and not (base.structure in fine and is_free):
                message = (
                    f"{base} is declared as {base.structure}, which this distribution cannot give"
                )
                raise error(factor.line, base.name, message)
    return model
