"""The catalogue in one process: deriving and checking, against rendering every text format."""

import time

from timing import duration, header, row

import gaussderiv.notes.webpage  # noqa: F401  (imports are not timed)
from gaussderiv.notes.settings import Settings
from gaussderiv.project.outputs import Renderer, figures_of, module_source
from gaussderiv.project.scripts import catalogue, run_script


def timed(name, work):
    start = time.perf_counter()
    result = work()
    row(name, duration(time.perf_counter() - start))
    return result


def render(built):
    renderer = Renderer(Settings(), "en")
    for name, notes in built.items():
        document = renderer.document(notes, name)
        renderer.text_files(notes, name, document)
        renderer.page(name, document, dict.fromkeys(figures_of(notes, name), b""))


header("Stage", "Time")
built = timed(
    "Deriving and checking", lambda: {n: run_script(s)[0] for n, s in catalogue().items()}
)
timed("Generating and cross-checking code", lambda: [module_source(built[n], n) for n in built])
timed("Rendering LaTeX, fragments, Markdown and HTML", lambda: render(built))
