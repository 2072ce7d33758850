"""Importing this registers `torch.ops.nanstats`, which a saved program needs to be loaded."""

from nanstats._dispatch import torch_operators  # noqa: F401
