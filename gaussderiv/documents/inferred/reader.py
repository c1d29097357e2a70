"""Reads one side of a line without giving up: a part that cannot be read is an unknown."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.documents import notation, operators, symbols
from gaussderiv.documents.context import Context, Unreadable, arguments_of, name_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.formulas import apply
from gaussderiv.documents.inferred import binders
from gaussderiv.documents.inferred.chains import MOMENTS
from gaussderiv.documents.inferred.dots import pattern_of, without_dots
from gaussderiv.documents.inferred.names import (
    TRANSPOSES,
    USUAL_INDICES,
    Written,
    bracket_ahead,
    content,
    is_dots,
    is_name,
    lone_name,
    take_written,
    written_in,
)
from gaussderiv.documents.inferred.survey import Survey
from gaussderiv.documents.inferred.unknowns import NameReader, definition_of
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import RELATIONS, depths, is_sign, is_sum
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.spellings import GREEK_FUNCTIONS
from gaussderiv.syntax.tree import Apply, Name, Tree, with_role

_USUAL_FUNCTIONS = (*GREEK_FUNCTIONS, *"fghpq", "ell")
_COEFFICIENTS = (*"abcmny", "alpha", "beta", "eta", "lambda")
_OF_MATRICES = ("tr", "det", "diag", "vec", "logdet")
_BINDS = re.compile(r"\\?(arg)?(max|min)|arg|sup|inf|lim")


def _total(*terms: Expr) -> Expr:
    """Nobody adds a scalar to a vector on paper."""
    kept = [term for term in terms if term is not ex.ZERO]
    for first, second in itertools.pairwise(kept):
        ex.require_same_shape(first, second, "add")
    return notation.total(*terms)


def _stacked(term: Expr, index: Expr, count: Expr) -> Expr:
    """Scalars and rows stand one below the other, and columns side by side."""
    return fn.entries(term.T, index, count).T if term.is_column else fn.entries(term, index, count)


def _has_relation(items: Items) -> bool:
    pairs = zip(items, depths(items), strict=True)
    return any(is_sign(item, *RELATIONS) and not depth for item, depth in pairs)


class OpenReader(NameReader):
    def __init__(
        self, items: Sequence[Item], context: Context, choices: Choices, survey: Survey, depth: int
    ) -> None:
        super().__init__(without_dots(items), context, choices, depth)
        self.survey = survey

    def reader(self, items: Sequence[Item]) -> OpenReader:
        inner = OpenReader(items, self.context, self.choices, self.survey, self.depth + 1)
        inner.unfolding = self.unfolding
        return inner

    def within(self, items: Sequence[Item], held: Sequence[str]) -> Tree:
        inner = self.reader(items)
        inner.unfolding = (*self.unfolding, *held)
        return inner.whole()

    def variable(self, items: Sequence[Item]) -> Tree:
        for name in itertools.islice(written_in(items), 1):
            self.survey.moving[name.key] = name
        return self.inner(items)

    def sum(self) -> Tree:
        tree = super().sum()
        is_total = isinstance(tree, Apply) and tree.build is notation.total
        return apply(_total, *tree.args) if isinstance(tree, Apply) and is_total else tree

    def multiplied(self, factors: Sequence[Tree]) -> Tree:
        """A scalar is written in front of a matrix, so the x of Ax and the A of xᵀAx are none."""
        for left, right in itertools.pairwise(factors):
            unknown = self.unknown_in(left)
            is_matrix = unknown and unknown.name.is_capital and unknown.signs & {"bold", "array"}
            if is_matrix or getattr(left, "build", None) is _transposed:
                self.mark(right, "applied")
        return super().multiplied(factors)

    def listed(self, items: Items) -> list[Tree]:
        parts = [content(part) for part in arguments_of(items)[0]]
        if found := pattern_of(parts):
            return [self._gathered(*found)]
        return super().listed(items)

    def _gathered(self, term: Items, index: Item, bound: Items) -> Tree:
        self.survey.indices.add(index.text)
        self.survey.is_vectorial = True
        self.choices.doubts.append("a list with dots may be a row or a column")
        count = with_role(self.within(bound, [bound[0].text]), "size")
        return apply(_stacked, self.inner(term), ex.Index(index.text), count)

    def scripts(self, tree: Tree) -> Tree:
        while self.at_kind("^", "_") or self.at_sign("'", "!"):
            item = self.take()
            if item.kind == "_":
                tree = self._entry(tree, item.parts[0])
            elif item.text == "!":
                tree = apply(lambda count: ex.FUNCTIONS["gamma"](count + 1), tree)
            else:
                tree = self.raised(tree, content(item.parts[0]) if item.parts else (item,))
        return tree

    def _entry(self, tree: Tree, script: Items) -> Tree:
        indices = symbols.indices_in(script)
        if not indices:
            return symbols.subscripted(self, tree, script)
        self.survey.indices.update(i.name for i in indices if isinstance(i, ex.Index))
        self.survey.is_vectorial = True
        return apply(ex.subscript, tree, *indices)

    def raised(self, base: Tree, exponent: Items) -> Tree:
        text, survey = spelling(exponent), self.survey
        if text == "'" and not survey.record.primes_transpose:
            raise Unreadable("a prime may be a transpose or a derivative")
        is_transpose = text.removeprefix("-") in (*TRANSPOSES, "'", r"\T")
        unknown = self.unknown_in(base)
        is_matrix = unknown is not None and unknown.name.is_capital
        if is_transpose or (text == "t" and unknown and (is_matrix or "bold" in unknown.signs)):
            survey.is_vectorial = True
            self.mark(base, "array")
            return apply(_transposed, apply(fn.inv, base) if text[0] == "-" else base)
        if text in ("*", "H"):
            raise Unreadable(f"cannot read the superscript {text} here")
        if text in ("+", "†", "-1T", "-1⊤") or text.startswith("∘"):
            return super().raised(base, exponent)
        if is_matrix and text == "-1":
            survey.is_vectorial = True
        elif not is_matrix:
            self.mark(base, "scalar")
        power = self.mark(self.inner(exponent), "scalar")
        return apply(functools.partial(notation.raised, self.choices.doubts), base, power)

    def barred(self, bar: Item) -> Tree:
        self.survey.is_vectorial |= bar.text == "‖" or self.at_sign("|")
        return super().barred(bar)

    def primary(self) -> Tree:
        if (meaning := self.phrase()) is not None:
            return meaning
        self.join_function_name()
        self._join_word()
        item, inside = self.peek(), bracket_ahead(self)
        if item is None:
            return super().primary()
        if inside and _has_relation(inside):
            return self.unread([item, *self.bracketed()])
        if item.text == "1" and (self.at_sign("(", "[", ahead=1) or item.accents):
            if (indicator := self._indicator()) is not None:
                return indicator
        if _BINDS.fullmatch(item.text) and (item.kind != "word" or not self.at_sign("(", ahead=1)):
            return self._extreme()
        if is_name(item):
            return self._named()
        return self._other(item)

    def _other(self, item: Item) -> Tree:
        survey = self.survey
        if is_sign(item, "∑", "∏", "∫"):
            return (binders.integral if item.text == "∫" else binders.summed)(self, self.take())
        if is_sign(item, "∇") and not any(i.kind == "_" for i in self.items[self.position :][1:3]):
            self._name_variable()
        if is_sign(item, "∇") and (slope := self._transposed_gradient()) is not None:
            return slope
        if is_sign(item, "⟨"):
            start, inside = self.position, content(self.bracketed())
            if len(arguments_of(inside)[0]) == 1:
                return binders.moment(self, item, inside, content(self.script("_") or ()))
            self.position, survey.is_vectorial = start, True
        if item.kind == "matrix" and any(is_dots(i) for i in _cells(item)):
            return self._dotted_matrix(self.take())
        if item.kind == "unknown" and item.parts:
            self.choices.doubts.append(f"{item.text} is not read")
            return self.unread([self.take()])
        if item.kind == "frac" and not operators.is_derivative(item):
            top, bottom = map(self.inner, self.take().parts)
            return apply(_divided, top, self.mark(bottom, "scalar"))
        function = operators.built_in(item)
        if function == "log" and spelling(self.items[self.position + 2 :][:1]) == "exp":
            self.take()  # log c exp(…), the logarithm of a density
            return apply(fn.log, self.multiplied([self.factor(), self.factor()]))
        survey.is_vectorial |= function in _OF_MATRICES or (item.is_bold and item.kind == "digit")
        tree = super().primary()
        if item.kind == "frac":
            self._drop_own_point(item)
        if isinstance(tree, Apply) and len(tree.args) == 1:
            if function == "log" or item.kind == "sqrt":
                self.mark(tree.args[0], "scalar", "positive")
            elif function in ("tr", "det"):
                self.mark(tree.args[0], "applied")
        return tree

    def _drop_own_point(self, derivative: Item) -> None:
        """In df/dx (a), the bracket is a point and no factor."""
        inside = bracket_ahead(self) if self.at_sign("(") else None
        if inside and not is_sum(inside) and len(content(derivative.parts[0])) > 1:
            if spelling(inside) != spelling(content(derivative.parts[1])[1:]):
                raise Unreadable("a derivative at another point than its own is not read")
            self.bracketed()

    def _join_word(self) -> None:
        """Var(X) and argmax, typed without a backslash."""
        ahead = self.items[self.position : self.position + 7]
        letters = itertools.takewhile(lambda item: item.kind == "letter", ahead)
        word = "".join(letter.text for letter in letters)
        is_called = word.lower() in ("var", "cov") and self.at_sign("(", "[", ahead=3)
        if is_called or word in ("argmax", "argmin"):
            joined = replace(ahead[0], kind="word", text=word)
            self.items[self.position : self.position + len(word)] = [joined]

    def _indicator(self) -> Tree | None:
        start = self.position
        one, script = self.take(), self.script("_")
        inside = script or bracket_ahead(self)
        if inside and _has_relation(inside):
            self.choices.doubts.append("an indicator is taken as unknown")
            return self.unread([one, *(script or self.bracketed())])
        if script:
            self.items.insert(self.position, Item("_", "_", one.token, (script,)))
        self.position = start
        return None

    def _extreme(self) -> Tree:
        """A maximum or a limit, of all that follows."""
        rest, self.position = self.items[self.position :], len(self.items)
        self.choices.doubts.append("a maximum or a limit is taken as unknown")
        return self.unread(rest)

    def _dotted_matrix(self, matrix: Item) -> Tree:
        is_column = all(len(row) == 1 for row in matrix.parts)
        cells = [content(cell.parts[0]) for row in matrix.parts for cell in row]
        if (is_column or len(matrix.parts) == 1) and (found := pattern_of(cells)):
            tree = self._gathered(*found)
            return tree if is_column else apply(lambda v: v.T if v.is_column else v, tree)
        self.choices.doubts.append("a matrix with dots is taken as unknown")
        return self.mark(self.unread([matrix]), "array", "matrix")

    def _name_variable(self) -> None:
        """A bare ∇ is by the one argument of its function, or by the variable of its line."""
        ahead = self.reader(self.items[self.position + 1 :])
        ahead.script("^")
        variables = list(self.survey.varying)
        if is_name(ahead.peek()) and not self.context.varying:
            name = take_written(ahead, self.survey.record.primes_transpose)
            found = definition_of(name, None, self.survey.record, self.survey.moment)
            inside = bracket_ahead(ahead) or (found.arguments if found else None)
            if inside:
                parts, before = arguments_of(inside)
                variables = [lone_name(part) for part in parts[:before]]  # type: ignore[misc]
        if len(variables) == 1 and variables[0]:
            script = Item("_", "_", variables[0].letter.token, (variables[0].items,))
            self.items.insert(self.position + 1, script)

    def _transposed_gradient(self) -> Tree | None:
        """In ∇f(x)ᵀ d, the gradient is transposed."""
        ahead = self.reader(self.items[self.position + 1 :])
        script = ahead.script("_")
        if not (script and is_name(ahead.peek()) and ahead.at_sign("(", ahead=1)):
            return None
        ahead.take()
        if bracket_ahead(ahead) is None or not ahead.bracketed():
            return None
        if spelling(ahead.items[ahead.position :][:1]) not in ("^{T}", "^{⊤}", "·"):
            return None
        self.take()
        variable = self.variable(self.script("_") or ())
        return operators.differentiated(self, self.primary(), [variable])

    def _is_declared(self, letter: Item) -> bool:
        ahead = self.reader(self.items[self.position : self.position + 3])
        name = take_written(ahead, primes_transpose=True)
        try:
            spelt = [name_of(letter, name.subscript), name_of(letter)]
        except Unreadable:
            return False
        is_entry = len(name.subscript) == 2 and {*name.script_letters} <= USUAL_INDICES
        spelt += [letter.text.upper()] * is_entry
        return any(each != "pi" and self.context.lookup(each) is not None for each in spelt)

    def _named(self) -> Tree:
        letter, survey = self.items[self.position], self.survey
        if self.context.scope.names and letter.kind != "unknown" and self._is_declared(letter):
            return self._declared()
        if letter.kind == "unknown" and not MOMENTS.fullmatch(letter.text):
            self.choices.doubts.append(f"{letter.text} is not known")
        name = take_written(self, survey.record.primes_transpose)
        if (standard := self._standard(name)) is not None:
            return standard
        start, slopes, power = self.position, 0, None
        while self.at_sign("'") and not (survey.record.primes_transpose and name.is_capital):
            slopes += bool(self.take())
        if not slopes and self.at_kind("^") and self.at_sign("(", ahead=1):
            power = content(self.take().parts[0])
        inside = bracket_ahead(self)
        if inside and self._is_function(name, inside, is_marked=bool(slopes)):
            self.bracketed()
            survey.called.add(name.key)
            if power and spelling(power) == "-1" and not name.is_capital:
                return self.call(replace(name, label=power), inside)
            tree = self.call(name, inside, slopes)
            return self.raised(tree, power) if power else tree
        self.position = start
        if name.letter.kind == "word" and self.at_kind("letter", "group"):
            raise Unreadable(f"{name.key} may be an operator, and has no bracket")
        return self.value_of(name)

    def _declared(self) -> Tree:
        tree = super().primary()
        if isinstance(tree, Name) and tree.role == "value":
            raise Unreadable(f"cannot read {tree.text} beside the declared name; declare it too")
        return tree

    def _is_function(self, name: Written, inside: Items, is_marked: bool) -> bool:
        """A product that is taken for a function can only keep a line from holding."""
        survey, parts = self.survey, arguments_of(inside)[0]
        if parts[1:] or _has_relation(inside):
            return True
        if name.letter.kind != "letter":
            return name.key not in survey.bare
        after = self.items[self.position + len(inside) + 2 :][:1]
        is_needed = (
            is_sum(inside)
            or is_sign(inside[0], "∑")
            or bool(after and (after[0].kind in "^_" or after[0].text == "'"))
        )
        if is_sign(self.items[self.position], "["):
            return lone_name(inside) is not None and not is_needed
        argument = lone_name(inside)
        is_indexed = argument is not None and (argument.is_capital or bool(argument.label))
        is_own = argument is not None and argument.key == name.key
        if name.key not in survey.record.functions and (
            (name.key in survey.bare and is_sum(inside))
            or is_own
            or (is_needed and is_indexed and name.letter.text not in _USUAL_FUNCTIONS)
        ):
            return False
        if name.key in survey.record.functions or name.key in survey.called:
            return not (is_sum(inside) and name.key in survey.bare)
        if name.letter.text in _USUAL_FUNCTIONS or "cal" in name.letter.accents:
            return not (name.letter.text == "sigma" and self.items[self.position - 1].kind == "^")
        if is_marked or lone_name(inside):
            return not (is_sum(inside) and survey.record.primes_transpose)
        is_factor = name.letter.text in _COEFFICIENTS or name.letter.is_bold or survey.is_vectorial
        return not (is_needed or is_factor)

    def _standard(self, name: Written) -> Tree | None:
        """𝔼, 𝒩, Γ, I, π, e, δ_ij and d, unless the document defines the letter."""
        survey, inside, stem = self.survey, bracket_ahead(self), name.stem
        defined = definition_of(name, inside, survey.record, survey.moment)
        is_letter = stem in ("E", "V")
        if MOMENTS.fullmatch(stem) and not name.label:
            is_marked = self.at_sign("[") or (inside and stem == "E" and not defined)
            if (is_marked or name.letter.is_upright) if is_letter else True:
                return self._moment(name, inside) if inside or not is_letter else None
        if stem in operators.GAUSSIANS and inside and len(parts := arguments_of(inside)[0]) == 3:
            self.bracketed()
            point, mean, spread = map(self.inner, parts)
            return apply(fn.normal, point, mean, self.mark(spread, "positive"))
        if defined and defined.section == survey.moment.section and stem not in ("e", "delta"):
            return None
        if name.key == "Gamma" and inside and not name.letter.is_bold:
            return apply(ex.FUNCTIONS["gamma"], self.mark(self.inner(self.bracketed()), "scalar"))
        if name.key == "pi" and not name.letter.is_bold and not (inside and not is_sum(inside)):
            return fn.pi
        if name.key == "e" and self.at_kind("^") and not name.letter.is_bold:
            exponent = self.items[self.position].parts[0]
            if spelling(exponent) not in TRANSPOSES:
                return apply(notation.power_of_e, self.inner(self.take().parts[0]))
        indices = symbols.indices_in(name.subscript) or []
        if stem == "delta" and len(indices) == 2 and {*name.script_letters} <= USUAL_INDICES:
            survey.indices.update(name.script_letters)
            return apply(ex.subscript, Name("I", 0, "identity"), *indices)
        if stem in ("I", "I_bb") and not indices[1:] and not (inside and not is_sum(inside)):
            survey.is_vectorial = True
            if (size := lone_name(name.subscript)) and size.key in survey.bare:
                return apply(fn.eye, with_role(self.within(size.items, [size.key]), "size"))
            survey.called.add("I")  # the size may stand later in the line
            return Name(name.key.replace("_bb", ""), 0, "identity")
        return self._differential(name, inside)

    def _moment(self, name: Written, inside: Items | None) -> Tree:
        start = self.position
        if inside is None:
            self.survey.depth_of_means += 1
            self.operand()
            self.survey.depth_of_means -= 1
        else:
            is_round = self.at_sign("(") and self.items[start].token.text == "("
            self.bracketed()
            if name.stem.lstrip("\\")[0] == "E" and operators.expects_more(self, inside, is_round):
                self.position, inside = start, None
                self.survey.depth_of_means += 1
                self.run()
                self.survey.depth_of_means -= 1
        operand = tuple(self.items[start : self.position]) if inside is None else inside
        return binders.moment(self, name.letter, operand, name.subscript)

    def _differential(self, name: Written, inside: Items | None) -> Tree | None:
        """d(AB), where what stands right after a d varies."""
        following, survey = self.peek(), self.survey
        is_before_name = is_name(following) and not self.at_kind("word")
        is_before_bracket = inside and self.at_sign("(") and not arguments_of(inside)[0][1:]
        is_before_function = name.key == "d" and self.at_kind("word")
        if is_before_function and not (survey.differentials or name.letter.is_upright):
            survey.called.add("d")  # a differential later in the line would make it one too
            return self.unknown("d", name)
        if name.key != "d" or not (is_before_name or is_before_bracket or is_before_function):
            return None
        is_before_matrix = is_before_name and following and following.text.isupper()
        if "d" in survey.bare and not (name.letter.is_upright or is_before_matrix):
            return None
        start = self.position
        if is_before_name:
            moved = take_written(self, primes_transpose=True)
            if definition_of(moved, None, survey.record, survey.moment) not in survey.plan.unfolded:
                survey.differentials[moved.key] = survey.moving[moved.key] = moved
            self.position = start
        variables = [self.within(v.items, [v.key]) for v in list(survey.differentials.values())]
        self.choices.shape_doubts.append("a differential may be a small change")
        build = lambda formula, *moving: notation.differential(moving, formula)  # noqa: E731
        return apply(build, self.factor(), *variables)


def _transposed(base: Expr) -> Expr:
    """Nobody transposes a formula of scalars."""
    if all(part.is_scalar for part in ex.nodes(base)):
        raise ex.ShapeError("a scalar is transposed")
    return notation.transposed(base)


def _divided(top: Expr, bottom: Expr) -> Expr:
    ex.require_same_shape(bottom, ex.ONE, "take as divisors")
    return top / bottom


def _cells(matrix: Item) -> list[Item]:
    return [item for row in matrix.parts for cell in row for item in cell.parts[0]]
