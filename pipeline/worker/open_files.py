"""Each call in flight holds a socket, and the system limits how many a process may have."""

import logging
import sys
from contextlib import suppress

log = logging.getLogger("pipeline")

_OTHER_FILES = 64


def concurrency_within_limit(wanted: int, endpoints: int) -> int:
    """Raise the limit on open files as far as is needed and allowed, and fit within it."""
    if sys.platform == "win32":
        return wanted
    import resource

    needed = wanted * endpoints + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with suppress(ValueError, OSError):
        higher = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (higher, hard))
        soft = higher
    if soft >= needed:
        log.info("Raised the limit on open files to %d, for %d calls at once.", soft, wanted)
        return wanted
    allowed = max(1, (soft - _OTHER_FILES) // endpoints)
    log.warning(
        "The limit of %d open files allows %d calls at once, not %d: raise it with ulimit -n.",
        *(soft, allowed, wanted),
    )
    return allowed
