"""Letters with their scripts: symbols, blocks, entries, members and defined functions."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Mapping, Sequence

from gaussderiv import expressions as ex
from gaussderiv.documents import notation
from gaussderiv.documents.context import (
    Callee,
    Context,
    Unreadable,
    Unusable,
    arguments_of,
    name_of,
)
from gaussderiv.documents.cursor import Ambiguity
from gaussderiv.documents.grammar import Grammar
from gaussderiv.documents.items import Item, Items, spelling
from gaussderiv.documents.statements import is_sign, is_sum
from gaussderiv.expressions import Expr
from gaussderiv.operators import language as fn
from gaussderiv.syntax import spellings
from gaussderiv.syntax.tree import Apply, Name, Tree, with_role

_USUAL_INDICES = "ijklmnpqrst"
PROBABILITIES = ("p", "P", "q", "Q", "Pr")
_NAME_MARKS = ("*", "+", "-", "new", "old", "ML", "MLE", "MAP")
_EXTREMES = ("lambda_max", "lambda_min", "sigma_max")
_OF_SIZES = {("K", 2): "commutation", ("D", 1): "duplication"}
_FACTOR = Ambiguity("the bracket after a function's name is a factor")
_ENTRY_OF_MEMBER = Ambiguity("a subscript picks an entry, and no member", is_by_shape=True)
_OF_THE_ENTRY = Ambiguity("the power is of the entry or block, and not of the matrix")
_OF_THE_MATRIX = Ambiguity("the power is of the matrix, and not of the entry or block")
_IDENTITY = Ambiguity("I is the identity again", is_by_shape=True)


def indices_in(script: Items) -> list[Expr] | None:
    """i, ij, 12 or i,j as indices; None if the script is something else."""
    has_commas = any(is_sign(item, ",") for item in script)
    parts = [
        spelling(part)
        for part in (arguments_of(script)[0] if has_commas else [(i,) for i in script])
    ]
    if not all(
        len(part) < 6 and (part.isdigit() or (len(part) == 1 and part.isalpha())) for part in parts
    ):
        return None
    return [ex.number(int(part)) if part.isdigit() else ex.Index(part) for part in parts]


def _picked(reader: Grammar, whole: Expr, script: Items, is_bold: bool = False) -> Expr | None:
    """The member, entry or indexed definition that a subscript picks."""
    indices = indices_in(script)
    if (
        isinstance(whole, ex.Family)
        and whole.is_column
        and not is_bold
        and not reader.choices.is_usual(_ENTRY_OF_MEMBER)
    ):
        whole = whole.operand  # x_i as an entry of a plain x
    if not indices or (
        not isinstance(whole, ex.Family)
        and len(indices) != sum(s is not ex.ONE for s in whole.shape)
    ):
        return None
    if isinstance(whole, ex.Family) and indices[1:]:
        return ex.subscript(ex.Member(whole, indices[0]), *indices[1:])
    is_sure = all(
        str(i) in _USUAL_INDICES or (isinstance(i, ex.Num) and isinstance(whole.rows, ex.Num))
        for i in indices
    )
    if not is_sure and not isinstance(whole, ex.Family):
        reader.choices.doubts.append(
            f"{whole}_{spelling(script)} was read as an entry; if it is a block or another "
            "symbol, declare it or a split"
        )
    if whole.is_column and isinstance(whole, ex.Symbol):
        reader.choices.shape_doubts.append(f"{whole}_{spelling(script)} may be a sample")
    return ex.subscript(whole, *indices)


def _is_slice(script: Items) -> bool:
    return bool(re.fullmatch(r"[a-z0-9],?:|:,?[a-z0-9]", spelling(script)))


def _positive_part(value: Expr) -> Expr:
    if value.is_square and not value.is_scalar:
        raise Unreadable("the positive part of a square matrix may be that of its eigenvalues")
    return ex.FUNCTIONS["relu"](value)


def subscripted(reader: Grammar, tree: Tree, script: Items) -> Tree:
    if spelling(script) == "+":
        reader.cautions.append("the subscript + may be no positive part")
        return Apply(_positive_part, (tree,), 0)
    if _is_slice(script):
        index = indices_in(tuple(item for item in script if item.kind != "sign")) or []
        keys: list[Expr | slice] = [*index]
        keys.insert(script[0].text != ":", slice(None))
        return Apply(lambda whole: ex.subscript(whole, *keys), (with_role(tree, "matrix"),), 0)

    def pick(whole: Expr) -> Expr:
        if (matrix := notation.by_entries(whole, indices_in(script) or ())) is not None:
            return matrix
        found = reader.context.scope.block(whole, spelling(script).replace(",", ""))
        found = _picked(reader, whole, script) if found is None else found
        if found is None:
            raise Unreadable(
                f"cannot read the subscript {spelling(script)} of a {ex.describe(whole)}"
            )
        return found

    return Apply(pick, (tree,), 0)


def take_name(reader: Grammar, letter: Item) -> tuple[Items, Items]:
    """Takes the subscript, and a superscript that is part of the name: *, (i), new."""
    subscript, following = reader.script("_") or (), reader.peek()
    if following is None:
        return subscript, ()
    if is_sign(following, "'"):
        primed = name_of(letter, subscript, (following,))
        if primed in reader.context.broken or reader.context.lookup(primed) is not None:
            return subscript, (reader.take(),)
    raised = following.parts[0] if following.kind == "^" else ()
    if re.fullmatch(r"\(\d\)|\[\w\]", spelling(raised)) and reader.context.infers and not subscript:
        return reader.take().parts[0][1:-1], ()  # a layer
    if re.fullmatch(r"\([a-z]\)", spelling(raised)) and not subscript:
        if isinstance(whole := reader.context.lookup(name_of(letter)), ex.Symbol):
            reader.choices.doubts.append(f"{whole} has a sample's index; declare it as a family")
        return reader.take().parts[0][1:-1], ()
    return subscript, reader.take().parts[0] if spelling(raised) in _NAME_MARKS else ()


def _indexed_definition(reader: Grammar, letter: Item, subscript: Items) -> Expr | None:
    """y_j, where y_i was defined."""
    indices = indices_in(subscript)
    for name in (
        (name_of(letter) + "_" + index for index in _USUAL_INDICES)
        if indices and not indices[1:]
        else ()
    ):
        named = reader.context.lookup(name)
        if isinstance(named, ex.Named) and ex.Index(name[-1]) in named.free and indices:
            return ex.substitute(named.operand, {ex.Index(name[-1]): indices[0]})
    return None


def _known(reader: Grammar, letter: Item, subscript: Items, mark: Items) -> Expr | None:
    context = reader.context
    if (exact := context.lookup(name_of(letter, subscript, mark))) is not None:
        return exact
    if (indexed := _indexed_definition(reader, letter, subscript)) is not None:
        return indexed
    shifted = re.fullmatch("([a-z])([-+][0-9])", spelling(subscript))
    if shifted and context.infers and ex.Index(shifted[1]) in context.bound:
        whole = context.lookup(name_of(letter, (), mark))
        return whole and ex.subscript(whole, ex.Index(shifted[1]) + int(shifted[2]))
    for cut in reversed(range(len(subscript))):
        whole = context.lookup(name_of(letter, subscript[:cut], mark))
        script = tuple(itertools.dropwhile(lambda item: is_sign(item, ","), subscript[cut:]))
        if (
            (whole is None or (whole.is_scalar and not isinstance(whole, ex.Family)))
            and not cut
            and len(letter.text) == 1
            and len(script) > 1
            and not letter.is_bold
        ):
            whole = context.lookup(letter.text.upper())  # a_ij is an entry of A
        is_another_vector = (
            letter.is_bold
            and whole is not None
            and whole.is_column
            and not isinstance(whole, ex.Family)
        )
        if (
            whole is not None
            and script
            and not is_another_vector
            and (not cut or isinstance(whole, ex.Family))
        ):
            return _picked(reader, whole, script, letter.is_bold)
    return None


def _standard(reader: Grammar, letter: Item, subscript: Items) -> Tree | None:
    """I, J^{ij}, e_i, δ_ij and e^x, where the letter is not declared."""
    indices = indices_in(subscript)
    if letter.text in ("I", "Id") and letter.accents in ((), ("bb",)):
        if indices and indices[1:] and not spelling(subscript).isdigit():
            return None
        if subscript and not any(is_sign(item, "×") for item in subscript):
            size = reader.context.lookup(spelling(subscript).replace("{", "").replace("}", ""))
            return (
                fn.eye(size)
                if isinstance(size, ex.Size | ex.Part)
                else Name(f"I_{spelling(subscript)}", 0, "identity")
            )
        return Name("I", 0, "identity")
    if letter.accents:
        return None
    if name_of(letter, subscript) in _EXTREMES and reader.at_sign("("):
        extreme = functools.partial(notation.extreme, name_of(letter, subscript))
        return Apply(extreme, (with_role(reader.inner(reader.bracketed()), "matrix"),), 0)
    if letter.is_upright and (letter.text, len(indices or ())) in _OF_SIZES:
        sizes = [
            i if isinstance(i, ex.Num) else reader.context.lookup(str(i)) for i in indices or ()
        ]
        if all(isinstance(size, ex.Size | ex.Num) for size in sizes):
            return ex.FUNCTIONS[_OF_SIZES[letter.text, len(sizes)]](*sizes)
    before = reader.items[reader.position - 2].text if reader.position > 1 else ""
    if (before, letter.text) == ("pi", "e") and not subscript and not reader.at_kind("^"):
        return fn.exp(ex.ONE)
    if letter.text == "delta" and indices and len(indices) == 2:
        return Apply(lambda identity: ex.Entry(identity, *indices), (Name("I", 0, "identity"),), 0)
    if letter.text == "e" and indices and len(indices) == 1 and letter.is_bold:
        return Apply(
            lambda like: ex.SingleEntry(like.rows, ex.ONE, *indices, ex.ONE),
            (Name("1", 0, "ones"),),
            0,
        )
    if letter.text in ("e", "J") and not subscript and reader.at_kind("^"):
        exponent = reader.items[reader.position].parts[0]
        places = indices_in(exponent)
        if letter.text == "J" and places and len(places) == 2:
            reader.take()
            return Apply(
                lambda like: ex.SingleEntry(*like.shape, *places), (Name("0", 0, "zeros"),), 0
            )
        if letter.text == "e" and spelling(exponent) not in ("T", "⊤"):
            return Apply(notation.power_of_e, (reader.inner(reader.take().parts[0]),), 0)
    return None


def _called(reader: Grammar, name: str, callees: Mapping[str, Callee]) -> Tree:
    """A defined function: with the same arguments, with others, or with none."""
    parameters = list(callees.values())[-1].parameters
    if reader.at_sign("'") and reader.at_sign("(", ahead=1) and len(parameters) == 1:
        reader.take()
        if spelling(reader.peek_bracketed() or ()) not in callees or parameters[0] is None:
            raise Unreadable(f"the derivative of {name} is read only at its own argument")
        layout = functools.partial(
            notation.derivative, reader.choices.conventions, reader.choices.conventions_met
        )
        return Apply(layout, (_called(reader, name, callees), parameters[0]), 0)
    if reader.at_kind("^") and reader.at_sign("(", ahead=1):
        power = reader.take().parts[0]
        if spelling(reader.peek_bracketed() or ()) in callees:
            called = _called(reader, name, callees)
            if spelling(power) == "-1" and getattr(called, "is_scalar", True):
                raise Unreadable(f"{name}^-1 may be the inverse function")
            return reader.raised(called, power)
        reader.position -= 1
        reader.choices.doubts.append(f"the bracket after a power of {name} was read as a factor")
    inside = reader.peek_bracketed()
    callee = callees.get(spelling(inside)) if inside else None
    if inside is None or callee:
        if callee:
            reader.bracketed()
        elif len(callees) > 1 and name in PROBABILITIES:
            raise Unreadable(f"{name} has several definitions, so it needs its arguments")
        return _body(name, callee or list(callees.values())[-1])
    callee, arguments = list(callees.values())[-1], arguments_of(inside)[0]
    if len(arguments) == 1 and len(callee.parameters) > 1:
        return _body(name, callee)  # the bracket is a factor
    reader.bracketed()
    body = _body(name, callee)

    def substituted(*values: Expr) -> Expr:
        pairs = dict(zip(callee.parameters, values, strict=False))
        is_same_law = all(
            old is None or str(ex.base_of(new)) == str(old) for old, new in pairs.items()
        )
        if (
            None in pairs
            or len(values) != len(callee.parameters)
            or (name in PROBABILITIES and not is_same_law)
        ):
            raise Unreadable(f"{name}({spelling(inside)}) has not been defined")
        try:
            return ex.substitute(body, ex.with_sizes(pairs))  # type: ignore[arg-type]
        except ex.ShapeError as error:
            raise Unreadable(f"{name} was defined for other shapes: {error}") from None

    return Apply(substituted, tuple(map(reader.inner, arguments)), 0)


def _body(name: str, callee: Callee) -> Expr:
    if isinstance(callee.body, str):
        raise Unusable(name, callee.body)
    return callee.body


def partial_derivative(name: str, context: Context) -> Expr | None:
    """f_x and f_xy, for a function f that was defined with the scalars x and y."""
    stem, _, letters = name.partition("_")
    if stem in PROBABILITIES or not letters or context.lookup(name) or name in context.functions:
        return None
    for callee in context.functions.get(stem, {}).values():
        own = {str(p): p for p in callee.parameters if isinstance(p, ex.Symbol) and p.is_scalar}
        if isinstance(callee.body, Expr) and set(letters) <= own.keys():
            return functools.reduce(ex.Derivative, map(own.__getitem__, letters), callee.body)
    return None


def _is_entry_of_power(reader: Grammar, letter: Item) -> bool:
    """Σ^{-1}_{ij} is an entry of the inverse, while Σ^{-1}_{aa} is the inverse of a block."""
    scripts = {item.kind: item for item in reader.items[reader.position :][:2]}
    whole = reader.context.lookup(name_of(letter))
    if scripts.keys() != {"^", "_"} or whole is None or ex.ONE in whole.shape:
        return False
    power, subscript = (spelling(scripts[kind].parts[0]) for kind in "^_")
    is_entry = len(subscript) == 2 and set(subscript) <= set(_USUAL_INDICES)
    is_block = reader.context.lookup(f"{name_of(letter)}_{subscript}".replace(",", "")) is not None
    if is_entry and not is_block and power in ("-1", "T", "⊤"):
        is_chosen = reader.choices.is_usual(_OF_THE_ENTRY)
    else:
        is_chosen = reader.at_kind("^") and not reader.choices.is_usual(_OF_THE_MATRIX)
    if is_chosen:
        reader.items[reader.position : reader.position + 2] = scripts["^"], scripts["_"]
    return is_chosen


def at_point(reader: Grammar, tree: Tree, parameters: Sequence[Expr]) -> Tree:
    """A declared function or its derivative, at the arguments that follow, if any do."""
    inside = reader.peek_bracketed() if parameters and reader.at_sign("(") else None
    arguments = arguments_of(inside)[0] if inside else []
    if not inside or len(arguments) != len(parameters):
        return tree
    if spelling(inside) == ",".join(map(str, parameters)):
        reader.bracketed()
        return tree
    if not reader.choices.is_usual(_FACTOR):
        return tree
    reader.bracketed()
    values = map(reader.inner, arguments)
    return Apply(lambda f, *at: spellings.applied(f, parameters, *at), (tree, *values), 0)


def _declared_call(reader: Grammar, function: Expr, parameters: Sequence[Expr]) -> Tree:
    if reader.at_sign("'") and reader.at_sign("(", ahead=1) and len(parameters) == 1:
        start, slope = reader.position + 1, ex.Derivative(function, *parameters)
        reader.position = start
        tree = at_point(reader, slope, parameters)
        if reader.position > start:
            return tree
        reader.position -= 1
    return at_point(reader, function, parameters)


def _undeclared(reader: Grammar, letter: Item, name: str) -> Tree:
    """In a formula by itself, it gets a shape. So it must be no function and no differential."""
    is_primed = reader.at_sign("'") and reader.at_sign("(", ahead=1)
    ahead = reader.reader(reader.items[reader.position + is_primed :])
    inside = ahead.bracketed() if ahead.at_sign("(") else ()
    is_usual_function = letter.text in (*spellings.GREEK_FUNCTIONS, *"fgh", "ell", "varphi")
    is_needless = not (is_sum(inside) or ahead.at_kind("^") or ahead.at_sign("'"))
    is_single = sum(item.kind != "_" for item in inside) == 1
    is_multiplier = letter.text == "lambda" and spelling(inside[:1]).islower()  # λ(A) is none
    is_coefficient = (
        letter.text in (*"abcmny", "alpha", "beta", "eta") or is_multiplier
    ) and not is_single
    if inside and (
        is_usual_function or "cal" in letter.accents or (is_needless and not is_coefficient)
    ):
        raise Unreadable(rf"{name} may be a function; declare it, or put \cdot after it")
    key = spelling(reader.peek_bracketed() or ()) if reader.at_sign("[") else ""
    if len(key) in (1, 3) and ex.Index(key[0]) in reader.context.bound:
        raise Unreadable(f"for an entry write {name}_{{{key}}}, and for a product {name} ({key})")
    is_prefix = reader.at_kind("letter") and reader.items[reader.position].text != "I"
    if name in ("d", "delta", "Delta") and (inside or is_prefix):
        raise Unreadable(f"{name} may mark a change; for a symbol, declare it")
    return Name(name, 0, "matrix" if letter.is_bold else "value")


def symbol(reader: Grammar, letter: Item) -> Tree:
    context = reader.context
    if letter.kind == "word" and re.fullmatch("arg|(arg)?(max|min)", letter.text):
        raise Unreadable(f"{letter.text} is not in the formula language")
    is_sliced = reader.at_kind("_") and _is_slice(reader.items[reader.position].parts[0])
    if is_sliced or _is_entry_of_power(reader, letter):
        return reader.inner([letter])
    subscript, mark = take_name(reader, letter)
    name = name_of(letter, subscript, mark)
    reader.choices.doubts += [context.doubts[name]] if name in context.doubts else []
    if name in context.functions:
        return _called(reader, name, context.functions[name])
    if (partial := partial_derivative(name, context)) is not None:
        own = context.functions[name.partition("_")[0]]
        if reader.at_sign("(") and spelling(reader.bracketed()) not in own:
            raise Unreadable("a derivative at another point than the function's own is not read")
        return partial
    if name in context.broken:
        obstacle = Unusable(name, context.broken[name])
        if (standard := _standard(reader, letter, subscript)) is None:
            raise obstacle
        reader.choices.doubts.append(str(obstacle))
        return standard
    value = _known(reader, letter, subscript, mark)
    if isinstance(value, ex.Pi) and letter.is_bold and context.infers:
        raise Unreadable("a bold π is no number; for a vector, declare pi")
    if value is None and spelling(mark) == "+" and not subscript:
        whole = context.lookup(name_of(letter))
        if ex.ONE not in whole.shape if whole else context.infers and letter.text[0].isupper():
            return reader.raised(reader.inner([letter]), mark)
    if value is not None and (parameters := context.parameters_of(name)):
        return _declared_call(reader, value, parameters)
    if name == "I" and isinstance(value, ex.Named) and not reader.choices.is_usual(_IDENTITY):
        value = None  # the identity again
    inside = reader.peek_bracketed()
    has_arguments = inside is not None and len(arguments_of(inside)[0]) > 1
    if value is not None and not has_arguments:
        if inside and len(inside) == 1 and inside[0].kind in ("letter", "digit"):
            reader.choices.doubts.append(f"{name}({spelling(inside)}) was read as a product")
        if isinstance(value, ex.Family):
            reader.choices.doubts.append(f"{name} is a family, and stands here without an index")
            return value.operand
        return value
    if value is None and (standard := _standard(reader, letter, subscript)) is not None:
        return standard
    if inside is not None and (
        has_arguments or letter.kind == "word" or name in (*"fghpq", "sigma")
    ):
        advice = r"; for the logistic function write \operatorname{sigmoid}" * (name == "sigma")
        raise Unreadable(f"the function {name}({spelling(inside)}) has not been defined{advice}")
    return _undeclared(reader, letter, name) if context.infers else Name(name, 0)
