"""One formula to LaTeX that needs only the AMS packages, and that KaTeX reads too.

Brackets have fixed sizes, so that a line can break inside them. The places where it may are
marked with private characters, higher ones for worse places; `to_latex` removes them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr
from gaussderiv.expressions.core import ATOM, POWER, PRODUCT, SUM
from gaussderiv.expressions.names import LETTERS, MARKS, name_parts, subscript_of
from gaussderiv.expressions.printing.layout import (
    FormulaPrinter,
    Quotient,
    is_root_of_letter,
    shown_name,
)

BREAKS = "".join(map(chr, range(0xE000, 0xE020)))  # even: before a term; odd: before a factor
_DEEPER = str.maketrans(BREAKS[:-2], BREAKS[2:])
_MUCH_DEEPER = str.maketrans(BREAKS[:-8], BREAKS[8:])
_UNBROKEN = str.maketrans("", "", BREAKS)
_MOST_UNBROKEN = 3  # a bracket with no more joints than this breaks only as a last resort
_SMALL = 7  # the weight up to which a scalar goes on top of a fraction
_ACCENTS = {"hat": r"\hat", "bar": r"\bar", "tilde": r"\tilde"}


@dataclass(frozen=True)
class Notation:
    transpose: str = r"\mathsf{T}"
    bold: bool = True
    trace: str = "Tr"
    log: str = "ln"
    determinant: str = "bars"
    symbols: Mapping[str, str] = field(default_factory=dict)


def unbroken(text: str) -> str:
    return text.translate(_UNBROKEN)


def _word(word: str) -> str:
    if word in LETTERS:
        return f"\\{word} "
    if word in MARKS:
        return MARKS[word]
    if not word.isascii():
        return rf"\text{{{word}}}"
    return rf"\mathrm{{{word}}}" if word.isalpha() and (word[2:] or word[1:].isupper()) else word


def _extends_right(expr: Expr) -> bool:
    """Whether a factor written after it would seem to be part of its operand."""
    match expr:
        case ex.Mul() | ex.MatMul():
            return _extends_right(expr.args[-1])
        case ex.Derivative() | ex.TiedDerivative():
            return not _fits_on_top(expr.operand)
        case ex.Operator():
            return expr.reaches_right
    return isinstance(expr, ex.Sum | ex.Integral | ex.Direction | ex.Differential)


def _is_log(expr: Expr) -> bool:
    return isinstance(expr, ex.Operator) and expr.name == "log"


def _is_long_sum(factor: Expr) -> bool:
    """On top of a fraction, it could not be broken."""
    return isinstance(factor, ex.Add) and bool(ex.visible(ex.Sum, factor))


def _has_change(expr: Expr) -> bool:
    return bool(ex.visible(ex.Direction, expr) or ex.visible(ex.Differential, expr))


def _fits_on_top(expr: Expr) -> bool:
    is_letter = isinstance(expr, ex.Symbol | ex.Named | ex.Block)
    return expr.weight <= 4 and (is_letter or getattr(expr, "is_compact", False))


def _side_by_side(texts: Sequence[str], joint: str = "") -> str:
    """TeX would set 3 2^t as 32^t."""
    first, *others = [text for text in texts if text] or [""]
    return first + "".join(
        rf" \cdot {text}" if text[0].isdigit() else f" {joint}{text}" for text in others
    )


class LatexPrinter(FormulaPrinter):
    plus, minus = f" {BREAKS[0]}+ ", f" {BREAKS[0]}- "

    may_break = BREAKS[0]

    def __init__(self, notation: Notation | None = None, decimals: bool = False) -> None:
        super().__init__()
        self.notation, self.decimals = notation or Notation(), decimals

    def whole(self, expr: Expr) -> str:
        """With no place to break it."""
        return unbroken(self(expr))

    def bracket(self, text: str, left: str = "(", right: str = ")") -> str:
        if r"\begin" in text:
            return rf"\left{left} {unbroken(text)} \right{right}"
        size = "bigg" if r"\frac" in text or r"\sum" in text else "big" if "(" in text else ""
        is_short = sum(map(text.count, BREAKS)) <= _MOST_UNBROKEN
        text = text.translate(_MUCH_DEEPER if is_short else _DEEPER)
        left += " " * left[-1].isalpha()
        return rf"\{size}l{left}{text}\{size}r{right}" if size else f"{left}{text}{right}"

    def script(self, expr: Expr) -> str:
        """For an exponent: no breaks, and a slash for a simple fraction."""
        text = unbroken(self(expr))
        return re.sub(r"^(-?)\\frac\{(\w+)\}\{(\w+)\}(\\, ?| )?(\w?)$", _slashed, text)

    def name(self, name: str, bold: bool, subscript: str = "") -> str:
        parts = name_parts(name)
        if name in self.notation.symbols:
            text, words = self.notation.symbols[name], []
            text = f"{{{text}}}" if "^" in text or (subscript and "_" in text) else text
        else:
            text = self.notation.symbols.get(parts.base) or self.letter(
                parts.base, parts.accents, bold
            )
            for accent in parts.accents:
                text = f"{_ACCENTS[accent]}{{{text}}}" if accent in _ACCENTS else text
            words = [_word(word) for word in parts.subscripts]
        lowered = ",".join(filter(None, [subscript_of(words), subscript])).strip()
        return f"{text}_{{{lowered}}}" if lowered else text

    def letter(self, base: str, accents: Sequence[str], bold: bool) -> str:
        bold = bold and self.notation.bold
        if "cal" in accents:
            return rf"\mathcal{{{base}}}"
        if base in LETTERS:
            return rf"\boldsymbol{{\{base}}}" if bold else f"\\{base}"
        if not base.isascii():
            return rf"\text{{{base}}}"
        if base[1:]:
            return rf"\mathrm{{{base}}}" if base.isupper() else rf"\mathit{{{base}}}"
        return rf"\mathbf{{{base}}}" if bold else base

    def indices(self, *indices: Expr) -> str:
        texts = [self.whole(index) for index in indices]
        return ("," if any(text[1:] for text in texts) else "").join(texts)

    def factors(self, factors: Sequence[Expr]) -> str:
        texts, chains = [], [factor for factor in factors if isinstance(factor, ex.MatMul)]
        for k, factor in enumerate(factors, start=1):
            is_last = k == len(factors)
            is_chain = factor in chains and (not factor.is_scalar or (is_last and not chains[1:]))
            if _extends_right(factor) and not is_last:
                texts.append(self.bracket(self(factor)))
            else:
                texts.append(self(factor, PRODUCT if is_chain or _extends_right(factor) else POWER))
        return _side_by_side(texts, BREAKS[1])

    def number(self, value: Fraction) -> str | None:
        """A whole number, or a short decimal where those are wanted."""
        if value.denominator == 1 or (self.decimals and 10**8 % value.denominator == 0):
            return f"{Decimal(value.numerator) / value.denominator:f}" if value % 1 else str(value)
        return None

    def magnitude(self, parts: Quotient) -> tuple[str, int]:
        written = self.number(parts.coefficient)
        numerator, denominator = map(str, parts.coefficient.as_integer_ratio())
        above, below = (written, "1") if written else (numerator, denominator)
        # An operator that reaches to the right goes last where it can, and a logarithm late.
        top = sorted(parts.top, key=lambda f: (_extends_right(f), not f.is_scalar, _is_log(f)))
        if below == "1" and not parts.bottom:
            lead = [above] if above != "1" or not top else []
            return _side_by_side([*lead, self.factors(top)]), PRODUCT if top else ATOM
        over_vector = any(not factor.is_scalar for factor in parts.bottom)
        moved = [f for f in top if not f.is_scalar and (_has_change(f) or _is_long_sum(f))]
        if over_vector and moved:
            still = replace(parts, top=tuple(f for f in top if f not in moved))
            entries = self(moved[0], SUM if isinstance(moved[0], ex.Hadamard) else PRODUCT)
            return rf"{self.magnitude(still)[0]} \circ {entries}", SUM  # dp/p is no derivative
        raised = [
            f for f in top if (over_vector and not _has_change(f)) or self._goes_on_top(f, parts)
        ]
        sides = [sum(factor.weight for factor in side) for side in (raised, parts.bottom)]
        if below != "1" and min(sides) > 3:
            rest_of_product = self.magnitude(replace(parts, coefficient=Fraction(1)))[0]
            return rf"\frac{{{above}}}{{{below}}} {rest_of_product}", PRODUCT
        rest = [f for f in top if f not in raised]
        fraction = rf"\frac{{{self._stack(above, raised)}}}{{{self._stack(below, parts.bottom)}}}"
        return (
            _side_by_side([fraction, self.factors(rest)], BREAKS[1 if parts.bottom else 7]),
            PRODUCT,
        )

    def _goes_on_top(self, factor: Expr, parts: Quotient) -> bool:
        if isinstance(factor, ex.Density) and ex.visible(ex.Density, *parts.bottom):
            return True  # as in Bayes's rule
        is_beside = isinstance(factor, ex.Binder) or getattr(factor, "stays_beside", False)
        if not factor.is_scalar or _extends_right(factor) or is_beside:
            return False
        return factor.weight <= (_SMALL if parts.bottom else 2)

    def _stack(self, number: str, factors: Sequence[Expr]) -> str:
        if number == "1" and len(factors) == 1:
            return unbroken(self(factors[0]))
        lead = [number] if number != "1" or not factors else []
        return unbroken(_side_by_side([*lead, self.factors(factors)]))

    def call(self, name: str, arguments: Sequence[Expr]) -> tuple[str, int]:
        return name + self.bracket(", ".join(map(self, arguments))), POWER

    def raised(self, base: Expr, exponent: str) -> tuple[str, int]:
        return f"{self(base, ATOM)}^{{{exponent}}}", POWER

    def _print_Expr(self, expr: Expr) -> tuple[str, int]:
        return self.name(shown_name(expr), not expr.is_scalar), ATOM

    def _print_Operator(self, expr: ex.Operator) -> tuple[str, int]:
        return expr.latex(self)

    def _print_Pi(self, expr: Expr) -> tuple[str, int]:
        return r"\pi", ATOM

    def _print_MatMul(self, expr: Expr) -> tuple[str, int]:
        return self.factors(expr.args), PRODUCT

    def _print_Pow(self, expr: ex.Pow) -> tuple[str, int]:
        base, exponent = expr.args
        if is_root_of_letter(expr):
            return rf"\sqrt{{{self(base)}}}", POWER
        if isinstance(base, ex.Inverse):
            base, exponent = base.operand, -exponent
        return self.raised(base, self.script(exponent))

    def _print_HadamardPower(self, expr: ex.HadamardPower) -> tuple[str, int]:
        return self.raised(expr.operand, rf"\circ {self.script(expr.exponent)}")

    def _print_Transpose(self, expr: Expr) -> tuple[str, int]:
        return self.raised(expr.operand, self.notation.transpose)

    def _print_Inverse(self, expr: Expr) -> tuple[str, int]:
        if isinstance(expr.operand, ex.Operator) and (shown := expr.operand.inverted):
            return self.ranked(shown)
        return self.raised(expr.operand, "-1")

    def _print_Hadamard(self, expr: Expr) -> tuple[str, int]:
        return r" \circ ".join(self(factor, POWER) for factor in expr.args), SUM

    def sized(self, expr: Expr, at_least: int = SUM) -> str:
        """An identity shows its size where nothing beside it does."""
        text = self(expr, at_least)
        if any(isinstance(factor, ex.Eye) for factor in ex.factors_of(expr)):
            identity = self.letter("I", (), True)
            head, _, tail = text.rpartition(identity)
            return f"{head}{identity}_{{{self(expr.rows)}}}{tail}"
        return text

    def _print_Member(self, expr: ex.Member) -> tuple[str, int]:
        return self.name(expr.operand.name, not expr.is_scalar, self.whole(expr.index)), ATOM

    def _print_Entry(self, expr: ex.Entry) -> tuple[str, int]:
        whole = expr.operand
        indices = self.indices(*(expr.args[1:2] if whole.is_column else expr.args[1:]))
        if isinstance(whole, ex.Eye):
            return rf"\delta_{{{indices}}}", ATOM
        if isinstance(whole, ex.Symbol | ex.Named) and not name_parts(shown_name(whole)).subscripts:
            return self.name(whole.name, False, indices), ATOM
        if isinstance(whole, ex.Member) and ex.structure_of(whole) == "probabilities":
            keys = self.indices(whole.index, *expr.args[1 : 2 if whole.is_column else 3])
            return self.name(whole.operand.name, False, keys), ATOM
        own = [leaf for leaf in whole.free if isinstance(leaf, ex.Index)]
        if isinstance(whole, ex.Named) and len(own) == 1 and whole.is_column:
            stem, _, index = shown_name(whole).rpartition("_")
            if index == own[0].name:
                return self.name(stem, False, self.indices(*own, expr.i)), ATOM
        return f"{self.bracket(self(whole))}_{{{indices}}}", ATOM

    def _print_Block(self, expr: ex.Block) -> tuple[str, int]:
        whole = expr.operand
        if isinstance(whole, ex.Symbol | ex.Named):
            return self.name(shown_name(whole), not expr.is_scalar, expr.label), ATOM
        return f"{self.bracket(self(whole))}_{{{expr.label}}}", ATOM

    def _print_BlockMatrix(self, expr: ex.BlockMatrix) -> tuple[str, int]:
        rows = r" \\ ".join(" & ".join(map(self, row)) for row in expr.grid)
        return rf"\begin{{pmatrix}} {unbroken(rows)} \end{{pmatrix}}", ATOM

    def _print_Sum(self, expr: ex.Sum) -> tuple[str, int]:
        last = r"\infty" if expr.count is ex.INFINITY else self.whole(expr.count)
        limits = f"_{{{self(expr.index)}=1}}^{{{last}}}"
        return rf"\sum{limits} {self(expr.operand, PRODUCT)}", PRODUCT

    def _print_Stack(self, expr: ex.Stack) -> tuple[str, int]:
        term, *ranges = expr.grid
        return f"{self.bracket(self(term), '[', ']')}_{{{self.indices(*ranges[::2])}}}", POWER

    def _print_Slice(self, expr: ex.Slice) -> tuple[str, int]:
        whole, keys = expr.operand, ",".join([self(expr.index), ":"][:: -1 if expr.axis else 1])
        if isinstance(whole, ex.Symbol | ex.Named) and not name_parts(shown_name(whole)).subscripts:
            return self.name(whole.name, True, keys), ATOM
        return f"{self.bracket(self(whole))}_{{{keys}}}", ATOM

    def applied(self, function: Expr, arguments: Sequence[Expr]) -> tuple[str, int]:
        return self.call(self._print_Expr(function)[0], arguments)

    def at(self, expr: ex.At) -> tuple[str, int]:
        values = ",\\,".join(f"{self.whole(s)} = {self.whole(v)}" for s, v in expr.values.items())
        return rf"{self(expr.operand, POWER)} \Bigr\rvert_{{{values}}}", POWER

    def _print_Jacobian(self, expr: ex.Jacobian) -> tuple[str, int]:
        def stacked(name: str, matrix: Expr) -> str:
            is_plain = matrix.cols is ex.ONE
            return (
                self(matrix, POWER)
                if is_plain
                else self.call(rf"\operatorname{{{name}}}", [matrix])[0]
            )

        below = stacked("vech" if expr.is_by_half else "vec", expr.variable)
        top, mark = unbroken(stacked("vec", expr.operand)), self.notation.transpose
        return rf"\frac{{\partial {top}}}{{\partial {unbroken(below)}^{{{mark}}}}}", POWER

    def _print_Derivative(self, expr: ex.OfVariable) -> tuple[str, int]:
        top = r"\partial" + (r"_{\mathrm{tied}}" if isinstance(expr, ex.TiedDerivative) else "")
        bottom = rf"\partial {self(expr.variable)}"
        formula, variable = expr.args
        is_second = type(formula) is type(expr) is ex.Derivative and formula.args[1] is variable
        if is_second and formula.operand.is_scalar and isinstance(variable, ex.Symbol):
            again = rf"{bottom} \, \partial {self(variable.T)}"
            top, formula = r"\partial^{2}", formula.operand
            bottom = rf"\partial {self(variable**2)}" if variable.is_scalar else again
        if _fits_on_top(formula):
            return rf"\frac{{{top} {unbroken(self(formula))}}}{{{bottom}}}", POWER
        return rf"\frac{{{top}}}{{{bottom}}} {self.argument(formula)}", PRODUCT

    _print_TiedDerivative = _print_Derivative

    def argument(self, expr: Expr) -> str:
        """The operand of a prefix operator, in square brackets unless it is one piece."""
        text, precedence = self.ranked(expr)
        is_logarithm = isinstance(expr, ex.Operator) and expr.reaches_right
        return text if precedence >= POWER or is_logarithm else self.bracket(text, "[", "]")

    def _print_Direction(self, expr: Expr) -> tuple[str, int]:
        return rf"\mathrm{{d}}{self(expr.operand)}", PRODUCT

    def _print_Differential(self, expr: Expr) -> tuple[str, int]:
        operand = expr.operand
        is_power = isinstance(operand, ex.Pow | ex.Inverse | ex.Transpose | ex.HadamardPower)
        text = self.bracket(self(operand)) if is_power else self.argument(operand)
        return rf"\mathrm{{d}}{text}", PRODUCT

    def _print_Average(self, expr: Expr) -> tuple[str, int]:
        variables = []
        while isinstance(expr, ex.Average):
            variables.append(self(expr.variable))
            expr = expr.operand
        return rf"\mathbb{{E}}_{{{', '.join(variables)}}}" + self.bracket(
            self(expr), "[", "]"
        ), POWER

    def _print_Integral(self, expr: ex.Integral) -> tuple[str, int]:
        return rf"\int {self(expr.operand, PRODUCT)} \,\mathrm{{d}}{self(expr.variable)}", PRODUCT


def _slashed(match: re.Match[str]) -> str:
    sign, top, bottom, _, letter = match.groups()
    return f"{sign}{letter if top == '1' and letter else top + letter}/{bottom}"


def to_latex(expr: Expr, notation: Notation | None = None) -> str:
    return unbroken(LatexPrinter(notation)(expr))


def with_definitions(expr: Expr) -> str:
    """The formula, and below it what its names stand for."""
    names = [node for node in ex.nodes(expr) if isinstance(node, ex.Named)]
    rows = [to_latex(expr), *(f"{to_latex(n)} := {to_latex(n.operand)}" for n in names)]
    lines = r" \\ & ".join(rows[1:] if names == [expr] else rows)
    return rf"\begin{{aligned}} & {lines} \end{{aligned}}" if names else lines
