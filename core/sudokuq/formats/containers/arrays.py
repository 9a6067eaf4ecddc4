"""NumPy's .npy files, read a block at a time. A pickle inside one is never loaded."""

import io
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sudokuq.errors import BadInputError
from sudokuq.formats.frame import BARE, Frame
from sudokuq.formats.options import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES
from sudokuq.formats.source.archives import BLOCK_BYTES, BlockFile, unreadable_as, within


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
