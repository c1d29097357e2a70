"""What the names in a formula mean."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from gaussderiv import expressions as ex
from gaussderiv.expressions import Expr


@dataclass
class Scope:
    names: dict[str, Expr] = field(default_factory=dict)
    splits: dict[Expr, tuple[str, ...]] = field(default_factory=dict)
    undotted: set[Expr] = field(default_factory=set)  # each exp(A) that was not typed as exp.(A)
    arguments: dict[Expr, tuple[Expr, ...]] = field(default_factory=dict)  # of definitions

    @classmethod
    def of(cls, *formulas: Expr) -> Scope:
        """The scope in which these formulas can be written, with each name after those it needs."""
        scope = cls()
        templates = {node.operand for node in ex.nodes(*formulas) if isinstance(node, ex.Family)}
        for node in ex.nodes(*formulas):
            if isinstance(node, ex.Symbol | ex.Family | ex.Named | ex.Size | ex.Index):
                if node not in templates:
                    scope.names[node.name] = node
            elif isinstance(node, ex.Part):
                scope.splits[node.operand] = node.data[0]
            elif isinstance(node, ex.Block):
                cuts = zip(node.operand.shape, node.cuts, strict=True)
                scope.splits.update({size: cut[0] for size, cut in cuts if cut})
        return scope

    def copy(self) -> Scope:
        return Scope(dict(self.names), dict(self.splits), set(self.undotted), dict(self.arguments))

    def parameters_of(self, name: str) -> tuple[Expr, ...]:
        return self.arguments.get(self.names[name]) or ex.parameters_of(self.names[name])

    def lookup(self, name: str) -> Expr | None:
        if name in self.names:
            return self.names[name]
        if name == "pi":
            return ex.Pi()
        stem, _, labels = name.rpartition("_")
        whole = self.names.get(stem)
        if whole is not None and not isinstance(whole, ex.Family):
            return self.block(whole, labels)
        moved = self.names.get(name[1:]) if name.startswith("d") else None
        if isinstance(moved, ex.Symbol) and moved.structure != "orthogonal":
            return ex.Direction(moved)
        return None

    def block(self, whole: Expr, labels: str) -> Expr | None:
        """The block of a matrix, or the part of a size, that the labels name."""
        if labels in self.splits.get(whole, ()):
            return ex.part(self.splits[whole], self.splits[whole].index(labels), whole)
        choices: list[list[ex.Cut]] = [
            [(split, k) for k in range(len(split))] if (split := self.splits.get(size)) else [None]
            for size in whole.shape
        ]
        for cuts in itertools.product(*choices):
            if any(cuts) and "".join(cut[0][cut[1]] for cut in cuts if cut) == labels:
                return ex.Block(*cuts, whole)
        return None
