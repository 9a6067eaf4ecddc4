"""How moments are written."""

from datetime import datetime


def timestamp(moment: datetime) -> str:
    """RFC 3339 to the millisecond, for a moment in UTC."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
