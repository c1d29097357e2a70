"""The error for a claim that does not hold, and the line of the user's script that made it."""

from __future__ import annotations

import functools
import sys
import sysconfig
import traceback
from pathlib import Path

from gaussderiv.checker import Verdict, repairs
from gaussderiv.errors import Refuted, Unchecked
from gaussderiv.expressions import Claim

_PACKAGE = Path(__file__).parent


def script_place() -> str:
    """The line of the user's script that is running, as a prefix for a message."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if is_script(frame.f_code.co_filename):
            return f"{frame.f_code.co_filename}:{line}: "
    return ""


@functools.cache
def is_script(filename: str) -> bool:
    """Whether the file is a user's or a bundled script, and not part of a library."""
    path = Path(filename)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_library = is_installed or any(
        map(path.is_relative_to, [_PACKAGE, Path(sysconfig.get_path("stdlib"))])
    )
    is_bundled = path.parent == _PACKAGE / "derivations"
    return path.suffix.lower() == ".py" and (is_bundled or not is_library)


def failure(claim: Claim, verdict: Verdict, what: str) -> AssertionError:
    """The error for a claim that does not hold."""
    sides = f"\n  left:  {claim.left}\n  right: {claim.right}"
    if verdict.status == "unchecked":
        return Unchecked(f"{what} cannot be checked: {verdict.note}{sides}")
    hints = "".join(f"\n  hint: {repair.message}" for repair in repairs(claim, verdict))
    return Refuted(f"{what} is refuted{sides}\n  {verdict.counterexample}{hints}")
