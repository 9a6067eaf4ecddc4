"""The rules in deploy/alerts.yaml, as Prometheus's own tool judges them."""

import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from sudokuq.settings import Settings
from tests.support.processes import ROOT, run

ALERTS = ROOT / "deploy/alerts.yaml"
(RULES,) = (group["rules"] for group in yaml.safe_load(ALERTS.read_text())["groups"])
LIMIT = Settings().max_backlog_bytes
ERRORS = 'sudokuq_http_requests_total{method="GET",route="/v1/jobs/{id}",status="503"}'
PROBES = 'sudokuq_http_requests_total{method="GET",route="/",status="200"}'
FAILED = 'sudokuq_jobs_total{state="failed"}'
BEHIND = 'sudokuq_notifier_behind_seconds{name="a"}'
EXPIRED = 'sudokuq_notifier_expired{name="a"}'
#: A value a minute, for an hour, in promtool's notation. The service is busy, has had short trouble
#: of every kind that should pass unseen, and still counts the losses of an earlier day.
HEALTHY = {
    "sudokuq_redis_up{}": "1x9 0 1x49",
    ERRORS.replace("503", "200"): "0+100x60",
    ERRORS.replace("503", "404"): "0+20x60",
    ERRORS: "0+2x60",
    PROBES: "0+1000x60",
    "sudokuq_workers{}": "2x9 0 2x49",
    "sudokuq_oldest_wait_seconds{}": "50x9 90x2 50x47",
    "sudokuq_backlog_bytes{}": f"{LIMIT // 2}x9 {LIMIT}x9 {LIMIT // 2}x40",
    FAILED: "3x60",
    FAILED.replace("failed", "done"): "0+100x60",
    "sudokuq_chunks_resent_total{}": "0x9 2x50",
    BEHIND: "200x60",
    EXPIRED: "4x60",
    "redis_memory_used_bytes{}": "55x60",
    "redis_memory_max_bytes{}": "100x29 0x30",
}
#: What differs in a service that raises this alert, and no other.
TROUBLES = {
    "SudokuqNoGateway": dict.fromkeys(HEALTHY, "stale"),
    "SudokuqRedisAway": dict.fromkeys(HEALTHY, "stale") | {"sudokuq_redis_up{}": "0x60"},
    "SudokuqServerErrors": {ERRORS: "0+10x60"},
    "SudokuqNoWorker": {"sudokuq_workers{}": "0x60"},
    "SudokuqWorkWaits": {"sudokuq_oldest_wait_seconds{}": "70x60"},
    "SudokuqBacklogFull": {"sudokuq_backlog_bytes{}": f"{LIMIT * 74 // 100}x60"},
    "SudokuqJobsFailed": {FAILED: "3x29 4x30"},
    "SudokuqChunksResent": {"sudokuq_chunks_resent_total{}": "0+1x60"},
    "SudokuqNotifierBehind": {BEHIND: "0+60x60"},
    "SudokuqWebhooksLost": {EXPIRED: "4x29 5x30"},
    "SudokuqRedisMemory": {"redis_memory_used_bytes{}": "65x60"},
}


def assert_serves_what_the_alerts_read(metrics):
    """With the labels that the rules select by, and that the tests here feed them."""
    samples = [s for family in text_string_to_metric_families(metrics) for s in family.samples]
    served = {(sample.name, *sorted(sample.labels)) for sample in samples}
    fed = {tuple(re.findall(r"^\w+|\w+(?==)", series)) for series in HEALTHY}
    named = set(re.findall(r"sudokuq_\w+", ALERTS.read_text()))
    assert {name for name, *_ in served & fed} == named
    labels = [sample.labels for sample in samples]
    assert {"state": "failed"} in labels
    assert {"method": "GET", "route": "/v1/jobs/{id}", "status": "200"} in labels


def case(name, series, firing):
    """Two gateways report the series. The redis_exporter beside them reports its own."""
    fed = [
        {"series": name.replace("{", f'{{job="j",instance="{at}",', 1), "values": values}
        for name, values in series.items()
        for at in ("one", "two")[: 1 + name.startswith("sudokuq")]
    ]
    ever = 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))'
    expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in firing]
    check = {"expr": ever, "eval_time": "1h", "exp_samples": expected}
    return {"name": name, "interval": "1m", "input_series": fed, "promql_expr_test": [check]}


@pytest.mark.slow
def test_each_alert_fires_once_on_its_own_trouble_and_on_no_other(program, tmp_path):
    assert list(TROUBLES) == [rule["alert"] for rule in RULES]
    cases = [case(alert, HEALTHY | series, [alert]) for alert, series in TROUBLES.items()]
    tests = {"rule_files": [str(ALERTS)], "tests": [case("healthy", HEALTHY, []), *cases]}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    for verb, file in [("check", ALERTS), ("test", tmp_path / "tests.yaml")]:
        done = run(program("promtool"), verb, "rules", file)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_manual_names_every_alert():
    named = re.findall(r"`(Sudokuq\w+)`", (ROOT / "docs/guides/production.md").read_text())
    assert named == [rule["alert"] for rule in RULES]
