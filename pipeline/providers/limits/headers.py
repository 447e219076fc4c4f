"""What a response's headers say about the quota."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from pipeline.providers.response import Limits

_SECONDS_IN = {"h": 3600, "ms": 0.001, "m": 60, "s": 1}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s)")


def openai_limits(headers: Mapping[str, str], *, request_limit_is_daily: bool) -> Limits | None:
    requests = None if request_limit_is_daily else headers.get("x-ratelimit-limit-requests")
    tokens = headers.get("x-ratelimit-limit-tokens")
    return _limits(  # Mistral names the minute.
        requests or headers.get("x-ratelimit-limit-req-minute"),
        tokens or headers.get("x-ratelimit-limit-tokens-minute"),
    )


def anthropic_limits(headers: Mapping[str, str]) -> Limits | None:
    inputs = headers.get("anthropic-ratelimit-input-tokens-limit")
    outputs = headers.get("anthropic-ratelimit-output-tokens-limit")
    # Beside the other two, `tokens` only repeats whichever limit is tightest at the moment.
    tokens = None if inputs else headers.get("anthropic-ratelimit-tokens-limit")
    return _limits(headers.get("anthropic-ratelimit-requests-limit"), tokens, inputs, outputs)


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    hint = headers.get("retry-after", "")
    if (seconds := _number(hint)) is not None:
        return seconds
    if (moment := _http_date(hint)) is None:
        return None
    # The server's own clock counts where it tells the time, since ours may be off.
    now = _http_date(headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (moment - now).total_seconds())


def reset_in(headers: Mapping[str, str]) -> float | None:
    """Seconds until the quotas that are used up are whole again."""
    waits = [
        duration_seconds(headers.get(f"x-ratelimit-reset-{quota}", ""))
        for quota in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{quota}") == "0"
    ]
    return max(filter(None, waits), default=None)


def duration_seconds(text: str) -> float | None:
    """Read a duration such as `6m0s` or `20ms`."""
    parts = _DURATION_PART.findall(text)
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts) if parts else None


@lru_cache(maxsize=64)
def _limits(*values: str | None) -> Limits | None:
    limits = Limits(*(_number(value) or None for value in values))
    return limits if any(limits) else None


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
