"""What a user would write instead: a loop with 27 sets."""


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
