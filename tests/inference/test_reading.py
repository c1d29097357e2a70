"""Model files as people type them, and what is said of a wrong one."""

import json

import pytest

import gaussderiv as gd
from gaussderiv.cli import main

MEAN = """# An unknown mean
x: scalar[N]; mu: scalar; s: positive
mu ~ normal(0, 1)
x[i] ~ normal(mu, s)
observe x
"""


@pytest.mark.parametrize(
    "text",
    [
        MEAN.replace("\n", "\r\n"),
        MEAN.replace("~", "∼").replace("normal", "N"),
        MEAN.replace("mu", "μ").replace("normal", "Normal"),
        MEAN.replace("\n", "  # why\n").replace("mean  # why", "mean"),
        MEAN.replace("observe x\n", "").replace("mu ~", "observe x\nmu ~"),
    ],
)
def test_spellings_give_the_same_derivation(text):
    assert str(gd.infer(text)) == str(gd.infer(MEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(mu, s)", "(mu, v)", "line 4, column 19: v is not declared"),
        ("normal(mu", "nomral(mu", "line 4, column 8: .* did you mean normal"),
        ("(mu, s)", "(mu, -s)", "line 4, column 15: normal needs -s to be positive"),
        ("(mu, s)", "(mu)", "line 4, column 8: normal takes 2 parameters"),
        ("(0, 1)", "(x[1], 1)", "column .*: there is a cycle: "),
        ("observe x", "observe y", "line 5, column 9: y is no declared symbol"),
        ("observe x", "observe s", "line 5, column 9: s has no ~ line"),
        ("observe x", "", "needs a line such as `observe x`"),
        ("observe x", "observe x\nfit mu", "line 6, column 5: mu is no parameter"),
        ("observe x", "observe x\nfactorize x", "x must be a hidden variable"),
        ("x[i] ~", "x ~", "x is a family"),
        ("(mu, s)", "(x[i - 1], s)", r"give x\[1\] a line of its own"),
        ("(mu, s)", "(mu u[i], s)\nu: scalar[M]", "i runs from 1 to N, but indexes a size M"),
        ("(mu, s)", "(m, s)\nm: vector(D)", "line 4, column"),
        ("(mu, s)", "(mu + c, s)\nc: count\nfit c", "c is a whole number"),
        ("(mu, s)", "(d[g[i]], s)\nd: scalar[1]; g: label(1)[N]", "g needs two labels"),
        ("observe x", "observe x" + "\nobserve x" * 100, "a model's lines"),
    ],
)
def test_a_slip_gets_its_place(old, new, message):
    with pytest.raises(gd.InputError, match=message):
        gd.infer(MEAN.replace(old, new))


def test_a_model_that_is_not_conjugate_names_the_variable_and_the_term():
    with pytest.raises(gd.Stuck, match=r"mu is not conjugate: .*sin\(mu\)") as stuck:
        gd.infer(MEAN.replace("(mu, s)", "(sin(mu), s)"))
    assert "factorize" not in str(stuck.value)
    independent = MEAN.replace("(mu, s)", "(mu, 1 / s)\ns ~ gamma(2, 2)")
    with pytest.raises(gd.Stuck, match=r"the line `factorize (mu; s|s; mu)` would"):
        gd.infer(independent)


def test_the_command_line(tmp_path, capsys):
    path = tmp_path / "mean.model"
    path.write_text(MEAN, "utf-8-sig")
    outputs = {}
    for option in ("", "--json", "--latex", "--code"):
        assert main(["infer", str(path), *option.split()]) == 0
        outputs[option] = capsys.readouterr().out
    assert outputs[""].startswith("An unknown mean")
    assert json.loads(outputs["--json"])["posterior"]["mu"].startswith("normal(mu, ")
    assert r"\mathcal{N}" in outputs["--latex"]
    module = {}
    exec(outputs["--code"], module)
    assert module["posterior_mean"](x=[1, 2], s=1)["mu"] == pytest.approx(1)


def test_a_model_file_is_built_and_verified(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mean.model").write_text(MEAN)
    assert main(["build", "mean.model"]) == main(["verify", "mean.model"]) == 0
    (tmp_path / "mean.model").write_text(MEAN.replace("(0, 1)", "(0, 2)"))
    assert main(["verify", "mean.model"]) == 1


def test_entries_that_a_term_joins_are_not_called_unconjugate():
    text = "y: vector(N); W: matrix(N, D); x: vector(D)\nW[i, j] ~ normal(0, 1)\ny ~ normal(W x, I)"
    with pytest.raises(gd.Stuck, match=r"W is inferred member by member, .*\n.* rows as a family"):
        gd.infer(f"{text}\nobserve y")


def test_the_identity_of_a_vector_of_one_entry_is_1():
    text = "z, y: vector(1); s: positive\nz ~ normal(0, I)\ny ~ normal(z, s I)\nobserve y"
    plain = text.replace("s I", "s").replace("I", "1")
    assert gd.infer(text).as_data() == gd.infer(plain).as_data()


def test_a_switch_may_not_turn_a_rate_off():
    text = "y: count; z: binary; r: positive\nz ~ bernoulli(0.5)\ny ~ poisson(z r)\nobserve y"
    with pytest.raises(gd.InputError, match="must be positive, but it is 0 where z is"):
        gd.infer(text)
