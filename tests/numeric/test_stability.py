"""On shifted and scaled data, code is as accurate as the formula evaluated as written."""

import os
import random

import numpy as np
import pytest
from exponential_formulas import ExponentialFormulas
from flint import arb, arb_mat
from random_formulas import Formulas
from reference import Reference

import gaussderiv as gd
from gaussderiv import expressions as ex
from gaussderiv import operators as op
from gaussderiv.checker.comparison import BITS, point_for
from gaussderiv.checker.sampling import Trial
from gaussderiv.checker.values import Undefined, as_matrix
from gaussderiv.numeric import inputs_of

SEEDS = range(int(os.environ.get("STABILITY_SEEDS", "12")))
PLACES = [(0, 1), (1e8, 1), (-1e4, 1e-6), (0, 1e-60), (0, 30)]  # the data's centre and spread
MEMBERS, SIZE, STEP = 6, 3, 1e-100
LET = (
    "s, t, u: scalar; r: scalar[N]; x, a, b: vector(n); z: vector(n)[N]; X, A, B: matrix(n, n); "
    "Z: matrix(n, n)[N]; c: positive; w: positive[N]; P: spd(n)"
)
# The same functions as the reference's, in forms that take complex numbers.
ANALYTIC = {
    op.Norm: lambda a: np.sqrt(np.sum(a * a)),
    op.LogDet: lambda a: np.log(np.linalg.det(a) * np.sign(np.linalg.det(a).real)),
    op.LogSumExp: lambda a: np.log(np.exp(a - a.real.max()).sum()) + a.real.max(),
    op.Softmax: lambda a: np.exp(a - a.real.max()) / np.exp(a - a.real.max()).sum(),
}


class Shifted(Reference):
    """Its derivatives are by a complex step, so they round as the formula itself does."""

    def __init__(self, seed, place, fixed=None):
        super().__init__(seed, SIZE, fixed=fixed)
        self.place = place

    def at(self, leaf, value):
        return Shifted(self.seed, self.place, self.fixed | {leaf: value})

    def draw(self, expr, structure, label):
        centre, spread, jitter = self.place if structure == "general" else (0, 1, 0)
        value = super().draw(expr, structure, label)
        return centre + spread * value * (1 + jitter * np.sin(1e3 * value))

    def slope(self, formula, variable, along):
        return self.moved(variable, STEP * 1j * along)(formula).imag / STEP

    def evaluate(self, expr):
        if type(expr) in ANALYTIC:
            return ANALYTIC[type(expr)](self(expr.operand))
        if isinstance(expr, op.Sigmoid):
            return 1 / (1 + np.exp(-self(expr.operand)))
        if isinstance(expr, op.Tanh):
            value = np.tanh((u := self(expr.operand)).real)  # with the slope that is written
            return value + 1j * u.imag * (1 - value**2) if np.iscomplexobj(u) else value
        return super().evaluate(expr)

    def argument(self, symbol):
        if isinstance(symbol, ex.Family):
            return np.array([self(symbol[k + 1]) for k in range(MEMBERS)])
        return self(symbol)

    def exact(self, formula):
        def ball(symbol, array):
            if array.ndim == 3:
                return [ball(symbol, member) for member in array]
            return arb(array.item()) if symbol.is_scalar else arb_mat(array.tolist())

        sizes = tuple((s, self.count(s)) for s in ex.nodes(formula) if isinstance(s, ex.Size))
        with point_for(Trial(0, sizes), 3 * BITS, 1) as point:
            for symbol in inputs_of([formula]):
                point = point.moved(symbol, ball(symbol, self.argument(symbol)))
            return np.array(as_matrix(point(formula)).tolist(), dtype=float)


