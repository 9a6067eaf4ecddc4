"""Webhooks: `sudokuq notify` posts each event to one URL, at least once."""

import asyncio
import hmac
import os
import random
import re
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from typing import NamedTuple, NoReturn

import aiohttp
from yarl import URL

from sudokuq import __version__
from sudokuq.errors import BadInputError, UnavailableError
from sudokuq.ledger.events import EventRecord
from sudokuq.ledger.notifiers import Report, Room
from sudokuq.session import Session, deliveries, in_thread
from sudokuq.session.deliveries import Delivery
from sudokuq_producer.terminal import terminal

#: At once. Events that hang on every try take only half, and so leave room for new ones.
MOST_POSTS, MOST_RETRIES = 64, 32
ANSWER_SECONDS = 15
# After this, what a dead notifier held goes to another. A live one renews it every second.
LEASE_SECONDS = 4
_RENEW_SECONDS, _TICK_SECONDS = 1, 0.25
_LAST_POSTS_SECONDS = 1
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 600
# An answer's body means nothing to us. A short one is read, so that its connection can be kept.
_ANSWER_BYTES = 1 << 16
_TRIED_AGAIN = "each event is tried again until it expires"
_SECRET = "SUDOKUQ_WEBHOOK_SECRET"
# The least that Standard Webhooks allows. One signed post lets anyone search for a short one.
_SECRET_BYTES = 24
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"sudokuq/{__version__}"}


class Refusal(NamedTuple):
    cause: str
    retry_after_seconds: float = 0
    #: The receiver wants no more posts.
    is_final: bool = False

    def pause_after(self, failed_tries: int) -> float:
        """It doubles, with jitter so that the events of one outage do not all return at once."""
        pause = min(_FIRST_PAUSE_SECONDS * 2.0 ** (failed_tries - 1), _LONGEST_PAUSE_SECONDS)
        return max(pause * random.uniform(1, 1.25), self.retry_after_seconds)


