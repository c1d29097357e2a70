"""Each command as a whole process, on usual input, on large input, and on input past the limits.

Give words to run only the matching cases.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import duration, header, row

import gaussderiv

SQUARE = "X: matrix(n, n); x: vector(n)"


def names(stem, count):
    return [f"{stem}{k}" for k in range(count)]


def matrices(count):
    return f"{SQUARE}; {', '.join(names('A', count))}: matrix(n, n)"


def nested(template, count=20):
    definitions = [f"C{k + 1} = {template.format(C=f'C{k}')}" for k in range(count)]
    return "; ".join([SQUARE, "A: matrix(n, n)", "C0 = X", *definitions])


def document(folder, count):
    lines = ["% gaussderiv: x, mu: vector(D); Sigma: spd(D); A, B: matrix(D, D)"]
    for k in range(2, count // 2 + 2):
        lines += [
            r"\begin{align}",
            rf"\frac{{\partial}}{{\partial \mu}} (x - {k}\mu)^T \Sigma^{{-1}} (x - {k}\mu)",
            rf"  &= -{2 * k} \Sigma^{{-1}} (x - {k}\mu) \\",
            rf"\operatorname{{tr}}((A + {k} B)^{{-1}} B) &= \operatorname{{tr}}(B (A + {k} "
            rf"B)^{{-1}})",
            r"\end{align}",
        ]
    path = folder / f"long{count}.tex"
    path.write_text("\n".join(lines), encoding="utf-8")
    return str(path)


def model(folder, count):
    lines = ["z: label(K)[N]; w: probabilities(K)", "z[i] ~ categorical(w)", "fit w"]
    for k in range(count):
        lines += [
            f"x{k}: vector(D)[N]; m{k}: vector(D)[K]; S{k}: spd(D)[K]",
            f"x{k}[i] ~ normal(m{k}[z[i]], S{k}[z[i]])",
            f"observe x{k}\nfit m{k}, S{k}",
        ]
    path = folder / f"views{count}.model"
    path.write_text("\n".join(lines), encoding="utf-8")
    return str(path)


def cases(folder):
    gaussian = [
        "normal(x, mu, Sigma)",
        "--wrt",
        "Sigma",
        "--let",
        "x, mu: vector(D); Sigma: spd(D)",
    ]
    out = ["--out", str(folder / "output")]
    yield "`--help`", ["--help"]
    yield "`diff`, the density by Σ", ["diff", *gaussian]
    yield "`diff --code`, the same", ["diff", *gaussian, "--code"]
    yield (
        "`check`, Woodbury",
        ["check", "inv(A + U C V) = inv(A) - inv(A) U inv(inv(C) + V inv(A) U) V inv(A)"],
    )
    yield (
        "`check`, a refutation with its repair",
        ["check", "grad(tr(A inv(X) B), X) = -inv(X) B A inv(X)"],
    )
    yield "`build`, the catalogue with figures", ["build", *out]
    yield (
        "`verify`, both source articles",
        ["verify", "gaussian_derivatives", "conditional_gaussian", *out],
    )
    yield "`verify`, the catalogue", ["verify", *out]
    moments = ["expect((x' A x)^2, normal(x, m, S))", "--let", "x, m: vector(n); A, S: spd(n)"]
    yield "`simplify`, a fourth moment", ["simplify", *moments]
    for count in (1, 10):
        yield f"`infer`, a mixture of views: {count}", ["infer", model(folder, count)]
        for target in ("numpy", "numba"):
            command = ["infer", model(folder, count), "--target", target]
            yield f"`infer --target {target}`, views: {count}", command
    for count in (300, 3000):
        yield f"`check`, a file of {count:,} equations", ["check", document(folder, count)]
    large = {
        "a sum of 200 terms": (
            " + ".join(f"tr({a} X {a}' X)" for a in names("A", 200)),
            matrices(200),
        ),
        "a product of 30 factors": (
            f"tr({' '.join(f'{a} X' for a in names('A', 15))})",
            matrices(15),
        ),
        "20 nested inverses": ("tr(" + "inv(A0 + " * 20 + "X" + ")" * 21, matrices(1)),
        "20 nested definitions, each used twice": ("tr(C20)", nested("tanh({C} A {C}')")),
        "20 nested inverses by name": ("logdet(C20)", nested("inv({C} + A) + {C}")),
    }
    for name, (formula, let) in large.items():
        for flags in ([], ["--code"]):
            yield (
                f"`{' '.join(['diff', *flags])}`, {name}",
                ["diff", formula, "--wrt", "X", "--let", let, *flags],
            )
        yield f"`check`, {name}", ["check", f"{formula} = 2 * ({formula})", "--let", let]
    yield "refuse `A**10**10**10`", ["check", "A**10**10**10 = A"]
    yield "refuse 10,000 brackets", ["check", "(" * 10_000]


compileall.compile_dir(Path(gaussderiv.__file__).parent, quiet=1)  # as an install does
with tempfile.TemporaryDirectory() as scratch:
    header("Command", "Time", "Peak memory", "Exit status")
    for name, arguments in cases(Path(scratch)):
        if all(word in name for word in sys.argv[1:]):
            start = time.perf_counter()
            command = [sys.executable, "-m", "gaussderiv", *arguments]
            process = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            memory = f"{usage.ru_maxrss / 1024:.0f} MB"
            row(
                name,
                duration(time.perf_counter() - start),
                memory,
                os.waitstatus_to_exitcode(status),
            )
