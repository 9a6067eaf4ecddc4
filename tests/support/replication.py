"""A master with a replica, and the two ways in which they change places."""

import secrets

import redis

from sudokuq_producer.local.stack import free_port
from tests.support.processes import Process, eventually

QUICK_SYNC = ("--repl-diskless-sync-delay", "0")


class Pair:
    def __init__(self, master, replica):
        self.master, self.replica = master, replica
        replica.admin.replicaof("127.0.0.1", master.port)
        self.wait_for_replica()

    def wait_for_replica(self):
        def linked():
            return self.replica.admin.info("replication").get("master_link_status") == "up"

        eventually(lambda: self.replica.answers() and linked(), 60)

    def swap(self):
        self.master, self.replica = self.replica, self.master

    def fail_over(self, proxy):
        """As a managed service does: the old master stays up, and keeps its connections."""
        self.wait_for_replica()
        self.master.admin.execute_command("FAILOVER")
        eventually(lambda: self.replica.admin.role()[0] == b"master")
        eventually(lambda: self.master.admin.role()[0] == b"slave")
        self.swap()
        proxy.target = self.master.port


class SentinelServer(Process):
    """One Sentinel for the pair's master, which it calls `main`."""

    def __init__(self, pair, folder, *settings, password=None, down_after_ms=2000):
        self.pair, self.port = pair, free_port()
        config = folder / f"sentinel-{secrets.token_hex(2)}.conf"
        lines = [
            *(f"port {self.port}", "bind 127.0.0.1", f"dir {folder}"),
            f"sentinel monitor main 127.0.0.1 {pair.master.port} 1",
            f"sentinel down-after-milliseconds main {down_after_ms}",
            "sentinel failover-timeout main 5000",
            *([f"requirepass {password}"] if password else []),
            *settings,
        ]
        config.write_text("\n".join(lines) + "\n")
        super().__init__([pair.master.command[0], config, "--sentinel"], config.with_suffix(".log"))
        self.url = f"sentinel://127.0.0.1:{self.port}/main/0"
        self.admin = redis.Redis("127.0.0.1", self.port, password=password, protocol=2)
        eventually(lambda: "+slave" in self.log)

    def fail_over(self):
        """A planned failover. Returns as soon as the replica is a master; so is the old one."""

        def accepted():
            try:
                return self.admin.execute_command("SENTINEL", "FAILOVER", "main")
            except redis.ResponseError:  # It has not seen the replica in good health yet.
                return False

        eventually(accepted, every=0.1)
        eventually(lambda: self.pair.replica.admin.role()[0] == b"master", every=0.005)
        self.pair.swap()
