"""What all printers share: precedence, signs, and the split of a product into a fraction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.expressions import Expr
from gaussderiv.expressions.core import PRODUCT, SUM
from gaussderiv.expressions.names import name_parts


@dataclass(frozen=True)
class Quotient:
    coefficient: Fraction
    top: tuple[Expr, ...]
    bottom: tuple[Expr, ...]


def is_negative(expr: Expr) -> bool:
    """Whether it prints with a leading minus sign."""
    first = ex.factors_of(expr)[0]
    return isinstance(first, ex.Num) and first.data[0] < 0


def shown_name(node: Expr) -> str:
    """A definition that depends on an index carries it as a subscript."""
    if not isinstance(node, ex.Named):
        return str(node.name)
    indices = sorted(index.name for index in node.free if isinstance(index, ex.Index))
    carried = {part for word in name_parts(node.name).subscripts for part in (word, *word)}
    return "_".join([node.name, *(index for index in indices if index not in carried)])


def is_root_of_letter(power: ex.Pow) -> bool:
    """√k, where a longer base keeps its exponent, as in |Σ|^{1/2}."""
    is_letter = isinstance(power.operand, ex.Symbol | ex.Named | ex.Size | ex.Pi)
    return is_letter and power.exponent is ex.HALF


def _is_reciprocal(factor: Expr) -> bool:
    if isinstance(factor, ex.Pow) and factor.is_scalar:
        return is_negative(factor.exponent)
    return (
        isinstance(factor, ex.HadamardPower) and factor.is_column and is_negative(factor.exponent)
    )


def _flipped(factor: Expr) -> Expr:
    exponent = -factor.args[1]
    return factor.operand if exponent is ex.ONE else type(factor)(factor.operand, exponent)


def is_quotient(expr: Expr) -> bool:
    inner = expr.args if isinstance(expr, ex.Hadamard) else (expr,)
    return isinstance(expr, ex.Mul) or any(map(_is_reciprocal, inner))


def quotient(expr: Expr) -> Quotient:
    """Scalars keep their order, and the matrix comes after them."""
    coefficient, top, bottom = Fraction(1), list[Expr](), list[Expr]()
    for factor in sorted(ex.factors_of(expr), key=lambda f: not f.is_scalar):
        if isinstance(factor, ex.Num):
            coefficient *= factor.value
            continue
        pieces = factor.args if isinstance(factor, ex.Hadamard) else (factor,)
        above = [piece for piece in pieces if not _is_reciprocal(piece)]
        below = [_flipped(piece) for piece in pieces if _is_reciprocal(piece)]
        top += [ex.Hadamard(*above)] if above[1:] else above
        bottom += [ex.Hadamard(*below)] if below[1:] else below
    return Quotient(coefficient, tuple(top), tuple(bottom))


class FormulaPrinter:
    """A `_print_Node` method returns the text and how tightly it binds."""

    plus, minus, negative = " + ", " - ", "-"

    def __init__(self) -> None:
        self.printed: dict[Expr, tuple[str, int]] = {}

    def __call__(self, expr: Expr, at_least: int = SUM) -> str:
        text, precedence = self.ranked(expr)
        return text if precedence >= at_least else self.bracket(text)

    def ranked(self, expr: Expr) -> tuple[str, int]:
        if expr not in self.printed:
            limits.require(expr.weight, limits.PRINTED_SYMBOLS, "the formula's printed length")
            is_product = is_quotient(expr) or isinstance(expr, ex.Num)
            self.printed[expr] = self.signed(expr) if is_product else self._print(expr)
        return self.printed[expr]

    def _print(self, expr: Expr) -> tuple[str, int]:
        methods = (getattr(self, f"_print_{kind.__name__}", None) for kind in type(expr).__mro__)
        printed: tuple[str, int] = next(filter(None, methods))(expr)
        return printed

    def bracket(self, text: str) -> str:
        return f"({text})"

    def magnitude(self, parts: Quotient) -> tuple[str, int]:
        """A product without its sign."""
        raise NotImplementedError

    def unsigned(self, expr: Expr) -> tuple[str, int]:
        parts = quotient(expr)
        return self.magnitude(Quotient(abs(parts.coefficient), parts.top, parts.bottom))

    def signed(self, expr: Expr) -> tuple[str, int]:
        text, precedence = self.unsigned(expr)
        return (self.negative + text, SUM) if is_negative(expr) else (text, precedence)

    def applied(self, function: Expr, arguments: Sequence[Expr]) -> tuple[str, int]:
        raise NotImplementedError

    def at(self, expr: ex.At) -> tuple[str, int]:
        raise NotImplementedError

    def _print_Expr(self, expr: Expr) -> tuple[str, int]:
        raise NotImplementedError

    def _print_Symbol(self, expr: ex.Symbol) -> tuple[str, int]:
        """A function of scalars goes by its name alone, as K for K(θ)."""
        is_bare = all(parameter.is_scalar for parameter in expr.parameters)
        return self._print_Expr(expr) if is_bare else self.applied(expr, expr.parameters)

    def _print_At(self, expr: ex.At) -> tuple[str, int]:
        if not isinstance(function := expr.operand, ex.Symbol):
            return self.at(expr)
        return self.applied(function, [expr.values.get(p, p) for p in function.parameters])

    def _print_TriangleSize(self, expr: ex.TriangleSize) -> tuple[str, int]:
        return self.ranked(expr.written)

    def _print_Add(self, expr: ex.Add) -> tuple[str, int]:
        first, *rest = expr.args
        pieces = [self(first, PRODUCT if isinstance(first, ex.Add) else SUM)]
        for term in rest:
            negated = is_negative(term)
            pieces.append(
                self.minus + self.unsigned(term)[0] if negated else self.plus + self(term, PRODUCT)
            )
        return "".join(pieces), SUM
