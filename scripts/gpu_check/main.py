"""Runs the stages within the budget, and writes the results."""

import platform
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

from .bundle import Bundle
from .devices import check_devices
from .frameworks import check_frameworks
from .probes import check_probes
from .programs import check_programs
from .runner import Runner
from .settings import Settings, parse_settings
from .table import Row, render
from .timings import check_timings

# Each stage ends by its share of the budget, so that hangs in one leave time for the next.
STAGES = (
    ("programs", check_programs, 0.40),
    ("frameworks", check_frameworks, 0.62),
    ("devices", check_devices, 0.70),
    ("probes", check_probes, 0.80),
    ("timings", check_timings, 1.00),
)


def refuse(message: str) -> NoReturn:
    print(f"gpu-check: {message}", file=sys.stderr)
    sys.exit(2)


def describe_device(bundle: Bundle) -> str:
    if bundle.simulated:
        return "simulated; this is a rehearsal, and no result here is a GPU's"
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        gpus = subprocess.check_output(query, text=True, timeout=10, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return "unknown; nvidia-smi gave no answer"
    return "; ".join(gpu.replace(", ", ", driver ") for gpu in gpus.splitlines())


def run_stages(runner: Runner, settings: Settings, started: float) -> list[Row]:
    def interrupt(*_: object) -> None:
        runner.interrupted = True

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    rows = []
    for name, stage, share in STAGES:
        print(f"gpu-check: {name}, from {time.monotonic() - started:.0f} s", file=sys.stderr)
        # Checks that were picked by name are worth the whole budget.
        runner.deadline = started + settings.budget * (1 if settings.only else share)
        found = stage(runner, settings)
        # The log is all that is left if this process is killed.
        for row in found:
            runner.note(f"{row.name}: {row.verdict.value}: {row.detail}")
        rows += found
    return rows


def main() -> int:
    started = time.monotonic()
    settings = parse_settings()
    bundle = Bundle(settings.bundle.resolve(), settings.simulate)
    if defect := bundle.defect():
        refuse(defect)
    try:
        settings.out.mkdir(parents=True, exist_ok=True)
        log = open(settings.out / "log.txt", "w", encoding="utf-8")
    except OSError as error:
        refuse(f"cannot write to {settings.out}: {error.strerror}")

    device = describe_device(bundle)
    with log, tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as tmp:
        runner = Runner(bundle, Path(tmp), log, settings.jobs)
        rows = run_stages(runner, settings, started)
        if not rows:
            refuse(f"no check matches --only {' or '.join(settings.only)}")
        results = (
            f"gpuopt  {bundle.version}\n"
            f"device  {device}\n"
            f"host    {platform.platform()}\n"
            f"took    {time.monotonic() - started:.0f} s; logs and reports are in {settings.out}\n"
            f"\n{render(rows)}\n"
        )
        print(results, end="", flush=True)
        (settings.out / "table.txt").write_text(results, encoding="utf-8")
        runner.archive(settings.out / "runs.tar.gz")
    return 1 if any(row.is_failure for row in rows) else 0
