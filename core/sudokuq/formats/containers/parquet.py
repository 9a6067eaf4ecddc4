"""Parquet, which needs the extra `sudokuq[tables]`. Arrow's buffers are used as they are."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np

from sudokuq.formats.frame import Column, Frame, Key, Spans
from sudokuq.formats.source.archives import unreadable_as, within

MAX_ROW_GROUP_BYTES = 1 << 30
_ROWS_A_FRAME = 8192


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
