"""One printer for each target. All get the same programs."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from gaussderiv.numeric import numba_printer, numpy_printer, traced_printer
from gaussderiv.numeric import python_writer as py
from gaussderiv.numeric.functions import Program
from gaussderiv.numeric.kernels import support_for
from gaussderiv.templating import render

PRINTERS: dict[str, Callable[[Program], list[dict[str, Any]]]] = {
    "numpy": numpy_printer.definitions,
    "torch": functools.partial(traced_printer.definitions, target="torch"),
    "jax": functools.partial(traced_printer.definitions, target="jax"),
    "numba": numba_printer.definitions,
}


def module_source(
    programs: Sequence[Program],
    title: str,
    header: str,
    target: str,
    front: Sequence[dict[str, Any]] = (),
) -> str:
    """`front` has functions that are written already, and call the programs."""
    functions = [*front] + [
        function for program in programs for function in PRINTERS[target](program)
    ]
    definitions = render("functions.py.j2", functions=functions, line_length=py.LINE_LENGTH)
    closing = [line for function in functions for line in function.get("closing", ())]
    imports, kernels = support_for("\n".join([definitions, *closing]), target)
    return render(
        "module.py.j2",
        header=header,
        title=py.escaped(textwrap.wrap(title, 88) or ["Generated functions."]),
        imports=imports,
        constants=[kernel.source for kernel in kernels if kernel.is_constant],
        definitions=definitions.strip(),
        kernels=[kernel.source for kernel in kernels if not kernel.is_constant],
        closing=closing,
    )
