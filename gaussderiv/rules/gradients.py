"""From a differential to a derivative, and the table of gradients by a vector."""

from __future__ import annotations

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra import PLAIN, STRUCTURED
from gaussderiv.expressions import Expr
from gaussderiv.kernel import Chain, Line, Premise, Reason, Rewritten
from gaussderiv.operators import language as fn
from gaussderiv.rules import rewriting, traces
from gaussderiv.rules.rule import rule

_FORM = "x, a: vector(n); B: matrix(n, n); S: symmetric(n); L: lower(n); W: diagonal(n)"

_COMMON_MOVES = {
    "cycle": traces.cyclic_trace.reason,
    "as-trace": traces.scalar_as_trace.reason,
    "transpose": traces.transposed_trace.reason,
    "flip": traces.transposed_scalar.reason,
    "definition": rewriting.definition.reason,
    "blocks": Reason("by-blocks"),
}


def _having_moved(form: Expr, line: Expr, moves: al.Moves, collected: Reason) -> Rewritten:
    reasons = [
        _COMMON_MOVES[move] if isinstance(move, str)
        else Reason("identity", identity=move) if isinstance(move, ex.Claim)
        else Reason("adjoint", remark=move.name)
        for move in moves
    ]  # fmt: skip
    is_sum = isinstance(ex.factors_of(form)[-1], ex.Add)
    return Rewritten(line, reasons=[*reasons, *[collected] * (is_sum or not reasons)])


@rule(
    "trace-form", "tr(A @ dX @ B) + tr(dX) = tr((B @ A + eye(n)) @ dX)", "A, X, B: matrix(n, n)",
    reach="method",
)  # fmt: skip
def trace_form(expr: Expr, part: Expr, algebra: al.Algebra = STRUCTURED) -> Rewritten:
    """A scalar that is linear in the part, as tr(Gᵀ part)."""
    # Tidying would read a row times a unit vector as an entry, in which the part is gone.
    held = ex.symbol("?unit", *part.shape) if isinstance(part, ex.SingleEntry) else part
    form, moves = algebra.tidy(ex.transform(expr, {part: held}.get)), al.Moves()
    term = ex.split(algebra.transposed(al.coefficient(form, held, algebra=algebra, moves=moves)))
    form = form if held is part else ex.substitute(form, {held: part})
    chain = [factor for factor in term.chain if not isinstance(factor, ex.Eye)]
    is_zero = any(map(ex.is_zero, chain))
    if part not in ex.nodes(expr, enter=lambda node: not isinstance(node, op.Trace)):
        moves = [move for move in moves if move != "as-trace"]  # only tidying made it a scalar
    line = ex.ZERO if is_zero else ex.mul(term.scale, op.Trace(ex.mul(*chain, part)))
    return _having_moved(form, line, moves, trace_form.reason)


@rule("move-right", "dx.T @ B @ x + a.T @ dx = (B @ x + a).T @ dx", _FORM, reach="method")
def move_right(expr: Expr, vector: Expr) -> Rewritten:
    """A column or a scalar that is linear in the vector, as J vector."""
    form, moves = STRUCTURED.tidy(expr), al.Moves()
    line = ex.mul(al.matrix_of(form, vector, moves), vector)
    return _having_moved(
        form, ex.zero_like(expr.shape) if ex.is_zero(form) else line, moves, move_right.reason
    )


def _multiplier(expr: Expr, premise: Premise) -> Expr | None:
    """M, where the premise ends in M dx or tr(M dX), and `expr` is that derivative."""
    start, line = premise.chain.start, STRUCTURED.tidy(premise.chain.result)
    if not (isinstance(start, ex.Differential) and expr is ex.Derivative(*start.args)):
        return None
    direction = ex.Direction(start.variable)
    if direction.is_column:
        return al.matrix_of(line, direction)
    return STRUCTURED.transposed(al.coefficient(line, direction))


@rule("read-gradient", reach="method", presupposes_structure=True)
def read_gradient(expr: Expr, differential: Premise) -> Expr | None:
    return (matrix := _multiplier(expr, differential)) and STRUCTURED.transposed(matrix)


@rule("read-jacobian", reach="method")
def read_jacobian(expr: Expr, differential: Premise) -> Expr | None:
    return _multiplier(expr, differential)


