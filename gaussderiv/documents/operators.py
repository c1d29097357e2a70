"""Functions and prefix operators: derivatives, sums, integrals, expectations and densities."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.documents import notation
from gaussderiv.documents.context import Context, Unreadable, arguments_of, name_of
from gaussderiv.documents.cursor import DERIVATIVE_REACH, WIDE, Ambiguity
from gaussderiv.documents.grammar import Grammar
from gaussderiv.documents.items import Item, Items, letters_in, spelling
from gaussderiv.documents.statements import depths, is_sign, is_sum
from gaussderiv.documents.symbols import at_point, indices_in
from gaussderiv.errors import InputError, LimitError
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax import spellings
from gaussderiv.syntax.inference import elaborate
from gaussderiv.syntax.tree import Apply, Tree, with_role

STANDARD = ("E_bb", "cov", "Cov", "var", "Var", "Gamma")  # a definition only restates these
_GREEK_FUNCTIONS = {"Gamma": op.Gamma, "Phi": op.NormalCdf}
GAUSSIANS = ("N_cal", "N", "Normal", "MVN", "Norm")
_WHOLE_SPACE = re.compile(r"|-∞|Rbb(\^\{.*\})?|R(\^\{.*\})?|[A-Z]cal|[A-Za-z]+")
_POWER_INSIDE = Ambiguity("the power stands inside the function")
_POWER_OF_LETTER = replace(_POWER_INSIDE, is_firm=True)
_POWER_OUTSIDE = Ambiguity("the power stands outside the function")
_SLASH_INSIDE = Ambiguity("the slash stands inside the function")
_LAPLACIAN = Ambiguity("∇² is the Laplacian", is_by_shape=True)
_NARROW = Ambiguity("the operator acts on its bracket alone")
_DIAGONAL_IN_PLACE = Ambiguity("diag keeps a matrix's diagonal in place", is_by_shape=True)
_D_IS_A_SYMBOL = Ambiguity("d is the declared symbol")


def _apply(build: Callable[..., Expr], *leading: object) -> Callable[..., Tree]:
    return lambda *trees: Apply(functools.partial(build, *leading), trees, 0)


def function_name(word: Item, context: Context) -> str | None:
    """A built-in function, unless the document has its own meaning for the word."""
    is_command = word.token.text == f"\\{word.text}"
    is_symbol = context.lookup(word.text) is not None or word.text in context.broken
    return (
        None if word.text in context.functions or (is_symbol and not is_command) else built_in(word)
    )


def built_in(word: Item) -> str | None:
    if word.kind != "word":
        return None
    name = fn.aliases().get(word.text, word.text)
    record = fn.record_of(name)
    is_plain = record and not issubclass(record, ex.Constant | ex.Density)
    is_variant = name in ex.FUNCTIONS and (name.endswith("_frechet") or name[:3] in ("row", "col"))
    return name if is_plain or is_variant or name == "inv" else None


def named(reader: Grammar, item: Item) -> Tree | None:
    """A standard function or operator that starts with this letter or word, if there is one."""
    context, name = reader.context, name_of(item)
    if function := function_name(item, context):
        return _function(reader, function)
    is_free = context.lookup(name) is None
    inside = reader.peek_bracketed()
    own = context.functions.get(name, {}).get(spelling(inside or ()))
    is_own = own is not None and not isinstance(own.body, str) and name not in STANDARD
    if (
        name in GAUSSIANS
        and inside
        and not is_own
        and len(arguments_of(inside)[0]) == 3
        and not _is_redefined(reader, name)
    ):
        return _apply(fn.normal)(*map(reader.inner, arguments_of(reader.bracketed())[0]))
    if is_own or not (is_free or item.is_upright):
        return None
    has_operand = reader.at_sign("[") or (reader.at_kind("_") and reader.at_sign("[", "(", ahead=1))
    if name == "E_bb" or (name == "E" and (has_operand or (item.is_upright and inside))):
        return _moment(reader, notation.expectation)
    if name.lower() in ("cov", "var", "v_bb"):
        return _moment(reader, notation.covariance)
    if (
        name == "d"
        and reader.at_factor()
        and not reader.at_kind("^", "_")
        and (item.is_upright or context.varying)
    ):
        if not context.varying:
            raise Unreadable(
                "it is not known what varies in this differential; add the comment "
                "`gaussderiv: vary NAME`"
            )
        return _apply(notation.differential, context.varying)(reader.factor())
    is_standard = name in STANDARD or not (name in context.functions or name in context.broken)
    if name in _GREEK_FUNCTIONS and is_free and is_standard and inside and not item.is_bold:
        if name == "Phi":
            reader.choices.doubts.append("Φ was read as the normal distribution function")
        return _apply(_GREEK_FUNCTIONS[name])(reader.inner(reader.bracketed()))
    return None


def _is_redefined(reader: Grammar, name: str) -> bool:
    """Whether the document's own 𝒩 is usable and is not the usual density."""
    bodies = [callee.body for callee in reader.context.functions.get(name, {}).values()]
    return any(isinstance(body, Expr) and not isinstance(body, op.Normal) for body in bodies)


