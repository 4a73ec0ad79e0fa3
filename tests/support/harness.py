"""Runs a program bare, under gpuopt, or on the simulated device."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", SOURCE / "build/release")).resolve()
GPUOPT = BUILD / "bin/gpuopt"
GPUOPT_RUN = BUILD / "bin/gpuopt-run"
GPUSIM_RUN = BUILD / "bin/gpusim-run"
LIBRARY = BUILD / "lib/libgpuopt.so"
TEST_BIN = BUILD / "tests/bin"
SCHEDULES = ["eager", "lazy", "random:7"]

# What an instrumented libgpuopt.so needs preloaded. Only the presets asan and tsan write the file.
_RUNTIME_FILE = BUILD / "sanitizer_runtime.txt"
SANITIZER = _RUNTIME_FILE.read_text().strip() if _RUNTIME_FILE.exists() else None


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def job(self):
        return (self.folder / "gpuopt-out/latest").resolve()

    @property
    def report(self):
        return json.loads((self.job / "report.json").read_text())

    @property
    def calls(self):
        return {call["name"]: call["count"] for call in self.report["calls"]}

    @property
    def behaviour(self):
        """What must be the same with and without gpuopt."""
        return self.status, self.stdout


def skip_when_sanitized(reason, only="san"):
    """`only` is "asan" or "tsan" where the other one can run the test."""
    return pytest.mark.skipif(f"{only}.so" in (SANITIZER or ""), reason=reason)


def preload(*libraries):
    """A value for LD_PRELOAD."""
    return ":".join(str(library) for library in (SANITIZER, *libraries) if library)


def environment(extra=None):
    """This process's environment, less the settings that would change what a test sees."""
    dropped = ("GPUOPT_", "GPUSIM_", "SLURM_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    # No test may reach a real cluster's Slurm, or the profiles of whoever runs it.
    kept |= {"SLURM_CONF": os.devnull, "GPUOPT_PROFILES": str(BUILD / "no-profiles")}
    variables = kept | {k: str(v) for k, v in (extra or {}).items()}
    if SANITIZER:
        # Bare runs get it too, so that they differ from the others only by gpuopt.
        variables["LD_PRELOAD"] = preload(variables.get("LD_PRELOAD"))
        # Shells, interpreters and test programs keep their memory until they end.
        variables["LSAN_OPTIONS"] = "detect_leaks=0"
    return variables


def run(command, folder, env=None, timeout=300):
    """Runs command in folder, which is created if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        [str(word) for word in command],
        cwd=folder,
        env=environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout * (5 if SANITIZER else 1),
        check=False,
    )
    return Run(done.returncode, done.stdout, done.stderr, folder)


def optimised(command, *options):
    return [GPUOPT_RUN, *options, "--", *command]


def simulated(command, *options, schedule="lazy"):
    return [GPUSIM_RUN, "--schedule", schedule, *options, *command]
