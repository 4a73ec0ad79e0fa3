"""srun, and status and kill by a job's id, under a real Slurm."""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from cluster import as_json, needs_namespaces
from harness import BUILD, GPUOPT, GPUOPT_RUN, SOURCE, Run, optimised, skip_when_sanitized
from live_job import eventually, job_folders, needs_opencl, scripted
from report_checks import checked_report, validate_kill_impact
from slurm import NAMESPACES, started

TRAIN = BUILD / "examples/train-opencl"
pytestmark = [
    needs_namespaces(*NAMESPACES),
    needs_opencl,
    pytest.mark.skipif(not shutil.which("slurmd", path="/usr/sbin:/usr/bin"), reason="needs Slurm"),
]

SAVER = """
import pickle, signal, sys, time
def save(step):
    with open("ckpt.pkl", "wb") as file:
        pickle.dump({"step": step, "model": {"layer.weight": bytes(100_000)}}, file)
"""


@pytest.fixture(scope="module")
def slurm():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as home, started(Path(home)) as cluster:
        yield cluster


def words(*command):
    return shlex.join(map(str, command))


def status(slurm, job, folder):
    done = slurm.run([GPUOPT, "status", job, "--json"], folder)
    return json.loads(done.stdout) if done.stdout else None


def await_verdict(slurm, job, folder, verdict="safe"):
    def reached():
        found = status(slurm, job, folder)
        return found if found and found["kill_impact"]["verdict"] == verdict else None

    return eventually(reached)


def test_srun_gives_one_report_with_exact_totals(slurm, tmp_path):
    done = slurm.run(["srun", "-n", "3", *optimised(scripted("allocate 7"))], tmp_path)
    assert done.status == 0, done.stderr
    assert len(job_folders(tmp_path)) == 1
    report = checked_report(done)
    assert report["final"] and report["complete"]
    assert report["totals"]["allocations"] == report["totals"]["frees"] == 21
    assert [row["rank"] for row in report["ranks"]] == [0, 1, 2]
    by_id = slurm.run([GPUOPT, "report", report["slurm_job"], "--format", "json"], tmp_path)
    assert as_json(by_id) == report


def test_kill_after_checkpoint_cancels_the_job_and_leaves_one_that_resumes(slurm, tmp_path):
    work, elsewhere = tmp_path / "work", tmp_path / "elsewhere"
    training = words("srun", GPUOPT_RUN, TRAIN, "--steps", 10**9, "--checkpoint-every", 1000)
    job = slurm.submit(f"{training}; sleep 1; touch went-on", work)
    before = await_verdict(slurm, job, elsewhere)
    assert before["slurm_job"] == job
    rehearsed = slurm.run([GPUOPT, "kill", job, "--dry-run", "--after-checkpoint"], elsewhere)
    assert f"cancel Slurm job {job}" in rehearsed.stdout
    assert slurm.state(job, work) == "RUNNING"

    killed = slurm.run([GPUOPT, "kill", job, "--after-checkpoint"], elsewhere)
    assert killed.status == 0, killed
    eventually(lambda: slurm.state(job, work) == "CANCELLED")
    assert not (work / "went-on").exists()
    resumed = slurm.run([TRAIN, "--resume", "--steps", "1"], work)
    assert resumed.status == 0, resumed.stderr
    step = int(resumed.stdout.split()[3])
    assert step > before["kill_impact"]["last_checkpoint"]["step"]
    assert f"step {step}" in killed.stdout


def test_a_job_without_a_checkpoint_is_not_cancelled(slurm, tmp_path):
    job = slurm.submit(words(GPUOPT_RUN, "sleep", 100), tmp_path)
    await_verdict(slurm, job, tmp_path, "unsafe")
    assert slurm.run([GPUOPT, "kill", f"slurm:{job}"], tmp_path).status == 3
    assert slurm.state(job, tmp_path) == "RUNNING"
    assert slurm.run([GPUOPT, "kill", job, "--force"], tmp_path).status == 0
    eventually(lambda: slurm.state(job, tmp_path) == "CANCELLED")


