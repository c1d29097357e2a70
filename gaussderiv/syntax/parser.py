"""Parses typed text into trees. The text is never run."""

from __future__ import annotations

import difflib
import functools
import itertools
import re
from collections.abc import Callable
from fractions import Fraction
from importlib import resources
from typing import Any, NamedTuple

import lark
from lark import Token

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr, Role
from gaussderiv.expressions.names import GREEK, plain_name
from gaussderiv.operators import language
from gaussderiv.syntax.inference import SURE_SCALARS, USUAL_SCALARS
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Apply, Name, Tree, names_in, with_role

_TAKE_SCALARS_TOO = {
    "grad",
    "differential",
    "integral",
    "expect",
    "inv",
    "at",
    "jacobian",
    "hessian",
}
_ALSO_SYMBOLS = ("gamma", "step", "mean", "at", "max", "min", "adj")
_GREEK_FUNCTIONS = ("sigma", "phi", "psi", "gamma", "zeta", "Gamma")
_CALL_OF_A_NAME = re.compile(r" *\( *[^\W\d]\w* *\)")  # nobody brackets one factor
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_HINTS = {
    "|": "write det(A) or norm(x)",
    "‖": "write norm(x)",
    "\\": "for a solve write inv(A) b, and put LaTeX in a .tex file to check it",
    "=": "a formula has no '='",
    **dict.fromkeys("∇∂", "write a derivative as grad(f, x)"),
    **dict.fromkeys("<>≠≤≥≈", "only equalities are checked; an inner product is x' y"),
    ".": "write formulas without np. and without methods other than .T",
    ":": "separate declarations with ;",
    ",": "give one formula, or separate declarations with ;",
}


def _function_names() -> tuple[str, ...]:
    return *ex.FUNCTIONS, *language.aliases(), "transpose"


@functools.cache
def _parser(functions: tuple[str, ...]) -> lark.Lark:
    names = "|".join(sorted(functions, key=len, reverse=True))
    grammar = resources.files(__package__).joinpath("formula.lark").read_text("utf-8")
    grammar += (
        f"FUNCTION.2: /({names})(\\.(?=\\()|(?= *\\())/\nPREFIX.2: /(log|ln)(?= +({names}) *\\()/\n"
    )
    return lark.Lark(grammar, parser="lalr", start=["formula", "claim", "declarations"])


def _shadowed(text: str, scope: Scope) -> set[str]:
    """The functions whose names are symbols here: declared, or used without a bracket."""
    return {n for n in _ALSO_SYMBOLS if n in scope.names or re.search(rf"\b{n}\b(?!\.?\()", text)}


def parse(text: str, start: str, scope: Scope) -> Any:
    """A tree, the sides and signs of a claim, or raw declarations, by the start symbol."""
    limits.require(len(text), limits.FORMULA_LENGTH, "the length of the text")
    levels = itertools.accumulate((c in "([{") - (c in ")]}") for c in text)
    limits.require(max(levels, default=0), limits.NESTING, "the nesting of brackets")
    flat = text if start == "declarations" else text.replace("\n", " ")
    shadowed = _shadowed(text, scope) & {*re.findall(r"(\w+) *\(", text)}
    parser = _parser(tuple(name for name in _function_names() if name not in shadowed))
    functions = {name for name in scope.names if scope.parameters_of(name)}
    functions.update(
        re.findall(r"(\w+)\([^()]*\)(?=[^;\n=]*:| *:?=)", text) if start == "declarations" else ()
    )
    try:
        reading, token, is_head = (
            parser.parse_interactive(flat, start=start),
            None,
            start == "declarations",
        )
        for token in reading.iter_parse():
            is_head = token.type == "_SEPARATOR" or (is_head and token.type != "DEFINE")
            if token.type == "NAME" and not is_head and plain_name(token) in functions:
                token.type = "APPLIED" if flat.startswith("(", token.end_pos) else "NAME"
        return reading.feed_eof(token)  # type: ignore[no-untyped-call]
    except lark.UnexpectedInput as error:
        raise _syntax_error(text, start, error) from None


def _syntax_error(text: str, start: str, error: lark.UnexpectedInput) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        if not text.strip():
            return InputError("the formula is empty")
        if text.count("(") > text.count(")"):
            return InputError("a bracket is not closed", len(text))
        if start == "claim" and "=" not in text:
            return InputError("a claim needs an '=' between its two sides", len(text))
        return InputError("the text ends too early", len(text))
    at = error.pos_in_stream or 0
    found = str(token) if token is not None else text[at]
    called = re.search(r"(\w+)\((?:[^()]|\([^()]*\))*$", text[max(at - 200, 0) : at])
    if called and start != "declarations" and called[1] not in _function_names():
        return _unknown_function(called[1], max(at - 200, 0) + called.start())
    hint = _HINTS.get(found) if start == "formula" or found != "=" else None
    if text.count("(", 0, at) > text.count(")", 0, at) and found == "=":
        hint = "a bracket is not closed"
    return InputError(f"unexpected {found!r}" + (f"; {hint}" if hint else ""), at)


