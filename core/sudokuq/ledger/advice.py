"""Warnings about a Redis that is set up in a way that can lose jobs."""

from sudokuq.ledger.link import Link


def redis_warnings(link: Link) -> list[str]:
    """Says nothing about what it cannot see: hosted servers often hide INFO or CONFIG."""
    text = b"\n".join(link.ask(b"INFO", part) or b"" for part in (b"memory", b"persistence"))
    info = dict(line.split(":", 1) for line in text.decode().splitlines() if ":" in line)
    warnings = []
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        warnings.append(
            f"Redis evicts keys (maxmemory-policy {policy}), so jobs can vanish; set noeviction"
        )
    if info.get("aof_enabled") == "0":
        snapshots = link.ask(b"CONFIG", b"GET", b"save")
        if snapshots == [b"save", b""]:
            warnings.append(
                "Redis persists nothing, so a restart loses every job; set appendonly yes"
            )
        elif snapshots:
            warnings.append(
                "Redis only takes snapshots, so a crash loses the latest jobs; set appendonly yes"
            )
    return warnings
