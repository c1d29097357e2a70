"""What a name stands for in one line: a definition, a block, an entry, a member or an unknown."""

from __future__ import annotations

import functools
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.documents.context import Unreadable, arguments_of
from gaussderiv.documents.cursor import Ambiguity
from gaussderiv.documents.formulas import FormulaReader, apply
from gaussderiv.documents.inferred.names import (
    MOMENTS,
    TRANSPOSES,
    USUAL_INDICES,
    Written,
    is_probability,
    letters_of,
    lone_name,
    spelled_without,
    with_letters,
    written_in,
)
from gaussderiv.documents.inferred.record import (
    Definition,
    Moment,
    Record,
    counters_of,
    index_pattern,
)
from gaussderiv.documents.inferred.survey import OUTCOMES, Survey, Unknown
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.documents.symbols import indices_in
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.tree import Apply, Name, Tree

POINTS = ex.number(4)  # of a made-up measure
_MEMBERS = Ambiguity("a subscript picks a member of a family, and no entry", is_by_shape=True)
_UNDONE = {"plain": lambda value: value, "log": fn.exp, "inverse": fn.inv, "square": fn.sqrt}
_MOST_NESTED = 16
_CONSTANTS = ("a", "b", "c", "alpha", "beta", "mu")
_NOISES = ("epsilon", "e", "xi")


def of_matrices(product: Expr) -> Expr:
    """The X of (XᵀX)⁻¹ or of Σ = XᵀX is no vector."""
    if product.is_scalar and isinstance(product, ex.MatMul):
        raise ex.ShapeError("a product of capitals stands for a matrix, and is a scalar")
    return product


def function_at(symbol: Expr, *arguments: Expr) -> Expr:
    """The value of an unknown smooth function with the symbol's name and kind."""
    if isinstance(symbol, ex.Size):  # the n of a sum within an expectation
        return symbol
    if not isinstance(symbol, ex.Symbol):
        raise Unreadable(f"cannot take {symbol} as a function")
    if len(arguments) == 1 and isinstance(arguments[0], ex.Index) and arguments[0].name[0] in "ω•":
        values = ex.Symbol(f"{symbol.name}_•", symbol.structure, *symbol.shape)
        return ex.Member(ex.Family(values, POINTS), arguments[0])  # the same, and quicker
    places = [ex.symbol(f"•{k}", *argument.shape) for k, argument in enumerate(arguments)]
    function = ex.Symbol(*symbol.data, *symbol.shape, *places)
    return ex.at(function, dict(zip(places, arguments, strict=True)))


def _without_counters(arguments: Items) -> str:
    """p(x_n | θ) is p(x | θ) for one of the data."""
    return re.sub(r"_\{[in]\}|\^\{\([in]\)\}", "", spelling(arguments))


def definition_of(
    name: Written, arguments: Items | None, record: Record, moment: Moment
) -> Definition | None:
    """The latest one that could serve: of p(x | y) itself, of f at any point, of y_i for y_j."""
    known = record.definitions
    exact = known.latest((name.key, spelling(arguments)), moment) if arguments else None
    if exact and (is_probability(name) or exact is known.latest(name.key, moment)):
        return exact
    for found in known.near(name.key, moment):
        if found.arguments is None:
            return found
        parts = arguments_of(found.arguments)[0]
        is_moment = MOMENTS.fullmatch(name.stem) and spelling(found.arguments)[:1].isupper()
        is_general = all(map(lone_name, parts)) and not (is_probability(name) or is_moment)
        if is_general and (arguments is None or len(parts) == len(arguments_of(arguments)[0])):
            return found
        if is_probability(name) and _without_counters(arguments or ()) == spelling(found.arguments):
            return found if all(map(lone_name, parts)) else None
    if counters_of(name) and (alike := known.latest(index_pattern(name), moment)):
        own = [item.text for item in counters_of(alike.name)]
        is_indexed = {*own} <= {*USUAL_INDICES, "c"} & {*letters_of(alike.bodies[0][0])}
        return alike if is_indexed and len({*own}) == len(own) else None
    return None


def reach_of(items: Sequence[Item], record: Record, moment: Moment) -> set[str]:
    """The stems in it, and in the definitions behind it."""
    names = {name.key: name for name in written_in(items, in_scripts=True)}
    waiting = list(names.values())
    for name in waiting:
        found = definition_of(name, None, record, moment) if len(waiting) < 60 else None
        for other in written_in(found.bodies[-1][0]) if found else ():
            waiting += [] if other.key in names else [names.setdefault(other.key, other)]
    return {name.stem for name in waiting}


