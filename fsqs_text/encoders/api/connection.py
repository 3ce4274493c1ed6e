"""One request through the `openai` client, carrying only what its host is meant to have."""

from __future__ import annotations

import json
from typing import Any

import openai

from fsqs.errors import UnavailableError
from fsqs_text.encoders.api.endpoint import Endpoint
from fsqs_text.encoders.api.failures import Failure, Kind, classify
from fsqs_text.encoders.api.keys import Key
from fsqs_text.encoders.api.waits import requested_wait

CONNECT_TIMEOUT = 10.0


class Connection:
    """Posts to an endpoint, from any number of threads. It neither retries nor follows redirects."""

    def __init__(self, endpoint: Endpoint, key: Key | None, timeout: float) -> None:
        self.endpoint = endpoint
        self.key = key
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            # Given no key, the client would read OPENAI_API_KEY.
            api_key=key.secret if key else "none",
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            http_client=self._http_client(),
        )

    def _http_client(self) -> openai.DefaultHttpxClient:
        try:
            return openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks={"request": [] if self.endpoint.is_openai else [self._replace_headers]},
                # A proxy from the environment would see, in plain text, what was meant to stay here.
                trust_env=not (self.endpoint.is_loopback and self.endpoint.scheme == "http"),
            )
        except Exception as error:
            cause = type(error).__name__  # the message may hold a proxy's password
        raise UnavailableError(
            f"Can't set up a connection to {self.endpoint.address} ({cause}). Check the environment's "
            "proxy and certificate settings, such as HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        )

    def _replace_headers(self, request: Any) -> None:
        """Start afresh, since the client adds OpenAI's organisation, project and custom headers."""
        request.headers.clear()
        request.headers.update(
            {
                "Host": self.endpoint.address,
                "User-Agent": "fsqs",
                "Accept": "application/json",
                "Accept-Encoding": "gzip",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key.secret}"

    def post(self, body: dict[str, Any]) -> bytes | Failure:
        """Return the reply's body, or what went wrong.

        The client's exceptions hold the key. A failure is returned, not raised, to keep them out of the
        chain of any later exception.
        """
        try:
            return self._client.post("/embeddings", body=body, cast_to=bytes)
        except openai.APIStatusError as error:
            status, headers, content = error.status_code, error.response.headers, error.response.content
            words = self.quote(headers.get("location", "").partition("?")[0] if status < 400 else content)
            kind = Kind.QUOTA if b"insufficient_quota" in content else classify(status, words, body)
            return Failure(kind, words, status, requested_wait(headers))
        except openai.APIConnectionError as error:
            # By name, since the client's releases differ in their HTTP library.
            cause = type(error.__cause__).__name__
            if cause in ("ConnectError", "ConnectTimeout", "ProxyError"):
                return Failure(Kind.UNREACHABLE, self.quote(str(error.__cause__) or cause))
            return Failure(Kind.TIMEOUT if isinstance(error, openai.APITimeoutError) else Kind.DROPPED, cause)

    def quote(self, content: bytes | str) -> str:
        """Reduce a server's words to one short line that is safe to show."""
        text = content.decode(errors="replace") if isinstance(content, bytes) else content
        text = "".join(c if c.isprintable() else " " for c in _error_message(text)[:2000])
        return " ".join((self.key.scrub(text) if self.key else text).split())[:300]

    def close(self) -> None:
        self._client.close()


def _error_message(text: str) -> str:
    """Unwrap the message from the JSON that servers put around it."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return text
    for name in ("error", "detail", "message", "msg"):
        if isinstance(found, list) and found:
            found = found[0]
        if isinstance(found, dict) and found.get(name):
            # A validation error names the field at fault beside its message.
            found = f"{found['loc']}: {found[name]}" if "loc" in found else found[name]
    return found if isinstance(found, str) else text
