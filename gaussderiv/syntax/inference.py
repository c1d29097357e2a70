"""Turns trees into formulas, giving undeclared symbols the most general shapes that fit.

Undeclared symbols start with unknown sizes. The nodes' own shape checks say which two sizes
must be equal, so the rules for shapes are not repeated here.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import name_parts
from gaussderiv.operators.language import eye, ones, zeros
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Apply, Name, Tree, names_in

SURE_SCALARS = (
    "lambda", "lam", "alpha", "sigma", "gamma", "eta", "epsilon", "tau", "nu", "rho", "kappa",
    "lr", "dt", "reg",
)  # fmt: skip
USUAL_SCALARS = (*SURE_SCALARS, "beta", "n", "m", "k", "N", "D", "c", "s", "t")
LIKELY_SCALARS = (*USUAL_SCALARS, "a", "b", "h", "mu")
SCALAR_CAPITALS = ("N", "D", "C", "K", "L", "M", "T")
USUAL_VECTORS = ("x", "u", "v", "w", "z")
_SIZE_NAMES = "nmkpqrl"
_SEARCH_WORK = 20_000  # names read while trying scalars in place of vectors


class Ambiguous(InputError):
    """The shapes fit, and the text has two meanings. That says more than any misfit."""


class Doubtful(Ambiguous):
    """A scalar in place of a vector would fit, and would answer another question."""


@dataclass(frozen=True)
class Reading:
    value: Any
    assumed: tuple[Expr, ...] = ()  # the undeclared symbols
    open_sizes: tuple[Expr, ...] = ()  # sizes that nothing declared decides


def is_unknown(size: Expr) -> bool:
    return isinstance(size, ex.Size) and size.name.startswith("?")


class Attempt:
    """One reading, with a fixed choice of which undeclared names are scalars."""

    def __init__(self, scope: Scope, roles: dict[str, str], scalars: Sequence[str]) -> None:
        self.scope, self.roles, self.scalars = scope, roles, scalars
        self.unknowns: dict[object, Expr] = {}
        self.solved: dict[Expr, Expr] = {}
        self.assumed: dict[str, Expr] = {}

    def size(self, key: object) -> Expr:
        size: Expr = self.resolve(self.unknowns.setdefault(key, ex.Size(f"?{len(self.unknowns)}")))
        return ex.as_size(size)

    def resolve(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if not isinstance(value, Expr):
            return value
        while stale := {s: self.solved[s] for s in value.free if s in self.solved}:
            value = ex.substitute(value, stale)
        return value

    def name(self, name: Name) -> Expr:
        text = name.text
        if name.role in ("ones", "zeros"):
            rows = self.size((name, 0))
            return ones(rows) if name.role == "ones" else zeros(rows, self.size((name, 1)))
        known = self.scope.lookup(text)
        if name.role == "index" and not isinstance(known, ex.Index | ex.Label):
            return ex.Index(text)
        if known is not None:
            return known
        role = self.roles[text]
        if role in ("size", "index"):
            return ex.Size(text) if role == "size" else ex.Index(text)
        if role == "identity":
            suffix = text[2:]
            fixed = ex.number(int(suffix)) if suffix.isdigit() else self.scope.lookup(suffix)
            is_size = isinstance(fixed, ex.Size | ex.Part | ex.Num)
            return eye(fixed if fixed is not None and is_size else self.size(suffix or name))
        if text in self.scalars or role == "scalar":
            symbol = ex.symbol(text)
        else:
            cols = self.size((text, 1)) if text[0].isupper() else ex.ONE
            symbol = ex.symbol(text, self.size((text, 0)), cols)
        self.assumed[text] = symbol
        return symbol

    def build(self, tree: Tree) -> Any:
        if not isinstance(tree, Apply):
            return self.name(tree) if isinstance(tree, Name) else tree
        args = [self.build(argument) for argument in tree.args]
        while True:
            try:
                return tree.build(*self.resolve(args)) if self.solved else tree.build(*args)
            except InputError as error:
                if not (isinstance(error, ex.ShapeError) and self.unify(error.sizes)):
                    error.at = tree.at if error.at is None else error.at
                    raise

    def unify(self, sizes: ex.Shape | None) -> bool:
        for unknown, other in itertools.permutations(sizes or (), 2):
            if is_unknown(unknown) and other is not ex.ONE and unknown not in other.free:
                if unknown in self.solved:
                    return False
                self.solved[unknown] = other
                return True
        if sizes and all(isinstance(size, ex.Mul) for size in sizes):
            # The sizes of Kronecker products are equal if their factors are.
            first, second = (
                [factor for factor in mine.args if factor not in other.args]
                for mine, other in itertools.permutations(sizes)
            )
            return len(first) == len(second) > 0 and self.unify((first[0], second[0]))
        return False

    def name_open_sizes(self) -> list[Expr]:
        taken = {*self.scope.names, *self.roles}
        numbered = (f"n{k}" for k in itertools.count(1))
        names = (name for name in itertools.chain(_SIZE_NAMES, numbered) if name not in taken)
        opened = [size for size in self.unknowns.values() if size not in self.solved]
        self.solved.update({size: ex.Size(next(names)) for size in opened})
        return [self.solved[size] for size in opened]

    def read(self, tree: Tree) -> Reading:
        try:
            value = self.build(tree)
        except InputError as error:
            if not self.unknowns or isinstance(error, Ambiguous):
                raise
            self.name_open_sizes()  # so that the message shows readable sizes
            self.build(tree)
            raise
        if not self.unknowns:
            return Reading(value, tuple(self.assumed.values()))
        opened = self.name_open_sizes()
        return Reading(self.build(tree), tuple(self.assumed.values()), tuple(opened))


def _is_coefficient(symbol: Expr, reading: Reading, parts: Sequence[Expr]) -> bool:
    """Whether its sizes are nobody else's, beside a formula that is a scalar by itself."""
    others = [other for other in reading.assumed if other is not symbol]
    is_apart = symbol.free - {symbol} <= {*reading.open_sizes} and not any(
        size in other.free for other in others for size in symbol.shape
    )
    has_matrix = any(not part.is_scalar and symbol not in part.free for part in parts)
    return is_apart and has_matrix


