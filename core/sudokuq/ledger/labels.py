"""A chunk's labels as bytes. A first chunk with no labels stores nothing.

Header  the first board's index (8 bytes), and the lengths of the next two parts (4 each)
Lines   zlib of the differences between line numbers (8 bytes each); format 2 leaves out the 1s
        at their end
Ids     each as a JSON string and a newline
Rest    zlib of the JSON [[[position, code, message], ...], [[position, file, symbols, ...], ...]];
        format 2 adds the refused text after a message. It may add each board's metadata as text,
        or null, and then [kept names, only file]
"""

import json
import struct
import zlib

import numpy as np

from sudokuq.boards import NO_HEADING, ONE_UNLABELLED, Fault, Heading, Labels, Origin

_HEADER = struct.Struct("<QII")
_PLAIN = {0: Origin()}


def pack_labels(start: int, labels: Labels) -> bytes:
    lines = ids = rest = b""
    if labels.lines is not None:
        steps = np.diff(labels.lines, prepend=0)
        needed = np.flatnonzero(steps != 1).max(initial=0) + 1
        lines = zlib.compress(steps[:needed].astype("<i8").tobytes(), 1)
    if labels.ids is not None:
        ids = b"\n".join([*labels.ids, b""])
    if labels.faults or labels.origins != _PLAIN or labels.metadata or any(labels.heading):
        faults = [[at, *fault] for at, fault in labels.faults.items()]
        origins = [[at, file, *alphabets] for at, (file, alphabets) in labels.origins.items()]
        metadata = [text.decode() for text in labels.metadata or ()] or None
        more = [metadata, labels.heading] if metadata or any(labels.heading) else []
        rest = zlib.compress(json.dumps([faults, origins, *more]).encode(), 1)
    if not (start or lines or ids or rest):
        return b""
    return b"".join([_HEADER.pack(start, len(lines), len(ids)), lines, ids, rest])


def unpack_labels(packed: bytes, count: int) -> tuple[int, Labels]:
    """The index of the chunk's first board, and its labels."""
    if not packed:
        return 0, ONE_UNLABELLED if count == 1 else Labels(count)
    start, lines_length, ids_length = _HEADER.unpack_from(packed)
    ids_at = _HEADER.size + lines_length
    lines = None
    if lines_length:
        steps = np.frombuffer(zlib.decompress(packed[_HEADER.size : ids_at]), "<i8")
        lines = np.concatenate([steps, np.ones(max(count - len(steps), 0), np.int64)]).cumsum()
    ids = packed[ids_at : ids_at + ids_length - 1].split(b"\n") if ids_length else None
    if not (rest := packed[ids_at + ids_length :]):
        return start, Labels(count, lines, ids)
    faults, origins, *more = json.loads(zlib.decompress(rest))
    metadata, (kept, only_file) = more or (None, NO_HEADING)
    return start, Labels(
        count,
        lines,
        ids,
        {at: Fault(*fault) for at, *fault in faults},
        {at: Origin(file, tuple(map(tuple, filter(None, more)))) for at, file, *more in origins},
        metadata and [text.encode() for text in metadata],
        Heading(tuple(kept), only_file),
    )
