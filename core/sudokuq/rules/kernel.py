"""The bitmask validator.

Each digit becomes a bit. Walking a unit, `seen` gathers the bits met so far, and `repeated`
those met again. One operation takes the same step in every unit at once: on an array for many
boards, and for one board on an integer with 16 bits for each unit.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.units import UnitTable

Cells = NDArray[np.uint8]
Masks = NDArray[np.unsignedinteger[Any]]
Bits = TypeVar("Bits", int, NDArray[Any])
# The two bytes of each digit's bit. An empty cell has none.
_LOW, _HIGH = (bytes((1 << d & ~1) >> shift & 255 for d in range(256)) for shift in (0, 8))


def _repeated(steps: Iterator[Bits]) -> Bits:
    seen = next(steps)
    repeated: Bits = seen & 0
    for bit in steps:
        repeated |= seen & bit
        seen |= bit
    return repeated


def repeated_digits(by_cell: Cells, table: UnitTable) -> Masks:
    """Turn (cells, boards) digits into (units, boards) masks: bit d is set where d repeats."""
    bits = np.left_shift(1, by_cell, dtype=table.mask_type)
    found = [_repeated(bits.take(step, axis=0) for step in walk) for walk in table.walks]
    masks: Masks = np.concatenate(found)
    masks &= ~table.mask_type.type(1)  # Bit 0 is the empty cell, which may repeat.
    return masks


def has_repeats(digits: bytes, table: UnitTable) -> bool:
    """For one board, where NumPy's cost for each call would be most of the work."""
    if not table.byte_walks:
        return bool(np.count_nonzero(repeated_digits(np.frombuffer(digits, np.uint8), table)))
    bits = (digits.translate(_LOW) + digits.translate(_HIGH)).ljust(256)
    for walk in table.byte_walks:
        if _repeated(map(int.from_bytes, map(bytes.translate, walk, repeat(bits)))):
            return True
    return False
