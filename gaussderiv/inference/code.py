"""A model's module: generated functions for its formulas, and the few lines that join them."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import numeric
from gaussderiv import operators as op
from gaussderiv.algebra.plates import Plated
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.inference.chains import Chain
from gaussderiv.inference.kinds import kinded_parameters, redeclared
from gaussderiv.inference.names import Definition
from gaussderiv.inference.plans import Plan
from gaussderiv.inference.stages import Stages, names_of
from gaussderiv.kernel import is_proved
from gaussderiv.numeric import python_name
from gaussderiv.numeric.python_writer import called, described, escaped, listed, tupled, wrapped
from gaussderiv.numeric.signature import axes_of

_OPTIONS = {"seed": "int = 0", "tolerance": "float = 1e-6", "most_steps": "int = 10_000"}
_FILLERS = {"positive": 1, "fraction": 0.5}


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _unpacked(symbols: Sequence[Expr]) -> str:
    return tupled([*map(python_name, symbols)]) if symbols else "()"


def _without_unused(body: Sequence[str]) -> list[str]:
    """An underscore for each name that is unpacked and never read."""
    uses = Counter(re.findall(r'(?<![\w"])\w+', "\n".join(body)))

    def unpacking(names: re.Match[str]) -> str:
        return re.sub(r"\w+", lambda name: name[0] if uses[name[0]] > 1 else "_", names[0])

    return [re.sub(r"^[\w (),]*,[\w (),]* = ", unpacking, line) for line in body]


def _conditions(plan: Plan) -> list[ex.Condition]:
    """What the distributions demand of parameters that are formulas."""
    found = []
    for density in (factor.density for factor in plan.model.factors):
        for kind, value in kinded_parameters(density):
            positives = [value] * (kind in ("positive", "fraction")) + (
                [1 - value] if kind == "fraction" else []
            )
            found += [ex.Condition("positive", formula) for formula in positives]
            if (
                kind == "probabilities"
                and ex.structure_of(value) != kind
                and not isinstance(value, op.Softmax)
            ):
                gap = op.Total(value) - 1
                found += [ex.Condition("positive", f) for f in (value, 10**-12 - gap**2)]
        if isinstance(density, op.Distribution) and ex.ONE in density.demands:
            found.append(ex.Condition("positive", density.demands[ex.ONE]))
    return [c for c in found if not is_proved(c) and c.formula.free.isdisjoint(plan.model.hidden)]


class _Module:
    def __init__(self, plan: Plan) -> None:
        model, chain = plan.model.changed(plan.model.diagonals, plan.model.with_vectors), plan.chain
        self.plan, self.model, self.stages = plan, model, Stages(model.with_vectors, model.inputs)
        self.diagonals = {vector: matrix.name for matrix, vector in model.diagonals.items()}
        self.inputs = sorted(model.inputs, key=lambda symbol: symbol in model.fitted)
        self.seen = chain.seen if chain else {}
        self.sizes = self._sizes(model.log_joint)
        self.shared = [*self.inputs, *self.seen.values(), *self.sizes]
        self.definitions = [d for law in plan.conditionals for d in law.definitions]
        self.state = [d.member.base for d in self.definitions] + [*plan.copies.values()]
        if chain:
            self.state += [*chain.filtered, *chain.smoothed, *chain.backwards]
        self.evidence = Definition(
            Plated(ex.symbol(plan.names.fresh("evidence"))), plan.total.result
        )
        self.functions: list[dict[str, Any]] = []
        if clashes := [s for s in self.inputs if s.name in _OPTIONS and model.fitted]:
            raise InputError(f"{clashes[0]} is an option of fit, so it cannot name a symbol")

    @staticmethod
    def _sizes(formula: Expr) -> list[Expr]:
        return [node for node in ex.nodes(formula) if isinstance(node, ex.Size)]

    def _name(self, symbol: Expr) -> str:
        """As the user declared it."""
        own = self.diagonals.get(symbol)
        return python_name(ex.symbol(own) if own else symbol)

    def _axes(self, symbol: Expr) -> tuple[Expr, ...]:
        return axes_of(symbol) + (symbol.rows,) * (symbol in self.diagonals)

    def _size(self, axis: Expr) -> str:
        return str(ex.substitute(axis, {size: ex.Size(python_name(size)) for size in self.sizes}))

    def _shape(self, axes: Sequence[Expr]) -> str:
        texts = [*map(self._size, axes)]
        return f"({texts[0]},)" if len(texts) == 1 else called("", *texts)

    def _lengths(
        self, inputs: Sequence[Expr], sizes: Sequence[Expr], given: Sequence[Expr]
    ) -> list[str]:
        lines = []
        for size in sizes:
            axes = [
                f"({self._name(symbol)}, {k})"
                for symbol in inputs
                for k, axis in enumerate(self._axes(symbol), -len(self._axes(symbol)))
                if axis is size
            ]
            name = python_name(size)
            lines.append(
                f"{name} = {called('_length', repr(name), name if size in given else None, *axes)}"
            )
        return lines

    def _unshown(self, inputs: Sequence[Expr], sizes: Sequence[Expr]) -> list[Expr]:
        return [size for size in sizes if not any(size in axes_of(symbol) for symbol in inputs)]

    def _prepared(self, inputs: Sequence[Expr], sizes: Sequence[Expr]) -> list[str]:
        names = [*map(self._name, inputs)]
        lines = [f"{tupled(['_one', *names])} = {called('_alike', *map('{0}={0}'.format, names))}"]
        for symbol, name in zip(inputs, names, strict=True):
            arguments = f"{name}, {name!r}, {len(self._axes(symbol))}"
            if symbol in self.seen:
                filler = _FILLERS.get(ex.structure_of(symbol), 0)
                lines.append(
                    f"{name}, {python_name(self.seen[symbol])} = _with_gaps({arguments}, {filler})"
                )
            else:
                lines.append(f"{name} = _complete({arguments})")
            if symbol in self.diagonals:
                lines.append(f"{python_name(symbol)} = _variances({name}, {name!r})")
        lines += self._lengths(inputs, sizes, self._unshown(inputs, sizes))
        doc = "Refuses arguments that do not fit the model, and else gives 0."
        check = self.stages.call(
            "check_arguments", [ex.ZERO], doc, _conditions(self.plan), [*inputs, *sizes]
        )
        return [*lines, f"_zero = {check}"]

    def _define(
        self, name: str, parameters: Sequence[str], doc: Sequence[str], body: Sequence[str]
    ) -> None:
        lines = [piece for line in _without_unused(body) for piece in wrapped(line)]
        self.functions.append(
            {
                "name": name,
                "parameters": parameters,
                "returns": "Any",
                "doc": escaped(doc),
                "body": lines,
            }
        )

    def _private(
        self, name: str, doc: str, extra: Sequence[Expr | str], body: Sequence[str]
    ) -> str:
        parameters = [p if isinstance(p, str) else python_name(p) for p in (*self.shared, *extra)]
        self._define(name, [f"{parameter}: Any" for parameter in parameters], [doc], body)
        return called(name, *parameters)

    def _documented(self, summary: str, inputs: Sequence[Expr]) -> list[str]:
        lines = [*textwrap.wrap(summary, 88), "", "Args:"]
        for symbol in inputs:
            shown = symbol
            if symbol in self.diagonals:
                shown = redeclared(symbol, "diagonal", shape=(symbol.rows,) * 2)
            gaps = "; a row of NaN is missing" * (symbol in self.seen)
            lines.append(f"    {self._name(symbol)}: {described(shown, is_batched=False)}{gaps}")
        return lines

    def _public(
        self, name: str, summary: str, body: Sequence[str], more: Sequence[Expr] = ()
    ) -> None:
        inputs = [*self.inputs, *more]
        sizes = [*dict.fromkeys([*self.sizes, *[s for m in more for s in self._sizes(m)]])]
        parameters = [f"{self._name(symbol)}: ArrayLike" for symbol in inputs]
        parameters += [f"{python_name(size)}: int" for size in self._unshown(inputs, sizes)]
        self._define(
            name,
            parameters,
            self._documented(summary, inputs),
            [*self._prepared(inputs, sizes), *body],
        )

    def _filter(self, chain: Chain, keeps_states: bool) -> list[str]:
        first = [f"_first_{k}" for k in range(len(chain.first))]
        later = [f"_later_{k}" for k in range(len(chain.first))][0 if keeps_states else -1 :]
        step, name = chain.forward, "filter_steps" if keeps_states else "evidence_steps"
        outputs = [*step.states.values(), *step.kept][-len(later) :]
        scan = self.stages.scan(name, chain, step, first[:-1], outputs)
        empty = [f"{text}[None][:0]" for text in first[-len(later) :]]
        begin = self.stages.call("filter_first", chain.first, "The first step.")
        lines = [
            *self.stages.lines(self.definitions),
            f"{', '.join(first)} = {begin}",
            f"{', '.join(later)} = {', '.join(empty)}",
            f"if {self._size(chain.count)} > 1:",
            *_indented([*self.stages.lines(chain.tables), f"{', '.join(later)} = {scan}"]),
        ]
        rest = [self.stages.computed([self.evidence])] if chain.others else []
        total = " + ".join([first[-1], f"{later[-1]}.sum()", *rest])
        for family, start, rows in zip(
            chain.filtered if keeps_states else (), first, later, strict=False
        ):
            lines.append(f"{python_name(family)} = _joined({start}[None], {rows})")
        return [*lines, f"{names_of([self.evidence.member.base])} = {total}"]

    def _smoother(self, chain: Chain) -> list[str]:
        step, last = chain.backward, [f"_last_{k}" for k in range(len(chain.smoothed))]
        scan = self.stages.scan(
            "smooth_steps", chain, step, last, [*step.states.values(), *step.kept], True
        )
        results = [*chain.smoothed, *chain.backwards]
        empty = [f"{text}[None][:0]" for text in (*last, *[last[-1]] * len(chain.backwards))]
        return [
            f"{', '.join(last)} = {self.stages.call('smooth_last', chain.last, 'The last step.')}",
            f"{names_of(results)} = {', '.join(empty)}",
            f"if {self._size(chain.count)} > 1:",
            f"    {names_of(results)} = {scan}",
            *[
                f"{(n := python_name(f))} = _joined({n}, {end}[None])"
                for f, end in zip(chain.smoothed, last, strict=True)
            ],
        ]

    def _start_of(self, symbol: Expr, follows_data: bool) -> str:
        axes, kind = axes_of(symbol), ex.structure_of(symbol)
        data = [s for s in self.model.observed if axes[:1] == axes_of(s)[:1] != ()]
        is_led = follows_data and kind in ("general", "probabilities", "fraction") and not axes[2:]
        start = called(
            "_start", repr(kind), self._shape(axes), "_rng", *map(python_name, data * is_led)
        )
        # Large enough for a Wishart's degrees of freedom.
        rows = [s.rows for s in self.model.hidden if ex.structure_of(s) == "spd"]
        sides = [self._size(count) for count in rows]
        if follows_data and kind == "positive" and sides:
            return f"{start} * (3 + {' + '.join(sides)})"
        return start

    def _guess(self) -> str:
        starts = [f"{python_name(symbol)}={self._start_of(symbol, True)}" for symbol in self.state]
        anchor = python_name(self.model.observed[0])
        body = [f"return {called('_cast', anchor, *starts)}"]
        return self._private("_guess", "A seeded first posterior.", ["_rng"], body)

    def _expectation(self, guess: str) -> tuple[str, str]:
        """A line that sets the posterior's parameters and the evidence, and one for a sweep."""
        chain, state, evidence = self.plan.chain, _unpacked(self.state), self.evidence.member.base
        copies = self.stages.lines([Definition(new, old) for old, new in self.plan.kept])
        kept = [*map(python_name, self.state), f"_possible({python_name(evidence)})"]
        result, sweep = f"return {', '.join(kept)},", ""
        if chain:
            body = [*copies, *self._filter(chain, keeps_states=True), *self._smoother(chain)]
        elif self.model.groups:
            updates = [*self.stages.lines(self.definitions), f"return {state}"]
            sweep = self._private("_sweep", "Updates each factor in turn.", self.state, updates)
            bound = self.stages.computed([self.evidence])
            steps = [f"lambda {names_of(self.state)}: {text}" for text in (sweep, bound)]
            loop = called("_converged", *steps, guess, self._means(self.state), "_has_settled")
            body = ["_rng = _seeded(0)", f"{state} = {loop}", *self.stages.lines([self.evidence])]
        else:
            body = [*copies, *self.stages.lines([*self.definitions, self.evidence])]
        call = self._private(
            "_expect", "The posterior's parameters, and the evidence.", [], [*body, result]
        )
        return f"{_unpacked([*self.state, evidence])} = {call}", sweep

    def _means(self, symbols: Sequence[Expr]) -> list[int]:
        """The places of the unbounded symbols that are fitted, or a Gaussian factor's mean."""
        laws = [law.density for law in self.plan.conditionals]
        means = ex.symbols_in(*[law.mean for law in laws if isinstance(law, op.Normal)])
        return [
            place
            for place, symbol in enumerate(symbols)
            if ex.structure_of(symbol) == "general" and symbol in (*self.model.fitted, *means)
        ]

    def _dictionary(self, pairs: Sequence[tuple[str, str]], *more: str) -> str:
        items = [*[f'"{key}": {value}' for key, value in pairs], *more]
        return f"return {{{', '.join(items)}}}"

    def _fitted(self) -> list[tuple[str, str]]:
        return [
            (
                self._name(s),
                called("_diag", python_name(s)) if s in self.diagonals else python_name(s),
            )
            for s in self.model.fitted
        ]

    def _spreads(self) -> list[Expr]:
        normals = [f.density for f in self.model.factors if isinstance(f.density, op.Normal)]
        return [
            s
            for s in self.model.fitted
            if ex.structure_of(s) in ("spd", "positive")
            and any(s in n.covariance.free for n in normals)
        ]

    def _maximisation(self) -> str:
        lines = []
        for update in self.plan.updates(with_gaps=True):
            *counts, own = update.definitions
            base, call = own.member.base, self.stages.computed([own], "update")
            is_spread = base in self._spreads() and (
                ex.structure_of(base) == "spd" or len(axes_of(base)) < 2
            )
            lines += self.stages.lines(counts)
            guarded = called("_updated", repr(self._name(base)), is_spread, f"lambda: {call}")
            if not is_spread and (kind := ex.structure_of(base)) in ("positive", "fraction"):
                guarded = called("_of_its_kind", guarded, repr(self._name(base)), repr(kind))
            lines.append(f"{python_name(base)} = {guarded}")
        fitted = _unpacked(self.model.fitted)
        return self._private("_maximise", "The M-step.", self.state, [*lines, f"return {fitted}"])

    def _fit(self, expect: str, sweep: str, maximise: str, guess: str) -> None:
        fitted, state, evidence = (
            self.model.fitted,
            _unpacked(self.state),
            python_name(self.evidence.member.base),
        )
        data = [symbol for symbol in self.inputs if symbol not in fitted]
        needed, optional = self._unshown(self.inputs, self.sizes), self._unshown(data, self.sizes)
        parameters = [f"{self._name(symbol)}: ArrayLike" for symbol in data]
        parameters += [f"{python_name(size)}: int" for size in needed]
        parameters += [f"{self._name(symbol)}: ArrayLike | None = None" for symbol in fitted]
        parameters += [f"{python_name(s)}: int | None = None" for s in optional if s not in needed]
        parameters += [f"{name}: {default}" for name, default in _OPTIONS.items()]
        lines = ["_rng = _seeded(seed)", *self._lengths(self.inputs, self.sizes, optional)]
        lines.append(f"_open = {listed(f'{self._name(s)} is None' for s in fitted)}")
        for symbol in fitted:
            start = self._start_of(symbol, False)
            if symbol in self.diagonals:
                square = self._shape(self._axes(symbol)[-2:])
                start += f"[..., None] * _start('spd', {square}, _rng)"
            name, anchor = self._name(symbol), self._name(self.model.observed[0])
            start += f" * _unit({anchor})" * (ex.structure_of(symbol) == "general")
            lines += [f"if {name} is None:", f"    {name} = _cast({anchor}, start={start})[0]"]
        lines += [*self._prepared(self.inputs, self.sizes), f"{state} = {guess}"]
        lines += [
            "if any(_open):",
            f"    _pairs = zip(_open, {maximise}, {listed(map(python_name, fitted))}, strict=True)",
        ]
        lines.append(
            f"    {_unpacked(fitted)} = [new if is_open else old for is_open, new, old in _pairs]"
        )
        carried = [*fitted, *self.state * bool(sweep)]
        step = [f"{state} = {sweep}", *self.stages.lines([self.evidence])] if sweep else [expect]
        following = f"(*{maximise}, {names_of(self.state)})" if sweep else maximise
        lines += ["", f"def _step({', '.join(f'{python_name(s)}: Any' for s in carried)}) -> Any:"]
        lines += [*_indented([*step, f"return {following}, {evidence}"]), ""]
        spreads = {self._name(symbol): fitted.index(symbol) for symbol in self._spreads()}
        loop = called(
            "_fitted_by",
            "_step",
            listed(map(python_name, carried)),
            spreads,
            self._means(carried),
            listed(map(self._name, self.model.observed)),
            "tolerance",
            "most_steps",
        )
        lines += [
            f"({names_of(carried)},), _report = {loop}",
            self._dictionary(self._fitted(), "**_report"),
        ]
        summary = (
            "Repeats em_step until the evidence has at most `tolerance` left to gain. "
            "A fitted symbol that is left out gets a seeded start. "
            "The dict also has `log_evidence`, for each step, and `converged`."
        )
        self._define("fit", parameters, self._documented(summary, self.inputs), lines)

    def _prediction(self, expect: str) -> None:
        if ahead := self.plan.prediction:
            total = Definition(
                Plated(ex.symbol(self.plan.names.fresh("predictive"))), ahead.laws[-1].after
            )
            lines = self.stages.lines([*[d for law in ahead.laws for d in law.definitions], total])
            more = [symbol for symbol in ahead.model.symbols if symbol in ahead.model.inputs]
            summary = "The log density of the new, starred data together, given the old."
            self._public(
                "log_predictive",
                summary,
                [expect, *lines, f"return _possible({python_name(total.member.base)})"],
                more,
            )

    def write(self) -> None:
        plan, model, chain = self.plan, self.model, self.plan.chain
        guess = self._guess() if model.groups or model.fitted else ""
        expect, sweep = self._expectation(guess)
        evidence = python_name(self.evidence.member.base)
        alone = (
            [*self._filter(chain, keeps_states=False), f"return _possible({evidence}) + _zero"]
            if chain
            else [expect, f"return {evidence} + _zero"]
        )
        if model.groups:
            self._public("elbo", "The lower bound on the log evidence, at convergence.", alone)
        else:
            self._public(
                "log_evidence",
                "The log density of the data, with all that is hidden integrated out.",
                alone,
            )
        own = [
            (python_name(symbol),) * 2
            for symbol in self.state
            if symbol not in plan.copies.values()
        ]
        self._public(
            "posterior",
            "The parameters of the posterior, by their names in the note.",
            [expect, self._dictionary(own)],
        )
        means = [(python_name(chain.base), python_name(chain.smoothed[0]))] if chain else []
        means += [
            (python_name(base), self.stages.computed([mean])) for base, mean in plan.means.items()
        ]
        summary = "The mean of each hidden variable given the data; for a label, its probabilities."
        self._public("posterior_mean", summary, [expect, self._dictionary(means)])
        self._prediction(expect)
        if model.fitted:
            maximise = self._maximisation()
            lines = [
                expect,
                f"{_unpacked(model.fitted)} = {maximise}",
                self._dictionary(self._fitted()),
            ]
            self._public(
                "em_step", "The fitted symbols after one step. The evidence never falls.", lines
            )
            self._fit(expect, sweep, maximise, guess)


def module_source(plan: Plan, target: str, title: str, header: str = "") -> str:
    module = _Module(plan)
    module.write()
    public_first = sorted(module.functions, key=lambda function: function["name"].startswith("_"))
    return numeric.generate(
        [*module.stages.functions.values()], title, header, target, public_first
    )
