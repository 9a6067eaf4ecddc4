"""Text and times as they are printed. Commands use these before they load anything else."""

import re
from datetime import datetime
from functools import lru_cache

# Control characters, line separators and marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    spelled = _UNSAFE.sub(lambda match: repr(match[0])[1:-1], text)
    return spelled.replace("##[", "##\\x5b")  # GitHub Actions obeys this anywhere in a line.


@lru_cache(64)  # Jobs that share a call share their times.
def timestamp(moment: datetime) -> str:
    """RFC 3339 to the millisecond, for a moment in UTC."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