def assert_as_accurate_as_written(formula, seed):
    inputs = inputs_of([formula])
    function = gd.lambdify(inputs, formula)
    for place in PLACES:
        points = [Shifted(seed, (*place, jitter)) for jitter in (0, 1e-3, 2e-3)]
        try:
            exact = [point.exact(formula) for point in points]
            written = np.max([np.abs(p(formula) - e) for p, e in zip(points, exact, strict=True)])
        except (Undefined, np.linalg.LinAlgError):
            continue
        size = np.abs(exact[0]).max()
        if not written < 1e-4 * size:
            continue  # the formula as written has no digits to keep
        with np.errstate(all="ignore"):
            found = function(*[points[0].argument(symbol).squeeze() for symbol in inputs])
        error = np.abs(found - exact[0].squeeze()).max()
        assert error <= 1e3 * written + 1e-11 * size, f"{formula} at {place}"


def residual_formula(seed):
    """A loss made of differences, some of them named, and a variable in it."""
    source, definitions = random.Random(seed), []

    def named(text):
        if source.random() < 0.7:
            return f"({text})"
        definitions.append(f"d{len(definitions)} = {text}")
        return f"d{len(definitions) - 1}"

    def difference(symbols, member):
        first, second = source.sample(symbols, 2)
        forms = ["{} - {}", "{} - {}", "-{} + {}", "{} + (-1) * {}"]
        return named(source.choice(forms).format(member or first, second))

    def term(is_summed):
        def part(symbols, member):
            def one():
                return difference(symbols, member * is_summed)

            forms = ["{}", "{}", "{}", "({} + {})", "({} - 2 * {})", "({} / c)"]
            return lambda: source.choice(forms).format(one(), one())

        s, v, m = part("stu", "r[i]"), part("xab", "z[i]"), part("XAB", "Z[i]")
        options = [
            lambda: f"{s()}^2",
            lambda: f"{s()} * {s()}",
            lambda: f"(c + {s()})^3",
            lambda: f"{(u := s())}^2 / (c + {u}^2)",
            lambda: f"log(1 + {s()}^2 / c)",
            lambda: f"log(normal({'r[i]' if is_summed else 's'}, t, c))",
            lambda: f"log(normal({'z[i]' if is_summed else 'x'}, a, P))",
            lambda: f"norm({v()})^2",
            lambda: f"norm({v()})",
            lambda: f"{v()}' @ P @ {v()}",
            lambda: f"{v()}' @ {m()} @ {v()}",
            lambda: f"({s()} - {v()}' @ {v()})^2",
            lambda: f"sum({v()}) * {s()}",
            lambda: f"norm({m()})^2",
            lambda: f"tr({m()}) * {s()}",
            lambda: f"tr({m()}' @ {m()})",
            lambda: f"norm(diag({m()}) + {v()})^2",
            lambda: f"norm({m()} - {v()} @ {v()}')^2",
            lambda: f"log(1 + exp({s()}))",
            lambda: f"log(1 - {named(f'sigmoid({s()})')})",
            lambda: f"exp({s()}) / {named(f'exp({s()}) + c * exp({s()})')}",
            lambda: f"{v()}' @ {named(f'exp({v()})')} / sum(exp({v()}))",
        ]
        text = source.choice(["", "", "c * ", "w[i] * " * is_summed]) + source.choice(options)()
        return f"sum({text}, i, N)" if is_summed else text

    text = " + ".join(term(source.random() < 0.5) for _ in range(source.choice([1, 2, 2])))
    formula = gd.parse(text, "; ".join([LET, *definitions]))
    symbols = [symbol for symbol in ex.symbols_in(formula) if isinstance(symbol, ex.Symbol)]
    return formula, source.choice(symbols)


DRAWS = [
    residual_formula,
    lambda seed: Formulas(seed).with_variable(),
    lambda seed: ExponentialFormulas(seed).with_variable(2),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_gradient", [False, True])
@pytest.mark.parametrize("draw", DRAWS)
def test_code_is_as_accurate_as_the_written_formula(draw, is_gradient, seed):
    formula, variable = draw(seed)
    if is_gradient:
        formula = gd.grad(formula if formula.is_scalar else gd.sum(formula), variable)
    assert_as_accurate_as_written(formula, seed)
