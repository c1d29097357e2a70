"""What PyTorch's and JAX's users expect of a function."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import targets  # noqa: F401
import torch

import gaussderiv as gd
from gaussderiv import numeric

x, mu, Sigma, S, t = gd.declare("x, mu: vector(D); Sigma: spd(D); S: symmetric(D); t: positive")
DENSITY = gd.log(gd.normal(x, mu, Sigma))
POINT = np.array([1.0, 2]), np.zeros(2), np.array([[2.0, 1], [1, 2]])
VALUE, BY_SIGMA = -3.3871832107434, np.array([[-1 / 3, 1 / 6], [1 / 6, 1 / 6]])
BAD = [[[0.8, 0.2], [0.1, 1.4]], [[1.0, 2], [2, 1]], [[1.0, 1], [1, 1]], [[1, np.inf], [np.inf, 1]]]


def logpdf(target):
    return gd.lambdify([x, mu, Sigma], DENSITY, target=target)


def tensors(*arrays, **options):
    return [torch.tensor(np.array(array), **options) for array in arrays]


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_the_type_is_kept(kind):
    formula = [DENSITY, gd.inv(Sigma) + gd.eye("D"), gd.ones("D") * gd.exp(1)]
    for target, array in (("torch", torch.tensor), ("jax", jnp.array)):
        function = gd.lambdify([x, mu, Sigma], formula, target=target)
        results = function(array(POINT[0].astype(kind)), [0, 0], array(POINT[2].astype(kind)))
        assert [str(result.dtype).removeprefix("torch.") for result in results] == [kind] * 3
        assert float(results[0]) == pytest.approx(VALUE, rel=1e-6)


def test_the_device_is_kept():
    function = gd.lambdify([x, mu, Sigma], [DENSITY, gd.inv(Sigma + gd.eye("D"))], target="torch")
    results = function(*tensors(POINT[0], device="meta"), [0, 0], POINT[2])
    assert [result.device.type for result in results] == ["meta"] * 2


def test_transformations_in_torch():
    function, point = logpdf("torch"), tensors(*POINT)
    assert compiled(function)(*point).item() == pytest.approx(VALUE)
    np.testing.assert_allclose(torch.func.grad(function, 2)(*point), BY_SIGMA)
    stacks = [torch.stack([part] * 3) for part in point]
    np.testing.assert_allclose(torch.vmap(function)(*stacks), [VALUE] * 3)


def test_transformations_in_jax():
    function = logpdf("jax")
    assert jax.jit(function)(*POINT) == pytest.approx(VALUE)
    np.testing.assert_allclose(jax.jit(jax.grad(function, 2))(*POINT), BY_SIGMA)
    np.testing.assert_allclose(jax.vmap(function)(*[np.stack([p] * 3) for p in POINT]), [VALUE] * 3)


@pytest.mark.parametrize("formula", [DENSITY, x.T @ Sigma @ mu, gd.sum(gd.step(x - mu))])
def test_bad_input_gives_nan_where_tracing_cannot_raise(formula):
    in_torch, in_jax = (gd.lambdify([x, mu, Sigma], formula, target=t) for t in ("torch", "jax"))
    traced = [compiled(in_torch), jax.jit(in_jax)]
    for bad in BAD if formula is DENSITY else [*BAD[:2], BAD[3]]:
        point = *POINT[:2], np.array(bad)
        assert traced[0](*tensors(*point)).isnan()
        assert np.isnan(traced[1](*point))
        pair = tensors(*[[good, other] for good, other in zip(POINT, point, strict=True)])
        assert torch.vmap(in_torch)(*pair).isnan().tolist() == [False, True]
    assert np.isnan(jax.jit(jax.grad(logpdf("jax")))(*point)).all()


def nuclear(cli, target):
    """Autodiff through an eigendecomposition gives NaN at a repeated eigenvalue."""
    run = cli("diff", "tr(B sqrtm(P))", "--wrt", "P", "--let", "P: spd(n)", "--target", target)
    return numeric.load(run.out, target).value


def test_the_backward_pass_is_the_derived_gradient(cli):
    weights, expected = np.array([[1.0, 2], [2, 5]]), np.array([[1, 2], [2, 5]]) / 4
    in_torch, in_jax = nuclear(cli, "torch"), nuclear(cli, "jax")
    for function in (in_torch, compiled(in_torch)):
        (matrix,) = tensors(4 * np.eye(2), requires_grad=True)
        function(*tensors(weights), matrix).backward()
        np.testing.assert_allclose(matrix.grad, expected)
    stack = torch.vmap(torch.func.grad(in_torch, 1), (None, 0))(*tensors(weights, [4 * np.eye(2)]))
    np.testing.assert_allclose(stack[0], expected)
    for function in (
        jax.grad(in_jax, 1),
        jax.jit(jax.grad(in_jax, 1)),
        jax.grad(jax.jit(in_jax), 1),
    ):
        np.testing.assert_allclose(function(weights, 4 * np.eye(2)), expected)


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("varying", [(2,), (1, 2), (0,), (0, 2)])
def test_every_derivative_is_right_with_a_derived_gradient(varying, batch):
    results = [DENSITY, gd.gradient(DENSITY, mu), gd.gradient(DENSITY, Sigma)]
    point = np.random.default_rng(0).normal(size=(*batch, 2)), *POINT[1:]

    def loss(target, sine):
        function = gd.lambdify([x, mu, Sigma], results, target=target)

        def total(x, mu, root):
            value, by_mu, _ = function(x, mu, root @ root.T)
            return sine(value).sum() + (by_mu**2).sum()

        return total

    arguments = [torch.tensor(p, requires_grad=k in varying) for k, p in enumerate(point)]
    in_torch = loss("torch", torch.sin)
    assert torch.autograd.gradcheck(in_torch, arguments)
    assert torch.autograd.gradgradcheck(in_torch, arguments)
    expected = torch.func.jacrev(torch.func.grad(in_torch, varying), varying)(*tensors(*point))
    found = jax.jit(jax.hessian(loss("jax", jnp.sin), varying))(*point)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_a_tied_gradient_is_no_backward_pass():
    value = gd.tr(S @ S @ S)
    function = gd.lambdify([S], [value, gd.gradient(value, S, convention="tied")], target="jax")
    found = jax.grad(lambda matrix: function(matrix)[0])(POINT[2])
    np.testing.assert_allclose(found, 3 * POINT[2] @ POINT[2])


@pytest.mark.parametrize("target", ["torch", "jax", "numba"])
def test_a_function_can_be_pickled(target):
    function = pickle.loads(pickle.dumps(gd.lambdify([t], gd.log(t), target=target)))
    assert float(function(np.float64(np.e))) == pytest.approx(1)


def test_assert_matches_takes_their_functions():
    let = "x: vector(n); A: matrix(n, n)"
    gd.assert_matches(lambda x, A: torch.mv(A, torch.tanh(x)), "A tanh(x)", let=let)
    gd.assert_matches(lambda x, A: x.at[:].mul(2) @ A.T, "2 A x", let=let)
    gd.assert_matches(logpdf("torch"), DENSITY)
    with pytest.raises(gd.Refuted):
        gd.assert_matches(lambda x, A: torch.mv(A.T, torch.tanh(x)), "A tanh(x)", let=let)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_inverse_has_the_right_slope_in_both_modes():
    (S,) = gd.declare("S: spd(n)")
    inverse = gd.lambdify([S], gd.inv(S), target="torch")
    half = torch.eye(3, dtype=torch.float64) + torch.linspace(0, 0.3, 9).reshape(3, 3)

    def of(a):
        return inverse(a + a.T)

    assert torch.autograd.gradcheck(of, [half.requires_grad_()], check_forward_ad=True)
    torch.testing.assert_close(torch.func.jacfwd(of)(half), torch.func.jacrev(of)(half))