def _reaches_past_bracket(reader: Grammar, name: str, inside: Items) -> bool:
    """tr(A)^2 and ln(x)^2 are squares, but ln (2π)^n and tr (XᵀX)^{-1} hold their powers."""
    following, is_usual = reader.peek(), reader.choices.is_usual
    if name == "tr" and reader.at_sign("'"):  # nobody transposes a trace
        return True
    if following is None or following.kind != "^":
        if name == "tr" and reader.context.infers and is_sum(inside) and reader.at_sign("("):
            raise Unreadable(
                "the trace may take the next bracket too; put all that it takes in one bracket, "
                r"or write \cdot after it"
            )
        return name == "tr" and reader.at_factor() and not is_usual(WIDE)
    power = spelling(following.parts[0])
    is_letter = sum(item.kind != "_" for item in inside) == 1
    is_usually_inside = (name == "log" and power not in ("2", "3", "-1", "T", "⊤")) or (
        name == "tr" and (power in ("T", "⊤") or (power == "-1" and not is_letter))
    )
    if is_usually_inside:
        return is_usual(_POWER_OUTSIDE)
    is_firm = name != "log" and (is_letter or name != "tr")
    return not is_usual(_POWER_OF_LETTER if is_firm else _POWER_INSIDE)


def _bare_operand(reader: Grammar, name: str) -> Tree:
    """log 1/p holds its slash. So does log p/q, but not log x/x or log a/log b."""
    start, operand = reader.position, reader.signed(reader.run)
    written, divisor = reader.items[start : reader.position], reader.peek(1)
    is_open = getattr(fn.record_of(name), "is_entrywise", False) and not is_sign(written[-1], "|")
    if not (is_open and reader.at_sign("/") and divisor and divisor.kind != "word"):
        return operand
    if spelling(written) != "1":
        if reader.context.infers:
            raise Unreadable(f"the slash may stand inside; write {name}(a/b) or {name}(a)/b")
        if reader.choices.is_usual(_SLASH_INSIDE):
            return operand
    reader.take()
    return _apply(notation.divided)(operand, reader.run())


