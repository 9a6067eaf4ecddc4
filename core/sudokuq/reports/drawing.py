"""A board in characters, with its axes, its outlines and some cells marked."""

from collections.abc import Callable, Mapping, Sequence

from sudokuq.rules.ruleset import Cell, RuleSet

# Indexed by the arms of a junction: up 1, down 2, left 4, right 8.
_JUNCTIONS = " │││─┘┐┤─└┌├─┴┬┼"
_ASCII_JUNCTIONS = " |||-+++-+++-+++"


def draw(
    rules: RuleSet,
    texts: Sequence[str],
    marked: Mapping[Cell, str],
    highlight: Callable[[str], str] = str,
    ascii_only: bool = False,
    one_based: bool = False,
) -> list[str]:
    """Draw the cells' texts. `marked` gives two brackets for each cell that should stand out."""
    size, junctions = rules.size, _ASCII_JUNCTIONS if ascii_only else _JUNCTIONS
    width = max(len(str(size - 1 + one_based)), *map(len, texts))
    side, edges = range(size), range(size + 1)

    def area(row: int, column: int) -> object:
        if row not in side or column not in side:
            return None
        if rules.box:
            return row // rules.box[0], column // rules.box[1]
        return rules.regions and rules.regions[row * size + column]

    def wall_left(row: int, column: int) -> bool:
        return area(row, column - 1) != area(row, column)

    def wall_above(row: int, column: int) -> bool:
        return area(row - 1, column) != area(row, column)

    def junction(row: int, column: int) -> str:
        up, down = wall_left(row - 1, column), wall_left(row, column)
        left, right = wall_above(row, column - 1), wall_above(row, column)
        return junctions[up + 2 * down + 4 * left + 8 * right]

    def cell(row: int, column: int) -> str:
        text, brackets = texts[row * size + column].rjust(width), marked.get((row, column))
        return highlight(brackets[0] + text + brackets[1]) if brackets else f" {text} "

    walled = [any(wall_left(row, column) for row in side) for column in edges]

    def line(label: object, between: list[str], inside: list[str]) -> str:
        parts = zip(between, walled, [*inside, ""], strict=True)
        body = "".join(edge * shown + text for edge, shown, text in parts)
        return f"{label!s:>2} {body}".rstrip()

    lines = [line("", [" "] * (size + 1), [f" {column + one_based:>{width}} " for column in side])]
    for row in edges:
        floors = [wall_above(row, column) for column in side]
        if any(floors):
            strokes = [junctions[12 * floor] * (width + 2) for floor in floors]
            lines.append(line("", [junction(row, column) for column in edges], strokes))
        if row in side:
            walls = [junctions[3 * wall_left(row, column)] for column in edges]
            lines.append(line(row + one_based, walls, [cell(row, column) for column in side]))
    return lines