def _unknown_function(name: str, at: int) -> InputError:
    near = difflib.get_close_matches(name, _function_names(), n=1, cutoff=0.75)
    if near and name not in GREEK and name.isalpha():
        advice = f"did you mean {near[0]}?"
    elif name[1:] and name not in GREEK:
        advice = f"the functions are {', '.join(sorted(ex.FUNCTIONS))}"
    else:
        meant = {"sigma": "sigmoid(…)", "gamma": "gamma(…)", "psi": "digamma(…)"}
        meant |= {"E": "expect(…)", "N": "normal(x, mu, Sigma)"}
        other = meant.get(name.lower() if name == "Gamma" else name)
        advice = f"for a product, write {name} * (…)" + (f", or else {other}" if other else "")
    return InputError(f"unknown function {name}; {advice}", at)


def read_number(text: str) -> Expr:
    mantissa, _, exponent = text.lower().partition("e")
    digits = len(mantissa) + (abs(int(exponent[:8])) if exponent else 0)
    limits.require(3 * digits, limits.NUMBER_BITS, "a number's bit length")
    return ex.HALF if text == "½" else ex.number(Fraction(text))


def product(left: Expr, right: Expr) -> Expr:
    """Juxtaposition: the matrix product, or a scalar multiple."""
    return left @ right


def dotted(left: Expr, right: Expr) -> Expr:
    """Between two vectors, a dot is the inner product."""
    return left.T @ right if left.is_column and right.is_column else left @ right


def crossed(left: Expr, right: Expr) -> Expr:
    if left.is_column and right.is_column:
        raise InputError("× between vectors may be the cross product, which is not in the language")
    return left @ right


def _before_factor(left: Expr, right: Expr) -> Expr:
    if right.is_row:
        raise InputError(f"only {right} stands under the slash; bracket the whole divisor")
    return left / right


def _after_logarithm(left: Expr, right: Expr) -> Expr:
    if right.is_scalar:
        raise InputError(f"{right} may stand inside the logarithm; write log(a * b) or log(a) * b")
    return left @ right


def _hadamard(left: Expr, right: Expr) -> Expr:
    if left.is_scalar or right.is_scalar:
        return left * right
    return ex.Hadamard(*(left.args if isinstance(left, ex.Hadamard) else (left,)), right)


def _star_beside_at(left: Expr, right: Expr) -> Expr:
    if not (left.is_scalar or right.is_scalar):
        raise InputError(
            f"* between a {ex.describe(left)} and a {ex.describe(right)} is ambiguous in a formula "
            "that uses @; write @ for the matrix product or hadamard(…) for entry by entry"
        )
    return left * right


OPERATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    **dict.fromkeys("*@", product),
    **dict.fromkeys("·⋅", dotted),
    "×": crossed,
    **dict.fromkeys((".*", "∘", "⊙"), _hadamard),
    "/": lambda left, right: left / right,
    "./": lambda left, right: _hadamard(left, ex.HadamardPower(right, ex.MINUS_ONE)),
    "⊗": language.kron,
}


def fold(steps: list[tuple[Callable[[Expr, Expr], Expr], int]], *operands: Expr) -> Expr:
    """Applies operations from left to right. An error points at the operation's own place."""
    result = operands[0]
    for (operation, at), operand in zip(steps, operands[1:], strict=True):
        try:
            result = operation(result, operand)
        except InputError as error:
            error.at = at
            raise
    return result


def signed_sum(signs: list[tuple[bool, int]], *terms: Expr) -> Expr:
    """A flat sum in one go. `signs` has, for each later term, whether it is negated and where."""
    signed = [-t if negated else t for (negated, _), t in zip(signs, terms[1:], strict=True)]
    try:
        return ex.Add(*ex.terms_of(ex.as_expr(terms[0])), *map(ex.as_expr, signed))
    except ex.ShapeError:
        return fold([(Expr.__add__, at) for _, at in signs], terms[0], *signed)


