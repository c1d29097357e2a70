import os
import re
import subprocess
import sys
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "contributing.md"
USE = r"""
import math
import gaussderiv as gd

w, x = gd.declare("w, x: vector(n)")
formula = gd.parse("arcsinh(w' x)", [w, x])
assert formula is gd.asinh(w.T @ x)
assert gd.check("asinh(-t) = -asinh(t)").status == "holds"
assert gd.check("asinh(t) = t").status == "refuted"
gd.derive(formula).state(r"$-\operatorname{asinh}(-x^\top w)$", "it is odd")
slope = gd.gradient(formula, w)
assert math.isclose(gd.lambdify([w, x], formula)([1], [1]), math.asinh(1))
assert math.isclose(gd.lambdify([w, x], slope)([1], [2])[0], 2 / math.sqrt(5))
print(gd.to_latex(formula), slope)
"""


def test_the_guide_adds_an_operator_in_full():
    (example,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    run = subprocess.run(
        [sys.executable, "-c", example + USE],
        capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"},
    )  # fmt: skip
    assert not run.stderr
    assert r"\operatorname{asinh}" in run.stdout
    assert "[chain rule" in run.stdout
