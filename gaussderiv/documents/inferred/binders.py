"""Sums over any range, integrals, and expectations under any distribution.

What is true of every measure is tested on a made-up one: a few points with random weights.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gaussderiv import expressions as ex
from gaussderiv.documents import notation, operators
from gaussderiv.documents.context import Unreadable, arguments_of
from gaussderiv.documents.formulas import apply
from gaussderiv.documents.inferred.names import (
    USUAL_INDICES,
    Written,
    content,
    is_name,
    keys_in,
    letters_of,
    lone_name,
    spelled_without,
    take_written,
    written_in,
)
from gaussderiv.documents.inferred.survey import OUTCOMES
from gaussderiv.documents.inferred.unknowns import POINTS, NameReader, function_at
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import RELATIONS, depths, is_sign
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax.tree import Name, Tree, names_in, with_role

AVERAGED = "the mean of "  # begins the name of an expectation's operand


def _hidden(reader: NameReader, key: str, at: Item, *indices: Tree, like: str = "") -> Tree:
    symbol = reader.unknown(key, Written(Item("letter", "w", at.token)), is_hidden=True, like=like)
    return apply(function_at, reader.mark(symbol, "positive"), *indices)


def over_points(reader: NameReader, body: Tree, variable: Written, span: Items) -> Tree:
    """A weighted sum over made-up values of the variable, the same for the same span."""
    index, token = ex.Index(f"•{variable.key}"), variable.letter
    symbol = reader.within(variable.items, [variable.key])
    reader.survey.summed.update({} if span else {variable.key: variable})
    if not isinstance(symbol, Name) or symbol.role != "value":
        raise Unreadable(f"cannot take {variable.key} as a variable here")
    key, bounds = (
        f"{variable.key} over {spelling(span)}",
        reader.moving_in([i for i in span if i.kind != "_"], but=variable),
    )
    point = _hidden(reader, key, token, index, *bounds, like=symbol.text)
    term = apply(lambda f, x, value: ex.at(f, {x: value}), body, symbol, point)
    term = apply(ex.mul, _hidden(reader, f"d{key}", token, index, *bounds), term)
    return apply(lambda each: ex.Sum(each, index, POINTS), term)


def _running(reader: NameReader, lower: Items) -> tuple[list[Written], Items]:
    """The variables of a sum, and the rest of its subscript."""
    stop = next((k for k, i in enumerate(lower) if is_sign(i, *RELATIONS, ":")), len(lower))
    if not lower:
        scripts = (item.parts[0] for item in reader.items[reader.position :] if item.kind in "^_")
        found = [i for s in scripts for i in s if i.text in "ijknt" and i.kind == "letter"]
        if len({item.text for item in found}) != 1:
            raise Unreadable("the sum does not name its index")
        return [Written(found[0])], ()
    if {item.text for item in lower[:stop]} <= USUAL_INDICES:
        return [Written(item) for item in lower[:stop]], lower[stop:]
    names = [lone_name(part) for part in arguments_of(lower[:stop])[0]]
    counter = names[0].subscript if len(names) == 1 and names[0] else ()
    if spelling(counter) in USUAL_INDICES and lower[stop:] and lower[stop].token.text == r"\in":
        return [Written(counter[0])], lower[stop:]  # over the x_i in a set
    counters = {i.text for name in written_in(lower[:stop]) for i in name.subscript}
    if not all(names) and len(counters) == 1 and counters <= USUAL_INDICES and lower[stop:]:
        return [Written(Item("letter", counters.pop(), lower[0].token))], lower  # over (x_i, y_i)
    if not all(names):
        raise Unreadable("cannot read what this sum runs over")
    return [name for name in names if name], lower[stop:]


def _replaced(items: Items, old: Items, new: Item) -> Items:
    done, k = [], 0
    while k < len(items):
        is_old = spelling(items[k : k + len(old)]) == spelling(old)
        parts = tuple(_replaced(part, old, new) for part in items[k].parts)
        done.append(new if is_old else replace(items[k], parts=parts))
        k += len(old) if is_old else 1
    return tuple(done)


def _as_one_letter(reader: NameReader, name: Written) -> Written:
    """The z_i of a sum over z_i is that sum's own variable, and no member of a family."""
    letter = replace(name.letter, accents=(*name.letter.accents, "summed"))
    rest = tuple(reader.items[reader.position :])
    reader.items[reader.position :] = _replaced(rest, name.items, letter)
    return Written(letter)


