"""Turning an error, from the provider or the network, into a fault that is safe to store."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from urllib.parse import quote

import aiohttp

from pipeline.contract.schema.walk import Json
from pipeline.display import as_cell, clipped
from pipeline.providers.http.error_patterns import ADVICE, ERROR_PATTERNS
from pipeline.providers.http.google_token import NoToken
from pipeline.providers.limits.headers import duration_seconds, reset_in, retry_after_in
from pipeline.providers.response import ErrorPattern, Fault, Remedy
from pipeline.providers.wires.base import decode

NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
"""Timeouts are among them."""

_MAX_READ_CHARACTERS = 20_000
_MAX_MESSAGE_CHARACTERS = 600
_SHORT_SECRET_CHARACTERS = 8
_CODE_FIELDS = ("code", "type", "status")
_LABEL_FIELDS = (*_CODE_FIELDS, "param", "details")
_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_DELAY = re.compile(r"(?:retrydelay\W+|(?:try again|retry) in )([\d.hms]+)")


class Faults:
    """Makes every fault of one endpoint, so that none escapes without its secrets hidden."""

    def __init__(
        self, patterns: Iterable[ErrorPattern], secrets: Iterable[str], key_env: str
    ) -> None:
        self._patterns = (*patterns, *ERROR_PATTERNS)
        self._known_secrets = set(secrets)
        self._secrets = _pattern_for(self._known_secrets)
        self._key_env = key_env

    def add_secret(self, secret: str) -> None:
        if secret not in self._known_secrets:
            self._known_secrets.add(secret)
            self._secrets = _pattern_for(self._known_secrets)

    def make(self, remedy: Remedy, code: str, said: str, delay: float | None = None) -> Fault:
        message = self.hide(said)
        if advice := ADVICE.get(code, "").format(key_env=self._key_env):
            message = f"{message.rstrip('.')}. {advice}"
        return Fault(remedy, code, message, delay, is_certain=True, advice=advice)

    def hide(self, said: str) -> str:
        """Remove secrets from a provider's message.

        One line of bounded length. It is cut last, so that half a secret cannot remain.
        """
        line = " ".join(self._secrets.sub("[hidden]", said).split())
        return clipped(line, _MAX_MESSAGE_CHARACTERS)

    def of_answer(self, status: int, body: Json, headers: Mapping[str, str]) -> Fault:
        """Classify by the body (parsed, or else its bytes) before the status."""
        error = error_in(body)
        message = _message(error) if error else self._page_text(body)
        labels = " ".join(as_cell(error.get(field)) for field in _LABEL_FIELDS)
        words = f"{labels[:_MAX_READ_CHARACTERS]} {message[:_MAX_READ_CHARACTERS]}".lower()
        meant = _status_meant(status, error)
        pattern, found = next((p, m) for p in self._patterns if (m := p.find(meant, words)))
        remedy, code = pattern.remedy, pattern.code
        if code == "request_rejected" and headers.get("x-should-retry") == "true":
            remedy, code = Remedy.RETRY, "server_error"
        delay = retry_after_in(headers)
        if delay is None and remedy is Remedy.THROTTLE:
            hint = _DELAY.search(words)
            delay = duration_seconds(hint[1]) if hint else reset_in(headers)
        source = "The provider reported" if status == 200 else f"HTTP {status}"
        if meant == 402 and code == "no_credit" and delay and not found[0]:
            remedy, code = Remedy.THROTTLE, "rate_limited"  # Waiting brings no new credit.
        fault = self.make(remedy, code, f"{source}: {message or 'no explanation'}", delay)
        codes = " ".join(as_cell(error.get(field)) for field in _CODE_FIELDS).lower()
        is_coded = pattern.pattern and pattern.find(meant, codes[:_MAX_READ_CHARACTERS])
        return replace(fault, is_certain=bool(is_coded), wording=found[0])

    def of_unreadable(self, body: Json) -> Fault:
        said = self._page_text(body) or "nothing"
        return self.make(Remedy.RETRY, "bad_response", f"Instead of an answer came: {said}")

    def of_exception(self, error: BaseException, timeout_seconds: float) -> Fault:
        match error:
            case NoToken():
                return self.make(error.remedy, error.code, str(error))
            case aiohttp.ClientConnectorCertificateError():  # Other TLS errors may pass.
                return self.make(Remedy.STOP, "bad_certificate", str(error))
            case aiohttp.ClientHttpProxyError(status=status):
                said = f"The proxy answered HTTP {status}."
                if status < 500:
                    return self.make(Remedy.STOP, "proxy_refused", said)
                return self.make(Remedy.WAIT, "unreachable", said)
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return self.make(Remedy.WAIT, "unreachable", str(error))
            case TimeoutError():
                said = f"No whole answer came within {timeout_seconds:g} s."
                return self.make(Remedy.RETRY, "timeout", said)
            case aiohttp.ClientResponseError(message=message):
                return self.make(Remedy.RETRY, "bad_response", f"Unreadable answer: {message}")
        said = f"The connection broke: {str(error) or type(error).__name__}"
        return self.make(Remedy.RETRY, "connection_lost", said)

    def _page_text(self, body: Json) -> str:
        if not isinstance(body, bytes):
            return as_cell(body)
        page = self._secrets.sub("[hidden]", body.decode(errors="replace"))
        return _MARKUP.sub(" ", page[:_MAX_READ_CHARACTERS]).strip()


def error_in(body: Json) -> dict[str, Json]:
    """The error object, wherever this server puts it; empty if the body has none."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error")
    if isinstance(error, dict):
        return error_in(error) if isinstance(error.get("error"), dict) else error
    if error:
        return body | {"message": f"{error} {body.get('message') or ''}".strip()}
    is_flat = isinstance(body.get("message"), str) or "detail" in body
    return body if is_flat else {}


def _message(error: dict[str, Json]) -> str:
    message = as_cell(error.get("message") or error.get("detail") or error.get("code"))
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and (upstream := metadata.get("raw")):  # OpenRouter
        inner = error_in(decode(upstream) if isinstance(upstream, str) else upstream)
        message += f": {as_cell(inner.get('code'))} {as_cell(inner.get('message', upstream))}"
    return message


def _status_meant(status: int, error: dict[str, Json]) -> int:
    """Return the status that an error stands for.

    An error inside a 200 may name the status that it would have had.
    """
    if status != 200:
        return status
    for field in ("code", "status", "status_code"):
        if re.fullmatch(r"[45]\d\d", named := str(error.get(field))):
            return int(named)
    return _STATUS_OF_TYPE.get(str(error.get("type")), status)


_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "timeout_error": 408,
}


def _pattern_for(secrets: Iterable[str]) -> re.Pattern[str]:
    spellings = {
        spelling
        for secret in filter(None, secrets)
        for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
    }
    # A short one, such as a header's "1", is hidden only where it stands alone.
    patterns = [
        re.escape(each)
        if len(each) >= _SHORT_SECRET_CHARACTERS
        else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(patterns) or "(?!)")