@rule("vectorise", "vec(B @ dX @ B) = kron(B.T, B) @ vec(dX)", "B, X: matrix(n, n)", reach="method")
def vectorise(expr: Expr, jacobian: ex.Jacobian) -> Rewritten:
    form, direction, moves = STRUCTURED.tidy(expr), ex.Direction(jacobian.variable), al.Moves()
    matrix = al.kronecker_matrix(form, direction, moves)
    stacked: Expr = direction if direction.cols is ex.ONE else op.Vec(direction)
    if jacobian.is_by_half and not direction.is_scalar:
        duplication, stacked = op.Duplication.of(direction.rows), op.Vech(direction)
        matrix = STRUCTURED.mul(matrix, duplication)
        letter = ex.symbol("S", *direction.shape, "symmetric")
        moves.append(ex.Claim(op.Vec(letter), duplication @ op.Vech(letter)))
    return _having_moved(form, ex.mul(matrix, stacked), moves, vectorise.reason)


@read_jacobian.also
def read_kronecker(expr: Expr, vectorised: Premise) -> Expr:
    """From the line J vec(dX)."""
    direction, line = ex.Direction(expr.args[1]), vectorised.chain.result
    column = al.placeholder(ex.zero_like((expr.cols, ex.ONE)), "v")
    holders = [node for node in ex.nodes(line) if direction in node.free]
    stacked = {next(node for node in holders if node.shape == column.shape): column}
    return al.matrix_of(STRUCTURED.tidy(ex.substitute(line, stacked)), column)


@rule(
    "entry-by-entry",
    "grad(x[1] * x[2], x) = block([[grad(x[1] * x[2], x[1])], [grad(x[1] * x[2], x[2])]])",
    "x: vector(2)", reach="method",
)  # fmt: skip
def entry_by_entry(expr: Expr) -> Expr:
    formula, vector = expr.args
    opened = ex.unfold(formula, lambda name: name is formula)

    def entries(column: Expr) -> list[Expr]:
        places = [ex.number(k + 1) for k in range(column.rows.data[0])]
        return [STRUCTURED.tidy(ex.Entry(column, k, ex.ONE)) for k in places]

    def slope(f: Expr, x: Expr) -> Expr:
        return ex.Derivative(f, x) if ex.depends(f, x) else ex.ZERO

    cells = opened.args if isinstance(opened, ex.BlockMatrix) else ()
    outputs = cells if cells and all(cell.is_scalar for cell in cells) else entries(opened)
    grid = [[slope(f, x) for x in entries(vector)] for f in outputs]
    return ex.block_matrix([[cell] for cell in grid[0]] if formula.is_scalar else grid)


@rule("backward", reach="method", presupposes_structure=True)
def backward(expr: Expr, *shares: Premise) -> Rewritten:
    """The chain rule: the sum of what comes back from each name that uses the variable.

    A share that has no footnote shows here the identities that it used.
    """
    hidden = [share.chain for share in shares if not share.is_cited]
    ran = [
        r for chain in hidden for each in chain.walk() for step in each.steps for r in step.rules
    ]
    moves = [r for r in ran if r.identity or r.name == "adjoint" or r in _COMMON_MOVES.values()]
    total = ex.add(*[share.put(share.chain.result) for share in shares])
    return Rewritten(total, reasons=[backward.reason, *moves])


@rule("as-matrices", "sum(a[i] * x[i], i, n) = sum(hadamard(a, x))", _FORM, reach="whole")
def as_matrices(expr: Expr, *originals: Expr) -> Expr:
    names = [node for node in ex.nodes(expr, *originals) if isinstance(node, ex.Named)]
    return al.vectorised(expr, names)


