"""Runs a program in a scratch folder, bare or under gpuopt."""

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", SOURCE / "build/release")).resolve()
CLIENTS = SOURCE / "tests/bench/clients"
UNDER_GPUOPT = [str(BUILD / "bin/gpuopt-run"), "--"]

Result = TypeVar("Result")


class Unmeasured(Exception):
    """A run that went wrong has no figure."""


@dataclass(frozen=True)
class Run:
    stdout: str
    stderr: str
    seconds: float


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gpuopt-bench-") as name:
        yield Path(name)


def environment(variables: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GPUOPT_")}
    return {"OPENCV_OPENCL_DEVICE": ":CPU:0", **inherited, **(variables or {})}


def run(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None
) -> Run:
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=environment(variables), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise Unmeasured(f"{shlex.join(map(str, command))} failed: {done.stderr[-1000:]}")
    return Run(done.stdout, done.stderr, time.perf_counter() - started)


def whole_report(folder: Path) -> Any:
    """A record that is dropped costs less than one that is kept."""
    report = json.loads((folder / "gpuopt-out/latest/report.json").read_text())
    if not report["complete"]:
        raise Unmeasured("events were lost; are two cores idle?")
    return report


def interleave(
    variants: Mapping[str, Callable[[], Result]], rounds: int
) -> dict[str, list[Result]]:
    """Each variant once a round, in rotating order, after one run that fills the caches."""
    names = list(variants)
    variants[names[0]]()
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(variants[name]())
    return results
