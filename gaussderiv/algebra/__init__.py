"""Facts about formulas, and the rewriting that rules and methods are made from."""

from gaussderiv.algebra.algebra import PLAIN, STRUCTURED, Algebra
from gaussderiv.algebra.expansion import expand, expand_in, expand_logarithms, flattened
from gaussderiv.algebra.factoring import factor
from gaussderiv.algebra.facts import (
    is_definite,
    is_invertible,
    is_nonnegative,
    is_positive,
    is_semidefinite,
    triangle,
)
from gaussderiv.algebra.linear import coefficient, embedded, matrix_of
from gaussderiv.algebra.logistic import recognise_functions
from gaussderiv.algebra.matching import reduce_by, replace
from gaussderiv.algebra.partitions import cell_of, multiply_blocks
from gaussderiv.algebra.polynomials import degree, distinguish, placeholder
from gaussderiv.algebra.powers import as_power
from gaussderiv.algebra.simplifier import broadcast, fold, respell, simplify
from gaussderiv.algebra.terms import (
    is_whole,
    is_zero,
    ones_like,
    outer_split,
    split,
    spread,
    zero_like,
)

__all__ = [
    "PLAIN",
    "STRUCTURED",
    "Algebra",
    "as_power",
    "broadcast",
    "cell_of",
    "coefficient",
    "degree",
    "distinguish",
    "embedded",
    "expand",
    "expand_in",
    "expand_logarithms",
    "factor",
    "flattened",
    "fold",
    "is_definite",
    "is_invertible",
    "is_nonnegative",
    "is_positive",
    "is_semidefinite",
    "is_whole",
    "is_zero",
    "matrix_of",
    "multiply_blocks",
    "ones_like",
    "outer_split",
    "placeholder",
    "recognise_functions",
    "reduce_by",
    "replace",
    "respell",
    "simplify",
    "split",
    "spread",
    "triangle",
    "zero_like",
]  # fmt: skip
