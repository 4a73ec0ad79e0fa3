"""Jobs whose files gpuopt cannot vouch for, asked at every step and at the end."""

import signal
import subprocess

import pytest

from harness import optimised, skip_when_sanitized
from live_job import LiveJob, eventually
from real_writers import SETTINGS, status, training


def verdicts_by_step(name, folder):
    """The job is held during each answer, so that a slow machine cannot let it run away."""
    verdicts = {}
    with LiveJob(optimised(training(name, saves=4)), folder, SETTINGS, subprocess.DEVNULL) as live:
        eventually(live.job.exists)
        for line in live.process.stdout:
            if line.startswith("step "):
                live.process.send_signal(signal.SIGSTOP)
                answer = status(live.job)
                live.process.send_signal(signal.SIGCONT)
                if answer["running"]:
                    verdicts[int(line.split()[1])] = answer["kill_impact"]["verdict"]
        assert live.process.wait() == 0
        verdicts["end"] = status(live.job)["kill_impact"]["verdict"]
        assert live.report["kill_impact"]["verdict"] == verdicts["end"]
    return verdicts


@skip_when_sanitized("TSan ends a forked data loader that starts a thread", only="tsan")
def test_logs_images_caches_and_predictions_are_never_safe(tmp_path):
    verdicts = verdicts_by_step("decoys", tmp_path)
    assert len(list(tmp_path.glob("predictions_*.pt"))) == 4
    assert 12 in verdicts, "it was not asked while it ran, with two sets of predictions written"
    assert "safe" not in verdicts.values(), verdicts


def test_a_mapped_file_is_unknown(tmp_path):
    verdicts = verdicts_by_step("memmap", tmp_path)
    assert verdicts[12] == verdicts["end"] == "unknown", verdicts
    assert "safe" not in verdicts.values(), verdicts


def test_a_file_that_stays_open_is_unknown_until_it_is_closed(tmp_path, resumer):
    verdicts = verdicts_by_step("hdf5-kept-open", tmp_path)
    assert verdicts[12] == "unknown", verdicts
    assert "safe" not in [verdicts[step] for step in range(1, 16)], verdicts
    # h5py closes the file at a normal exit, which makes it an ordinary checkpoint.
    assert verdicts["end"] == "safe"
    assert resumer.step("hdf5-kept-open", tmp_path) == 20


@pytest.mark.parametrize("name", ["hdf5-kept-open", "memmap"])
def test_a_kill_does_not_count_as_the_close_of_an_open_file(name, tmp_path):
    command = optimised(training(name, saves=1000))
    with LiveJob(command, tmp_path, SETTINGS, subprocess.DEVNULL) as live:
        assert "step 12\n" in live.process.stdout
        eventually(live.job.exists)
    eventually(lambda: live.report["final"])
    assert status(live.job)["kill_impact"]["verdict"] == "unknown"
