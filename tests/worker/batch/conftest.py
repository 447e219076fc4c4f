import pytest

from pipeline.worker.batch import collect
from tests.worker.batch.user import User


@pytest.fixture(autouse=True)
def brisk_polling(monkeypatch):
    monkeypatch.setattr(collect, "SECONDS_BETWEEN_LOOKS", (0.002, 0.002))


@pytest.fixture(autouse=True)
def keys(no_outside_settings, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "for-the-simulator")


@pytest.fixture
def openai(sim, tmp_path):
    return User(sim, "openai", str(tmp_path / "pipeline.db"))


@pytest.fixture
def anthropic(sim, tmp_path):
    return User(sim, "anthropic", str(tmp_path / "pipeline.db"))


@pytest.fixture(params=["openai", "anthropic"])
def user(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["anthropic-sqlite", "openai-postgresql"])
def anyone(request, sim):
    """Each protocol and each database once: neither knows of the other."""
    if request.param == "openai-postgresql":
        return User(sim, "openai", request.getfixturevalue("postgres_url"))
    return request.getfixturevalue("anthropic")
