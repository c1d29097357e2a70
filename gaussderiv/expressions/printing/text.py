"""The canonical spelling: a Python expression that the reader reads back."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.expressions.core import ATOM, POWER, PRODUCT
from gaussderiv.expressions.printing.layout import FormulaPrinter, Quotient


class TextPrinter(FormulaPrinter):
    times, matrix_times, over = " * ", " @ ", " / "

    def call(self, name: str, arguments: Sequence[Expr]) -> tuple[str, int]:
        return f"{name}({', '.join(map(self, arguments))})", ATOM

    def factor(self, factor: Expr, is_alone: bool) -> str:
        is_chain = isinstance(factor, ex.MatMul) and (is_alone or not factor.is_scalar)
        return self(factor, PRODUCT if is_chain else POWER)

    def magnitude(self, parts: Quotient) -> tuple[str, int]:
        numerator, denominator = parts.coefficient.as_integer_ratio()
        top = [str(numerator)] if numerator != 1 or not parts.top else []
        top += [self.factor(factor, len(parts.top) == 1) for factor in parts.top]
        bottom = [str(denominator)] if denominator != 1 else []
        bottom += [self(factor, POWER) for factor in parts.bottom]
        text = self.times.join(top)
        if bottom:
            text += self.over + (self.bracket(self.times.join(bottom)) if bottom[1:] else bottom[0])
        return text, PRODUCT if parts.top or bottom else ATOM

    def _print_Expr(self, expr: Expr) -> tuple[str, int]:
        return expr.name, ATOM

    def _print_Binder(self, expr: Expr) -> tuple[str, int]:
        return self.call(expr.name, expr.args)

    def _print_Operator(self, expr: ex.Operator) -> tuple[str, int]:
        return expr.text(self)

    def _print_Pi(self, expr: Expr) -> tuple[str, int]:
        return "pi", ATOM

    def _print_Ones(self, expr: Expr) -> tuple[str, int]:
        return self.call("ones", expr.args[:1] if expr.is_column else expr.args)

    def _print_Hadamard(self, expr: Expr) -> tuple[str, int]:
        return self.call("hadamard", expr.args)

    def _print_HadamardPower(self, expr: ex.HadamardPower) -> tuple[str, int]:
        if expr.exponent is ex.HALF:
            return self.call("sqrt", expr.args[:1])
        return self.call("hadamard_power", expr.args)

    def _print_MatMul(self, expr: Expr) -> tuple[str, int]:
        return self.matrix_times.join(self(factor, POWER) for factor in expr.args), PRODUCT

    def _print_Pow(self, expr: ex.Pow) -> tuple[str, int]:
        if expr.exponent is ex.HALF:
            return self.call("sqrt", expr.args[:1])
        return f"{self(expr.operand, ATOM)}**{self(expr.exponent, ATOM)}", POWER

    def _print_Transpose(self, expr: Expr) -> tuple[str, int]:
        return f"{self(expr.operand, ATOM)}.T", ATOM

    def _print_Inverse(self, expr: Expr) -> tuple[str, int]:
        return self.call("inv", expr.args)

    def _print_Direction(self, expr: Expr) -> tuple[str, int]:
        if isinstance(expr.operand, ex.Symbol):
            return f"d{self(expr.operand)}", ATOM
        return self.call("differential", expr.args * 2)

    def _print_Member(self, expr: ex.Member) -> tuple[str, int]:
        return f"{self(expr.operand)}[{self(expr.index)}]", ATOM

    def _print_Entry(self, expr: ex.Entry) -> tuple[str, int]:
        indices = expr.args[1:2] if expr.operand.is_column else expr.args[1:]
        return f"{self(expr.operand, ATOM)}[{', '.join(map(self, indices))}]", ATOM

    def _print_Block(self, expr: ex.Block) -> tuple[str, int]:
        if isinstance(expr.operand, ex.Symbol | ex.Named):
            return f"{self(expr.operand)}_{expr.label}", ATOM
        return f'block_of({self(expr.operand)}, "{expr.label}")', ATOM

    def _print_BlockMatrix(self, expr: ex.BlockMatrix) -> tuple[str, int]:
        rows = (f"[{', '.join(map(self, row))}]" for row in expr.grid)
        return f"block([{', '.join(rows)}])", ATOM


def to_text(expr: Expr) -> str:
    return TextPrinter()(expr)
