"""Boards that carry rules of their own."""

from tests.support.boards import SOLVED, VALID

SMALL = "1234341221434321"
#: SMALL keeps the first, and breaks the second.
BY_TYPE = {
    "cage": ({"cells": [[0, 0], [0, 1]], "value": 3}, {"cells": [[0, 0], [0, 1]], "value": 8}),
    "sum": ({"cells": [[0, 0], [1, 2]], "value": 2}, {"cells": [[0, 0], [1, 2]], "value": 5}),
    "arrow": (
        {"bulb": [[0, 2]], "cells": [[0, 1], [0, 0]]},
        {"bulb": [[0, 3]], "cells": [[0, 2], [0, 1]]},
    ),
    "sandwich": tuple({"cells": [[0, at] for at in range(4)], "value": n} for n in (5, 2)),
    "thermometer": ({"cells": [[0, 0], [0, 1], [0, 2]]}, {"cells": [[1, 0], [1, 1], [1, 2]]}),
    "difference": ({"cells": [[0, 0], [0, 1]]}, {"cells": [[0, 0], [1, 0]]}),
    "ratio": ({"cells": [[0, 0], [0, 1]]}, {"cells": [[0, 1], [0, 2]]}),
    "whisper": ({"cells": [[0, 0], [1, 0]]}, {"cells": [[0, 0], [1, 0], [1, 1]]}),
    "palindrome": ({"cells": [[0, 2], [1, 1], [1, 0]]}, {"cells": [[0, 0], [1, 1], [2, 2]]}),
    "renban": ({"cells": [[0, 1], [0, 2], [0, 3]]}, {"cells": [[1, 1], [1, 2]]}),
    "between": ({"cells": [[0, 0], [0, 1], [0, 2]]}, {"cells": [[1, 0], [1, 1], [1, 2]]}),
    "allowed": ({"cells": [[0, 0]], "digits": [1, 3]}, {"cells": [[0, 1]], "digits": [1, 3]}),
    "contains": tuple({"cells": [[0, 0], [0, 1]], "digits": d} for d in ([1, 2], [1, 1])),
    "diagonal": ({"cells": [[0, 0], [1, 1]]}, {"cells": [[0, 0], [1, 1], [2, 2]]}),
    "region": ({"cells": [[0, 0], [1, 3]]}, {"cells": [[0, 0], [1, 2]]}),
    "clone": ({"cells": [[0, 0], [1, 2]]}, {"cells": [[0, 0], [1, 3]]}),
    "minimum": ({"cells": [[0, 0], [0, 1]]}, {"cells": [[0, 1], [0, 0]]}),
    "maximum": ({"cells": [[0, 1], [0, 0]]}, {"cells": [[0, 0], [0, 1]]}),
}
ONE_OF_EACH = [
    {
        "type": name,
        **pair[1],
        **({"cells": [[0, at] for at in range(9)]} if name == "sandwich" else {}),
    }
    for name, pair in BY_TYPE.items()
]
JOB_RULES = {"constraints": [{"type": "thermometer", "cells": [[0, 0], [0, 1]]}]}


def fpuzzle(size=4, cells=None, **keys):
    """`cells` maps (row, column) to what that cell of the grid has."""
    grid = [[dict((cells or {}).get((r, c), {})) for c in range(size)] for r in range(size)]
    return {"size": size, "grid": grid, **keys}


def link(text):
    """As lz-string compresses to base64. Each number is written with its lowest bit first."""
    codes, announced, bits, phrase = {}, set(), [], ""

    def write(number, width):
        bits.append(f"{number:0{width}b}"[::-1])

    def emit(width):
        if len(phrase) == 1 and phrase not in announced:
            announced.add(phrase)
            write(ord(phrase) > 255, width)
            write(ord(phrase), 16 if ord(phrase) > 255 else 8)
        else:
            write(codes[phrase], width)

    emitted = (
        0  # The reader's table has an entry for each phrase but the first, and each character.
    )
    for char in text:
        codes.setdefault(char, len(codes) + 3)
        if phrase + char in codes:
            phrase += char
            continue
        emit((3 + len(announced) + max(0, emitted - 1)).bit_length())
        codes[phrase + char], phrase, emitted = len(codes) + 3, char, emitted + 1
    emit((3 + len(announced) + max(0, emitted - 1)).bit_length())
    write(2, (3 + len(announced) + emitted).bit_length())
    stream = "".join(bits) + "0" * 5
    alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    packed = "".join(alphabet[int(stream[at : at + 6], 2)] for at in range(0, len(stream) - 5, 6))
    return f"https://www.f-puzzles.com/?load={packed}"


def _under(board, size, *constraints, **rules):
    return {"board": board, "rules": {"size": size, "constraints": list(constraints), **rules}}


#: One of each kind, with its status under JOB_RULES.
_FEED = [
    (SOLVED, "valid"),
    (
        {"board": VALID[::-1], "id": "é", "metadata": {"player": 7, "time": 1.5, "name": "=1"}},
        "valid",
    ),
    (_under(SMALL, 4, *({"type": name, **pair[0]} for name, pair in BY_TYPE.items())), "valid"),
    (_under(SMALL, 4, *({"type": name, **pair[1]} for name, pair in BY_TYPE.items())), "invalid"),
    (_under(SMALL, 4, variants=["non-consecutive", "diagonal"]), "invalid"),
    (_under("..1.1" + "." * 11, 4, regions="AAABACBBCCDBCDDD"), "invalid"),
    (_under("12" + "." * 23, 5, regions="AAABBAABBBCCCDDCCDDDEEEEE"), "valid"),
    ({**_under("AB" + "." * 254, 16), "givens": "C" + "." * 255}, "invalid"),
    (_under(SMALL, 4, {"type": "cage", "cells": [[0, 4]]}), "malformed"),
    (
        fpuzzle(solution=list(map(int, SMALL)), skyscraper=[{"cell": "R0C1", "value": "2"}]),
        "unchecked",
    ),
    ("?", "malformed"),
]
FEED, FEED_STATUSES = map(list, zip(*_FEED, strict=True))
