"""A claim: two formulas and the relation between them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gaussderiv.errors import InputError
from gaussderiv.expressions.calculus import require_variable
from gaussderiv.expressions.constants import Zeros
from gaussderiv.expressions.core import ZERO, Expr, require_same_shape
from gaussderiv.expressions.symbols import Member, Symbol, base_of
from gaussderiv.expressions.traversal import symbols_in

# Conditions, each solved for one symbol: (symbol, its value).
Given: TypeAlias = tuple[tuple[Expr, Expr], ...]


@dataclass(frozen=True)
class Relation:
    """Equality, or equality up to a term or a factor that does not depend on the variables."""

    kind: Literal["equal", "constant", "proportional"] = "equal"
    variables: tuple[Expr, ...] = ()

    def __post_init__(self) -> None:
        if (self.kind == "equal") == bool(self.variables):
            raise InputError('"+ const" and "∝" need the variable that they speak of')
        for variable in self.variables:
            require_variable(variable)


EQUAL = Relation()


@dataclass(frozen=True)
class Condition:
    """What a result needs of a formula. An invertible scalar is one that is not 0."""

    kind: Literal["invertible", "positive", "definite"]
    formula: Expr
    is_covariance: bool = field(default=False, compare=False)  # of a density that the author wrote


@dataclass(frozen=True)
class Claim:
    """A plain 0 on one side stands for the zero matrix that fits."""

    left: Expr
    right: Expr
    relation: Relation = EQUAL
    given: Given = ()

    def __post_init__(self) -> None:
        if self.right is ZERO:
            object.__setattr__(self, "right", Zeros.of(*self.left.shape))
        if self.left is ZERO:
            object.__setattr__(self, "left", Zeros.of(*self.right.shape))
        require_same_shape(self.left, self.right, "compare")
        _require_solved(self.given)

    @property
    def formulas(self) -> tuple[Expr, ...]:
        """Everything that must be evaluated to test the claim."""
        conditions = (side for pair in self.given for side in pair)
        return (self.left, self.right, *self.relation.variables, *conditions)


def _require_solved(given: Given) -> None:
    values = dict(given)
    for unknown, value in given:
        if not isinstance(unknown, Symbol | Member):
            raise InputError(f"a condition must be solved for one symbol, and {unknown} is not one")
        require_same_shape(unknown, value, "equate")
        if values[unknown] is not value:
            raise InputError(f"two conditions give {unknown} different values")
        reached: list[Expr] = [*symbols_in(value)]
        for symbol in reached:
            if symbol is base_of(unknown):
                raise InputError(f"the condition on {unknown} depends on {unknown} itself")
            reached += [s for s in symbols_in(values.get(symbol, symbol)) if s not in reached]
