"""Columns of polars, pyarrow and whatever else exports Arrow's C interface, read where they lie."""

from typing import Any

import nanoarrow
import numpy as np

from nanstats._dispatch.columns import Categorical, Column, Found, Stored, joined, unpacked, whole
from nanstats._rules.chunks import Chunk, ChunkedColumn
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


def _bits(view: Any, buffer: int) -> Array:
    """From the byte that holds the first."""
    start, end = view.offset // 8, (view.offset + view.length + 7) // 8
    return np.frombuffer(view.buffer(buffer), np.uint8, end - start, start)


def _read_chunk(chunk: Any, name: str) -> Chunk:
    dtype = np.dtype(_DTYPES[name])
    if name == "n":
        return Chunk(np.zeros(len(chunk), dtype), np.ones(len(chunk), bool))
    view = chunk.view()
    if name == "b":
        values = unpacked(_bits(view, _DATA), view.offset % 8, view.length)
    else:
        values = np.frombuffer(view.buffer(_DATA), dtype, view.length, view.offset * dtype.itemsize)
    validity = _bits(view, _VALIDITY) if view.null_count else None
    return Chunk(
        values.astype("M8[D]") if name == "tdD" else values, None, validity, view.offset % 8
    )


def _read_plain(name: str | None, chunks: list[Any]) -> Stored | None:
    if name is None:
        return None
    column = ChunkedColumn(_read_chunk(chunk, name) for chunk in chunks if len(chunk))
    if not column:
        return Column(np.empty(0, "M8[D]" if name == "tdD" else _DTYPES[name]))
    is_plain = len(column) == 1 and column[0].nulls is None and column[0].validity is None
    return Column(column[0].values) if is_plain else column


def _read_objects(chunks: list[Any]) -> Column:
    each = (item for chunk in chunks for item in nanoarrow.Array(chunk).iter_py())
    return Column(np.fromiter(each, object))


def _read_categorical(schema: Any, chunks: list[Any]) -> Categorical:
    """Each chunk has categories of its own. They are numbered as they are first met."""
    numbers: dict[Any, int] = {}
    categories, codes = [Column(np.empty(0, object))], [np.empty(0, np.int32)]
    for chunk in chunks:
        own = whole(
            _read_plain(_format(schema.dictionary), [chunk.dictionary])
            or _read_objects([chunk.dictionary])
        )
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
        indices, nulls, _ = whole(_read_plain(schema.format, [chunk]))  # type: ignore[arg-type]
        indices = indices.astype(np.intp)
        codes.append(renumbered[indices if nulls is None else np.where(nulls, -1, indices)])
    is_ordered = bool(nanoarrow.Schema(schema).dictionary_ordered)
    return Categorical(np.concatenate(codes), joined(categories[1:] or categories), is_ordered)


def _read(schema: Any, chunks: list[Any]) -> Found:
    if schema.dictionary is None:
        return _read_plain(_format(schema), chunks)
    return _read_categorical(schema, chunks)


def read_column(x: Any) -> Found:
    stream = nanoarrow.c_array_stream(x)
    return _read(stream.get_schema(), list(stream))


def read_frame(x: Any) -> list[Found]:
    stream = nanoarrow.c_array_stream(x)
    schema, batches = stream.get_schema(), list(stream)
    chunks = [[batch.child(i) for batch in batches] for i in range(schema.n_children)]
    pairs = zip(schema.children, chunks, strict=True)
    return [_read(field, own) or _read_objects(own) for field, own in pairs]
