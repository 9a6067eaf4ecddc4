"""What releases stored. The fixtures are never rewritten."""

import json
from base64 import b64decode, b64encode
from pathlib import Path

FOLDER = Path(__file__).parent


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def snapshot(deployment):
    admin = deployment.redis.admin
    names = admin.keys(f"{deployment.settings.namespace}*")
    return {name.decode(): _dump(admin, name) for name in names}


def _dump(admin, name):
    kind = admin.type(name).decode()
    value = {
        "string": lambda: b64encode(admin.get(name)).decode(),
        "hash": lambda: {f.decode(): b64encode(v).decode() for f, v in admin.hgetall(name).items()},
        "list": lambda: [item.decode() for item in admin.lrange(name, 0, -1)],
        "stream": lambda: [
            [at.decode(), {f.decode(): v.decode() for f, v in e.items()}]
            for at, e in admin.xrange(name)
        ],
        "zset": lambda: {m.decode(): int(s) for m, s in admin.zrange(name, 0, -1, withscores=True)},
    }[kind]()
    return kind, value


def restore(deployment, stored):
    """Into this namespace. On a cluster, one server's keys go to the first partition."""
    admin, is_tagged = deployment.redis.admin, any("{" in name for name in stored["keys"])
    base = deployment.settings.namespace if is_tagged else deployment.keys.base
    for old_name, (kind, value) in stored["keys"].items():
        name = base + old_name.removeprefix(stored["namespace"])
        if deployment.keys.tag and name in (f"{base}:small", f"{base}:bulk"):
            continue  # A cluster has its wake-ups in the hub, and a sweep sends them again.
        if kind == "string":
            admin.set(name, b64decode(value))
        elif kind == "hash":
            admin.hset(name, mapping={field: b64decode(text) for field, text in value.items()})
        elif kind == "stream":
            for at, fields in value:
                admin.xadd(name, fields, at)
        elif kind == "list":
            admin.rpush(name, *value)
        else:
            admin.zadd(name, value)
        if ttl := stored.get("ttls", {}).get(old_name):
            admin.pexpire(name, ttl)
