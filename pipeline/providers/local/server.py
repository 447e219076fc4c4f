"""llama.cpp's HTTP server, run inside this process and kept until the process ends."""

import atexit
import logging
import os
import platform
import secrets
import threading
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline.concurrency import in_daemon_thread
from pipeline.errors import Stopped, UsageError, missing_extra
from pipeline.providers.local.weights import Weights

log = logging.getLogger("pipeline")

API_KEY = secrets.token_urlsafe()
"""Without a key, every user of the machine could call the server."""

_MOST_THREADS = 8  # Beyond this, decoding waits for memory rather than for cores.


@dataclass(frozen=True)
class Launch:
    """All that tells one server from another."""

    weights: Weights
    context_window: int
    threads: int
    is_encoder: bool = False


_addresses: dict[Launch, str] = {}
_addresses_lock = threading.Lock()
_servers: list[object] = []
# A server stops when it is collected, which must happen while its threads can still be joined.
atexit.register(_servers.clear)


def require_runtime() -> None:
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub", "jieba"))):
        raise missing_extra("The local model", "local")
    if _lacks_avx2():  # Importing llama.cpp would kill the process with an illegal instruction.
        raise UsageError(
            "The local model needs a processor with AVX2, which this one lacks: "
            "name another model with --model."
        )


def thread_count() -> int:
    if setting := os.environ.get("PIPELINE_LOCAL_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError(f"PIPELINE_LOCAL_THREADS must be 1 or more, not '{setting}'.")
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


async def serve(launch: Launch) -> str:
    """The server's address. It starts once in a process, however many event loops ask."""

    def start_once() -> str:
        with _addresses_lock:
            if launch not in _addresses:
                _addresses[launch] = _start(launch)
            return _addresses[launch]

    # The thread is a daemon, so that Ctrl-C need not wait out a whole download.
    return _addresses.get(launch) or await in_daemon_thread(start_once)


def _start(launch: Launch) -> str:
    llama = _import_llama()
    path = launch.weights.fetch()
    log.info("Loading %s.", path.name)
    try:
        _read_ahead(path)
        server = llama.Server(_parameters(llama, launch, path))
    except (OSError, RuntimeError) as error:
        raise Stopped(
            "model_unavailable",
            f"llama.cpp cannot load {path}: the file is damaged, of a kind that it does not know, "
            "or too large for this machine's memory. Delete or replace it, and run again.",
        ) from error
    _servers.append(server)
    return str(server.listening_address)


def _parameters(llama: Any, launch: Launch, path: Path) -> Any:
    parameters = llama.CommonParams()
    parameters.model.path = str(path)
    parameters.model_alias = {path.stem}  # Replies then name the model, not its whole path.
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [API_KEY]
    parameters.ui = False
    parameters.verbosity = -1
    parameters.warmup = False
    # On a CPU, documents take about a third longer with flash attention.
    parameters.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    parameters.n_ctx = launch.context_window
    parameters.n_parallel = 1
    parameters.n_batch = 128  # The server notices a shutdown only between batches.
    parameters.cache_ram_mib = 512  # Keeps the examples of a few jobs that take turns.
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = launch.threads
    if launch.is_encoder:
        parameters.embedding = True
        # An encoder takes each text in one batch, and has no conversations to keep.
        parameters.n_batch = parameters.n_ubatch = launch.context_window
        parameters.cache_ram_mib = 0
    return parameters


def _import_llama() -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        remedy = (
            "install the OpenMP library (apt install libgomp1, or dnf install libgomp)"
            if "libgomp" in str(error)
            else "reinstall xllamacpp, or name another model with --model"
        )
        raise Stopped(
            "model_unavailable", f"llama.cpp does not start here ({error}): {remedy}."
        ) from error
    return xllamacpp


def _read_ahead(path: Path) -> None:
    """Read a file into the page cache.

    xllamacpp holds the interpreter's lock while it loads, so wait for the disk beforehand.
    """
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 24):
            pass


def _lacks_avx2() -> bool:
    if platform.machine() != "x86_64":
        return False
    try:
        return "avx2" not in Path("/proc/cpuinfo").read_text()
    except OSError:
        return False
