"""How a plain identifier reads as notation: `mu_hat_0`, `Sigma_a_given_b`, `m1`."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi "
    "pi rho sigma tau upsilon phi chi psi omega"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = dict(zip(f"{_SMALL} {_CAPITAL}".split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
LETTERS = GREEK | {"ell": "ℓ"}  # each is a LaTeX command too
ACCENTS = ("hat", "bar", "tilde", "cal")
MARKS = {"given": "|", "star": "*", "plus": "+", "minus": "-", "prime": "'"}

_PLAIN = str.maketrans(
    {letter: name for name, letter in LETTERS.items()}
    | {"µ": "mu", "ϵ": "epsilon", "ϕ": "phi"}
    | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
)


def plain_name(typed: str) -> str:
    """Σ is Sigma, and x₁ is x_1."""
    return re.sub(r"(?<![_₀-₉])(?=[₀-₉])", "_", typed).translate(_PLAIN)


def subscript_of(words: Iterable[str]) -> str:
    """t, given, t, minus, 1 is t|t-1. Commas part the words that no sign does."""
    return re.sub(r",?([|+-]),?", r"\1", ",".join(MARKS.get(word, word) for word in words))


@dataclass(frozen=True)
class NameParts:
    base: str
    accents: tuple[str, ...] = ()
    subscripts: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, tuple[str, ...], str]:
        """The same for names that look the same in print, such as m1 and m_1."""
        marks = "".join(MARKS.get(word, word) for word in self.subscripts)
        return self.base, self.accents, marks


@functools.lru_cache(maxsize=4096)
def name_parts(name: str) -> NameParts:
    first, *words = [word for word in name.split("_") if word] or ["blank"]
    base = first.rstrip("0123456789") or first
    words = [first[len(base) :], *words] if base != first else words
    accents = tuple(word for word in words if word in ACCENTS)
    return NameParts(base, accents, tuple(word for word in words if word not in ACCENTS))