@rule("reassemble", reach="method", presupposes_structure=True)
def reassemble(expr: Expr, by_entry: Premise) -> Expr:
    """From the derivative by the entry (i, j), whose terms are products of such entries."""
    _, i, j = by_entry.chain.start.variable.args

    def assembled(term: Expr) -> Expr:
        entries = [f for f in ex.factors_of(term) if isinstance(f, ex.Entry)]
        entries = [entry for entry in entries if entry.args[1:] in ((i, j), (j, i))]
        wholes = [e.operand if e.i is i else STRUCTURED.transposed(e.operand) for e in entries]
        others = [STRUCTURED.tidy(f) for f in ex.factors_of(term) if f not in entries]
        if not entries:
            return ex.zero_like(expr.shape)
        return STRUCTURED.mul(*others, STRUCTURED.hadamard(*wholes))

    return STRUCTURED.add(*map(assembled, ex.terms_of(by_entry.chain.result)))


@rule("constant", reach="method")
def constant(expr: Expr) -> Expr | None:
    return None if ex.depends(*expr.args) else ex.zero_like(expr.shape)


@rule("project-symmetric", "grad(tr(B.T @ S), S) = (B + B.T) / 2", _FORM, reach="method")
def project_symmetric(gradient: Expr) -> Expr | None:
    if STRUCTURED.is_symmetric(gradient):
        return None
    mirrored = STRUCTURED.add(gradient, *map(STRUCTURED.transposed, ex.terms_of(gradient)))
    return STRUCTURED.mul(ex.HALF, mirrored)


@rule("project-lower", "grad(tr(B.T @ L), L) = tril(B)", _FORM, reach="method")
def project_lower(gradient: Expr) -> Expr:
    return STRUCTURED.tidy(op.Tril(gradient))


@rule("project-diagonal", "grad(tr(B.T @ W), W) = diag(diag(B))", _FORM, reach="method")
def project_diagonal(gradient: Expr) -> Expr:
    return STRUCTURED.tidy(fn.diag(fn.diag(gradient)))


def projected(gradient: Line, variable: Expr) -> Line:
    """The part of a gradient that has the variable's structure."""
    rules = {"symmetric": project_symmetric, "spd": project_symmetric}
    rules |= {"lower": project_lower, "diagonal": project_diagonal}
    chosen = rules.get(ex.structure_of(variable))
    return gradient.by(chosen) if chosen else gradient


@rule(
    "tied-direction",
    "tied_grad(a.T @ S @ a, S[i, j]) = tr(G @ (single_entry(n, n, i, j)"
    " + single_entry(n, n, j, i) - eye(n)[i, j] * single_entry(n, n, i, j)))",
    f"{_FORM}; G = a @ a.T",
    reach="method", presupposes_structure=True,
)  # fmt: skip
def tied_direction(expr: Expr, gradient: Chain, name: str) -> Expr:
    matrix, i, j = expr.args[1].args
    first, second = (ex.SingleEntry(*matrix.shape, *place) for place in ((i, j), (j, i)))
    delta = ex.Entry(ex.Eye(matrix.rows), i, j)
    return op.Trace(ex.Named(name, gradient.result) @ (first + second - delta * first))


@rule("linear-form", "grad(x.T @ a, x) = a", _FORM, "PRML C.19")
def linear_form(node: Expr) -> Expr | None:
    if not (isinstance(node, ex.Derivative) and node.operand.is_scalar and node.variable.is_column):
        return None
    form, x = PLAIN.tidy(node.operand), node.variable
    return al.coefficient(form, x, algebra=STRUCTURED) if al.degree(form, x) == 1 else None


@rule("transposed-derivative")
def transposed_derivative(node: Expr) -> Expr | None:
    if isinstance(node, ex.Derivative) and node.operand.is_scalar and node.variable.is_column:
        return ex.Derivative(node.operand, node.variable.T).T
    return None


@rule(
    "quadratic-trace",
    "grad(tr(X @ B @ X.T), X) = X @ (B + B.T)",
    f"{_FORM}; X: matrix(m, n)",
    "PRML C.27",
)
def quadratic_trace(node: Expr) -> Expr | None:
    match node:
        case ex.Derivative(op.Trace(ex.MatMul((first, *middle, last))), variable):
            moved = variable.operand if isinstance(variable, ex.Transpose) else variable
            is_sandwich = first is variable and PLAIN.transposed(first) is last
            if is_sandwich and ex.structure_of(moved) in ("general", "positive"):
                inner = ex.mul(*middle) if middle else fn.eye(first.cols)
                return None if ex.depends(inner, moved) else first @ ex.Add(inner, inner.T)
    return None
