"""Inputs that once gave a traceback or ran on. Each must end with a verdict or a message."""

from pathlib import Path

import pytest

LET = "A: matrix(n, n); W: matrix(150, 150); x: vector(n); z: spd(n)[N]"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("sum(inv(z[i]), i, N) = sum(z[i], i, N)", 1),
        ("tr(" + "A " * 2_000 + ") = 1", 2),
        ("grad(tr(W), W) = W", 3),
        ("tr(eye(100000)) = 99", 3),
    ],
    ids=["a repair inside a member", "a long product", "a large derivative", "a large matrix"],
)
def test_typed(cli, claim, status):
    assert cli("check", claim, "--let", LET).status == status


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("a.tex", r"\[" + "(" * 9_000 + "x" + ")" * 9_000 + r"= x\]", 2),
        ("a.tex", r"\[ A = " + "A " * 30_000 + r"\]", 2),
        ("a.md", r"\( " * 20_000, 3),
        ("a.md", r"\[ " * 20_000, 3),
    ],
    ids=["brackets", "a long display", "unclosed inline", "unclosed displays"],
)
def test_files(cli, name, text, status):
    Path(name).write_text(text)
    assert cli("check", name, "--let", LET).status == status
