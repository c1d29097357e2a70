"""A second opinion in float64, which shares no evaluation with the checker."""

import functools
import itertools
import math
import zlib

import numpy as np
from scipy import linalg, special, stats

from gaussderiv import expressions as ex
from gaussderiv import operators as op

STEP = 1e-4
OF_ARRAYS = {
    ex.Named: lambda a: a,
    ex.Pi: lambda: np.pi,
    ex.Add: lambda *terms: sum(terms),
    ex.Mul: lambda *factors: math.prod(factors),
    ex.Hadamard: lambda *factors: math.prod(factors),
    ex.MatMul: lambda *factors: functools.reduce(np.matmul, factors),
    ex.Pow: lambda a, p: a**p if a.size == 1 else np.linalg.matrix_power(a, int(p.item())),
    ex.HadamardPower: np.power,
    ex.Transpose: np.transpose,
    ex.Inverse: np.linalg.inv,
    op.Trace: np.trace,
    op.Det: np.linalg.det,
    op.LogDet: lambda a: np.linalg.slogdet(a)[1],
    op.Norm: np.linalg.norm,
    op.Total: np.sum,
    op.LogSumExp: special.logsumexp,
    op.Softmax: special.softmax,
    op.DiagonalMatrix: np.diagflat,
    op.DiagonalOf: lambda a: np.diag(a)[:, None],
    op.Tril: np.tril,
    op.Vec: lambda a: a.reshape(-1, 1, order="F"),
    op.Unvec: lambda v, m, n: v.reshape(int(m.item()), int(n.item()), order="F"),
    op.Kron: np.kron,
    op.Maximum: np.maximum,
    op.Minimum: np.minimum,
    op.Atan2: np.arctan2,
    op.Product: np.prod,
    op.Vech: lambda a: a.T[np.triu_indices(len(a))][:, None],
    op.Commutation: lambda m, n: columns_for(m, n, lambda unit: unit.T),
    op.Duplication: lambda n: columns_for(n, n, lambda unit: np.maximum(unit, unit.T), np.tril),
    ex.TriangleSize: lambda n: n * (n + 1) / 2,
    op.Chol: lambda a: np.linalg.cholesky((a + a.T) / 2),
    op.Expm: linalg.expm,
    op.Frechet: lambda a, e: linalg.expm_frechet(a, e)[1],
    op.Logm: linalg.logm,
    op.Sqrtm: linalg.sqrtm,
    op.Powm: lambda a, p: linalg.fractional_matrix_power(a, p.item()),
    op.Pinv: np.linalg.pinv,
    op.Adj: lambda a: np.linalg.det(a) * np.linalg.inv(a),
    op.Triu: np.triu,
    op.Sylvester: linalg.solve_sylvester,
    op.Eigvalsh: lambda a: np.linalg.eigvalsh(a + a.T)[:, None] / 2,
    op.Eigvecsh: lambda a: (v := np.linalg.eigh(a + a.T)[1]) * np.sign(v[0]),
    op.Eigvals: lambda a: np.sort(np.linalg.eigvals(a))[:, None],
    op.Eigvecs: lambda a: (v := (e := np.linalg.eig(a))[1][:, e[0].argsort()]) * np.sign(v[0]),
    op.Svdvals: lambda a: linalg.svdvals(a)[:, None],
    op.SvdLeft: lambda a: (p := np.linalg.svd(a, full_matrices=False)).U * np.sign(p.Vh[:, 0]),
    op.SvdRight: lambda a: (v := np.linalg.svd(a, full_matrices=False).Vh.T) * np.sign(v[0]),
    op.MinSize: np.minimum,
    op.PNorm: lambda x, p: np.linalg.norm(x[:, 0], p.item()),
    op.OneNorm: lambda a: np.linalg.norm(a, 1),
    op.InfNorm: lambda a: np.linalg.norm(a, np.inf),
    op.SpectralNorm: lambda a: np.linalg.norm(a, 2),
    op.NuclearNorm: lambda a: np.linalg.norm(a, "nuc"),
    op.Rank: np.linalg.matrix_rank,
    op.Largest: np.max,
    op.Smallest: np.min,
    op.Toeplitz: lambda c: linalg.toeplitz(c[:, 0]),
    op.BandSums: lambda a: np.array(
        [[np.trace(a + a.T, k) / (1 + (k == 0))] for k in range(len(a))]
    ),
    op.Hardmax: lambda x: 1.0 * (x == x.max()),
    ex.Eye: lambda n: np.eye(int(n.item())),
    ex.Entry: lambda a, i, j: a[int(i.item()) - 1, int(j.item()) - 1],
    op.Normal: lambda x, m, s: (
        np.exp(-(x - m).T @ np.linalg.solve(s, x - m) / 2) / np.sqrt(np.linalg.det(2 * np.pi * s))
    ),
    op.Categorical: lambda z, w: w[int(z.item()) - 1],
    op.StudentT: lambda x, m, s, nu: (
        stats.multivariate_t.pdf(x.ravel(), m.ravel(), s, nu.item())
        if nu > 0 and least_eigenvalue(s) > 0
        else np.nan
    ),
    op.Dirichlet: lambda w, a: (
        np.exp(((a - 1) * np.log(w) - special.gammaln(a)).sum()) * special.gamma(a.sum())
    ),
    op.GammaDensity: lambda x, a, b: stats.gamma.pdf(x, a, scale=1 / b),
    op.Wishart: lambda x, w, nu: (
        stats.wishart.pdf(x, nu.item(), w)
        if nu > len(w) - 1 and min(map(least_eigenvalue, (x, w))) > 0
        else np.nan
    ),
}
ENTRYWISE = {
    "sigmoid": special.expit,
    "erf": special.erf,
    "loggamma": special.gammaln,
    "digamma": special.digamma,
    "trigamma": lambda u: special.polygamma(1, u),
    "relu": lambda u: u * (u > 0),
    "step": lambda u: 1.0 * (u > 0),
    "softplus": lambda u: np.log1p(np.exp(u)),
    "gamma": special.gamma,
    "normal_cdf": special.ndtr,
}


