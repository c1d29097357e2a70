"""Formulas as polynomials in one variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.adjoints import holder_of
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import MOST_TERMS, expand
from gaussderiv.algebra.partitions import multiply_blocks
from gaussderiv.errors import Stuck
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import is_whole

_MOST_POWER = 20


def degree(term: Expr, variable: Expr) -> int | None:
    """How often the variable is a factor of a multiplied-out term; None if it is not a monomial."""
    holds = holder_of(variable)

    def count(node: Expr) -> int | None:
        if node is variable or not holds(node):
            return int(node is variable)
        if isinstance(node, ex.Pow | ex.HadamardPower):
            inner = count(node.operand)
            is_natural = is_whole(node.exponent) and node.exponent.data[0] > 0
            return inner * node.exponent.data[0] if inner is not None and is_natural else None
        is_product = isinstance(
            node, ex.Mul | ex.MatMul | ex.Hadamard | ex.Transpose | ex.OverIndex
        )
        if isinstance(node, ex.BlockMatrix):
            is_product = sum(not ex.is_zero(cell) for cell in node.args) == 1
        fixed = [child for k, child in enumerate(node.args) if k not in node.linear_in]
        if not is_product and any(map(holds, fixed)):
            return None
        counts = [count(child) for child in node.args]
        return None if None in counts else sum(filter(None, counts))

    return count(term)


def _boxed(matrix: Expr) -> Expr:
    return matrix if isinstance(matrix, ex.BlockMatrix) else ex.block_matrix([[matrix]])


def _joined(node: Expr) -> Expr:
    parts = [part for part in node.args if isinstance(part, ex.BlockMatrix)]
    match node:
        case ex.Mul((*scalars, ex.BlockMatrix() as whole)):
            return whole.rebuild([STRUCTURED.mul(*scalars, cell) for cell in whole.args])
        case ex.Transpose(ex.BlockMatrix() as whole):
            return STRUCTURED.transposed(whole)
        case ex.MatMul(chain) if parts:
            product: Expr | None = chain[0]
            for factor in chain[1:]:
                product = product and multiply_blocks(STRUCTURED, _boxed(product), _boxed(factor))
            return product or node
        case ex.Pow(op.Norm(ex.BlockMatrix(grid)), ex.TWO):
            return STRUCTURED.add(*[STRUCTURED.inner(cell, cell) for row in grid for cell in row])
        case ex.Add(terms) if len(parts) == len(terms):
            if len({(part.data, *[cell.shape for cell in part.args]) for part in parts}) == 1:
                return parts[0].rebuild([*map(STRUCTURED.add, *[part.args for part in parts])])
    return node


def with_blocks_joined(expr: Expr) -> Expr:
    """Sums, multiples and products of block matrices whose blocks fit are done cell by cell."""
    return ex.bottom_up(STRUCTURED.tidy(expr), _joined)


def multiplied_out(expr: Expr, opens: Callable[[Expr], bool]) -> Expr:
    """Like `expand`, and it opens high powers, even powers of norms and block matrices too."""

    def terms(node: Expr) -> tuple[Expr, ...]:
        return (
            ex.terms_of(expand(node, STRUCTURED, opens, 16 * MOST_TERMS))
            if opens(node)
            else (node,)
        )

    def change(node: Expr) -> Expr:
        match node:
            case ex.Pow(base, ex.Num(count)) | ex.HadamardPower(base, ex.Num(count)) if (
                count in range(4, _MOST_POWER + 1) and opens(node)
            ):
                if isinstance(base, op.Norm) and count % 2 == 0:
                    base, count = STRUCTURED.inner(base.operand, base.operand), count / 2
                times = STRUCTURED.mul if isinstance(node, ex.Pow) else STRUCTURED.hadamard
                fixed = [term for term in terms(base) if not opens(term)]
                factors = [*filter(opens, terms(base)), *([ex.add(*fixed)] if fixed else [])]
                so_far: Sequence[Expr] = factors
                for _ in range(int(count) - 1):
                    if len(so_far) > MOST_TERMS:
                        raise Stuck(f"a power has over {MOST_TERMS} terms when multiplied out")
                    so_far = terms(STRUCTURED.add(*[times(a, b) for a in so_far for b in factors]))
                return ex.add(*so_far)
            case ex.BlockMatrix() if opens(node):
                zeros = [ex.zero_like(cell.shape) for cell in node.args]
                cells = [(k, term) for k, cell in enumerate(node.args) for term in terms(cell)]
                rest = [*zeros]
                for k, term in cells:
                    rest[k] = rest[k] if opens(term) else STRUCTURED.add(rest[k], term)
                grids = [[*zeros[:k], t, *zeros[k + 1 :]] for k, t in cells if opens(t)]
                return ex.add(*[node.rebuild(grid) for grid in (*grids, rest) if grid != zeros])
        return node

    return ex.add(*terms(ex.bottom_up(with_blocks_joined(expr), change)))


def placeholder(like: Expr, label: object) -> Expr:
    """A symbol of the same shape that no user can have declared."""
    return ex.Symbol(f"?{label}", "general", *like.shape)


def distinguish(term: Expr, variable: Expr) -> tuple[Expr, list[Expr]]:
    """The monomial with a separate placeholder for each time that the symbol is a factor."""
    copies: list[Expr] = []

    def visit(node: Expr) -> Expr:
        if node is variable:
            copies.append(placeholder(variable, f"{variable.name}{len(copies)}"))
            return copies[-1]
        if variable not in node.free:
            return node
        if isinstance(node, ex.Pow | ex.HadamardPower):
            factors = [visit(node.operand) for _ in range(node.exponent.data[0])]
            return ex.mul(*factors) if isinstance(node, ex.Pow) else ex.Hadamard(*factors)
        return node.rebuild([visit(child) for child in node.args])

    return visit(term), copies
