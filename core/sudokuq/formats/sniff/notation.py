"""The size and the symbols of a sample. Each board has a vote, so a damaged one decides nothing."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from string import ascii_uppercase

from sudokuq.errors import BadInputError, saying
from sudokuq.formats.cells import alphabets
from sudokuq.formats.cells.alphabets import BASE_36, EMPTY_MARKS, MARKS, Alphabet, numbers, spelled
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size, resembles_board, tokens_of
from sudokuq.formats.cells.notation import DIGITS_GONE, SIZE_BY_CANDIDATES, Notation
from sudokuq.formats.cells.tokens import ROUNDED, Tokens
from sudokuq.rules.ruleset import DEFAULT_SIZE, has_boxes

# Spreadsheets keep 15 digits of a number, and write zeros for the rest.
_ZEROED_4X4 = re.compile(r"[1-4]{15}0")
_ZEROED = re.compile(r"[1-9]\d{14}0{15,}")


def detect_size(*columns: Sequence[object]) -> int:
    """The commonest in the first column that has one; 9 on a tie, and if none has."""
    sizes = ([*filter(None, map(board_size, values))] for values in columns)
    damaged = (value for values in columns for value in values if resembles_board(value))
    squares = filter(None, (SIZE_BY_CELLS.get(len(tokens_of(value))) for value in damaged))
    votes = Counter(next(filter(None, sizes), None) or filter(has_boxes, squares))
    return max(votes, key=lambda size: (votes[size], size == DEFAULT_SIZE), default=DEFAULT_SIZE)


def detect_notation(values: Sequence[object], size: int, stated: Alphabet | None) -> Notation:
    if stated and len(stated.symbols) != size:
        cause = f"{len(stated.symbols)} symbols, but the boards are {size}×{size}"
        raise saying(BadInputError(f"there are {cause}", symbols=[]), f"--symbols names {cause}")
    boards = [tokens for tokens in map(tokens_of, values) if len(tokens) == size * size]
    spellings = list(map(spelled, boards))
    symbols = stated.symbols if stated else _symbols(boards, spellings, size)
    marks = EMPTY_MARKS | _spare_mark(spellings, symbols)
    guessed = not stated and "".join(symbols).upper() == BASE_36[1 : size + 1] and size > 9
    # With neither a 0 nor the last symbol in sight, a later 0 could be either: it is refused.
    doubtful = guessed or (not stated and any("-1" in list(cells) for cells in spellings))
    if doubtful and not any("0" in cells or symbols[-1].upper() in cells for cells in spellings):
        marks -= {"0"}
    return Notation(size, alphabets.alphabet_of(symbols, marks), guessed)


def notations_from(sample: Sequence[object]) -> Callable[[int, Sequence[object]], Notation]:
    """For the boards of other sizes than the usual."""
    return lambda size, boards: detect_notation([*sample, *boards], size, None)


def _spare_mark(boards: Sequence[Sequence[str]], symbols: Sequence[str]) -> set[str]:
    """Such as the o of `53oo7oooo`, if most boards write their empty cells so."""
    digits = set(map(str.upper, symbols))
    used = [(set(cells) - digits) & MARKS for cells in boards]
    for mark in alphabets.SPARE_MARKS.intersection(set().union(*used)):
        often = sum(cells.count(mark) for cells in boards) >= len(symbols)
        if often and used.count({mark}) * 2 > sum(map(bool, used)):
            return {mark}
    return set()


def _symbols(boards: list[Tokens], spellings: list[Sequence[str]], size: int) -> tuple[str, ...]:
    marked, zeroed = ([c for c in spellings if mark in list(c)] for mark in ("-1", "0"))
    # Where -1 is empty, 0 is a digit, unless it is too common for one, or the last digit shows.
    if marked and sum(cells.count("0") <= size for cells in zeroed) * 2 > len(zeroed):
        if sum(str(size) in cells for cells in zeroed) * 2 < len(zeroed):
            return numbers(size, 0)
        if all("-1" in cells for cells in zeroed):
            raise _zero_is_unclear(numbers(size, 0), numbers(size))
    votes = Counter(filter(None, (_vote(cells, size) for cells in spellings)))
    for weak in ("from one, it seems", "unclear"):
        if len(votes) > 1:
            del votes[weak]
    winner = max(votes, key=lambda vote: (votes[vote], vote == "numbers"), default="numbers")
    if winner == "unclear":
        raise _zero_is_unclear(BASE_36[:size], BASE_36[1 : size + 1])
    if winner == "numbers" and (size < 10 or votes or str not in map(type, boards)):
        return numbers(size)
    symbols = {"letters": ascii_uppercase, "from zero": BASE_36}.get(winner, BASE_36[1:])[:size]
    text = "".join(t for tokens in boards[:20] for t in tokens if type(t) is str and len(t) == 1)
    lower = sum(map(text.count, symbols.lower())) > sum(map(text.count, symbols))
    return tuple(symbols.lower() if lower else symbols)


def _zero_is_unclear(from_zero: Sequence[str], from_one: Sequence[str]) -> BadInputError:
    ways = [str(Alphabet(from_zero)), str(Alphabet(from_one))]
    advice = f"say which with --symbols {ways[0]} or --symbols {ways[1]}"
    return BadInputError("0 could be a digit or an empty cell here", advice, symbols=ways)


def _vote(cells: Sequence[str], size: int) -> str | None:
    symbols = set(cells) - MARKS
    letters = {symbol for symbol in symbols if len(symbol) == 1 and symbol in ascii_uppercase}
    if letters and symbols.isdisjoint("123456789"):
        if size < 10:
            return "letters" if letters <= set(ascii_uppercase[:size]) else None
        if len(letters) > size // 2 or max(letters) > BASE_36[size]:
            return "letters"
    if size < 10 or any(len(symbol) == 2 and symbol.isdecimal() for symbol in symbols):
        return "numbers" if symbols else None
    zeros, last = cells.count("0"), cells.count(BASE_36[size])
    other_empties = bool(set(cells) & EMPTY_MARKS - {"0"})
    if not letters and not (size == 10 and 0 < zeros <= size):
        return None
    plentiful = zeros > size and not alphabets.zero_is_in_doubt(cells, size)
    if not zeros or last > other_empties or plentiful:
        return "from one" if zeros or last else "from one, it seems"
    return "from zero" if other_empties or zeros == size else "unclear"


def refuse_lookalikes(values: Sequence[object]) -> None:
    """Refuse a field that holds, throughout, something else than boards."""
    texts = [value.strip() for value in values if isinstance(value, str) and value.strip()]
    rounded = [text for text in texts if ROUNDED.fullmatch(text)]
    if len(texts) > 1 and all(map(_ZEROED.fullmatch, texts)):
        rounded = [text for text in texts if text[10:15] != "00000"]
    if len(texts) > 1 and all(map(_ZEROED_4X4.fullmatch, texts)):
        rounded = texts
    if len(rounded) * 2 > len(texts):
        raise BadInputError(
            f"{DIGITS_GONE} ({rounded[0][:24]}); use the original file, "
            "or import the column as text before saving"
        )
    lengths = {len(tokens_of(value)) for value in values if resembles_board(value)}
    if len(lengths) == 1 and (size := SIZE_BY_CANDIDATES.get(lengths.pop())):
        raise BadInputError(
            f"{size**3} cells in a row are the pencil marks of a {size}×{size} board, not a board; "
            "export the digits alone"
        )
