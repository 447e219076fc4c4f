"""Where each host is, and how it is entered."""

import json
import ssl
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from pipeline import Model, Pipeline
from pipeline.errors import UsageError
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.http.auth import find_access
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Limits, Remedy
from pipeline.providers.wires import WIRES
from tests.providers.support import call, completion, error, prompt, request
from tests.support.helpers import ECHO, rows
from tests.support.simulator import Error, Raw

VERTEX = "/v1beta1/projects/p/locations/{}/publishers/google/models/m:generateContent"
BEDROCK = "bedrock-mantle.eu-west-1.api.aws"


def address_of(name):
    model = Model(name)
    settings = ModelSettings.of(model)
    access = find_access(model, settings.preset, "k")
    assert access.headers["Authorization"] == "Bearer k"
    return str(access.url_for(WIRES[settings.preset.wire](settings))).removeprefix("https://")


@pytest.mark.parametrize(
    ("name", "location", "address"),
    [
        ("vertex:m", "", "aiplatform.googleapis.com" + VERTEX.format("global")),
        ("vertex:m", "us-east4", "us-east4-aiplatform.googleapis.com" + VERTEX.format("us-east4")),
        ("vertex:m", "eu", "aiplatform.eu.rep.googleapis.com" + VERTEX.format("eu")),
        ("bedrock:openai.gpt-oss-120b", "", f"{BEDROCK}/v1/chat/completions"),
        ("bedrock:openai.gpt-6-luna", "", f"{BEDROCK}/openai/v1/chat/completions"),
        ("bedrock:anthropic.claude-sonnet-5", "", f"{BEDROCK}/anthropic/v1/messages"),
        ("mistral:m", "", "api.mistral.ai/v1/chat/completions"),
        ("kimi:m", "", "api.moonshot.ai/v1/chat/completions"),
        ("glm:m", "", "api.z.ai/api/paas/v4/chat/completions"),
        ("doubao:m", "", "ark.cn-beijing.volces.com/api/v3/chat/completions"),
    ],
)
def test_addresses(monkeypatch, name, location, address):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", location)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert address_of(name) == address


@pytest.mark.parametrize("region", ["", "eu west", "example.com/"])
def test_bedrock_needs_a_region(monkeypatch, region):
    monkeypatch.setenv("AWS_REGION", region)
    with pytest.raises(UsageError, match="set AWS_REGION"):
        address_of("bedrock:m")


@pytest.mark.parametrize(
    ("provider", "answer", "code"),
    [
        ("glm", Raw(429, error("请充值", code="1113")), "no_credit"),
        ("glm", Raw(429, error("Too many at once", code="1302")), "rate_limited"),
        ("glm", Raw(200, completion(finish_reason="sensitive")), "content_filtered"),
        ("kimi", Raw(429, error("Suspended", type="exceeded_current_quota_error")), "no_credit"),
        ("doubao", Raw(400, error(code="InputTextSensitiveContentDetected")), "content_filtered"),
    ],
)
async def test_each_hosts_own_errors(sim, provider, answer, code):
    sim.script(answer)
    assert (await call(sim, provider, prompt("prompt"))).result.code == code


async def test_mistrals_limits(sim):
    headers = {"x-ratelimit-limit-req-minute": "60", "x-ratelimit-limit-tokens-minute": "9000"}
    sim.script(Raw(200, completion(), headers))
    assert (await call(sim, "mistral")).limits == Limits(60, 9000)


class Google:
    """A token endpoint, and the tokens that it has given out."""

    def __init__(self, sim):
        self.sim, self.tokens, self.lifetime_seconds, self.refusal = sim, [], 3600, None

    async def answer(self, request):
        if self.refusal:
            return web.json_response({"error": self.refusal}, status=400)
        self.sim.api_key = f"access-token-{len(self.tokens)}"
        self.tokens.append(self.sim.api_key)
        token = {"access_token": self.sim.api_key, "expires_in": self.lifetime_seconds}
        return web.json_response(token)

    def vertex(self):
        return Endpoint(Model("vertex:m", base_url=self.sim.url))


@pytest.fixture(scope="module")
def private_key():
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


@pytest.fixture
async def google(sim, tmp_path, monkeypatch, private_key):
    google, file = Google(sim), tmp_path / "account.json"
    async with RawTestServer(google.answer) as server:
        account = {"type": "service_account", "client_email": "a@example.com", "project_id": "p"}
        secret = {"private_key": private_key, "token_uri": str(server.make_url("/token"))}
        file.write_text(json.dumps(account | secret))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
        yield google


