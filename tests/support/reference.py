"""The rules once more, in the plainest Python. Shares no code with sudokuq."""

from functools import lru_cache
from itertools import combinations
from math import isqrt

ORDER = ["diagonal", "windoku", "disjoint", "anti-knight", "anti-king"]


def default_box(size):
    return next((r, size // r) for r in range(isqrt(size), 0, -1) if size % r == 0)


@lru_cache(8)
def units(size, box=None, variants=(), regions=None):
    """[(kind, [(unit_index, cells), ...]), ...] in reporting order."""
    height, width = box or default_box(size)
    cells = [(r, c) for r in range(size) for c in range(size)]

    def grouped(number_of, count=size):
        return [(n, [cell for cell in cells if number_of(*cell) == n]) for n in range(count)]

    def apart(*steps):
        return [
            (None, [a, b])
            for a, b in combinations(cells, 2)
            if (abs(a[0] - b[0]), abs(a[1] - b[1])) in steps
        ]

    def window(r, c):
        return None if r % 4 == 0 or c % 4 == 0 else r // 4 * 2 + c // 4

    kinds = [("row", grouped(lambda r, c: r)), ("column", grouped(lambda r, c: c))]
    if regions:
        labels = list(dict.fromkeys(regions))
        kinds.append(("region", grouped(lambda r, c: labels.index(regions[r * size + c]))))
    else:
        kinds.append(("box", grouped(lambda r, c: r // height * (size // width) + c // width)))
    extra = {
        "diagonal": lambda: [
            (0, [(r, c) for r, c in cells if r == c]),
            (1, [(r, c) for r, c in cells if r + c == size - 1]),
        ],
        "windoku": lambda: grouped(window, 4),
        "disjoint": lambda: grouped(lambda r, c: r % height * width + c % width),
        "anti-knight": lambda: apart((1, 2), (2, 1)),
        "anti-king": lambda: apart((1, 1)),
    }
    return kinds + [(name, extra[name]()) for name in ORDER if name in variants]


def verdict(board, index=0, givens=None, **rules):
    """The verdict on a flat list of digits, where 0 is empty."""
    size = isqrt(len(board))
    collisions = []
    for kind, members in units(size, **rules):
        found = []
        for number, cells in members:
            places = {}
            for r, c in cells:
                if board[r * size + c]:
                    places.setdefault(board[r * size + c], []).append([r, c])
            found += [(number, digit, at) for digit, at in places.items() if len(at) > 1]
        collisions += [
            {"unit": kind, "unit_index": number, "digit": digit, "cells": at}
            for number, digit, at in sorted(found, key=lambda f: (f[0] or 0, f[1], f[2]))
        ]
    changes = [
        {"cell": list(divmod(at, size)), "given": given, "found": board[at] or None}
        for at, given in enumerate(givens or [])
        if given and given != board[at]
    ]
    valid, filled = not collisions and not changes, len(board) - board.count(0)
    return {
        "index": index,
        "status": "valid" if valid else "invalid",
        "valid": valid,
        "solved": valid and filled == len(board),
        "filled": filled,
        "collisions": collisions,
        **({} if givens is None else {"changed_givens": changes}),
    }


def verdicts(boards, **rules):
    return [verdict(list(map(int, board)), at, **rules) for at, board in enumerate(boards)]
