"""Memory and disk over 100 million calls."""

import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .rows import Row
from .running import BUILD, UNDER_GPUOPT, environment, scratch, whole_report
from .watcher import SETTLING_S, watcher_of

SECONDS = 125
STEPS_EACH_MILLISECOND = 8
# Low enough to be reached in the first quarter.
RECORD_LIMIT = "32M"


def resident_mebibytes(pid: int) -> float:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 2**10 if found else 0


def mebibytes_in(folder: Path) -> float:
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.lstat().st_size
    return total / 2**20


def soak(_rounds: int) -> Iterator[Row]:
    program = [str(BUILD / "bench/steady_calls"), str(SECONDS), str(STEPS_EACH_MILLISECOND)]
    sizes: dict[str, list[float]] = {"job's memory": [], "watcher's memory": [], "disk": []}
    with scratch() as folder:
        variables = environment({"GPUOPT_SUMMARY": "off", "GPUOPT_RECORD_LIMIT": RECORD_LIMIT})
        with subprocess.Popen([*UNDER_GPUOPT, *program], cwd=folder, env=variables) as job:
            time.sleep(SETTLING_S)
            watcher = watcher_of(folder)
            for _ in range(SECONDS - 2 * SETTLING_S):
                sizes["job's memory"].append(resident_mebibytes(job.pid))
                sizes["watcher's memory"].append(resident_mebibytes(watcher))
                sizes["disk"].append(mebibytes_in(folder))
                time.sleep(1)
        calls = sum(call["count"] for call in whole_report(folder)["calls"])
    for name, series in sizes.items():
        quarter = len(series) // 4
        early, late = (
            statistics.median(s) for s in (series[quarter:][:quarter], series[-quarter:])
        )
        note = f"{late:.1f} against {early:.1f} MiB; {calls:,} calls"
        yield Row(f"{name}: last quarter over second", [late / early], 1.1, note=note)
