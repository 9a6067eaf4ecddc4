"""Exactly one board, for `validate` in this process and through the queue."""

from sudokuq.boards import BoardStream, Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.python import stream_of
from sudokuq.formats.python.values import Board, one_board
from sudokuq.formats.replies import final_board
from sudokuq.formats.replies.shapes import are_bare_texts
from sudokuq.rules.options import RuleOptions


def stream_of_one(
    board: Board, rules: RuleOptions, givens: Board | None, extract: bool, givens_field: str | None
) -> BoardStream:
    """What is no board, or a reply with none, becomes a malformed one."""
    if not extract:
        return one_board(board, rules, givens)
    try:
        if givens is not None and are_bare_texts([board]):  # A reward function waits for this.
            stream = one_board(final_board(board), rules, givens)
        else:
            puzzles = None if givens is None else [givens]
            stream = stream_of([board], rules, puzzles, None, True, givens_field)
        stream.batches = list(stream.batches)
        if (count := sum(map(len, stream.batches))) > 1:
            raise BadInputError(f"these are {count} samples; validate_many grades each")
    except BadInputError as error:  # Such as a 5×5. If the rules are at fault, it raises again.
        return one_board(Fault("bad_record", str(error)), rules, givens)
    return stream
