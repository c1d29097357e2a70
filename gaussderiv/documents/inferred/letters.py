"""What a letter is, by what follows it: a function, a standard operator or a value."""

from __future__ import annotations

from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.documents import notation, operators, symbols
from gaussderiv.documents.context import Unreadable, arguments_of, name_of
from gaussderiv.documents.formulas import apply
from gaussderiv.documents.inferred import binders, probabilities
from gaussderiv.documents.inferred.names import (
    MOMENTS,
    TRANSPOSES,
    USUAL_INDICES,
    Written,
    bracket_ahead,
    content,
    is_name,
    is_probability,
    lone_name,
    take_written,
)
from gaussderiv.documents.inferred.survey import Unknown
from gaussderiv.documents.inferred.unknowns import NameReader, definition_of
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import RELATIONS, depths, is_sign, is_sum
from gaussderiv.operators import Gamma
from gaussderiv.operators import language as fn
from gaussderiv.syntax.spellings import GREEK_FUNCTIONS
from gaussderiv.syntax.tree import Name, Tree, with_role

_USUAL_FUNCTIONS = (*GREEK_FUNCTIONS, *"fghpq", "ell")
_DENSITIES: dict[str, type[ex.Density]] = {
    spelt: record
    for record, spellings in (
        (op.GammaDensity, "gam gamma ga"), (op.InverseGamma, "ig invgamma"),
        (op.Wishart, "wi wishart w_cal"), (op.InverseWishart, "iw invwishart"),
        (op.BetaDensity, "beta bet"), (op.Dirichlet, "dir dirichlet"), (op.StudentT, "st"),
        (op.Bernoulli, "bern ber bernoulli"), (op.Poisson, "poi pois poiss poisson"),
    )
    for spelt in spellings.split()
}  # fmt: skip
_EULERS = ("pie", "loge", "lne")  # with what stands before it
_COEFFICIENTS = (*"abcmny", "alpha", "beta", "eta", "lambda")


def density_named(name: Written) -> type[ex.Density] | None:
    is_word = name.letter.kind == "word" or name.letter.accents
    return _DENSITIES.get(name.key.lower()) if is_word else None


def has_relation(items: Items) -> bool:
    pairs = zip(items, depths(items), strict=True)
    return any(is_sign(item, *RELATIONS) and not depth for item, depth in pairs)


class LetterReader(NameReader):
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

    def named(self) -> Tree:
        letter, survey = self.items[self.position], self.survey
        before = self.items[self.position - 1] if self.position else None
        if self.context.scope.names and letter.kind != "unknown" and self._is_declared(letter):
            return self._declared()
        if letter.kind == "unknown" and not MOMENTS.fullmatch(letter.text):
            self.choices.doubts.append(f"{letter.text} is not known")
        name = take_written(self, survey.record.primes_transpose)
        if MOMENTS.fullmatch(name.stem) and self.at_kind("^") and self.at_sign("[", ahead=1):
            square = content(self.take().parts[0])  # E²[x]
            return self.raised(self._moment(name, bracket_ahead(self)), square)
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
            tree = self._probability(name, inside) if is_probability(name) and not slopes else None
            tree = tree or self.call(name, inside, slopes)
            return self.raised(tree, power) if power else tree
        self.position = start
        is_bare = name.letter.kind == "unknown" and len(name.items) == 1 and not name.letter.parts
        is_between = is_bare and before is not None and not is_sign(before, *"+-([")
        if (name.letter.kind == "word" and self.at_kind("letter", "group")) or (
            is_between and self.at_factor() and not self.at_kind("^") and not self.at_sign("'")
        ):
            raise Unreadable(f"{name.key} may be an operator, and has no bracket")
        return self.value_of(name)

    def _probability(self, name: Written, inside: Items) -> Tree | None:
        self.survey.densities.setdefault(name.key, inside)
        is_joint = self.survey.plan.has_joint
        return probabilities.probability(self, name, inside) if is_joint else None

    def _declared(self) -> Tree:
        letter, tree = self.items[self.position], super().primary()
        if isinstance(tree, ex.Symbol) and not tree.parameters:
            name = Written(replace(letter, text=tree.name, accents=(), is_bold=False))
            self.survey.is_vectorial |= not tree.is_scalar
            self.survey.unknowns.setdefault(tree.name, Unknown(name, declared=tree))
            return self.varying(tree.name, name, [])
        if self.survey.depth_of_means and not isinstance(tree, ex.Size | ex.Part):
            raise Unreadable("the expectation's distribution is not known")
        if isinstance(tree, Name) and tree.role == "value":
            raise Unreadable(f"cannot read {tree.text} beside the declared name; declare it too")
        return tree

    def _is_function(self, name: Written, inside: Items, is_marked: bool) -> bool:
        """A product that is taken for a function can only keep a line from holding."""
        survey, parts = self.survey, arguments_of(inside)[0]
        if parts[1:] or has_relation(inside) or "KL" in spelling(name.items):
            return True
        if name.letter.kind != "letter":
            return not (name.subscript and name.key in survey.bare)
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
        if inside and not defined and (density := self._density(name, inside)) is not None:
            return density
        if name.key == "Gamma" and inside and not name.letter.is_bold:
            return apply(Gamma, self.mark(self.inner(self.bracketed()), "scalar"))
        if name.key == "pi" and not name.letter.is_bold and not (inside and not is_sum(inside)):
            return fn.pi
        is_eulers = spelling(self.items[: self.position][-2:]) in _EULERS
        if name.key == "e" and is_eulers and not self.at_kind("^"):
            return fn.exp(ex.ONE)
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

    def _density(self, name: Written, inside: Items) -> Tree | None:
        """Gam(x | a, b) and its like, with the point in front."""
        record, parts = density_named(name), arguments_of(inside)[0]
        if not (record and len(parts) == len(record.roles)):
            return None
        if record not in (op.BetaDensity, op.Bernoulli, op.Poisson):
            self.choices.doubts.append("authors give this density other parameters too")
        self.bracketed()
        signs = {"scalar": ("scalar", "positive"), "matrix": ("array", "matrix")}
        marked = zip(map(self.inner, parts), record.roles, strict=True)
        return apply(record.of, *(self.mark(tree, *signs.get(role, ())) for tree, role in marked))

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
        is_joint = self.survey.plan.has_joint and name.stem.lstrip("\\")[0] == "E"
        if is_joint and (mean := probabilities.mean_under(self, name.subscript, operand)):
            return mean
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
        if len({moved.stem for moved in survey.differentials.values()}) < len(variables):
            self.choices.doubts.append("one differential may be an entry of another")
        build = lambda formula, *moving: notation.differential(moving, formula)  # noqa: E731
        return apply(build, self.factor(), *variables)