def _function(reader: Grammar, name: str) -> Tree:
    base = spelling(reader.script("_") or ())
    if base not in ("", "e") and not (name == "log" and base in ("2", "10")):
        raise Unreadable(f"cannot read the subscript of {name}")
    if name == "log" and (line := reader.context.customs.get("log")):
        reader.choices.doubts.append(f"the text before line {line} may use another base")
    exponent = reader.script("^")
    build: Callable[..., Expr] = functools.partial(notation.call, name)
    if spelling(exponent or ()) == "∘" and getattr(fn.record_of(name), "is_entrywise", False):
        build, exponent = ex.FUNCTIONS[name], None

    def call(*arguments: Tree) -> Tree:
        spellings.mark_arguments(name, arguments)
        if name == "softmax" and reader.at_factor():
            return Apply(notation.weights, arguments, 0)
        tree = Apply(build, arguments, 0)
        return _apply(notation.divided)(tree, fn.log(int(base))) if base.isdigit() else tree

    if reader.at_sign("(", "[") or reader.at_kind("group"):
        start = reader.position
        inside = reader.bracketed()
        if _reaches_past_bracket(reader, name, inside):
            reader.position = start
            tree = call(reader.run())
        else:
            tree = call(*reader.listed(inside))
            if name == "diag" and not reader.choices.is_usual(_DIAGONAL_IN_PLACE):
                tree = call(tree)
    else:
        tree = call(_bare_operand(reader, name))
    if exponent is not None and spelling(exponent) == "-1":
        raise Unreadable(f"{name}^-1 may be the inverse function")
    return tree if exponent is None else reader.raised(tree, exponent)


def _value(reader: Grammar, items: Items) -> Expr | None:
    try:
        reading = elaborate(reader.inner(items), reader.context.scope)
    except LimitError:
        raise
    except InputError:
        return None
    return None if reading.assumed else reading.value


def density_of(reader: Grammar, variable: Items, law: Items) -> Expr | None:
    """The density that `variable ∼ law` states. X may stand for the declared x."""
    cursor = reader.reader(law)
    head = cursor.peek()
    if (
        head is None
        or head.kind not in ("letter", "word")
        or name_of(cursor.take()) not in GAUSSIANS
        or not cursor.at_sign("(", "[")
    ):
        return None
    lowered = tuple(replace(item, text=item.text.lower()) for item in variable)
    x = next(
        (v for v in (_value(reader, variable), _value(reader, lowered)) if v is not None), None
    )
    parameters = arguments_of(cursor.bracketed())[0][-2:]
    if x is None or len(parameters) != 2 or not isinstance(ex.base_of(x), ex.Symbol | ex.Family):
        return None
    try:
        reading = elaborate(
            _apply(fn.normal, x)(*map(reader.inner, parameters)), reader.context.scope
        )
    except InputError:
        return None
    return None if reading.assumed else reading.value


def _densities(reader: Grammar, script: Items | None) -> tuple[list[Expr], bool]:
    """What an expectation's subscript names: variables, a density, or a labelled distribution."""
    context = reader.context
    if not script:
        return list(context.laws.values()), False
    tilde = next((k for k, item in enumerate(script) if is_sign(item, "∼")), None)
    law = script if tilde is None else script[tilde + 1 :]
    found: list[Expr | None] = (
        [density_of(reader, script[:tilde], law)] if tilde is not None else [None]
    )
    if law and found == [None] and law[0].text.lower() in context.labelled_laws:
        found = [context.labelled_laws[law[0].text.lower()]]
    elif found == [None]:
        values = [_value(reader, part) for part in arguments_of(law)[0]]
        found = [
            v if isinstance(v, op.Normal) or v is None else context.laws.get(v) for v in values
        ]
    if None in found:
        raise Unreadable(
            f"the distribution {spelling(script)} is not known; add a comment such as "
            "`gaussderiv: x ~ normal(mu, Sigma)`"
        )
    return [density for density in found if density is not None], True


def expects_more(reader: Grammar, inside: Items, is_round: bool) -> bool:
    """In E(x − m)(x − m)ᵀ the bracket is one factor, and in E(x)² it is the whole operand."""
    rest = reader.items[reader.position :]
    if not (reader.at_kind("^") or reader.at_factor()):
        return False
    is_next_a_moment = any(item.text == "E" for item in rest[:2])
    if is_sum(inside) and not is_next_a_moment and (is_round or reader.at_sign("[")):
        return reader.choices.is_usual(_NARROW)
    return (is_round or is_sum(inside)) and not reader.choices.is_usual(WIDE)


