"""What is particular to PyTorch and JAX, and to mixing libraries and devices."""

from functools import partial

import array_api_strict as strict
import ml_dtypes
import numpy as np
import pytest
from libraries import HOLDERS
from support import assert_same, modest, quietly, run_python

import nanstats
from nanstats._dispatch.library import NumpyArrays

jax, torch = pytest.importorskip("jax"), pytest.importorskip("torch")
jnp = jax.numpy


@pytest.fixture(autouse=True)
def default_jax():
    jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("name", ["torch", "jax", "jax jit"])
def test_cpu_arrays_are_not_copied(name, monkeypatch):
    holder, seen = HOLDERS[name](monkeypatch), []
    real = nanstats._cy.compute
    monkeypatch.setattr(
        nanstats._cy, "compute", lambda *call: seen.append(call[-1].values) or real(*call)
    )
    x = holder.put(np.ones((50, 1000), ml_dtypes.bfloat16))
    holder.get(holder.call(nanstats.nanmedian, x, 0))
    address = x.data_ptr() if name == "torch" else x.unsafe_buffer_pointer()
    assert [a.ctypes.data for a in seen] == [address]


def test_autograd_learns_that_out_was_written():
    saved = torch.ones(2)
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    nanstats.median(torch.zeros(3, 2), 0, saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize("name", ["torch", "torch emulated"])
def test_unusual_tensors(name, monkeypatch):
    HOLDERS[name](monkeypatch)
    negated = torch.tensor([1j, 2j, 5j]).conj().imag
    assert negated.is_neg()
    assert nanstats.median(negated) == -2
    out = torch.zeros(1, dtype=torch.complex64).conj().imag
    assert nanstats.median(negated, out=out).tolist() == [-2]
    assert nanstats.median(torch.arange(3.0).expand(4, 3), 0).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="share memory"):
        nanstats.median(torch.ones(2, 3), 0, torch.zeros(1).expand(3))
    assert nanstats.nanmax(torch._efficientzerotensor(999)) == 0
    with pytest.raises(TypeError, match="sparse"):
        nanstats.median(torch.ones(3).to_sparse())
    with pytest.raises(TypeError, match=r"(?i)float8"):
        nanstats.median(torch.ones(3).to(torch.float8_e5m2))


def test_a_device_without_data():
    result = nanstats.nanquantile(torch.empty(4, 5, device="meta"), [0.1, 0.2], 1)
    assert (result.device.type, result.shape, result.dtype) == ("meta", (2, 4), torch.float32)


def test_different_devices_are_both_named():
    here, there = strict.ones(3), strict.ones(3, device=strict.Device("device1"))
    meta = torch.ones(3, device="meta")
    for a, other, places in [
        (there, here, "device1.*cpu"),
        (here, there, "cpu.*device1"),
        (meta, torch.ones(3), "meta.*cpu"),
        (meta, np.ones(3), "meta.*cpu"),
        (np.ones(3), meta, "cpu.*meta"),
        (jnp.ones(3), meta, "cpu.*meta"),
    ]:
        for name in ("where", "weights", "out"):
            with pytest.raises(ValueError, match=places):
                nanstats.quantile(a, 0.5, method="inverted_cdf", **{name: other})
    with pytest.raises(ValueError, match=r"cpu.*meta"):
        nanstats.quantile(torch.ones(3), meta)
    with pytest.raises(RuntimeError, match=r"meta.*cpu"):
        nanstats.median([torch.ones(3), meta])
    assert nanstats.quantile(there, np.array([0.5])).device == there.device


def test_libraries_mix_on_the_cpu():
    makers = [np.asarray, torch.tensor, jnp.asarray, strict.asarray]
    for make in makers:
        a = make([1.0, 2.0, 4.0])
        for other in makers:
            result = nanstats.quantile(a, other([0.5]), where=other([False, True, True]))
            assert type(result) is type(a)
            assert float(result[0]) == 3


def test_other_float_types_are_refused():
    for dtype in (ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn, ml_dtypes.int4):
        with pytest.raises(TypeError, match="not supported"):
            nanstats.quantile(np.ones(3, dtype), 0.5, method="lower")


