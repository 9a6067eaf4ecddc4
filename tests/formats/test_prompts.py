"""A reply is checked against the puzzle in its prompt, and never passes without a puzzle."""

import json

import pytest

from sudokuq import validate, validate_many
from tests.formats.test_outputs import outcomes
from tests.formats.test_own_rules import WRITERS, as_jsonl
from tests.formats.test_replies import GRID, PUZZLE
from tests.support.boards import INVALID, SOLVED, as_lines, generate
from tests.support.outputs import chat, harness
from tests.support.replies import BLOCKS, INLINE, rows_of

#: A solution too, but of another puzzle.
OTHER = SOLVED.translate(str.maketrans("12", "21"))
OTHER_PUZZLE = OTHER[:40] + "." * 41
SPARSE = "".join(cell if at % 2 else "." for at, cell in enumerate(SOLVED))
ASK = f"Solve this 9x9 Sudoku:\n{PUZZLE}\nUse the digits 1-9."
RECORDS = {
    "fields": lambda prompt, reply: {"prompt": prompt, "response": reply},
    "chat": lambda prompt, reply: {"messages": chat(("user", prompt), ("assistant", reply))},
    "asked": lambda prompt, reply: {"input": chat(("user", prompt)), "output": reply},
    "harness": lambda prompt, reply: harness(reply, prompt=prompt),
}


def graded(*turns, **keywords):
    *prompts, reply = turns
    messages = chat(*(("user", prompt) for prompt in prompts), ("assistant", reply))
    return outcomes([validate(messages, extract=True, **keywords)])[0]


@pytest.mark.parametrize("write", WRITERS[:3])
@pytest.mark.parametrize("record", RECORDS)
def test_the_puzzle_comes_from_the_prompt(read, record, write):
    pairs = [(ASK, GRID), (ASK, f"So {OTHER}"), ("Solve the one I sent.", GRID)]
    content = write([RECORDS[record](*pair) for pair in pairs])
    assert outcomes(read(content, extract=True)) == ["solved", "invalid", ["givens"]]
    assert outcomes(read(content, extract=True, givens_field="none")) == ["solved"] * 3


@pytest.mark.parametrize("style", [*BLOCKS, *INLINE])
def test_prompts_of_one_template_each_give_their_own_puzzle(style):
    def chats(shift):
        for number, answer in enumerate(answers[shift:] + answers[:shift]):
            puzzle = [c * ((at + number) % 3 > 0) for at, c in enumerate(boards[number].tolist())]
            prompt = f"Puzzle {number}:\n{(BLOCKS | INLINE)[style](rows_of(puzzle))}\nGo on."
            yield chat(("user", prompt), ("assistant", answer))

    answers = as_lines(boards := generate(5, 9, 1, 0, seed=7))
    assert outcomes(validate_many(chats(0), extract=True)) == ["solved"] * 5
    assert outcomes(validate_many(chats(1), extract=True)) == ["invalid"] * 5


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([f"An example: {OTHER_PUZZLE}", ASK], "solved"),
        ([ASK, "Go on."], "solved"),
        ([f"Answer like {OTHER}\nor like {'.' * 81}\n{ASK}"], "solved"),
        ([f"{ASK}\nOnce more: {PUZZLE.replace('.', '0')}"], "solved"),
        ([f"First {OTHER_PUZZLE}\nand then {PUZZLE}\nGo."], ["givens"]),
        ([f"An example: {PUZZLE}\nGo.", f"Now {OTHER_PUZZLE[:-2]}\nGo."], ["givens"]),
    ],
    ids=range(6),
)
def test_which_grid_is_the_puzzle(turns, expected):
    assert graded(*turns, GRID) == expected


def test_an_example_is_neither_the_reply_nor_the_puzzle():
    example = chat(("user", ASK), ("assistant", GRID))
    unanswered = [*example, *chat(("user", f"Now {OTHER_PUZZLE}"))]
    pictured = [*example, *chat(("user", [{"type": "image_url"}]), ("assistant", GRID))]
    assert outcomes(validate_many([unanswered, pictured], extract=True)) == ["no_board", ["givens"]]


@pytest.mark.parametrize("row", ["| {} |", "{}"])
def test_a_prompt_may_leave_its_empty_cells_blank(row):
    between = "," if row == "{}" else " | "
    blank = "" if row == "{}" else " "
    rows = ([cell.replace(".", blank) for cell in cells] for cells in rows_of(SPARSE))
    prompt = "Solve it:\n" + "\n".join(row.format(between.join(cells)) for cells in rows)
    assert [graded(prompt, reply) for reply in (SOLVED, OTHER)] == ["solved", "invalid"]


def test_a_prompt_beside_a_list_of_records_bears_on_each(read):
    records = [{"puzzle": PUZZLE, "reply": GRID}] * 2
    content = json.dumps({"system_prompt": "This is Diagonal Sudoku.", "results": records})
    assert outcomes(read(content, extract=True)) == [["prompt"]] * 2


def test_the_field_of_a_prompt_can_be_named_for_the_givens(read):
    for name, record in (("messages", "chat"), ("input", "asked"), ("prompt", "fields")):
        content = as_jsonl([RECORDS[record](ASK, reply) for reply in (SOLVED, OTHER)])
        assert outcomes(read(content, extract=True, givens_field=name)) == ["solved", "invalid"]


def test_a_reply_without_givens_is_unchecked_unless_it_breaks_a_rule():
    verdicts = validate_many([GRID, INVALID, "No."], extract=True)
    assert outcomes(verdicts) == [["givens"], ["givens"], "no_board"]
    assert [v.status for v in verdicts] == ["unchecked", "invalid", "malformed"]
    assert "give it with givens= or givens_field=, or waive it with ignore=" in verdicts.notes[0]
    assert graded("Go.", GRID, ignore="givens") == "solved"


@pytest.mark.parametrize(
    "words",
    [
        "This is a Killer Sudoku.",
        "Both diagonals must hold 1-9 too.",
        "Cells a knight's move apart differ.",
        "r1c1+r1c2 = 9",
        "(0, 0), (0, 1) sum to 9",
        "Identical digits may not touch, even at corners.",
        "Digits rise along each line from its bulb.",
    ],
)
def test_a_prompt_with_further_rules_is_unchecked(words):
    assert graded(f"{words}\n{ASK}", GRID) == graded(words, ASK, GRID) == ["prompt"]
    assert graded(words, ASK, GRID, ignore="prompt") == "solved"


@pytest.mark.parametrize(
    "words",
    [
        "You are an expert. Think step by step, and do not give up even if it is hard.",
        "Each row, column and 3x3 box holds 1-9 once, so each row sums to 45.",
        "Empty cells are marked with an x or an asterisk. Write one row on each line.",
        "Solve this Sudoku. X marks an empty cell. There is no diagonal constraint.",
        "Put the answer in <answer> tags, with no additional text. Use r1c1 to name a cell.",
    ],
)
def test_a_plain_prompt_is_no_rule(words):
    assert graded(words, ASK, GRID) == "solved"


def test_the_answer_key_is_the_setters_solution(read):
    clues = "".join(a if a == b else "." for a, b in zip(SOLVED, OTHER, strict=True))
    prompt = f"A thermo Sudoku:\n{clues}\nGo."
    records = [harness(f"So {reply}", prompt=prompt, key=SOLVED) for reply in (SOLVED, OTHER)]
    assert outcomes(read(as_jsonl(records), extract=True)) == ["solved", ["prompt"]]
