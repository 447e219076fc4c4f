import pytest

from tests.scenarios.deployment import Deployment


@pytest.fixture
def deploy(tmp_path, sim):
    """Whatever a test leaves running is killed."""
    made = []

    def on(db):
        made.append(Deployment(tmp_path, str(db), sim))
        return made[-1]

    yield on
    for deployment in made:
        for process in deployment.processes:
            process.kill()


@pytest.fixture
def site(db_url, deploy):
    return deploy(db_url)


@pytest.fixture
def sqlite_site(tmp_path, deploy):
    return deploy(tmp_path / "pipeline.db")
