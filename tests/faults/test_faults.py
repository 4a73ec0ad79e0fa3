"""A job's result is the bare one, whatever fails around it.

tests/launcher/test_mishaps.py has what the report says after each of the watcher's own mishaps.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, TEST_BIN, environment, optimised, run, simulated, skip_when_sanitized
from live_job import LiveJob, eventually, has_ended, job_folders, needs_opencl, scripted

TRAIN = [BUILD / "examples/train", "--steps", "60", "--checkpoint-every", "0"]
CROWD = TEST_BIN / "crowd"
pytestmark = pytest.mark.skipif(not TRAIN[0].exists(), reason="built without CUDA")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    result = run(simulated(TRAIN), tmp_path_factory.mktemp("bare"))
    assert result.status == 0 and "checksum" in result.stdout
    return result.behaviour


def in_namespace(folder, *options):
    if run(["unshare", *options, "true"], folder).status != 0:
        pytest.skip("namespaces are not allowed here")
    return ["unshare", *options]


def twice_with_a_pause():
    train = shlex.join(map(str, TRAIN))
    return simulated(optimised(["sh", "-c", f"{train} >/dev/null; echo $$; read line; {train}"]))


@pytest.mark.parametrize("fault", ["killed", "stopped", "folder removed", "folder replaced"])
def test_a_fault_in_the_middle(tmp_path, bare, fault):
    with LiveJob(twice_with_a_pause(), tmp_path) as job:
        job.paused()
        watcher = job.watcher
        os.kill(watcher, signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        try:
            if fault.startswith("folder"):
                shutil.rmtree(tmp_path / "gpuopt-out")
                if fault == "folder replaced":
                    (tmp_path / "gpuopt-out").write_text("mine")
                os.kill(watcher, signal.SIGCONT)
            job.resume()
            job.process.wait(timeout=300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(watcher, signal.SIGCONT)
        result = job.finish()
    assert result.behaviour == bare
    if fault.startswith("folder"):
        assert "gpuopt: warning:" in result.stderr and "720 launches" in result.stderr
    eventually(lambda: has_ended(watcher))


@pytest.mark.parametrize(
    ("mount", "complaint"),
    [
        ("mount -t tmpfs -o ro none out", "Read-only file system"),
        ("mount -t tmpfs -o size=4k none out && head -c 4096 /dev/zero >out/full", "No space left"),
    ],
)
def test_an_output_folder_that_takes_nothing(tmp_path, bare, mount, complaint):
    script = f'mkdir out && {mount} && exec "$@"'
    prefix = [*in_namespace(tmp_path, "--mount"), "sh", "-c", script, "sh"]
    result = run([*prefix, *simulated(optimised(TRAIN, "--out", "out"))], tmp_path)
    assert result.behaviour == bare
    assert complaint in result.stderr


def test_a_full_dev_shm_does_not_matter(tmp_path, bare):
    script = (
        'mount -t tmpfs -o size=4k none /dev/shm && head -c 4096 /dev/zero >/dev/shm/full && "$@"'
    )
    prefix = [*in_namespace(tmp_path, "--mount"), "sh", "-c", script, "sh"]
    result = run([*prefix, *simulated(optimised(TRAIN))], tmp_path)
    assert (result.behaviour, result.report["complete"]) == (bare, True)


def test_no_shared_memory_to_be_had(tmp_path, bare):
    refuse = ["strace", "-qqo/dev/null", "-ememfd_create", "-einject=memfd_create:error=ENOMEM"]
    result = run(simulated(optimised([*refuse, *TRAIN])), tmp_path)
    assert (result.behaviour, result.report["complete"]) == (bare, False)
    assert "cannot record this process" in result.stderr


@skip_when_sanitized("a sanitizer needs descriptors of its own")
@pytest.mark.parametrize("limit", [4, 5, 6, 8, 12, 32])
def test_a_low_descriptor_limit(tmp_path, bare, limit):
    limited = ["prlimit", f"--nofile={limit}"]
    result = run(simulated([*limited, *optimised(TRAIN)]), tmp_path, timeout=60)
    assert result.behaviour == bare, result.stderr
    if limit == 32:
        assert result.report["complete"]


def test_the_job_is_the_first_process_of_a_container(tmp_path, bare):
    container = in_namespace(tmp_path, "--pid", "--fork", "--mount-proc")
    result = run(simulated([*container, *optimised(TRAIN)]), tmp_path)
    assert result.behaviour == bare
    assert (result.report["processes"][0]["pid"], result.report["complete"]) == (1, True)


def test_a_job_that_was_killed_with_its_watcher_resumes(tmp_path, bare):
    saving = [TRAIN[0], "--checkpoint-every", "20", "--steps"]
    first = shlex.join(map(str, [*saving, "20"]))
    command = simulated(optimised(["sh", "-c", f"{first} >/dev/null; echo $$; read line"]))
    with LiveJob(command, tmp_path) as job:
        job.paused()
        os.kill(job.watcher, signal.SIGKILL)
        job.process.kill()
    resumed = run(simulated(optimised([*saving, "60", "--resume"])), tmp_path)
    assert resumed.stdout.splitlines()[-1] == bare[1].splitlines()[-1]
    assert resumed.report["complete"] and len(job_folders(tmp_path)) == 2


@skip_when_sanitized("TSan ends a child that was forked among so many threads", only="tsan")
def test_64_threads_and_1000_forks(tmp_path):
    expected = run(simulated([CROWD]), tmp_path / "bare")
    result = run(simulated(optimised([CROWD])), tmp_path)
    assert result.behaviour == expected.behaviour == (0, "64000 blocks, 1000 children\n")
    assert result.report["totals"]["allocations"] == result.report["totals"]["frees"] == 64000


@skip_when_sanitized("200 sanitized watchers do not fit in memory")
def test_200_jobs_at_once(tmp_path):
    train = [TRAIN[0], "--steps", "2", "--checkpoint-every", "0"]
    expected = run(simulated(train), tmp_path / "bare").stdout
    command = simulated(optimised(["sh", "-c", 'echo; read line; exec "$@"', "sh", *train]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, env=environment(), text=True, **pipes)
            )
            for _ in range(200)
        ]
        assert all(job.stdout.readline() == "\n" for job in jobs)
        for job in jobs:
            job.stdin.close()
        assert {(job.stdout.read(), job.wait()) for job in jobs} == {(expected, 0)}

    def final_report(folder):
        report = json.loads((folder / "report.json").read_text())
        return report["final"] and report

    reports = [eventually(lambda f=folder: final_report(f)) for folder in job_folders(tmp_path)]
    assert [(r["complete"], r["totals"]["launches"]) for r in reports] == [(True, 12)] * 200


@needs_opencl
@pytest.mark.parametrize("ending", ["exit 0", "raise 9"])
def test_nothing_stays_in_shared_memory(tmp_path, ending):
    def holders(inode):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                mapped = f" {inode} " in (process / "maps").read_text()
                if mapped or any(fd.stat().st_ino == inode for fd in (process / "fd").iterdir()):
                    found.append(process)
        return found

    with LiveJob(optimised(scripted(f"allocate 5 pause {ending}")), tmp_path) as job:
        maps = Path(f"/proc/{job.paused()}/maps").read_text().splitlines()
        (shared,) = (line.split() for line in maps if " rw-s " in line)
        assert shared[5] == "/memfd:gpuopt", "it has no name, so it ends with its last holder"
        assert holders(int(shared[4]))
        assert job.finish().report["final"]
    eventually(lambda: not holders(int(shared[4])))
