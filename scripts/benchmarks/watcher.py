"""The watcher's share of a core, under a steady stream of calls."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .rows import Row
from .running import BUILD, UNDER_GPUOPT, Unmeasured, environment, scratch, whole_report

# Symbols are read at the start, once.
SETTLING_S = 2
SPAN_S = 2


def watcher_of(folder: Path) -> int:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_ours = (process / "exe").readlink() == BUILD / "bin/gpuopt"
            if is_ours and bytes(folder.resolve()) in (process / "cmdline").read_bytes():
                return int(process.name)
    raise Unmeasured("the watcher was not found")


def processor_seconds(pid: int) -> float:
    """Of all its threads, by the clock that clock_getcpuclockid would name."""
    return time.clock_gettime(~pid << 3 | 2)


def watcher(rounds: int) -> Iterator[Row]:
    seconds = SETTLING_S + rounds * SPAN_S + 1
    command = [*UNDER_GPUOPT, str(BUILD / "bench/steady_calls"), str(seconds)]
    shares = []
    with scratch() as folder:
        quiet = environment({"GPUOPT_SUMMARY": "off"})
        with subprocess.Popen(command, cwd=folder, env=quiet):
            time.sleep(SETTLING_S)
            pid = watcher_of(folder)
            for _ in range(rounds):
                before = processor_seconds(pid)
                time.sleep(SPAN_S)
                shares.append((processor_seconds(pid) - before) / SPAN_S)
        whole_report(folder)
    yield Row("watcher's share of a core", shares, 0.03, note="100,000 calls a second, none lost")
