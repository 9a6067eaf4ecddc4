"""A job on one line."""

import json
from typing import TYPE_CHECKING

from sudokuq.reports.escaping import harmless
from sudokuq.reports.times import timestamp

if TYPE_CHECKING:
    from sudokuq.ledger.records import JobRecord


def job_line(job: "JobRecord", as_json: bool = False) -> str:
    shown = job.as_dict()
    if as_json:
        return json.dumps(shown, default=timestamp)
    unchecked = f", {job.unchecked:,} unchecked" if job.unchecked else ""
    parts = [
        f"{job.id} {job.state}: {job.checked:,} of {job.total:,} checked, {job.valid:,} valid "
        f"({job.solved:,} solved), {job.invalid:,} invalid, {job.malformed:,} malformed{unchecked}",
        f"created {timestamp(shown['created_at'])}",
    ]
    for name in ("key", "owner", "metadata"):
        if shown[name] is not None:
            parts.append(f"{name} {json.dumps(shown[name], ensure_ascii=False)}")
    if shown["error"]:
        parts.append(shown["error"]["message"])
    return harmless("; ".join(parts))
