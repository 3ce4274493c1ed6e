"""Getting one batch's vectors: the only layer that retries."""

from __future__ import annotations

import logging
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from fsqs.encoding.encoder import Encoded
from fsqs.errors import FsqsError
from fsqs_text.encoders.api.batches import Input
from fsqs_text.encoders.api.failures import Failure, Kind, explain
from fsqs_text.encoders.api.replies import BadReplyError, read_items, read_vectors
from fsqs_text.encoders.api.waits import backoff_wait

if TYPE_CHECKING:
    from fsqs_text.encoders.api.connection import Connection
    from fsqs_text.encoders.api.encoder import ApiEncoder

log = logging.getLogger(__name__)

FEW_RETRIES = 2


class Sender:
    """Sends batches from several threads, and remembers what it has learned of the server."""

    def __init__(self, settings: ApiEncoder, connection: Connection) -> None:
        self.stopped = Event()
        """Once set, no request is started or retried."""
        self.replies = 0
        """How many good replies have come."""
        self._settings = settings
        self._connection = connection
        self._host = connection.endpoint.address
        self._lock = Lock()
        self._base64 = True
        self._width: int | None = None
        self._reported: set[int | None] = set()

    def send(self, batch: list[Input]) -> Encoded | None:
        """Return the batch's vectors, or None if it must be split or sending has stopped."""
        retries_made, replies_seen = 0, self.replies
        while not self.stopped.is_set():
            outcome = self._connection.post(self._body(batch))
            if isinstance(outcome, bytes):
                return self._read(outcome, batch)
            # An unexplained refusal may be over the format or the size: both are cheap to rule out.
            unexplained = outcome.kind is Kind.REFUSED and outcome.status in (400, 422)
            if outcome.kind is Kind.ENCODING or (unexplained and self._base64 and not self.replies):
                self._base64 = False
                continue
            if len(batch) > 1 and (outcome.kind is Kind.TOO_LARGE or (unexplained and outcome.status == 422)):
                return None
            if outcome.status == 429 and self.replies > replies_seen:
                # Other requests are getting through the rate limit, so this one's turn will come.
                retries_made, replies_seen = 0, self.replies
            if retries_made >= self._retries_allowed(outcome):
                connection = self._connection
                raise explain(outcome, connection.endpoint, connection.key, self._settings.model, batch[0])
            self._pause(outcome, retries_made)
            retries_made += 1
        return None

    def _body(self, batch: list[Input]) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._settings.model, "input": [item.text for item in batch]}
        if self._base64:
            body["encoding_format"] = "base64"
        if self._settings.dimensions is not None:
            body["dimensions"] = self._settings.dimensions
        return body

    def _retries_allowed(self, failure: Failure) -> int:
        # A server that never answered is probably not there, and a request that timed out may be charged.
        if failure.kind is Kind.TIMEOUT or (failure.kind is Kind.UNREACHABLE and not self.replies):
            return min(self._settings.retries, FEW_RETRIES)
        return self._settings.retries if failure.may_pass else 0

    def _pause(self, failure: Failure, retries_made: int) -> None:
        if failure.retry_after > self._settings.max_wait:
            raise FsqsError(
                f"{self._host} asks for a wait of {failure.retry_after:,.0f} seconds ({failure}). "
                f"Run again after that, or raise max_wait from {self._settings.max_wait:g}."
            )
        seconds = max(failure.retry_after, backoff_wait(self._settings.backoff, retries_made))
        with self._lock:
            if failure.status not in self._reported:
                self._reported.add(failure.status)
                log.warning("A request to %s failed (%s). Retrying in %.2f s.", self._host, failure, seconds)
        self.stopped.wait(seconds)

    def _read(self, content: bytes, batch: list[Input]) -> Encoded:
        items = read_items(content)
        if items is None:
            raise FsqsError(
                f"{self._host} sent something other than embeddings: {self._connection.quote(content)!r}. "
                "Check --base-url, which usually ends in /v1, and any proxy or sign-in page on the way."
            )
        try:
            vectors = read_vectors(items, len(batch))
        except BadReplyError as error:
            raise FsqsError(
                f"{self._host} sent {error}. That reply was discarded. "
                f"Check that the server runs {self._settings.model!r} as an embedding model."
            ) from None
        self._accept(vectors.shape[1])
        return Encoded([item.position for item in batch], vectors, [item.truncated for item in batch])

    def _accept(self, width: int) -> None:
        if self._settings.dimensions not in (None, width):
            raise FsqsError(
                f"{self._host} sent vectors of width {width}, though dimensions={self._settings.dimensions}. "
                "This server or model ignores that setting: leave it out."
            )
        with self._lock:
            if self._width not in (None, width):
                raise FsqsError(
                    f"{self._host} sent vectors of width {self._width}, then of width {width}. "
                    "Check that one model answers at this address."
                )
            self._width = width
            self.replies += 1
