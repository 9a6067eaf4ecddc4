import pytest

from sudokuq import validate_many
from tests.support.boards import JIGSAW, VALID, VARIANT_EXAMPLES, line, noise
from tests.support.deployment import sudokuq


@pytest.mark.parametrize(("rules", "board", "_", "words"), VARIANT_EXAMPLES)
def test_text_explains_each_kind_in_its_own_terms(service, rules, board, _, words):
    options = ["--regions", JIGSAW] if "regions" in rules else ["--variant", *rules["variants"]]
    done = service.run("submit", "--wait", board, *options)
    assert f"appears twice {words}, at (" in done.stdout
    assert done.stdout == sudokuq("check", board, *options).stdout


def test_regions_come_from_a_file_and_are_outlined(tmp_path):
    (tmp_path / "map.txt").write_text("".join(f"{JIGSAW[at:][:9]}\r\n" for at in range(0, 81, 9)))
    drawn = sudokuq("check", line("...7", "7"), "--regions", tmp_path / "map.txt").stdout
    assert drawn.splitlines()[2:6] == [
        "   ┌──────────────┬──────┬─────────┐",
        " 0 │ .  .   .  [7]│ .  . │ .  .  . │",
        "   │          ┌───┘      │         │",
        " 1 │[7] .   . │ .   .  . │ .  .  . │",
    ]


def test_waiting_jobs_with_different_rules_do_not_affect_each_other(deploy):
    deployment = deploy()
    cases = [(noise(2, filled=0.3), {"rules": rules}) for rules, *_ in VARIANT_EXAMPLES]
    cases += [(noise(2, size), {}) for size in (4, 9, 16)] + [
        (noise(2), {"givens": noise(2, seed=1)})
    ]
    jobs = [deployment.client.submit(boards, **options) for boards, options in cases * 2]
    deployment.worker()
    for job, (boards, options) in zip(jobs, cases * 2, strict=True):
        assert list(deployment.client.verdicts(job.id)) == list(validate_many(boards, **options))


def test_senseless_rules_never_reach_redis(deploy):
    deployment = deploy()
    done = deployment.run("submit", VALID, "--box", "2x4", "--size", 9)
    assert (done.returncode, "does not tile" in done.stderr, deployment.job_keys()) == (2, True, [])
