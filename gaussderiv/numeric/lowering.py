"""Lowers each kind of node to NumPy code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gaussderiv import algebra as al
from gaussderiv import expressions as ex
from gaussderiv.algebra import PLAIN
from gaussderiv.errors import InputError, Stuck
from gaussderiv.expressions import Expr
from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.chains import Chains, flipped, nominal
from gaussderiv.numeric.code import ATOM, PRODUCT, UNARY, Code
from gaussderiv.numeric.factorisations import Factorisations, Whitener, kind_of, label, schur_pivot
from gaussderiv.numeric.special import BRACKET, PINNED, Adjugate, DetSign, Largest, LogSum, Special
from gaussderiv.numeric.sums import Sums
from gaussderiv.syntax.layout import is_negative, quotient

_FUNCTIONS = {
    "sigmoid": "special.expit({0})",
    "loggamma": "special.gammaln({0})",
    "digamma": "special.digamma({0})",
    "trigamma": "special.polygamma(1, {0})",
    "log_sigmoid": "_log_sigmoid({0})",
    "log_softmax": "special.log_softmax({0}, axis=-1)",
    "log_abs": "_log_abs({0})",
    "logaddexp": "np.logaddexp({0}, {1})",
    "maximum": "np.maximum({0}, {1})",
    "capped_exp": "_capped_exp({0})",
    "divide_or_zero": "_divide_or_zero({0}, {1})",
}
# For an operator that is one call: the code, with the operand's code in the slot.
_CALLS: dict[type, str] = {
    ex.Softmax: "special.softmax({0}, axis=-1)",
    ex.LogSumExp: "special.logsumexp({0}, axis=-1)",
    ex.DiagonalMatrix: "_diag({0})",
    Largest: "{0:4}.max(-1)",
}
# The same for a function of a square matrix, with a slot for its name in an error message.
_MATRIX_FUNCTIONS: dict[str, str] = {"chol": "_cholesky(_symmetrized({0}), {name}).matrix"}
Lowerer = Callable[["Lowering", Any], Code]
LOWERERS: dict[type, Lowerer] = {}


def _lowers(*kinds: type) -> Callable[[Lowerer], Lowerer]:
    def register(lowerer: Lowerer) -> Lowerer:
        LOWERERS.update(dict.fromkeys(kinds, lowerer))
        return lowerer

    return register


class Lowering:
    """Call it with a formula. `within` gives the lowering inside a sum or an inner function."""

    def __init__(
        self, known: Mapping[Expr, Code], outputs: Sequence[Expr], parent: Lowering | None = None
    ) -> None:
        self.codes = dict(known)
        self.arguments: dict[Expr, Code] = {**(parent.arguments if parent else {}), **known}
        self.outputs, self.parent = outputs, parent
        self.leaves: frozenset[Expr] = frozenset()
        self.member_index: Expr | None = None
        self.block_indices: dict[tuple[ex.Cut, Expr], Code] = parent.block_indices if parent else {}
        self.chains, self.sums = Chains(self), Sums(self, outputs)
        self.own_factorisations = Factorisations(self, outputs)
        self.needed_whole: set[Expr] = parent.needed_whole if parent else _needed_whole(outputs)

    def within(
        self, leaf: Expr | Iterable[Expr], known: Mapping[Expr, Code], per_member: bool = False
    ) -> Lowering:
        inner = Lowering(known, self.outputs, self)
        inner.leaves = frozenset([leaf] if isinstance(leaf, Expr) else leaf)
        inner.member_index = leaf if per_member and isinstance(leaf, Expr) else self.member_index
        return inner

    def home(self, expr: Expr) -> Lowering:
        """The outermost lowering that knows all that the formula depends on."""
        is_outer = self.parent is not None and self.leaves.isdisjoint(expr.free)
        return self.parent.home(expr) if self.parent is not None and is_outer else self

    def __call__(self, expr: Expr) -> Code:
        if (argument := self.arguments.get(expr)) is not None:
            return argument
        home = self.home(expr)
        if expr not in home.codes:
            if type(expr) not in LOWERERS:
                raise Stuck(f"{expr} must be worked out before it can become code")
            home.codes[expr] = LOWERERS[type(expr)](home, expr)
        return home.codes[expr]

    def factorisations(self, matrix: Expr) -> Factorisations:
        return self.home(matrix).own_factorisations

    def varies_by_member(self, expr: Expr) -> bool:
        return self.member_index in expr.free

    def is_built(self, inverse: Expr) -> bool:
        return inverse in self.needed_whole

    def indices(self, cut: ex.Cut, whole: Expr) -> Code:
        return self.block_indices[cut, whole]

    def width(self) -> Code:
        """How many numbers the largest value in this inner function has for each row."""
        sizes = [ex.size_product(*expr.shape) for expr in self.codes]
        return self(max(sizes, key=nominal, default=ex.ONE))


def _needed_whole(outputs: Sequence[Expr]) -> set[Expr]:
    """The inverses that occur outside a product."""
    users = [
        node for node in ex.nodes(*outputs) if not isinstance(node, ex.MatMul | ex.Pow | ex.Named)
    ]
    return {
        child
        for child in (*outputs, *(c for node in users for c in node.args))
        if isinstance(child, ex.Inverse)
    }


@_lowers(*_CALLS)
def _call(lower: Lowering, node: ex.Operator) -> Code:
    operand = lower(node.operand)
    if node.operand.is_scalar:
        return ops.literal(1) if isinstance(node, ex.Softmax) else operand
    return ops.op(_CALLS[type(node)], operand, rank=ops.rank_of(node), hint=node.name)


@_lowers(ex.MatrixFunction)
def _matrix_function(lower: Lowering, node: ex.MatrixFunction) -> Code:
    template = _MATRIX_FUNCTIONS[node.name].replace("{name}", label(node.operand))
    matrix = ops.as_matrix(lower(node.operand))
    return ops.as_rank(ops.op(template, matrix, rank=2, hint=node.name), node)


@_lowers(ex.Elementwise, Special)
def _function(lower: Lowering, node: ex.Elementwise | Special) -> Code:
    operand, name, rank = lower(node.operand), node.name, ops.rank_of(node)
    if name == "log" and not node.free and al.is_positive(node.operand):
        return ops.joint("math.log({0})", operand, rank=0, hint="constant")
    template = _FUNCTIONS.get(name, f"np.{name}({{0}})")
    if isinstance(node, Special):
        operands = [ops.widened(ops.as_array(lower(child)), rank) for child in node.args]
        return ops.joint(template, *operands, rank=rank, hint=name)
    return ops.op(template, operand, rank=operand.rank, hint=f"{name}_{operand.hint}".strip("_"))


@_lowers(Adjugate)
def _adjugate(lower: Lowering, node: Adjugate) -> Code:
    matrix, right = map(lower, node.args)
    product = ops.joint("_adjugate({0}, {1})", matrix, ops.as_matrix(right), rank=2, hint=node.name)
    return ops.as_rank(product, node)


@_lowers(ex.Num)
def _number(lower: Lowering, node: ex.Num) -> Code:
    top, bottom = node.data
    if max(abs(top), bottom) > 2**53:
        if abs(node.value) > 1e308:
            raise InputError("a number in the formula is too large for float64")
        return ops.literal(float(node.value), UNARY)
    return (
        ops.literal(f"{top} / {bottom}", PRODUCT)
        if bottom > 1
        else ops.literal(top, UNARY if top < 0 else ATOM)
    )


_lowers(ex.Pi)(lambda lower, node: ops.literal("math.pi"))
_lowers(ex.Transpose)(lambda lower, node: ops.transposed(lower(node.operand)))
_lowers(ex.Sum, LogSum)(lambda lower, node: lower.sums.total(node))
_lowers(ex.LogDet)(
    lambda lower, node: lower.factorisations(node.operand).log_determinant(node.operand)
)
_lowers(ex.Det)(lambda lower, node: lower.factorisations(node.operand).determinant(node.operand))
_lowers(DetSign)(lambda lower, node: lower.factorisations(node.operand).sign(node.operand))
_lowers(ex.Inverse, Whitener)(lambda lower, node: lower.factorisations(node.operand).inverse(node))
_lowers(ex.Eye)(
    lambda lower, node: ops.op("np.eye({0})", lower(node.rows), rank=2, hint="identity")
)


@_lowers(ex.Named)
def _named(lower: Lowering, node: ex.Named) -> Code:
    code = lower(node.operand)
    if node.name in (PINNED, BRACKET):
        return code
    if code.operands and not code.is_named and not code.is_number:
        code.hint, code.is_named = node.name, True
    return code


@_lowers(ex.Ones, ex.Zeros)
def _filled(lower: Lowering, node: ex.Constant) -> Code:
    sizes = [lower(size) for size in node.shape if size is not ex.ONE]
    shape = ("()", "{0}", "({0}, {1})")[len(sizes)]
    return ops.op(f"np.{node.name}({shape})", *sizes, rank=len(sizes), hint=node.name)


def _position(lower: Lowering, index: Expr) -> Code:
    return ops.literal(index.data[0] - 1) if isinstance(index, ex.Num) else lower(index)


@_lowers(ex.SingleEntry)
def _single_entry(lower: Lowering, node: ex.SingleEntry) -> Code:
    units = [
        ops.op("np.eye(1, {0}, {1})[0]", lower(size), _position(lower, k), rank=1)
        for size, k in zip(node.shape, node.args[2:], strict=True)
    ]
    return ops.as_rank(ops.product(units[0], units[1], is_outer=True), node)


@_lowers(ex.Entry)
def _entry(lower: Lowering, node: ex.Entry) -> Code:
    places = [
        _position(lower, k)
        for k, size in zip(node.args[1:], node.operand.shape, strict=True)
        if size is not ex.ONE
    ]
    slots = "".join(f", {{{k + 1}}}" for k in range(len(places)))
    return ops.view(f"{{0:4}}[...{slots}]", lower(node.operand), 0, *places, hint="entry")


@_lowers(ex.Member)
def _member(lower: Lowering, node: ex.Member) -> Code:
    rank = ops.rank_of(node)
    return ops.view(
        f"{{0:4}}[..., {{1}}{', :' * rank}]",
        lower(node.operand),
        rank,
        _position(lower, node.index),
    )


@_lowers(ex.Block)
def _block(lower: Lowering, node: ex.Block) -> Code:
    code, whole = lower(node.operand), node.operand
    axes = [
        (cut, size) for cut, size in zip(node.cuts, whole.shape, strict=True) if size is not ex.ONE
    ]
    for k, (cut, size) in enumerate(axes):
        if cut:
            indices = lower.indices(cut, size)
            is_single = ex.part(*cut, size) is ex.ONE
            template = f"{{0:4}}.take({{1}}{'[0]' * is_single}, {k - len(axes)})"
            code = ops.op(
                template,
                code,
                indices,
                rank=code.rank - is_single,
                hint=f"{lower(whole).hint}_{node.label}",
            )
    return code


@_lowers(ex.BlockMatrix)
def _block_matrix(lower: Lowering, node: ex.BlockMatrix) -> Code:
    slots = iter(range(len(node.args)))
    grid = ", ".join(f"[{', '.join(f'{{{next(slots)}}}' for _ in row)}]" for row in node.grid)
    cells = [ops.as_matrix(lower(cell), cell.is_row) for cell in node.args]
    code = ops.joint(f"_assemble([{grid}])", *cells, rank=2, hint="blocks")
    for axis, sizes in (
        (-2, [row[0].rows for row in node.grid]),
        (-1, [c.cols for c in node.grid[0]]),
    ):
        whole = node.shape[axis]
        if all(isinstance(size, ex.Part) and size.operand is whole for size in sizes):
            # The caller chose which indices each block has.
            parts = [lower.indices(size.data, whole) for size in sizes]
            listed = ", ".join(f"{{{k + 1}}}" for k in range(len(parts)))
            code = ops.op(
                f"{{0:4}}.take(np.argsort(np.concatenate([{listed}])), {axis})",
                code,
                *parts,
                rank=2,
                hint="blocks",
            )
    return ops.as_rank(code, node)


def _diagonal_term(lower: Lowering, term: Expr) -> Code:
    parts = al.split(term)
    if isinstance(parts.chain[0], ex.Eye):
        return ops.widened(ops.as_array(lower(parts.scale)), 1)
    return lower(ex.DiagonalOf(term))


@_lowers(ex.Add)
def _add(lower: Lowering, node: ex.Add) -> Code:
    if node.is_square and not node.is_scalar and (pivot := schur_pivot(node)):
        return lower.factorisations(pivot).schur_complement(pivot)

    def is_diagonal(term: Expr) -> bool:
        chain = al.split(term).chain
        return len(chain) == 1 and isinstance(chain[0], ex.Eye | ex.DiagonalMatrix)

    def is_flat(term: Expr) -> bool:
        return al.split(term).chain == (al.ones_like(node.shape),)

    full = [t for t in node.args if not is_diagonal(t)] or list(node.args)
    is_filled = not all(map(is_flat, full))
    start = node.args.index(full[0])
    terms = [full[0], *node.args[:start], *node.args[start + 1 :]]
    terms = [al.split(term).scale if is_filled and is_flat(term) else term for term in terms]
    code = lower(terms[0])
    for term in terms[1:]:
        if is_diagonal(term) and not is_diagonal(full[0]):
            diagonal = _diagonal_term(lower, term)
            code = ops.joint("_plus_diag({0}, {1})", code, diagonal, rank=2, hint="shifted")
            continue
        sign, word, other = (
            ("-", "minus", lower(-term)) if is_negative(term) else ("+", "plus", lower(term))
        )
        is_simple = not code.operands and not other.operands and code.hint and other.hint
        role = (
            "constant"
            if node.is_scalar and lower.home(term) is not lower
            else "difference"
            if sign == "-"
            else "total"
        )
        hint = f"{code.hint.removesuffix('_rows')}_{word}_{other.hint}" if is_simple else role
        code = ops.entrywise(sign, code, other, hint)
    return code


def _scaled(code: Code) -> str:
    return "constant" if code.is_number else f"scaled_{code.hint.removeprefix('scaled_')}"


@_lowers(ex.Mul, ex.Hadamard)
def _product(lower: Lowering, node: Expr) -> Code:
    parts = quotient(node)

    def multiplied(number: int, factors: Sequence[Expr]) -> Code | None:
        flat = [
            f
            for factor in factors
            for f in (factor.args if isinstance(factor, ex.Hadamard) else [factor])
        ]
        codes = [lower(ex.number(number))] * (number != 1) + [lower(factor) for factor in flat]
        return (
            functools.reduce(lambda a, b: ops.entrywise("*", a, b, _scaled(b)), codes)
            if codes
            else None
        )

    top, bottom = parts.coefficient.as_integer_ratio()
    if bottom in (2, 4, 8) and parts.top and abs(top) < 64:  # exact in binary, and one pass fewer
        code = ops.literal(top / bottom, UNARY)
        above = [multiplied(1, [f for f in parts.top if f.is_scalar == s]) for s in (True, False)]
        for factor in filter(None, above):
            code = ops.entrywise("*", code, factor, _scaled(factor))
        below = multiplied(1, parts.bottom)
    else:
        is_negation = top == -1 and bool(parts.top)
        code = multiplied(1 if is_negation else top, parts.top) or ops.literal(1)
        code = ops.negated(code) if is_negation else code
        below = multiplied(bottom, parts.bottom)
    return ops.entrywise("/", code, below, "ratio") if below else code


@_lowers(ex.MatMul)
def _chain(lower: Lowering, node: ex.MatMul) -> Code:
    chain = lower.chains.factors(node.args)
    code = lower.chains.product(chain)
    is_inexact = (
        code.rank == 2 and al.outer_split(chain) is None and not code.template.startswith("_gram")
    )
    if is_inexact and chain == flipped(chain):
        return ops.op("_symmetrized({0})", code, rank=2, hint="sandwich")
    return code


@_lowers(ex.Pow, ex.HadamardPower)
def _power(lower: Lowering, node: Expr) -> Code:
    base, exponent = node.args
    if isinstance(node, ex.Pow) and not node.is_scalar:
        count = exponent.data[0]
        if 1 < count <= 4:
            return lower.chains.product(lower.chains.factors([node]))
        matrix = lower(base if count >= 0 else ex.Inverse(base))
        return ops.op(f"np.linalg.matrix_power({{0}}, {abs(count)})", matrix, rank=2, hint="power")
    if isinstance(base, ex.Norm) and exponent is ex.TWO:
        return _squared_norm(lower, base.operand)
    if exponent is ex.HALF:
        return ops.op("np.sqrt({0})", lower(base), rank=ops.rank_of(node), hint="root")
    if exponent is ex.MINUS_ONE:
        return ops.entrywise("/", ops.literal(1), lower(base), "reciprocal")
    return ops.entrywise(
        "**",
        lower(base) if al.is_whole(exponent) else ops.as_array(lower(base)),
        lower(exponent),
        "power",
    )


def _squared_norm(lower: Lowering, operand: Expr) -> Code:
    code = lower(operand)
    template = ("({0:4} ** 2)", "_dot({0}, {0})", "_inner({0}, {0})")[code.rank]
    return ops.op(template, code, code, rank=0, hint="squared_norm")


@_lowers(ex.Norm)
def _norm(lower: Lowering, node: ex.Norm) -> Code:
    code = lower(node.operand)
    template = ("np.abs({0})", "_norm({0})", "_norm(_vec({0:4}.mT))")[code.rank]
    return ops.op(template, code, rank=0, hint="length")


@_lowers(ex.Total)
def _total(lower: Lowering, node: ex.Total) -> Code:
    code = lower(node.operand)
    return (
        ops.op(f"{{0:4}}.sum({('', '-1', '(-2, -1)')[code.rank]})", code, rank=0, hint="total")
        if code.rank
        else code
    )


@_lowers(ex.Trace)
def _trace(lower: Lowering, node: ex.Trace) -> Code:
    matrix = node.operand
    if matrix.is_scalar:
        return lower(matrix)
    if isinstance(matrix, ex.MatMul):
        return lower.chains.trace(matrix)
    return ops.op("{0:4}.sum(-1)", lower(ex.DiagonalOf(matrix)), rank=0, hint="trace")


@_lowers(ex.DiagonalOf)
def _diagonal(lower: Lowering, node: ex.DiagonalOf) -> Code:
    matrix = node.operand
    if (tidy := PLAIN.tidy(node)) is not node and isinstance(
        matrix, ex.Mul | ex.DiagonalMatrix | ex.Eye | ex.Transpose
    ):
        return lower(tidy)
    match matrix:
        case ex.Inverse(inner) if kind_of(inner) == "diagonal":
            return lower.factorisations(inner).reciprocals(inner)
        case ex.Named(inner) if matrix.name == BRACKET:
            return lower(ex.DiagonalOf(inner))
        case ex.Add(terms):
            return lower(ex.Add(*map(ex.DiagonalOf, terms)))
        case ex.MatMul():
            return lower.chains.diagonal(matrix)
        case ex.Pow(base, ex.Num(count)) if count > 1:
            return lower.chains.diagonal(ex.MatMul(ex.power(base, ex.number(count - 1)), base))
    return ops.view("{0:4}.diagonal(0, -2, -1)", lower(matrix), 1, hint="diagonal")


@_lowers(ex.Tril, ex.Vec, ex.Kron)
def _on_matrices(lower: Lowering, node: ex.Operator) -> Code:
    operands = [ops.as_matrix(lower(operand), operand.is_row) for operand in node.args]
    if isinstance(node, ex.Vec):
        return ops.view("_vec({0})", operands[0], 1, hint="stacked")
    template = "np.tril({0})" if isinstance(node, ex.Tril) else "_kron({0}, {1})"
    return ops.as_rank(ops.joint(template, *operands, rank=2, hint=node.name), node)


@_lowers(ex.Unvec)
def _unvec(lower: Lowering, node: ex.Unvec) -> Code:
    vector, rows, cols = map(lower, node.args)
    return ops.as_rank(
        ops.view("_unvec({0}, {1}, {2})", vector, 2, rows, cols, hint="matrix"), node
    )
