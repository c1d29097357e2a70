"""Refuses typed text that may well mean something other than what we would read.

Each message shows both spellings. A declaration always settles the matter.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.errors import InputError
from gaussderiv.expressions import FUNCTIONS, Expr
from gaussderiv.expressions.names import GREEK, name_parts
from gaussderiv.syntax.inference import LIKELY_SCALARS, SURE_SCALARS, Reading
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Name, Tree, names_in

_WORDS = frozenset([
    "lam", "lamb", "eps", "lr", "dt", "reg", "tol", "var", "std", "mean", "cov", "bias", "data",
    "temp", "rate", "loss", "sig", "ell", "step", "cost", "gain", "mask", "obs", "pred", "const",
    "gamma", "at", "adj",
])  # fmt: skip
_OPERATORS = frozenset([*FUNCTIONS, "max", "min", "argmax", "argmin", "int", "lim", "ln"])
LETTER = re.compile(f"(?:{'|'.join(sorted(GREEK, key=len, reverse=True))}|[A-Za-z])[0-9]*")
# Capitals that are more likely a word: known ones, and any three with an E, I, N or O among them.
ACRONYM = re.compile(
    "KL|CE|TV|GP|LL|RSS|RHS|LHS|PCA|SVD|LDA|MAP|ACC|AUC|MMD|KLD|PDF|CDF|RBF|VAR|STD|MLP|GMM|HMM"
    "|(?=.*[EINO])[A-Z]{3,}"
)
_GLUED_FUNCTION = re.compile(r"(log|ln|exp|sqrt|sin|cos|det|tr|inv)([A-Z].*|[a-z][0-9]*)")
_OF_MATRICES = op.Trace | op.Det | op.Norm | op.OneNorm | op.InfNorm
_ENTRYWISE = ex.Add | ex.Mul | ex.Pow | ex.Hadamard | ex.HadamardPower | op.Entrywise


def _as_product(text: str, known: Collection[str]) -> str | None:
    """The spelling with spaces, if the name looks like several symbols."""
    if re.search(r"_[0-9]+[A-Za-z]|_[ijk][A-Za-z]_", text):
        return re.sub(r"(_[0-9]+|_[ijk])(?=[A-Za-z])", r"\1 ", text)
    stem = text.partition("_")[0]
    letters = LETTER.findall(stem)
    if len(letters) < 2 or "".join(letters) != stem or stem in _WORDS or stem[0] == "d":
        return None
    is_word = (stem.islower() or stem.istitle()) and stem.isalpha() and len(letters) == len(stem)
    is_glued = (
        len(letters) == 2 and (not stem.islower() or any(letter in known for letter in letters))
    ) or (len(letters) <= 5 and (not is_word or all(letter in known for letter in letters)))
    is_accented = any(stem.endswith(accent) for accent in ("hat", "bar", "tilde", "star"))
    return " ".join(letters) + text[len(stem) :] if is_glued and not is_accented else None


def _other_meaning(text: str, known: Collection[str]) -> str | None:
    stem = name_parts(text).base
    if text.startswith("_"):
        return "a bracket takes no subscript"
    if transposed := re.fullmatch(r"([A-Za-z])T([A-Za-z]?)", text):
        return f"for a transpose write {transposed[1]}' {transposed[2]}".rstrip()
    if text == "Id":
        return "for the identity write I"
    if stem in _OPERATORS and stem not in _WORDS:
        example = "sum(term, i, N)" if stem == "sum" else f"{stem}(…)"
        return (
            f"for the function write {example}" if stem in FUNCTIONS else "it is no function here"
        )
    if text.startswith("d") and text[1:] in known:
        return f"for a derivative write grad(f, {text[1:]})"
    if (call := _GLUED_FUNCTION.fullmatch(text)) and text not in _WORDS:
        return f"for the function write {call[1]}({call[2]})"
    product = _as_product(text, known)
    return product and f"for a product write {product}"


def refuse_glued_names(tree: Tree, scope: Scope) -> None:
    """`Ax` may be one name or a product, and `logx` one name or a call."""
    names = list(names_in(tree))
    known = {name.text for name in names} | set(scope.names)
    for name in names:
        if scope.lookup(name.text) is None and (other := _other_meaning(name.text, known)):
            advice = f"{name.text} is not declared; {other}, and for one symbol declare it"
            raise InputError(advice, name.at)


def _entrywise_parts(formula: Expr) -> list[Expr]:
    """The parts that reach the top through nothing but operations on entries."""
    return ex.nodes(formula, enter=lambda node: isinstance(node, _ENTRYWISE | ex.Named))


def _scalings(formulas: Sequence[Expr], scalar: Expr) -> Iterator[Expr]:
    """The products in which the scalar, or a function of it, multiplies a vector."""
    for node in ex.visible(ex.Mul, *formulas):
        if node.is_column and any(scalar in _entrywise_parts(f) for f in node.args if f.is_scalar):
            yield node


def _may_be_a_vector(name: Name, scalar: Expr, formulas: Sequence[Expr]) -> bool:
    base = name_parts(name.text).base
    for node in ex.nodes(*formulas):
        reduces = isinstance(node, op.Total | op.Softmax | op.LogSumExp | op.Norm)
        if reduces and node.operand.is_scalar and scalar in ex.nodes(node, enter=ex.is_open):
            return True
        if isinstance(node, op.Total) and base not in SURE_SCALARS:
            for product in _scalings(node.args, scalar):
                is_summed = product in ex.terms_of(node.operand)
                if is_summed or name.is_starred or base not in LIKELY_SCALARS:
                    return True
    is_unusual = name.is_starred and base not in (*SURE_SCALARS, *LIKELY_SCALARS)
    return is_unusual and any(_scalings(formulas, scalar))


def _may_be_a_matrix(scalar: Expr, formulas: Sequence[Expr]) -> bool:
    """A capital is a number where it divides or stands among scalars."""
    for node in ex.nodes(*formulas, enter=ex.is_open):
        scalars = [f for f in node.args if f.is_scalar and f is not ex.Pow(scalar, ex.MINUS_ONE)]
        is_held = any(scalar in _entrywise_parts(factor) for factor in scalars)
        is_scaling = isinstance(node, ex.Mul) and not node.is_scalar and scalar.name != "N"
        is_traced = isinstance(node, _OF_MATRICES) and not ex.visible(ex.MatMul, node)
        if is_held and (is_scaling or is_traced):
            return True
    return False


def _may_be_an_entry(symbol: Expr, whole: Expr, position: str) -> bool:
    if whole.is_column:
        return symbol.is_scalar and bool(re.fullmatch("[1-9][0-9]*|[ijknt]", position))
    return not whole.is_scalar and bool(re.fullmatch("[ijkl]{2}", position))


def refuse_doubtful_shapes(
    tree: Tree, reading: Reading, formulas: Sequence[Expr], scope: Scope
) -> None:
    """Shapes that fit may still turn the question into another one."""
    assumed = {symbol.name: symbol for symbol in reading.assumed}
    for name in names_in(tree):
        symbol = assumed.get(name.text)
        stem, _, position = name.text.partition("_")
        whole = assumed.get(stem) or scope.lookup(stem)
        if symbol is not None and whole is not None and _may_be_an_entry(symbol, whole, position):
            entry = f"{stem}[{position if whole.is_column else ', '.join(position)}]"
            advice = (
                f"for an entry declare {stem} and write {entry}, or {stem}_{{{position}}} in LaTeX"
            )
            raise InputError(
                f"{symbol} is not declared; {advice}; for a symbol declare it", name.at
            )
        if name.text == "i" and any(symbol in e.free for e in ex.visible(op.Exp, *formulas)):
            raise InputError("i may be the imaginary unit; all is real, so declare it", name.at)
        if symbol is None or not symbol.is_scalar:
            continue
        if name.text[0].isupper() and _may_be_a_matrix(symbol, formulas):
            advice = f"if it is one, declare `{symbol}: scalar`"
            raise InputError(f"{symbol} fits only as a scalar; {advice}", name.at)
        if (
            name.text[0].islower()
            and name.role == "value"
            and _may_be_a_vector(name, symbol, formulas)
        ):
            raise InputError(
                f"{symbol} fits only as a scalar; for a vector write .* or .^ (in LaTeX, \\odot), "
                f"entry by entry, and for a scalar declare `{symbol}: scalar`",
                name.at,
            )
    for total in ex.visible(op.Total, *formulas):
        for power in _entrywise_parts(total.operand):
            is_guessed = not power.rows.free.isdisjoint(reading.open_sizes)
            if isinstance(power, ex.Pow) and is_guessed:
                raise InputError(
                    f"{power} fits only for square matrices; entry by entry write .^, and for the "
                    "matrix power declare them square"
                )


def _is_textbook_argument(matrix: Expr, reading: Reading) -> bool:
    """Square, or as in exp(t A) nothing but a letter that may be."""
    is_guessed = not matrix.free.isdisjoint(reading.open_sizes) and ex.ONE not in matrix.shape
    is_letter = is_guessed and not ex.visible(ex.MatMul, matrix) and not ex.visible(op.Norm, matrix)
    return (matrix.is_square and not matrix.is_scalar) or is_letter


def refuse_matrix_functions(reading: Reading, formulas: Sequence[Expr], scope: Scope) -> None:
    """exp(A) is read entry by entry only where the formula shows that: in a sum or beside .*"""
    parts = ex.nodes(*formulas)
    typed = [p for p in parts if p in scope.undotted and _is_textbook_argument(p.operand, reading)]
    shown = {
        inner
        for node in parts
        if isinstance(node, op.Total | ex.Hadamard | ex.HadamardPower)
        for operand in node.args
        for inner in _entrywise_parts(operand)
    }
    products = {node for node in parts if isinstance(node, ex.Hadamard | ex.HadamardPower)}
    shown.update(call for call in typed if not products.isdisjoint(_entrywise_parts(call)))
    spectral = {
        inner
        for node in parts
        if isinstance(node, op.Trace | op.Det | op.LogDet | ex.Inverse)
        for inner in _entrywise_parts(node.operand)
    }
    for call in typed:
        if shown.isdisjoint([call] if call in spectral else typed):
            other = f"{call.name}m"
            advice = f"{other}({call.operand})" if other in FUNCTIONS else "which is not read"
            raise InputError(
                f"{call} may be the matrix function, {advice}; "
                f"entry by entry write {call.name}.({call.operand})"
            )


def with_named_size(reading: Reading) -> Reading:
    """In a claim about matrices of one size, an undeclared n is that size, as in tr(I) = n."""
    counts = [s for s in reading.assumed if s.is_scalar and s.name in ("n", "m", "d", "N", "D")]
    lone = [s for s in counts if not all(s in side.free for side in reading.value)]
    if not (lone and reading.open_sizes):
        return reading
    if lone[1:] or reading.open_sizes[1:]:
        advice = f"declare the shapes, or `{lone[0]}: scalar`"
        raise InputError(f"{lone[0]} may be one of the sizes; {advice}")
    size = dict.fromkeys([*lone, *reading.open_sizes], ex.Size(lone[0].name))
    assumed = tuple(ex.substitute(s, size) for s in reading.assumed if s is not lone[0])
    return Reading([ex.substitute(side, size) for side in reading.value], assumed)
