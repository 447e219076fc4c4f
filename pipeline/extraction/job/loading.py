"""Job files: loading one by name or path, and writing one to start from."""

import json
import re
import shlex
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from string import Template
from types import ModuleType

from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash
from pipeline.extraction.job.job import Job
from pipeline.extraction.job.toml_job import job_from_toml
from pipeline.paths import JOBS, user_path

BUILT_IN = ("feedback", "news", "ticket", "aspects", "coverage")
_SUFFIXES = (".py", ".toml", ".json")

_DESCRIBES_A_VALUE = {"type", "properties", "items", "enum", "$ref", "anyOf", "oneOf", "allOf"}


def names_a_job_file(name: str) -> bool:
    return name in BUILT_IN or name.lower().endswith(_SUFFIXES)


def load_job(name: str | Path) -> Job:
    """A built-in job, a `.py` file that defines `job`, a `.toml` job or a JSON Schema file."""
    if not names_a_job_file(str(name)):
        raise UsageError(
            f"There is no job {name} to load: name one of {', '.join(BUILT_IN)}, or a .py, .toml "
            "or .json job file. A stored job's name is not enough here."
        )
    path = JOBS / f"{name}.py" if name in BUILT_IN else user_path(name)
    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(
            f"Cannot read the job {path} ({error.strerror}): check its path."
        ) from None
    except UnicodeError:
        raise UsageError(f"The job {path} is not UTF-8: save it in that encoding.") from None
    match path.suffix.lower():
        case ".py":
            return _from_python(path.resolve(), source)
        case ".toml":
            return job_from_toml(path, source)
    return _from_schema(path, source)


def _from_python(path: Path, source: str) -> Job:
    module = ModuleType(f"_pipeline_job_{text_hash(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Pydantic and dataclasses look annotations up there.
    if path.parent != JOBS and str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # This lets a job import its neighbours.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = lines[-1] if lines else ""
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"Correct the job {path}: it raised{where} {cause}") from error
    job = getattr(module, "job", None)
    if not isinstance(job, Job):
        raise UsageError(f'{path} defines no job: add a line such as job = Job("name", Schema).')
    return job


def _from_schema(path: Path, source: str) -> Job:
    try:
        schema = json.loads(source)
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: correct it ({error}).") from None
    if not isinstance(schema, dict) or not schema.keys() & _DESCRIBES_A_VALUE:
        raise UsageError(
            f'{path} is not a JSON Schema: write an object with "type" and "properties".'
        )
    return Job(path.stem, schema)


@dataclass(frozen=True)
class Started:
    job: str
    file: Path


def init(file: Path) -> Started:
    if (suffix := file.suffix.lower()) not in (".py", ".toml"):
        raise UsageError(f"End the name {file} in .toml for a job without code, or in .py.")
    if file.name == "pipeline.py":
        raise UsageError(
            "Name the file something else, such as job.py: in its folder, "
            "`import pipeline` would find pipeline.py in place of this package."
        )
    name = re.sub(r"\W+", "_", file.stem)[:100]
    template = Template((JOBS / "templates" / f"job{suffix}.txt").read_text("utf-8"))
    shown = shlex.quote(re.sub(r"[^\w. -]", "_", file.name))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(template.substitute(name=f'"{name}"', file=shown))
    except OSError as error:
        cause = "exists already" if file.exists() else f"cannot be written ({error.strerror})"
        raise UsageError(f"{file} {cause}: name another file.") from None
    return Started(name, file)
