"""The command line. Each command imports its engine when it runs, so --help needs no SymPy."""

from __future__ import annotations

import functools
import io
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from gaussderiv.errors import InputError, Refuted, Stuck, Unchecked
from gaussderiv.limits import TARGETS

HOLDS, REFUTED, BAD_INPUT, UNCHECKED = range(4)
_INTERRUPTED = 130
_PATH = click.Path(path_type=Path)
Command = Callable[..., int]

let_option = click.option(
    "--let",
    multiple=True,
    metavar="DECLARATIONS",
    help='Such as "x: vector(n); S: spd(n)". May be repeated.',
)
config_option = click.option(
    "--config", type=_PATH, metavar="FILE", help="Settings, in place of those in pyproject.toml."
)
detail_option = click.option(
    "--detail",
    type=click.Choice(["full", "main", "result"]),
    help="Every step with footnotes, the main chain, or the result only.",
)
out_option = click.option(
    "--out",
    type=_PATH,
    default="output",
    metavar="DIR",
    show_default=True,
    help="The output folder.",
)
targets_option = click.option(
    "--target",
    "targets",
    multiple=True,
    type=click.Choice(TARGETS),
    help="A module for this library too, beside NumPy's. May be repeated.",
)
scripts_argument = click.argument("scripts", nargs=-1, metavar="[SCRIPT | MODEL | NAME]...")


class FormulaCommand(click.Command):
    """Takes a formula that begins with a minus sign as an argument."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_formula(word: str) -> bool:
            return word.startswith("-") and not word.startswith("--")

        return super().parse_args(ctx, [f" {word}" if is_formula(word) else word for word in args])


@click.group()
@click.version_option(package_name="gaussderiv")
def commands() -> None:
    """Derives matrix-calculus and Gaussian formulas, checks them, and writes notes and code.

    Exit status: 0 all holds, 1 refuted or stale, 2 bad input, 3 something is unchecked.
    """


def _settings(config: Path | None, detail: str | None) -> Any:
    from dataclasses import replace

    from gaussderiv.notes.settings import load_settings

    settings = load_settings(config)
    return replace(settings, detail=detail or settings.detail)


@commands.command()
@scripts_argument
@out_option
@click.option("--pdf", is_flag=True, help="Compile the notes with TeX too.")
@click.option("--html", is_flag=True, help="Write web pages too.")
@click.option("--force", is_flag=True, help="Replace or delete generated files that were edited.")
@click.option("--lang", default="en", metavar="en|ja", help="The language of the notes.")
@targets_option
@detail_option
@config_option
def build(
    scripts: Sequence[str],
    out: Path,
    pdf: bool,
    html: bool,
    force: bool,
    lang: str,
    targets: Sequence[str],
    detail: str | None,
    config: Path | None,
) -> int:
    """Derive and check, then write notes and modules. By default, the whole catalogue."""
    from gaussderiv.project import builds

    for warning in builds.build(
        scripts, out, _settings(config, detail), lang, pdf, html, click.echo, force, targets
    ):
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"wrote {out / 'notes'} and {out / 'numeric'}")
    return HOLDS


@commands.command()
@scripts_argument
@out_option
@targets_option
@detail_option
@config_option
def verify(
    scripts: Sequence[str],
    out: Path,
    targets: Sequence[str],
    detail: str | None,
    config: Path | None,
) -> int:
    """Derive and check again, and fail where a generated file is stale, missing or orphaned."""
    from gaussderiv.project import builds

    problems = builds.verify(scripts, out, _settings(config, detail), click.echo, targets)
    advice = [f"{out} is up to date"] * (not problems)
    if any(not problem.endswith("orphaned") for problem in problems):
        options = ["--out", str(out), *[f"--target={target}" for target in targets]]
        advice.append(f"run `gaussderiv build {shlex.join([*scripts, *options])}`, for each --lang")
    if any(problem.endswith("orphaned") for problem in problems):
        advice.append(
            "no script given here makes the orphaned files; to verify your own scripts, name them"
        )
    click.echo("\n".join([*problems, *advice]))
    return REFUTED if problems else HOLDS


def formula_options(command: Command) -> Command:
    return click.argument("formula")(let_option(output_options(command)))


def output_options(command: Command) -> Command:
    options = [
        click.option("--latex", is_flag=True, help="Print the derivation as a LaTeX fragment."),
        click.option("--code", is_flag=True, help="Print a Python module."),
        click.option(
            "--target", type=click.Choice(TARGETS), help="The library for --code; numpy by default."
        ),
        click.option("--json", is_flag=True, help="Print the result and the steps as JSON."),
        detail_option,
        config_option,
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _output(config: Path | None, detail: str | None, target: str | None, **formats: bool) -> Any:
    from gaussderiv.cli.differentiate import Output

    chosen = [name for name, is_set in formats.items() if is_set] or ["code" if target else "text"]
    if chosen[1:]:
        raise InputError("choose one of --latex, --code and --json")
    if target and chosen != ["code"]:
        raise InputError(f"--target goes with --code, not with --{chosen[0]}")
    settings = _settings(config, detail) if chosen == ["latex"] else None
    return Output(chosen[0], settings, target or "numpy")


@commands.command(cls=FormulaCommand)
@click.option(
    "--wrt", required=True, multiple=True, metavar="NAME", help="The variable. May be repeated."
)
@click.option(
    "--method",
    type=click.Choice(["differential", "backward", "single-entry", "expand"]),
    help="By default backward where the variable acts through nested names, and else differential.",
)
@click.option(
    "--tied", is_flag=True, help="By a symmetric matrix, give the tied form 2G - diag(G)."
)
@formula_options
def diff(
    formula: str,
    wrt: Sequence[str],
    let: Sequence[str],
    method: str | None,
    tied: bool,
    **output: Any,
) -> int:
    """Differentiate a formula step by step."""
    from gaussderiv.cli.differentiate import differentiate

    click.echo(differentiate(formula.strip(), wrt, let, method, tied, _output(**output)))
    return HOLDS


@commands.command(cls=FormulaCommand)
@formula_options
def simplify(formula: str, let: Sequence[str], **output: Any) -> int:
    """Work out every derivative, expectation and integral in a formula, and shorten it."""
    from gaussderiv.cli.differentiate import simplify

    click.echo(simplify(formula.strip(), let, _output(**output)))
    return HOLDS


@commands.command()
@click.argument("model", type=_PATH, metavar="MODEL_FILE")
@output_options
def infer(model: Path, **output: Any) -> int:
    """Derive a model's posterior and evidence, and its EM, filter or mean-field updates."""
    from gaussderiv.cli.models import answer

    click.echo(answer(model, _output(**output)))
    return HOLDS


