"""The sum and product rules: every p(… | …) of a line comes from one unknown joint density."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv.documents.context import Unreadable, arguments_of
from gaussderiv.documents.formulas import apply
from gaussderiv.documents.inferred.binders import over_points
from gaussderiv.documents.inferred.names import (
    Written,
    content,
    is_probability,
    keys_in,
    lone_name,
    uses_in,
)
from gaussderiv.documents.inferred.unknowns import NameReader
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign
from gaussderiv.expressions import Expr, mul
from gaussderiv.syntax.tree import Tree

_MOST_SUMMED = 2


def _joint(reader: NameReader, name: Written, events: Sequence[Items]) -> Tree:
    """Up to a constant factor. What the line sums over, and this lacks, is summed out."""
    survey, token = reader.survey, name.letter.token
    mentioned = keys_in([item for event in events for item in event])
    missing = [key for key in survey.events if key not in mentioned]
    if len(missing) > _MOST_SUMMED:
        raise Unreadable("it sums over too many variables")
    known = {
        spelling(event): event for event in (*events, *map(survey.events.__getitem__, missing))
    }
    listed = [item for key in sorted(known) for item in (Item("sign", ",", token), *known[key])]
    tree = reader.unread([*name.items, *listed], name)
    for key in missing:
        tree = over_points(reader, tree, survey.summed[key], ())
    return tree


def probability(reader: NameReader, name: Written, inside: Items) -> Tree:
    parts, before = arguments_of(inside)
    events, survey = [content(part) for part in parts], reader.survey
    for event in events:
        for key in keys_in(event) & survey.summed.keys():
            if spelling(survey.events.setdefault(key, event)) != spelling(event):
                raise Unreadable(f"{key} stands in two events")
    return apply(
        Expr.__truediv__, _joint(reader, name, events), _joint(reader, name, events[before:])
    )


def mean_under(reader: NameReader, script: Items, operand: Items) -> Tree | None:
    """E_{q(z)}[f] is ∫ q(z) f dz. A bare q has the arguments that it has elsewhere in the line."""
    law = script[next((k + 1 for k, item in enumerate(script) if is_sign(item, "∼")), 0) :]
    name, inside = next(uses_in(law), (None, None))
    if name is None or not is_probability(name):
        return None
    inside = inside or reader.survey.densities.get(name.key, ())
    parts, before = arguments_of(inside)
    variables = [variable for part in parts[:before] if (variable := lone_name(part))]
    if len(variables) < before or len(arguments_of(operand)[0]) > 1:
        return None
    for found in (reader.survey.summed, reader.survey.moving):
        found.update({variable.key: variable for variable in variables})
    tree = apply(mul, probability(reader, name, inside), reader.inner(operand))
    for variable in variables:
        tree = over_points(reader, tree, variable, ())
    return tree
