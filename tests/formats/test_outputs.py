"""The reply is what the model wrote, wherever its API put it. An answer key never is."""

import json
import re
from itertools import product

import pytest

from sudokuq import SudokuqError, validate, validate_many
from tests.formats.test_own_rules import WRITERS, as_csv, as_jsonl, outcome
from tests.formats.test_replies import ALONE, DRAFT, GRID, PUZZLE
from tests.support.boards import INVALID, SOLVED
from tests.support.outputs import OUTPUTS, chat, chat_completion, gemini, harness, openai_batch

#: Replies, each with a thought that would get another verdict.
SAID = [(f"Here:\n{GRID}", DRAFT), ("I give up.", GRID), (f"It is {INVALID}", GRID)]
ERROR = {"error": {"message": "It timed out."}}
OUTCOMES = ["solved", "no_board", "invalid"]


def outcomes(verdicts):
    return [outcome(v if isinstance(v, dict) else v.model_dump()) for v in verdicts]


def _outcomes_or_offers(read, content):
    try:
        return outcomes(read(content, extract=True))
    except SudokuqError as refusal:
        return _offered(refusal)


def _offered(refusal):
    return re.findall("'(.*?)'", str(refusal).partition("among")[2])


@pytest.mark.parametrize("write", WRITERS[:4])
@pytest.mark.parametrize("api", OUTPUTS)
def test_each_api_in_each_container(read, api, write):
    records = [{"puzzle": PUZZLE, **OUTPUTS[api](*parts)} for parts in SAID]
    assert outcomes(read(write(records), extract=True)) == OUTCOMES


@pytest.mark.parametrize("api", OUTPUTS)
def test_an_output_alone_in_a_field_or_in_python(read, api):
    outputs = [OUTPUTS[api](*parts) for parts in SAID]
    nested = [{"puzzle": PUZZLE, "raw": output} for output in outputs]
    assert outcomes(read(as_jsonl(nested), extract=True)) == OUTCOMES
    assert outcomes(read(as_csv(nested), extract=True)) == OUTCOMES
    assert outcomes(read(json.dumps(o, indent=1), **ALONE)[0] for o in outputs) == OUTCOMES
    assert outcomes(validate_many(outputs, givens=[PUZZLE] * 3, extract=True)) == OUTCOMES
    assert outcomes(validate(o, givens=PUZZLE, extract=True) for o in outputs) == OUTCOMES


@pytest.mark.parametrize("output", [chat_completion, gemini, harness, lambda *t: {"responses": t}])
def test_several_samples_get_a_verdict_each(read, output):
    texts = [text for text, _ in SAID]
    records = [{**output(*texts[:count]), "id": count, "puzzle": PUZZLE} for count in (3, 1, 2)]
    verdicts = read(as_jsonl(records), extract=True, id_field="id")
    assert outcomes(verdicts) == [*OUTCOMES, "solved", *OUTCOMES[:2]]
    assert [(v["id"], v["line"]) for v in verdicts] == [("3", 1)] * 3 + [("1", 2)] + [("2", 3)] * 2


def test_one_verdict_cannot_stand_for_several_samples():
    verdict = validate(chat_completion(GRID, "No."), givens=PUZZLE, extract=True)
    assert "2 samples; validate_many" in verdict.error.message


@pytest.mark.parametrize("cut_short", ["<think>Row 1 needs", "Let me see", ""])
@pytest.mark.parametrize("key", ["solution", "target", "ideal"])
def test_the_answer_key_is_not_graded_when_no_reply_has_a_board(read, key, cut_short):
    plain = {"puzzle": PUZZLE, key: SOLVED, "response": cut_short}
    for record in (plain, harness(cut_short, prompt=f"Solve {PUZZLE} now.", key=SOLVED)):
        assert outcomes(read(as_jsonl([record] * 3), extract=True)) == ["no_board"] * 3


@pytest.mark.parametrize("write", WRITERS[:3])
@pytest.mark.parametrize("key", ["ideal", "answer", "label", "gt", "reference"])
@pytest.mark.sample(4, rest="slow")
def test_a_key_never_passes_for_a_reply_of_any_name(read, write, key):
    names = ["content", "text", "predict", "model_answer", "assistant", "llm"]
    for name, reply in [*product(names, ["I cannot.", f"So {INVALID}"]), ("error", "timeout")]:
        content = write([{"prompt": f"Solve {PUZZLE} now.", key: SOLVED, name: reply}] * 2)
        expected = "invalid" if INVALID in reply else "no_board"
        found = _outcomes_or_offers(read, content)
        assert found == [expected] * 2 or name in found


