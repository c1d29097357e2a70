"""Decides where and in which order operations run, which are stored, and which reuse memory."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from gaussderiv.numeric import operations as ops
from gaussderiv.numeric.operations import Body, Operation


class Schedule:
    """Each operation runs after its operands, in the outermost function that has all it needs."""

    def __init__(
        self,
        steps: Mapping[Operation, ops.Variable | None],
        main: Body,
        names: Mapping[Operation, str],
    ) -> None:
        used = ops.reachable([*steps, *main.results])
        self.steps = {
            op: target if target in used else None
            for op, target in steps.items()
            if target in used or not isinstance(op, ops.Length)
        }
        self.main, self.names, self.hint = main, names, functools.cache(self._hint)
        self.order: dict[Body, list[Operation]] = defaultdict(list)
        self.home: dict[Operation, Body] = {}
        self.stored = set(names)
        self._uses = Counter[Operation]()
        self._needs: dict[Operation, set[Body]] = {}  # the functions whose parameters it reads
        for op in (*self.steps, *main.results):
            self._place(op, (main,))

    def _place(self, op: Operation, bodies: tuple[Body, ...]) -> None:
        self._uses[op] += 1
        if op in self.home:
            self._store(op)
            return
        needs = {self.main, *(body for body in bodies if op in body.parameters)}
        for operand in op.operands:
            self._place(operand, bodies)
            needs |= self._needs[operand]
        if isinstance(op, ops.Repeated):
            for result in op.body.results:
                self._place(result, (*bodies, op.body))
                needs |= self._needs[result] - {op.body}
                if self.home[result] is not op.body:
                    self._store(result)
        self._needs[op] = needs
        self.home[op] = home = next(body for body in reversed(bodies) if body in needs)
        self.order[home].append(op)
        for operand in op.operands:
            if self.home[operand] is not home:
                self._store(operand)

    def _store(self, op: Operation) -> None:
        """A view costs nothing to repeat, so it is enough to store what it is a view of."""
        if isinstance(op, ops.View) and op not in self.names:
            for operand in op.operands:
                self._store(operand)
        elif op.operands:
            self.stored.add(op)

    def _is_spare(self, op: Operation, home: Body) -> bool:
        """Whether nothing else needs the value's memory."""
        if self._uses[op] > 1 or self.home[op] is not home or not op.operands:
            return False
        return not isinstance(op, ops.View) or self._is_spare(op.operands[0], home)

    def with_reuse(self, op: Operation) -> Operation:
        """The operation, allowed to overwrite an operand that is spare."""
        if isinstance(op, ops.Solve) and self._is_spare(op.operands[-1], self.home[op]):
            return replace(op, may_overwrite=True)
        return op

    def parts(self, op: Operation) -> list[ops.Part]:
        """Those of its results that are used."""
        found = [p for p in self.home if isinstance(p, ops.Part) and p.operands[0] is op]
        return sorted(found, key=lambda part: part.position)

    def _hint(self, op: Operation) -> str:
        """A name for the value: the author's, or one from how it is made."""
        if op in self.names or isinstance(op.hint, str):
            name = self.names.get(op, str(op.hint))
            if name or not isinstance(op, ops.View):
                return name
            return op.name if isinstance(op, ops.Variable) else self.hint(op.operands[0])
        first, *rest = (word if isinstance(word, str) else self.hint(word) for word in op.hint)
        words = [first, *(w.removeprefix("scaled_") if first == "scaled" else w for w in rest)]
        return "_".join(filter(None, words))[:99]  # far too long for a name, and it must not double
