"""Parses typed text into trees. The text is never run."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable
from fractions import Fraction
from importlib import resources
from types import SimpleNamespace
from typing import Any, NamedTuple

import lark
from lark import Token

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import GREEK, plain_name
from gaussderiv.operators import language
from gaussderiv.syntax import products, spellings
from gaussderiv.syntax.hints import syntax_error, unknown_function
from gaussderiv.syntax.inference import USUAL_SCALARS, Ambiguous
from gaussderiv.syntax.products import OPERATIONS, product
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Apply, Name, Tree, names_in, with_role
from gaussderiv.syntax.words import Words

_STATEMENT = re.compile(r"(?:#[^\n]*|[^;\n])+")
_BY_ENTRIES = re.compile(r"(sum|mean)\(|\.[*/^]|[∘⊙]")
_CALL_OF_A_NAME = re.compile(r"'? *\( *\w+ *\)")  # nobody brackets one factor
_NARROW_TRACE = re.compile(r"\([^()]*[-+][^()]*\)('|\^T)? ?\(")  # tr(X - A)'(X - A)
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


@functools.cache
def _parser() -> lark.Lark:
    grammar = resources.files(__package__).joinpath("formula.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", start=["formula", "claim", "declarations"])


def require_modest(text: str) -> None:
    limits.require(len(text), limits.FORMULA_LENGTH, "the length of the text")
    levels = itertools.accumulate((c in "([{") - (c in ")]}") for c in text)
    limits.require(max(levels, default=0), limits.NESTING, "the nesting of brackets")


def parse(text: str, start: str, scope: Scope) -> Any:
    """A tree, the sides and signs of a claim, or raw declarations, by the start symbol.

    A declaration is parsed only when it is asked for, since those before it decide its names.
    """
    require_modest(text)
    if start != "declarations":
        return _parsed(text, text.replace("\n", " "), start, scope)
    statements = (" " * found.start() + found[0] for found in _STATEMENT.finditer(text))
    return SimpleNamespace(children=(_parsed(text, s, start, scope) for s in statements))


def _parsed(text: str, part: str, start: str, scope: Scope) -> Any:
    words = Words(part, scope, splits=start != "declarations")
    reading: Any = _parser().parse_interactive(words.text, start=start)
    try:
        token = None
        for token in reading.lexer_thread.lex(reading.parser_state):
            for piece in words.pieces(token, "FUNCTION" in reading.choices()):
                reading.feed_token(piece)
        parsed = reading.feed_eof(token)
    except lark.UnexpectedInput as error:
        raise syntax_error(text[: len(part)], start, error) from None
    return parsed.children[0] if start == "declarations" else parsed


def read_number(text: str) -> Expr:
    mantissa, _, exponent = text.lower().partition("e")
    digits = len(mantissa) + (abs(int(exponent[:8])) if exponent else 0)
    limits.require(3 * digits, limits.NUMBER_BITS, "a number's bit length")
    return ex.HALF if text == "½" else ex.number(Fraction(text))


class TreeBuilder(lark.visitors.Transformer_NonRecursive[Token, Any]):
    """From Lark's parse tree to our tree."""

    def __init__(self, text: str, scope: Scope) -> None:
        super().__init__(visit_tokens=False)
        self.text, self.scope = text, scope
        self.prefixed_calls: dict[Tree, bool] = {}  # and whether its operand is a bare name
        self.transposes: set[Tree] = set()
        self.barred: dict[Tree, Tree] = {}  # what stands between single bars
        self.numbers: set[Tree] = set()
        self.reductions: dict[Tree, str] = {}  # the calls that reduce a whole array
        self.ones: set[Tree] = set()  # each plain 1, which beside a matrix is a vector of ones

    def build(self, parsed: Any) -> Any:
        try:
            return self.transform(parsed)
        except lark.exceptions.VisitError as wrapped:
            raise wrapped.orig_exc from None

    def formula(self, children: list[Any]) -> Any:
        return children[0]

    def claim(self, children: list[Any]) -> Any:
        return children

    arguments = operation = claim

    def items(self, children: list[Any]) -> Tree:
        return Apply(lambda *items: list(items), tuple(children[0]), 0)

    def keyword(self, children: list[Any]) -> _Keyword:
        return _Keyword(children[0].rstrip("= "), children[1])

    def colon(self, children: list[Any]) -> Tree:
        return Apply(lambda: slice(None), (), 0)

    def word(self, children: list[Token]) -> Tree:
        return Apply(lambda: children[0][1:-1], (), children[0].start_pos or 0)

    def number(self, children: list[Token]) -> Tree:
        tree = Apply(functools.partial(read_number, children[0]), (), children[0].start_pos or 0)
        self.numbers.add(tree)
        self.ones.update([tree] if children[0] == "1" else [])
        return tree

    def name(self, children: list[Token]) -> Tree:
        (token,) = children
        name = Name(plain_name(token), token.start_pos or 0)
        if self.scope.lookup(name.text) is None:
            if name.text in spellings.function_names() and name.text not in spellings.ALSO_SYMBOLS:
                raise InputError(f"{token} is a function; write {token}(…)", name.at)
            if re.match(r"Σ(_[ijkn]\b|\()", self.text[name.at :]):
                raise InputError("for a sum write sum(…), and for a matrix Sigma", name.at)
            if change := re.match(r"[Δδ]([A-Za-z]|[Α-ω])", self.text[name.at :]):
                other = f"{name.text}_{plain_name(change[1])}"
                raise InputError(
                    f"{change[0]} may be one symbol or a product; write {other} or "
                    f"{token} {change[1]}",
                    name.at,
                )
            is_matrix_letter = len(token) == 1 and token.isupper() and token != "E"
            is_factor = is_matrix_letter or (
                name.text in GREEK and name.text not in spellings.GREEK_FUNCTIONS
            )
            is_applied = _CALL_OF_A_NAME.match(self.text, token.end_pos or 0)
            if is_applied or (self._is_called(token) and not is_factor):
                raise unknown_function(name.text, name.at)
        return name

    def _is_called(self, token: Token) -> bool:
        return self.text.startswith("(", token.end_pos)

    def sum(self, children: list[Any]) -> Tree:
        signs = [(sign != "+", sign.start_pos) for sign in children[1::2]]
        return Apply(
            functools.partial(products.signed_sum, signs), tuple(children[::2]), signs[0][1]
        )

    def product(self, children: list[Any]) -> Tree:
        steps: list[tuple[Callable[[Expr, Expr], Expr], int]] = []
        operands = [children[0]]
        for *sign, operand in self._with_whole_divisors(children[1:]):
            if self.prefixed_calls.get(operands[-1]):
                raise InputError("put the function's argument in brackets", _start(operands[-1]))
            if sign == ["\\"] and steps and self.text[steps[-1][1]] != "*":
                raise InputError("put the matrix before the \\ in brackets", sign[0].start_pos)
            if sign == ["/"] and operands[-1] in self.transposes and self._may_be_a_matrix(operand):
                advice = f"for MATLAB's division write inv({operand.text}), or declare the scalar"
                raise InputError(advice, operand.at)
            if not sign and operand in self.ones:
                operand = Name("1", _start(operand), "ones")
            if sign and steps and steps[-1][0] is OPERATIONS["/"]:
                steps[-1] = products.before_factor, steps[-1][1]
            operation = OPERATIONS[sign[0]] if sign else product
            if sign == ["*"]:
                operation = products.star_beside_at if "@" in self.text else operation
                for name in (*names_in(operands[-1]), *names_in(operand)):
                    name.is_starred = True
            elif sign and sign[0] in (".*", "./", "∘", "⊙", "⊗", "@", "\\"):
                with_role(operands[-1], "matrix")
                with_role(operand, "matrix")
            elif sign and sign[0] in "·⋅×":
                pair = [t for t in (operands[-1], operand) if isinstance(t, Name)]
                for name in pair if all(n.text not in USUAL_SCALARS for n in pair) else ():
                    with_role(name, "matrix" if pair[1:] else "value")
            elif not sign and operands[-1] in self.prefixed_calls:
                operation = products.after_logarithm
            elif not sign and steps and steps[-1][0] is OPERATIONS["/"]:
                operation = self._after_divisor(steps[-1][1], operand)
            if operation is product:
                left = operands[-1]
                products.mark_applied(left, operand, left in self.transposes, self.scope)
            steps.append((operation, sign[0].start_pos if sign else _start(operand)))
            operands.append(operand)
        return Apply(functools.partial(products.fold, steps), tuple(operands), _start(children[0]))

    def _may_be_a_matrix(self, tree: Tree) -> bool:
        is_capital = isinstance(tree, Name) and tree.text[0].isupper() and tree.text != "N"
        return is_capital and self.scope.lookup(getattr(tree, "text", "")) is None

    def _with_whole_divisors(self, operations: list[Any]) -> list[Any]:
        """In x' A x / x' x, the divisor is the product that the row begins."""
        for k, (*sign, divisor) in enumerate(operations):
            rest = list(itertools.takewhile(lambda o: len(o) == 1, operations[k + 1 :]))
            if sign == ["/"] and divisor in self.transposes and rest:
                later = self._with_whole_divisors(operations[k + 1 + len(rest) :])
                return [*operations[:k], [*sign, self.product([divisor, *rest])], *later]
        return operations

    def _after_divisor(self, slash: int, factor: Tree) -> Callable[[Expr, Expr], Expr]:
        is_of_one = bool(re.search(r"(?<![\w.^])1 *$", self.text[:slash]))
        glued = re.match(r"/ *[0-9.]+(?![0-9.]|norm|log|tr|sum)[\w(]", self.text[slash:])
        if glued and not (is_of_one and glued[0].endswith("(")):
            return products.after_divisor(factor, "scalar")
        return products.after_divisor(factor, "norm" if is_of_one else "letter")

    def bars(self, children: list[Any]) -> Tree:
        opening, inside, _ = children
        tree = spellings.barred(inside, opening.start_pos)
        self.barred[tree] = inside
        return tree

    def norm(self, children: list[Any]) -> Tree:
        opening, inside, closing = children
        mark = plain_name(closing.lstrip("\ue003\ue005")).lstrip("_").strip("{}")
        if re.match(r"[0-9]|[FT]\b", self.text[closing.end_pos :]):
            raise InputError("write an order as in ||x||_2, and a power with ^", closing.end_pos)
        order: Tree | None = None
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", mark):
            order = read_number(mark)
        elif mark.isidentifier() and mark not in spellings.ORDERS:
            order = Name(mark, closing.start_pos)
        return spellings.normed(inside, mark, order, opening.start_pos)

    def inner(self, children: list[Any]) -> Tree:
        pair = tuple(with_role(child, "matrix") for child in children)
        return Apply(spellings.inner, pair, _start(pair[0]))

    def applied(self, children: list[Any]) -> Tree:
        token, arguments = children
        name = plain_name(token)
        formula, parameters = self.scope.names[name], self.scope.parameters_of(name)
        if len(arguments) != len(parameters):
            own = ", ".join(map(str, parameters))
            raise InputError(
                f"{name} is a function of {own}; for a product write {name} * (…)", token.start_pos
            )
        at = functools.partial(spellings.applied, formula, parameters)
        return Apply(at, tuple(arguments), token.start_pos)

    def signed(self, children: list[Any]) -> Tree:
        sign, operand = children
        return operand if sign == "+" else Apply(Expr.__neg__, (operand,), sign.start_pos)

    def power(self, children: list[Any]) -> Tree:
        base, sign, exponent = children
        if isinstance(base, Name) and base.text == "e" and self.scope.lookup("e") is None:
            return Apply(self._power_of_e, (exponent,), base.at)
        if sign == ".^" and base in self.numbers:
            return Apply(spellings.exponential, (base, exponent), sign.start_pos)
        if base in self.barred and sign != ".^":
            base = spellings.barred(self.barred[base], _start(base), is_raised=True)
        if isinstance(exponent, Name) and self.scope.lookup(exponent.text) is None:
            text = exponent.text
            is_glued = text[0] == "T" and text[1:] and text not in GREEK
            if self.text[sign.end_pos :].startswith(("(i)", "(j)", "(k)", "(t)")):
                raise InputError(f"for a member write x[{text}], and declare a family", exponent.at)
            if text in ("t", "T", "H", "top", "dagger") or is_glued:
                spelt = f"^T {text[1:]}" if is_glued else "^T"
                advice = f"for a transpose write {spelt}; for a power, declare {text}"
                raise InputError(advice, exponent.at)
        if root := re.match(r"(-?1/[0-9]+)(?![0-9.])", self.text[sign.end_pos :]):
            raise InputError(
                f"for a root write {sign}({root[1]}), and else put a space before the slash",
                sign.start_pos,
            )
        build = language.hadamard_power if sign == ".^" else Expr.__pow__
        return Apply(build, (base, with_role(exponent, "scalar")), sign.start_pos)

    def transpose(self, children: list[Any]) -> Tree:
        operand, mark = children
        operand = Name("1", _start(operand), "ones") if operand in self.ones else operand
        with_role(operand, "matrix")
        if "-" in mark or "⁻" in mark:
            operand = Apply(language.inv, (operand,), mark.start_pos)
        is_raised, is_prime = self.text[mark.start_pos] == "^", mark in ("'", "’", "′")
        may_be_power = is_raised and getattr(self.scope.lookup("T"), "is_scalar", False)

        def transposed(value: Expr) -> Expr:
            if may_be_power and value.is_scalar and not isinstance(value, ex.MatMul):
                raise InputError(f"for a power write {value}**T, and for a transpose {value}'")
            is_compound = isinstance(value, ex.Pow | ex.Add | ex.Mul | ex.Operator)
            if is_prime and is_compound and all(part.is_scalar for part in ex.nodes(value)):
                raise Ambiguous("a prime on a number may be a derivative; write grad(f, x)")
            if isinstance(value, ex.Pi):
                raise InputError("pi is the number π; for a vector, declare it")
            return value.T

        self.transposes.add(tree := Apply(transposed, (operand,), mark.start_pos))
        return tree

    def superscript(self, children: list[Any]) -> Tree:
        base, digits = children
        exponent = read_number(digits.translate(_SUPERSCRIPTS))
        return Apply(Expr.__pow__, (base, exponent), digits.start_pos)

    def subscript(self, children: list[Any]) -> Tree:
        target, keys = children
        indices = [with_role(key, "index") for key in keys]
        return Apply(_subscript, (with_role(target, "matrix"), *indices), _start(target))

    def block_of(self, children: list[Any]) -> Tree:
        whole, label = children

        def pick(matrix: Expr) -> Expr:
            block = self.scope.block(ex.as_expr(matrix), label[1:-1])
            if block is None:
                raise InputError(
                    f"no declared split gives a {ex.describe(matrix)} the block {label}"
                )
            return block

        return Apply(pick, (whole,), label.start_pos)

    def prefixed(self, children: list[Any]) -> Tree:
        """log det(S)^2 is the logarithm of the square, as log x^2 is."""
        tree = self.call([children[0], children[1:]])
        self.prefixed_calls[tree] = not re.match(
            r" *([|‖]|\w+ *[(|])", self.text[children[0].end_pos :]
        )
        return tree

    def _power_of_e(self, exponent: Expr) -> Expr:
        if spellings.may_be_square(exponent) and not _BY_ENTRIES.search(self.text):
            return ex.FUNCTIONS["expm"](exponent)
        return self._undotted("exp", exponent)

    def _undotted(self, name: str, operand: Expr) -> Expr:
        call = ex.FUNCTIONS[name](operand)
        self.scope.undotted.add(call)
        return call

    def call(self, children: list[Any]) -> Tree:
        token, given = children
        arguments = [each for each in given if not isinstance(each, _Keyword)]
        options = dict(each for each in given if isinstance(each, _Keyword))
        name = language.aliases().get(token.rstrip("."), token.rstrip("."))
        if plain_name(name) in language.ALSO_DENSITIES and arguments[1:]:
            name = f"{plain_name(name)}_density"
        function = ex.FUNCTIONS.get(name) or spellings.FUNCTIONS[name]
        record = language.record_of(name)
        if token.endswith(".") and not (record and record.is_entrywise):
            raise InputError(f"{name} does not act entry by entry; drop the dot", token.start_pos)
        if name == "tr" and _NARROW_TRACE.match(self.text, token.end_pos):
            raise InputError(
                "the trace may take more than its bracket; put all that it takes in one bracket, "
                "or write * after it",
                token.start_pos,
            )
        arguments += [options.pop("ord")] if "ord" in options else []
        if not language.takes(function, len(arguments), *options):
            what = " and ".join([f"{len(arguments)} arguments", *options])
            raise InputError(f"{token} cannot take {what}", token.start_pos)
        if name == "norm" and getattr(arguments[-1], "text", "") in ("inf", "Inf"):
            arguments[-1] = Apply(lambda: "inf", (), 0)
        elif name in spellings.REDUCTIONS[:2] and arguments[1:] and arguments[1] in self.numbers:
            raise InputError(
                f"MATLAB and NumPy count axes differently; write {name}(X, axis=0) to go down each "
                "column, or axis=1 to go along each row",
                token.start_pos,
            )
        elif name in ("sum", "prod", "entries") and arguments[1:]:
            _refuse_flat_member(arguments[0], arguments[1], self.scope)
        elif name in ("sum", "mean") and arguments[0] in self.barred:
            arguments[0] = Apply(language.abs, (self.barred[arguments[0]],), token.start_pos)
        spellings.mark_arguments(name, arguments)
        if language.is_also_of_matrices(name) and not token.endswith("."):
            function = functools.partial(self._undotted, name)
        is_reduction = name in spellings.REDUCTIONS and not (options or arguments[1:])
        if is_reduction and self.reductions.get(arguments[0]) != name:
            function = functools.partial(spellings.reduced, str(token), function)
        build = functools.partial(spellings.call, function, [*options])
        tree = Apply(build, (*arguments, *options.values()), token.start_pos)
        self.reductions.update({tree: name} if is_reduction else {})
        return tree


class _Keyword(NamedTuple):
    name: str
    value: Tree


def _subscript(target: Expr, *keys: Any) -> Expr:
    """An axis's own size picks its last entry, as in u[T]."""
    sizes = [target.count] if isinstance(target, ex.Family) else target.shape
    own = [size if str(size) == str(key) else key for key, size in zip(keys, sizes, strict=False)]
    return ex.subscript(target, *own, *keys[len(own) :])


def _refuse_flat_member(term: Tree, index: Tree, scope: Scope) -> None:
    """An undeclared x_i would be one symbol, the same in every term."""
    for name in names_in(term) if isinstance(index, Name) else ():
        stem, _, subscript = name.text.rpartition("_")
        if stem and subscript == getattr(index, "text", "") and scope.lookup(name.text) is None:
            advice = (
                f"write {stem}[{subscript}], and declare `{stem}: vector(D)[N]` or `{stem}: "
                "scalar[N]`"
            )
            raise InputError(f"for a member of a family, {advice}", name.at)


def _start(tree: Tree) -> int:
    return 0 if isinstance(tree, Expr) else tree.at
