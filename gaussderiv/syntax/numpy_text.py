"""Reads an expression from NumPy code. It is parsed, and never run.

There, * and ** act entry by entry and indices count from 0. An array with one axis is a column.
"""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import plain_name
from gaussderiv.operators import language as fn
from gaussderiv.syntax import broadcasting, einsum, spellings
from gaussderiv.syntax.broadcasting import after_product, flat
from gaussderiv.syntax.inference import USUAL_VECTORS
from gaussderiv.syntax.parser import read_number, require_modest
from gaussderiv.syntax.products import OPERATIONS, by_entries
from gaussderiv.syntax.tree import Apply, Name, Tree, with_role

_LIBRARY = r"(np|numpy|jnp|jax|scipy|sp|torch|math|linalg|special|LA|la)"
_MODULE = re.compile(rf"{_LIBRARY}(\.(linalg|special|nn|numpy|scipy|functional))*")
_MARK = re.compile(
    rf"\b{_LIBRARY}\.(?!T\b)[a-z]|[\w)\]]\.([a-z]\w+\(|shape\b)|\bslogdet\(|[\[,] *None *[\],]"
)
_LAMBDA = "lambd_"  # in place of the keyword, which is a usual name in a formula
_WITH_AXIS = ("sum", "mean", "logsumexp", "softmax", "log_softmax", "amax", "amin")


def is_numpy(text: str) -> bool:
    return bool(_MARK.search(text))


def _matmul(left: Expr, right: Expr) -> Expr:
    if left.is_column and right.is_row:
        raise InputError("x @ y.T depends on the arrays' axes; write np.outer(x, y) or x @ y")
    if left.is_column and not right.is_scalar:
        row = left.operand if isinstance(left, ex.Transpose) else left.T
        return row @ right if right.is_column else (row @ right).T
    return left @ right


def _with_another_axis(axes: Sequence[int]) -> int:
    if axes[0] == 2:
        raise InputError("only an array with one axis can be given another")
    return axes[0] + 1


def _power(base: Expr, exponent: Expr) -> Expr:
    return base**exponent if base.is_scalar else fn.hadamard_power(base, exponent)


def _variance(array: Expr, *, ddof: Expr = ex.ZERO) -> Expr:
    gaps, count = array - fn.mean(array) * ex.ones_like(array.shape), array.rows * array.cols
    return fn.norm(gaps) ** 2 / (count if ddof is ex.ZERO else count - ddof)


def _picked(target: Expr, *keys: Any) -> Expr:
    """A row has one axis, like any vector. The key −1 picks the last."""
    sizes = [target.count] if isinstance(target, ex.Family) else [*target.shape]
    keys = tuple(sizes[k] if key is ex.MINUS_ONE else key for k, key in enumerate(keys))
    is_matrix = not isinstance(target, ex.Family) and ex.ONE not in target.shape
    part = ex.subscript(target, *keys, *[slice(None)] * (is_matrix and len(keys) == 1))
    return part.T if part.is_row else part


