"""A damaged recording gives what can be read, says so, and is never called safe."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from harness import GPUOPT, optimised, run
from report_checks import rendered, validate, validate_kill_impact

FIRST_VERSION = Path(__file__).parent / "recording_v1"
SAVE = "import pickle; file = open('ckpt.pkl', 'wb'); pickle.dump({'step': 1}, file); file.close()"
DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "changed": lambda path: path.write_bytes(path.read_bytes()[:-8] + b"12345678"),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "missing": Path.unlink,
}
every_damage = pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A shell, and its child that saves a checkpoint."""
    script = f'{sys.executable} -c "{SAVE}"; true'
    done = run(optimised(["sh", "-c", script]), tmp_path_factory.mktemp("original"))
    assert (done.status, len(done.report["processes"])) == (0, 2), done.stderr
    return done.job


@pytest.fixture
def job(original, tmp_path):
    copy = shutil.copytree(original, tmp_path / "job")
    assert status_of(copy)[0] == 0
    return copy


@pytest.fixture
def gpu_job(tmp_path):
    return shutil.copytree(FIRST_VERSION / "recording", tmp_path / "gpu/recording").parent


def status_of(job):
    done = run([GPUOPT, "status", job, "--json"], job)
    impact = json.loads(done.stdout)["kill_impact"]
    validate_kill_impact(impact)
    return done.status, impact


def incomplete_report(job, name):
    report = json.loads(rendered(job, "json"))
    validate(report)
    assert not report["complete"] and name in report["incomplete_reasons"][0]
    assert name in rendered(job, "text") and name in rendered(job, "html")
    status, impact = status_of(job)
    assert (status, impact["verdict"], report["kill_impact"]["verdict"]) == (
        4,
        "unknown",
        "unknown",
    )
    assert name in impact["reason"]
    return report


@every_damage
def test_a_damaged_process_is_left_out(job, damage):
    before = json.loads(rendered(job, "json"))
    damage(job / "recording/process-1.state")
    report = incomplete_report(job, "process-1.state")
    assert report["processes"] == before["processes"][1:]
    impact = report["kill_impact"]
    assert impact["last_checkpoint"] == before["kill_impact"]["last_checkpoint"]
    assert (impact["launches_at_risk"], impact["gpu_hours_at_risk"]) == (None, None)


@every_damage
def test_without_the_jobs_state_its_processes_are_shown(job, damage):
    before = json.loads(rendered(job, "json"))
    damage(job / "recording/job.state")
    report = incomplete_report(job, "job.state")
    for shown, process in zip(report["processes"], before["processes"], strict=True):
        assert shown | {"start_s": 0} == process | {"start_s": 0, "host": "unknown"}
    assert (report["started"], report["kill_impact"]["work_at_risk_s"]) == (None, None)
    assert "checkpoint  unknown" in rendered(job, "text")
    refusal = run([GPUOPT, "kill", job, "--dry-run"], job)
    assert refusal.status == 1 and "job.state" in refusal.stderr


def test_the_figures_of_a_process_outlast_the_jobs_state(gpu_job):
    before = json.loads(rendered(gpu_job, "json"))
    DAMAGE["cut"](gpu_job / "recording/job.state")
    report = incomplete_report(gpu_job, "job.state")
    for key in ["mode", "totals", "calls", "allocations", "launches", "transfers"]:
        assert report[key] == before[key]
    # The host's name was in the job's state.
    assert report["devices"] == [device | {"host": "unknown"} for device in before["devices"]]


def test_with_no_process_left_there_are_no_totals(gpu_job):
    DAMAGE["cut"](gpu_job / "recording/process-1.state")
    report = incomplete_report(gpu_job, "process-1.state")
    assert (report["totals"], report["pool"], report["counters"]) == (None, None, {})
    assert "no GPU call" not in rendered(gpu_job, "text")


@pytest.mark.parametrize("damage", ["empty", "cut", "changed", "zeroed"])
def test_damaged_events_keep_the_status_from_safe(job, damage):
    (events,) = job.glob("recording/*.events.0")
    DAMAGE[damage](events)
    status, impact = status_of(job)
    assert status == 4 and events.name in impact["reason"]


@pytest.mark.parametrize("command", ["report", "status"])
@every_damage
def test_a_recording_with_nothing_readable_is_an_error(job, damage, command):
    for path in job.glob("recording/*.state"):
        damage(path)
    done = run([GPUOPT, command, job], job)
    assert (done.status, done.stdout) == (1, "")
    cause = "there is no recording" if damage is Path.unlink else "nothing in the recording"
    assert cause in done.stderr
