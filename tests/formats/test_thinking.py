"""Whatever a reply's thinking holds, the verdict is that of the reply without it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sudokuq import validate
from tests.formats.test_replies import DRAFT, GRID, PUZZLE, graded
from tests.support.boards import INVALID, SOLVED
from tests.support.outputs import OUTPUTS

#: What stands before the thinking, and what between it and the reply.
MARKS = [
    *((f"<{n}>", f"</{n}>") for n in ("think", "Thinking", "thought", "reasoning", "analysis")),
    ("<seed:think>", "</seed:think>"),
    ('<thinking mode="deep">', "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("[Start thinking]", "[End thinking]"),
    ("&lt;think&gt;", "&lt;/think&gt;"),
    ("<|im_start|>think\n", "<|im_start|>answer"),
    ("<|think|>", "<|end|><|content|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("Thinking...\n", "...done thinking."),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe need a grid. ", "assistantfinal"),
]
_WORDS = [GRID, DRAFT, SOLVED, INVALID, PUZZLE, GRID[:40], "Final answer:", "I give up.", "Row 1: "]
_WORDS += ["<answer>", "</answer>", "```", "\n", " ", "[", "]", "{", '"', "r1c1 should be 9", "<"]
THOUGHTS = st.lists(st.sampled_from(_WORDS) | st.text(max_size=9), max_size=9).map("".join)
REPLIES = st.sampled_from(
    [GRID, f"So:\n{DRAFT}", f"<answer>{SOLVED}</answer>", "I give up.", GRID[:-9], PUZZLE, ""]
)


def judged(reply):
    verdict = validate(reply, givens=PUZZLE, extract=True)
    return verdict.error.code if verdict.error else verdict.model_dump(exclude={"id"})


@given(st.sampled_from(MARKS), THOUGHTS, REPLIES)
def test_thinking_between_marks_changes_no_verdict(marks, thought, reply):
    opening, closing = marks
    assert judged(f"{opening}{thought}{closing}{reply}") == judged(reply)


@given(st.sampled_from([*OUTPUTS.values()]), THOUGHTS, REPLIES)
def test_thinking_in_a_part_of_its_own_changes_no_verdict(output, thought, reply):
    assert judged(output(reply, thought)) == judged(reply)


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_a_draft_never_counts_if_either_mark_is_missing(opening, closing):
    assert graded(f"{opening}{DRAFT}\n{closing}{GRID}") == "solved"
    assert graded(f"{opening}{GRID}\n{closing}I give up.") == "no_board"
    assert graded(f"{opening}{GRID}\n") == "no_board"
    assert graded(f"{GRID}\n{closing}I give up.") == "no_board"


@pytest.mark.parametrize("wrap", ['<details type="reasoning">{}</details>', "```thinking\n{}\n```"])
def test_a_block_that_is_named_for_thinking(wrap):
    assert graded(f"{wrap.format(GRID)}\nI give up.") == "no_board"
    assert graded(f"{GRID}\n{wrap.format(DRAFT)}") == "solved"


@pytest.mark.parametrize(
    "start", ["Analysis: easy.", "analysis of the rows is done.", "[Analysis]", "I think so."]
)
def test_a_word_of_that_family_is_no_mark(start):
    assert graded(f"{start}\n{GRID}") == "solved"