def summed(reader: NameReader, sign: Item) -> Tree:
    lower, upper = (content(reader.script(kind) or ()) for kind in "_^")
    (names, start), survey = _running(reader, lower), reader.survey
    if len(names) == 1 and {*names[0].script_letters} & survey.indices and not start:
        names = [_as_one_letter(reader, names[0])]
    is_counted = spelling(start[:1]) == "=" or all(name.key in USUAL_INDICES for name in names)
    if is_counted and all(len(name.items) == 1 for name in names):
        survey.indices.update(name.key for name in names)
    elif sign.text == "∑":
        survey.moving.update({name.key: name for name in names})
    else:
        raise Unreadable("cannot read what this product runs over")
    term = operators.summand(reader, sign, {name.key for name in names})
    for name in reversed(names):
        if name.key in survey.indices:
            term = _over_index(reader, sign, term, name.key, start, upper)
            continue
        is_whole = not upper and [item.token.text for item in start[:1]] in ([], [r"\in"])
        span = () if is_whole and survey.plan.has_joint else (*start, *upper)
        term = over_points(reader, term, name, span)
    return term


def _without(term: Expr, index: Expr, other: Expr, identity: Expr) -> Expr:
    return ex.mul(1 - ex.subscript(identity, index, other), term)


def _over_index(
    reader: NameReader, sign: Item, term: Tree, letter: str, start: Items, upper: Items
) -> Tree:
    """Any range but 1 … N is a weight on each term, of which nothing is known."""
    index, bound, count = ex.Index(letter), lone_name(upper), Name(f"#{letter}", 0)
    build = notation.summed if sign.text == "∑" else notation.multiplied
    others = sorted(reader.survey.indices & {*letters_of([*start, *upper])} - {letter})
    if spelling(start) in ("", "=1") and not others:
        if bound or spelling(upper).isdigit():
            size = reader.within(upper, [bound.key] if bound else [])
            return apply(build, term, index, with_role(size, "size"))
        if not upper:
            return apply(build, term, index, count)
    reader.choices.doubts.append("the range of a sum is taken as unknown")
    left_out = re.fullmatch(rf"(?:=1,{letter})?≠([a-z])", spelling(start))
    if left_out and start[-2].token.text in (r"\ne", r"\neq") and sign.text == "∑":
        reader.survey.indices.add(left_out[1])
        term = apply(_without, term, index, ex.Index(left_out[1]), Name("I", 0, "identity"))
        return _over_index(reader, sign, term, letter, (), upper)
    key = f"range {spelled_without([*start, sign, *upper], [letter])}"
    weight = _hidden(reader, key, sign, index, *map(ex.Index, others))
    weighted = apply(ex.mul if sign.text == "∑" else ex.power, term, weight)
    return apply(build, weighted, index, count)


def integral(reader: NameReader, sign: Item) -> Tree:
    lower, upper = (content(reader.script(kind) or ()) for kind in "_^")
    rest, open_integrals = reader.items[reader.position :], 1
    reader.survey.has_integral = True
    for k, (item, level) in enumerate(zip(rest, depths(rest), strict=True)):
        is_d = item.text == "d" and is_name(next(iter(rest[k + 1 :]), None))
        open_integrals += 0 if level else is_sign(item, "∫") - is_d
        if not open_integrals:
            reader.position += k + 1
            variable = take_written(reader, primes_transpose=False)
            reader.survey.moving[variable.key] = variable
            body = reader.inner(rest[:k]) if k else reader.term()
            break
    else:
        if (named := lone_name(lower)) is None or upper:
            raise Unreadable("the integral does not name its variable")
        reader.survey.moving[named.key] = variable = named
        body = reader.term()
    if reader.survey.plan.is_gaussian and operators.is_whole_space(lower, upper):
        reader.choices.doubts += [] if lower else ["its integral may be an antiderivative"]
        return apply(ex.Integral, body, reader.within(variable.items, [variable.key]))
    reader.choices.doubts.append("an integral is known only to be linear")
    span = () if operators.is_whole_space(lower, upper) else (*lower, sign, *upper)
    return over_points(reader, body, variable, span)


