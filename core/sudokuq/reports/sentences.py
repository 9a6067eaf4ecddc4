"""What is wrong with a board, in words."""

from sudokuq.reports.findings import Change, Judged, Repeat, Symbols
from sudokuq.reports.violations import cell_name, counted, counted_from_one, listed, times
from sudokuq.rules.options import NO_GIVENS

_MOVES = {"anti-knight": "a knight's move apart", "anti-king": "a king's move apart"}
_NOUNS = {"windoku": "in window {}", "disjoint": "at position {} of its boxes"}
_DIAGONALS = ("on the diagonal from the top left", "on the diagonal from the top right")


def explain(board: Judged, one_based: bool, option: str = "--ignore") -> tuple[str, list[str]]:
    """Its status, and why. `option` is how the reader waives a rule that was not checked."""
    if fault := board.fault:
        # A message about a board's rules counts as the rules themselves do.
        about_cells = one_based and fault.code in ("bad_symbol", "bad_shape")
        return "malformed", [counted_from_one(fault.message) if about_cells else fault.message]
    if finding := board.finding:
        sentences = [
            *(explain_repeat(found, one_based) for found in finding.repeats),
            *(explain_change(change, board.symbols) for change in finding.changes),
            *(breach.message for breach in finding.breaches),
        ]
        return "invalid", list(map(counted_from_one, sentences)) if one_based else sentences
    if names := board.outcomes.own.unchecked:
        return "unchecked", [explain_unchecked(names, option)]
    empty = board.empty_cells
    return "valid", [f"valid, with {counted(empty, 'empty cell')}" if empty else "valid and solved"]


def explain_repeat(found: Repeat, in_full: bool = False) -> str:
    start = f"{found.symbol or found.digit} appears {times(len(found.cells))}"
    kind, number = found.unit, found.unit_index
    if kind == "row" and not in_full:
        return f"{start} in row {number}, at columns {listed(str(c) for _, c in found.cells)}"
    if kind == "column" and not in_full:
        return f"{start} in column {number}, at rows {listed(str(r) for r, _ in found.cells)}"
    if number is None:
        where = _MOVES.get(kind, f"against the {kind} rule")
    elif kind == "diagonal":
        where = _DIAGONALS[number]
    else:
        where = _NOUNS.get(kind, f"in {kind} {{}}").format(number)
    return f"{start} {where}, at {listed(map(cell_name, found.cells))}"


def explain_change(change: Change, symbols: Symbols) -> str:
    def written(digit: int) -> str:
        return symbols[digit - 1] if symbols else str(digit)

    fate = f"changed to {written(change.found)}" if change.found else "emptied"
    return f"the given {written(change.given)} at {cell_name(change.cell)} was {fate}"


def explain_unchecked(names: tuple[str, ...], option: str) -> str:
    said = f"{listed(map(repr, names))} could not be checked"
    if NO_GIVENS in names:
        return f"{said}, as no puzzle came with the reply; give it, or waive it with {option}"
    return f"{said}; name what is no rule with {option}"
