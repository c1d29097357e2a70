"""Limits on input, well above real use. docs/limits.md lists them for users."""

import sys

from gaussderiv.errors import LimitError

FORMULA_LENGTH = 20_000  # characters of typed text, or symbols of one display
NESTING = 100  # brackets and operators around one symbol, as typed
DEPTH = 500  # the same, through definitions and derivatives
FACTORS = 300  # matrices in one product
SIZE = 100_000  # rows or columns written as a number
NUMBER_BITS = 4_000
EXPONENT = 100_000
MATRIX_POWER = 200
PRINTED_SYMBOLS = 200_000
FILE_BYTES = 10_000_000
MACRO_DEPTH = 100
MACRO_TOKENS = 200_000  # that one use of a macro may expand to
DOCUMENT_TOKENS = 3_000_000  # that all uses of macros in a document may expand to
INPUT_FILES = 1_000
MODEL_LINES = 100
PAGE_INPUT = 100_000  # characters, which the address must hold
PAGE_SECONDS = 30  # for one answer

# The walks over a formula recurse, with a few frames a level.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 12 * DEPTH))


def require(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"{what} is over the limit of {limit:,}")


TARGETS = ("numpy", "torch", "jax", "numba")  # that code can be written for
