"""Walks over a formula. Each visits a shared sub-formula once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from gaussderiv.expressions.calculus import (
    At,
    Derivative,
    Direction,
    Expectation,
    Integral,
    Jacobian,
    OverDraws,
    OverIndex,
    Sum,
    at,
    parameters_of,
)
from gaussderiv.expressions.constants import Eye, SingleEntry
from gaussderiv.expressions.core import Expr, Num, ShapeError, describe
from gaussderiv.expressions.symbols import (
    SYMMETRIC_STRUCTURES,
    Block,
    Entry,
    Family,
    Index,
    Member,
    Named,
    Slice,
    Symbol,
    base_of,
    outcomes_of,
    shift_of,
    structure_of,
)

Result = TypeVar("Result")
Node = TypeVar("Node", bound=Expr)


def per_node(function: Callable[[Expr], Result]) -> Callable[[Expr], Result]:
    """Remembers a function's result for as long as its argument lives."""

    @functools.wraps(function)
    def remembered(expr: Expr) -> Result:
        if function not in expr.memo:
            expr.memo[function] = function(expr)
        result: Result = expr.memo[function]
        return result

    return remembered


def nodes(*roots: Expr, enter: Callable[[Expr], bool] = lambda _: True) -> list[Expr]:
    """Every distinct node, children first and from left to right."""
    seen: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in seen:
            if enter(node):
                for child in node.args:
                    visit(child)
            seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)


def is_open(node: Expr) -> bool:
    """Whether the node's children appear in print."""
    inner = node.operand if type(node) is Direction and type(node.operand) is Named else node
    return not isinstance(inner, Named | Symbol | Family)


def visible(kind: type[Node], *roots: Expr) -> list[Node]:
    """The nodes of one kind that appear in print, so not those inside definitions."""
    return [node for node in nodes(*roots, enter=is_open) if isinstance(node, kind)]


def symbols_in(*roots: Expr) -> list[Symbol | Family]:
    """The symbols and families that the values depend on, in order of appearance."""
    free = frozenset[Expr]().union(*[root.free for root in roots])
    return [node for node in nodes(*roots) if isinstance(node, Symbol | Family) and node in free]


def with_children(node: Expr, children: Iterable[Expr]) -> Expr:
    args = tuple(children)
    return node if args == node.args else node.rebuild(args)


def transform(
    expr: Expr,
    change: Callable[[Expr], Expr | None],
    enter: Callable[[Expr], bool] = is_open,
) -> Expr:
    """Replaces each outermost node for which `change` has an answer."""

    @functools.cache
    def visit(node: Expr) -> Expr:
        changed = change(node)
        if changed is not None:
            return changed
        return with_children(node, [visit(a) for a in node.args]) if enter(node) else node

    return visit(expr)


def bottom_up(
    expr: Expr, change: Callable[[Expr], Expr], enter: Callable[[Expr], bool] = is_open
) -> Expr:
    """Applies `change` to every node, after its children."""

    @functools.cache
    def visit(node: Expr) -> Expr:
        return change(with_children(node, [visit(a) for a in node.args]) if enter(node) else node)

    return visit(expr)


