"""To and from SymPy's own scalar and matrix expressions. A record names its own class there."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import sympy
from sympy.matrices import expressions as matrices
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from gaussderiv import expressions as ex
from gaussderiv.errors import InputError
from gaussderiv.expressions import FUNCTIONS, OPERATORS, Expr

_FROM: dict[Any, Callable[..., Expr]] = {
    **dict.fromkeys([sympy.Add, matrices.MatAdd], ex.add),
    **dict.fromkeys([sympy.Mul, matrices.MatMul], ex.mul),
    **dict.fromkeys([sympy.Pow, matrices.MatPow], ex.power),
    **dict.fromkeys([matrices.Transpose, matrices.Adjoint], ex.Transpose),
    matrices.Inverse: lambda matrix, *_: ex.power(matrix, ex.MINUS_ONE),
    matrices.HadamardProduct: lambda *factors: FUNCTIONS["hadamard"](*factors),
    matrices.HadamardPower: ex.HadamardPower,
}


def _record_of(call: Any, argument: Any) -> type[Expr]:
    """For SymPy's function of one argument, which of a matrix is the matrix function."""
    if argument.is_Matrix:
        found = [record for record in OPERATORS if getattr(record, "scalar", None) is type(call)]
    else:
        known = [record for record in OPERATORS if record.is_entrywise]
        found = [record for record in known if record.stock is type(call)]
        found = found or [record for record in known if record.stock(argument) == call]
    if not found:
        what = type(call).__name__ + " of a matrix" * argument.is_Matrix
        raise InputError(f"SymPy's {what} is not in the formula language")
    return found[0]


def from_sympy(expr: Any) -> Expr:
    """Our form of a stock expression. Symbols that give a shape or are integers become sizes."""
    shaped = expr.atoms(matrices.MatrixSymbol, matrices.Identity)
    size_symbols = {s for matrix in shaped for size in matrix.shape for s in size.free_symbols}

    def convert(node: Any) -> Expr:
        if isinstance(node, matrices.MatrixSymbol):
            rows, cols = (ex.as_size(convert(size)) for size in node.shape)
            return ex.symbol(node.name, rows, cols)
        if isinstance(node, sympy.Symbol):
            if node in size_symbols or node.is_integer:
                return ex.Size(node.name)
            return ex.symbol(node.name, structure="positive" if node.is_positive else "general")
        if isinstance(node, sympy.Number):
            return ex.Num(node.p, node.q) if node.is_Rational else ex.as_expr(float(node))
        if node is sympy.pi:
            return ex.Pi()
        if isinstance(node, sympy.MatrixBase | matrices.BlockMatrix):
            grid = node.blocks if isinstance(node, matrices.BlockMatrix) else node
            return FUNCTIONS["block"]([[convert(cell) for cell in row] for row in grid.tolist()])
        if isinstance(node, matrices.matexpr.MatrixElement):
            whole = convert(node.parent)
            return whole if whole.is_scalar else whole[convert(node.i + 1), convert(node.j + 1)]
        if isinstance(node, ElementwiseApplyFunction):
            same = (r for r in OPERATORS if r.is_entrywise and _is_same(r.stock, node.function))
            if record := next(same, None):
                return record(convert(node.expr))
        if isinstance(node, sympy.Function | sympy.Max):
            argument = next((a for a in node.args if a.free_symbols), node.args[-1])
            return _record_of(node, argument)(convert(argument))
        if isinstance(node, sympy.Derivative):
            parts = map(convert, (node.expr, *node.variables))
            return functools.reduce(FUNCTIONS["grad"], parts)
        return _operation(node)(*map(convert, node.args))

    return convert(expr)


def _is_same(function: Any, other: Any) -> bool:
    return bool(function(*other.variables) == other.expr)


def _operation(node: Any) -> Callable[..., Expr]:
    if type(node) in _FROM:
        return _FROM[type(node)]
    for record in (record for record in OPERATORS if record.stock is type(node)):
        if len(record.linear_in) > 1:  # SymPy's products take any number of factors
            return lambda *factors: functools.reduce(record.of, factors)
        return FUNCTIONS[record.name]
    if isinstance(node, sympy.Sum):
        raise InputError("an entry of a SymPy product is a Sum; pass the 1×1 matrix itself")
    raise InputError(f"SymPy's {type(node).__name__} is not in the formula language")


def _matrix(value: Any) -> Any:
    return value if value.is_Matrix else value * matrices.Identity(1)


_TO: dict[type, Callable[..., Any]] = {
    ex.Pi: lambda: sympy.pi,
    ex.Named: lambda definition: definition,
    ex.Entry: lambda matrix, i, j: matrix[i - 1, j - 1],
    ex.Mul: lambda *factors: functools.reduce(operator.mul, factors),
    ex.MatMul: matrices.MatMul,
    ex.Pow: operator.pow,
    ex.Transpose: lambda value: matrices.Transpose(value) if value.is_Matrix else value,
    ex.Inverse: matrices.Inverse,
    ex.Hadamard: lambda *factors: matrices.HadamardProduct(*map(_matrix, factors)),
    ex.HadamardPower: matrices.hadamard_power,
}


def to_sympy(expr: Expr) -> Any:
    """The stock SymPy form. Definitions are written out, and declared structure is lost."""

    @functools.cache
    def convert(node: Expr) -> Any:
        result = build(node)
        return matrices.Trace(result) if node.is_scalar and result.is_Matrix else result

    def build(node: Expr) -> Any:
        match node:
            case ex.Num(value):
                return sympy.Rational(value)
            case ex.Size() | ex.Part() | ex.Index():
                return sympy.Symbol(node.name)
            case ex.Symbol() | ex.Direction():
                if not node.is_scalar:
                    return matrices.MatrixSymbol(str(node), *map(convert, node.shape))
                return sympy.Symbol(str(node), positive=ex.is_positive(node) or None)
            case ex.Add(terms):
                filler = 1 if node.is_scalar else matrices.OneMatrix(*map(convert, node.shape))
                spread = [convert(t) * filler if t.is_scalar else convert(t) for t in terms]
                return functools.reduce(operator.add, spread)
            case ex.BlockMatrix(grid):
                return matrices.BlockMatrix([[_matrix(convert(c)) for c in row] for row in grid])
            case ex.Operator(operand) if node.is_entrywise:
                value = convert(operand)
                return value.applyfunc(node.stock) if value.is_Matrix else node.stock(value)
            case ex.Operator() if node.stock:
                parts = [convert(child) for child in node.args]
                count = len(node.operands)
                return node.stock(*map(_matrix, parts[:count]), *parts[count:])
            case ex.Operator() if node.definition:
                return convert(node.definition)
        if type(node) not in _TO:
            raise InputError(f"stock SymPy has no matrix expression for {node}")
        return _TO[type(node)](*map(convert, node.args))

    return convert(expr)
