"""Readable one-line Unicode, for a terminal."""

from __future__ import annotations

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.expressions.core import ATOM, POWER, PRODUCT
from gaussderiv.expressions.names import ACCENTS, LETTERS, MARKS, subscript_of
from gaussderiv.expressions.printing.layout import Quotient, is_root_of_letter, shown_name
from gaussderiv.expressions.printing.text import TextPrinter

_RAISED = str.maketrans("-0123456789ijkl", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ⁱʲᵏˡ")
_LOWERED = dict(zip("0123456789ijklmnpt", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘₙₚₜ", strict=True))
_SCRIPT = {"F": "ℱ", "L": "ℒ", "Q": "𝒬"}  # the calligraphic letters that the engine gives out


class TerminalPrinter(TextPrinter):
    minus, negative, times, matrix_times = " − ", "−", " ", " "

    def lifted(self, text: str) -> str:
        return text.translate(_RAISED)

    def lowered(self, *indices: Expr) -> str:
        text = "".join(map(self, indices))
        if len(text) == len(indices) and all(letter in _LOWERED for letter in text):
            return "".join(_LOWERED[letter] for letter in text)
        return f"[{', '.join(map(self, indices))}]"

    def magnitude(self, parts: Quotient) -> tuple[str, int]:
        if parts.top and parts.coefficient == ex.HALF.value and not parts.bottom:
            return "½ " + super().magnitude(Quotient(ex.ONE.value, parts.top, ()))[0], PRODUCT
        return super().magnitude(parts)

    def _print_Expr(self, expr: Expr) -> tuple[str, int]:
        base, *words = (LETTERS.get(word, word) for word in shown_name(expr).split("_"))
        if words[-1:] == ["bar"]:
            base, words = base[:1] + "\u0304" + base[1:], words[:-1]  # a combining macron
        if words[:1] == ["cal"] and base in _SCRIPT:
            base, words = _SCRIPT[base], words[1:]
        if words[1:] and not MARKS.keys().isdisjoint(words):
            accents = [word for word in words if word in ACCENTS]
            lowered = subscript_of(word for word in words if word not in ACCENTS)
            words = [*accents, f"{{{lowered.replace('-', '−')}}}"]
        return "_".join([base, *(MARKS.get(word, word) for word in words)]), ATOM

    def _print_Operator(self, expr: ex.Operator) -> tuple[str, int]:
        return expr.unicode(self) or super()._print_Operator(expr)

    def _print_Pi(self, expr: Expr) -> tuple[str, int]:
        return "π", ATOM

    def _print_Transpose(self, expr: Expr) -> tuple[str, int]:
        if isinstance(expr.operand, ex.Inverse):
            return f"{self(expr.operand.operand, ATOM)}⁻ᵀ", POWER
        return f"{self(expr.operand, ATOM)}ᵀ", POWER

    def _print_Inverse(self, expr: Expr) -> tuple[str, int]:
        if isinstance(expr.operand, ex.Operator) and (shown := expr.operand.inverted):
            return self.ranked(shown)
        return f"{self(expr.operand, ATOM)}⁻¹", POWER

    def _print_Pow(self, expr: ex.Pow) -> tuple[str, int]:
        base, exponent = expr.args
        if is_root_of_letter(expr):
            return f"√{self(base)}", POWER
        if not isinstance(exponent, ex.Num) or exponent.value.denominator != 1:
            return f"{self(base, ATOM)}^{self(exponent, ATOM)}", POWER
        whole = exponent.data[0]
        if isinstance(base, ex.Inverse):
            base, whole = base.operand, -whole
        return self(base, ATOM) + self.lifted(str(whole)), POWER

    def _print_Hadamard(self, expr: Expr) -> tuple[str, int]:
        return " ∘ ".join(self(factor, POWER) for factor in expr.args), PRODUCT

    def _print_HadamardPower(self, expr: ex.HadamardPower) -> tuple[str, int]:
        return f"{self(expr.operand, ATOM)}.^{self(expr.exponent, ATOM)}", POWER

    def _print_Block(self, expr: ex.Block) -> tuple[str, int]:
        return f"{self(expr.operand, ATOM)}_{expr.label}", ATOM

    def _print_Member(self, expr: ex.Member) -> tuple[str, int]:
        return self(expr.operand) + self.lowered(expr.index), ATOM

    def _print_Entry(self, expr: ex.Entry) -> tuple[str, int]:
        indices = expr.args[1:2] if expr.operand.is_column else expr.args[1:]
        whole = "δ" if isinstance(expr.operand, ex.Eye) else self(expr.operand, ATOM)
        return whole + self.lowered(*indices), ATOM

    def _print_Sum(self, expr: ex.Sum) -> tuple[str, int]:
        return f"∑{self.lowered(expr.index)} {self(expr.operand, PRODUCT)}", PRODUCT

    def _print_Stack(self, expr: ex.Stack) -> tuple[str, int]:
        term, *ranges = expr.grid
        return f"[{self(term)}]{self.lowered(*ranges[::2])}", ATOM

    def at(self, expr: ex.At) -> tuple[str, int]:
        values = ", ".join(f"{self(symbol)}={self(value)}" for symbol, value in expr.values.items())
        return f"{self(expr.operand, ATOM)}|({values})", POWER

    def _print_Direction(self, expr: Expr) -> tuple[str, int]:
        return f"d{self(expr.operand)}", POWER

    def _print_Differential(self, expr: Expr) -> tuple[str, int]:
        return f"d({self(expr.operand)})", ATOM

    def _print_Derivative(self, expr: ex.OfVariable) -> tuple[str, int]:
        if ex.parameters_of(expr) and isinstance(expr.operand, ex.Symbol):
            return f"(∂{self._print_Expr(expr.operand)[0]}/∂{self(expr.variable)})", ATOM
        tied = " (tied)" if isinstance(expr, ex.TiedDerivative) else ""
        return f"∂/∂{self(expr.variable)}{tied} [{self(expr.operand)}]", POWER

    _print_TiedDerivative = _print_Derivative

    def _print_Average(self, expr: ex.Expectation) -> tuple[str, int]:
        return f"E_{self(expr.variable)}[{self(expr.operand)}]", ATOM

    def _print_Integral(self, expr: ex.Integral) -> tuple[str, int]:
        return f"∫ {self(expr.operand, PRODUCT)} d{self(expr.variable)}", PRODUCT


def to_unicode(expr: Expr) -> str:
    return TerminalPrinter()(expr)
