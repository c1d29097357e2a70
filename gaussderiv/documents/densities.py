"""Lines about distributions: x ∼ 𝒩(μ, Σ), and formulas for a density."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from gaussderiv import expressions as ex
from gaussderiv.checker import judge
from gaussderiv.documents import notation, operators, symbols
from gaussderiv.documents.claims import first_reading
from gaussderiv.documents.context import Callee, Context, arguments_of
from gaussderiv.documents.cursor import Choices
from gaussderiv.documents.definitions import Head, head_of, symbol_in, varying_in
from gaussderiv.documents.formulas import FormulaReader
from gaussderiv.documents.items import Item
from gaussderiv.documents.scopes import MeaningsInScope
from gaussderiv.documents.statements import is_sign
from gaussderiv.errors import InputError
from gaussderiv.expressions import Claim, Expr
from gaussderiv.operators import language as fn


def note_distribution(
    left: Sequence[Item], right: Sequence[Item], scope: MeaningsInScope, line: int
) -> None:
    """With a label, as in P: x ∼ …, it also gives p(x) its meaning."""
    context = scope.context
    label = left[0].text.lower() if len(left) > 2 and is_sign(left[1], ":") else None
    variable = tuple(left[2:] if label else left)
    density = operators.density_of(FormulaReader([], context, Choices()), variable, tuple(right))
    random = density.operand if density else symbol_in(variable, context)
    if density and isinstance(spread := density.args[2], ex.Symbol) and spread.is_scalar:
        is_deviation = scope.lead.mentions(rf"standard deviation \${spread}")
        density = density.rebuild([*density.args[:2], spread**2]) if is_deviation else density
    if label and density:
        context.labelled_laws[label] = density
        if context.lookup(label) is None:
            context.functions.setdefault(label, {})[str(random)] = Callee((random,), density)
    elif random and not label and not isinstance(random, ex.Named):
        scope.will_define(str(random), right, line)
        context.laws.pop(random, None)  # a distribution that we cannot read ends the old one
        context.laws.update({random: density} if density else {})


def moments_claimed(left: Sequence[Item], right: Sequence[Item], context: Context) -> list[Claim]:
    """What `formula ∼ 𝒩(m, S)` says of a formula in random variables."""
    law = head_of(right, context)
    if law is None or law.name not in operators.GAUSSIANS or "independence" in context.customs:
        return []
    with contextlib.suppress(InputError):
        formula, laws = first_reading(left, context), list(context.laws.values())
        parameters = [first_reading(part, context) for part in arguments_of(law.arguments or ())[0]]
        if len(parameters) == 2 and not isinstance(ex.base_of(formula), ex.Symbol | ex.Family):
            mean, covariance = parameters
            return [
                Claim(notation.expectation(laws, False, formula), mean),
                Claim(notation.covariance(laws, False, formula), covariance),
            ]
    return []


def _density(head: Head, side: Sequence[Item], context: Context) -> Expr:
    body = first_reading(side, context)
    return fn.exp(body) if head.is_logarithm else body


def has_other_parameters(head: Head, side: Sequence[Item], scope: MeaningsInScope) -> bool:
    """Whether 𝒩 is defined with a precision, or a standard deviation, in the last place."""
    context = scope.context
    if scope.lead.mentions("(?:co)?variance") and not scope.lead.mentions("precision|deviation"):
        return False
    with contextlib.suppress(InputError):
        x, mean, last = (first_reading(p, context) for p in arguments_of(head.arguments or ())[0])
        is_number = isinstance(last, ex.Symbol) and last.is_scalar
        usual = (fn.normal(x, mean, c) for c in (fn.inv(last), *[last**2] * is_number))
        return any(judge(Claim(normal, _density(head, side, context))).holds for normal in usual)
    return False


def unnormalised(head: Head, side: Sequence[Item], scope: MeaningsInScope) -> Claim | None:
    """The refuted claim that a Gaussian density, written out with its π, integrates to 1."""
    is_density = head.name in symbols.PROBABILITIES or scope.lead.mentions("density|pdf")
    with contextlib.suppress(InputError):
        variables, body = varying_in(head, scope.context), _density(head, side, scope.context)
        if (
            is_density
            and len(variables) == 1
            and fn.pi in ex.nodes(body)
            and not scope.lead.supposes
        ):
            claim = Claim(ex.Integral(body, *variables), ex.ONE)
            return claim if judge(claim).status == "refuted" else None
    return None