def test_jit_of_the_function_itself(rng):
    a = modest(rng, (5, 8), "f2", 0.1)
    jitted = jax.jit(nanstats.nanquantile, static_argnames="axis")
    assert_same(np.asarray(jitted(a, 0.25, axis=1)), nanstats.nanquantile(a, 0.25, 1))
    expected = nanstats.nanquantile(a, [0.25, 0.5], 1).astype(a.dtype)
    assert_same(np.asarray(jitted(a, [0.25, 0.5], axis=1)), expected)
    assert jax.jit(nanstats.median)(jnp.uint8([0, 0, 5]), nodata=0) == 5
    assert jax.jit(lambda q: nanstats.quantile(np.arange(5.0), q))(0.25) == 1
    assert jax.eval_shape(lambda x: nanstats.nanmedian(x, 0), a).shape == (8,)


def test_vmap(rng):
    a, where = modest(rng, (3, 4, 5, 6), "f4", 0.1), rng.random((3, 6)) < 0.8
    q, weights = np.float32(rng.random((3, 2))), rng.integers(1, 5, (3, 6), "i4")

    def function(a, q, where, weights):
        return quietly(
            nanstats.nanquantile, a, q, -1, None, False, "inverted_cdf", True,
            where=where, weights=weights,
        )  # fmt: skip

    given = a, q, where, weights
    for axes in [
        (0, None, None, 1),
        (0, None, 0, 1),
        (0, 0, None, 1),
        (None, None, 0, 1),
        (0,) * 4,
    ]:
        each = [
            [
                None if axis == 1 else x[i if axis == 0 else 0]
                for x, axis in zip(given, axes, strict=True)
            ]
            for i in range(3)
        ]
        mapped = [
            x if axis == 0 else one for x, axis, one in zip(given, axes, each[0], strict=True)
        ]
        ours = jax.vmap(function, [0 if axis == 0 else None for axis in axes])(*mapped)
        assert_same(np.asarray(ours), np.stack([function(*one) for one in each]))
    twice = jax.jit(jax.vmap(jax.vmap(lambda x: nanstats.nanquantile(x, [0.2, 0.7]), 1), 2))(a)
    expected = nanstats.nanquantile(a, [0.2, 0.7], (0, 3)).T
    assert_same(np.asarray(twice), expected.astype("f4"))


def test_vmap_makes_one_call(monkeypatch):
    calls, real = [], NumpyArrays.call
    monkeypatch.setattr(NumpyArrays, "call", lambda *call: calls.append(1) or real(*call))
    jax.vmap(nanstats.nanmedian)(jnp.ones((100, 7))).block_until_ready()
    assert len(calls) == 1


@pytest.mark.large
def test_jax_arrays_keep_their_devices():
    code = """
    import jax, nanstats
    jax.config.update("jax_num_cpu_devices", 2)
    a = np.arange(8, dtype="f4").reshape(4, 2)
    second = jax.device_put(a, jax.devices()[1])
    print(nanstats.nanmedian(second, 1).devices() == second.devices())
    mesh = jax.sharding.Mesh(jax.devices(), "rows")
    sharded = jax.device_put(a, jax.NamedSharding(mesh, jax.sharding.PartitionSpec("rows")))
    print(nanstats.nanmedian(sharded, 0), jax.jit(nanstats.nanmedian)(sharded))
    try:
        nanstats.nanmedian(second, where=jax.device_put(a > 0, jax.devices()[0]))
    except ValueError as error:
        print(error)
    """
    lines = ["True", "[3. 4.] 3.5", "the values are on cpu:1, but where is on cpu"]
    assert run_python(code).splitlines() == lines


def test_integers_too_wide_for_jaxs_default_mode():
    large = jnp.array([2_000_000_000] * 2)
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        nanstats.fmax(large, [2**40, 0])
    with pytest.raises(jax.errors.JaxRuntimeError, match="jax_enable_x64"):
        jax.jit(nanstats.nansum)(large).block_until_ready()


def test_scalars_on_the_host_and_the_librarys_own_dtypes():
    meta = torch.ones(2, device="meta")
    assert nanstats.fmax(meta, torch.tensor(0.0)).is_meta
    assert nanstats.fmax(torch.tensor(0.0), meta).is_meta
    assert nanstats.fmax(torch.ones(2), 1.5, dtype=torch.float64).dtype == torch.float64
    for other in (np.ma.array([9.0], mask=[1]), np.ma.masked):
        with pytest.raises(TypeError, match="masks"):
            nanstats.fmax(strict.ones(1), other)
    with pytest.raises(ValueError, match="broadcast"):
        torch.vmap(lambda x: nanstats.median(x, where=np.ones((2, 3), bool)))(torch.ones(2, 3))


