"""The lowering of each named operator, through the methods of `code` alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gaussderiv import expressions as ex

_SPECIAL = {"sigmoid": "expit", "loggamma": "gammaln", "digamma": "digamma"}


def _entry_by_entry(node: ex.Elementwise, code: Any) -> Any:
    if node.name == "trigamma":
        return code.call("special", "polygamma", ex.ONE, node.operand)
    if node.name in _SPECIAL:
        return code.call("special", _SPECIAL[node.name], node.operand)
    return code.call("array", node.name, node.operand)


def _softmax(node: ex.Softmax, code: Any) -> Any:
    if node.is_scalar:
        return code.of(ex.ONE)
    return code.call("special", "softmax", node.operand, acts_on="vector")


_OF_MATRICES: dict[str, Callable[[Any, Any], Any]] = {
    "chol": lambda node, code: code.cholesky(node.operand)
}
NAMED: dict[type, Callable[[Any, Any], Any]] = {
    ex.Elementwise: _entry_by_entry,
    ex.MatrixFunction: lambda node, code: _OF_MATRICES[node.name](node, code),
    ex.Trace: lambda node, code: code.trace(node.operand),
    ex.Det: lambda node, code: code.det(node.operand),
    ex.LogDet: lambda node, code: code.logdet(node.operand),
    ex.Norm: lambda node, code: code.norm(node.operand),
    ex.Total: lambda node, code: code.reduce("array", "sum", node.operand),
    ex.LogSumExp: lambda node, code: code.reduce("special", "logsumexp", node.operand),
    ex.Softmax: _softmax,
    ex.DiagonalMatrix: lambda node, code: code.diagonal_matrix(node.operand),
    ex.DiagonalOf: lambda node, code: code.diagonal(node.operand),
    ex.Tril: lambda node, code: code.call("array", "tril", node.operand, acts_on="matrix"),
    ex.Vec: lambda node, code: code.reshape(node.operand, node.shape),
    ex.Unvec: lambda node, code: code.reshape(node.operand, node.shape),
    ex.Kron: lambda node, code: code.kron(*node.args),
    ex.SingleEntry: lambda node, code: code.single_entry(*node.args),
    ex.BlockMatrix: lambda node, code: code.blocks(node.grid),
}
