"""Where a local model's weights come from: the user's own file, the Hub, or a conversion."""

import logging
import os
import re
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from pipeline.errors import Stopped, UsageError, missing_extra
from pipeline.paths import user_path

log = logging.getLogger("pipeline")

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
_DOWNLOAD_MEGABYTES = {
    DEFAULT_REPOSITORY: 730,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 270,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3420,
}
ENCODER_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENCODER_MEGABYTES = 480
_TAGGER_REPOSITORY = "dslim/bert-base-NER"
_TAGGER_FILES = ("config.json", "vocab.txt", "model.safetensors")
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)")


@dataclass(frozen=True)
class OwnFile:
    path: Path

    def fetch(self) -> Path:
        return self.path


@dataclass(frozen=True)
class HubFile:
    repository: str
    filename: str

    def fetch(self) -> Path:
        from huggingface_hub import try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(self.repository, self.filename), str):
            return Path(cached)
        log.info("Downloading %s from %s, once.", self.filename, self.repository)
        return _download(self.repository, self.filename)


@dataclass(frozen=True)
class Checkpoint:
    """A model in its publisher's own format, which is converted on first use."""

    repository: str

    @property
    def name(self) -> str:
        return f"{self.repository.replace('/', '--')}-Q8_0"

    def fetch(self) -> Path:
        target = cache_directory() / f"{self.name}.gguf"
        if not target.is_file():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                self._convert_into(target)
            except OSError as error:
                raise Stopped(
                    "model_unavailable",
                    f"Cannot write the model to {target.parent} ({error.strerror}): "
                    "make room there, or set XDG_CACHE_HOME to another folder.",
                ) from error
        return target

    def _convert_into(self, target: Path) -> None:
        if not all(map(find_spec, ("safetensors", "ml_dtypes"))):
            raise missing_extra("Converting the local model", "local")
        from pipeline.providers.local.convert import convert

        megabytes = _DOWNLOAD_MEGABYTES.get(self.repository, _ENCODER_MEGABYTES)
        log.info("Downloading %s (%d MB), once.", self.repository, megabytes)
        files = {name: _download(self.repository, name) for name in _CHECKPOINT_FILES}
        log.info("Converting it into %s.", target)
        # Other processes may be doing the same, or this one be killed: none may see half a file.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            convert(files, draft)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)


Weights: TypeAlias = OwnFile | HubFile | Checkpoint


def weights_named(model_name: str, default: str = DEFAULT_REPOSITORY) -> Weights:
    """Understand `local` or `local:…`, without touching the network."""
    name = model_name.partition(":")[2] or default
    if name == default or name in _DOWNLOAD_MEGABYTES:
        return Checkpoint(name)
    if (path := user_path(name)).is_file():
        _require_gguf(path)
        return OwnFile(path.resolve())
    # A misspelt file in a folder that exists is not a question for the Hub.
    if (on_hub := _HUB_FILE.fullmatch(name)) and not path.parent.is_dir():
        return HubFile(*on_hub.groups())
    raise UsageError(
        f"There is no model file '{name}': write local, local:PATH.gguf, "
        "or local:ORG/REPO/FILE.gguf for a file on Hugging Face."
    )


def tagger_files() -> dict[str, Path]:
    return {name: HubFile(_TAGGER_REPOSITORY, name).fetch() for name in _TAGGER_FILES}


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "extraction-pipeline")


def _require_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise UsageError(f"Cannot read the model file {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise UsageError(f"{path} is not a GGUF file: give local: a model in llama.cpp's format.")


def _download(repository: str, filename: str) -> Path:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, filename))
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError) as error:
        raise Stopped(
            "unknown_model",
            f"Hugging Face does not offer {repository}/{filename}: "
            "check the name, and set HF_TOKEN if the model is gated or private.",
        ) from error
    except Exception as error:  # The Hub's client lets its transports' own errors through.
        raise Stopped(
            "model_unavailable",
            f"Cannot download {repository}/{filename} from Hugging Face ({_cause(error)}): check "
            "the network and the disk, or copy a model here and pass --model local:PATH.gguf.",
        ) from error


def _cause(error: BaseException) -> str:
    """Name only the error's kind: its text may hold a signed address or a proxy's password."""
    return getattr(error, "strerror", None) or type(error.__cause__ or error).__name__