def _is_odd(node: Expr, vectors: Collection[Expr]) -> bool:
    """Whether one of the vectors fits here, though a scalar was more likely meant."""
    named = [child.name for child in node.args if child in vectors]
    beside_scalar = any(child.is_scalar and child.free for child in node.args)
    match node:
        case ex.Add() if node.is_column and beside_scalar:
            return not node.free.isdisjoint(vectors)
        case ex.HadamardPower(base, _):
            base = base.operand if isinstance(base, op.Sqrt) else base
            divisors = [factor.name for factor in ex.factors_of(base) if factor in vectors]
            return any(name not in (*USUAL_VECTORS, "p", "q", "y") for name in divisors)
        case ex.Hadamard():
            return any(name_parts(name).base in SURE_SCALARS for name in named)
        case ex.MatMul((first, *_)):
            return first in vectors and first.name in SURE_SCALARS
        case ex.Mul() if beside_scalar:
            return any(name in USUAL_SCALARS for name in named)
        case op.Exp(ex.MatMul((_, time))):
            return time in vectors and time.name == "t"
        case op.Softmax(ex.Add((ex.Symbol(), shift))) | op.LogSumExp(ex.Add((ex.Symbol(), shift))):
            return shift in vectors and shift.name in USUAL_SCALARS
    return False


def _oddities(reading: Reading, candidates: Sequence[str]) -> int:
    free = [s for s in reading.assumed if not s.is_scalar and s.name in candidates]
    formulas = reading.value if isinstance(reading.value, list) else [reading.value]
    parts = ex.nodes(*formulas) if free else []
    vectors = {symbol for symbol in free if symbol.is_column}
    loose = [s for s in free if s.name not in USUAL_VECTORS and _is_coefficient(s, reading, parts)]
    return len(loose) + sum(_is_odd(node, vectors) for node in parts)


def _scalar_choices(candidates: Sequence[str], most: int) -> Iterator[Sequence[str]]:
    subsets = (itertools.combinations(candidates, k) for k in range(len(candidates) + 1))
    yield from itertools.islice(itertools.chain.from_iterable(subsets), most)
    yield [name for name in candidates if name[0].islower() or name in USUAL_SCALARS]


def _roles(names: Sequence[Name], scope: Scope) -> dict[str, str]:
    roles: dict[str, str] = {}
    for name in names:
        if scope.lookup(name.text) is None and name.role not in ("ones", "zeros"):
            is_identity = name.text == "I" or name.text.startswith("I_")
            is_counter = name.role == "index" and roles.get(name.text) == "scalar"  # as in A**i
            if is_counter or roles.get(name.text, "value") in ("value", "matrix"):
                role = name.role if name.role != "value" else roles.get(name.text, "value")
                roles[name.text] = "identity" if is_identity else role
    return roles


def elaborate(tree: Tree, scope: Scope, all_scalars: bool = False) -> Reading:
    """Capitals are matrices and small letters are vectors, or scalars where only those fit."""
    names = list(names_in(tree))
    roles = _roles(names, scope)
    candidates = sorted(
        (
            n
            for n, role in roles.items()
            if role == "value" and (n[0].islower() or n in SCALAR_CAPITALS)
        ),
        key=lambda n: (name_parts(n).base not in USUAL_SCALARS, n[0].isupper(), n[0] in "xywvu"),
    )
    best: tuple[int, Reading] | None = None
    failure: InputError | None = None
    most = 0 if all_scalars else 1 + _SEARCH_WORK // (len(names) + 50)
    for scalars in _scalar_choices(candidates, most):
        try:
            reading = Attempt(scope, roles, scalars).read(tree)
        except (LimitError, Doubtful):
            raise
        except InputError as error:
            failure = error if failure is None or isinstance(error, Ambiguous) else failure
            continue
        oddities = _oddities(reading, candidates)
        if not oddities:
            return reading
        best = (oddities, reading) if best is None or oddities < best[0] else best
    if best is None:
        assert failure is not None
        raise failure
    return best[1]
