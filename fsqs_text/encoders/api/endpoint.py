"""Where the texts go."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from fsqs.errors import FsqsError

OPENAI_URL = "https://api.openai.com/v1"

# Narrower than the standard, so that no other parser can find a different host in the same text.
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-f:.]+\])"
    r"(:(?P<port>\d{1,5}))?(?P<path>/[\w./~%:+=,-]*)?",
    re.ASCII | re.IGNORECASE,
)
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Endpoint:
    """A base URL, in a form that its different spellings share."""

    scheme: str
    host: str
    port: int
    path: str

    @classmethod
    def resolve(cls, base_url: str | None) -> Endpoint:
        """Parse `base_url` or its default. Errors never repeat it, since it may hold a secret."""
        source = "base_url"
        if base_url is None:
            source = "OPENAI_BASE_URL"
            base_url = os.environ.get(source, "").strip() or OPENAI_URL
        text = str(base_url).strip()
        if any(mark in text for mark in "@?#"):
            raise FsqsError(
                f"{source} must not hold credentials, a query or a fragment, as it is stored with the "
                "results. Put the key in an environment variable, and name that with --api-key-env."
            )
        if match := _URL.fullmatch(text):
            scheme, host = match["scheme"].lower(), match["host"].lower()
            port = int(match["port"] or _USUAL_PORTS[scheme])
            path = (match["path"] or "").rstrip("/").removesuffix("/embeddings")
            is_name = not re.fullmatch(r"[\d.]+|\[.*", host)
            if 0 < port < 2**16 and (is_name or _as_ip(host)):
                return cls(scheme, host, port, path)
        raise FsqsError(f"{source} must be an http or https address, such as http://localhost:8080/v1.")

    @property
    def address(self) -> str:
        """The host, with its port if that is unusual."""
        return self.host if self.port == _USUAL_PORTS[self.scheme] else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.address}{self.path}"

    @property
    def is_openai(self) -> bool:
        return (self.scheme, self.address) == ("https", "api.openai.com")

    @property
    def is_loopback(self) -> bool:
        ip = _as_ip(self.host)
        return ip.is_loopback if ip else self.host == "localhost"


def _as_ip(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return IPv6Address(host[1:-1]) if host.startswith("[") else ip_address(host)
    except ValueError:
        return None
