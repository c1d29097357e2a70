"""Random formulas with many exponentials, quotients, logarithms and names."""

from random_formulas import FAMILY, ONE, Formulas, N

import gaussderiv as gd


class ExponentialFormulas(Formulas):
    def named(self, formula):
        name = f"e{self.random.getrandbits(30)}"
        return gd.define(name, formula) if self.random.random() < 0.3 else formula

    def positive(self, rows, cols, depth):
        def part(m=rows, n=cols):
            return self.positive(m, n, depth - 1)

        k = self.size()
        options = [lambda: self.random.choice([gd.exp, gd.exp, gd.sigmoid])(self.leaf(rows, cols))]
        if depth > 0:
            options += [
                lambda: part() + self.random.choice([part(), gd.ones(rows, cols)]),
                lambda: gd.hadamard(part(), gd.hadamard_power(part(), -1)),
                lambda: part() / part(ONE, ONE),
                lambda: part(rows, k) @ part(k, cols),
            ]
        if depth > 0 and rows is cols is ONE:
            options += [
                lambda: gd.sum(part(k, self.random.choice([ONE, N]))),
                lambda: gd.sum(gd.exp(FAMILY["i"].T @ self.leaf(N, ONE)) * part(), "i", "N"),
                lambda: gd.det(self.leaf(N, N)) ** 2,
                lambda: gd.norm(self.leaf(k, ONE)),
                lambda: part(k, ONE)[1],
            ]
        return self.named(self.random.choice(options)())

    def of(self, rows, cols, depth):
        if depth <= 0 or self.random.random() < 0.4:
            return super().of(rows, cols, depth)
        value = self.positive(rows, cols, depth)
        return self.random.choice([value, gd.log(value), gd.hadamard(value, self.leaf(rows, cols))])
