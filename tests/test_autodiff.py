"""The rules through PyTorch's and JAX's own autodiff."""

import numpy as np
import pytest
from libraries import HOLDERS
from numpy import nan
from support import allow_empty_slices, assert_same

import nanstats

jax, torch = pytest.importorskip("jax"), pytest.importorskip("torch")
jnp, forward_ad = jax.numpy, torch.autograd.forward_ad
check_grads = pytest.importorskip("jax.test_util").check_grads

pytestmark = [
    pytest.mark.filterwarnings("ignore:Mean of empty", "ignore:Degrees of freedom"),
    allow_empty_slices,
    pytest.mark.filterwarnings("ignore::DeprecationWarning:torch", "ignore:`torch.jit"),
]

DICE = np.random.default_rng(5)
HOLED = np.where(DICE.random((3, 4, 5)) < 0.4, nan, DICE.permutation(60).reshape(3, 4, 5))
HOLED[:, 0] = nan
REAL = DICE.standard_normal((3, 3, 3))
COMPLEX = REAL + 1j * DICE.standard_normal((3, 3, 3))

CASES = {
    "median": (lambda a: nanstats.nanmedian(a, (0, -1), keepdims=True), HOLED),
    "quantiles": (lambda a: nanstats.nanquantile(a, [0.3, 0.9], 1, method="hazen"), HOLED),
    "flat": (lambda a: nanstats.percentile(a, 37), REAL),
    "fmax": (nanstats.fmax, HOLED, DICE.random((3, 1, 5)) * 60),
    "fmin": (lambda a: nanstats.fmin(20.5, a), HOLED),
    "fill": (lambda x, value: nanstats.index_fill(x, [2, -1, 0], 1, value), REAL, np.array(2.0)),
    "sum": (lambda a: nanstats.nansum(a, 1, initial=2), HOLED),
    "mean and std": (
        lambda a: nanstats.nanmean(a, (0, 2)) * nanstats.nanstd(a, (0, 2), ddof=1),
        HOLED,
    ),
    "var": (lambda a: nanstats.nanvar(a, 0, keepdims=True), HOLED),
    "range": (lambda a: nanstats.nanmax(a, 2) * nanstats.nanmin(a, 2), HOLED),
    "mad": (lambda a: nanstats.nanmad(a, (0, 2), scale="normal"), HOLED + DICE.random(HOLED.shape)),
    "moving mean": (lambda a: nanstats.move_mean(a, 4, 2, center=True), HOLED),
    "group sums": (lambda a: nanstats.group_nansum(a, [2, 0, -1, 2, 0]), HOLED),
    "moving spreads": (
        lambda a: nanstats.move_std(a, 4, 3) + nanstats.move_var(a, 3, 1, 2, 1),
        HOLED,
    ),
    "moving range": (
        lambda a: nanstats.move_max(a, 3, 1, center=True) - nanstats.move_min(a, 2, 1, 0),
        HOLED,
    ),
    "ends of groups": (
        lambda a: (
            nanstats.group_nanfirst(a, [1, 0, 1, 1, 0], min_count=2, fill_value=3)
            * nanstats.group_nanlast(a, [1, 0, 1, 1, 0])
        ),
        HOLED,
    ),
    "det": (nanstats.det, REAL),
    "slogdet": (lambda a: nanstats.slogdet(a).logabsdet, REAL),
    "complex det": (nanstats.det, COMPLEX),
    "complex slogdet": (lambda a: nanstats.slogdet(a)[0] + nanstats.slogdet(a)[1], COMPLEX),
}
each_case = pytest.mark.parametrize("case", CASES)


@pytest.fixture(autouse=True)
def wide_jax():
    with jax.enable_x64(True):
        yield


def tracked(arrays, device="cpu"):
    return [torch.tensor(a, requires_grad=True, device=device) for a in arrays]


def loss_of(function, xp):
    def loss(*arrays):
        result = function(*arrays)
        return (abs(xp.where(result == result, result, 0) + 0.5) ** 2).sum()

    return loss


def torch_gradients(case, transform=lambda f: f):
    function, *arrays = CASES[case]
    tensors = tracked(arrays)
    return torch.autograd.grad(transform(loss_of(function, torch))(*tensors), tensors)


@each_case
@pytest.mark.parametrize("name", ["torch", "torch emulated", "torch generic", "torch cuda"])
@pytest.mark.thinned
def test_gradcheck(name, case, monkeypatch, emulated_kernels):
    (function, *arrays), holder = CASES[case], HOLDERS[name](monkeypatch)

    def finite(*tensors):
        result = function(*tensors)
        return torch.where(result == result, result, 0)

    assert torch.autograd.gradcheck(finite, tracked(arrays, holder.device))


@each_case
def test_inside_torch_compile(case):
    torch.compiler.reset()
    compiled = torch_gradients(
        case, lambda f: torch.compile(f, backend="aot_eager", fullgraph=True)
    )
    torch.testing.assert_close(compiled, torch_gradients(case))