class TreeBuilder(lark.visitors.Transformer_NonRecursive[Token, Any]):
    """From Lark's parse tree to our tree."""

    def __init__(self, text: str, scope: Scope) -> None:
        super().__init__(visit_tokens=False)
        self.text, self.scope = text, scope
        self.prefixed_calls: set[Tree] = set()
        self.transposes: set[Tree] = set()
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
        self.ones.update([tree] if children[0] == "1" else [])
        return tree

    def name(self, children: list[Token]) -> Tree:
        (token,) = children
        name = Name(plain_name(token), token.start_pos or 0)
        if self.scope.lookup(name.text) is None:
            if name.text in _function_names() and name.text not in _ALSO_SYMBOLS:
                raise InputError(f"{token} is a function; write {token}(…)", name.at)
            if re.match(r"Σ(_[ijkn]\b|\()", self.text[name.at :]):
                raise InputError("for a sum write sum(…), and for a matrix Sigma", name.at)
            is_matrix_letter = len(token) == 1 and token.isupper() and token != "E"
            is_factor = is_matrix_letter or (
                name.text in GREEK and name.text not in _GREEK_FUNCTIONS
            )
            is_applied = _CALL_OF_A_NAME.match(self.text, token.end_pos or 0)
            if is_applied or (self._is_called(token) and not is_factor):
                raise _unknown_function(name.text, name.at)
        return name

    def _is_called(self, token: Token) -> bool:
        return self.text.startswith("(", token.end_pos)

    def sum(self, children: list[Any]) -> Tree:
        signs = [(sign != "+", sign.start_pos) for sign in children[1::2]]
        return Apply(functools.partial(signed_sum, signs), tuple(children[::2]), signs[0][1])

    def product(self, children: list[Any]) -> Tree:
        steps: list[tuple[Callable[[Expr, Expr], Expr], int]] = []
        operands = [children[0]]
        for *sign, operand in self._with_whole_divisors(children[1:]):
            if not sign and operand in self.ones:
                operand = Name("1", _start(operand), "ones")
            if sign and steps and steps[-1][0] is OPERATIONS["/"]:
                steps[-1] = _before_factor, steps[-1][1]
            operation = OPERATIONS[sign[0]] if sign else product
            if sign == ["*"]:
                operation = _star_beside_at if "@" in self.text else operation
                for name in (*names_in(operands[-1]), *names_in(operand)):
                    name.is_starred = True
            elif sign and sign[0] in (".*", "./", "∘", "⊙", "⊗", "@"):
                with_role(operands[-1], "matrix")
                with_role(operand, "matrix")
            elif sign and sign[0] in "·⋅×":
                pair = [t for t in (operands[-1], operand) if isinstance(t, Name)]
                for name in pair if all(n.text not in USUAL_SCALARS for n in pair) else ():
                    with_role(name, "matrix" if pair[1:] else "value")
            elif not sign and operands[-1] in self.prefixed_calls:
                operation = _after_logarithm
            elif not sign and steps and steps[-1][0] is OPERATIONS["/"]:
                operation = self._after_divisor(steps[-1][1], operand)
            if operation is product and self._is_applied_to(operands[-1], operand):
                with_role(operand, "matrix")
            steps.append((operation, sign[0].start_pos if sign else _start(operand)))
            operands.append(operand)
        return Apply(functools.partial(fold, steps), tuple(operands), _start(children[0]))

    def _with_whole_divisors(self, operations: list[Any]) -> list[Any]:
        """In x' A x / x' x, the divisor is the product that the row begins."""
        for k, (*sign, divisor) in enumerate(operations):
            rest = list(itertools.takewhile(lambda o: len(o) == 1, operations[k + 1 :]))
            if sign == ["/"] and divisor in self.transposes and rest:
                later = self._with_whole_divisors(operations[k + 1 + len(rest) :])
                return [*operations[:k], [*sign, self.product([divisor, *rest])], *later]
        return operations

    def _is_applied_to(self, left: Tree, right: Tree) -> bool:
        """A scalar is written in front of a matrix, so the x of A x and of a' x is none."""
        if left in self.transposes and isinstance(right, Name):
            return right.text not in SURE_SCALARS
        if not (isinstance(left, Name) and isinstance(right, Name)):
            return False
        known = self.scope.lookup(left.text)
        is_matrix = not known.is_scalar if known else left.text[0].isupper()
        is_size = known is None and left.text in ("N", "I")
        return is_matrix and not is_size and right.text not in USUAL_SCALARS

    def _after_divisor(self, slash: int, factor: Tree) -> Callable[[Expr, Expr], Expr]:
        """In a/2s^2 the s may be under the slash; in 1/2 x and in D/2 log(2 pi) it is not."""
        is_of_one = re.search(r"(?<![\w.^])1 *$", self.text[:slash])
        is_glued = re.match(r"/ *[0-9.]+(?![0-9.]|norm|log|tr|sum)[\w(]", self.text[slash:])
        is_bracket = is_glued and is_glued[0].endswith("(")

        def multiply(left: Expr, right: Expr) -> Expr:
            base = right.operand if isinstance(right, ex.Pow) else right
            is_letter = base.is_variable or isinstance(base, ex.Pi | ex.Named)
            is_doubtful = (is_glued and not is_bracket) if is_of_one else (is_glued or is_letter)
            if right.is_scalar and is_doubtful:
                raise InputError(
                    f"{right} may stand under the slash; write a / (b * {right}) or "
                    f"(a / b) * {right}"
                )
            return left @ right

        return multiply

    def applied(self, children: list[Any]) -> Tree:
        """An unknown function or a definition with arguments, at its own or at others."""
        token, arguments = children
        name = plain_name(token)
        formula, parameters = self.scope.names[name], self.scope.parameters_of(name)
        if len(arguments) != len(parameters):
            own = ", ".join(map(str, parameters))
            raise InputError(
                f"{name} is a function of {own}; for a product write {name} * (…)", token.start_pos
            )

        def at(*values: Expr) -> Expr:
            pairs = dict(zip(parameters, map(ex.as_expr, values), strict=True))
            is_own = values == parameters or not isinstance(formula, ex.Named)
            return language.at(
                formula if is_own else formula.operand, *itertools.chain(*pairs.items())
            )

        return Apply(at, tuple(arguments), token.start_pos)

    def signed(self, children: list[Any]) -> Tree:
        sign, operand = children
        return operand if sign == "+" else Apply(Expr.__neg__, (operand,), sign.start_pos)

    def power(self, children: list[Any]) -> Tree:
        base, sign, exponent = children
        if isinstance(base, Name) and base.text == "e" and self.scope.lookup("e") is None:
            return Apply(functools.partial(self._undotted, "exp"), (exponent,), base.at)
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
        may_be_power = "^" in mark and getattr(self.scope.lookup("T"), "is_scalar", False)

        def transposed(value: Expr) -> Expr:
            if may_be_power and value.is_scalar and not isinstance(value, ex.MatMul):
                raise InputError(f"for a power write {value}**T, and for a transpose {value}'")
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
        return Apply(ex.subscript, (with_role(target, "matrix"), *indices), _start(target))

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
        self.prefixed_calls.add(tree)
        return tree

    def _undotted(self, name: str, operand: Expr) -> Expr:
        call = ex.FUNCTIONS[name](operand)
        self.scope.undotted.add(call)
        return call

    def call(self, children: list[Any]) -> Tree:
        token, given = children
        arguments = [each for each in given if not isinstance(each, _Keyword)]
        options = dict(each for each in given if isinstance(each, _Keyword))
        name = language.aliases().get(token.rstrip("."), token.rstrip("."))
        function = ex.FUNCTIONS.get(name, _transpose)
        record = language.record_of(name)
        if token.endswith(".") and not (record and record.is_entrywise):
            raise InputError(f"{name} does not act entry by entry; drop the dot", token.start_pos)
        arguments += [options.pop("ord")] if "ord" in options else []
        if not language.takes(function, len(arguments), *options):
            what = " and ".join([f"{len(arguments)} arguments", *options])
            raise InputError(f"{token} cannot take {what}", token.start_pos)
        roles: tuple[Role, ...] = record.roles if record else ()
        if name == "norm" and arguments[1:]:
            roles = ("matrix", "scalar")
            if isinstance(arguments[1], Name) and arguments[1].text in ("inf", "Inf"):
                arguments[1] = Apply(lambda: "inf", (), 0)
        elif name in ("sum", "prod", "entries") and arguments[1:]:
            roles = ("value", "index", "size", "index" if name == "entries" else "size", "size")
            _refuse_flat_member(arguments[0], arguments[1], self.scope)
        elif name == "hadamard_power":
            roles = ("matrix", "scalar")
        elif not roles and name not in _TAKE_SCALARS_TOO:
            roles = tuple("matrix" for _ in arguments)
        for argument, role in zip(arguments, roles, strict=False):
            with_role(argument, role)
        if language.is_also_of_matrices(name) and not token.endswith("."):
            function = functools.partial(self._undotted, name)

        def build(*values: Any) -> Expr:
            count = len(arguments)
            return function(*values[:count], **dict(zip(options, values[count:], strict=True)))

        return Apply(build, (*arguments, *options.values()), token.start_pos)


class _Keyword(NamedTuple):
    name: str
    value: Tree


def _transpose(matrix: Expr) -> Expr:
    return ex.Transpose(matrix)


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
