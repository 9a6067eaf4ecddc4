"""Reading a body that is a file of boards, here or in a process of its own.

Some readers hold their input whole, at a cost that cannot be told beforehand, and in calls that
stop every other thread. A process keeps both from the gateway, and gives all its memory back.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import IO, Any, NamedTuple, cast

from sudokuq.boards import Batch, BoardStream
from sudokuq.errors import BadInputError, MisconfiguredError, TooLargeError
from sudokuq.formats.files import BoardFiles
from sudokuq.formats.options import InputOptions
from sudokuq.formats.source.paths import Source, blocks_of, decompressed
from sudokuq.rules.options import JobRules, RuleOptions
from sudokuq_producer.gateway.limits import WHOLE_FILE_MEMORY

# Each would reserve far more memory than it uses, and reserved memory counts against the limit.
_FRUGAL = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
# What the reader's process reserves for Python, NumPy and Arrow before it reads anything.
_IDLE_BYTES = 96 << 20


class Order(NamedTuple):
    """How to read a body."""

    rules: RuleOptions
    options: InputOptions
    max_bytes: int
    #: So many bytes at the body's end are a file of puzzles, to be joined to the boards by id.
    givens_length: int = 0
    #: Whether the query has the job's.
    has_metadata: bool = False
    media_type: str = ""

    @property
    def may_be_a_submission(self) -> bool:
        """Any other option is for a file."""
        options = self.options
        if self.givens_length or (options.names_fields and not options.extract):
            return False
        return options.stated <= {"extract", "givens-field"}


def too_large(max_bytes: int) -> TooLargeError:
    return TooLargeError(
        f"a body has at most {max_bytes:,} bytes, also once unpacked; split the job"
    )


def unpacked(file: IO[bytes], max_bytes: int) -> Iterator[bytes]:
    file.seek(0)
    length = 0
    for block in decompressed(blocks_of(file.read)):
        length += len(block)
        if length > max_bytes:
            raise too_large(max_bytes)
        yield block


def read_here(file: IO[bytes], order: Order) -> BoardStream:
    unpacked_bytes = 0

    def charge(length: int) -> None:
        nonlocal unpacked_bytes
        unpacked_bytes += length
        if unpacked_bytes > order.max_bytes:
            raise too_large(order.max_bytes)

    length, puzzles = file.seek(0, os.SEEK_END) - order.givens_length, None
    if order.givens_length:
        source = Source("the puzzles", partial(io.BytesIO, _cut(file, length)), order.givens_length)
        puzzles = BoardFiles([source], charge=charge)
    file.seek(0)
    source = Source("the body", lambda: nullcontext(file), length)
    files = BoardFiles([source], order.options, interface="http", charge=charge, givens=puzzles)
    return files.stream(order.rules)


def _cut(file: IO[bytes], at: int) -> bytes:
    """Takes off the file's end, since a zip or a Parquet file is read from there."""
    if at < 0:
        raise BadInputError("givens_length is more than the length of the body")
    file.seek(at)
    end = file.read()
    os.ftruncate(file.fileno(), at)
    return end


@contextmanager
def read_apart(file: IO[bytes], order: Order) -> Iterator[BoardStream]:
    command = [sys.executable, "-P", "-m", __name__, pickle.dumps(tuple(order)).hex()]
    file.fileno()  # Moves a body that is still in memory to the disk.
    file.flush()
    environment = os.environ | _FRUGAL
    with subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, env=environment) as reader:
        try:
            messages = iter(partial(_next_message, cast(IO[bytes], reader.stdout)), None)
            notes: list[str] = []

            def batches() -> Iterator[Batch]:
                for message in messages:
                    if isinstance(message, Batch):
                        yield message
                    else:
                        notes.extend(message)

            yield BoardStream(JobRules.from_spec(next(messages)), batches(), notes)
        finally:
            reader.kill()


def _next_message(pipe: IO[bytes]) -> Any:
    try:
        message = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):  # Not to be retried: it may end every reader.
        raise MisconfiguredError("the body's reader was stopped, perhaps for its memory") from None
    if isinstance(message, Exception):
        raise message
    return message


def _tell_the_gateway(order: Order) -> None:
    """The rules, each batch, the notes, and then None or the refusal."""
    tell = partial(pickle.dump, file=sys.stdout.buffer)
    try:
        stream = read_here(sys.stdin.buffer, order)
        tell(stream.rules.spec)
        for batch in stream.batches:
            tell(batch)
        tell(stream.notes)
        tell(None)
    except (BadInputError, TooLargeError) as error:
        tell(error)
    except MemoryError:
        tell(TooLargeError("the body takes too much memory to read; split it, or send lines"))
    sys.stdout.buffer.flush()


def _limit_memory() -> None:
    with suppress(ImportError, ValueError, OSError):  # Only Linux enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_IDLE_BYTES + WHOLE_FILE_MEMORY,) * 2)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The gateway ends us, after its grace.
    _limit_memory()
    _tell_the_gateway(Order(*pickle.loads(bytes.fromhex(sys.argv[1]))))