class NameReader(FormulaReader):
    survey: Survey
    unfolding: tuple[str, ...] = ()  # the names being defined here, and their parameters

    @abstractmethod
    def within(self, items: Sequence[Item], held: Sequence[str]) -> Tree:
        """Reads a part in which these names stand for themselves."""

    def unknown_in(self, tree: Tree) -> Unknown | None:
        """If the tree is one unknown, or a value or a member of one."""
        build = tree.build if isinstance(tree, Apply) else None
        inner = tree.args[0] if isinstance(tree, Apply) and tree.args else tree
        found = self.survey.unknowns.get(inner.text) if isinstance(inner, Name) else None
        is_member = build is ex.subscript and found is not None and found.is_family
        return found if is_member or build in (None, function_at) else None

    def mark(self, tree: Tree, *signs: str) -> Tree:
        """Notes what this use of an unknown shows."""
        if unknown := self.unknown_in(tree):
            unknown.signs.update(signs)
        return tree

    def unknown(self, key: str, name: Written, **traits: bool | str) -> Name:
        self.survey.unknowns.setdefault(key, Unknown(name, **traits))  # type: ignore[arg-type]
        if name.letter.is_bold and not traits.get("is_unread"):
            self.survey.is_vectorial = True
            self.survey.unknowns[key].signs.add("bold")
        return Name(key, 0)

    def value_of(self, name: Written) -> Tree:
        survey = self.survey
        if name.key in survey.indices:
            return ex.Index(name.key)
        survey.bare.add(name.key)
        if name.key in ("i", "j") and not name.letter.is_bold:
            self.choices.doubts.append(f"{name.key} may be the imaginary unit")
        if (block := self._block(name)) is not None:
            return block
        if (defined := self.unfolded(name, None)) is not None:
            return defined
        if (picked := self._picked(name)) is not None:
            return picked
        if (mirrored := self._mirrored(name)) is not None:
            return mirrored
        return self.varying(name.pattern(survey.indices), name, self._indices(name.items[1:]))

    def _indices(self, items: Sequence[Item]) -> list[Tree]:
        return [ex.Index(letter) for letter in letters_of(items) if letter in self.survey.indices]

    def varying(self, key: str, name: Written, arguments: list[Tree], **traits: bool) -> Tree:
        """An unknown, as a function of all that it may depend on in this line."""
        arguments = [*arguments, *self._outcomes(key, name), *self._implied(key, name)]
        symbol = self.unknown(key, name, **traits)
        return apply(function_at, symbol, *arguments) if arguments else symbol

    def _implied(self, key: str, name: Written) -> list[Tree]:
        survey = self.survey
        if not survey.moving or key in survey.moving or name.key in survey.moving:
            return []
        found = definition_of(name, None, survey.record, survey.moment)
        reach: set[str] = set()
        if found and found.section == survey.moment.section and not self._is_model(found):
            reach = reach_of(found.bodies[-1][0], survey.record, survey.moment)
        variables = [
            variable
            for variable in list(survey.moving.values())
            if variable.stem in reach or variable.key in survey.implied.get(key, ())
            if variable.stem != name.stem or len(name.items) > 1  # x_i is an entry of x
        ]
        return [self.within(variable.items, [variable.key]) for variable in variables]

    def _is_model(self, found: Definition) -> bool:
        """In y = Xw + ε, y is data, and stays as it is when w moves."""
        body, survey = found.bodies[0][0], self.survey
        starts = [k for k, item in enumerate(body) if is_sign(item, "+")]
        noise = lone_name(body[starts[-1] + 1 :]) if starts else None
        said = noise and survey.record.trait(noise, "chance", survey.moment)
        return bool(noise and (said.value == "random" if said else noise.stem in _NOISES))

    def _outcomes(self, key: str, name: Written) -> list[Tree]:
        """What stands outside the expectations too is constant, unless known to be random."""
        survey = self.survey
        (survey.averaged if survey.depth_of_means else survey.unaveraged).add(key)
        if not survey.measures or survey.plan.is_gaussian or key in survey.moving:
            return []
        said = survey.record.trait(name, "chance", survey.moment)
        if name.key in survey.given:
            return [OUTCOMES[0]]
        is_random = key in survey.random or (
            said.value == "random"
            if said
            else not (key in survey.unaveraged or name.stem in _CONSTANTS)
        )
        if is_random and key in survey.averaged:
            survey.varied.add(key)
            pair = sorted(survey.plan.independent.keys) if survey.plan.independent else []
            return [OUTCOMES[pair.index(key)]] if key in pair else list(survey.outcomes)
        return []

    def unread(self, items: Sequence[Item], name: Written | None = None) -> Tree:
        """A part such as p(y | x), which may depend on all that it mentions."""
        survey = self.survey
        name = name or Written(items[0])
        key = spelled_without(items, survey.indices)
        rest = [*(item for part in items[0].parts for item in part), *items[1:]]
        arguments = [*self._indices(items), *self.moving_in(rest)]
        tree = self.varying(key, replace(name, label=tuple(items[1:])), arguments, is_unread=True)
        self.mark(tree, *["positive"] * (is_probability(name)))
        return tree

    def moving_in(self, items: Sequence[Item], but: Written | None = None) -> list[Tree]:
        survey = self.survey
        stems = {name.stem for name in (*survey.moving.values(), *survey.substituted.values())}
        stems -= {but.stem} if but else set()
        if not (stems or survey.random):
            return []
        return [
            self.within(name.items, [])
            for name in written_in(items, in_scripts=True)
            if name.key in survey.random
            or not stems.isdisjoint(reach_of(name.items[:1], survey.record, survey.moment))
        ]

    def call(self, name: Written, arguments: Items, slopes: int = 0) -> Tree:
        """A function with its arguments, or its derivative there."""
        parts, before = arguments_of(arguments)
        if not slopes and (defined := self.unfolded(name, arguments)) is not None:
            return defined
        token = name.letter.token
        primes = [Item("sign", "'", token)] * slopes
        whole = [
            *name.items,
            *primes,
            Item("sign", "(", token),
            *arguments,
            Item("sign", ")", token),
        ]
        if is_probability(name) or before < len(parts):
            return self.unread(whole, name)
        doubts = len(self.choices.doubts)
        try:
            values = [self.inner(part) for part in parts]
        except LimitError:
            raise
        except InputError:
            del self.choices.doubts[doubts:]
            return self.unread(whole, name)
        if slopes:
            return self._slope(name, values, slopes) if len(values) == 1 else self.unread(whole)
        return self._function(name, values)

    def _function(self, name: Written, values: list[Tree]) -> Tree:
        key = name.pattern(self.survey.indices) + "(·)"
        scripts = name.items[1:]
        others = [
            *self._indices(scripts),
            *self.moving_in([i for s in scripts for i in s.parts[0]]),
        ]
        symbol = self.unknown(key, name, is_function=True)
        return apply(function_at, symbol, *values, *others, *self._implied(key, name))

    def _slope(self, name: Written, values: list[Tree], order: int) -> Tree:
        place = ex.symbol(f"•{name.key}")
        function = self.unfolded(name, None, at=[place]) or self._function(name, [place])

        def slope(formula: Expr, point: Expr) -> Expr:
            return ex.at(functools.reduce(ex.Derivative, [place] * order, formula), {place: point})

        return apply(slope, function, *values)

    def unfolded(
        self, name: Written, arguments: Items | None, at: Sequence[Tree] = ()
    ) -> Tree | None:
        """The definition, if this reading uses it. A derivative's variable stands for itself,
        unless it is a link in a chain rule.
        """
        survey = self.survey
        found = definition_of(name, arguments, survey.record, survey.moment)
        if found and survey.moving and self._is_model(found):
            return None
        if found not in survey.plan.unfolded or found is None or name.key in self.unfolding:
            return None
        if (found.arguments is None and at) or len(self.unfolding) > _MOST_NESTED:
            return None
        body, is_loose = found.bodies[0 if survey.plan.takes_first_body else -1]
        if name.key in survey.moving:
            others = {v.stem for key, v in survey.moving.items() if key != name.key}
            if others.isdisjoint(reach_of(body, survey.record, survey.moment)):
                return None
        if found.name.key != name.key:
            pairs = zip(counters_of(found.name), counters_of(name), strict=True)
            new: dict[str, Items] = {old.text: (item,) for old, item in pairs}
            for caught in sorted(({*name.script_letters} - new.keys()) & {*letters_of(body)}):
                taken = {*letters_of(body), *name.script_letters, *new}
                spare = min(USUAL_INDICES - taken, default=None)
                if not (spare and re.search(rf"[∑∏]_\{{{caught}[=}}]", spelling(body))):
                    return None
                new[caught] = (Item("letter", spare, name.letter.token),)  # a sum's own index
            body = with_letters(body, new)
        survey.used.append(found)
        parameters = [
            p for part in arguments_of(found.arguments or ())[0] if (p := lone_name(part))
        ]
        if arguments and found.arguments and spelling(arguments) != spelling(found.arguments):
            at = [self.inner(part) for part in arguments_of(arguments)[0]]
        held = [name.key, *(p.key for p in parameters if at)]
        if at and len(at) != len(parameters):
            raise Unreadable(f"{name.key} was defined with other arguments")
        survey.substituted.update({p.key: p for p in parameters if at})
        try:
            tree = self.within(body, held)
        except Unreadable:
            survey.used.remove(found)
            return None
        if is_loose:
            constant = self.unknown(f"const of {name.key}", name, is_hidden=True)
            tree = apply(Expr.__add__, tree, constant)
        if name.stem == "Sigma" and getattr(self.unknown_in(tree), "is_function", False):
            self.mark(tree, "array", "matrix")  # Σ = k(X, X)
        tree = apply(_UNDONE[found.form], tree)
        if name.stem == "Sigma" and all(each.is_capital for each in written_in(body)):
            tree = apply(of_matrices, tree)
        if not at:
            return apply(functools.partial(ex.Named, name.key), tree)
        values = zip((self.within(p.items, held) for p in parameters), at, strict=True)
        return apply(fn.at, tree, *(part for pair in values for part in pair))

    def _block(self, name: Written) -> Tree | None:
        survey = self.survey
        found = survey.record.partitions.latest(name.key, survey.moment)
        if found is None or not survey.plan.uses_blocks or found.whole.key in self.unfolding:
            return None
        if (found.cuts[0] or [()])[0] not in survey.record.matrix_splits:
            return None
        survey.used.append(found)
        survey.is_vectorial = True
        is_matrix = found.cuts[1] is not None
        if is_matrix:
            whole = self.value_of(found.whole)
        else:  # its own definition is by these blocks
            whole = self.within(found.whole.items, [found.whole.key])
        self.mark(whole, "array", "matrix" if is_matrix else "vector")
        return apply(functools.partial(ex.Block, *found.cuts), whole)

    def _mirrored(self, name: Written) -> Tree | None:
        """Σ_ba is the transpose of Σ_ab, if Σ is symmetric."""
        labels, survey = name.block_labels, self.survey
        if not labels or labels[0] <= labels[1] or not name.is_capital or name.label:
            return None
        said = survey.record.trait(Written(name.letter), "structure", survey.moment)
        if said.value not in ("spd", "symmetric") if said else name.stem != "Sigma":
            return None
        survey.used += [said] if said else []
        other = self.value_of(replace(name, subscript=name.subscript[::-1]))
        return apply(lambda block: block if block.is_scalar else block.T, other)

    def _whole_of(self, name: Written, count: int) -> Written | None:
        """The vector or matrix in this line, whose entry the name may be."""
        own = replace(name, subscript=())
        capital = replace(own, letter=replace(name.letter, text=name.letter.text.capitalize()))
        wholes = [capital, own] if count == 2 else [own] * (not name.is_capital)
        return next((whole for whole in wholes if whole.key in self.survey.bare), None)

    def _picked(self, name: Written) -> Tree | None:
        """A member of a family, or an entry."""
        survey = self.survey
        is_above = not name.subscript and len(name.label) == 3 and is_sign(name.label[0], "(")
        indices = indices_in(name.label[1:2] if is_above else name.subscript) or []
        letters = {index.name for index in indices if isinstance(index, ex.Index)}
        if not 0 < len(indices) <= 2 or ex.ZERO in indices:
            return None
        whole = None if is_above or name.letter.is_bold else self._whole_of(name, len(indices))
        kin = f"{name.stem}{len(indices)}{is_above}"
        is_usual = letters <= USUAL_INDICES and (survey.indices or survey.moving)
        if letters & survey.indices:
            survey.indexed.add(kin)
        elif not (
            (kin in survey.indexed and letters <= USUAL_INDICES) or (whole and letters and is_usual)
        ):
            return None
        if not letters - survey.indices <= USUAL_INDICES and not whole:
            return None
        survey.indices |= letters
        power = spelling(self.items[self.position :][:1])[2:-1]
        if whole and len(indices) == 1 and survey.picks_entries is None:
            survey.picks_entries = self.choices.is_usual(_MEMBERS)
        if whole and (len(indices) == 2 or (survey.picks_entries and power not in TRANSPOSES)):
            tree = self.value_of(whole)
            self.mark(tree, "array", "matrix" if indices[1:] else "vector")
            if indices[1:] and power in ("-1", *TRANSPOSES) and name.is_capital:
                tree = self.raised(tree, self.take().parts[0])
            return apply(ex.subscript, tree, *indices)
        key = name.pattern(letters).replace(*((str(indices[0]), "•") if not letters else ("", "")))
        is_plain = not (self._outcomes(key, name) or self._implied(key, name))
        others = self._indices(name.label) if not is_above else []
        if not is_plain or others or (indices[1:] and name.letter.is_bold):
            return None
        if indices[1:]:
            matrix = self.unknown(f"{name.stem}_••{spelling(name.label)}", name)
            return apply(ex.subscript, self.mark(matrix, "array", "matrix"), *indices)
        return apply(ex.subscript, self.unknown(key, name, is_family=True), *indices)