def test_an_empty_column_does_not_hand_over_to_the_key(read):
    content = as_csv([{"puzzle": PUZZLE, "answer": SOLVED, "prediction": ""}] * 2)
    assert outcomes(read(content, extract=True)) == ["no_board"] * 2


@pytest.mark.parametrize(
    "fields",
    [
        {"responses": [f"So {INVALID}"], "extra_info": {"answer": SOLVED, "question": PUZZLE}},
        {"solution": SOLVED, "response": {"response": INVALID, "thinking": f"Try {SOLVED}"}},
        {"doc": {"choices": [SOLVED]}, "model_response": {"text": [f"So {INVALID}"]}},
        {"answer": SOLVED, "output": chat_completion(INVALID)},
    ],
    ids=range(4),
)
def test_one_record_reads_as_many_do(read, fields):
    record = {"prompt": chat(("user", f"Solve {PUZZLE} now.")), **fields}
    for count, write in product((1, 3), (as_jsonl, lambda some: json.dumps({"results": some}))):
        assert outcomes(read(write([record] * count), extract=True)) == ["invalid"] * count


@pytest.mark.parametrize("failures", [1, 400])
@pytest.mark.parametrize("fields", [{}, {"response": None}, {"response": {"body": ERROR}}], ids=str)
def test_a_failed_request_and_a_broken_line_are_malformed(read, failures, fields):
    failed = {"custom_id": "r0", **ERROR, **fields}
    content = as_jsonl([failed] * failures + [openai_batch(GRID)]) + '{"custom_id": "r2", "resp\n'
    assert outcomes(read(content, **ALONE)) == ["no_board"] * failures + ["solved", "bad_record"]


@pytest.mark.parametrize(
    ("record", "option", "expected"),
    [
        (
            {"puzzle": PUZZLE, "response_a": f"So {SOLVED}", "response_b": f"So {INVALID}"},
            "field",
            {"response_a": "solved", "response_b": "invalid"},
        ),
        (
            {"meta": {"puzzle": PUZZLE, "clues": "9" + "." * 80}, "reply": GRID},
            "givens_field",
            {"meta.puzzle": "solved", "meta.clues": "invalid"},
        ),
    ],
)
@pytest.mark.parametrize("write", [as_jsonl, as_csv])
def test_a_refusal_offers_values_that_work(read, write, record, option, expected):
    content = write([record] * 2)
    with pytest.raises(SudokuqError, match="--" + option.replace("_", "-")) as refusal:
        read(content, extract=True)
    offered = _offered(refusal.value)
    found = {name: outcome(read(content, extract=True, **{option: name})[0]) for name in offered}
    assert found == expected


@pytest.mark.parametrize(
    "text",
    [
        f"Here it is:\n{DRAFT}\n\nMy solution:\n{GRID}\n",
        f"<answer>{INVALID}</answer>\nNext.\nAnd then.\n<answer>\n{GRID}\n</answer>",
        f"<think>Hm.</think>\nNo idea.\n\n<think>Ah.</think>\n{GRID}",
        f"Reply 1:\nToo hard.\n\nReply 2:\n{GRID}",
        f"I give up.\n\n{GRID}",
    ],
    ids=range(5),
)
def test_a_text_with_several_replies_is_refused(read, text):
    with pytest.raises(SudokuqError, match=r"several replies.*--input-format reply"):
        read(text, **ALONE)
    assert outcomes(read(text, input_format="reply", **ALONE)) == ["solved"]


def test_the_lines_of_a_texts_thinking_are_no_replies(read):
    drafts = f"Try {SOLVED}\n" * 4
    assert outcomes(read(f"<think>\n{drafts}</think>\nNo luck.", **ALONE)) == ["no_board"]


def test_a_board_has_the_size_of_its_givens(read):
    small, solved = "12..34..........", "1234341221434321"
    pairs = [(PUZZLE, SOLVED), (small, solved), (PUZZLE, solved), (small, SOLVED)]
    records = [{"messages": chat(("user", f"Solve {p}"), ("assistant", a))} for p, a in pairs]
    assert outcomes(read(as_jsonl(records), extract=True)) == ["solved"] * 2 + ["wrong_size"] * 2
