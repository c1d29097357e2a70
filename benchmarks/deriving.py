"""Deriving and checking, against tensorgrad deriving and simplifying.

Each time is the least of several fresh processes, so no cache of either library is warm.
Imports and reading the formula are not timed.
"""

import statistics
import subprocess
import sys
import time

from timing import duration, header, row

GAUSSIAN = "x, mu: vector(D); Sigma: spd(D)"
KL = "(tr(inv(S1) @ S0) + (m1 - m0).T @ inv(S1) @ (m1 - m0) - n + logdet(S1) - logdet(S0)) / 2"
CASES = {
    "density by μ": (GAUSSIAN, "normal(x, mu, Sigma)", "mu"),
    "density by Σ": (GAUSSIAN, "normal(x, mu, Sigma)", "Sigma"),
    "log density by μ": (GAUSSIAN, "log(normal(x, mu, Sigma))", "mu"),
    "log density by Σ": (GAUSSIAN, "log(normal(x, mu, Sigma))", "Sigma"),
    "KL by Σ₁": ("m0, m1: vector(n); S0, S1: spd(n)", KL, "S1"),
    "logistic Hessian": ("X: matrix(m, n); w: vector(n)", "grad(sum(log(1 + exp(X @ w))), w)", "w"),
    "softmax regression": (
        "X: matrix(m, n); W: matrix(n, k); Y: matrix(m, k)",
        "-tr(Y.T @ log(softmax(X @ W, axis=1)))",
        "W",
    ),
    "attention": (
        "Q, K, V, G: matrix(m, n)",
        "tr(G.T @ softmax(Q @ K.T / 8, axis=1) @ V)",
        "Q",
    ),
}


def ours(case):
    from gaussderiv import gradient, parse

    let, formula, variable = CASES[case]
    formula, variable = parse(formula, let), parse(variable, let)
    return lambda: gradient(formula, variable)


def tensorgrad(case):
    import sympy
    import tensorgrad.functions as F
    from tensorgrad import Variable

    i, m = sympy.symbols("i m")
    x, mu = Variable("x", i), Variable("mu", i)
    sigma, other = (Variable(name, i=i, j=i).with_symmetries("i j") for name in ("S", "T"))
    precision = F.inverse(sigma, {"i", "j"})
    distance = (x - mu) @ precision @ (x - mu).rename(i="j")
    if case == "logistic Hessian":
        loss = F.sum(F.log(1 + F.exp(Variable("X", m, i) @ x)))
        return lambda: loss.grad(x, {"i": "a"}).grad(x, {"i": "b"}).full_simplify()
    if case == "softmax regression":
        k = sympy.Symbol("k")
        W = Variable("W", i, k)
        loss = -F.sum(Variable("Y", m, k) * F.log(F.softmax(Variable("X", m, i) @ W, dim="k")))
        return lambda: loss.grad(W, {"i": "a", "k": "b"}).full_simplify()
    if case == "attention":
        Q, G = (Variable(name, m, i) for name in "QG")
        K, V = (Variable(name, t=m, i=i) for name in "KV")
        loss = F.sum(G * (F.softmax(Q @ K / 8, dim="t") @ V))
        return lambda: loss.grad(Q, {"m": "a", "i": "b"}).full_simplify()
    if case.startswith("KL"):
        formula = (precision @ other + distance + F.log(F.det(sigma)) - F.log(F.det(other))) / 2
    elif case.startswith("log"):
        formula = -(distance + F.log(F.det(sigma))) / 2
    else:
        formula = F.exp(-distance / 2) / F.sqrt(F.det(sigma))
    variable, edges = (mu, {"i": "a"}) if case.endswith("μ") else (sigma, {"i": "a", "j": "b"})
    return lambda: formula.grad(variable, edges).full_simplify()


def in_fresh_process(library, case):
    runs = (subprocess.check_output([sys.executable, __file__, library, case]) for _ in range(3))
    return min(map(float, runs))


if sys.argv[1:]:
    run = {"ours": ours, "tensorgrad": tensorgrad}[sys.argv[1]](sys.argv[2])
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
else:
    header("Case", "Ours, with checking", "tensorgrad", "Speed-up")
    ratios = []
    for case in CASES:
        mine, theirs = in_fresh_process("ours", case), in_fresh_process("tensorgrad", case)
        row(case, duration(mine), duration(theirs), f"{theirs / mine:.1f}×")
        ratios.append(theirs / mine)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}×, least {min(ratios):.1f}×.")
