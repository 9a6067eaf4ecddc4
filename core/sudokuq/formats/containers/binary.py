"""NumPy's .npy and Parquet, read a block at a time. A pickle is never loaded.

Parquet needs the extra `sudokuq[tables]`. Arrow's buffers are used as they are.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sudokuq.errors import BadInputError
from sudokuq.formats.frame import BARE, Column, Frame, Key, Spans
from sudokuq.formats.options import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, within
from sudokuq.formats.source.paths import BLOCK_BYTES, BlockFile, unreadable_as

MAX_ROW_GROUP_BYTES = 1 << 30
_ROWS_A_FRAME = 8192


class Npy(NamedTuple):
    #: Whether the whole array is one record, and not each item along its first axis.
    single: bool

    def __str__(self) -> str:
        return "a NumPy array"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        file = io.BufferedReader(BlockFile(blocks))
        shape, by_column, kind = read_header(file)
        count, *item = (1, *shape) if self.single else shape
        item_bytes = max(1, prod(item) * kind.itemsize)
        within(MAX_LINE_BYTES, item_bytes, "bytes in an item")
        if by_column:  # Each record is spread over the whole file.
            within(8 * MAX_DOCUMENT_BYTES, count * item_bytes, "bytes in an array in Fortran order")
        step = count if by_column else BLOCK_BYTES // item_bytes
        for start in range(0, count, step or 1):
            rows = min(step or 1, count - start)
            if len(data := file.read(rows * item_bytes)) < rows * item_bytes:
                raise BadInputError("the array is cut short")
            flat = np.frombuffer(data, kind)
            yield from frames_of(flat.reshape((rows, *item), order="F" if by_column else "C"))
        if file.read(1):
            raise BadInputError("more follows the array; save each array in a file of its own")


def read_header(file: io.BufferedIOBase) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    with unreadable_as("a NumPy array"):
        first = npy.read_magic(file) == (1, 0)
        header = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    if header[2].hasobject:
        raise BadInputError("the array holds pickles, which are never loaded; save numbers or text")
    return header


def frames_of(array: NDArray[Any]) -> Iterator[Frame]:
    step = 3 * BLOCK_BYTES // max(1, prod(array.shape[1:])) or 1
    for part in (array[at : at + step] for at in range(0, len(array), step)):
        column = part.reshape(len(part), -1) if part.dtype.kind in "iuf" else part.tolist()
        yield Frame(np.zeros(len(part), np.int64), {BARE: column})


class Parquet(NamedTuple):
    file: IO[bytes]

    def __str__(self) -> str:
        return "Parquet"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        with unreadable_as("Parquet"):
            from pyarrow.parquet import ParquetFile

            table = ParquetFile(
                self.file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
            for group in map(table.metadata.row_group, range(table.num_row_groups)):
                within(MAX_ROW_GROUP_BYTES, group.total_byte_size, "bytes in a row group")
            for batch in table.iter_batches(_ROWS_A_FRAME, use_threads=False):
                arrays = list(_leaves(batch.schema.names, batch.columns))
                columns: dict[Key, Column] = {at: _column(a) for at, (_, a) in enumerate(arrays)}
                yield Frame(np.zeros(len(batch), np.int64), columns, names=[n for n, _ in arrays])


def _leaves(names: Iterable[str], arrays: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """A struct's fields are columns of their own, named `a.b`."""
    for name, array in zip(names, arrays, strict=True):
        if str(array.type).startswith("struct<"):
            yield from _leaves((f"{name}.{field.name}" for field in array.type), array.flatten())
        else:
            yield name, array


def _column(array: Any) -> Column:
    from pyarrow import types

    kind = array.type
    if types.is_dictionary(kind):
        return _column(array.dictionary_decode())
    # A column that we do not need must not refuse the file, whatever Python makes of its type.
    with suppress(ArithmeticError, ValueError, NotImplementedError, KeyError, TypeError):
        if types.is_string(kind) or types.is_large_string(kind) or types.is_temporal(kind):
            _, offsets, data = (text := array.cast("large_string").fill_null("")).buffers()
            edges = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
            return Spans(data.to_pybytes(), edges[:-1], edges[1:])
        if (types.is_integer(kind) or types.is_floating(kind)) and not array.null_count:
            return np.asarray(array)
        return list(array.to_pylist())
    return [f"a value of type {kind}"] * len(array)