@pytest.mark.large
def test_inside_torch_compile_with_its_own_code_and_new_shapes():
    torch.compiler.reset()
    compiled = torch.compile(lambda x: nanstats.nanmedian(2 * x.T, 0).sum(), fullgraph=True)
    for rows in (2, 3):
        (x,) = tracked([[[7, nan, 1, 3, 9]] * rows])
        compiled(x).backward()
        assert x.grad.tolist() == [[1, 0, 0, 1, 0]] * rows


@each_case
def test_torchs_function_transforms(case):
    function, *arrays = CASES[case]
    gradient = torch.func.grad(loss_of(function, torch))
    tensors = [torch.tensor(a) for a in arrays]
    torch.testing.assert_close(gradient(*tensors), torch_gradients(case)[0])
    first, rest = torch.stack([tensors[0], 2 * tensors[0]], 1), tensors[1:]
    mapped = torch.vmap(lambda x: gradient(x, *rest), 1)(first)
    torch.testing.assert_close(mapped, torch.stack([gradient(first[:, i], *rest) for i in (0, 1)]))


@each_case
@pytest.mark.parametrize("name", ["jax", "jax generic", "jax cuda"])
@pytest.mark.thinned
def test_jax_grad_under_jit_and_vmap(name, case, monkeypatch):
    holder = HOLDERS[{"jax generic": "jax jit generic"}.get(name, name)](monkeypatch)
    function, *arrays = CASES[case]
    loss, arrays = loss_of(function, jnp), [holder.put(a) for a in arrays]
    gradient = jax.grad(loss, range(len(arrays)))
    expected = [x.numpy().conj() for x in torch_gradients(case)]
    if name != "jax generic":  # Which takes long to compile, and has no eager path of its own.
        for ours, theirs in zip(gradient(*arrays), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-9, 1e-12)
    doubled = [jnp.stack([a, a]) for a in arrays]
    for ours, theirs in zip(jax.jit(jax.vmap(gradient))(*doubled), expected, strict=True):
        np.testing.assert_allclose(ours, [theirs] * 2, 1e-9, 1e-12)


def test_jaxs_own_check_and_its_default_mode():
    check_grads(nanstats.slogdet, (COMPLEX,), 1, ["rev"], eps=1e-6)
    with jax.enable_x64(False):
        jacobian = jax.jacrev(lambda a: nanstats.nanquantile(a, [0.0, 0.75]))(
            jnp.array([1, nan, 3])
        )
        assert_same(np.asarray(jacobian), np.float32([[1, 0, 0], [0.25, 0, 0.75]]))
        assert jax.grad(lambda limit: nanstats.fmax(jnp.arange(3.0), limit).sum())(1.0) == 1.5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_narrow_tensors(dtype):
    x = torch.tensor([7, nan, 1, 3, 9], dtype=dtype, requires_grad=True)
    (nanstats.nanmedian(x) + nanstats.nanquantile(x, [0.0])[0] + nanstats.fmax(x, 8)[-1]).backward()
    assert (x.grad.dtype, x.grad.tolist()) == (dtype, [0.5, 0, 1, 0.5, 1])


