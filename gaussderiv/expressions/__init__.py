"""Nodes, shapes and claims. Everything else in gaussderiv stands on these."""

from gaussderiv.expressions.calculus import (
    Derivative, Differential, Direction, Expectation, Integral, OfVariable, Sum, TiedDerivative,
    has_derivative, require_variable,
)
from gaussderiv.expressions.claims import EQUAL, Claim, Given, Relation
from gaussderiv.expressions.core import (
    HALF, MINUS_ONE, ONE, SCALAR, TWO, ZERO, Add, Expr, Hadamard, HadamardPower, Inverse, MatMul,
    Mul, Num, Operand, Pow, Shape, ShapeError, Transpose, add, as_expr, chain_of, describe,
    factors_of, mul, number, power, terms_of,
)
from gaussderiv.expressions.operators import (
    ELEMENTWISE, BlockMatrix, Constant, Det, DiagonalMatrix, DiagonalOf, Elementwise, Eye, Kron,
    LogDet, LogSumExp, Norm, Normal, Ones, Operator, SingleEntry, Softmax, Total, Trace, Tril,
    Unvec, Vec, Zeros, block_matrix,
)
from gaussderiv.expressions.sizes import Part, Size, as_size, part, size_product, size_sum
from gaussderiv.expressions.symbols import (
    SQUARE_STRUCTURES, SYMMETRIC_STRUCTURES, Block, Cut, Entry, Family, Index, Member, Named, Pi,
    Symbol, base_of, structure_of, symbol,
)
from gaussderiv.expressions.traversal import (
    bottom_up, depends, fresh_index, is_open, nodes, per_node, substitute, symbols_in, transform,
    unfold, visible, with_children,
)

__all__ = [
    "Add", "Block", "BlockMatrix", "Claim", "Constant", "Cut", "Derivative", "Det",
    "DiagonalMatrix", "DiagonalOf", "Differential", "Direction", "ELEMENTWISE", "EQUAL",
    "Elementwise", "Entry", "Expectation", "Expr", "Eye", "Family", "Given", "HALF", "Hadamard",
    "HadamardPower", "Index", "Integral", "Inverse", "Kron", "LogDet", "LogSumExp", "MINUS_ONE",
    "MatMul", "Member", "Mul", "Named", "Norm", "Normal", "Num", "ONE", "OfVariable", "Ones",
    "Operand", "Operator", "Part", "Pi", "Pow", "Relation", "SCALAR", "SQUARE_STRUCTURES",
    "SYMMETRIC_STRUCTURES", "Shape", "ShapeError", "SingleEntry", "Size", "Softmax", "Sum",
    "Symbol", "TWO", "TiedDerivative", "Total", "Trace", "Transpose", "Tril", "Unvec", "Vec",
    "ZERO", "Zeros", "add", "as_expr", "as_size", "base_of", "block_matrix", "bottom_up",
    "chain_of", "depends", "describe", "factors_of", "fresh_index", "has_derivative", "is_open",
    "mul", "nodes", "number", "part", "per_node", "power", "require_variable", "size_product",
    "size_sum", "structure_of", "substitute", "symbol", "symbols_in", "terms_of", "transform",
    "unfold", "visible", "with_children",
]  # fmt: skip
