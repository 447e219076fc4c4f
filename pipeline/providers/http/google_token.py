"""Google Cloud's access tokens, which last an hour, through google-auth."""

import ssl
from functools import partial
from typing import Any, Self

import anyio

from pipeline.concurrency import in_daemon_thread
from pipeline.errors import UsageError, missing_extra
from pipeline.providers.response import Remedy

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_HOW_TO_SIGN_IN = (
    "name a key file in GOOGLE_APPLICATION_CREDENTIALS, "
    "or run `gcloud auth application-default login`"
)


class NoToken(OSError):
    """Google gave no token. It is an OSError so that it is caught with the network's errors."""

    def __init__(self, remedy: Remedy, code: str, message: str) -> None:
        super().__init__(message)
        self.remedy, self.code = remedy, code


class GoogleToken:
    """The application default credentials, renewed once for all callers."""

    def __init__(self, credentials: Any, project: str | None) -> None:
        self.project = project
        self._credentials = credentials
        self._renewing = anyio.Lock(fast_acquire=True)
        self._refused: str | None = None

    @classmethod
    async def find(cls) -> Self:
        return cls(*await in_daemon_thread(_default_credentials))

    async def current(self) -> str:
        async with self._renewing:
            if not self._credentials.valid or self._credentials.token == self._refused:
                await in_daemon_thread(partial(_renew, self._credentials))
                self._refused = None
        return str(self._credentials.token)

    def note_refusal(self, token: str) -> None:
        if token == self._credentials.token:
            self._refused = token


def _default_credentials() -> tuple[Any, str | None]:
    try:
        import google.auth.exceptions
        import requests  # noqa: F401  # google-auth asks for tokens through it.
    except ImportError:
        raise missing_extra("Signing in to Vertex AI", "vertex") from None
    try:
        return google.auth.default(scopes=_SCOPES)
    except google.auth.exceptions.GoogleAuthError as error:
        raise UsageError(
            f"Vertex AI needs Google's credentials: {_HOW_TO_SIGN_IN}. {error.args[0]}"
        ) from None


def _renew(credentials: Any) -> None:
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.auth.transport.requests import Request
    from requests import Session

    # requests has a bundle of its own, so it is given the one that the calls trust.
    trusted = ssl.get_default_verify_paths()
    session: Any = Session()
    session.request = partial(session.request, verify=trusted.cafile or trusted.capath or True)
    try:
        credentials.refresh(Request(session))
    except GoogleAuthError as error:
        said = f"Google gave no access token ({error.args[0]})"
        if isinstance(error, TransportError) or error.retryable:
            raise NoToken(Remedy.WAIT, "unreachable", f"{said}.") from None
        raise NoToken(Remedy.STOP, "bad_credentials", f"{said}: {_HOW_TO_SIGN_IN}.") from None
