"""To and from SymPy's own scalar and matrix expressions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import sympy
from sympy.matrices import expressions as matrices
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from gaussderiv.errors import InputError
from gaussderiv.expressions import calculus, core, language, operators, sizes, symbols
from gaussderiv.expressions.core import Expr

_SCALAR_FUNCTIONS: dict[str, Any] = {
    "exp": sympy.exp, "log": sympy.log, "sin": sympy.sin, "cos": sympy.cos, "tanh": sympy.tanh,
    "loggamma": sympy.loggamma, "digamma": sympy.digamma, "trigamma": sympy.trigamma,
    "abs": sympy.Abs, "sign": sympy.sign, "sqrt": sympy.sqrt,
    "sigmoid": lambda u: 1 / (1 + sympy.exp(-u)),
}  # fmt: skip
_FROM: dict[Any, Callable[..., Expr]] = {
    matrices.MatAdd: core.add,
    matrices.MatMul: core.mul,
    matrices.Inverse: lambda matrix, *_: language.inv(matrix),
    matrices.MatPow: core.power,
    matrices.Transpose: core.Transpose,
    matrices.Adjoint: core.Transpose,
    matrices.Trace: language.tr,
    matrices.Determinant: language.det,
    matrices.HadamardProduct: language.hadamard,
    matrices.HadamardPower: language.hadamard_power,
    matrices.KroneckerProduct: lambda *factors: functools.reduce(language.kron, factors),
    matrices.Identity: language.eye,
    matrices.ZeroMatrix: language.zeros,
    matrices.OneMatrix: language.ones,
    matrices.DiagMatrix: language.diag,
    matrices.DiagonalOf: language.diag,
    sympy.Add: core.add,
    sympy.Mul: core.mul,
    sympy.Pow: core.power,
    sympy.Derivative: lambda formula, *variables: functools.reduce(
        language.grad, variables, formula
    ),
    **{function: language.FUNCTIONS[name] for name, function in _SCALAR_FUNCTIONS.items()},
}


def from_sympy(expr: Any) -> Expr:
    """Our form of a stock expression. Symbols that give a shape or are integers become sizes."""
    shaped = expr.atoms(matrices.MatrixSymbol, matrices.Identity)
    size_symbols = {s for matrix in shaped for size in matrix.shape for s in size.free_symbols}

    def convert(node: Any) -> Expr:
        if isinstance(node, Expr):
            return node
        if isinstance(node, matrices.MatrixSymbol):
            return symbols.symbol(node.name, *[sizes.as_size(convert(s)) for s in node.shape])
        if isinstance(node, sympy.Symbol):
            if node in size_symbols or node.is_integer:
                return sizes.Size(node.name)
            return symbols.symbol(
                node.name, structure="positive" if node.is_positive else "general"
            )
        if isinstance(node, sympy.Rational):
            return core.Num(node.p, node.q)
        if isinstance(node, sympy.Float):
            return core.as_expr(float(node))
        if node is sympy.pi:
            return language.pi
        if isinstance(node, sympy.MatrixBase | matrices.BlockMatrix):
            grid = node.blocks if isinstance(node, matrices.BlockMatrix) else node
            return language.block([[convert(cell) for cell in row] for row in grid.tolist()])
        if isinstance(node, matrices.matexpr.MatrixElement):
            whole = convert(node.parent)
            return whole if whole.is_scalar else whole[convert(node.i + 1), convert(node.j + 1)]
        if isinstance(node, ElementwiseApplyFunction):
            for name, function in _SCALAR_FUNCTIONS.items():
                if function(*node.function.variables) == node.function.expr:
                    return language.FUNCTIONS[name](convert(node.expr))
        if isinstance(node, sympy.Function) and any(a.is_Matrix for a in node.args):
            name = type(node).__name__
            raise InputError(
                f"SymPy's {name} of a matrix is the matrix function, which is not in the formula "
                f"language; for entry by entry, write .applyfunc({name})"
            )
        if isinstance(node, sympy.Sum):
            raise InputError("an entry of a SymPy product is a Sum; pass the 1×1 matrix itself")
        if type(node) not in _FROM:
            raise InputError(f"SymPy's {type(node).__name__} is not in the formula language")
        args = (node.expr, *node.variables) if isinstance(node, sympy.Derivative) else node.args
        return _FROM[type(node)](*map(convert, args))

    return convert(expr)


def _matrix(value: Any) -> Any:
    return value if value.is_Matrix else value * matrices.Identity(1)


def _entrywise(name: str, value: Any) -> Any:
    function = _SCALAR_FUNCTIONS[name]
    return value.applyfunc(function) if value.is_Matrix else function(value)


def _total(value: Any) -> Any:
    return matrices.Trace(matrices.OneMatrix(*reversed(_matrix(value).shape)) * value)


def _normal(x: Any, mean: Any, covariance: Any) -> Any:
    r, covariance = _matrix(x - mean), _matrix(covariance)
    scale = (2 * sympy.pi) ** r.rows * matrices.Determinant(covariance)
    return sympy.exp(-matrices.Trace(r.T * matrices.Inverse(covariance) * r) / 2) / sympy.sqrt(
        scale
    )


_TO: dict[type, Callable[..., Any]] = {
    symbols.Pi: lambda: sympy.pi,
    symbols.Named: lambda definition: definition,
    symbols.Entry: lambda matrix, i, j: matrix[i - 1, j - 1],
    core.Mul: lambda *factors: functools.reduce(operator.mul, factors),
    core.MatMul: matrices.MatMul,
    core.Pow: operator.pow,
    core.Transpose: lambda value: matrices.Transpose(value) if value.is_Matrix else value,
    core.Inverse: matrices.Inverse,
    core.Hadamard: lambda *factors: matrices.HadamardProduct(*map(_matrix, factors)),
    core.HadamardPower: matrices.hadamard_power,
    operators.Trace: lambda value: matrices.Trace(_matrix(value)),
    operators.Det: lambda value: matrices.Determinant(_matrix(value)),
    operators.LogDet: lambda value: sympy.log(sympy.Abs(matrices.Determinant(_matrix(value)))),
    operators.Norm: lambda value: sympy.sqrt(matrices.Trace(_matrix(value).T * value)),
    operators.Total: _total,
    operators.LogSumExp: lambda value: sympy.log(_total(_entrywise("exp", value))),
    operators.Softmax: lambda value: _entrywise("exp", value) / _total(_entrywise("exp", value)),
    operators.DiagonalMatrix: matrices.DiagMatrix,
    operators.DiagonalOf: matrices.DiagonalOf,
    operators.Kron: lambda *factors: matrices.KroneckerProduct(*map(_matrix, factors)),
    operators.Eye: matrices.Identity,
    operators.Ones: matrices.OneMatrix,
    operators.Zeros: matrices.ZeroMatrix,
    operators.Normal: _normal,
}


def to_sympy(expr: Expr) -> Any:
    """The stock SymPy form. Definitions are written out, and declared structure is lost."""

    @functools.cache
    def convert(node: Expr) -> Any:
        result = build(node)
        return matrices.Trace(result) if node.is_scalar and result.is_Matrix else result

    def build(node: Expr) -> Any:
        match node:
            case core.Num(value):
                return sympy.Rational(value)
            case sizes.Size() | sizes.Part() | symbols.Index():
                return sympy.Symbol(node.name)
            case symbols.Symbol() | calculus.Direction():
                if not node.is_scalar:
                    return matrices.MatrixSymbol(str(node), *map(convert, node.shape))
                return sympy.Symbol(str(node), positive=node.data[1:] == ("positive",) or None)
            case core.Add(terms):
                filler = 1 if node.is_scalar else matrices.OneMatrix(*map(convert, node.shape))
                spread = [convert(t) * filler if t.is_scalar else convert(t) for t in terms]
                return functools.reduce(operator.add, spread)
            case operators.Elementwise(name, operand):
                return _entrywise(name, convert(operand))
            case operators.BlockMatrix(grid):
                return matrices.BlockMatrix([[_matrix(convert(c)) for c in row] for row in grid])
        if type(node) not in _TO:
            raise InputError(f"stock SymPy has no matrix expression for {node}")
        return _TO[type(node)](*map(convert, node.args))

    return convert(expr)
