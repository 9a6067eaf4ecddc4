"""What a user would write instead: a loop with 27 sets, and scripts around it."""

import csv
import json
import re
import sys


def is_valid(board):
    rows, columns, boxes = ([set() for _ in range(9)] for _ in range(3))
    for row in range(9):
        for column in range(9):
            digit = board[row * 9 + column]
            if digit == ".":
                continue
            box = row // 3 * 3 + column // 3
            if digit in rows[row] or digit in columns[column] or digit in boxes[box]:
                return False
            rows[row].add(digit)
            columns[column].add(digit)
            boxes[box].add(digit)
    return True


def is_valid_by_rows(board, empty):
    """The same for nine rows, be they strings or lists."""
    rows, columns, boxes = ([set() for _ in range(9)] for _ in range(3))
    for row in range(9):
        for column in range(9):
            digit = board[row][column]
            if digit == empty:
                continue
            box = row // 3 * 3 + column // 3
            if digit in rows[row] or digit in columns[column] or digit in boxes[box]:
                return False
            rows[row].add(digit)
            columns[column].add(digit)
            boxes[box].add(digit)
    return True


def is_valid_killer(board, cages):
    """For a full board. Each cage is its cells' numbers, and its sum."""
    if not is_valid(board):
        return False
    for cells, value in cages:
        digits = [int(board[at]) for at in cells]
        if sum(digits) != value or len(set(digits)) < len(digits):
            return False
    return True


def count_valid_killers(path):
    valid = 0
    with open(path, newline="") as file:
        for record in csv.DictReader(file):
            cells = {}
            for at, label in enumerate(record["cages"]):
                cells.setdefault(label, []).append(at)
            sums = map(int, record["sums"].split(","))
            cages = zip(map(cells.get, sorted(cells)), sums, strict=True)
            valid += is_valid_killer(record["solution"], cages)
    return valid


def count_valid_replies(path):
    valid, answer = 0, re.compile(r"<answer>(.*?)</answer>", re.DOTALL)
    with open(path) as file:
        for record in map(json.loads, file):
            turns = record.get("messages") or [c["message"] for c in record.get("choices", ())]
            found = answer.findall(turns[-1]["content"] if turns else record["reply"])
            board = "".join(found[-1].split()) if found else ""
            valid += len(board) == 81 and is_valid(board)
    return valid


if __name__ == "__main__":
    count = count_valid_killers if sys.argv[1].endswith(".csv") else count_valid_replies
    print(count(sys.argv[1]))