def _of_one_variable(build: Callable[..., Expr], line: int, *arguments: Any) -> Expr:
    moment = build(*arguments)
    laws = [node.density for node in ex.visible(ex.Expectation, moment)]
    pairs = itertools.combinations(dict.fromkeys(laws), 2)
    if any(not ex.depends(a, b.operand) and not ex.depends(b, a.operand) for a, b in pairs):
        raise Unreadable(f"the text before line {line} says that variables may be dependent")
    return moment


def _moment(reader: Grammar, build: Callable[..., Expr]) -> Tree:
    densities, is_mean = _densities(reader, reader.script("_")), build is notation.expectation
    if line := reader.context.customs.get("independence"):
        build = functools.partial(_of_one_variable, build, line)
    if not reader.at_sign("(", "["):
        return _apply(build, *densities)(reader.operand())
    start, is_round = reader.position, reader.at_sign("(")
    inside = reader.bracketed()
    if is_mean and expects_more(reader, inside, is_round):
        reader.position = start
        return _apply(build, *densities)(reader.run())
    arguments, before = arguments_of(inside)
    if before < len(arguments) or len(arguments) > (1 if is_mean else 2):
        raise Unreadable("a conditional expectation is not in the formula language")
    return _apply(build, *densities)(*map(reader.inner, arguments))


def angled(reader: Grammar, inside: Items) -> Tree:
    """⟨a, b⟩ is an inner product and ⟨f⟩ an expectation."""
    arguments = arguments_of(inside)[0]
    script = reader.script("_")
    if len(arguments) == 2 and spelling(script or ()) in ("", "F"):
        return _apply(lambda a, b: fn.tr(a.T @ b))(
            *(with_role(reader.inner(a), "matrix") for a in arguments)
        )
    return _apply(notation.expectation, *_densities(reader, script))(reader.inner(inside))


def _is_d(item: Item) -> bool:
    return is_sign(item, "∂") or (item.kind == "letter" and item.text == "d")


def is_derivative(item: Item) -> bool:
    is_quotient = item.kind == "frac" and all(part and _is_d(part[0]) for part in item.parts)
    return is_quotient or is_sign(item, "∇", "∂")


def differentiated(
    reader: Grammar, formula: Tree, variables: Sequence[Tree], is_tied: bool = False
) -> Tree:
    choices = reader.choices
    conventions = choices.conventions | ({notation.TIED} if is_tied else set())
    for k, variable in enumerate(variables):
        is_plain = len(variables) > 1 or k > 0  # a Hessian is the same in every layout
        step = _apply(
            notation.derivative,
            frozenset() if is_plain else conventions,
            set() if is_plain or is_tied else choices.conventions_met,
        )
        formula = step(formula, variable)
    return formula


def _untransposed(variable: Expr) -> Expr:
    return variable.operand if isinstance(variable, ex.Transpose) else variable


def _variables(reader: Grammar, bottom: Items, order: str) -> list[Tree]:
    """From ∂x, ∂x ∂yᵀ or ∂x², in the order in which they are applied."""
    starts = [k for k, item in enumerate(bottom) if _is_d(item)]
    trees = []
    for start, stop in itertools.pairwise([*starts, len(bottom)]):
        part = [item for item in bottom[start + 1 : stop] if item.kind != "gap"]
        is_squared = order != "1" and spelling(part[-1:]) == "^{2}"
        trees += [reader.variable(part[:-1] if is_squared else part)] * (1 + is_squared)
    return trees if len(trees) == 1 else [_apply(_untransposed)(tree) for tree in trees]


