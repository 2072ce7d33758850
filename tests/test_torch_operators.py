"""The operators in `torch.ops.nanstats`, and the programs that are compiled or saved with them."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy import nan

import nanstats
from nanstats._dispatch.operation import OPERATIONS, Pullback

torch = pytest.importorskip("torch")
pytest.importorskip("nanstats.torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch", "ignore:`torch.jit")

STORED = Path(__file__).parent / "stored"
FUNCTIONS = sorted(set(nanstats.__all__) - {"__version__", "index_fill_", "show_config", "vjp"})
SHOWN = np.array([True, True, True, False, True])


def holed(*shape, dtype=np.float32):
    a = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    a[0, 1] = nan
    return torch.from_numpy(a)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def exported(function, x):
    shapes = [{0: torch.export.Dim("batch")}]
    return torch.export.export(Module(function), (x,), dynamic_shapes=shapes)


def reloaded(function, x):
    file = io.BytesIO()
    torch.export.save(exported(function, x), file)
    return torch.export.load(file).module()


def with_gradient(function, x):
    x = x.clone().requires_grad_()
    results = function(x)
    return results, torch.autograd.grad(sum((one**2).nansum() for one in results), x)


def assert_equal(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, equal_nan=True)


def memory(x):
    return np.from_dlpack(x.detach())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_opcheck(name):
    a = torch.rand(2, 3, 3, dtype=torch.float64).mT
    # No result has a NaN, which `opcheck` takes to differ from itself.
    given = dict.fromkeys(("a", "x", "x1"), a) | {"x2": torch.rand(3), "value": torch.tensor(2.0)}
    given |= {"q": torch.tensor([0.2, 0.7]), "where": torch.ones(3, dtype=torch.bool)}
    given |= {"labels": torch.tensor([0, 1, 1]), "num_labels": 2, "index": torch.tensor([1])}
    given |= {"axis": [2], "window": 2, "min_count": 1, "size": [1, 1, 3]}
    given |= {"b": torch.rand(3, dtype=torch.float64), "alpha": torch.rand(3)}

    def check(operator, tracked=(), **options):
        args, kwargs = [], {}
        for argument in operator._schema.arguments:
            x = given.get(argument.name)
            x = x.clone().requires_grad_() if argument.name in tracked else x
            if not argument.kwarg_only:
                args.append(x)
            elif x is not None:
                kwargs[argument.name] = x
        if name in ("move_corr", "move_exp_nanvar", "move_exp_nanstd"):  # One value gives NaN.
            options = {"test_utils": ("test_faketensor", "test_autograd_registration")}
        torch.library.opcheck(operator, args, kwargs, **options)
        results = operator(*args, **kwargs)
        results = results if isinstance(results, tuple) else (results,)
        # `opcheck` does not see what tensors share by way of NumPy.
        inputs = [memory(x) for x in args if isinstance(x, torch.Tensor)]
        assert not any(np.may_share_memory(memory(x), y) for x in results for y in inputs)
        assert all(x.untyped_storage().nbytes() == x.nbytes for x in results)
        return results

    targets = OPERATIONS[name].differentiable
    results = check(getattr(torch.ops.nanstats, name).default, targets)
    given |= zip(Pullback.COTANGENTS, map(torch.ones_like, results), strict=False)
    for target in targets:  # Their compilation was part of the check above.
        backward = getattr(getattr(torch.ops.nanstats, f"{name}_backward"), target)
        check(backward, test_utils=("test_schema", "test_faketensor"))


def test_schemas_only_gain_options():
    """Saved programs depend on each line of the file. Add the lines of new operators to it."""

    def described(schema):
        found = [
            (x.kwarg_only, x.name, str(x.real_type), x.default_value) for x in schema.arguments
        ]
        return [x for x in found if not x[0]], [x for x in found if x[0]], len(schema.returns)

    from nanstats._dispatch.torch_operators import _OPERATORS

    lines = (STORED / "torch_schemas.txt").read_text().splitlines()
    assert {f"nanstats::{name}" for name in _OPERATORS} == {x.partition("(")[0] for x in lines}
    for line in lines:
        pinned = torch._C.parse_schema(line)
        overloads = getattr(torch.ops.nanstats, pinned.name.removeprefix("nanstats::"))
        schema = getattr(overloads, pinned.overload_name or "default")._schema
        (required, options, results), now = described(pinned), described(schema)
        assert (required, results) == (now[0], now[2]), line
        assert [option for option in options if option not in now[1]] == [], line


def smooth(x):
    """With each rule for a shape, and a gradient."""
    shown = x[0] != 7
    return (
        nanstats.nanquantile(x, [0.2, 0.7], 1, where=shown),
        nanstats.nanmad(x, scale="normal", keepdims=True),
        nanstats.move_mean(x, 6, 1),
        nanstats.fmax(x[:, :1], x[0], where=shown),
        nanstats.index_fill(x, [0, -1], 1, 2.5),
        nanstats.group_nansum(x, shown.long(), num_labels=3),
        nanstats.slogdet(x[:, None, 2:3])[1],
    )


def test_one_compilation_serves_all_shapes():
    torch.compiler.reset()
    compiled = torch.compile(smooth, backend="aot_eager", fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in [(4, 5), (2, 9), (6, 6), (30, 4)]:
            x = holed(*shape)
            assert_equal(with_gradient(compiled, x), with_gradient(smooth, x))


def test_an_exported_program_takes_any_batch_and_keeps_the_gradient():
    module = reloaded(smooth, holed(4, 5))
    for x in (holed(1, 5), holed(9, 5)):
        assert_equal(with_gradient(module, x), with_gradient(smooth, x))


def test_what_else_an_exported_module_does():
    def function(x):
        return nanstats.nanquantile(x, 0.3, 1) * nanstats.nancount(x, 1)

    x = holed(4, 5)
    module = exported(function, x).module()
    assert_equal(torch.vmap(module)(x.expand(2, 4, 5)), function(x).expand(2, 4))
    gradient = torch.func.grad(lambda x, f: f(x).sum())
    assert_equal(gradient(x, module), gradient(x, function))
    (first,) = torch.autograd.grad(module(x.requires_grad_()).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        first.sum().backward()
    with pytest.raises(RuntimeError, match="has none"):
        torch.ops.nanstats.nanmedian_filter(x, [1, 3])


def assorted(x):
    wide = torch.full_like(x, 2**63 - 2, dtype=torch.int64)
    return (
        nanstats.nanquantile(x, 0.3, (1,), where=np.ma.array(SHOWN, mask=~SHOWN[::-1])),
        nanstats.nanquantile(x, [[0.3], [1]], 1),
        nanstats.nanquantile(x, np.array([0.3]), 1, weights=range(5), method="inverted_cdf"),
        nanstats.nancount(wide, nodata=2**63 - 1),
        nanstats.nancount(wide.to(torch.uint64), nodata=2**64 - 1),
        nanstats.nanmax(x, (), initial=np.float16(1), nodata=10**30),
        nanstats.nansum(x, np.int64(1), torch.float64, keepdims=None),
        nanstats.nanvar(x, 1, "f2", ddof=1, mean=0.5),
        nanstats.fmin(0.5, x),
        nanstats.fmin(np.float64(0.5), x),
        nanstats.index_fill(x, [], 0, 1),
        nanstats.move_median(x, 10**30, 1),
        nanstats.nanmedian_filter(x, 3, mode="constant", cval=2),
        nanstats.group_nanmedian(x, [0, 2, 2, nan, 1]),
        nanstats.sigma_clipped_stats(x, sigma=1, maxiters=None),
    )


@pytest.mark.parametrize("record", [reloaded, torch.jit.trace, lambda f, x: make_fx(f)(x)])
def test_arguments_keep_their_meaning(record):
    def function(x):  # `jit.trace` takes no named tuple.
        *others, stats = assorted(x)
        return *others, stats if record is reloaded else tuple(stats)

    x = holed(4, 5)
    assert_equal(record(function, x)(2 * x), function(2 * x))


def test_clipping_under_vmap_knows_that_it_has_no_axis():
    x, options = torch.tensor([[3.0, 9, 9, 0, 6, 3, 5]]), {"sigma": 1.5, "stdfunc": "mad_std"}
    mapped = torch.vmap(lambda row: nanstats.sigma_clip(row, **options))
    along = torch.vmap(lambda row: nanstats.sigma_clip(row, axis=0, **options))
    assert make_fx(mapped)(x)(x)[0, 3].isnan()
    assert make_fx(along)(x)(x)[0, 3] == 0


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: nanstats.quantile(x, 1.5), ValueError, "in the range"),
        (lambda x: nanstats.median(x, "rows"), TypeError, "axis must be"),
        (lambda x: nanstats.median(x, where=x[0, :3] > 0), ValueError, "does not broadcast"),
        (lambda x: nanstats.group_nansum(x, x[0].long()), ValueError, "num_labels must be given"),
        (lambda x: nanstats.fmax(x, np.ma.array(SHOWN, mask=SHOWN)), TypeError, "masked entries"),
    ],
)
def test_bad_arguments_are_refused_in_the_export(function, error, message):
    with pytest.raises(error, match=message):
        exported(function, holed(4, 5))


def test_each_run_checks_its_own_lengths():
    module = exported(lambda x: nanstats.index_fill(x, [3], 0, 1), holed(4, 5)).module()
    with pytest.raises(IndexError, match="out of bounds"):
        module(holed(3, 5))


LOAD = """
import sys, nanstats
assert "torch" not in sys.modules
import nanstats.torch, numpy, torch
x = torch.from_numpy(numpy.load("x.npy")).requires_grad_()
results = torch.export.load(sys.argv[1]).module()(x)
sum(result.sum() for result in results).backward()
numpy.savez("found.npz", *(result.detach().numpy() for result in results), x.grad.numpy())
"""


@pytest.mark.large
@pytest.mark.skipif(torch.__version__ < "2.13", reason="PyTorch 2.13 saved it")
def test_a_program_of_an_earlier_release_loads_in_a_new_process(tmp_path):
    """Never save it again. For `x` of shape (batch, 5), it returns:

    nanquantile(x, [0.0, 0.5], 1, where=SHOWN, nodata=-999)
    nanmean(fmax(x, 0.0), (1,), torch.float64, keepdims=True)
    """
    program = STORED / "torch_program.pt2"
    with zipfile.ZipFile(program) as archive:
        assert not any(b".py" in archive.read(name) for name in archive.namelist())
    x = np.float32([[7, nan, 1, 3, 9], [-999, 4, -2, 8, 5], [6, 2, nan, 1, -999]])
    np.save(tmp_path / "x.npy", x)
    subprocess.run([sys.executable, "-c", LOAD, program], cwd=tmp_path, check=True)
    with np.load(tmp_path / "found.npz") as found:
        quantiles, means, gradient = found.values()
    kept = np.where(SHOWN & (x != -999), x, nan)
    expected = np.nanquantile(kept, [0.0, 0.5], 1).astype(np.float32)
    np.testing.assert_array_equal(quantiles, expected, strict=True)
    np.testing.assert_allclose(means, np.fmax(x, 0).mean(1, float, keepdims=True), strict=True)
    distance = abs(kept - expected[..., None])
    is_selected = distance == np.nanmin(distance, -1, keepdims=True)
    shares = is_selected / is_selected.sum(-1, keepdims=True)
    np.testing.assert_allclose(gradient, shares.sum(0) + (x > 0) / 5, 1e-6)
