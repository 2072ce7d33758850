"""Columns of polars, pyarrow and whatever else exports Arrow's C interface, read where they lie."""

from typing import Any

import nanoarrow
import numpy as np

from nanstats._dispatch.columns import Categorical, Column, joined
from nanstats._rules.space import Array

_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# By Arrow's format string, less the time zone.
_DTYPES = {
    **{"c": "i1", "s": "i2", "i": "i4", "l": "i8", "C": "u1", "S": "u2", "I": "u4", "L": "u8"},
    **{"e": "f2", "f": "f4", "g": "f8"},
    **{f"ts{letter}": f"M8[{unit}]" for letter, unit in _TIME_UNITS.items()},
    **{f"tD{letter}": f"m8[{unit}]" for letter, unit in _TIME_UNITS.items()},
    "tdm": "M8[ms]",
    "tdD": "i4",
    "b": "?",
    "n": "f8",
}
_VALIDITY, _DATA = 0, 1


def _format(schema: Any) -> str | None:
    """None if NumPy has no dtype for it."""
    name: str = schema.format.partition(":")[0]
    is_extension = schema.metadata is not None and b"ARROW:extension:name" in schema.metadata
    return name if name in _DTYPES and not is_extension else None


def _bits(view: Any, buffer: int, is_inverted: bool) -> Array:
    packed = np.frombuffer(view.buffer(buffer), np.uint8)[view.offset // 8 :]
    start = view.offset % 8
    packed = packed[: (start + view.length + 7) // 8]
    bits = np.unpackbits(~packed if is_inverted else packed, bitorder="little")
    return bits[start : start + view.length].view(bool)


def _read_chunk(chunk: Any, name: str) -> Column:
    if name == "n" or not len(chunk):
        return Column(np.zeros(len(chunk), _DTYPES[name]), np.ones(len(chunk), bool))
    view = chunk.view()
    nulls = _bits(view, _VALIDITY, is_inverted=True) if view.null_count else None
    if name == "b":
        return Column(_bits(view, _DATA, is_inverted=False), nulls)
    values = np.frombuffer(view.buffer(_DATA), _DTYPES[name])
    return Column(values[view.offset : view.offset + view.length], nulls)


def _read_plain(schema: Any, chunks: list[Any]) -> Column | None:
    if (name := _format(schema)) is None:
        return None
    column = joined([_read_chunk(chunk, name) for chunk in chunks or [[]]])
    return column._replace(values=column.values.astype("M8[D]")) if name == "tdD" else column


def _read_categorical(schema: Any, chunks: list[Any]) -> Categorical:
    """Each chunk has categories of its own. They are numbered as they are first met."""
    numbers: dict[Any, int] = {}
    categories, codes = [Column(np.empty(0, object))], [np.empty(0, np.int32)]
    for chunk in chunks:
        own = _read_plain(schema.dictionary, [chunk.dictionary])
        if own is None:
            own = Column(np.fromiter(nanoarrow.Array(chunk.dictionary).iter_py(), object))
        keys = own.values.tolist()
        renumbered, new = np.full(len(keys) + 1, -1, np.int32), []
        for i, key in enumerate(keys):
            if key is None or (own.nulls is not None and own.nulls[i]):
                continue
            if key not in numbers:
                numbers[key] = len(numbers)
                new.append(i)
            renumbered[i] = numbers[key]
        categories.append(Column(own.values[new]))
        indices, nulls, _ = _read_chunk(chunk, schema.format)
        indices = indices.astype(np.intp)
        codes.append(renumbered[indices if nulls is None else np.where(nulls, -1, indices)])
    is_ordered = bool(nanoarrow.Schema(schema).dictionary_ordered)
    return Categorical(np.concatenate(codes), joined(categories[1:] or categories), is_ordered)


def _read(schema: Any, chunks: list[Any]) -> Column | Categorical | None:
    reader = _read_plain if schema.dictionary is None else _read_categorical
    return reader(schema, chunks)


def read_column(x: Any) -> Column | Categorical | None:
    """None if NumPy has no dtype for it."""
    stream = nanoarrow.c_array_stream(x)
    return _read(stream.get_schema(), list(stream))


def read_frame(x: Any) -> list[Column | Categorical | None]:
    stream = nanoarrow.c_array_stream(x)
    schema, batches = stream.get_schema(), list(stream)
    return [
        _read(field, [batch.child(i) for batch in batches])
        for i, field in enumerate(schema.children)
    ]
