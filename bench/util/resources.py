"""The cores and the memory that this process may use, in a container too."""

import atexit
import gc
import math
import os
import re
from contextlib import suppress
from pathlib import Path

from facemodels.devices import thread_limit

CGROUP, MEMINFO = Path("/sys/fs/cgroup"), Path("/proc/meminfo")
OBJECTS_BETWEEN_COLLECTIONS = 50_000
# The numerical libraries read these as they are imported.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ),
    "1",
)  # fmt: skip


def collect_less_garbage() -> None:
    """For a process of our own. Walking all that PyTorch imports takes a second of each command."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def cores() -> int:
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [own or 1]
    if threads := thread_limit():
        limits.append(threads)
    quota = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    if quota and quota[0] > 0:
        limits.append(math.ceil(quota[0] / quota[1]))
    return max(min(limits), 1)


def free_memory_gb() -> float:
    """Off Linux it is taken to be half of the machine's, or none if that is unknown."""
    free = 0
    with suppress(AttributeError, OSError, ValueError):
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    with suppress(OSError, IndexError):
        free = 1024 * int(re.findall(r"MemAvailable:\s*(\d+)", MEMINFO.read_text())[0])
    # A container's own count of its use includes cached files, so only its limit is read.
    limit = _numbers("memory.max") or _numbers("memory/memory.limit_in_bytes")
    return min([free, *(each // 2 for each in limit)]) / 1e9


def _numbers(*files: str) -> list[int]:
    """Empty if a file is missing, or says that there is no limit."""
    try:
        return [int(word) for file in files for word in (CGROUP / file).read_text().split()]
    except (OSError, ValueError):
        return []
