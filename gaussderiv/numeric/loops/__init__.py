"""Turns operations into plain loops over entries, for Numba.

A value is a way to write each of its entries, so views and entrywise steps cost no memory and no
pass of their own. Many problems, or many rows, are worked through a few dozen at a time. That axis
of "lanes" is stored last and looped over innermost, where the compiler uses vector instructions.

The loops vouch only for ordinary input. Where a check cannot pass it at a glance, or the matrices
are large enough for BLAS to win, they give None, and the NumPy function has the last word.
"""

from gaussderiv.numeric.loops.nests import Unsupported
from gaussderiv.numeric.loops.variants import Variant, loops_for, row_arguments

__all__ = ["Unsupported", "Variant", "loops_for", "row_arguments"]