class Reference:
    """One random point. Every named size is `size`, and a family has 6 members."""

    def __init__(self, seed, size=3, given=(), fixed=None):
        self.seed, self.size, self.given, self.values = seed, size, dict(given), dict(fixed or {})
        self.fixed = fixed or {}

    def at(self, leaf, value):
        return Reference(self.seed, self.size, self.given, self.fixed | {leaf: value})

    def count(self, size):
        return int(self(size).item())

    def shape(self, expr):
        return tuple(map(self.count, expr.shape))

    def draw(self, expr, structure, label):
        rng = np.random.default_rng([self.seed, zlib.crc32(label.encode())])
        a = rng.normal(size=self.shape(expr)) * 0.6
        return {
            "spd": lambda: a @ a.T + np.eye(len(a)),
            "symmetric": lambda: a + a.T,
            "lower": lambda: np.tril(a, -1) + np.diag(1 + np.diag(a) ** 2),
            "diagonal": lambda: np.diag(np.diag(a)),
            "positive": lambda: a * a + 0.5,
            "probabilities": lambda: special.softmax(a),
            "label": lambda: rng.integers(1, 1 + self.count(ex.outcomes_of(expr))),
            "general": lambda: a,
        }[structure]()

    def bend(self, function, argument):
        if argument.size == 1:
            return np.sin(argument) * self.draw(function, "spd", "bend") / 20
        shape = self.shape(function)
        weights = np.random.default_rng(self.seed).normal(size=(math.prod(shape), argument.size))
        return np.sin(weights @ argument.ravel()).reshape(shape)

    def span(self, cut, size):
        return np.array_split(np.arange(size), len(cut[0]))[cut[1]] if cut else np.arange(size)

    def moved(self, variable, change):
        if isinstance(variable, ex.Symbol | ex.Named):
            return self.at(variable, self(variable) + change)
        if isinstance(variable, ex.Member):
            return self.at((variable.operand, self.count(variable.index)), self(variable) + change)
        whole = np.zeros(self.shape(variable.operand))
        if isinstance(variable, ex.Entry):
            whole[self.count(variable.i) - 1, self.count(variable.j) - 1] = np.sum(change)
        else:
            whole[np.ix_(*map(self.span, variable.cuts, whole.shape))] = change
        return self.moved(variable.operand, whole)

    def slope(self, formula, variable, along):
        ahead, behind = (self.moved(variable, h * along)(formula) for h in (STEP, -STEP))
        return (ahead - behind) / (2 * STEP)

    def derivative(self, formula, variable):
        if isinstance(variable, ex.Transpose):
            return self.derivative(formula, variable.operand).T
        shape = self.shape(variable)
        slopes = [self.slope(formula, variable, e.reshape(shape)) for e in np.eye(math.prod(shape))]
        if not formula.is_scalar:
            return np.hstack(slopes)
        return projected(np.reshape(slopes, shape), ex.structure_of(variable))

    def tied(self, formula, variable):
        if isinstance(variable, ex.Entry):
            matrix, i, j = variable.args
            return self.tied(formula, matrix)[self.count(i) - 1, self.count(j) - 1]
        gradient = self.derivative(formula, variable)
        return 2 * gradient - np.diag(np.diag(gradient))

    def on_grid(self, formula, variable, nodes, weights, place=lambda z: z):
        here, total = self(variable), 0
        for choice in itertools.product(range(len(nodes)), repeat=len(here)):
            point = self.moved(variable, place(nodes[list(choice), None]) - here)
            total = total + weights[list(choice)].prod() * point(formula)
        return total

    def integral(self, formula, x):
        """Of a formula whose logarithm is quadratic, so Laplace's formula is exact."""
        logarithm = op.Log(formula)
        slope = self.derivative(logarithm, x)
        units = np.eye(len(slope))[:, :, None]
        curvature = np.hstack([slope - self.moved(x, e).derivative(logarithm, x) for e in units])
        if np.linalg.eigvalsh(curvature).min() <= 0:
            return np.nan
        peak = self(formula) * np.exp(slope.T @ np.linalg.solve(curvature, slope) / 2)
        return peak / np.sqrt(np.linalg.det(curvature / (2 * np.pi)))

    def __call__(self, expr):
        if expr not in self.values:
            with np.errstate(all="ignore"):
                self.values[expr] = np.atleast_2d(self.evaluate(expr))
        return self.values[expr]

    def evaluate(self, expr):
        match expr:
            case ex.Num(value):
                return float(value)
            case ex.Size():
                return 6 if expr.name == "N" else self.size
            case ex.Index():
                return 1 + (self.seed // (1 + (expr.name == "j") * 2)) % 2
            case ex.Part():
                return len(self.span(expr.data, self.count(expr.operand)))
            case ex.Symbol() if expr in self.given:
                return Reference(self.seed, self.size, self.given)(self.given[expr])
            case ex.Symbol():
                bends = (self.bend(expr, self(p)) for p in expr.parameters)
                return self.draw(expr, expr.structure, expr.name) + sum(bends)
            case ex.Member(family, index) if (family, self.count(index)) in self.fixed:
                return self.fixed[family, self.count(index)]
            case ex.Member(family, index):
                return self.draw(expr, family.structure, f"{family.name}{self.count(index)}")
            case ex.Direction(variable):
                return projected(self.draw(expr, "general", "d"), ex.structure_of(variable))
            case ex.Block(whole):
                return self(whole)[np.ix_(*map(self.span, expr.cuts, self.shape(whole)))]
            case ex.BlockMatrix(grid):
                return np.block([[self(cell) for cell in row] for row in grid])
            case ex.Ones() | ex.Zeros():
                return np.full(self.shape(expr), float(isinstance(expr, ex.Ones)))
            case ex.SingleEntry():
                rows, cols, i, j = map(self.count, expr.args)
                return np.outer(np.eye(rows)[i - 1], np.eye(cols)[j - 1])
            case op.Entrywise(operand):
                return (ENTRYWISE.get(expr.name) or getattr(np, expr.name))(self(operand))
            case op.SoftmaxAlong(operand):
                return special.softmax(self(operand), axis=expr.axis)
            case op.LogSumExpAlong(operand):
                return special.logsumexp(self(operand), axis=expr.axis)[:, None]
            case ex.At(formula):
                point = self
                for symbol, value in expr.values.items():
                    point = point.at(symbol, self(value))
                return point(formula)
            case ex.Slice(whole, index):
                return np.take(self(whole), [self.count(index) - 1], axis=expr.axis)
            case ex.Stack(term, index, count):
                members = range(1, self.count(count) + 1)
                return np.vstack([self.at(index, np.array([[k]]))(term) for k in members])
            case ex.Sum(term, index, count):
                return sum(
                    self.at(index, np.array([[k + 1]]))(term) for k in range(self.count(count))
                )
            case ex.Derivative(formula, variable):
                return self.derivative(formula, variable)
            case ex.TiedDerivative(formula, variable):
                return self.tied(formula, variable)
            case ex.Differential(formula, variable):
                return self.slope(formula, variable, self(ex.Direction(variable)))
            case ex.Expectation(formula, op.Normal(x, mean, covariance)):
                root, centre = np.linalg.cholesky(self(covariance)), self(mean)
                pair = np.array([-1.0, 1.0])
                return self.on_grid(formula, x, pair, pair**2 / 2, lambda z: centre + root @ z)
            case ex.Integral(formula, x):
                return self.integral(formula, x)
        return OF_ARRAYS[type(expr)](*map(self, expr.args))


def least_eigenvalue(matrix):
    return np.linalg.eigvalsh(matrix)[0] if np.allclose(matrix, matrix.T) else np.nan


def columns_for(rows, cols, change, kept=np.asarray):
    """The matrix that takes each kept entry of a vectorised matrix to vec(change(its unit))."""
    shape = int(rows.item()), int(cols.item())
    units = [unit.reshape(shape, order="F") for unit in np.eye(math.prod(shape))]
    return np.transpose([change(unit).ravel("F") for unit in units if kept(unit).any()])


def projected(matrix, structure):
    if structure in ("symmetric", "spd"):
        return (matrix + matrix.T) / 2
    return {"lower": np.tril, "diagonal": lambda a: np.diag(np.diag(a))}.get(structure, np.asarray)(
        matrix
    )


def is_same_line(claim, other):
    """Whether `other` can stand for the claim's right side, under the claim's relation."""
    for seed in range(4):
        point = Reference(seed, given=claim.given)
        elsewhere = point
        for variable in claim.relation.variables:
            change = np.full(point.shape(variable), 0.3)
            if ex.structure_of(variable) == "probabilities":
                change = special.softmax(np.cumsum(change, 0)) - point(variable)
            elif ex.outcomes_of(variable):
                change = np.where(point(variable) > 1, -1, 1)
            elsewhere = elsewhere.moved(variable, change)
        try:
            a, b = point(claim.right), point(other)
            if claim.relation.kind != "equal":
                combine = np.subtract if claim.relation.kind == "constant" else np.divide
                a, b = combine(a, elsewhere(claim.right)), combine(b, elsewhere(other))
        except np.linalg.LinAlgError:
            continue
        if np.isfinite(a + b).all() and np.abs(a - b).max() > 1e-5 * np.abs(a).max() + 1e-9:
            return False
    return True