@pytest.mark.parametrize("name", ["q", "weights", "nodata"])
def test_what_has_no_gradient_is_refused(name):
    given = {"q": np.array(0.5), "weights": np.ones(3), "nodata": np.array(0.0)}

    def function(a, x):
        return nanstats.quantile(a, **given | {name: x}, method="inverted_cdf")

    (x,) = tracked([given[name]])
    for a in (torch.ones(3), np.ones(3)):
        with pytest.raises(RuntimeError, match=f"{name} requires a gradient"):
            function(a, x)
        with torch.no_grad():
            assert function(a, x) == 1
    with pytest.raises(RuntimeError, match=f"{name} requires a gradient"):
        jax.grad(function, 1)(jnp.ones(3), given[name])
    assert jax.jit(jax.grad(function))(jnp.arange(1.0, 4), given[name]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("function", [nanstats.det, nanstats.nanmedian])
def test_second_derivatives_are_refused(function):
    (x,) = tracked([REAL[0]])
    (first,) = torch.autograd.grad(function(x) + (x**2).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        first.sum().backward()
    with pytest.raises(NotImplementedError, match="second derivatives"):
        jax.grad(lambda a: jax.grad(function)(a).sum())(REAL[0])
    with pytest.raises(TypeError, match="forward-mode"):
        jax.hessian(function)(REAL[0])


def test_gradients_are_not_dropped_by_a_side_door():
    (x,) = tracked([np.ones(3)])
    with pytest.raises(RuntimeError, match="in place"):
        nanstats.index_fill_(x * 2, [0], 0, 1)
    with pytest.raises(RuntimeError, match="in place"):
        nanstats.median(x, out=torch.zeros(()))
    with pytest.raises(RuntimeError, match="requires a gradient"):
        nanstats.index_fill(np.ones(3), [0], 0, x[0])
    with pytest.raises(RuntimeError, match="q requires a gradient"):
        nanstats.quantile(x, [x[0], 0.5])
    with pytest.raises(RuntimeError, match="q requires a gradient"):
        torch.vmap(lambda q: nanstats.quantile(torch.ones(2), q))(x).sum().backward()
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="tangent"):
        nanstats.nanmedian(forward_ad.make_dual(torch.ones(3), torch.ones(3)))
    assert nanstats.nanmedian([x, x]).requires_grad
    assert nanstats.fmax(np.ones(3), x).requires_grad


def test_an_input_changed_before_backward_is_noticed():
    (x,) = tracked([np.ones(3)])
    y = x * 2
    loss = nanstats.nanmedian(y)
    with torch.no_grad():
        nanstats.index_fill_(y, [0], 0, 5)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_list_or_array_changed_before_backward_does_no_harm():
    (x,), where = tracked([[1.0, 2, 3]]), np.array([True, True, False])
    loss = nanstats.nanmedian(x, where=where)
    where[:] = ~where
    loss.backward()
    assert x.grad.tolist() == [0.5, 0.5, 0]


def test_lists_that_mix_tracked_values_and_numbers():
    (y,) = tracked([3.0])
    (nanstats.det([[y, 0.0], [0, y]]) + nanstats.fmax(np.ones(2), [0.0, y]).sum()).backward()
    assert y.grad == 7
    assert jax.grad(lambda y: nanstats.det([[y, 0.0], [0, y]]))(3.0) == 6


def test_numbers_that_change_between_compiled_calls():
    torch.compiler.reset()
    x = torch.arange(12.0).reshape(3, 4)

    def function(x, q, axis, index):
        return nanstats.quantile(nanstats.index_fill(nanstats.fmax(x, q), [index], 1, q), q, axis)

    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    for options in [(0.1, 0, 2), (0.5, 1, 3), (0.7, 0, 1)]:
        torch.testing.assert_close(compiled(x, *options), function(x, *options))


@pytest.mark.parametrize(
    ("name", "expected"), [("nancount", 3), ("nanargmax", 2), ("nanargmin", 3)]
)
def test_counts_and_positions_are_constants(name, expected):
    function, a = getattr(nanstats, name), np.float32([2, nan, 5, 1])

    def scaled(x):
        return nanstats.nansum(x) * function(x)

    x = torch.tensor(a, requires_grad=True)
    assert (function(x).item(), function(x).requires_grad) == (expected, False)
    scaled(x).backward()
    compiled = torch.compile(scaled, backend="aot_eager", fullgraph=True)
    for gradient in (
        x.grad,
        torch.func.grad(scaled)(x),
        *torch.autograd.grad(compiled(x), x),
        jax.grad(scaled)(a),
        jax.jit(jax.grad(scaled))(a),
    ):
        assert gradient.tolist() == [expected, 0, expected, expected]
    assert jax.jvp(lambda x: x * function(x), [a], [np.ones_like(a)])[1][0] == expected


def test_a_filter_refuses_a_gradient():
    with pytest.raises(RuntimeError, match="has none"):
        nanstats.nanmedian_filter(torch.ones(3, requires_grad=True), 2)
    with pytest.raises(RuntimeError, match="has none"):
        jax.grad(lambda x: nanstats.nanmedian_filter(x, 2).sum())(jax.numpy.ones(3))
    with pytest.raises(TypeError, match="no gradient rule"):
        nanstats.vjp(nanstats.nanmedian_filter, np.ones(3), 2)


def test_traced_labels_need_their_number():
    with pytest.raises(ValueError, match="num_labels must be given"):
        jax.jit(nanstats.group_nanmedian)(jax.numpy.ones(3), jax.numpy.arange(3))


def test_windows_and_groups_inside_torch_compile():
    def function(x):
        smooth = nanstats.nanmedian_filter(nanstats.move_median(x, 2), 3)
        return nanstats.group_nanmedian(smooth, [0, 1] * 4)

    torch.compiler.reset()
    x = torch.rand(8)
    torch.testing.assert_close(
        torch.compile(function, backend="eager", fullgraph=True)(x), function(x)
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_trace_records_the_call_and_not_its_result():
    from torch.fx.experimental.proxy_tensor import make_fx

    def function(x):
        return nanstats.nanmedian(x) + 0

    x = torch.arange(3.0)
    assert make_fx(function)(x)(x + 10) == 11
    assert torch.jit.trace(function, x)(x + 10) == 11


def test_an_inference_tensor_is_filled_only_in_inference_mode():
    with torch.inference_mode():
        x = nanstats.index_fill_(torch.ones(3), [0], 0, 5)
    with pytest.raises(ValueError, match="inference mode"):
        nanstats.index_fill_(x, [1], 0, 9)
    assert x.tolist() == [5, 1, 1]
