"""What this installation runs on."""

import numpy as np

from nanstats import _dispatch
from nanstats._version import __version__


def show_config() -> None:
    """Print the versions, instruction set, OpenMP support, thread count and GPU support.

    Examples
    --------
    >>> nanstats.show_config()  # doctest: +ELLIPSIS
    nanstats: ...
    NumPy: ...
    instruction set: ...
    OpenMP: ...
    threads: ...
    GPU: ...
    """
    facts = {"nanstats": __version__, "NumPy": np.__version__, **_dispatch.describe_backends()}
    for name, fact in facts.items():
        print(f"{name}: {fact}")
