"""From a key press to the answer on the screen, in Chromium, once the server is warm.

Each input is new to the server: an example under other names, or ten times over.
"""

import re
import shutil
import statistics
import subprocess
import sys
from dataclasses import replace

from playwright.sync_api import sync_playwright
from timing import duration, header, row

from gaussderiv.cli.serving.forms import EXAMPLES

TYPE = """async (fields) => {
  const form = document.querySelector("form"), start = performance.now();
  for (const [name, text] of fields) if (form.elements[name]) form.elements[name].value = text;
  form.dispatchEvent(new Event("input"));
  while (document.querySelector("[aria-busy]")) await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""
TERMS = " + ".join(f"||A{k} x - b{k}||^2" for k in range(20))
PAPER = EXAMPLES["A blog post"]
CASES = EXAMPLES | {
    "A sum of 20 terms": replace(EXAMPLES["Ridge regression"], text=TERMS),
    "A post of 20 equations": replace(PAPER, text=PAPER.text * 10),
}

command = [sys.executable, "-m", "gaussderiv", "serve", "--port", "0", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as p:
    address = re.search(r"http\S+", server.stdout.readline())[0]
    page = p.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    header("Input", "Median of three")
    for title, form in CASES.items():
        page.goto(f"{address}?view={form.view}&format={form.format}&text=")
        page.wait_for_timeout(2000)
        times = []
        for letter in "123":
            fields = [
                [n, re.sub(r"\b[xyX]\b", rf"\g<0>_{letter}", getattr(form, n))]
                for n in ("text", "let", "wrt")
            ]
            times.append(page.evaluate(TYPE, fields))
            assert not page.locator(".fault").count(), page.locator(".fault").inner_text()
        row(title, duration(statistics.median(times)))
    server.terminate()