def _mean(indices: Sequence[Expr], weight: Expr, formula: Expr) -> Expr:
    def total(term: Expr) -> Expr:
        return functools.reduce(lambda inner, i: ex.Sum(inner, i, POINTS), indices, term)

    return total(ex.mul(weight, formula)) / ex.Named("total", total(weight))


def _spread(mean: Callable[[Expr], Expr], first: Expr, second: Expr | None = None) -> Expr:
    other = first if second is None else second
    if ex.ONE is not first.cols or ex.ONE is not other.cols:
        raise Unreadable("a covariance is read of scalars and vectors")
    if other.is_scalar:
        return mean(first @ other) - mean(first) @ mean(other)
    return mean(first @ other.T) - mean(first) @ mean(other).T


def _under(law: Expr, formula: Expr) -> Expr:
    return ex.Expectation(formula, law)


def _gaussian_law(reader: NameReader, inside: Items) -> Tree:
    survey = reader.survey
    names = {name.key: name for name in written_in(inside)} | survey.gaussian
    laws = [(n, survey.record.laws.latest(n.key, survey.moment)) for n in names.values()]
    known = [(name, law) for name, law in laws if law]
    others = [
        unknown
        for key, unknown in survey.unknowns.items()
        if key in survey.averaged and key not in {name.key for name, _ in known}
    ]
    said = [survey.record.trait(each.name, "chance", survey.moment) for each in others]
    if len(known) != 1 or not known[0][1].mean or any(t and t.value == "random" for t in said):
        raise Unreadable("the expectation's distribution is not known")
    name, law = known[0]
    survey.used.append(law)
    survey.gaussian[name.key] = survey.moving[name.key] = name
    parts = (name.items, law.mean, law.covariance)
    return apply(fn.normal, *(reader.within(part, [name.key]) for part in parts))


def _averaged(reader: NameReader, items: Items) -> Tree:
    """Something in an expectation is random, even if all of it stands outside as well."""
    survey, tree = reader.survey, reader.inner(items)
    own = {
        name.text: survey.unknowns[name.text]
        for name in names_in(tree)
        if name.text in survey.unknowns
    }
    own = {key: each for key, each in own.items() if not (each.is_hidden or each.is_function)}
    if lone_name(items) or own.keys().isdisjoint(survey.varied):
        said = {k: survey.record.trait(u.name, "chance", survey.moment) for k, u in own.items()}
        survey.random.update(key for key, trait in said.items() if not trait or not trait.is_stated)
    return apply(functools.partial(ex.Named, AVERAGED + spelling(items)), tree)


def moment(reader: NameReader, operator: Item, inside: Items, script: Items) -> Tree:
    """An expectation, a variance or a covariance, perhaps a conditional one."""
    survey, (parts, before) = reader.survey, arguments_of(inside)
    is_mean = bool(re.match(r"\\?E|⟨", operator.text))
    if before > (1 if is_mean else 2):
        raise Unreadable("cannot read the arguments of this expectation")
    condition = [item for part in parts[before:] for item in part]
    measure = spelling(script) + f"|{spelling(condition)}" * bool(condition)
    survey.measures[measure] = keys_in(condition) if not script else frozenset()
    tilde = next((k for k, item in enumerate(script) if is_sign(item, "∼")), 0)
    survey.random.update(keys_in(script[:tilde]))
    survey.depth_of_means += 1
    operands = [_averaged(reader, part) for part in parts[:before]]
    survey.depth_of_means -= 1
    label = f"{'E' if is_mean else 'Cov'}[{spelling(inside)}]"
    average: Callable[[Expr, Expr], Expr]
    if survey.plan.is_gaussian:
        if condition:
            raise Unreadable("a conditional distribution is not known")
        how, average = _gaussian_law(reader, inside), _under
    else:
        key = "weight" if survey.has_tower else f"weight {measure}"
        how = _hidden(
            reader, key, operator, *survey.outcomes, *reader.moving_in([*script, *condition])
        )
        if survey.plan.independent:
            survey.used.append(survey.plan.independent)
            how = apply(ex.mul, *(_hidden(reader, f"weight {i}", operator, i) for i in OUTCOMES))
        average = functools.partial(_mean, OUTCOMES[1:] if condition else survey.outcomes)

    def build(weight: Expr, *values: Expr) -> Expr:
        mean = functools.partial(average, weight)
        return ex.Named(label, mean(*values) if is_mean else _spread(mean, *values))

    return apply(build, how, *operands)
