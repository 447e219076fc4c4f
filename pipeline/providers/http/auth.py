"""Where an endpoint is and how it is entered, from a model's settings and the environment."""

import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from multidict import CIMultiDict
from yarl import URL

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.options.variables import are_set_together, variables_provider
from pipeline.providers.http.google_token import GoogleToken
from pipeline.providers.presets import Preset, preset_for, split_name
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
_OWN_VARIABLE = "PIPELINE_BASE_URL"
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


class Destination(NamedTuple):
    url: URL
    variable: str | None
    """The variable that gave the address, if one did."""
    keeps_key_back: str | None
    """Why the provider's usual key is not sent there, if that is so."""


def destination_of(model: Model, preset: Preset | None = None) -> Destination:
    """Find where a model's requests go, and whether its vendor's key may go with them."""
    preset = preset or preset_for(*split_name(model.name))
    own = (_OWN_VARIABLE,) if variables_provider() in (None, model.provider) else ()
    variables = () if model.base_url else (*own, *preset.base_url_envs)
    variable = next((name for name in variables if os.environ.get(name, "").strip()), None)
    url = _base_url(model, preset, variable)
    key_env = _key_env(model, preset)
    has_key = os.environ.get(key_env) or preset.key_needed == "or_google"
    if model.api_key_env or not has_key or preset.key_needed == "never":
        return Destination(url, variable, None)
    if url.scheme == "http" and not _is_loopback(url.host or ""):
        reason = "plain http is not private"
    elif _is_home(url, preset):
        return Destination(url, variable, None)
    elif variable == _OWN_VARIABLE and not variables_provider():
        reason = f"{variable} is the address of PIPELINE_MODEL, which is not set"
    elif variable and not are_set_together(variable, key_env):
        reason = f"of the key and {variable}, only one is in .env"
    elif model.api_key_env == "":
        reason = "it was kept from that address before"
    else:
        return Destination(url, variable, None)
    remedy = f"If it belongs there, give --api-key-env {key_env}."
    return Destination(url, variable, f"{key_env} is not sent to {url.host}: {reason}. {remedy}")


def public_url(url: URL | str) -> str:
    """An address without the credentials that its user part and its query may hold."""
    url = URL(str(url).strip()).with_user(None)
    return str(
        url.with_query({name: url.query[name] for name in url.query.keys() & {"api-version"}})
    )


def find_access(model: Model, preset: Preset, api_key: str | None) -> Access:
    url, _, kept_back = destination_of(model, preset)
    at_home, key_env = _is_home(url, preset), _key_env(model, preset)
    key = (api_key or ("" if kept_back else os.environ.get(key_env, ""))).strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The key in {key_env} has characters that no key has: copy it again.")

    headers = _headers(model, preset, key, url)
    credential = headers.get(preset.key_header) or headers.get("Authorization", "")
    needs_key = preset.key_needed == "always" or (preset.key_needed == "at_home" and at_home)
    if kept_back and not credential and (needs_key or preset.key_needed == "or_google"):
        raise UsageError(kept_back)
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
    is_exempt = proxy_bypass(f"{url.host}:{url.port}") or _is_in(url, proxies.get("no", ""))
    if not address or is_exempt:
        return None
    if proxy := _parse(address if "://" in address else f"http://{address}"):
        return proxy
    raise UsageError(
        "The proxy in the environment is not an HTTP proxy: "
        f"name one in {url.scheme.upper()}_PROXY, or add {url.host} to NO_PROXY."
    )


def _is_in(url: URL, no_proxy: str) -> bool:
    """Whether the host is an IP address in one of the list's ranges, which urllib does not read."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(url.host or "") in ip_network(entry.strip(), strict=False):
                return True
    return False


def credentials_in(url: URL) -> tuple[str, ...]:
    if not (url.user or url.password):
        return ()
    return (url.user or "", url.password or "", url.raw_password or "", _basic_token(url))


def _key_env(model: Model, preset: Preset) -> str:
    names = (model.api_key_env,) if model.api_key_env else preset.key_envs
    return next((name for name in names if os.environ.get(name)), names[0])


def _is_home(url: URL, preset: Preset) -> bool:
    return url.host == (preset.base_url and urlsplit(preset.base_url).hostname)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _base_url(model: Model, preset: Preset, variable: str | None) -> URL:
    address = _address_in(variable, preset) if variable else model.base_url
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


def _address_in(variable: str, preset: Preset) -> str:
    address = os.environ[variable].strip()
    if "://" not in address and preset.key_needed == "never":  # as in OLLAMA_HOST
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
