"""What is wrong with a board, in words."""

from sudokuq.boards import Fault
from sudokuq.reports.findings import Change, Finding, Repeat, Symbols
from sudokuq.reports.wording import cell_name, counted, counted_from_one, listed, times
from sudokuq.rules.options import NO_GIVENS
from sudokuq.rules.outcomes import FILLED_MASK, Outcomes

_MOVES = {"anti-knight": "a knight's move apart", "anti-king": "a king's move apart"}
_NOUNS = {"windoku": "in window {}", "disjoint": "at position {} of its boxes"}
_DIAGONALS = ("on the diagonal from the top left", "on the diagonal from the top right")


def explain_finding(
    finding: Finding[Repeat], symbols: Symbols, one_based: bool = False
) -> list[str]:
    sentences = [
        *(explain_repeat(found, one_based) for found in finding.repeats),
        *(explain_change(change, symbols) for change in finding.changes),
        *(breach.message for breach in finding.breaches),
    ]
    return list(map(counted_from_one, sentences)) if one_based else sentences


def explain_fault(fault: Fault, one_based: bool) -> str:
    """A message about a board's rules counts as the rules themselves do."""
    about_cells = one_based and fault.code in ("bad_symbol", "bad_shape")
    return counted_from_one(fault.message) if about_cells else fault.message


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


def empty_cells(outcomes: Outcomes, row: int) -> int:
    return outcomes.rules.size**2 - (int(outcomes.marks[row]) & FILLED_MASK)


def explain_valid(outcomes: Outcomes, row: int) -> str:
    empty = empty_cells(outcomes, row)
    return f"valid, with {counted(empty, 'empty cell')}" if empty else "valid and solved"


def explain_unsolved(outcomes: Outcomes, row: int) -> list[str]:
    """Why a board that breaks nothing is not solved, for callers over HTTP."""
    empty, unchecked = empty_cells(outcomes, row), outcomes.own.unchecked
    sentences = [f"no digit repeats, with {counted(empty, 'cell')} still empty"] * bool(empty)
    return [*sentences, explain_unchecked(unchecked, "?ignore=")] if unchecked else sentences


def explain_unchecked(names: tuple[str, ...], option: str = "--ignore") -> str:
    said = f"{listed(map(repr, names))} could not be checked"
    if NO_GIVENS in names:
        return f"{said}, as no puzzle came with the reply; give it, or waive it with {option}"
    return f"{said}; name what is no rule with {option}"