def derivative(reader: Grammar, top: Items, bottom: Items) -> Tree | None:
    top, bottom = (tuple(item for item in part if item.kind != "gap") for part in (top, bottom))
    if not (top and bottom[1:] and _is_d(top[0]) and _is_d(bottom[0])):
        return None
    may_be_a_symbol = top[0].text == "d" and not top[0].is_upright and reader.context.lookup("d")
    if may_be_a_symbol and (
        bottom[1].kind != "letter" or not reader.choices.is_usual(_D_IS_A_SYMBOL)
    ):
        return None
    head = reader.reader(top[1:])
    is_tied = spelling(head.script("_") or ()) == "tied"
    order = spelling(head.script("^") or ()) or "1"
    variables = _variables(reader, bottom, order)
    if order != str(len(variables)):
        raise Unreadable("the derivative's order does not match its denominator")
    callees = reader.context.functions.get(spelling(head.items), {})
    if callees and reader.at_sign("(") and not is_sum(point := reader.peek_bracketed() or ()):
        if spelling(point) not in callees:
            raise Unreadable("a derivative at another point than the function's own is not read")
        reader.bracketed()
    formula = head.whole() if head.peek() else reader.operand(DERIVATIVE_REACH)
    tree = differentiated(reader, formula, variables, is_tied)
    parameters = reader.context.parameters_of(spelling(head.items))
    is_point = not is_sum(reader.peek_bracketed() or ())
    return at_point(reader, tree, parameters if is_point else ())


def _partial(reader: Grammar, sign: Item) -> Tree:
    """∂f/∂x on one line, or ∂_x f."""
    if (script := reader.script("_")) is not None:
        return differentiated(reader, reader.operand(DERIVATIVE_REACH), [reader.variable(script)])
    formula = None if reader.at_sign("/") else reader.factor()
    if not (reader.accept("/") and reader.accept("∂")):
        raise Unreadable("cannot read this use of ∂")
    start = reader.position
    reader.factor()
    variable = reader.variable(reader.items[start : reader.position])
    formula = reader.operand(DERIVATIVE_REACH) if formula is None else formula
    return differentiated(reader, formula, [variable])


def _nabla(reader: Grammar, sign: Item) -> Tree:
    script, order = reader.script("_"), spelling(reader.script("^") or ())
    following = reader.peek()
    callees = reader.context.functions.get(following.text if following else "", {})
    own = [p for callee in callees.values() for p in callee.parameters]
    known = reader.context.varying or (own if len(own) == 1 else ())
    declared = reader.context.parameters_of(following.text if following else "")
    if len(declared) == 1 and not (script or order) and reader.at_sign("(", ahead=1):
        slope = differentiated(reader, reader.inner([reader.take()]), declared)
        return at_point(reader, slope, declared)
    variable = reader.variable(script) if script else known[0] if len(known) == 1 else None
    if variable is None or order not in ("", "2"):
        raise Unreadable("∇ does not name its variable; add the comment `gaussderiv: vary NAME`")
    if callees and reader.at_sign("(", ahead=1):
        _require_own_point(reader, callees, script)
    tree = differentiated(reader, _under_nabla(reader, callees), [variable] * (2 if order else 1))
    return _apply(fn.tr)(tree) if order and not reader.choices.is_usual(_LAPLACIAN) else tree


def _require_own_point(reader: Grammar, callees: Collection[str], script: Items | None) -> None:
    """∇f(v) is the gradient at v, and not that of the composed function."""
    call = reader.reader(reader.items[reader.position + 1 :]).bracketed()
    is_composed = bool(script) and letters_in(script or ()) <= letters_in(call)
    if spelling(call) not in callees and not is_composed:
        raise Unreadable("a derivative at another point than the function's own is not read")


def _under_nabla(reader: Grammar, callees: Collection[str]) -> Tree:
    """In ∇f(x)ᵀ d, the gradient is transposed."""
    if callees and reader.at_sign("(", ahead=1):
        ahead = reader.reader(reader.items[reader.position + 1 :])
        ahead.bracketed()
        if spelling(ahead.items[ahead.position :][:1]) in ("^{T}", "^{⊤}", "·"):
            return reader.primary()
    return reader.operand(DERIVATIVE_REACH)


