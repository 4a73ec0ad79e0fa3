"""Jobs that a test steers while they run."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import LIBRARY, TEST_BIN, Run, environment

SCRIPTED_JOB = TEST_BIN / "scripted_job"
PRELOAD = {"LD_PRELOAD": LIBRARY}
PATIENCE_S = 60

needs_opencl = pytest.mark.skipif(not SCRIPTED_JOB.exists(), reason="built without OpenCL")


def scripted(script):
    return [SCRIPTED_JOB, *script.split()]


def eventually(probe):
    """The first true value that probe gives; a file that is not there yet counts as false."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        try:
            if value := probe():
                return value
        except FileNotFoundError:
            pass
        time.sleep(0.02)
    raise AssertionError("the condition never came true")


def job_folders(folder):
    return sorted(path for path in (folder / "gpuopt-out").iterdir() if not path.is_symlink())


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def has_ended(pid):
    try:
        return state_of(pid) in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


class LiveJob:
    """A running command. Leaving the `with` block closes its stdin, which ends every pause."""

    def __init__(self, command, folder, env=None, stderr=subprocess.PIPE, **popen_options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=environment({"GPUOPT_LOG": "info"} | (env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            **popen_options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        if any(error):
            self.show_unread_stderr()
        self.process.__exit__(*error)

    def show_unread_stderr(self):
        """For pytest's account of a failure. The job's children may still hold the pipe open."""
        pipe = self.process.stderr
        if pipe and not pipe.closed:
            os.set_blocking(pipe.fileno(), False)
            print((pipe.buffer.read() or b"").decode(errors="replace"))

    def paused(self):
        """Waits for the next pause, and gives the pid of the process that is in it."""
        return int(self.process.stdout.readline())

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=PATIENCE_S)
        return Run(self.process.returncode, stdout, stderr, self.folder)

    @property
    def job(self):
        return self.folder / "gpuopt-out/latest"

    @property
    def report(self):
        return json.loads((self.job / "report.json").read_text())

    def await_allocations(self, count):
        eventually(lambda: self.report["totals"]["allocations"] == count)

    @property
    def watcher(self):
        """The pid of this job's own watcher, from its log."""
        log = self.job / "gpuopt.log"
        return int(eventually(lambda: re.search(r"watcher's pid is (\d+)", log.read_text()))[1])

    def kill_watcher(self):
        watcher = self.watcher
        os.kill(watcher, signal.SIGKILL)
        eventually(lambda: has_ended(watcher))
