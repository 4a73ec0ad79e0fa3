"""What other users of a machine can read, plant or make a privileged program do."""

import json
import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from harness import GPUOPT, LIBRARY, optimised, run, skip_when_sanitized
from live_job import SCRIPTED_JOB, LiveJob, eventually, needs_opencl, scripted

pytestmark = needs_opencl
OTHER = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def shared():
    """Like /tmp, and within another user's reach."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o1777)
        yield Path(name)


@pytest.mark.parametrize("umask", ["000", "077"])
@pytest.mark.parametrize(
    ("options", "modes"),
    [
        ([], {"drwx------", "-rw-------"}),
        (["--readers", "group"], {"drwxr-x---", "-rw-r-----"}),
        (["--readers", "everyone"], {"drwxr-xr-x", "-rw-r--r--"}),
    ],
)
def test_only_the_chosen_readers_can_read_whatever_the_umask(tmp_path, umask, options, modes):
    job = optimised(scripted("allocate 3"), "--log", "info", *options)
    folder = run(["sh", "-c", f'umask {umask}; exec "$@"', "sh", *job], tmp_path).job
    assert {stat.filemode(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == modes


@needs_root
@skip_when_sanitized("another user cannot write the sanitizer's log")
@pytest.mark.parametrize("readers", ["owner", "everyone"])
def test_another_user_reads_a_job_only_if_asked_to_and_never_ends_it(shared, readers):
    other = ["setpriv", f"--reuid={OTHER}", f"--regid={OTHER}", "--clear-groups"]
    other.append(shutil.copy(GPUOPT, shared))
    with LiveJob(optimised(scripted("allocate 3 pause"), "--readers", readers), shared) as job:
        job.paused()
        job.await_allocations(3)
        eventually((job.job / "recording/job.state").exists)
        shown = run([*other, "report", job.job, "--format", "json"], shared)
        assert run([*other, "kill", job.job, "--force"], shared).status == 1
        assert job.finish().status == 0
    if readers == "owner":
        assert shown.status == 1 and "Permission denied" in shown.stderr
    else:
        assert json.loads(shown.stdout)["totals"]["allocations"] == 3


@needs_root
@pytest.mark.parametrize("out", ["gpuopt-out", "link", "link/runs"])
def test_a_path_that_another_user_has_planted_is_not_followed(shared, out):
    trap = shared / "gpuopt-out"
    trap.mkdir()
    (shared / "link").symlink_to("elsewhere")
    (shared / "elsewhere").mkdir()
    for path in (trap, shared / "link"):
        os.lchown(path, OTHER, OTHER)
    result = run(optimised(scripted("allocate 3 exit 5"), "--out", out), shared)
    assert result.status == 5 and "is another user's" in result.stderr
    assert [*trap.iterdir(), *(shared / "elsewhere").iterdir()] == []


@needs_root
def test_a_colleagues_project_folder_in_shared_scratch_space_is_used(shared):
    (shared / "project").mkdir()
    os.chown(shared / "project", OTHER, OTHER)
    assert run(optimised(scripted("allocate 3")), shared / "project").report["complete"]


@needs_root
@skip_when_sanitized("a privileged program is not given the sanitizer's runtime")
def test_a_privileged_program_ignores_the_variables(tmp_path):
    program = Path(shutil.copy(SCRIPTED_JOB, tmp_path))
    assert run(["patchelf", "--add-needed", LIBRARY, program], tmp_path).status == 0
    variables = {"GPUOPT_OUT": tmp_path / "out", "GPUOPT_POOL": "maybe"}
    plain = run([program, "allocate", "3"], tmp_path, variables)
    assert "GPUOPT_POOL" in plain.stderr
    shutil.rmtree(tmp_path / "out")

    probe = Path(shutil.copy(shutil.which("id"), tmp_path))
    for path in (program, probe):
        os.chown(path, -1, OTHER)
        path.chmod(0o2755)
    if run([probe, "-g"], tmp_path).stdout != f"{OTHER}\n":
        pytest.skip("setgid has no effect here")
    privileged = run([program, "allocate", "3"], tmp_path, variables)
    assert (privileged.status, privileged.stderr) == (0, "")
    assert set(tmp_path.iterdir()) == {program, probe}