def substitute(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Puts values in at once, inside definitions too. A sum's own index is left alone."""
    incoming = frozenset[Expr]().union(*[value.free for value in values.values()])

    def change(node: Expr) -> Expr | None:
        if node in values:
            return values[node]
        if isinstance(node, OverIndex) and all(
            v.is_variable and v not in node.free for v in values
        ):
            return node
        if isinstance(node, OverIndex) and (node.index in values or node.index in incoming):
            rest = {old: new for old, new in values.items() if node.index not in old.free}
            index = fresh_index(node, *rest.values(), prefer=node.index)
            term = substitute(node.operand, {**rest, node.index: index})
            return type(node)(term, index, substitute(node.count, rest))
        if (
            isinstance(node, Expectation)
            and node.variable in values
            and not values[node.variable].is_variable
        ):
            return substitute(
                node, {old: new for old, new in values.items() if old is not node.variable}
            )
        return _evaluated(node, values) if _stays_closed(node, values) else None

    return transform(expr, change, enter=lambda _: True)


def _stays_closed(node: Expr, values: Mapping[Expr, Expr]) -> bool:
    """Whether a value would land on an unknown function's argument, or a derivative's variable."""
    if isinstance(node, Derivative | Jacobian) and isinstance(node.variable, Symbol):
        new = values.get(node.variable, node.variable)
        is_renamed = isinstance(base_of(new), Symbol | Family) and base_of(new) not in node.free
        if not (new is node.variable or is_renamed):
            return True
    return isinstance(node, At) or any(parameter in values for parameter in parameters_of(node))


def _evaluated(node: Expr, values: Mapping[Expr, Expr]) -> Expr:
    formula, own = (node.operand, node.values) if isinstance(node, At) else (node, {})
    outside = {
        old: new for old, new in values.items() if type(old) is Symbol and not old.parameters
    }
    inside = {old: new for old, new in values.items() if old not in outside}
    pairs = outside | {symbol: substitute(value, values) for symbol, value in own.items()}
    resized = {substitute(symbol, inside): value for symbol, value in pairs.items()}
    return at(substitute(formula, inside) if inside else formula, resized)


def with_sizes(values: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """The values to substitute, and the sizes that must change with them."""
    mapping = dict(values)
    for old, new in values.items():
        for size, other in zip(old.shape, new.shape, strict=True):
            is_fixed = size is not other and not size.is_variable
            if is_fixed or mapping.setdefault(size, other) is not other:
                raise ShapeError(
                    f"{old} is a {describe(old)}, so {new}, a {describe(new)}, does not fit"
                )
    return {old: new for old, new in mapping.items() if old is not new}


def with_distinct_indices(expr: Expr) -> Expr:
    """For reading: a sum inside a sum gets an index of its own."""

    def change(node: Expr) -> Expr:
        if not isinstance(node, Sum):
            return node
        used = visible(Index, node)

        def rename(inner: Expr) -> Expr | None:
            if not (isinstance(inner, Sum) and inner.index is node.index):
                return None
            index = fresh_index(*used)
            return Sum(substitute(inner.operand, {inner.index: index}), index, inner.count)

        return Sum(transform(node.operand, rename), node.index, node.count)

    return bottom_up(expr, change)


def fresh_index(*around: Expr, prefer: Expr | None = None) -> Expr:
    """An index whose name is not free in the given formulas."""
    taken = {getattr(leaf, "name", None) for expr in around for leaf in expr.free}
    if isinstance(prefer, Index) and prefer.name not in taken:
        return prefer
    names = [*"ijklpqrs", *(f"i{k}" for k in range(len(taken) + 1))]
    return Index(next(name for name in names if name not in taken))


def unfold(expr: Expr, chosen: Callable[[Named], bool] = lambda _: True) -> Expr:
    """Replaces the chosen names by their definitions, all the way down."""

    def is_chosen(node: Expr) -> bool:
        return isinstance(node, Named) and chosen(node)

    return bottom_up(
        expr,
        lambda node: node.operand if is_chosen(node) else node,
        enter=lambda node: is_open(node) or is_chosen(node),
    )


def depends(expr: Expr, variable: Expr) -> bool:
    """Whether the value can change when the variable does. Other blocks stay still."""
    if isinstance(variable, Named):
        if (key := (depends, variable)) not in expr.memo:
            expr.memo[key] = expr is variable or any(depends(c, variable) for c in expr.args)
        return bool(expr.memo[key])
    if base_of(variable) not in expr.free:
        return False
    block = variable.operand if isinstance(variable, Entry) else variable
    if isinstance(variable, Entry) and isinstance(block, Symbol) and block.is_column:
        return _depends_on_entry(expr, variable)
    if not isinstance(block, Block):
        return True
    if (depends, block) not in expr.memo:
        expr.memo[depends, block] = _depends_on_block(expr, block)
    return bool(expr.memo[depends, block])


def _depends_on_entry(expr: Expr, entry: Entry) -> bool:
    if isinstance(expr, Entry) and expr.operand is entry.operand:
        return expr is entry or not (isinstance(expr.i, Num) and isinstance(entry.i, Num))
    if (depends, entry) not in expr.memo:
        is_whole = expr is entry.operand
        expr.memo[depends, entry] = is_whole or any(depends(child, entry) for child in expr.args)
    return bool(expr.memo[depends, entry])


def _depends_on_block(expr: Expr, block: Block) -> bool:
    if isinstance(expr, Block) and expr.operand is block.operand:
        mirrored = structure_of(block.operand) in SYMMETRIC_STRUCTURES
        return _overlap(expr, block) or (mirrored and _overlap(expr, block.mirror))
    if isinstance(expr, Integral | Expectation) and expr.variable is block:
        return False
    return expr is base_of(block) or any(depends(child, block) for child in expr.args)


def _overlap(first: Block, second: Block) -> bool:
    return not any(
        a and b and a[0] == b[0] and a[1] != b[1]
        for a, b in zip(first.cuts, second.cuts, strict=True)
    )


def picks_of(node: Expr) -> list[tuple[Expr, Expr]]:
    """Each of the node's own indices, with the size that it picks from."""
    if isinstance(node, Member):
        return [(node.index, node.operand.args[1])]
    if isinstance(node, Slice):
        return [(node.index, node.operand.shape[node.axis])]
    if isinstance(node, Entry | SingleEntry):
        shape = node.operand.shape if isinstance(node, Entry) else node.shape
        return [*zip(node.args[-2:], shape, strict=True)]
    return []


def index_uses(expr: Expr, index: Expr) -> list[tuple[int, Expr]]:
    """Wherever a free index picks something: how far it is shifted, and the size it picks from."""
    pairs = [
        pair for node in nodes(expr, enter=lambda n: index in n.free) for pair in picks_of(node)
    ]
    return [(shift_of(key)[1], size) for key, size in pairs if shift_of(key)[0] is index]


def index_bounds(expr: Expr, index: Expr) -> list[Expr]:
    """The sizes that a free index runs over."""
    return [size for _, size in index_uses(expr, index)]


def partial_counts(*roots: Expr) -> list[Expr]:
    """The counts such as T − 1, which must be positive."""
    counts = dict.fromkeys(node.count for node in nodes(*roots) if isinstance(node, OverIndex))
    return [count for count in counts if shift_of(count)[1] < 0]


def picking_labels(expr: Expr, family: Expr | None = None) -> list[Expr]:
    """The labels that stand as indices, if a family is given then as its indices."""
    picks = [n for n in nodes(expr) if isinstance(n, Member | Entry | Slice)]
    keys = [
        key
        for pick in picks
        for key in pick.args[1:]
        if not isinstance(pick.operand, Eye) and family in (None, base_of(pick))
    ]
    return [key for key in dict.fromkeys(keys) if outcomes_of(key)]


def by_indicator(term: Expr, label: Expr) -> Sum:
    """The same value, as a sum over the label's values."""
    count, k = outcomes_of(label), fresh_index(*nodes(term), prefer=Index("k"))
    assert count is not None
    return Sum(Entry(Eye(count), label, k) * substitute(term, {label: k}), k, count)


def density_of(draws: OverDraws, key: Expr) -> Expr:
    """That of one member."""
    return substitute(draws.density, {draws.density.operand.args[1]: key})