def test_a_tensor_can_still_be_resized():
    for dtype in (torch.float32, torch.bfloat16):
        a, where = torch.ones(4, 4, dtype=dtype), torch.ones(4, dtype=torch.bool)
        q, index, out = torch.tensor([0.5]), torch.tensor([0]), torch.empty(4, dtype=dtype)
        nanstats.nanmedian(a)
        nanstats.nanquantile([a, a], q, where=where)
        nanstats.nanmedian(a, 0, out)
        nanstats.index_fill_(a, index, 0, 2)
        nanstats.group_nanmedian(np.ones(1), index)
        nanstats.nanmedian(a.requires_grad_()).backward()
        for x in (a.requires_grad_(False), where, q, index, out):
            assert x.resize_(1000).shape == (1000,)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_list_of_python_numbers_does_not_widen_the_result(dtype):
    calls = [
        lambda x, q: nanstats.nanquantile(x, q),
        lambda x, q: nanstats.percentile(x, [[10], [90]], where=x > 0),
        lambda x, q: nanstats.move_quantile(x, q, 2),
        lambda x, q: nanstats.group_nanquantile(x, [0, 0, 1, 1], q),
    ]
    x = torch.arange(4, dtype=getattr(torch, dtype))
    jax.config.update("jax_enable_x64", True)
    y = jnp.arange(4, dtype=dtype)
    for call in calls:
        for q in ([0.1, 0.9], (0.1, 0.9)):
            assert call(x, q).dtype == x.dtype
            assert call(y, q).dtype == jax.jit(call)(y, q).dtype == y.dtype
    assert nanstats.nanquantile(x.clone().requires_grad_(), [0.1]).dtype == x.dtype
    assert nanstats.nanquantile(x, np.array([0.1])).dtype == torch.float64
    assert nanstats.nanquantile(x.int(), [0.1]).dtype == torch.float64


@pytest.mark.parametrize("method", ["higher", "lower", "inverted_cdf"])
def test_a_traced_python_number_picks_what_it_picks_eagerly(method):
    call = partial(nanstats.quantile, method=method)
    fractions = [*(i / 100 for i in range(101)), 1 / 3, 2 / 3, 1 / 7, 0.1234]
    for n in (11, 100, 22, 10_001):
        x, expected = jnp.arange(n), np.quantile(np.arange(n), fractions, method=method).tolist()
        assert [jax.jit(call)(x, q).item() for q in fractions] == expected
        assert [call(x, jnp.asarray(q)).item() for q in fractions] == expected
    assert jax.jit(call)(x, fractions[:20]).tolist() == expected[:20]


@pytest.mark.large
def test_gradients_under_shard_map():
    code = """
    import jax, jax.numpy as jnp, nanstats
    from jax.sharding import Mesh, PartitionSpec as P
    jax.config.update("jax_num_cpu_devices", 4)

    def gradients(function, module):
        def total(w, x):
            return jax.lax.psum(jnp.sum(function(module, w, x)), "i")

        mesh = Mesh(jax.devices(), "i")
        mapped = jax.shard_map(total, mesh=mesh, in_specs=(P(), P("i")), out_specs=P())
        found = jax.jit(jax.grad(mapped, (0, 1)))(3.0, jnp.arange(8.0) ** 2)
        return [one.tolist() for one in found]

    print(gradients(lambda m, w, x: w * m.nanmedian(x), nanstats)[0])
    for function in [
        lambda m, w, x: w * m.nanmedian(x),
        lambda m, w, x: w * m.nanargmax(x) + m.nanmean(x),
        lambda m, w, x: m.fmax(w, x),
        lambda m, w, x: m.nansum(w * jnp.ones(2), where=x > 5),
        lambda m, w, x: w * jax.vmap(m.nanmax)(x[None]),
    ]:
        print(gradients(function, nanstats) == gradients(function, jnp))
    """
    assert run_python(code).split() == ["70.0", *["True"] * 5]
