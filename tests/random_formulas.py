"""Seeded, well-shaped random formulas."""

import random

import gaussderiv as gd

LET = (
    "s: scalar; c: positive; x, a: vector(n); y, b: vector(m); X, A: matrix(n, n); "
    "W, B: matrix(m, n); S: symmetric(n); P: spd(n); R: spd(m); L: lower(n); G: diagonal(n); "
    "z: vector(n)[N]"
)
*SYMBOLS, FAMILY = gd.declare(LET)
N, M, ONE = gd.eye("n").rows, gd.eye("m").rows, gd.eye(1)


class Formulas:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def size(self):
        return self.random.choice([N, N, M])

    def leaf(self, rows, cols):
        options = [s for s in SYMBOLS if s.shape == (rows, cols)]
        options += [s.T for s in SYMBOLS if s.shape == (cols, rows) and not s.is_scalar]
        return self.random.choice(options)

    def definite(self, size, depth):
        root = self.of(size, self.size(), depth - 1)
        return (
            self.random.choice([gd.eye(size), *[s for s in SYMBOLS[10:12] if s.rows is size]])
            + root @ root.T
        )

    def of(self, rows, cols, depth):
        if depth <= 0:
            return self.leaf(rows, cols)

        def same():
            return self.of(rows, cols, depth - self.random.choice([1, 1, 2]))

        def part(m, n):
            return self.of(m, n, depth - self.random.choice([1, 1, 2]))

        k = self.size()
        options = [
            lambda: same() + same(),
            lambda: same() - same(),
            lambda: part(rows, k) @ part(k, cols),
            lambda: part(rows, k) @ part(k, cols),
            lambda: part(ONE, ONE) * same(),
            lambda: self.random.choice([2, -1, 0.5, -3]) * same(),
            lambda: part(cols, rows).T,
            lambda: self.random.choice([gd.tanh, gd.sin, gd.sigmoid])(same()),
            lambda: gd.hadamard(same(), same()),
        ]
        if rows is cols is ONE:
            options += [
                lambda: gd.tr(part(k, k)),
                lambda: gd.tr(part(k, k)),
                lambda: gd.det(part(k, k) + self.leaf(k, k)),
                lambda: gd.logdet(self.definite(k, depth - 1)),
                lambda: gd.norm(part(k, self.random.choice([ONE, N]))) ** 2,
                lambda: gd.sum(part(k, ONE)),
                lambda: gd.logsumexp(part(k, ONE)),
                lambda: same() / (1 + same() ** 2),
                lambda: gd.log(gd.normal(part(k, ONE), self.leaf(k, ONE), self.definite(k, 1))),
                lambda: gd.sum(gd.tanh(FAMILY["i"].T @ part(N, ONE)), "i", "N"),
            ]
        elif rows is cols:
            options += [
                lambda: gd.inv(self.definite(rows, depth - 1)),
                lambda: gd.inv(self.leaf(rows, rows)),
                lambda: gd.diag(part(rows, ONE)),
                lambda: same() ** 2,
                lambda: gd.tril(same()),
                lambda: gd.eye(rows) + same(),
            ]
        elif cols is ONE:
            options += [
                lambda: gd.softmax(same()),
                lambda: gd.diag(part(rows, rows)),
                lambda: 1 - same(),
            ]
        return self.random.choice(options)()

    def any(self, depth=3):
        shapes = [(ONE, ONE), (ONE, ONE), (ONE, ONE), (N, ONE), (M, N), (N, N)]
        return self.of(*self.random.choice(shapes), depth)

    def with_variable(self, depth=3):
        formula = self.any(depth)
        return formula, self.random.choice([s for s in SYMBOLS if s in formula.free])
