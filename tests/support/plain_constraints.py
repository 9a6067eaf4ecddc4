"""Whether a full board keeps a constraint, in the plainest Python. Shares no code with sudokuq."""

from collections import Counter
from itertools import pairwise
from math import ceil, isqrt


def holds(constraint, board):
    size = isqrt(len(board))
    digits, bulb = (
        [board[row * size + column] for row, column in constraint.get(key, [])]
        for key in ("cells", "bulb")
    )
    value, distinct = constraint.get("value"), len(set(digits)) == len(digits)
    match constraint["type"]:
        case "cage" | "diagonal" | "region":
            kept = distinct and value in (None, sum(digits))
        case "sum":
            kept = sum(digits) == value
        case "arrow":
            kept = sum(digits) == int("".join(map(str, bulb)))
        case "sandwich":
            ends = [at for at, digit in enumerate(digits) if digit in (1, size)]
            kept = digits.count(1) == digits.count(size) == 1
            kept = kept and sum(digits[ends[0] + 1 : ends[1]]) == value
        case "thermometer" | "minimum":
            kept = all(a < b for a, b in pairwise(digits))
        case "difference":
            kept = max(digits) - min(digits) == (1 if value is None else value)
        case "ratio":
            kept = max(digits) == min(digits) * (2 if value is None else value)
        case "whisper":
            least = ceil(size / 2) if value is None else value
            kept = all(abs(a - b) >= least for a, b in pairwise(digits))
        case "maximum":
            kept = digits[0] > digits[1]
        case "palindrome" | "clone":
            kept = digits == digits[::-1]
        case "renban":
            kept = sorted(digits) == list(range(min(digits), min(digits) + len(digits)))
        case "between":
            low, high = sorted([digits[0], digits[-1]])
            kept = all(low < digit < high for digit in digits[1:-1])
        case "allowed":
            kept = set(digits) <= set(constraint["digits"])
        case "contains":
            kept = not Counter(constraint["digits"]) - Counter(digits)
    return kept != constraint.get("negate", False)


def broken(constraints, board):
    return [index for index, constraint in enumerate(constraints) if not holds(constraint, board)]
