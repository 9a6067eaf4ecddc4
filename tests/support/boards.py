"""Boards to test and measure with."""

import numpy as np

from tests.support.reference import default_box


def line(*rows):
    """A 9×9 board from its first rows."""
    return "".join(row.ljust(9, ".") for row in rows).ljust(81, ".")


def collision(unit, unit_index, digit, *cells):
    return {"unit": unit, "unit_index": unit_index, "digit": digit, "cells": list(map(list, cells))}


#: Each board with its collisions, written out by hand.
EXAMPLES = [
    (line("53..7", "6", ".98"), []),
    (line("53", "6", "", "", "", "5"), [collision("column", 0, 5, (0, 0), (5, 0))]),
    (line("53", "..5"), [collision("box", 0, 5, (0, 0), (1, 2))]),
    (line(*("." * at + str(at + 1) for at in range(9))), []),
    (line("44"), [collision("row", 0, 4, (0, 0), (0, 1)), collision("box", 0, 4, (0, 0), (0, 1))]),
    (line("7", "7"), [collision(unit, 0, 7, (0, 0), (1, 0)) for unit in ("column", "box")]),
]
VALID, INVALID = EXAMPLES[0][0], EXAMPLES[1][0]
SOLVED = "".join(
    str((row * 3 + row // 3 + column) % 9 + 1) for row in range(9) for column in range(9)
)

JIGSAW = "AAAABBCCCAAABBBCCCAABBBBCCCDDDEEEFFFDDDEEEFFFDDDEEEFFFGGGHHHIIIGGGHHHIIIGGGHHHIII"
#: Rules, a board that is valid without them, its collision with them, and the words for it.
VARIANT_EXAMPLES = [
    (
        {"variants": ["diagonal"]},
        line("........5", "", "", "", "....5"),
        collision("diagonal", 1, 5, (0, 8), (4, 4)),
        "on the diagonal from the top right",
    ),
    (
        {"variants": ["windoku"]},
        line("", ".....2", "", ".......2"),
        collision("windoku", 1, 2, (1, 5), (3, 7)),
        "in window 1",
    ),
    (
        {"variants": ["disjoint"]},
        line(".3", "", "", "....3"),
        collision("disjoint", 1, 3, (0, 1), (3, 4)),
        "at position 1 of its boxes",
    ),
    (
        {"variants": ["anti-knight"]},
        line("..4", "....4"),
        collision("anti-knight", None, 4, (0, 2), (1, 4)),
        "a knight's move apart",
    ),
    (
        {"variants": ["anti-king"]},
        line("..6", "...6"),
        collision("anti-king", None, 6, (0, 2), (1, 3)),
        "a king's move apart",
    ),
    (
        {"regions": JIGSAW},
        line("...7", "7"),
        collision("region", 0, 7, (0, 3), (1, 0)),
        "in region 0",
    ),
]


def generate(count, size=9, filled=0.45, broken=0.07, seed=0):
    """(count, cells) digits: puzzles, of which the share `broken` have a repeat put in."""
    random = np.random.default_rng(seed)
    height, width = default_box(size)
    row, column = np.divmod(np.arange(size * size), size)
    pattern = (row % height * width + row // height + column) % size
    digits = random.permuted(np.tile(np.arange(1, size + 1, dtype=np.uint8), (count, 1)), axis=1)
    solutions = np.ascontiguousarray(digits[:, pattern])
    boards = solutions * (random.random(solutions.shape, np.float32) < filled)
    which = np.flatnonzero(random.random(count) < broken)
    row, first = random.integers(0, size, (2, len(which)))
    second = (first + random.integers(1, size, len(which))) % size
    digit = solutions[which, row * size + first]
    boards[which, row * size + first] = boards[which, row * size + second] = digit
    return boards


def noise(count, size=9, filled=1.0, seed=0):
    """Random digits, which collide nearly everywhere."""
    random = np.random.default_rng(seed)
    digits = random.integers(1, size + 1, (count, size * size), dtype=np.uint8)
    return digits * (random.random(digits.shape, np.float32) < filled)


def as_text(boards):
    """A board a line, as bytes."""
    symbols = np.frombuffer(b".123456789ABCDEFGHIJKLMNOP", np.uint8)
    return np.hstack([symbols[boards], np.full((len(boards), 1), 10, np.uint8)]).tobytes()


def as_lines(boards):
    return as_text(boards).decode().split()
