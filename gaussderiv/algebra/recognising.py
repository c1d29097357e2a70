"""Finds known functions and the author's names in a formula."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.algebra.algebra import STRUCTURED
from gaussderiv.algebra.expansion import expand
from gaussderiv.algebra.logarithms import with_plain_logarithms
from gaussderiv.algebra.logistic import recognise_functions
from gaussderiv.algebra.matching import replace
from gaussderiv.expressions import Expr
from gaussderiv.expressions.terms import ones_like, split


def _with_norms(expr: Expr) -> Expr:
    """‖x‖² for the squares of all its numbered entries."""
    for vector in dict.fromkeys(entry.operand for entry in ex.visible(ex.Entry, expr)):
        if vector.is_column and isinstance(vector.rows, ex.Num) and vector.rows.value < expr.weight:
            squares = [vector[k + 1] ** 2 for k in range(int(vector.rows.value))]
            expr = replace(expr, ex.add(*squares), op.Norm(vector) ** 2)
    return expr


def _with_slices(node: Expr) -> Expr:
    """A eⱼ is a column of A, and eᵢᵀ A is a row."""
    chain = ex.chain_of(node)
    for k, pair in enumerate(itertools.pairwise(chain)):
        match pair:
            case whole, ex.SingleEntry() as unit if unit.is_column and ex.ONE not in whole.shape:
                picked = ex.column_of(whole, unit.place[0])
            case ex.Transpose(ex.SingleEntry() as unit), whole if (
                unit.is_column and ex.ONE not in whole.shape
            ):
                picked = ex.row_of(whole, unit.place[0])
            case _:
                continue
        return _with_slices(ex.mul(*chain[:k], picked, *chain[k + 2 :]))
    return node


def entry_inside(node: Expr, through_sums: bool = False) -> Expr:
    """(1 / s)[k] is 1 / s[k], and the entries of eₖ add up to 1."""
    if isinstance(node, op.Total) and isinstance(node.operand, ex.SingleEntry):
        return ex.ONE
    if not isinstance(node, ex.Entry):
        return node

    def picked(whole: Expr) -> Expr:
        return (
            whole
            if whole.is_scalar
            else entry_inside(STRUCTURED.tidy(ex.Entry(whole, *node.args[1:])), through_sums)
        )

    match whole := node.operand:
        case ex.HadamardPower(base, exponent):
            return STRUCTURED.power(picked(base), exponent)
        case op.Entrywise(operand):
            return whole.rebuild([picked(operand)])
        case ex.Sum(term, index) if whole.is_column and whole.count is whole.rows:
            if ex.split(term).chain == (ex.SingleEntry(*whole.shape, index, ex.ONE),):
                return STRUCTURED.tidy(ex.substitute(ex.split(term).scale, {index: node.i}))
        case ex.Add() | ex.Mul() | ex.Hadamard() if through_sums:
            join = STRUCTURED.add if isinstance(whole, ex.Add) else STRUCTURED.mul
            return join(*map(picked, whole.args))
    return node


def _on_the_circle(expr: Expr) -> Expr:
    """cos² u + sin² u is 1, and so is cosh² u − sinh² u."""
    for odd, even, sign in ((op.Sin, op.Cos, 1), (op.Sinh, op.Cosh, -1)):
        for sine in ex.visible(odd, expr):
            first, second = (op.raised(f, ex.TWO) for f in (even(sine.operand), sine))
            expr = STRUCTURED.tidy(replace(expr, first + sign * second, ones_like(sine.shape)))
    return expr


def _vanished(node: Expr) -> Expr:
    """A total that is 0 by a definition, as that of a centred vector is."""
    is_of_name = isinstance(node, op.Total) and isinstance(node.operand, ex.Named)
    return ex.ZERO if is_of_name and ex.is_zero(expand(op.Total(node.operand.operand))) else node


def _unshifted(node: Expr) -> Expr:
    """A number added to every entry leaves softmax as it is, and comes out of logsumexp.

    It comes out of exp only beside a logarithm, since the factors alone might overflow.
    """
    if not (isinstance(node, op.Softmax | op.LogSumExp | op.Exp) and node.operand.is_column):
        return node
    terms = ex.terms_of(expand(node.operand, opens=lambda part: bool(ex.visible(ex.Ones, part))))
    flat = [term for term in terms if split(term).chain == (ones_like(term.shape),)]
    shift = STRUCTURED.add(ex.ZERO, *[split(term).scale for term in flat])
    if isinstance(node, op.Exp) and not ex.visible(op.Log, shift):
        return node
    if not flat:
        return node
    zero = ex.zero_like(node.operand.shape)
    rest = node.rebuild([STRUCTURED.add(zero, *[term for term in terms if term not in flat])])
    if isinstance(node, op.Exp):
        return STRUCTURED.mul(with_plain_logarithms(op.Exp(shift)), STRUCTURED.tidy(rest))
    return STRUCTURED.add(rest, shift) if node.is_scalar else rest


def _shorter_functions(node: Expr) -> Expr:
    """1 − σ(−u) is σ(u), step(u) relu(u) is relu(u), and sinh u / cosh u is tanh u."""
    if isinstance(node, ex.Add) and node.args[0] is ones_like(node.shape) and not node.args[2:]:
        taken = STRUCTURED.negated(node.args[1])
        if isinstance(taken, op.Sigmoid) and split(taken.operand).coefficient < 0:
            return op.Sigmoid(STRUCTURED.negated(taken.operand))
    factors = list(node.args) if isinstance(node, ex.Mul | ex.Hadamard) else []
    for factor in (each for each in factors if isinstance(each, op.Relu | op.Sinh)):
        u, is_relu = factor.operand, isinstance(factor, op.Relu)
        other = op.UnitStep(u) if is_relu else op.raised(op.Cosh(u), ex.MINUS_ONE)
        if other in factors:
            rest = [each for each in factors if each not in (factor, other)]
            join = STRUCTURED.mul if isinstance(node, ex.Mul) else STRUCTURED.hadamard
            return join(*rest, factor if is_relu else op.Tanh(u))
    return node


def _beside_indicator(node: Expr) -> Expr:
    """[z = k] f(z) is [z = k] f(k)."""
    for unit in node.args if isinstance(node, ex.Mul) else ():
        if isinstance(unit, ex.Entry) and isinstance(unit.operand, ex.Eye):
            label, k = sorted(unit.args[1:], key=lambda key: not ex.outcomes_of(key))
            if ex.outcomes_of(label) and isinstance(k, ex.Index):
                rest = [ex.substitute(f, {label: k}) for f in node.args if f is not unit]
                return STRUCTURED.mul(unit, *rest)
    return node


def recognised(expr: Expr) -> Expr:
    def change(node: Expr) -> Expr:
        node = _beside_indicator(STRUCTURED.tidy(entry_inside(_with_slices(node))))
        node = with_plain_logarithms(_unshifted(_vanished(node)))
        return _shorter_functions(recognise_functions(node))

    def enter(node: Expr) -> bool:
        return ex.is_open(node) and not isinstance(node, ex.OfVariable | ex.Constant)

    return ex.bottom_up(_on_the_circle(_with_norms(STRUCTURED.tidy(expr))), change, enter)


def _by_heaviest_factor(expr: Expr, form: Expr, name: ex.Named) -> Expr:
    """For a name of c u, u is the name over c, even where c has moved away or cancelled."""
    term = split(STRUCTURED.tidy(form))
    core = (
        ex.mul(*term.chain)
        if term.chain
        else max(term.scalars, key=lambda s: s.weight, default=form)
    )
    scale = STRUCTURED.mul(ex.number(term.coefficient), *[s for s in term.scalars if s is not core])
    if scale is ex.ONE or not ex.is_invertible(scale):
        return expr
    if core.is_variable:  # only for its roots, as in √a √b for the name of a b
        root = STRUCTURED.tidy(ex.mul(*[op.Sqrt(factor) for factor in term.scalars]))
        is_root = (
            form.is_scalar and term.coefficient == 1 and all(map(ex.is_positive, term.scalars))
        )
        return STRUCTURED.tidy(replace(expr, root, op.Sqrt(name))) if is_root else expr
    other = STRUCTURED.tidy(replace(expr, core, name / scale))
    return other if other.weight <= expr.weight else expr


def _by_multiples(expr: Expr, form: Expr, name: ex.Named) -> Expr:
    """For a name of A + s B, the sum A / s + B is the name over s."""

    def scales(total: Expr) -> dict[Expr, Expr]:
        terms = map(split, ex.terms_of(STRUCTURED.tidy(total)))
        return {STRUCTURED.key(ex.mul(*term.chain)): term.scale for term in terms}

    def change(node: Expr) -> Expr | None:
        if not isinstance(node, ex.Add) or scales(node).keys() != own.keys():
            return None
        ratios = [STRUCTURED.tidy(scale / own[key]) for key, scale in scales(node).items()]
        is_multiple = len({*map(STRUCTURED.key, ratios)}) == 1 and len(node.args) == len(own)
        return ratios[0] * name if is_multiple and ex.is_invertible(ratios[0]) else None

    own = scales(form)
    is_sum = len(own) == len(ex.terms_of(form)) > 1
    other = STRUCTURED.tidy(ex.transform(expr, change)) if is_sum else expr
    return other if other.weight < expr.weight else expr


def with_entries_of(expr: Expr, name: ex.Named) -> Expr:
    """K[i, j] in place of its formula, under any indices."""
    if not isinstance(name.operand, ex.Stack) or not name.operand.grid[0].is_scalar:
        return expr
    term, *ranges = name.operand.grid
    present = {(node.index, node.count) for node in ex.visible(ex.OverIndex, expr)}
    free = [index for index in expr.free if isinstance(index, ex.Index)]
    present |= {(index, size) for index in free for size in ex.index_bounds(expr, index)}
    choices = [sorted((i for i, n in present if n is count), key=str) for count in ranges[1::2]]
    factors = ex.factors_of(STRUCTURED.tidy(term))
    # A factor that has only the last index may have moved out of a sum over the first.
    for own in dict.fromkeys([(*ranges[::2],), (ranges[0],)]):
        core = ex.mul(*[factor for factor in factors if not factor.free.isdisjoint(own)])
        scale = STRUCTURED.mul(core, STRUCTURED.inverse(STRUCTURED.tidy(term)))
        # u / ‖u‖ must show, for u = 0.
        is_wanted = core.weight > 3 and not isinstance(core, op.Norm)
        is_wanted &= own[1:] == (*ranges[2::2],) or ex.is_invertible(scale)
        for indices in itertools.product(*choices) if is_wanted else ():
            values = dict(zip(ranges[::2], indices, strict=True))
            entry = ex.substitute(scale, values) * ex.subscript(name, *indices)
            if len({*indices}) == len(indices):
                expr = STRUCTURED.tidy(replace(expr, ex.substitute(core, values), entry))
    return expr


def fold(expr: Expr, names: Iterable[ex.Named]) -> Expr:
    """Puts names back where their definitions appear."""
    for name in names:
        expr = with_entries_of(expr, name)
        for form in dict.fromkeys([name.operand, recognised(name.operand)]):
            if form.weight > 1:
                expr = STRUCTURED.tidy(replace(expr, form, name))
                expr = _by_multiples(_by_heaviest_factor(expr, form, name), form, name)
    return expr
