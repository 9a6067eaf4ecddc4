"""What one request may ask for, what all of them may hold together, and sharing that out."""

import asyncio

from sudokuq.errors import BacklogFullError

# Room for the most ids that one poll may name. httptools parses no longer URL.
HEAD_BYTES, URL_BYTES = 1 << 17, 65_535
# A JSON body is held whole, because its rules may come last. A file is streamed.
MAX_JSON_BYTES = 32 << 20
# Under the idle timeout of most proxies.
MAX_WAIT_SECONDS = 60
MAX_PAGE_VERDICTS = 10_000
# A badly broken 25×25 board has 50 kB of collisions, so a page is bounded in bytes too.
MAX_PAGE_BYTES = 16 << 20
MAX_INLINE_VERDICTS = 1000
# More than a person looks at. Keeping the cells of all would take 20 times the room of a verdict.
DRAWN_BOARDS = 1000
MAX_IDS_PER_POLL = MAX_PAGE_JOBS = 1000
# A page of a listing gathers jobs until it has so many bytes. A step looks at up to 1,000 jobs.
LISTING_STEPS, LISTING_BYTES = 200, 1 << 18
# A page that finds nothing to show stops after this many chunks, and gives a cursor.
MAX_PAGE_CHUNKS = 64
# A longer body is an upload. Their number bounds the temporary files.
UPLOAD_BYTES = 1 << 18
MAX_UPLOADS = 48
# How long a sender may send nothing, and a reader read nothing.
SILENCE_SECONDS = 60
# A request learns soon that the backlog is full; an upload waits longer.
ROOM_SECONDS = 2
UPLOAD_ROOM_SECONDS = 30
# Rides out a cut connection, and turns anything longer into a 503.
OUTAGE_SECONDS = 1
# Prometheus gives up after 10 s, which a frozen Redis could take.
SCRAPE_SECONDS = 3
# Thousands of requests may be waiting, and notifications do the waking.
RECHECK_SECONDS = 10

# The memory budget is split by use, so that no kind of request can keep another out.
ANSWERS_MEMORY = 128 << 20
# For connections that are idle, still in a head, refused, or have an unusually long head.
CONNECTIONS_MEMORY = 56 << 20
# What one download holds at most, which allows 64 of them.
DOWNLOAD_MEMORY = 2 << 20
# A few boards as JSON. Such a body is read on the event loop, so even junk must be quick.
SHORT_BODY_BYTES = 512
SMALL_BODIES_MEMORY = 16 << 20
# Unpacked; some 190 classic boards.
SMALL_BODY_BYTES = 1 << 14
LARGE_BODIES_MEMORY = 192 << 20
# Reading a stream of any length, if it is all junk. It also keeps the parsing threads to four.
STREAM_MEMORY = 48 << 20
# A file that the readers may hold whole is read in another process, and only one at a time.
WHOLE_FILE_MEMORY = LARGE_BODIES_MEMORY - STREAM_MEMORY
# How long a body waits for its share.
QUEUE_SECONDS = 30


class Budget:
    """For the event loop alone. A request takes its share at once, so none can deadlock."""

    def __init__(self, size: int, users: str) -> None:
        self._free, self._users = size, users
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()

    def take(self, share: int, leaving: int = 0) -> None:
        """Take the share now, if that leaves so much to others."""
        if share + leaving > self._free:
            raise self._busy()
        self._free -= share

    async def wait_for(self, share: int, seconds: float) -> None:
        """First come, first served, so that small shares cannot starve a large one."""
        if self._queue.locked() or share > self._free:
            try:
                async with asyncio.timeout(seconds), self._queue:
                    while share > self._free:
                        self._freed.clear()
                        await self._freed.wait()
            except TimeoutError:
                raise self._busy() from None
        self.take(share)

    def give_back(self, share: int) -> None:
        self._free += share
        self._freed.set()

    def _busy(self) -> BacklogFullError:
        return BacklogFullError(f"this gateway is busy with other {self._users}; try again shortly")
