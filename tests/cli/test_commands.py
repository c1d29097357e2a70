import json
import subprocess
import sys
from pathlib import Path

import pytest

from gaussderiv.numeric import load


def test_help_does_not_import_sympy():
    program = (
        "import sys, gaussderiv.cli as c; c.main(['--help']); sys.exit('sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_diff_prints_assumptions_steps_and_the_convention(cli):
    out = cli("diff", "x' A x", "--wrt", "x").out
    for expected in (
        "x: vector(n); A: matrix(n, n)",
        "= (A + Aᵀ) x",
        "product rule",
        "is a column",
    ):
        assert expected in out


def test_diff_as_json_with_a_leading_minus_and_repeated_declarations(cli):
    run = cli(
        "diff", "-logdet(S)", "--wrt", "S", "--let", "t: scalar", "--let", "S: spd(n)", "--json"
    )
    answer = json.loads(run.out)
    assert answer["result"] == "-inv(S)"
    assert all(step["verdict"] == "holds" and step["rule"] for step in answer["steps"])


def test_the_tied_convention_is_an_option_and_is_named(cli):
    answer = json.loads(
        cli("diff", "logdet(S)", "--wrt", "S", "--let", "S: spd(n)", "--tied", "--json").out
    )
    assert answer["result"] == "2 * inv(S) - diag(diag(inv(S)))"
    assert "tied" in answer["convention"]


def test_diff_as_code_and_as_latex(cli):
    module = load(cli("diff", "a' x + n", "--wrt", "x", "--let", "a, x: vector(n)", "--code").out)
    assert module.derivative(x=[[0, 0]] * 3, a=[1, 2]).tolist() == [[1, 2]] * 3
    Path("appendix.tex").write_text(cli("diff", "tr(A inv(X))", "--wrt", "X", "--latex").out)
    assert cli("check", "appendix.tex").status == 0


@pytest.mark.parametrize(
    ("formula", "variable", "status", "message"),
    [
        ("tr(Q)", "Q", 2, "declare it as matrix(n, n)"),
        ("tr(A)", "B", 2, "does not contain B; use one of its symbols: A"),
        ("sum(trigamma(A))", "A", 3, "no rule for the derivative of trigamma"),
    ],
)
def test_what_diff_cannot_do_it_names(cli, formula, variable, status, message):
    run = cli(
        "diff", formula, "--wrt", variable, "--let", "A: matrix(n, n); Q: orthogonal(n); C = A A"
    )
    assert (run.status, run.out) == (status, "")
    assert message in run.err


def test_a_typed_chain_has_a_verdict_for_each_sign(cli):
    run = cli("check", "(A B)' == B' A' = A' B'", "--json")
    assert [claim["verdict"] for claim in json.loads(run.out)["claims"]] == ["holds", "refuted"]
    assert run.status == 1


def test_typed_claims_up_to_a_constant(cli):
    claim = "log(normal(x, mu, S)) = -(x - mu)' inv(S) (x - mu) / 2 + const"
    statuses = [
        cli("check", claim, "--let", "S: spd(n)", *wrt).status
        for wrt in (["--wrt", "x"], ["--wrt", "S"], [])
    ]
    assert statuses == [0, 1, 2]


def test_a_missing_file_is_bad_input(cli):
    assert "cannot read notes.tex" in cli("check", "notes.tex").err