_OPERATORS: dict[type[ast.AST], Callable[..., Expr]] = {
    ast.Add: Expr.__add__,
    ast.Sub: Expr.__sub__,
    ast.Mult: by_entries,
    ast.Div: lambda a, b: a / b if b.is_scalar else OPERATIONS["./"](a, b),
    ast.USub: Expr.__neg__,
    ast.UAdd: ex.as_expr,
}
_FUNCTIONS: dict[str, Callable[..., Expr]] = spellings.FUNCTIONS | {
    **dict.fromkeys(("dot", "matmul", "mm", "mv"), _matmul),
    **dict.fromkeys(("inner", "vdot"), spellings.dot),
    **dict.fromkeys(("power", "pow"), _power),
    "multiply": by_entries,
    "divide": _OPERATORS[ast.Div],
    "square": lambda base: _power(base, ex.TWO),
    "norm_along": lambda matrix, *, axis: fn.sqrt(fn.sum(_power(matrix, ex.TWO), axis=axis)),
    "amax": lambda array, *, axis=None: ex.FUNCTIONS["maximum"](array, axis=axis),
    "amin": lambda array, *, axis=None: ex.FUNCTIONS["minimum"](array, axis=axis),
    "var": _variance,
    "std": lambda array, *, ddof=ex.ZERO: fn.sqrt(_variance(array, ddof=ddof)),
    "matrix_power": Expr.__pow__,
    "logaddexp": lambda first, second: fn.log(fn.exp(first) + fn.exp(second)),
    "len": lambda array: array.count if isinstance(array, ex.Family) else array.rows,
}
_RENAMED = {
    "absolute": "abs", "expit": "sigmoid", "identity": "eye", "cholesky": "chol",
    "matrix_exp": "expm", "clamp": "clip",
}  # fmt: skip


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self.source, self.start = "(" + re.sub(r"\blambda\b", _LAMBDA, text) + ")", start - 1
        self.axes: dict[ast.expr, int] = {}  # as the trees were last built

    def axes_of(self, node: ast.expr, value: Any) -> int:
        has_shape = isinstance(value, Expr) and not isinstance(value, ex.Family)
        return self.axes.get(node, broadcasting.plain_axes(value)) if has_shape else 0

    def counting(
        self, node: ast.expr, operands: Sequence[ast.expr], build: Callable[..., tuple[Any, int]]
    ) -> Callable[..., Any]:
        """`build` gets the operands' numbers of axes first, and gives that of its value too."""

        def counted(*values: Any) -> Any:
            value, self.axes[node] = build([*map(self.axes_of, operands, values)], *values)
            return value

        return counted

    def refusal(self, node: ast.expr, advice: str = "") -> InputError:
        message = f"cannot read {ast.unparse(node)} in NumPy's spelling{advice and '; '}{advice}"
        return InputError(message, self.start + node.col_offset)

    def tree(self, node: ast.expr) -> Tree:
        at = self.start + node.col_offset

        def apply(
            build: Callable[..., Any], *trees: Tree, count: Callable[[list[int]], int] = max
        ) -> Tree:
            operands = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
            counted = self.counting(node, operands, lambda n, *values: (build(*values), count(n)))
            return Apply(counted, trees, at)

        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                typed = ast.get_source_segment(self.source, node) or ""
                return read_number(typed if isinstance(value, float) else str(value))
            case ast.Name(word):
                return Name("lambda" if word == _LAMBDA else plain_name(word), at)
            case ast.BinOp(left, ast.MatMult(), right):
                return apply(_matmul, self.array(left), self.array(right), count=after_product)
            case ast.BinOp(left, ast.Pow(), right):
                return apply(_power, self.tree(left), with_role(self.tree(right), "scalar"))
            case ast.BinOp(left, ast.Div(), ast.Name("N" | "D" | "T" | "K") as count):
                return apply(Expr.__truediv__, self.tree(left), self.tree(count))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                # The w of X * w and the y of x[:, None] - y are broadcast, and no scalars.
                arrays: tuple[str, ...] = USUAL_VECTORS if isinstance(sign, ast.Mult) else ()
                arrays = (*USUAL_VECTORS, "y") if broadcasting.adds_an_axis(node) else arrays
                pair = [
                    (self.array if getattr(n, "id", "") in arrays else self.tree)(n)
                    for n in (left, right)
                ]
                build = functools.partial(broadcasting.combined, _OPERATORS[type(sign)], node)
                counted = self.counting(node, (left, right), lambda n, *v: (build(n, *v), max(n)))
                return Apply(counted, tuple(pair), at)
            case ast.BinOp(op=ast.BitXor()):
                raise self.refusal(node, "for a power write **")
            case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
                return apply(_OPERATORS[type(unary)], self.tree(operand))
            case ast.Attribute(array, "T"):
                return apply(ex.Transpose, self.array(array))
            case ast.Attribute(module, "pi") if _MODULE.fullmatch(ast.unparse(module)):
                return fn.pi
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(0 | 1 as axis)):
                size = (lambda matrix: matrix.cols) if axis else _FUNCTIONS["len"]
                counted = self.counting(node, [array], lambda n, v: (size(flat(v, *n)), 0))
                return Apply(counted, (self.array(array),), at)
            case ast.Subscript(ast.Call(called, [matrix], []), ast.Constant(1)) if ast.unparse(
                called
            ).endswith("slogdet"):
                return Apply(ex.FUNCTIONS["logdet"], (self.array(matrix),), at)
            case ast.Subscript(array) if (added := broadcasting.new_axis(node)) is not None:
                shaped = broadcasting.with_axis(added)
                return apply(shaped, self.array(array), count=_with_another_axis)
            case ast.Subscript(array, keys):
                listed = keys.elts if isinstance(keys, ast.Tuple) else [keys]
                return Apply(_picked, (self.array(array), *map(self.key, listed)), at)
            case ast.Call():
                return self.call(node, at)
        raise self.refusal(node)

    def array(self, node: ast.expr) -> Tree:
        return with_role(self.tree(node), "matrix")

    def key(self, node: ast.expr) -> Tree:
        match node:
            case ast.Slice(None, None, None):
                return Apply(lambda: slice(None), (), 0)
            case ast.Constant(int(position)):
                return ex.number(position + 1)
            case ast.UnaryOp(ast.USub(), ast.Constant(1)):
                return ex.MINUS_ONE
            case ast.Name():
                return with_role(self.tree(node), "index")
        raise self.refusal(node, "an index is a name, a whole number from 0, -1, or :")

    def argument(self, node: ast.expr) -> Tree:
        word = ast.unparse(node).rpartition(".")[2].strip("'")
        is_order = word in spellings.ORDERS and not isinstance(node, ast.Name)
        return Apply(lambda: spellings.ORDERS[word], (), 0) if is_order else self.tree(node)

    def literal(self, node: ast.Call, items: ast.List, at: int) -> Tree:
        """A vector or a matrix, by its entries."""
        is_nested = all(isinstance(row, ast.List) for row in items.elts)
        rows = [
            row.elts if is_nested and isinstance(row, ast.List) else [row] for row in items.elts
        ]
        cells = [with_role(self.tree(cell), "scalar") for row in rows for cell in row]

        def build(*values: Expr) -> Expr:
            if not (values and all(value.is_scalar for value in values)):
                raise self.refusal(node, "its items must be numbers")
            self.axes[node], waiting = 1 + is_nested, iter(values)
            return ex.FUNCTIONS["block"]([[next(waiting) for _ in row] for row in rows])

        return Apply(build, tuple(cells), at)

    def call(self, node: ast.Call, at: int) -> Tree:
        owner, _, word = ast.unparse(node.func).rpartition(".")
        given, options = [*node.args], {each.arg: each.value for each in node.keywords}
        if isinstance(node.func, ast.Attribute) and not _MODULE.fullmatch(owner):
            given.insert(0, node.func.value)  # a method
        name = _RENAMED.get(word) or fn.aliases().get(word, word)
        if word in ("max", "min") and not given[1:]:
            name = f"a{word}"
        if name in ("array", "tensor") and given and isinstance(given[0], ast.List) and not options:
            return self.literal(node, given[0], at)
        if name == "einsum" and given and isinstance(given[0], ast.Constant) and not options:
            build = functools.partial(einsum.contracted, str(given[0].value))
            return Apply(build, tuple(map(self.array, given[1:])), at)
        if broadcasting.keeps_axis(node):
            options.pop("keepdims", options.pop("keepdim", None))
        if name in ("ones", "zeros") and given and isinstance(given[0], ast.Tuple):
            given[:1] = given[0].elts
        if name == "norm" and "axis" in options and not given[1:] and "ord" not in options:
            name = "norm_along"
        if name in _WITH_AXIS and (given[1:2] or "dim" in options):
            options["axis"] = options.pop("dim") if "dim" in options else given.pop(1)
        elif (owner, name) == ("", "sum"):
            options.setdefault("axis", ast.parse("0", mode="eval").body)  # Python's own sum
        given += [options.pop("ord")] if "ord" in options else []
        function = _FUNCTIONS.get(name) or ex.FUNCTIONS.get(name)
        is_another = (
            (word in ("max", "min") and owner and given[1:])
            or (
                word == "cholesky" and not re.match("np|numpy|jnp|torch", owner)
            )  # SciPy's is upper
            or (word in ("var", "std") and not re.fullmatch("np|numpy|jnp", owner))  # ddof differs
            or (word == "norm" and given[1:] and owner and not re.search("linalg|LA|la", owner))
        )
        if is_another or not function or not fn.takes(function, len(given), *map(str, options)):
            raise self.refusal(node, "for log|det| write slogdet(A)[1]" * (word == "slogdet"))
        arguments = [self.argument(each) for each in given]
        if name not in ("power", "pow", "square", "multiply", "divide", "logaddexp"):
            spellings.mark_arguments(name, arguments)
        keeps = broadcasting.keeps_axis(node)

        def called(axes: list[int], *values: Any) -> tuple[Expr, int]:
            keywords = dict(zip(map(str, options), values[len(given) :], strict=True))
            axis = keywords.pop("axis", None)
            bound = functools.partial(function, **keywords)
            if word in ("cholesky", "eigvalsh") and not ex.is_plainly_symmetric(values[0]):
                raise InputError(
                    f"{word} reads only the lower triangle of {values[0]}; declare it as "
                    "symmetric(n) or spd(n), or pass its symmetric part, as (A + A.T) / 2"
                )
            return broadcasting.called(name, bound, keeps, values[: len(given)], axes, axis)

        trees = (*arguments, *map(self.tree, options.values()))
        return Apply(self.counting(node, given, called), trees, at)


def tree_of(text: str, start: int = 0) -> Tree:
    require_modest(text)
    reader = _Reader(text.replace("\n", " "), start)
    try:
        return reader.tree(ast.parse(reader.source, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:
        at = start + min(max((getattr(error, "offset", 0) or 0) - 2, 0), len(text))
        raise InputError("text with NumPy's functions must be one Python expression", at) from None


def sides_of(text: str) -> tuple[list[Tree], list[tuple[str, int]]]:
    """The sides of a claim, and its signs with their places."""
    levels = list(itertools.accumulate((c in "([") - (c in ")]") for c in text))
    signs = [sign for sign in re.finditer("==?", text) if not levels[sign.start()]]
    if not signs:
        raise InputError("a claim needs an '=' between its two sides", len(text))
    starts, ends = [0, *(s.end() for s in signs)], [*(s.start() for s in signs), len(text)]
    sides = [tree_of(text[start:end], start) for start, end in zip(starts, ends, strict=True)]
    return sides, [("=", sign.start()) for sign in signs]
