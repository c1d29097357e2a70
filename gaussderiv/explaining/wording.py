"""The phrases of one language, from templates/wording/LANG.toml."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from gaussderiv.errors import InputError
from gaussderiv.expressions.printing import Notation
from gaussderiv.files import read_toml
from gaussderiv.kernel import Reason
from gaussderiv.templating import BUNDLED, search_path

# A script's own text: one string, or a string for each language.
Prose: TypeAlias = "str | Mapping[str, str]"


@dataclass(frozen=True)
class Wording:
    language: str
    tex: Mapping[str, str]
    phrases: Mapping[str, str]
    rules: Mapping[str, str]
    notes: Mapping[str, str]  # translations of the scripts' English

    def __call__(self, key: str, **values: object) -> str:
        return self.phrases[key].format(**values)

    def reason(self, reason: Reason) -> str:
        """An operator's own rules need no wording of their own."""
        general = f"{reason.name.rpartition('-')[2]}-of"
        return (
            self.rules[reason.name]
            if reason.name in self.rules
            else self(general, name=reason.remark)
        )

    def translated(self, prose: Prose) -> str:
        if not isinstance(prose, str):
            return prose.get(self.language) or prose.get("en") or next(iter(prose.values()), "")
        return self.notes.get(" ".join(prose.split()), prose)

    def in_notation(self, notation: Notation) -> Wording:
        """With the author's trace and transpose in the formulas that the phrases hold."""

        def respelt(table: Mapping[str, str], braces: int) -> dict[str, str]:
            def spell(latex: str) -> str:
                return latex.replace("{", "{" * braces).replace("}", "}" * braces)

            trace, transpose = spell(f"{{{notation.trace}}}"), spell(notation.transpose)
            return {
                key: text.replace(spell("{tr}"), trace).replace(spell(r"\mathsf{T}"), transpose)
                for key, text in table.items()
            }

        return replace(self, phrases=respelt(self.phrases, 2), rules=respelt(self.rules, 1))

    def listed(self, items: Sequence[str]) -> str:
        return self("and").join(filter(None, [self("comma").join(items[:-1]), items[-1]]))


def languages(overrides: Path | None = None) -> list[str]:
    files = (file for folder in search_path(overrides) for file in folder.glob("wording/*.toml"))
    return sorted({file.stem for file in files})


@functools.cache
def wording_for(language: str, overrides: Path | None = None) -> Wording:
    """An author's file of the same name replaces single phrases. English fills any gap."""
    if language not in languages(overrides):
        raise InputError(
            f"there is no wording for {language!r}; use {' or '.join(languages(overrides))}"
        )
    tables: dict[str, dict[str, str]] = {"tex": {}, "phrases": {}, "rules": {}, "notes": {}}
    in_words: dict[str, str] = {}
    for name in dict.fromkeys(["en", language]):
        for folder in reversed(search_path(overrides)):
            if (file := folder / "wording" / f"{name}.toml").is_file():
                document = read_toml(file)
                if folder == BUNDLED:
                    in_words = document.get("in-words", {})
                elif in_words.keys() & document.get("phrases", {}).keys():
                    tables["phrases"] |= in_words  # so that the parts make one sentence
                for title, table in tables.items():
                    table.update(document.get(title, {}))
    return Wording(language, **tables)
