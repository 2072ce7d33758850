"""Limits on threads that OpenMP does not know of. They exist only on Linux."""

import math
from pathlib import Path

UNLIMITED = 2**31 - 1
_FORKED_WITHOUT_EXEC = 0x40


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _inherited_libgomp(process: Path) -> bool:
    """Whether libgomp may be waiting for threads that stayed behind in a parent process."""
    fields = _read(process / "stat").rpartition(")")[2].split()
    forked = bool(fields) and bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)
    return forked and "libgomp" in _read(process / "maps")


def _cpu_quota(process: Path, cgroups: Path) -> int:
    """The tightest quota, in cores, of this process's control group and those above it."""
    cores = UNLIMITED
    for line in _read(process / "cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            folder = cgroups / controllers / level
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            fields = " ".join(_read(folder / file) for file in files).split()
            if len(fields) == 2 and fields[0].isdigit():
                cores = min(cores, math.ceil(int(fields[0]) / int(fields[1])))
    return cores


def most_threads(process: Path = Path("/proc/self"), cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    return 1 if _inherited_libgomp(process) else _cpu_quota(process, cgroups)
