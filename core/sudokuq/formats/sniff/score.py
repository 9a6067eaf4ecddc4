"""The one score that ranks the ways to split plain text: how much each leaves unexplained."""

from collections.abc import Sequence

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import (
    SIZE_BY_CELLS,
    board_size,
    cell_share,
    resembles_board,
    tokens_of,
)
from sudokuq.formats.frame import BARE, Aside, Container, Key, Record
from sudokuq.formats.sniff.fields import cell_spans, usual_width


def best(
    candidates: Sequence[Container], sample: bytes, size: int | None, any_symbols: bool
) -> Container:
    """Of two that explain as much, the earlier. They are listed from the plainest on."""
    if len(candidates) == 1:
        return candidates[0]
    return min(candidates, key=lambda found: _unexplained(found, sample, size, any_symbols))


def _unexplained(container: Container, sample: bytes, size: int | None, any_symbols: bool) -> float:
    """A line counts 1 if it is skipped or holds no board, and less in a damaged board."""

    def is_board(value: object) -> bool:
        found = SIZE_BY_CELLS.get(len(tokens_of(value))) if any_symbols else board_size(value)
        return bool(found) and size in (None, found)

    total = 0.0
    for frame in container.frames([sample]):
        records = list(frame.records())
        total += len(frame.skipped) + bool(frame.refusal)
        spans = _spans(records, frame.names)
        for record, height in zip(records, frame.heights or [1] * len(frame), strict=True):
            values = [*record.values(), *([record.get(at) for at in span] for span in spans)]
            if isinstance(aside := record.get(BARE), Aside):
                total += not aside.quiet
            elif not any(map(is_board, values)):
                damaged = values if BARE in record else filter(resembles_board, values)
                costs = (min(height, 2) * (0.8 - cell_share(tokens_of(v)) / 10) for v in damaged)
                total += min(costs, default=height)
    return total


def _spans(records: Sequence[Record], names: Sequence[str]) -> list[Sequence[Key]]:
    try:
        return [*cell_spans([r for r in records if BARE not in r], names)]
    except BadInputError:  # Cells, though it is not clear which. The plan will say so.
        return [range(area) for area in SIZE_BY_CELLS if area <= usual_width(records)]
