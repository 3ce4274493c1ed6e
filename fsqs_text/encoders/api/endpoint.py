"""Where the texts go."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydantic import HttpUrl, TypeAdapter, ValidationError

from fsqs.errors import FsqsError


@dataclass(frozen=True)
class Endpoint:
    """A base URL, in a form that its different spellings share."""

    scheme: str
    address: str
    """The host, with its port if that is unusual."""
    url: str

    @classmethod
    def resolve(cls, base_url: str | None) -> Self:
        """Parse `base_url` or its default. Errors never repeat it, since it may hold a secret."""
        source = "OPENAI_BASE_URL" if base_url is None else "base_url"
        if base_url is None:
            base_url = os.environ.get(source, "").strip() or "https://api.openai.com/v1"
        if any(mark in base_url for mark in "@?#"):
            raise FsqsError(
                f"{source} must not hold credentials, a query or a fragment, as it is stored with the "
                "results. Put the key in an environment variable, and name that with --api-key-env."
            )
        with suppress(ValidationError):
            # Strictly, so that no other parser can find a different host in the same text.
            url = str(TypeAdapter(HttpUrl).validate_python(base_url.strip(), strict=True))
            scheme, _, address, _ = url.split("/", 3)
            if ".." not in address:
                return cls(scheme[:-1], address, re.sub(r"(?<!/)/embeddings$", "", url.rstrip("/")))
        raise FsqsError(f"{source} must be an http or https address, such as http://localhost:8080/v1.")

    @property
    def is_openai(self) -> bool:
        return (self.scheme, self.address) == ("https", "api.openai.com")

    @property
    def is_loopback(self) -> bool:
        return bool(re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", self.address))
