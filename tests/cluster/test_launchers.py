"""The real mpirun and torchrun, each in a network namespace that has loopback only."""

import pytest

from cluster import TOOLS, as_json, gpuopt, needs_namespaces, needs_ranked_job, needs_tool
from harness import GPUOPT_RUN, SOURCE, optimised, run, simulated, skip_when_sanitized
from live_job import LiveJob, eventually, job_folders, needs_opencl, scripted
from report_checks import checked_report

pytestmark = [needs_namespaces("--net"), needs_tool("ip")]

LOOPBACK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', ""]
MPIRUN = [*LOOPBACK, "mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "3"]
TORCHRUN = [TOOLS["python"], "-m", "torch.distributed.run"]
GLOO = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1, "PYTHONDONTWRITEBYTECODE": 1}
uses_gloo = skip_when_sanitized("gloo has reports of its own", only="tsan")


def whole_report(done):
    assert done.status == 0, done.stderr
    assert len(job_folders(done.folder)) == 1
    report = checked_report(done)
    assert report["final"] and report["complete"]
    return report


@needs_opencl
@needs_tool("mpirun")
@pytest.mark.parametrize("stagger", ["0", "$OMPI_COMM_WORLD_RANK"], ids=["at once", "one by one"])
def test_mpirun_gives_one_report_with_exact_totals(tmp_path, stagger):
    late = ["sh", "-c", f'sleep {stagger}; exec "$@"', ""]
    report = whole_report(run([*MPIRUN, *late, *optimised(scripted("allocate 5"))], tmp_path))
    assert report["totals"]["allocations"] == report["totals"]["frees"] == 15
    assert [row["rank"] for row in report["ranks"]] == [0, 1, 2]
    assert len(report["devices"]) == 1
    assert not list((tmp_path / "gpuopt-out").glob(".job-*"))


@needs_ranked_job
@needs_tool("python")
@uses_gloo
def test_torchrun_gives_one_report_with_exact_totals(tmp_path):
    options = ["--master-addr", "127.0.0.1", "--nproc-per-node", "2"]
    command = optimised([*TORCHRUN, *options, SOURCE / "tests/programs/cluster/gloo_job.py"])
    done = run([*LOOPBACK, *simulated(command)], tmp_path, GLOO)
    report = whole_report(done)
    assert done.stdout == "3\n"
    assert report["totals"]["allocations"] == 3
    assert [(row["rank"], row["peak_bytes"]) for row in report["ranks"]] == [
        (0, 1 << 20),
        (1, 2 << 20),
    ]


@needs_tool("python")
@needs_namespaces("--pid", "--fork", "--mount-proc")
@uses_gloo
def test_two_torchruns_are_one_job_whose_sharded_checkpoint_resumes(tmp_path):
    script = SOURCE / "tests/programs/writers/distributed_job.py"
    # Each has pids of its own, and so a watcher of its own. LLVM's OpenMP names a file in /dev/shm
    # after its pid, and can crash if two nodes share that folder.
    both = """
    for rank in 0 1; do
      unshare --pid --fork --mount-proc --kill-child sh -c '
        mount -t tmpfs shm /dev/shm
        "$@"; while grep -qsx gpuopt /proc/[0-9]*/comm; do sleep 0.05; done' "" \
        "$0" "$1" -m torch.distributed.run --nnodes=2 --node_rank $rank "$2" dcp train 1000 3 &
    done
    read -r _
    """
    keeper = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = [*LOOPBACK, *keeper, "sh", "-c", both, GPUOPT_RUN, TOOLS["python"], script]
    with LiveJob(command, tmp_path, GLOO) as job:
        eventually(lambda: (tmp_path / "checkpoints").exists())
        eventually(lambda: gpuopt(tmp_path, "status", job.job).status == 0)
        status = as_json(gpuopt(tmp_path, "status", job.job, "--json"))
        assert len(status["nodes"]) == 2 and len(job_folders(tmp_path)) == 1
        killed = gpuopt(tmp_path, "kill", job.job, "--after-checkpoint")
        assert killed.status == 0, killed
        step = job.report["kill_impact"]["last_checkpoint"]["step"]
    resumed = run([TOOLS["python"], script, "dcp", "resume"], tmp_path, GLOO)
    assert f"resumed from step {step}" in resumed.stdout + resumed.stderr