async def test_vertex_gets_one_token_for_all_calls_in_the_accounts_project(sim, google):
    async with google.vertex() as endpoint, anyio.create_task_group() as group:
        for _ in range(5):
            group.start_soon(endpoint.call, request(), 10)
    assert [(c.status, c.path) for c in sim.calls] == [(200, VERTEX.format("global"))] * 5
    assert len(google.tokens) == 1


@pytest.mark.parametrize("given", [{"service_tier": "flex"}, {"serviceTier": "SERVICE_TIER_FLEX"}])
async def test_vertex_is_told_the_tier_in_a_header(sim, monkeypatch, given):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    response = await call(sim, "vertex", base_url=sim.url, params=given)
    assert (response.status, response.usage.tier) == (200, "flex")


@pytest.fixture
def certificate(tmp_path, private_key):
    """A file with a key and a certificate for loopback that it has signed itself."""
    key = serialization.load_pem_private_key(private_key.encode(), None)
    name, now = x509.Name.from_rfc4514_string("CN=test"), datetime.now(UTC)
    span = (now - timedelta(days=1), now + timedelta(days=1))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    signed = unsigned.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    file = tmp_path / "loopback.pem"
    file.write_text(private_key + signed.public_bytes(serialization.Encoding.PEM).decode())
    return file


async def test_the_token_is_fetched_under_the_bundle_of_the_calls(
    sim, google, certificate, tmp_path, monkeypatch
):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server, file = RawTestServer(google.answer), tmp_path / "account.json"
    await server.start_server(ssl=context)
    async with server:
        address = str(server.make_url("/token"))
        assert (await call(sim, base_url=address)).result.code == "bad_certificate"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"token_uri": address}))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with google.vertex() as endpoint:
            assert (await endpoint.call(request(), 10)).status == 200


async def test_a_token_is_renewed_before_it_expires(sim, google):
    google.lifetime_seconds = 1
    async with google.vertex() as endpoint:
        for _ in range(2):
            await endpoint.call(request(), 10)
    assert ([call.status for call in sim.calls], len(google.tokens)) == ([200, 200], 2)


async def test_a_token_that_lapses_early_is_replaced_once_and_never_shown(sim, google):
    async with google.vertex() as endpoint:
        sim.script("{}", Error(401), "{}")
        assert [(await endpoint.call(request(), 10)).status for _ in range(2)] == [200, 200]
        sim.respond = lambda call: Error(401, f"What is {sim.api_key}?")
        faults = [(await endpoint.call(request(), 10)).result for _ in range(2)]
    assert (len(sim.calls), len(google.tokens)) == (6, 3)
    assert all(fault.code == "bad_key" and "[hidden]" in fault.message for fault in faults)


async def test_revoked_credentials_stop_the_run(sim, google):
    google.refusal = "invalid_grant"
    async with google.vertex() as endpoint:
        fault = (await endpoint.call(request(), 10)).result
    assert (fault.remedy, fault.code, sim.calls) == (Remedy.STOP, "bad_credentials", [])
    assert "invalid_grant" in fault.message


async def test_a_broken_credentials_file_names_the_remedy(google, tmp_path):
    (tmp_path / "account.json").write_text("{")
    with pytest.raises(UsageError, match="GOOGLE_APPLICATION_CREDENTIALS"):
        await google.vertex().__aenter__()


async def test_broken_credentials_are_refused_before_anything_is_queued(sim, google, tmp_path):
    (tmp_path / "account.json").write_text("{")
    async with Pipeline(tmp_path / "p.db") as pipeline:
        with pytest.raises(UsageError, match="GOOGLE_APPLICATION_CREDENTIALS"):
            await pipeline.run(ECHO, rows(5), model="vertex:m", base_url=sim.url)
        assert await pipeline.status() == []


async def test_without_the_extra_only_a_ready_token_works(sim, google, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth.exceptions", None)
    with pytest.raises(UsageError, match=r"\[vertex\]"):
        await google.vertex().__aenter__()
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    assert (await call(sim, "vertex", base_url=sim.url)).status == 200


async def test_revoked_credentials_fail_no_document(sim, google, tmp_path):
    google.refusal = "invalid_grant"
    async with Pipeline(tmp_path / "p.db") as pipeline:
        summary = await pipeline.run(ECHO, rows(5), model="vertex:m", base_url=sim.url)
    assert (summary.stopped, summary.failed, summary.remaining) == ("bad_credentials", 0, 5)
