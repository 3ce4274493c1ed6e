"""How long to wait before a retry."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from random import Random

MAX_BACKOFF = 30.0


def backoff_wait(first: float, retries_made: int) -> float:
    """Double the wait with each retry, less a random part so that concurrent requests drift apart."""
    return min(first * 2**retries_made, max(first, MAX_BACKOFF)) * Random().uniform(0.75, 1.0)


def requested_wait(headers: Mapping[str, str]) -> float:
    """Read the seconds that a reply asks for, as a number or a date. Zero if it doesn't say."""
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time() if date else float(value))
    except (ValueError, OverflowError):
        return 0.0
