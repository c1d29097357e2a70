"""Reads a model file. It is parsed, and never run."""

from __future__ import annotations

import contextlib
import difflib
import graphlib
import re
from collections.abc import Iterator
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv import operators as op
from gaussderiv.algebra.plates import keys_of
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import plain_name
from gaussderiv.inference.kinds import kinded_parameters, with_needed_kinds
from gaussderiv.inference.model import Factor, Model
from gaussderiv.syntax import Scope, read_declarations, read_declared, read_formula

_WISH = re.compile(r"\s*(observe|fit|factori[sz]e)\b(?!\s*[:=~\[,])", re.I)
_DRAW = re.compile(r"\s*(?P<point>[^~∼]*?)\s*[~∼]\s*(?P<name>[^\s(]*)\s*(?P<bracket>\(?)")
_RECORDS = {"normal": op.Normal} | {
    record.word(): record for record in ex.OPERATORS if issubclass(record, op.Distribution)
}
_SPELLINGS = {"n": "normal", "𝒩": "normal", "gaussian": "normal"} | {
    spelling: word
    for word, record in _RECORDS.items()
    for spelling in (word.replace("_", ""), getattr(record, "mark", word).lower())
}


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.source, self.lines, self.scope = source, text.splitlines(), Scope()
        self.factors: list[Factor] = []
        self.wishes: dict[str, list[list[Expr]]] = {"observe": [], "fit": [], "factorize": []}
        self.places: dict[tuple[str, Expr], tuple[int, int]] = {}

    def error(self, number: int, column: int, message: str) -> InputError:
        line = self.lines[number - 1].replace("\t", " ")
        start = max(column - 60, 0)
        excerpt = f"\n  {line[start : column + 40]}\n  {' ' * (column - start)}^"
        return InputError(f"{self.source}line {number}, column {column + 1}: {message}{excerpt}")

    def at_name(self, number: int, name: str, message: str, start: int = 0) -> InputError:
        words = re.finditer(r"[^\W\d]\w*", self.lines[number - 1])
        columns = [w.start() for w in words if plain_name(w[0]) == name and w.start() >= start]
        return self.error(number, (*columns, start)[0], message)

    @contextlib.contextmanager
    def reading(self, number: int, column: int = 0) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error(number, *error.place or (column, str(error))) from None

    def read(self) -> Model:
        statements = [(k, line.partition("#")[0].rstrip()) for k, line in enumerate(self.lines, 1)]
        limits.require(
            sum(bool(line) for _, line in statements), limits.MODEL_LINES, "a model's lines"
        )
        draws = [(k, line) for k, line in statements if _DRAW.match(line)]
        wishes = [
            (k, line) for k, line in statements if _WISH.match(line) and (k, line) not in draws
        ]
        for number, line in statements:
            if line and (number, line) not in (*draws, *wishes):
                with self.reading(number):
                    read_declarations(line, self.scope)
        for number, line in draws:
            self._draw(number, line.rstrip(";"))
        for number, line in wishes:
            self._wish(number, line)
        first = next((line.strip() for line in self.lines if line.strip()), "")
        symbols = [s for s in self.scope.names.values() if isinstance(s, ex.Symbol | ex.Family)]
        observed, fitted = (
            tuple(dict.fromkeys(s for group in self.wishes[key] for s in group))
            for key in ("observe", "fit")
        )
        title = " ".join(first.lstrip("#").split()) if first.startswith("#") else ""
        groups = tuple(map(tuple, self.wishes["factorize"]))
        model = Model(title, self._ordered(), observed, fitted, groups, tuple(symbols))
        self._validate(model)
        return with_needed_kinds(model, self.at_name)

    def _draw(self, number: int, line: str) -> None:
        found = _DRAW.match(line)
        assert found
        typed = plain_name(found["name"]).lower()
        word = _SPELLINGS.get(typed.replace("_", ""))
        if word is None or not found["bracket"]:
            near = difflib.get_close_matches(typed, _RECORDS, n=1)
            advice = f"did you mean {near[0]}(…)?" if near else f"use one of {', '.join(_RECORDS)}"
            raise self.error(number, found.start("name"), f"this is no distribution; {advice}")
        scope = self.scope.copy()
        for name in map(plain_name, re.findall(r"[^\W\d]\w*", found["point"].partition("[")[2])):
            if not isinstance(scope.names.setdefault(name, ex.Index(name)), ex.Index):
                raise self.at_name(number, name, f"{name} is declared, so it cannot be an index")
        with self.reading(number):
            point = read_declared(line[: found.end("point")], scope)
        shifts = map(ex.shift_of, keys_of(point) if isinstance(point, ex.Member | ex.Entry) else ())
        earlier = {t: ex.as_index(t - 1) for t, by in shifts if by == 1 and t.free == {t}}
        variable = self._ranges(number, ex.substitute(point, earlier))  # z[t + 1] is the next z[t]
        # As a density with the point in front, and its parameters in their old columns.
        scope.names |= {"_": point}
        if point.is_scalar and word == "normal" and not scope.lookup("I"):
            # A vector(1) is a scalar, so the I that ends its covariance is 1.
            line = re.sub(r"(?<=,)(\s*)I(?=\s*\)$)", r"\g<1>1", line)
            line = re.sub(r"(?<=[\w)])[\s*]+I(?=\s*\)$)", "", line)
        head = f"{_RECORDS[word].name}(_,"
        scope.names.pop(_RECORDS[word].name, None)
        shift = max(len(head) - found.end(), 0)
        try:
            reading = read_formula(head.ljust(found.end()) + line[found.end() :], scope)
        except InputError as error:
            column, message = error.place or (0, str(error))
            column = column - shift if column >= len(head) else found.start("name")
            count = len(_RECORDS[word].roles) - 1
            is_miscounted = column == found.start("name") and line.count(",") + 1 < count
            raise self.error(
                number, column, f"{word} takes {count} parameters" if is_miscounted else message
            ) from None
        for symbol in reading.assumed:
            raise self.at_name(number, symbol.name, f"{symbol} is not declared", found.end())
        density = ex.substitute(ex.unfold(reading.value), earlier)
        for symbol in ex.symbols_in(density):
            if ex.outcomes_of(symbol) is ex.ONE:
                raise self.at_name(number, symbol.name, f"{symbol} needs two labels or more")
        if not isinstance(density, ex.Density):
            raise self.error(number, len(line) - 1, "the line must end with the distribution")
        for index in density.free - point.free:
            if isinstance(index, ex.Index):
                raise self.at_name(
                    number, index.name, f"{index} is no index of {point}", found.end()
                )
        for kind, value in kinded_parameters(density):
            if (
                kind in ("positive", "spd", "fraction")
                and ex.is_semidefinite(-value)
                and value is not ex.ZERO
            ):
                raise self.error(number, found.end(), f"{word} needs {value} to be positive")
        self._require_positive_at_zero(number, density, found.end())
        for index, size in variable:
            self._require_range(number, density, index, size)
        self.factors.append(Factor(density, variable, number))

    def _require_positive_at_zero(self, number: int, density: Expr, column: int) -> None:
        switches = [node for node in ex.nodes(density) if ex.structure_of(node) == "binary"]
        for kind, value in kinded_parameters(density):
            for switch in switches if kind in ("positive", "spd", "fraction") else ():
                if switch in ex.factors_of(value):
                    message = f"{value} must be positive, but it is 0 where {switch} is"
                    raise self.error(number, column, message)

    def _require_range(self, number: int, density: Expr, index: Expr, count: Expr) -> None:
        """An input between the steps of a chain, u[t - 1], may have one member fewer."""
        for shift, size in ex.index_uses(density, index):
            if size is not count and not (shift == -1 and size is ex.as_size(count - 1)):
                message = f"{index} runs from 1 to {count}, but indexes a size {size} too"
                raise self.at_name(number, index.name, message)

    def _ranges(self, number: int, point: Expr) -> tuple[tuple[Expr, Expr], ...]:
        base = ex.base_of(point)
        if isinstance(point, ex.Family):
            raise self.at_name(number, point.name, f"{point} is a family; write {point}[i] ~ …")
        is_plain = isinstance(base, ex.Symbol | ex.Family) and not ex.parameters_of(base)
        if not is_plain or isinstance(point, ex.Block) or base not in (point, point.operand):
            raise self.error(number, 0, "the left side is a symbol, or a member or an entry of one")
        keys = keys_of(point)
        if keys == [ex.ONE]:
            return ()
        if not all(isinstance(key, ex.Index) for key in keys) or len({*keys}) < len(keys):
            raise self.error(
                number, 0, "an index on the left is a letter of its own, or 1 to start a chain"
            )
        return tuple((key, ex.index_bounds(point, key)[0]) for key in keys)

    def _wish(self, number: int, line: str) -> None:
        found = _WISH.match(line)
        assert found
        key, start = found[1].lower().replace("ise", "ize"), found.end()
        groups: list[list[Expr]] = [[]]
        for word in re.finditer(r";|[^\s,;]+", line[start:]):
            symbol = self.scope.names.get(plain_name(word[0]))
            if word[0] == ";":
                groups.append([])
            elif isinstance(symbol, ex.Symbol | ex.Family):
                groups[-1].append(symbol)
                self.places[key, symbol] = number, start + word.start()
            else:
                raise self.error(number, start + word.start(), f"{word[0]} is no declared symbol")
        if not any(groups):
            raise self.error(number, start, f"{key} needs the names of symbols")
        self.wishes[key] += filter(None, groups)

    def _with_chains(self) -> Iterator[Factor]:
        for factor in self.factors:
            own = [other for other in self.factors if other.base is factor.base]
            starts = [other for other in own if keys_of(other.density.operand) == [ex.ONE]]
            name, is_later = factor.base.name, bool(starts) and factor not in starts
            if own[2:] or (
                own[1:] and (len(starts) != 1 or not all(f.ranges for f in own if f not in starts))
            ):
                raise self.at_name(own[-1].line, name, f"{name} has a distribution already")
            if is_later and factor.ranges[0][1] is ex.ONE:
                raise self.at_name(factor.line, name, f"the chain {name} needs two steps or more")
            if starts and not own[1:]:
                raise self.at_name(factor.line, name, f"{name}[t] needs a line too")
            shifts = {
                s for index, _ in factor.ranges for s, _ in ex.index_uses(factor.density, index)
            }
            if not shifts <= {0, -is_later}:
                advice = (
                    f"give {name}[1] a line of its own"
                    if shifts <= {0, -1}
                    else "only t - 1 is allowed"
                )
                raise self.at_name(factor.line, name, f"a shifted index leaves the range; {advice}")
            yield replace(factor, is_later=is_later)

    def _ordered(self) -> tuple[Factor, ...]:
        factors = list(self._with_chains())
        graph: dict[Expr, list[Expr]] = {factor.base: [] for factor in factors}
        for factor in factors:
            parameters = ex.add(*[op.Total(part) for part in factor.density.args[1:]])
            for other in factors if factor.is_later else ():  # an earlier member makes no cycle
                if other.ranges and other.ranges[0][1] is factor.ranges[0][1]:
                    before = {other.ranges[0][0]: ex.as_index(factor.ranges[0][0] - 1)}
                    earlier = ex.substitute(other.density.operand, before)
                    parameters = ex.substitute(parameters, {earlier: _like(earlier)})
            graph[factor.base] += [s for s in ex.symbols_in(parameters) if s in graph]
        try:
            order = [*graphlib.TopologicalSorter(graph).static_order()]
        except graphlib.CycleError as cycle:
            names = [symbol.name for symbol in cycle.args[1]]
            last = [
                f for f in factors if f.base is cycle.args[1][1] and cycle.args[1][0] in f.parents
            ][-1]
            start = re.split("[~∼]", self.lines[last.line - 1])[0]
            raise self.at_name(
                last.line, names[0], f"there is a cycle: {' → '.join(names)}", len(start)
            ) from None
        return tuple(
            sorted(factors, key=lambda factor: (order.index(factor.base), factor.is_later))
        )

    def _validate(self, model: Model) -> None:
        if not model.factors or not model.observed:
            what = (
                "a line such as `observe x`"
                if model.factors
                else "a line such as `x ~ normal(m, S)`"
            )
            raise InputError(f"{self.source}the model needs {what}")
        random, listed = {f.base for f in model.factors}, [s for g in model.groups for s in g]
        for (key, symbol), place in self.places.items():
            if key == "observe" and symbol not in random:
                raise self.error(*place, f"{symbol} has no ~ line; an input needs no observe")
            if key == "fit" and (symbol in random or symbol not in model.inputs):
                raise self.error(*place, f"{symbol} is no parameter of a ~ line")
            if key == "fit" and ex.structure_of(symbol) in ("label", "count", "binary"):
                raise self.error(*place, f"{symbol} is a whole number, which cannot be fitted")
            if key == "factorize" and (symbol not in model.hidden or listed.count(symbol) > 1):
                raise self.error(*place, f"{symbol} must be a hidden variable, and in one factor")


def _like(member: Expr) -> Expr:
    count = ex.outcomes_of(member)
    return ex.Index("?earlier") if count else ex.symbol("?earlier", *member.shape)


def read_model(text: str, source: str = "") -> Model:
    """`source` is the file's name, for messages."""
    return _Reader(text, f"{source}, " * bool(source)).read()