class Receiver:
    """Its URL may hold a secret, so only its host is ever shown."""

    def __init__(self, url: str) -> None:
        try:
            parsed, self._written = URL(url, encoded=True), url
            self.host, port = parsed.raw_host or "", parsed.port
            if not (self.host and port and re.fullmatch("(?i)https?://[!-~]+", url)):
                raise ValueError
        except ValueError:
            raise BadInputError(
                "the URL must be http://... or https://..., with special characters percent-encoded"
            ) from None
        self._url, self._secrets = parsed.with_user(None), _secrets_from_env()
        self._headers = dict(_HEADERS)
        if parsed.user or parsed.password:  # aiohttp would send it as Latin-1.
            login = f"{parsed.user or ''}:{parsed.password or ''}".encode()
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"

    def connections(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(ANSWER_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=_ANSWER_BYTES,
            max_field_size=_ANSWER_BYTES,
        )

    def default_name(self, owner: str | None) -> str:
        host = re.sub(r"[^A-Za-z0-9.-]", "-", self.host.lower())[:60]
        return f"{host}-{sha256(repr((self._written, owner)).encode()).hexdigest()[:12]}"

    async def post(
        self, http: aiohttp.ClientSession, event: EventRecord, body: bytes
    ) -> Refusal | None:
        """Signed as Standard Webhooks prescribes. The time is the try's, so a replay shows."""
        event_id, now = event.id, str(int(time.time()))
        signed = f"{event_id}.{now}.".encode() + body
        digests = (hmac.digest(secret, signed, "sha256") for secret in self._secrets)
        headers = {"webhook-id": event_id, "webhook-timestamp": now}
        headers["webhook-signature"] = " ".join(f"v1,{b64encode(d).decode()}" for d in digests)
        if traceparent := event.job.terms.traceparent:
            headers["traceparent"] = traceparent
        send = partial(http.post, self._url, data=body, headers=headers, allow_redirects=False)
        try:
            try:
                answer = await send()
            except (aiohttp.ServerDisconnectedError, ConnectionResetError):
                answer = await send()  # A connection that was kept may just have been closed.
            async with answer:
                with suppress(aiohttp.ClientError, TimeoutError):
                    await answer.content.read(_ANSWER_BYTES)
        except TimeoutError:
            return Refusal(f"no answer in {ANSWER_SECONDS} s")
        except aiohttp.ClientError as error:  # Its text may hold the URL.
            return Refusal(getattr(error, "strerror", None) or type(error).__name__)
        if 200 <= answer.status < 300:
            return None
        pause = _seconds_in(answer.headers.get("Retry-After", ""))
        return Refusal(f"status {answer.status}", pause, answer.status == HTTPStatus.GONE)


class Notifier:
    def __init__(self, session: Session, receiver: Receiver, name: str, owner: str | None) -> None:
        self._session, self._receiver, self._name, self._owner = session, receiver, name, owner
        self._posting: dict[str, tuple[Delivery, asyncio.Task[None]]] = {}
        self._unreported: dict[str, Report] = {}
        self._renewed_at, self._expired, self._has_work = 0.0, 0, asyncio.Event()
        self._is_away = False
        #: The refusal that ends it, in words.
        self._last_words: str | None = None

    async def run(self) -> NoReturn:
        async with self._receiver.connections() as http:
            await self._take(http)  # A wrong name, or a Redis that was never there, ends this.
            terminal.notice(
                f"posting events to {self._receiver.host}, as the notifier {self._name}"
            )
            wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._has_work.set)
            deliveries.on_each_event(self._session, wake)
            while not self._last_words:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_work.wait(), _TICK_SECONDS)
                self._has_work.clear()
                try:
                    await self._take(http)
                except UnavailableError as error:
                    self._note_outage(error)
            await self._wind_up(http)
        raise UnavailableError(
            f"{self._last_words}, which asks for no more posts; the notifier {self._name} stops, "
            "and its events stay for its next start"
        )

    async def _wind_up(self, http: aiohttp.ClientSession) -> None:
        """Records what is about to be delivered, which would otherwise be posted again."""
        if posts := [post for _, post in self._posting.values()]:
            for late in (await asyncio.wait(posts, timeout=_LAST_POSTS_SECONDS))[1]:
                late.cancel()  # Its event is due again once its lease is over.
        with suppress(UnavailableError):
            await self._take(http)

    def _note_outage(self, error: UnavailableError | None) -> None:
        if self._is_away != bool(error):
            terminal.notice(f"{error}; trying again until it is back" if error else "Redis is back")
        self._is_away = bool(error)

    async def _take(self, http: aiohttp.ClientSession) -> None:
        reports, notify = list(self._unreported.values()), self._session.notify
        held, began = [delivery for delivery, _ in self._posting.values()], time.monotonic()
        renewals = []
        if began - self._renewed_at > _RENEW_SECONDS:
            renewals = [Report(event, LEASE_SECONDS, tries) for event, tries, _ in held]
        retries = sum(delivery.failed_tries > 0 for delivery in held)
        room = Room(0 if self._last_words else MOST_POSTS - len(held), MOST_RETRIES - retries)
        found, taken = await deliveries.take(
            self._session, self._name, self._owner, reports + renewals, room, LEASE_SECONDS
        )
        self._renewed_at = began if renewals else self._renewed_at
        for report in reports:
            if report not in taken.unreported and self._unreported[report.event.id] is report:
                del self._unreported[report.event.id]
        self._note_outage(taken.gap)
        if taken.expired > self._expired:
            self._expired = taken.expired
            notify(f"events that have expired undelivered: {taken.expired:,}", "see sudokuq status")
        for delivery in found:
            # Our own lease may have run out while Redis was away.
            if (event_id := delivery.event.id) not in self._posting:
                self._posting[event_id] = delivery, asyncio.create_task(self._post(http, delivery))
        if taken.more and len(self._posting) < MOST_POSTS:
            self._has_work.set()

    async def _post(self, http: aiohttp.ClientSession, delivery: Delivery) -> None:
        (event, tries, _), event_id = delivery, delivery.event.id
        try:
            make = partial(delivery.body, self._session)
            body = make() if delivery.is_quick else await in_thread(self._session.rendering, make)
            refusal = await self._receiver.post(http, event, body)
        except Exception as error:  # Such as rules that only a newer notifier can read.
            refusal = Refusal(str(error) or type(error).__name__)
        if refusal:
            host = self._receiver.host
            words = f"{host} did not take {event_id} of job {event.job.id}: {refusal.cause}"
            if refusal.is_final:
                self._last_words = words
            elif tries:  # Each event's first failure is logged, and of later ones only a few.
                self._session.notify(words, _TRIED_AGAIN)
            else:
                terminal.notice(f"{words}; {_TRIED_AGAIN}")
        del self._posting[event_id]
        pause = refusal and refusal.pause_after(tries + 1)
        self._unreported[event_id] = Report(event, pause, tries + 1)
        self._has_work.set()


def _secrets_from_env() -> list[bytes]:
    texts = os.environ.get(_SECRET, "").split() or [""]
    return [
        _secret(text, f"secret {number} of {_SECRET}" if texts[1:] else _SECRET)
        for number, text in enumerate(texts, 1)
    ]


def _secret(text: str, place: str) -> bytes:
    text = text.removeprefix("whsec_").rstrip("=")
    fault = "not base64"
    with suppress(ValueError):
        if len(secret := b64decode(text + "=" * (-len(text) % 4), validate=True)) >= _SECRET_BYTES:
            return secret
        fault = f"shorter than {_SECRET_BYTES} bytes" if text else "not set"
    raise BadInputError(
        f'{place} is {fault}; make one with: echo "whsec_$(openssl rand -base64 32)"'
    )


def _seconds_in(retry_after: str) -> float:
    if re.fullmatch(r"\s*[0-9]{1,9}\s*", retry_after):
        return int(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
