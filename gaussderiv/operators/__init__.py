"""The named operators: one file a family, and one record an operator."""

# ruff: noqa: F403
from gaussderiv.operators.arrangements import *
from gaussderiv.operators.axes import *
from gaussderiv.operators.densities import *
from gaussderiv.operators.distributions import *
from gaussderiv.operators.entrywise import *
from gaussderiv.operators.equations import *
from gaussderiv.operators.extremes import *
from gaussderiv.operators.matrix_functions import *
from gaussderiv.operators.norms import *
from gaussderiv.operators.pairs import *
from gaussderiv.operators.reductions import *
from gaussderiv.operators.special import *
from gaussderiv.operators.spectra import *
from gaussderiv.operators.statistics import *
from gaussderiv.operators.toeplitz import *
from gaussderiv.operators.trigonometry import *
from gaussderiv.operators.vectorisation import *
