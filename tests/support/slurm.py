"""A one-node Slurm with munge, in namespaces of its own. It has loopback only."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import environment, run
from live_job import eventually

NAMESPACES = ("--net", "--uts", "--pid", "--fork", "--mount-proc")
CONFIGURATION = """
ClusterName=test
SlurmctldHost=node(127.0.0.2)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd.log
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
FirstJobId=5000000
NodeName=node NodeAddr=127.0.0.2 CPUs=8 State=UNKNOWN
PartitionName=all Nodes=node Default=YES State=UP
"""
START = """
hostname node && ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
munged --force --socket "$PWD/munge.socket" --key-file "$PWD/munge.key" \
  --pid-file "$PWD/munge.pid" --seed-file "$PWD/munge.seed" --log-file "$PWD/munge.log" &&
  slurmctld && slurmd -N node || exit
echo started
read -r _
"""


class Slurm:
    def __init__(self, first_pid, variables):
        self.variables = variables
        self.inside = ["nsenter", f"--target={first_pid}", "--net", "--uts", "--pid", "--mount"]

    def run(self, command, folder, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        entered = [*self.inside, "env", "-C", folder, *command]
        return run(entered, folder, self.variables | (env or {}), timeout=120)

    def submit(self, script, folder, *options):
        done = self.run(["sbatch", "--parsable", *options, "--wrap", script], folder)
        assert done.status == 0, done.stderr
        return done.stdout.strip()

    def state(self, job, folder):
        return self.run(["squeue", "-h", "-t", "all", "-j", job, "-o", "%T"], folder).stdout.strip()


@contextmanager
def started(home):
    (home / "slurm.conf").write_text(CONFIGURATION.format(home=home))
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o600)
    variables = {"SLURM_CONF": str(home / "slurm.conf")}
    plain = {name: text for name, text in environment(variables).items() if name != "LD_PRELOAD"}
    with subprocess.Popen(
        ["unshare", *NAMESPACES, "--kill-child", "sh", "-c", START],
        cwd=home,
        env=plain | {"PATH": f"{plain['PATH']}:/usr/sbin:/sbin"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as keeper:
        assert keeper.stdout.readline() == "started\n"
        children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text()
        slurm = Slurm(int(children), variables)
        eventually(lambda: slurm.run(["sinfo", "-h", "-o", "%T"], home).stdout == "idle\n")
        yield slurm
