"""Reads one side of a relation into the same trees as typed text."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.documents import notation, operators, symbols
from gaussderiv.documents.context import Context, Unreadable, arguments_of
from gaussderiv.documents.cursor import REACH, WIDE, Ambiguity, Choices
from gaussderiv.documents.grammar import Grammar
from gaussderiv.documents.items import Item, Items, letters_in, macros_in, spelling
from gaussderiv.documents.statements import CLOSING, is_sign, is_sum
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax import products, spellings
from gaussderiv.syntax.parser import read_number
from gaussderiv.syntax.products import OPERATIONS, crossed, dotted
from gaussderiv.syntax.tree import Apply, Name, Tree, with_role

_TRANSPOSES = ("T", "⊤", "t⊤", "'")
_RUN = Ambiguity(
    "a slash, or a function without brackets, takes other factors than it usually does"
)
_COLUMN = Ambiguity("the list in brackets is a column", is_by_shape=True)
_ONES = Ambiguity("the hollow 1 is a vector of ones", is_by_shape=True)
_TWO_BARS = Ambiguity("|| is two single bars")


def apply(build: Callable[..., Any], *arguments: Tree) -> Tree:
    return Apply(build, arguments, 0)


def _transposed(tree: Tree) -> Tree:
    return apply(notation.transposed, with_role(tree, "matrix"))


def _is_transposed(tree: Tree) -> bool:
    return getattr(tree, "build", None) in (notation.transposed, notation.prime)


def _product(*factors: Expr) -> Expr:
    return functools.reduce(notation.times, map(ex.as_expr, factors))


class FormulaReader(Grammar):
    def __init__(
        self, items: Sequence[Item], context: Context, choices: Choices, depth: int = 0
    ) -> None:
        super().__init__(items)
        limits.require(depth, limits.NESTING, "the nesting of brackets")
        self.context, self.choices, self.depth = context, choices, depth
        self.open_bars: list[str] = []
        self.operators_open = 0
        self.ends_term: Callable[[Item], bool] = lambda _: False  # of the operator being read

    def inner(self, items: Sequence[Item]) -> Tree:
        return self.reader(items).whole()

    def reader(self, items: Sequence[Item]) -> FormulaReader:
        return FormulaReader(items, self.context, self.choices, self.depth + 1)

    def listed(self, items: Items) -> list[Tree]:
        """Items between commas. v_1, …, v_n is the vector of those entries, or the matrix of those
        columns.
        """
        parts, before = arguments_of(items)
        if before < len(parts):
            raise Unreadable("cannot read a bar or a semicolon in this bracket")
        first, last = parts[0], parts[-1]
        if len(parts) != 3 or "dots" not in spelling(parts[1]) or "_{1}" not in spelling(first):
            return [self.inner(part) for part in parts]
        bound = next((item.parts[0] for item in last if item.kind == "_"), ())
        if spelling(first).replace("_{1}", f"_{{{spelling(bound)}}}") != spelling(last):
            raise Unreadable("cannot follow the pattern across the dots")
        index = (replace(bound[0], kind="letter", text="i"),)
        member = [replace(item, parts=(index,)) if item.kind == "_" else item for item in first]
        return [apply(notation.gathered, self.inner(member), with_role(self.inner(bound), "size"))]

    def whole(self) -> Tree:
        tree = self.sum()
        if (left := self.peek()) is not None:
            raise _unexpected(left)
        return tree

    def sum(self) -> Tree:
        terms: list[Tree] = []
        while not terms or self.at_sign("+", "-"):
            terms.append(self.signed(self.term))
        return apply(notation.total, *terms) if terms[1:] else terms[0]

    def signed(self, read: Callable[[], Tree]) -> Tree:
        is_negative = False
        while self.at_sign("+", "-"):
            is_negative ^= self.take().text == "-"
        return apply(Expr.__neg__, read()) if is_negative else read()

    def at_factor(self) -> bool:
        item = self.peek()
        if item is None or is_sign(item, "+", "-", "·", "×", "*", "/", "∘", "⊗", ":", *CLOSING):
            return False
        if item.kind == "at":
            return False
        if self.open_bars and is_sign(item, "|", "‖"):
            return item.text != self.open_bars[-1][0]
        return not self.ends_term(item)

    def until(self, ends: Callable[[Item], bool], read: Callable[[], Tree]) -> Tree:
        """An operator's reach ends where the next one of its kind begins."""
        outer, self.ends_term = self.ends_term, ends
        tree = read()
        self.ends_term = outer
        return tree

    def term(self, first: Tree | None = None) -> Tree:
        """Entry-by-entry and Kronecker products bind less tightly than the matrix product."""
        tree = self.product(first)
        while self.at_sign("∘", "⊗"):
            operation = OPERATIONS[self.operator()]
            tree = apply(operation, with_role(tree, "matrix"), with_role(self.product(), "matrix"))
        if self.accept(":"):
            self.cautions.append("a colon was read as the Frobenius product")
            tree = apply(notation.frobenius, tree, self.signed(self.product))
        return tree

    def multiplied(self, factors: Sequence[Tree]) -> Tree:
        for left, right in itertools.pairwise(factors):
            products.mark_applied(left, right, _is_transposed(left), self.context.scope)
        return apply(_product, *factors) if factors[1:] else factors[0]

    def product(self, first: Tree | None = None) -> Tree:
        start = self.position
        factors = [self.factor() if first is None else first]
        while True:
            if self.accept("/"):
                factors = [self.quotient(self.multiplied(factors))]
            elif self.at_kind("at") and first is None:  # outside an operator such as ∇
                factors[-1] = self.evaluated(factors[-1], start)
            elif self.at_sign("·", "×", "*") and not any(
                map(self.ends_term, self.items[self.position + 1 :][:1])
            ):
                meaning = functools.partial(
                    notation.times, by=crossed if self.operator() == "×" else dotted
                )
                factors = [
                    apply(meaning, self.multiplied(factors), self.signed(self.run_of_factors))
                ]
            elif self.at_factor():
                start = self.position
                factor = self.factor()
                is_ones = self.context.infers and factor is ex.ONE
                factors.append(Name("1", 0, "ones") if is_ones else factor)
            else:
                return self.multiplied(factors)

    def operator(self) -> str:
        sign = self.take().text
        self.require_usual(sign)
        return sign

    def require_usual(self, sign: str) -> None:
        if line := self.context.own_signs.get(sign):
            self.choices.doubts.append(f"line {line} gives {sign} a meaning of its own")

    def run_of_factors(self) -> Tree:
        factors = [self.factor()]
        while self.at_factor():
            factors.append(self.factor())
        return self.multiplied(factors)

    def quotient(self, top: Tree) -> Tree:
        """a/2σ² usually divides by all of 2σ², and 1/2 xᵀx by 2 alone.

        A formula by itself has no other side to show a slip, and is read as typed text is.
        """
        is_of_one = spelling(self.items[max(self.position - 2, 0) : self.position]) == "1/"
        if not self.context.infers:
            return apply(notation.divided, top, self.run(usually_all=not is_of_one))
        divisor = self.factor()
        if _is_transposed(divisor) and self.at_factor():
            divisor = self.multiplied([divisor, self.run()])
        tree = apply(notation.divided, top, divisor)
        if not self.at_factor():
            return tree
        is_apart = self.at_kind("word") or self.at_sign("∑", "∏", "‖", "|")
        is_glued = not is_apart and (not is_of_one or self.at_kind("letter"))
        factor = self.factor()
        return apply(products.after_divisor(factor, "scalar" if is_glued else "norm"), tree, factor)

    def evaluated(self, tree: Tree, start: int) -> Tree:
        """f|_{x = a}, for the factor f that begins at `start`."""
        earlier = itertools.takewhile(lambda item: item.kind != "at", self.items[:start][::-1])
        others, pairs = letters_in([*earlier]), []
        for part in arguments_of(self.take().parts[0])[0]:
            sign = next((k for k, item in enumerate(part) if is_sign(item, "=")), 0)
            pairs += [self.inner(part[:sign]), self.inner(part[sign + 1 :])]
            if part[0].text in others:
                self.choices.doubts.append("the bar may reach further to the left")
        return apply(fn.at, tree, *pairs)

    def run(self, usually_all: bool = True) -> Tree:
        """The operand of a slash or of a function without brackets: plain factors in a row."""
        factors = [self.factor()]

        def goes_on() -> bool:
            return (
                self.at_factor()
                and not self.at_kind("word")
                and not self.at_sign("∑", "∫", "∂", "∇")
            )

        if goes_on() and self.choices.is_usual(_RUN) == usually_all:
            while goes_on():
                factors.append(self.factor())
        return self.multiplied(factors)

    def operand(self, reach: Ambiguity = REACH) -> Tree:
        """What a prefix operator acts on: the rest of the product, or else only the next factor.

        A bracket that no product would need marks the end, as in d/dx (x²) eˣ and d/dx [x + 1] eˣ.
        """
        item, start, inside = self.peek(), self.position, self.peek_bracketed()
        is_symbol = item is not None and isinstance(self.context.lookup(item.text), ex.Symbol)
        first = self.signed(self.factor)
        if not (self.at_factor() or self.at_sign("·", "×", "/", "∘")):
            return first
        is_whole_bracket = inside is not None and self.position == start + len(inside) + 2
        is_square = is_whole_bracket and is_sign(self.items[start], "[")
        if is_square or (is_whole_bracket and not (is_sum(inside or ()) or self.at_sign("/"))):
            if self.context.infers and not is_square and self.at_factor():
                raise Unreadable(
                    "the derivative may take the factors after its bracket too; put all that it "
                    r"takes in square brackets, or write \cdot after it"
                )
            goes_on = not self.choices.is_usual(WIDE)
        else:
            is_dotted = is_whole_bracket and self.at_sign("·", "×")
            goes_on = is_symbol or self.choices.is_usual(REACH if is_dotted else reach)
        return self.until(operators.is_derivative, lambda: self.term(first)) if goes_on else first

    def factor(self) -> Tree:
        self.operators_open += 1
        limits.require(self.depth + self.operators_open, limits.NESTING, "the nesting of operators")
        tree = self.scripts(self.primary())
        self.operators_open -= 1
        return tree

    def scripts(self, tree: Tree) -> Tree:
        while self.at_kind("^", "_") or self.at_sign("'"):
            item = self.take()
            if item.kind == "_":
                tree = symbols.subscripted(self, tree, item.parts[0])
            else:
                tree = self.raised(tree, item.parts[0] if item.parts else (item,))
        return tree

    def raised(self, base: Tree, exponent: Items) -> Tree:
        text = spelling(exponent)
        is_bare = text in ("t", "H", "*") and self.context.lookup(text) is None
        if is_bare and self.context.infers:
            raise Unreadable(f"for a transpose write ^T; for a power, declare {text}")
        is_word = [item.kind for item in exponent] == ["word"] and text not in _TRANSPOSES
        if is_word and self.context.infers and self.context.lookup(text) is None:
            raise Unreadable(
                f"the superscript {text} may be a label; write a name such as \\tilde{{y}}"
            )
        if text in ("'", "t") and isinstance(base, Expr):
            self.choices.shape_doubts.append(f"the {text} after {base} may be no transpose")
        if text == "'":
            return apply(notation.prime, with_role(base, "matrix"))
        is_transpose = text.removeprefix("-") in _TRANSPOSES or (
            text == "t" and not getattr(self.context.lookup("t"), "is_scalar", False)
        )
        if text == "T" and (count := self.context.lookup("T")) is not None and count.is_scalar:
            return apply(functools.partial(notation.power_or_transpose, count), base)
        if is_transpose or text in ("-1T", "-1⊤"):
            inverted = apply(fn.inv, base) if text.startswith("-") else base
            return _transposed(inverted)
        if text.startswith("∘"):
            return apply(fn.hadamard_power, base, self.inner(exponent[1:]))
        if len(text) == 2 and set(text) <= {
            label for split in self.context.scope.splits.values() for label in split
        }:
            self.choices.doubts.append(f"the superscript {text} may label a block")
        is_label = text[:1] == "[" or (text[:1] == "(" and len(exponent) == 3)
        if is_label or (text == "0" and self.context.infers):
            raise Unreadable(f"the superscript {text} may be a label or a power")
        if text in ("†", "+"):
            self.cautions.append(f"the superscript {text} may be no pseudo-inverse")
            return apply(notation.pseudo_inverse, with_role(base, "matrix"))
        power = functools.partial(notation.raised, self.cautions)
        return apply(power, base, with_role(self.inner(exponent), "scalar"))

    def phrase(self) -> Expr | None:
        """Takes notation that a comment gave a meaning."""
        item = self.peek()
        for phrase, meaning in self.context.phrases.get(item.text if item else "", ()):
            end = self.position + len(phrase)
            if spelling(self.items[self.position : end]) == spelling(phrase):
                self.position = end
                return meaning
        return None

    def primary(self) -> Tree:
        if (meaning := self.phrase()) is not None:
            return meaning
        item = self.peek()
        if item is not None and is_sign(item, "|", "‖", "⟨"):
            self.require_usual(item.text)
        if item is not None and (is_sign(item, "(", "[") or item.kind == "group"):
            first, *others = self.listed(self.bracketed())
            if not others:
                return first
            self.choices.doubts.append("a list in brackets may be a row, a column or arguments")
            widths = (
                [1 + len(others)] if self.choices.is_usual(_COLUMN) else [1] * (1 + len(others))
            )
            return apply(functools.partial(_matrix, widths), first, *others)
        if item is not None and is_sign(item, "⟨"):
            return operators.angled(self, self.bracketed())
        self.join_function_name()
        item = self.take()
        if item.kind == "digit" or (is_sign(item, ".") and self.at_kind("digit")):
            return self.number(item)
        if item.kind in ("letter", "word"):
            return operators.named(self, item) or symbols.symbol(self, item)
        if item.kind == "frac":
            return operators.derivative(self, *item.parts) or apply(
                notation.divided, *map(self.inner, item.parts)
            )
        if item.kind == "sqrt":
            return apply(functools.partial(notation.call, "sqrt"), self.inner(item.parts[0]))
        if item.kind == "matrix":
            width = [len(row) for row in item.parts]
            cells = [self.cell(cell.parts[0]) for row in item.parts for cell in row]
            return apply(functools.partial(_matrix, width), *cells)
        if is_sign(item, "ᵗ"):
            return _transposed(self.factor())
        if is_sign(item, "|", "‖"):
            return self.barred(item)
        if item.kind == "sign" and item.text in operators.PREFIXES:
            return operators.PREFIXES[item.text](self, item)
        raise _unexpected(item)

    def cell(self, items: Items) -> Tree:
        is_zero = not spelling(items) or (
            spelling(items) == "O" and self.context.lookup("O") is None
        )
        return read_number("0") if is_zero else self.inner(items)

    def join_function_name(self) -> None:
        """tr(…), typed without a backslash, is the trace unless t and r are both declared."""
        ahead = self.items[self.position : self.position + 10]
        letters = list(itertools.takewhile(lambda item: item.kind == "letter", ahead))
        for length in range(len(letters), 1, -1):
            run = letters[:length]
            word = replace(run[0], kind="word", text=spelling(run))
            is_product = all(self.context.lookup(item.text) is not None for item in run)
            is_apart = run[-1].token.offset - run[0].token.offset >= length
            if operators.built_in(word) and not (is_product or is_apart):
                self.items[self.position : self.position + length] = [word]
                return

    def number(self, first: Item) -> Tree:
        is_row = spelling(self.items[self.position :][:1]) in ("^{T}", "^{⊤}", "'")
        is_marked = first.is_bold or first.accents or is_row
        if first.text == "1" and is_marked and not self.at_kind("digit"):
            size = self.script("_")
            if first.accents and not is_row and self.choices.is_usual(_ONES):
                self.choices.doubts += ["the hollow 1 may be all ones"] * self.context.infers
                return Name("I", 0, "identity")
            if size is None:
                return Name("1", 0, "ones")
            sizes = [
                tuple(part)
                for is_times, part in itertools.groupby(size, lambda i: is_sign(i, "×"))
                if not is_times
            ]
            return apply(fn.ones, *[with_role(self.inner(part), "size") for part in sizes[:2]])
        text = first.text
        while self.at_kind("digit") or (self.at_sign(".") and "." not in text):
            text += self.take().text
        if text == "0":
            self.script("_")
        number, following = read_number(text), self.peek()
        if following and following.kind == "frac" and spelling(sum(following.parts, ())).isdigit():
            self.choices.doubts.append("a number before a fraction may be a mixed number")
        self.choices.decimals += [Decimal(text)] if "." in text.rstrip(".") else []
        return number

    def barred(self, bar: Item) -> Tree:
        """|A|, ‖x‖, or ||x|| typed with plain bars."""
        is_double = bar.text == "|" and self.at_sign("|") and self.choices.is_usual(_TWO_BARS)
        self.position += is_double
        self.open_bars.append(bar.text)
        inside = self.sum()
        self.open_bars.pop()
        if not self.accept(bar.text) or (is_double and not self.accept("|")):
            raise Unreadable("a bar is not closed, or stands for a condition")
        if bar.text == "|" and not is_double:
            if self.context.infers:
                return spellings.barred(inside, 0, is_raised=self.at_kind("^"))
            return apply(notation.bars, inside)
        script = self.script("_") or ()
        script = script[1].parts[0] if spelling(script[:2]).startswith("ell_") else script
        mark = spelling(script)
        is_known = bool(script) and self.context.lookup(script[0].text) is not None
        is_guessed = self.context.infers and not mark.startswith("L")
        is_formula = (is_known or is_guessed or mark[:1].isdigit()) and "," not in mark
        order = self.inner(script) if is_formula and mark not in ("", *spellings.ORDERS) else None
        doubts = None if self.context.infers else self.choices.doubts
        return spellings.normed(inside, mark, order, 0, doubts)


def _matrix(widths: Sequence[int], *cells: Expr) -> Expr:
    remaining = iter(cells)
    return (
        cells[0]
        if len(cells) == 1
        else fn.block([list(itertools.islice(remaining, n)) for n in widths])
    )


def _unexpected(item: Item) -> Unreadable:
    if item.kind == "remark":
        return Unreadable("words stand inside the formula")
    if item.text in macros_in([item]):
        return Unreadable(
            f"{item.text} is not known; if it is a macro, give its file with --macros"
        )
    if is_sign(item, *CLOSING):
        return Unreadable("a bracket is closed that was not opened")
    return Unreadable(f"cannot read {item.text or item.kind} here")
