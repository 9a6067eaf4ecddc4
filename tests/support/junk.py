"""Things that are no message of ours, each of which stops or blocks a stock Celery worker."""

import json
import pickle
from base64 import b64encode


def message(body='[["x"],{},{}]', **changes):
    envelope = {
        "headers": {"id": "an-id", "task": "sudokuq.validate"},
        "body": body,
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "properties": {"delivery_tag": "tag", "delivery_info": {}},
    }
    return json.dumps(
        envelope | {name.replace("_", "-"): v for name, v in changes.items()}
    ).encode()


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        import os

        return os.mkdir, (self.path,)


def junk(canary):
    """Unpickling any of it would create the folder `canary`."""
    pickled = pickle.dumps(MakesFolder(canary))
    base64 = {"delivery_tag": "tag", "delivery_info": {}, "body_encoding": "base64"}
    return [
        b"",
        b"not JSON \xff\x1b[31m",
        b"[1, 2]",
        b"null",
        b"{}",
        b"[" * 100_000,
        b'{"headers":{"id":"nobody:0@1","task":"sudokuq.check_chunk"}}',
        pickled,
        message(
            b64encode(pickled).decode(),
            content_type="application/x-python-serialize",
            properties=base64,
        ),
        message("a", properties=base64),
        message("5"),
        message("[[" + "[" * 600 + "]" * 600 + "],{},{}]"),
        message("[]"),
        message(content_type=None),
        message(headers={"task": "sudokuq.validate"}),
        message(headers={"id": ["x"], "task": "sudokuq.validate"}),
        message(headers={"id": "x", "task": "sudokuq.validate", "eta": "soon"}),
        message(headers={"id": "x", "task": "celery.chord_unlock"}),
        message('["x",{},{}]'),
    ]