@commands.command(cls=FormulaCommand)
@click.argument("subjects", nargs=-1, required=True, metavar="CLAIM | FILE | FOLDER...")
@let_option
@click.option(
    "--macros",
    multiple=True,
    type=_PATH,
    metavar="FILE",
    help="A file of LaTeX macros. May be repeated.",
)
@click.option("--wrt", metavar="NAME", help='The variable of "+ const" and "∝" in a typed claim.')
@click.option("--json", "output", flag_value="json", help="Print the verdicts as JSON.")
@click.option("--github", "output", flag_value="github", help="Print GitHub Actions annotations.")
@click.option("--all", "is_full", is_flag=True, help="List every claim, with what was assumed.")
@click.option("--html", type=_PATH, metavar="FILE", help="Write the equations, typeset and marked.")
@click.option("--allow-unchecked", is_flag=True, help="Exit with 0 unless something is refuted.")
def check(
    subjects: Sequence[str],
    let: Sequence[str],
    macros: Sequence[Path],
    wrt: str | None,
    output: str | None,
    is_full: bool,
    html: Path | None,
    allow_unchecked: bool,
) -> int:
    """Check typed claims, or the mathematics in LaTeX, Markdown and notebooks."""
    from gaussderiv.cli.checking import check_all
    from gaussderiv.cli.reports import report

    findings = check_all([subject.strip() for subject in subjects], let, macros, wrt)
    click.echo(report(findings, output or "text", is_full))
    if html:
        from gaussderiv.cli.marked_page import marked_page

        if (html.exists() and html.suffix.lower() not in (".html", ".htm")) or any(
            html.resolve() == Path(subject).resolve() for subject in subjects
        ):
            raise InputError(
                f"--html would overwrite {html}; name a page, as in --html report.html"
            )
        html.write_text(marked_page(findings), encoding="utf-8")
    verdicts = {finding.verdict for finding in findings.claims}
    if "refuted" in verdicts:
        return REFUTED
    return HOLDS if verdicts == {"holds"} or allow_unchecked else UNCHECKED


@commands.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8917,
    metavar="N",
    show_default=True,
    help="On 127.0.0.1. With 0, any free port.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def serve(port: int, no_browser: bool) -> int:
    """Open a page on this machine for typing formulas, claims, documents and models."""
    from gaussderiv.cli.serving import server

    server.serve(port, not no_browser, click.echo)
    return HOLDS


@commands.command(name="list")
def list_() -> int:
    """Name the bundled derivations."""
    from gaussderiv.project.scripts import catalogue, summary

    for name, script in catalogue().items():
        click.echo(f"{name:<22}{summary(script)}")
    return HOLDS


@commands.command()
def rules() -> int:
    """Print the rule reference."""
    from gaussderiv.notes.reference import rule_reference

    click.echo(rule_reference(), nl=False)
    return HOLDS


@commands.command()
@click.argument("name")
@click.argument("target", type=_PATH, required=False)
def copy(name: str, target: Path | None) -> int:
    """Copy a bundled derivation out, as a starting point. It never overwrites a file."""
    from gaussderiv.project.scripts import find_script

    script = find_script(name)
    target = target or Path()
    target = target / script.name if target.is_dir() else target
    if target.suffix.lower() != script.suffix:
        raise InputError(f"{name} is a script, so the copy's name must end in {script.suffix}")
    with target.open("xb") as stream:
        stream.write(script.read_bytes())
    click.echo(f"wrote {target}; build it with `gaussderiv build {target}`")
    return HOLDS


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return int(commands.main(arguments, "gaussderiv", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except click.Abort:
        click.echo("interrupted", err=True)
        return _INTERRUPTED
    except OSError as error:
        click.echo(f"error: {error.filename}: {error.strerror}", err=True)
        return BAD_INPUT
    except (InputError, Refuted, Stuck, Unchecked) as error:
        click.echo(f"{'cannot derive' if isinstance(error, Stuck) else 'error'}: {error}", err=True)
        return (
            BAD_INPUT
            if isinstance(error, InputError)
            else REFUTED
            if isinstance(error, Refuted)
            else UNCHECKED
        )
