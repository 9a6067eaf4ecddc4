"""The models and errors that a program names."""

import json
import pickle
from itertools import combinations

import pytest
from redis import InvalidResponse

import sudokuq
from sudokuq import BadInputError, Constraint, Rules, Verdict, errors, validate
from sudokuq.checking import KINDS, check_stream, count_selected
from sudokuq.formats.python import stream_of
from sudokuq.ledger import failures
from sudokuq.rules.options import NO_RULES
from tests.support.boards import INVALID, SOLVED, VALID
from tests.support.feed import ONE_OF_EACH, SMALL

CAGE = {"type": "cage", "cells": ["r1c1", [0, 1]], "value": 3}


def test_every_error_is_exported_and_says_whether_to_try_again():
    def family(kind):
        return [kind, *(each for child in kind.__subclasses__() for each in family(child))]

    kinds = {k.__name__: k for k in family(errors.SudokuqError) if not k.__name__.startswith("_")}
    assert kinds.items() <= {name: getattr(sudokuq, name) for name in sudokuq.__all__}.items()
    passing = {kind.code for kind in sudokuq.SudokuqError.__subclasses__() if kind.retryable}
    assert passing == {"backlog_full", "unavailable", "timeout"}
    lasting = {n for n, k in kinds.items() if issubclass(k, errors.UnavailableError) > k.retryable}
    assert lasting == {"MisconfiguredError", "DeniedError", "WrongKindError"}


def test_a_fault_that_waiting_cannot_mend_is_not_retryable():
    untrusted = OSError("[SSL: CERTIFICATE_VERIFY_FAILED] Hostname mismatch (_ssl.c:1)")
    lasting = [
        failures.unreachable("host", untrusted),
        failures.unreachable("host", InvalidResponse()),
        failures.wrong_format("host", 99),
        failures.evicts("host", {"maxmemory": "1", "maxmemory_policy": "allkeys-lru"}),
    ]
    assert [error for error in lasting if error.retryable] == []
    assert failures.redis_full().retryable


def test_a_constraint_takes_what_its_dict_does():
    written = [CAGE, *ONE_OF_EACH]
    assert Rules(constraints=written).constraints == tuple(Constraint(**c) for c in written)
    assert not validate(SMALL, rules=Rules(constraints=[Constraint(**CAGE | {"value": 4})]))
    with pytest.raises(BadInputError, match="outside the grid"):
        Constraint(type="cage", cells=["r0c1"])
    with pytest.raises(TypeError, match="vaule"):
        Constraint(type="cage", cells=["r1c1"], vaule=3)


@pytest.mark.parametrize("rules", [None, {"constraints": [CAGE]}])
def test_violations_are_a_list_which_json_has_only_under_constraints(rules):
    verdict = validate(SMALL, rules=rules)
    again = Verdict.model_validate_json(verdict.model_dump_json())
    for same in (verdict, again, pickle.loads(pickle.dumps(verdict))):
        assert same.violations == []
        for dump in (same.model_dump(), json.loads(same.model_dump_json())):
            assert ("violations" in dump) == bool(rules)


def test_the_count_of_any_kinds_is_the_number_that_they_select():
    (block,) = check_stream(stream_of([VALID, SOLVED, SOLVED, INVALID, "?"], NO_RULES))
    for length in range(1, len(KINDS) + 1):
        for only in map(frozenset, combinations(KINDS, length)):
            assert count_selected(block.counts(), only) == len(block.select(only)), only
