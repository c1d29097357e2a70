"""Terms, shapes, binders and claims. It knows the record of an operator, and no particular one."""

# ruff: noqa: F403
from gaussderiv.expressions.calculus import *
from gaussderiv.expressions.claims import *
from gaussderiv.expressions.constants import *
from gaussderiv.expressions.core import *
from gaussderiv.expressions.facts import *
from gaussderiv.expressions.operator import *
from gaussderiv.expressions.sizes import *
from gaussderiv.expressions.symbols import *
from gaussderiv.expressions.terms import *
from gaussderiv.expressions.traversal import *
