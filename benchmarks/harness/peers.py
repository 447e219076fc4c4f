"""The programs in `contenders/`, each run in an environment of its own."""

import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from .processes import RunError, expect, run

SCRIPTS = Path(__file__).parents[1] / "contenders"
ENVIRONMENTS = Path(__file__).parents[1] / ".envs"


@dataclass(frozen=True)
class Script:
    name: str
    file: str
    requirements: tuple[str, ...] = ()  # none: it runs in the project's environment

    def run(self, documents, size, provider, concurrency, variables=None):
        command = [self._python(), SCRIPTS / self.file, documents, provider.base_url, concurrency]
        finished = run(command, variables=variables)
        expect(f"records from {self.name}", int(finished.stdout.split()[-1]), size)
        return finished

    def _python(self):
        if not self.requirements:
            return sys.executable
        folder = ENVIRONMENTS / self.name.lower()
        receipt, wanted = folder / "installed.txt", "\n".join(self.requirements)
        if not receipt.exists() or receipt.read_text() != wanted:
            self._install(folder)
            receipt.write_text(wanted)
        return folder / "bin" / "python"

    def _install(self, folder):
        print(f"Installing {self.name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        pip = [folder / "bin" / "python", "-m", "pip", "--disable-pip-version-check", "--quiet"]
        if subprocess.run([*pip, "install", *self.requirements], stdout=sys.stderr).returncode:
            raise RunError(f"Could not install {self.name}.")


BARE_LOOP = Script("bare loop", "bare_loop.py")
PEERS = [
    Script(
        "lm-deluge",
        "with_lm_deluge.py",
        ("lm-deluge==0.0.168", "aiohttp==3.14.5", "pydantic==2.14.4"),
    ),
    Script(
        "instructor",
        "with_instructor.py",
        ("instructor==1.18.0", "openai[aiohttp]==3.76.1", "aiohttp==3.14.5", "pydantic==2.14.4"),
    ),
    Script(
        "Curator",
        "with_curator.py",
        (
            "bespokelabs-curator==0.1.31",
            "aiohttp==3.13.5",
            "datasets==3.6.0",
            "instructor==1.16.0",
            "litellm==1.83.7",
            "openai==2.30.0",
            "pydantic==2.12.5",
            "tiktoken==0.12.0",
        ),
    ),
]