def summand(reader: Grammar, sign: Item, letters: set[str]) -> Tree:
    is_product = sign.text == "∏"
    first = reader.signed(reader.factor)
    term = reader.until(lambda item: is_product and is_sign(item, "∏"), lambda: reader.term(first))
    rest = reader.items[reader.position :]
    # ∑ a_i + b_i: an index that would be left free shows that the sum goes on.
    is_left_free = (
        sign.text == "∑"
        and reader.at_sign("+", "-")
        and not any(is_sign(i, "∑", "∏") for i in rest)
    )
    if is_left_free and letters & (letters_in if reader.context.infers else _in_scripts)(rest):
        return Apply(notation.total, (term, reader.sum()), 0)
    return term


def _in_scripts(items: Sequence[Item]) -> set[str]:
    """The letters of all subscripts, and of raised indices such as x^{(i)}."""
    scripts = (i.parts[0] for i in items if i.kind == "_" or spelling([i]).startswith("^{("))
    inner = (_in_scripts(part) for item in items for part in item.parts)
    return {item.text for script in scripts for item in script}.union(*inner)


def _sum(reader: Grammar, sign: Item) -> Tree:
    lower, upper = reader.script("_") or (), reader.script("^")
    start = next((k for k, item in enumerate(lower) if is_sign(item, "=")), len(lower))
    scripts = (item.parts[0] for item in reader.items[reader.position :] if item.kind == "_")
    implied = next((s for s in scripts if spelling(s) in ("i", "j", "k", "n", "t")), ())
    indices = indices_in(lower[:start] or implied)
    first = spelling(lower[start:])[1:] or "1"
    is_later = (
        first != "1" and first.isdigit() and reader.context.infers and sign.text == "∑" and upper
    )
    if (
        not indices
        or not (first == "1" or is_later)
        or not all(isinstance(i, ex.Index) for i in indices)
    ):
        advice = "; for a set or a condition, multiply by weights of 0 or 1" * reader.context.infers
        raise Unreadable(f"only a sum or product over an index from 1 to a size is read{advice}")
    with reader.context.binding(indices):
        term = summand(reader, sign, {str(index) for index in indices})
    count = [with_role(reader.inner(upper), "size")] if upper else []
    if is_later:
        return _apply(fn.sum)(term, indices[0], ex.number(int(first)), *count)
    for index in reversed(indices):
        term = _apply(notation.summed if sign.text == "∑" else notation.multiplied)(
            term, index, *count
        )
    return term


def is_whole_space(lower: Items, upper: Items) -> bool:
    start, end = spelling(lower), spelling(upper).lstrip("+")
    return bool(_WHOLE_SPACE.fullmatch(start)) and end == "∞" * (start == "-∞")


def _integral(reader: Grammar, sign: Item) -> Tree:
    lower, upper = reader.script("_") or (), reader.script("^") or ()
    if not is_whole_space(lower, upper):
        raise Unreadable("only an integral over the whole space is read")
    rest, open_integrals = reader.items[reader.position :], 1
    for k, (item, level) in enumerate(zip(rest, depths(rest), strict=True)):
        open_integrals += (
            0
            if level
            else is_sign(item, "∫")
            - (
                item.kind == "letter"
                and _is_d(item)
                and any(i.kind == "letter" for i in rest[k + 1 : k + 2])
            )
        )
        if not open_integrals:
            reader.position += k + 1
            variable = reader.factor()
            body = reader.inner(rest[:k]) if k else reader.term()
            reader.choices.integrated += [] if lower else [variable]
            return _apply(ex.Integral)(body, variable)
    raise Unreadable("the integral does not name its variable")


PREFIXES: dict[str, Callable[[Grammar, Item], Tree]] = {
    "∂": _partial, "∇": _nabla, "∑": _sum, "∏": _sum, "∫": _integral,
}  # fmt: skip
