"""Names that methods introduce."""

from __future__ import annotations

import itertools

from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.syntax import Scope


def unused_name(wanted: str, *around: Expr) -> str:
    """The wanted name, with a number if a symbol of the formulas has it already."""
    if not wanted.isidentifier():
        raise InputError(f"{wanted!r} is not a name; use letters, digits and underscores")
    taken = Scope.of(*around).names
    numbered = (f"{wanted}_{k}" for k in itertools.count(1))
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)
