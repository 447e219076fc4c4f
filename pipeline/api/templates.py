"""`init`: a job to start from."""

import re
import shlex
from pathlib import Path
from string import Template

from pipeline.api.results import Started
from pipeline.errors import UsageError
from pipeline.resources import JOBS


def init(file: Path) -> Started:
    if (suffix := file.suffix.lower()) not in (".py", ".toml"):
        raise UsageError(f"End the name {file} in .toml for a job without code, or in .py.")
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
