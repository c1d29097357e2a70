"""The rewriting that rules and methods are made from."""

from gaussderiv.algebra.adjoints import Moves, coefficient, embedded, paired
from gaussderiv.algebra.algebra import PLAIN, STRUCTURED, Algebra
from gaussderiv.algebra.expansion import expand, expand_in, expand_logarithms, flattened
from gaussderiv.algebra.factoring import factor
from gaussderiv.algebra.isolating import in_one_function, isolate
from gaussderiv.algebra.jacobians import matrix_of
from gaussderiv.algebra.kronecker import kronecker_matrix
from gaussderiv.algebra.logarithms import with_plain_logarithms
from gaussderiv.algebra.logistic import recognise_functions
from gaussderiv.algebra.matching import reduce_by, replace
from gaussderiv.algebra.partitions import cell_of, multiply_blocks
from gaussderiv.algebra.patterns import matched
from gaussderiv.algebra.polynomials import (
    degree,
    distinguish,
    multiplied_out,
    placeholder,
    with_blocks_joined,
)
from gaussderiv.algebra.powers import as_power
from gaussderiv.algebra.quadratics import Quadratic, natural_centres, quadratic
from gaussderiv.algebra.recognising import entry_inside, fold, with_entries_of
from gaussderiv.algebra.simplifier import new_pivots, simplify, simplify_further
from gaussderiv.algebra.spelling import broadcast, respell
from gaussderiv.algebra.vectorising import vectorised

__all__ = [
    "PLAIN",
    "STRUCTURED",
    "Algebra",
    "Moves",
    "Quadratic",
    "as_power",
    "broadcast",
    "cell_of",
    "coefficient",
    "degree",
    "distinguish",
    "embedded",
    "entry_inside",
    "expand",
    "expand_in",
    "expand_logarithms",
    "factor",
    "flattened",
    "fold",
    "in_one_function",
    "isolate",
    "kronecker_matrix",
    "matched",
    "matrix_of",
    "multiplied_out",
    "multiply_blocks",
    "natural_centres",
    "new_pivots",
    "paired",
    "placeholder",
    "quadratic",
    "recognise_functions",
    "reduce_by",
    "replace",
    "respell",
    "simplify",
    "simplify_further",
    "vectorised",
    "with_blocks_joined",
    "with_entries_of",
    "with_plain_logarithms",
]  # fmt: skip
