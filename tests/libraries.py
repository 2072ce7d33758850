"""Each way to hold an array and call nanstats on it, other than NumPy's."""

from functools import partial

import numpy as np
import pytest
from emulator import EmulatedDevice

from nanstats import _dispatch, gpu
from nanstats._rules import dtypes


class Holder:
    lacks = ()
    """Names of dtypes."""
    warns = has_out = True
    has_weak_lists = False
    run_time_error = ()
    """What replaces an error that depends on the data."""

    def put(self, a):
        raise NotImplementedError

    def get(self, x):
        raise NotImplementedError

    def call(self, function, *arguments, **options):
        return function(*arguments, **options)

    def shown_as(self, dtype):
        return np.dtype("f4") if dtype == "f8" and "float64" in self.lacks else dtype


class Torch(Holder):
    has_weak_lists = True

    def __init__(self, device):
        torch = pytest.importorskip("torch")
        self.torch, self.device, self.warns = torch, device, device == "cpu"

    def put(self, a):
        a = np.array(a)
        if dtypes.is_bfloat16(a.dtype):
            return self.put(a.view("i2")).view(self.torch.bfloat16)
        return self.torch.from_numpy(a).to(self.device)

    def get(self, x):
        assert type(x) is self.torch.Tensor
        assert x.device.type == self.device
        if x.dtype == self.torch.bfloat16:
            return self.get(x.view(self.torch.int16)).view(dtypes.named("bfloat16"))
        return x.cpu().numpy()


class Cupy(Holder):
    warns = False

    def __init__(self):
        import cupy

        self.cupy, self.put = cupy, cupy.asarray

    def get(self, x):
        assert type(x) is self.cupy.ndarray
        return x.get()


class Jax(Holder):
    has_out = False
    has_weak_lists = True

    def __init__(self, platform, jit):
        jax = pytest.importorskip("jax")
        self.jax, self.device, self.jit = jax, jax.devices(platform)[0], jit
        self.warns = platform == "cpu" and not jit
        self.run_time_error = () if self.warns else jax.errors.JaxRuntimeError
        if not jax.config.jax_enable_x64:
            self.lacks = ("float64", "int64", "uint64")

    def put(self, a):
        return self.jax.device_put(np.array(a), self.device)

    def get(self, x):
        assert isinstance(x, self.jax.Array)
        assert x.devices() == {self.device}
        return np.asarray(x)

    def call(self, function, *arguments, **options):
        if not self.jit:
            return function(*arguments, **options)
        given = dict(enumerate(arguments)) | options
        names = [name for name, x in given.items() if isinstance(x, self.jax.Array)]

        def traced(*arrays):
            now = given | dict(zip(names, arrays, strict=True))
            positional = [now.pop(i) for i in range(len(arguments))]
            return function(*positional, **now)

        return self.jax.jit(traced)(*(given[name] for name in names))


class Strict(Holder):
    def __init__(self, device):
        import array_api_strict as xp

        self.xp, self.device, self.warns = xp, xp.Device(device), device == "CPU_DEVICE"
        self.lacks = ("float16", "bfloat16")
        if device == "no_float64":
            self.lacks += ("float64",)

    def put(self, a):
        return self.xp.asarray(np.array(a), device=self.device)

    def get(self, x):
        assert x.device == self.device
        return np.from_dlpack(x)


def _disguised_torch(monkeypatch, has_kernels):
    """CPU tensors that take the path of CUDA tensors, with CuPy's part emulated or absent."""
    pytest.importorskip("torch")
    from nanstats._dispatch.torch_tensors import TorchTensors

    monkeypatch.setattr(_dispatch, "_libraries", {})
    monkeypatch.setattr(TorchTensors, "place_of", staticmethod(lambda x: "cuda:0"))
    monkeypatch.setattr(TorchTensors, "take_shortcut", lambda *_: None)
    monkeypatch.setattr(TorchTensors, "ordinal", lambda self: 0 if has_kernels else None)
    monkeypatch.setattr(TorchTensors, "current_stream", lambda self: 0)
    holder, device = Torch("cpu"), EmulatedDevice()
    monkeypatch.setattr(gpu, "device", lambda ordinal: device)
    holder.warns, holder.emulated = False, device
    if not has_kernels:
        holder.lacks = ("uint16", "uint32", "uint64")  # PyTorch can do little with these.
    return holder


def _jax(platform, jit, monkeypatch, *, x64=False, has_kernels=True):
    jax = pytest.importorskip("jax")
    from nanstats._dispatch import jax_arrays

    jax.config.update("jax_enable_x64", x64)
    if not has_kernels:
        jax_arrays._compiled.clear_cache()
        monkeypatch.setattr(jax_arrays, "_has_kernels", lambda platform: False)
    return Jax(platform, jit)


HOLDERS = {
    "torch": lambda _: Torch("cpu"),
    "torch emulated": partial(_disguised_torch, has_kernels=True),
    "torch generic": partial(_disguised_torch, has_kernels=False),
    "jax": partial(_jax, "cpu", False),
    "jax jit": partial(_jax, "cpu", True),
    "jax jit x64": partial(_jax, "cpu", True, x64=True),
    "jax jit generic": partial(_jax, "cpu", True, has_kernels=False),
    "strict": lambda _: Strict("CPU_DEVICE"),
    "strict no_float64": lambda _: Strict("no_float64"),
    "cupy cuda": lambda _: Cupy(),
    "torch cuda": lambda _: Torch("cuda"),
    "jax cuda": partial(_jax, "gpu", False),
    "jax jit x64 cuda": partial(_jax, "gpu", True, x64=True),
}
