"""Reads one side of a line without giving up: a part that cannot be read is an unknown."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.documents import notation, operators, symbols
from gaussderiv.documents.context import Context, Unreadable, arguments_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.formulas import apply
from gaussderiv.documents.inferred import binders
from gaussderiv.documents.inferred.dots import pattern_of, without_dots
from gaussderiv.documents.inferred.letters import LetterReader, has_relation
from gaussderiv.documents.inferred.names import (
    TRANSPOSES,
    Written,
    bracket_ahead,
    content,
    is_dots,
    is_name,
    is_probability,
    keys_in,
    lone_name,
    uses_in,
    written_in,
)
from gaussderiv.documents.inferred.survey import Survey
from gaussderiv.documents.inferred.unknowns import definition_of, function_at, of_matrices
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign, is_sum
from gaussderiv.expressions import Expr
from gaussderiv.operators import Gamma
from gaussderiv.operators import language as fn
from gaussderiv.syntax.inference import Ambiguous
from gaussderiv.syntax.tree import Apply, Tree, names_in, with_role

_OF_MATRICES = ("tr", "det", "diag", "vec", "logdet")
_PARAMETERS = ("theta", "phi")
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


def _with_array(formula: Expr) -> Expr:
    """Nobody transposes a formula of scalars, or takes its trace."""
    if all(part.is_scalar for part in ex.nodes(formula)):
        raise ex.ShapeError("a scalar stands for an array")
    return formula


def _transposed(base: Expr) -> Expr:
    return base if base is ex.ZERO else notation.transposed(_with_array(base))


def _some_norm(build: Callable[[Expr], Expr], doubts: list[str], value: Expr) -> Expr:
    """Authors differ on ‖A‖, so it is any positive function of the matrix."""
    try:
        return build(value)
    except Ambiguous:
        doubts.append("the norm of a matrix is taken as unknown")
        return function_at(ex.symbol("‖·‖", structure="positive"), value)


def _factorial(count: Expr) -> Expr:
    return Gamma(count + 1)


def _binomial(whole: Expr, part: Expr) -> Expr:
    return _factorial(whole) / (_factorial(part) * _factorial(whole - part))


def _divided(top: Expr, bottom: Expr) -> Expr:
    ex.require_same_shape(bottom, ex.ONE, "take as divisors")
    return top / bottom


def _cells(matrix: Item) -> list[Item]:
    return [item for row in matrix.parts for cell in row for item in cell.parts[0]]


class OpenReader(LetterReader):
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
                tree = apply(_factorial, tree)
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
            return self._differentiated(base)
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
        if text == "-1" and not unknown and all(name.text[0].isupper() for name in names_in(base)):
            base = apply(of_matrices, base)
        power = self.mark(self.inner(exponent), "scalar")
        return apply(functools.partial(notation.raised, self.choices.doubts), base, power)

    def _differentiated(self, formula: Tree) -> Tree:
        """(x² sin x)′, where the formula has just one of the usual variables."""
        found = {name.text for name in names_in(formula)} & {*"xtz"}
        if len(found) != 1:
            raise Unreadable("a prime may be a transpose or a derivative")
        variable = self.variable(self.survey.unknowns[found.pop()].name.items)
        self.choices.doubts.append("a prime may be a transpose")
        return apply(ex.Derivative, formula, self.mark(variable, "scalar"))

    def barred(self, bar: Item) -> Tree:
        self.survey.is_vectorial |= bar.text == "‖" or self.at_sign("|")
        tree = super().barred(bar)
        if not isinstance(tree, Apply) or len(tree.args) != 1:
            return tree
        return apply(functools.partial(_some_norm, tree.build, self.choices.doubts), *tree.args)

    def primary(self) -> Tree:
        if (meaning := self.phrase()) is not None:
            return meaning
        self.join_function_name()
        self._join_word()
        item, inside = self.peek(), bracket_ahead(self)
        if item is None:
            return super().primary()
        if inside and has_relation(inside):
            return self.unread([item, *self.bracketed()])
        may_indicate = item.text == "1" and (self.at_sign("(", "[", ahead=1) or item.accents)
        if may_indicate and (indicator := self._indicator()) is not None:
            return indicator
        if _BINDS.fullmatch(item.text) and (item.kind != "word" or not self.at_sign("(", ahead=1)):
            return self._extreme()
        if is_name(item):
            return self.named()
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
        is_binomial = item.text.endswith("binom") and len(item.parts) == 2
        if is_binomial and len(arguments_of(item.parts[1])[0]) == 1:
            return apply(_binomial, *map(self.inner, self.take().parts))
        if item.kind == "unknown" and item.parts:
            self.choices.doubts.append(f"{item.text} is not read")
            return self.unread([self.take()])
        if item.kind == "frac" and not operators.is_derivative(item):
            top, bottom = map(self.inner, self.take().parts)
            return apply(_divided, top, self.mark(bottom, "scalar"))
        if item.kind == "frac" and (slope := self._held(item) or self._at_marked_point(item)):
            return slope
        function = operators.built_in(item)
        if function == "log" and (base := self._base_of_logarithm()):
            return apply(_divided, super().primary(), apply(fn.log, self.inner(base)))
        if function == "log" and spelling(self.items[self.position + 2 :][:1]) == "exp":
            self.take()  # log c exp(…), the logarithm of a density
            return apply(fn.log, self.multiplied([self.factor(), self.factor()]))
        if function == "log" and spelling(self.items[self.position + 1 :][:3]) == "(e)":
            self.position += 4
            return ex.ONE
        survey.is_vectorial |= function in _OF_MATRICES or (item.is_bold and item.kind == "digit")
        tree = super().primary()
        if item.kind == "frac":
            self._drop_own_point(item)
        if isinstance(tree, Apply) and len(tree.args) == 1:
            if function == "log" or item.kind == "sqrt":
                self.mark(tree.args[0], "scalar", "positive")
            elif function in ("tr", "det"):
                self.mark(tree.args[0], "applied")
                tree = apply(tree.build, apply(_with_array, *tree.args))
        return tree

    def _base_of_logarithm(self) -> Items | None:
        script = self.peek(1)
        if script is None or script.kind != "_" or spelling(script.parts[0]) == "e":
            return None
        return self.items.pop(self.position + 1).parts[0]

    def _held(self, derivative: Item) -> Tree | None:
        """∂L/∂z as a value, as backpropagation carries it along."""
        survey, (top, bottom) = self.survey, (content(part)[1:] for part in derivative.parts)
        (name, inside), variable = next(uses_in(top), (None, None)), lone_name(bottom)
        if not (name and variable) or len(top) != len(name.items) + len(inside or ()) + 2 * bool(
            inside
        ):
            return None
        survey.has_slope = True
        defined = definition_of(name, inside, survey.record, survey.moment)
        if not survey.plan.holds_slopes or defined in survey.plan.unfolded:
            return None
        kinds = [survey.record.trait(each, "kind", survey.moment) for each in (name, variable)]
        of, by = (
            each.letter.is_bold or bool(kind and kind.value != "scalar")
            for each, kind in zip((name, variable), kinds, strict=True)
        )
        is_matrix = (of and by) or (variable.is_capital and not variable.block_labels)
        signs = ["array"] * (of or by or is_matrix) + ["matrix"] * is_matrix
        return self.mark(self.unread([self.take()]), *signs)

    def _at_marked_point(self, derivative: Item) -> Tree | None:
        """df(x̂)/dx is the derivative of f at x̂."""
        top, bottom = map(content, derivative.parts)
        variable = next(iter(written_in(bottom[1:])), None)
        if variable is None or variable.key in keys_in(top) or not is_sign(top[-1], ")"):
            return None
        points = [n for n in written_in(top) if n.is_marked and n.letter.text == variable.key]
        if len(points) != 1 or points[0].letter not in top[3:]:
            return None
        start = top.index(points[0].letter)
        plain = (*top[:start], *variable.items, *top[start + len(points[0].items) :])
        slope = self.inner([replace(self.take(), parts=(plain, bottom))])
        return apply(fn.at, slope, self.variable(variable.items), self.inner(points[0].items))

    def _drop_own_point(self, derivative: Item) -> None:
        """In df/dx (a), the bracket is a point and no factor."""
        inside = bracket_ahead(self) if self.at_sign("(") else None
        if inside and not is_sum(inside) and len(content(derivative.parts[0])) > 1:
            if spelling(inside) != spelling(content(derivative.parts[1])[1:]):
                raise Unreadable("a derivative at another point than its own is not read")
            self.bracketed()

    def _join_word(self) -> None:
        """Var(X) and argmax, typed without a backslash, and δA."""
        ahead = self.items[self.position : self.position + 7]
        letters = itertools.takewhile(lambda item: item.kind == "letter", ahead)
        word = "".join(letter.text for letter in letters)
        if [item.kind for item in ahead[:2]] == ["letter"] * 2 and ahead[0].text.lower() == "delta":
            changed = replace(ahead[1], accents=(*ahead[1].accents, ahead[0].text))
            self.items[self.position : self.position + 2] = [changed]  # δA is one name
        is_called = word.lower() in ("var", "cov", "kl") and self.at_sign("(", "[", ahead=len(word))
        if is_called or word in ("argmax", "argmin"):
            joined = replace(ahead[0], kind="word", text=word)
            self.items[self.position : self.position + len(word)] = [joined]

    def _indicator(self) -> Tree | None:
        start = self.position
        one, script = self.take(), self.script("_")
        inside = script or bracket_ahead(self)
        if inside and has_relation(inside):
            self.choices.doubts.append("an indicator is taken as unknown")
            return self.unread([one, *(script or self.bracketed())])
        if script:
            self.items.insert(self.position, Item("_", "_", one.token, (script,)))
        self.position = start
        return None

    def _extreme(self) -> Tree:
        """A maximum or a limit, of all that follows. Equal formulas have equal ones."""
        rest, self.position = self.items[self.position :], len(self.items)
        self.choices.doubts.append("a maximum or a limit is taken as unknown")
        word, script, body = rest[0], rest[1:2], rest[2:]
        is_plain = word.text in ("lim", "max", "min", "sup", "inf") and spelling(script)[:1] == "_"
        variables = written_in(script[0].parts[0]) if is_plain and body else []
        if not variables or is_sum(body) or "," in spelling(script):
            return self.unread(rest)
        try:
            self.survey.moving[variables[0].key] = variables[0]
            total = binders.over_points(self, self.inner(body), variables[0], tuple(rest[:2]))
        except Unreadable:
            return self.unread(rest)
        outer = self.unknown(spelling(rest[:2]), Written(word), is_hidden=True)
        return total if word.text == "lim" else apply(function_at, outer, total)

    def _dotted_matrix(self, matrix: Item) -> Tree:
        is_column = all(len(row) == 1 for row in matrix.parts)
        cells = [content(cell.parts[0]) for row in matrix.parts for cell in row]
        if (is_column or len(matrix.parts) == 1) and (found := pattern_of(cells)):
            tree = self._gathered(*found)
            return tree if is_column else apply(lambda v: v.T if v.is_column else v, tree)
        self.choices.doubts.append("a matrix with dots is taken as unknown")
        return self.mark(self.unread([matrix]), "array", "matrix")

    def _name_variable(self) -> None:
        """A bare ∇ is by the one argument of its function, by the parameter of its density, or by
        the variable of its line.
        """
        survey = self.survey
        variables: list[Written | None] = [*(survey.gradients_by or survey.varying)]
        rest = self.items[self.position + 1 :]
        name, inside = next(uses_in(rest, survey.record.primes_transpose), (None, None))
        is_next = name is not None and any(item is name.letter for item in rest[:3])
        if name and is_next and not (self.context.varying or survey.gradients_by):
            found = definition_of(name, None, survey.record, survey.moment)
            parts, before = arguments_of(inside or (found.arguments if found else None) or ())
            parts = (parts[before:] if is_probability(name) else []) or parts[:before]
            variables = [lone_name(part) for part in parts] if any(parts) else variables
            if spelling(name.subscript) in _PARAMETERS:
                variables = [lone_name(name.subscript)]
        if len(variables) == 1 and (variable := variables[0]):
            survey.gradients_by = (
                [variable] if name and is_probability(name) else survey.gradients_by
            )
            script = Item("_", "_", variable.letter.token, (variable.items,))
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
