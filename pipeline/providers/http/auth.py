"""Where an endpoint is and how it is entered, from a model's settings and the environment."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, replace
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from multidict import CIMultiDict
from yarl import URL

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.providers.http.google_token import GoogleToken
from pipeline.providers.presets import Preset
from pipeline.providers.wires.base import Wire

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PROJECT = "PROJECT"
"""Stands in Vertex AI's address until the credentials name the project."""
_BLANK_DEFAULTS = {"location": "global", "project": _PROJECT}
_IRREGULAR_HOSTS = {
    "global-aiplatform.googleapis.com": "aiplatform.googleapis.com",
    "us-aiplatform.googleapis.com": "aiplatform.us.rep.googleapis.com",
    "eu-aiplatform.googleapis.com": "aiplatform.eu.rep.googleapis.com",
}
_CHAT = "/chat/completions"
_OUTSIDE_DEPLOYMENTS = ("/responses", "/files", "/batches")
"""Azure serves these from the resource, whichever deployment the address names."""


@dataclass(frozen=True, repr=False)
class Access:
    base_url: URL
    """The address holds no credentials."""
    headers: CIMultiDict[str]
    credential: str
    key_env: str
    secrets: tuple[str, ...]
    at_home: bool
    """It is the provider's own address."""
    token: GoogleToken | None = None

    def url(self, path: str) -> URL:
        base = self.base_url
        root = base.raw_path.rstrip("/").removesuffix(_CHAT).removesuffix("/responses")
        if path.startswith(_OUTSIDE_DEPLOYMENTS):
            root = re.sub(r"(?<=/openai)/deployments/[^/]+$", "", root)
        return base.with_path(root + path, encoded=True).with_query(base.query)

    def url_for(self, wire: Wire) -> URL:
        return self.url(wire.path(self.base_url.path.rstrip("/")))


def find_access(model: Model, preset: Preset, api_key: str | None) -> Access:
    url = _base_url(model, preset)
    at_home = url.host == (preset.base_url and urlsplit(preset.base_url).hostname)
    key_envs = (model.api_key_env,) if model.api_key_env else preset.key_envs
    key_env = next((name for name in key_envs if os.environ.get(name)), key_envs[0])
    key = (api_key or os.environ.get(key_env, "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The key in {key_env} has characters that no key has: copy it again.")

    headers = _headers(model, preset, key, url)
    credential = headers.get(preset.key_header) or headers.get("Authorization", "")
    needs_key = preset.key_needed == "always" or (preset.key_needed == "at_home" and at_home)
    if (model.api_key_env and not key) or (needs_key and not credential):
        raise UsageError(f"{model.name} needs a key: set {_shown(key_env)}.")

    values = [*model.headers.values(), *(url.query[n] for n in url.query if n != "api-version")]
    tokens = [value.split()[-1] for value in headers.values() if value.strip()]
    secrets = (key, *values, *tokens, *credentials_in(url))
    return Access(url.with_user(None), headers, credential, key_env, secrets, at_home)


async def signed_in(access: Access, preset: Preset) -> Access:
    """Add Google's credentials, where they stand in for a key."""
    if preset.key_needed != "or_google":
        return access
    token = None if access.credential else await GoogleToken.find()
    url, unnamed = access.base_url, f"/projects/{_PROJECT}/"
    if unnamed in url.path:
        if not (token and token.project):
            raise UsageError("Vertex AI needs a project: set GOOGLE_CLOUD_PROJECT.")
        path = url.path.replace(unnamed, f"/projects/{token.project}/")
        url = url.with_path(path, keep_query=True)
    return replace(access, base_url=url, token=token)


def find_proxy(url: URL) -> URL | None:
    """The environment's proxy for an address. Asked once: aiohttp would ask for every request."""
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    if proxy := _parse(address if "://" in address else f"http://{address}"):
        return proxy
    raise UsageError(
        "The proxy in the environment is not an HTTP proxy: "
        f"name one in {url.scheme.upper()}_PROXY, or add {url.host} to NO_PROXY."
    )


def credentials_in(url: URL) -> tuple[str, ...]:
    if not (url.user or url.password):
        return ()
    return (url.user or "", url.password or "", url.raw_password or "", _basic_token(url))


def _base_url(model: Model, preset: Preset) -> URL:
    address = model.base_url or _address_in_environment(preset)
    address = address or _filled(preset.base_url or "", model, preset)
    if not address:
        raise UsageError(
            f"{model.name} needs an address: give --base-url or set {preset.base_url_envs[0]}."
        )
    if not (url := _parse(address)):
        raise UsageError(
            f"The address of {model.name} is not a URL: write it as in https://HOST/PATH."
        )
    if url.host in _IRREGULAR_HOSTS:
        url = url.with_host(_IRREGULAR_HOSTS[url.host])
    # The vendors' SDKs stop short of the root: Azure's at /openai, and Google's at the version.
    path = url.path.rstrip("/")
    if path in ("", "/openai", "/v1beta1") and preset.root_path.startswith(path):
        return url.with_path(_filled(preset.root_path, model, preset)).with_query(url.query)
    version = os.environ.get("OPENAI_API_VERSION")
    if "/openai/deployments/" in url.path and version and "api-version" not in url.query:
        return url.update_query({"api-version": version})
    return url


def _filled(template: str, model: Model, preset: Preset) -> str:
    def value(blank: re.Match[str]) -> str:
        envs = preset.blanks[blank[1]]
        found = _first_set(envs) or _BLANK_DEFAULTS.get(blank[1], "")
        # It becomes part of the host that is given the key.
        if not re.fullmatch(r"[\w.:-]+", found, re.ASCII):
            raise UsageError(f"{model.name} needs the name of a {blank[1]}: set {envs[0]} to it.")
        return found

    return re.sub(r"\{(\w+)\}", value, template)


def _first_set(envs: tuple[str, ...]) -> str:
    return next(filter(None, map(os.environ.get, envs)), "").strip()


def _address_in_environment(preset: Preset) -> str:
    address = _first_set(preset.base_url_envs)
    if address and "://" not in address and preset.key_needed == "never":  # as in OLLAMA_HOST
        port = "" if ":" in address else f":{URL(preset.base_url or '').port}"
        return f"http://{address}{port}"
    return address


def _parse(address: str) -> URL | None:
    try:
        url = URL(address.strip())
        (url.raw_host or "").encode("idna")  # The resolver would raise this at every call.
    except ValueError:
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _headers(model: Model, preset: Preset, key: str, url: URL) -> CIMultiDict[str]:
    headers: CIMultiDict[str] = CIMultiDict()
    if key:
        headers[preset.key_header] = (
            f"Bearer {key}" if preset.key_header == "Authorization" else key
        )
    if url.user or url.password:
        headers["Authorization"] = f"Basic {_basic_token(url)}"
    for name, value in model.headers.items():
        if not (_HEADER_NAME.fullmatch(name) and isinstance(value, str) and value.isprintable()):
            raise UsageError(
                f"A header of {model.name} is malformed: write it on one line, as in X-Team:search."
            )
        headers[name] = value.strip()
    return headers


def _basic_token(url: URL) -> str:
    return b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()


def _shown(key_env: str) -> str:
    """People paste the key itself where the variable's name belongs."""
    if re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", key_env):
        return key_env
    return "the variable that --api-key-env names (it takes a name, not the key)"
