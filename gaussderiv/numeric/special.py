"""The nodes that only formulas for running have. The lowering gives each its code."""

from __future__ import annotations

import textwrap

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv import operators as op
from gaussderiv.expressions import Expr

PINNED = "?pinned"  # the name of a part that is computed exactly as it was written
BRACKET = "?bracket"  # the name of a part that tidying must not open
PICKS = ex.Transpose | ex.Entry | ex.Slice  # they commute with a function of each entry


class Special(Expr):
    """Special(name, *operands): a function that the language lacks. Scalar operands broadcast."""

    fields = 1
    __match_args__ = ("name", "operand")

    @property
    def name(self) -> str:
        return str(self.data[0])

    def infer_shape(self) -> ex.Shape:
        return next((child.shape for child in self.args if not child.is_scalar), ex.SCALAR)


class Largest(Expr):
    """The largest entry of a vector, or of each row of a matrix."""

    def infer_shape(self) -> ex.Shape:
        return ex.SCALAR if self.operand.is_column else (self.operand.rows, ex.ONE)


class DetSign(Expr):
    """The sign of the determinant, even of one that underflows."""


class Adjugate(Expr):
    """Adjugate(A, B) is det(A) inv(A) B, which has a value at a singular A too."""

    def infer_shape(self) -> ex.Shape:
        return self.args[1].shape


class LogSum(ex.Sum):
    """The logarithm of the sum of the terms' exponentials."""


def is_fixed(node: Expr) -> bool:
    """Whether no rewriting looks inside the node."""
    if isinstance(node, ex.Named):
        return node.name == PINNED
    return not node.args or not ex.is_open(node) or isinstance(node, ex.OfVariable | ex.Constant)


def is_gate(factor: Expr) -> bool:
    """Whether it is a step, whose zeros make a product 0 whatever the other factors are."""
    is_wrapped = isinstance(factor, ex.Named | PICKS)
    return is_gate(factor.operand) if is_wrapped else isinstance(factor, op.UnitStep)


def label(formula: Expr) -> str:
    """The formula's name in an error message."""
    shown = ex.unfold(formula, lambda part: part.name in (PINNED, BRACKET))
    text = str(shown) if shown.weight < limits.PRINTED_SYMBOLS else f"a {ex.describe(shown)}"
    return textwrap.shorten(text, 50, placeholder=" ...")
