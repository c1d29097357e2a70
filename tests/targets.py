"""Calls a generated function of any target with NumPy arrays."""

import functools
import importlib

import jax
import numpy as np
import torch

import gaussderiv as gd
from gaussderiv import numeric
from gaussderiv.project.outputs import module_source

jax.config.update("jax_enable_x64", True)
torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)

OTHERS = ("torch", "jax", "numba")


def in_numpy(function):
    @functools.wraps(function)
    def call(*arguments, **keywords):
        return jax.tree.map(lambda array: np.asarray(array)[()], function(*arguments, **keywords))

    return call


def _load_eight(work, start, count):
    """What lies past `count` is NaN here, so that a result which keeps it shows."""
    return np.array([work[start + k] if k < count else np.nan for k in range(8)])


def _store_eight(eight, work, start, count):
    work[start + np.arange(min(count, 8))] = eight[:count]


_INTRINSICS = {
    "_keep_loops_plain": lambda: None,
    "_eight_zeros": lambda: np.zeros(8),
    "_load_eight": _load_eight,
    "_store_eight": _store_eight,
    "_eight_added": lambda totals, factor, eight: totals + factor * eight,
}


def interpreted(function):
    """Numba's loops, run by Python, since compiling takes seconds. They must not give up."""
    loops = function.func.__globals__.get(f"_{function.__name__}_loops")
    if loops:
        loops.compiled, loops.in_numpy = loops.variants.get, None
        function.func.__globals__.update(_INTRINSICS)
    return function


def lambdified(target, inputs, formulas, **options):
    if target == "loops":
        return interpreted(gd.lambdify(inputs, formulas, target="numba", **options))
    return in_numpy(gd.lambdify(inputs, formulas, target=target, **options))


@functools.cache
def catalogue_module(name, target):
    notes = importlib.import_module(f"gaussderiv.derivations.{name}").notes
    module = numeric.load(module_source(notes, name, target), target)
    wrap = in_numpy if target in ("torch", "jax") else lambda function: function
    return {function: wrap(getattr(module, function)) for function in notes.exports}
