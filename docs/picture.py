"""Draws the README's picture from the catalogue's mixture. It needs TeX and pdftoppm."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parent.parent
model = re.search(r'"""\n(#.*?)"""', (ROOT / "derivations/mixture.py").read_text(), re.S)[1]

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "gaussderiv", "build", "mixture", "--pdf", "--out", folder]
    subprocess.run(command, check=True)
    options = ["-png", "-singlefile", "-r", "130"]
    subprocess.run(["pdftoppm", *options, "notes/mixture.pdf", "page"], cwd=folder, check=True)
    page = plt.imread(Path(folder, "page.png"))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), width_ratios=(4, 7), layout="tight")
box = {"boxstyle": "round,pad=0.8", "facecolor": "#f4f4f4", "edgecolor": "#bbb"}
left.text(0.04, 0.5, model.strip().replace("; ", "\n"), family="monospace", va="center", bbox=box)
left.text(1, 0.5, "→", size=26, ha="right", va="center")
right.imshow(page[110:785, 90:-90])
for axes in (left, right):
    axes.axis("off")
figure.savefig(ROOT / "docs/picture.png", dpi=130)
