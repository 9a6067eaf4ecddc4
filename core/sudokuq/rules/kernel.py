"""The bitmask validator.

Each digit becomes a bit. Walking a unit, `seen` gathers the bits met so far, and `repeated`
those met again. The boards are transposed first, so that one NumPy operation takes the same
step in every unit of every board at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.units import UnitTable

Cells = NDArray[np.uint8]
Masks = NDArray[np.unsignedinteger[Any]]


def repeated_digits(by_cell: Cells, table: UnitTable) -> Masks:
    """Turn (cells, boards) digits into (units, boards) masks: bit d is set where d repeats."""
    bits = np.left_shift(1, by_cell, dtype=table.mask_type)
    found = []
    for walk in table.walks:
        seen = bits.take(walk[0], axis=0)
        repeated = np.zeros(seen.shape, seen.dtype)
        for step in walk[1:]:
            bit = bits.take(step, axis=0)
            repeated |= seen & bit
            seen |= bit
        found.append(repeated)
    masks: Masks = np.concatenate(found)
    masks &= ~table.mask_type.type(1)  # Bit 0 is the empty cell, which may repeat.
    return masks
