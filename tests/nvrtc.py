"""Compiles the CUDA kernels as CuPy would. That takes no GPU and no driver."""

from typing import NamedTuple

from cuda.bindings import nvrtc

VERSION = nvrtc.nvrtcVersion()[1:]
CUPYS_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")


class Compiled(NamedTuple):
    ptx: str
    log: str


def _text(program, get_size, get):
    text = bytes(get_size(program)[1])
    get(program, text)
    return text.decode().rstrip("\0")


def compile_for(architecture, code, options):
    options = [*options, *CUPYS_OPTIONS, f"-arch={architecture}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    ptx = _text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    nvrtc.nvrtcDestroyProgram(program)
    return Compiled(ptx, log)
