"""Names that methods introduce."""

from __future__ import annotations

import itertools
import re
from collections import Counter

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.derivation import Derivation
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.syntax import Scope

_LONGEST_LINE = 5_000
_LONGEST_REPEAT = 30


def unused_name(wanted: str, *around: Expr) -> str:
    """The wanted name, with a number if a symbol of the formulas has it already."""
    if not wanted.isidentifier():
        raise InputError(f"{wanted!r} is not a name; use letters, digits and underscores")
    taken = Scope.of(*around).names
    numbered = (f"{wanted}_{k}" for k in itertools.count(1))
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


def with_subscript(name: str, density: Expr, variable: Expr) -> str:
    """m_x for a marginal of x, and m_x_given_y where the density has a factor for y too."""
    is_marginal = isinstance(density, ex.Integral)
    normals = [node for node in ex.nodes(density) if isinstance(node, op.Normal)]
    points = [n.operand for n in normals if isinstance(n.operand, ex.Symbol) and not is_marginal]
    given = [p.name for p in dict.fromkeys(points) if p is not ex.base_of(variable)]
    own = re.findall(r"\w+", str(variable))
    stems = [word.partition("_") for word in (*own, *given)]
    if (
        len({stem for stem, _, _ in stems}) == 1
        and all(rest[:1].isalpha() for _, _, rest in stems)
        and isinstance(variable, ex.Symbol)
    ):
        own, given = [stems[0][2]], [rest for _, _, rest in stems[1:]]  # x_t given x_s is t|s
    words = [name, *own, *["given"] * bool(given), *given]
    return "_".join(words)


def parameter_names(density: Expr, variable: Expr, *wanted: str) -> list[str]:
    """If one is in use, all say which Gaussian they belong to."""
    if all(unused_name(name, density) == name for name in wanted):
        return [*wanted]
    return [unused_name(with_subscript(name, density, variable), density) for name in wanted]


def with_repeats_named(derivation: Derivation) -> Derivation:
    """Nested definitions double a derivative's length at each level, unless its parts get names."""
    claims = [step.claim for chain in derivation.walk() for step in chain.steps]
    long = [side for c in claims for side in (c.left, c.right) if side.weight > _LONGEST_LINE]
    if not long:
        return derivation
    parts = ex.nodes(*long, enter=ex.is_open)
    uses = Counter(child for node in parts if ex.is_open(node) for child in node.args)
    taken = Scope.of(derivation.start, *long).names
    names = (name for k in itertools.count(1) if (name := f"T{k}") not in taken)
    short: dict[Expr, Expr] = {}
    for node in parts:
        new = (
            ex.with_children(node, map(short.__getitem__, node.args)) if ex.is_open(node) else node
        )
        is_repeat = uses[node] > 1 and new.weight > _LONGEST_REPEAT
        short[node] = ex.Named(next(names), new) if is_repeat else new
    return derivation.respelt(lambda line: short[line] if line in long else line)
