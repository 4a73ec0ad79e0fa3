"""Ranks on the simulated device, and namespaces that stand for the nodes of a cluster."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness import BUILD, GPUOPT, TEST_BIN, optimised, run, simulated
from live_job import LiveJob, eventually
from report_checks import checked_report

RANKED_JOB = TEST_BIN / "ranked-job"
NVML = BUILD / "tests/lib/nvml"
TOOLS = json.loads((BUILD / "tests/cluster/tools.json").read_text())

needs_ranked_job = pytest.mark.skipif(not RANKED_JOB.exists(), reason="needs CUDA and nccl.h")
needs_nvml = pytest.mark.skipif(not NVML.exists(), reason="needs nvml.h")


def needs_tool(name):
    found = Path(TOOLS[name]).is_file() if name in TOOLS else shutil.which(name)
    return pytest.mark.skipif(not found, reason=f"needs {name}")


def needs_namespaces(*options):
    works = subprocess.run(["unshare", *options, "true"], capture_output=True).returncode == 0
    return pytest.mark.skipif(not works, reason=f"needs root, for unshare {' '.join(options)}")


def gpuopt(folder, *arguments, env=None, wrapper=()):
    return run([*wrapper, GPUOPT, *arguments], folder, env, timeout=120)


def as_json(done):
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def rank_job(flags, *options, devices=1):
    """On the modelled clock, so that the ranks' times do not depend on this machine's load."""
    command = optimised([RANKED_JOB, *flags.split()], *options)
    return simulated(command, "--clock", "modelled", "--devices", devices)


@contextmanager
def paused_ranks(folder, flags_by_rank, *options, env=None):
    with ExitStack() as stack:
        ranks = []
        for rank, flags in enumerate(flags_by_rank):
            variables = {"RANK": rank, "WORLD_SIZE": len(flags_by_rank)} | (env or {})
            command = rank_job(f"{flags} --pause", "--job", "ranks", *options)
            ranks.append(stack.enter_context(LiveJob(command, folder, variables)))
            ranks[-1].paused()
        yield ranks


def finish(ranks):
    runs = [rank.finish() for rank in ranks]
    assert [done.status for done in runs] == [0] * len(runs), runs
    eventually(lambda: runs[0].report["final"])
    return checked_report(runs[0])


def run_ranks(folder, flags_by_rank, *options, env=None):
    with paused_ranks(folder, flags_by_rank, *options, env=env) as ranks:
        return finish(ranks)


def alerts_in(report):
    return [alert["rule"] for alert in report["alerts"]]


class Sensors:
    """What the stand-in for NVML reads on the simulator's first device."""

    def __init__(self, folder, **readings):
        folder.mkdir(parents=True, exist_ok=True)
        self.file = folder / "readings"
        self.env = {
            "LD_LIBRARY_PATH": NVML,
            "NVML_STAND_IN": self.file,
            "GPUOPT_SENSOR_PERIOD": "20ms",
        }
        self.set(**readings)

    def set(self, **readings):
        draft = self.file.with_suffix(".new")
        draft.write_text("".join(f"{name} {value}\n" for name, value in readings.items()))
        draft.rename(self.file)


NODE_NAMESPACES = ("--uts", "--net", "--pid", "--fork", "--mount-proc", "--time")
# It outlives the job for a moment, as a machine would, and passes its status on.
NODE_INIT = """
hostname "$0"; exec 3<&0; "$@" <&3 3<&- & wait $!; status=$?
while grep -qsx gpuopt /proc/[0-9]*/comm; do sleep 0.05; done; exit $status
"""


def on_node(name, uptime_s=0):
    """What starts a command with a host name, pids, sockets and a clock of its own."""
    clock = ("--monotonic", str(uptime_s))
    return ["unshare", *NODE_NAMESPACES, *clock, "--kill-child", "sh", "-c", NODE_INIT, name]