def test_a_handler_saves_before_slurm_is_told(slurm, tmp_path):
    program = SAVER + (
        "signal.signal(15, lambda *_: (time.sleep(1), save(2), sys.exit()))\n"
        "save(1); time.sleep(100)"
    )
    job = slurm.submit(
        words("srun", GPUOPT_RUN, sys.executable, "-c", program) + "; sleep 100", tmp_path
    )
    await_verdict(slurm, job, tmp_path)
    killed = slurm.run([GPUOPT, "kill", job], tmp_path)
    assert killed.status == 0 and "step 2" in killed.stdout, killed
    eventually(lambda: slurm.state(job, tmp_path) == "CANCELLED")
    assert Run(0, "", "", tmp_path).report["processes"][0]["exit_status"] == 0


def test_one_task_of_an_array_is_cancelled_alone(slurm, tmp_path):
    array = slurm.submit(words(GPUOPT_RUN, "sleep", 100), tmp_path, "--array", "0-1")
    for task in (0, 1):
        await_verdict(slurm, f"{array}_{task}", tmp_path, "unsafe")
    # The last task has the array's own id.
    assert slurm.run([GPUOPT, "kill", f"{array}_1", "--force"], tmp_path).status == 0
    eventually(lambda: slurm.state(f"{array}_1", tmp_path) == "CANCELLED")
    assert slurm.state(f"{array}_0", tmp_path) == "RUNNING"
    slurm.run(["scancel", array], tmp_path)


def test_a_time_limit_before_the_next_save_is_warned_of(slurm, tmp_path):
    program = SAVER + "save(1); time.sleep(4); save(2); time.sleep(100)"
    job = slurm.submit(words(GPUOPT_RUN, sys.executable, "-c", program), tmp_path, "--time", "1-2")

    def impact():
        found = await_verdict(slurm, job, tmp_path)["kill_impact"]
        validate_kill_impact(found)
        return found

    def warnings():
        return [warning["name"] for warning in impact()["warnings"]]

    eventually(lambda: impact()["save_interval_s"])
    assert impact()["time_left_s"] == pytest.approx(26 * 3600, abs=120)
    assert "time-limit" not in warnings()
    # Slurm's limits are whole minutes, so this one is reported as nearly over.
    (tmp_path / "bin").mkdir()
    hurried = tmp_path / "bin/squeue"
    hurried.write_text(
        f'#!/bin/sh\n{shutil.which("squeue")} "$@" | sed -E "s/ 1-[0-9:]+ / 0:00 /"\n'
    )
    hurried.chmod(0o755)
    late = slurm.run(
        ["env", f"PATH={hurried.parent}:/usr/bin:/bin", GPUOPT, "status", job], tmp_path
    )
    assert "the time limit falls in" in late.stdout
    slurm.run(["scancel", job], tmp_path)


def test_a_job_that_is_not_under_gpuopt_is_named_as_such(slurm, tmp_path):
    job = slurm.submit("sleep 100", tmp_path, "--hold")
    done = slurm.run([GPUOPT, "kill", job, "--force"], tmp_path)
    assert done.status == 1 and "PENDING" in done.stderr and "GPUOPT_OUT" in done.stderr
    assert slurm.state(job, tmp_path) == "PENDING"


@skip_when_sanitized("the script puts the library first")
def test_the_manuals_opt_in_hooks_only_the_jobs_that_ask(slurm, tmp_path):
    manual = (SOURCE / "docs/clusters.md").read_text()
    prolog = manual[manual.index("#!/bin/sh") :].partition("```")[0]
    script = tmp_path / "prolog"
    script.write_text(
        prolog.replace("/opt/gpuopt", str(BUILD))
        .replace("/scratch/gpuopt/$SLURM_JOB_USER", str(tmp_path / "gpuopt-out"))
        .replace("/var/lib/node_exporter/textfiles", str(tmp_path))
    )
    script.chmod(0o755)
    command = ["srun", "-n", "2", f"--task-prolog={script}", *scripted("allocate 2")]
    assert slurm.run(command, tmp_path).status == 0
    assert not (tmp_path / "gpuopt-out").exists()
    done = slurm.run(command, tmp_path, {"USE_GPUOPT": 1})
    assert done.report["totals"]["allocations"] == 4
