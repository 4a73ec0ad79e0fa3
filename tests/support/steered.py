"""A Python job that runs each line that a test sends it, and the commands that act on that job."""

import json
import os
import signal
import subprocess
import sys

from harness import GPUOPT, environment, optimised, run
from live_job import LiveJob, eventually, has_ended, state_of
from report_checks import validate_kill_impact

EXIT_STATUS = {"safe": 0, "unsafe": 3, "unknown": 4}
PROGRAM = """
import os, pickle, signal, subprocess, sys, time

def state(step):
    return pickle.dumps({"step": step, "model": {"layer.weight": bytes(100_000)}})

def begin(step, path="ckpt.pkl"):
    global file, rest
    file = open(path, "wb", buffering=0)
    file.write(state(step)[:1000])
    rest = state(step)[1000:]

def end():
    file.write(rest)
    file.close()

def save(step, path="ckpt.pkl"):
    begin(step, path)
    end()

while line := sys.stdin.readline():
    result = None
    exec(eval(line))
    print(result, flush=True)
"""


class Steered(LiveJob):
    def __init__(self, folder, *options, wrapper=(), env=None, node=()):
        command = optimised([*wrapper, sys.executable, "-c", PROGRAM], *options)
        super().__init__([*node, *command], folder, env)
        self.children = []
        self.pid = int(self.do("result = os.getpid()"))
        # Once the watcher answers, the job has its folder.
        eventually(lambda: self.gpuopt("status", self.job if node else self.pid).stdout)

    def __exit__(self, *error):
        for pidfd in self.children:
            try:
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
            except ProcessLookupError:
                pass
            os.close(pidfd)
        super().__exit__(*error)

    def do(self, code):
        self.process.stdin.write(repr(code) + "\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return answer.strip()

    def start_child(self, code):
        """Runs code, which sets result to the pid of a process that it has started."""
        pid = int(self.do(code))
        self.children.append(os.pidfd_open(pid))
        return pid

    def gpuopt(self, *arguments):
        return run([GPUOPT, *arguments], self.folder, timeout=60)

    def impact(self, job=None):
        done = self.gpuopt("status", job or self.job, "--json")
        assert done.stdout, done.stderr
        impact = json.loads(done.stdout)["kill_impact"]
        validate_kill_impact(impact)
        assert done.status == EXIT_STATUS[impact["verdict"]]
        return impact

    def verdict(self):
        return self.impact()["verdict"]

    def warnings(self):
        return {warning["name"] for warning in self.impact()["warnings"]}

    def start_gpuopt(self, *arguments):
        return subprocess.Popen(
            [GPUOPT, *map(str, arguments)],
            cwd=self.folder,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def assert_runs_on(self):
        eventually(lambda: not is_stopped(self.pid))
        assert not has_ended(self.pid)
        assert self.do("result = 6 * 7") == "42"


def is_stopped(pid):
    return state_of(pid) == "T"


def await_line(process, text):
    for line in process.stderr:
        if text in line:
            return
    raise AssertionError(f"it ended without saying: {text}")
