"""NumPy's kernels that those of this folder call. A module gets them for its own library."""

from typing import Any

from gaussderiv.numeric.kernels import arguments, products, ranges, recurrences, spectra

Shape = arguments.Shape
_by_step: Any = recurrences._by_step
_decomposable: Any = spectra._decomposable
_finite: Any = arguments._finite
_fitted: Any = arguments._fitted
_kron: Any = products._kron
_one_for_zero: Any = ranges._one_for_zero
_square: Any = arguments._square
_symmetrized: Any = products._symmetrized
_unvec: Any = products._unvec
_vec: Any = products._vec
