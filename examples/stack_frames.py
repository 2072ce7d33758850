"""Combine a stack of frames with a median, and check and time it against NumPy."""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np

import nanstats


def simulated_stack(frames: int = 25, size: int = 800) -> np.ndarray:
    """Noisy exposures of a galaxy, with dead pixels and cosmic rays."""
    rng = np.random.default_rng(0)
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    sky = 100 + 500 * np.exp(-6 * np.hypot(x, 2 * y))
    stack = rng.normal(sky, 10, (frames, size, size)).astype(np.float32)
    stack[rng.random(stack.shape) < 0.002] = 60_000
    stack[rng.random(stack.shape) < 0.02] = np.nan
    return stack


def timed(function: Callable[..., np.ndarray], stack: np.ndarray) -> tuple[np.ndarray, float]:
    """The result, and the better of two runs: the first may have to read the file."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        result = function(stack, axis=0)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a .npy file with the frames along its first axis")
    file = parser.parse_args().file
    try:
        stack = np.lib.format.open_memmap(file, mode="r") if file else simulated_stack()
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {file} as a .npy file: {error}")
    if stack.ndim == 0 or stack.dtype.kind not in "biuf":
        parser.error(f"{file} must hold an array of real numbers")

    nanstats.show_config()
    print(f"\nstack: {stack.shape} {stack.dtype}, {np.isnan(stack).mean():.1%} missing")
    warnings.simplefilter("ignore", RuntimeWarning)  # A pixel may be missing in all frames.
    ours, our_seconds = timed(nanstats.nanmedian, stack)
    theirs, their_seconds = timed(np.nanmedian, stack)
    print(f"numpy.nanmedian:    {1000 * their_seconds:9.2f} ms")
    print(f"nanstats.nanmedian: {1000 * our_seconds:9.2f} ms ({their_seconds / our_seconds:.0f}x)")
    np.testing.assert_array_equal(ours, theirs)
    print("The results are identical.")


if __name__ == "__main__":
    main()
