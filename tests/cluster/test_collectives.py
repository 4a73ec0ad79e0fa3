"""NCCL's calls and peer copies."""

import sys

import pytest

from cluster import RANKED_JOB, TOOLS, alerts_in, needs_ranked_job, needs_tool, rank_job, run_ranks
from harness import optimised, run, simulated, skip_when_sanitized
from report_checks import checked_report, rendered

pytestmark = needs_ranked_job
modelled = skip_when_sanitized("the hooks' own time would be most of a modelled step")


def test_each_call_counts_its_bytes_and_returns_what_it_would(tmp_path):
    flags = "--steps 10 --reduce-us 50 --every-call"
    bare = run(simulated([RANKED_JOB, *flags.split()]), tmp_path / "bare")
    done = run(rank_job(flags), tmp_path / "watched")
    assert done.behaviour == bare.behaviour == (0, "0 0 4\n")
    report = checked_report(done)
    rows = {c["name"]: (c["count"], c["bytes"]) for c in report["communication"]["collectives"]}
    assert rows == {
        "all_reduce": (11, 10 * 50_000 * 4),  # the one that fails moves nothing
        "all_gather": (1, 2000),
        "send": (1, 2400),
        "receive": (1, 500),
    }
    assert report["totals"]["launches"] == 3 * 10 + 3
    assert report["totals"]["errors"] == 1
    assert "all_reduce" in rendered(done.job, "text")


@modelled
def test_long_collectives_are_told_from_compute_and_raise_the_alert(tmp_path):
    report = run_ranks(tmp_path, ["--compute-us 900 --reduce-us 600"] * 2)
    both = report["communication"]
    assert both["exposed_s"] == both["device_s"] == pytest.approx(2 * 100 * 600e-6, rel=0.15)
    assert report["ranks"][0]["compute_s"] == pytest.approx(100 * 900e-6, rel=0.15)
    assert alerts_in(report) == ["communication-bound"]


# The simulated device runs one kernel at a time, so only a copy can run beside one.
@modelled
@pytest.mark.parametrize(("flag", "exposed"), [("", 1), ("--overlap", 0)])
def test_a_kernel_hides_the_communication_beside_it(tmp_path, flag, exposed):
    report = run(rank_job(f"--reduce-us 0 --peer-mib 16 {flag}", devices=2), tmp_path).report
    both = report["communication"]
    assert both["exposed_s"] / both["device_s"] == pytest.approx(exposed, abs=0.1)
    assert alerts_in(report) == ["communication-bound"] * exposed
    assert [row["direction"] for row in report["time"]["bandwidth"]] == ["peer"]


def test_only_copies_between_devices_are_peer_copies(tmp_path):
    report = checked_report(run(rank_job("--steps 1 --devices 3", devices=3), tmp_path))
    assert report["totals"]["copies"] == 6
    assert report["communication"]["peer_copies"] == 4
    assert report["communication"]["peer_bytes"] == 2 * ((1 << 20) + 4096)
    assert [row["device"] for row in report["ranks"]] == [0, 1, 2]


@needs_tool("nccl")
def test_the_real_library_answers_as_it_does_bare(tmp_path):
    script = (
        f"import ctypes; nccl = ctypes.CDLL({TOOLS['nccl']!r}); none = ctypes.c_void_p();"
        "print(nccl.ncclGroupStart(), nccl.ncclGroupEnd(),"
        "      nccl.ncclAllReduce(none, none, ctypes.c_size_t(8), 7, 0, none, none))"
    )
    bare = run([sys.executable, "-c", script], tmp_path / "bare")
    done = run(optimised([sys.executable, "-c", script]), tmp_path / "watched")
    assert done.behaviour == bare.behaviour == (0, "0 0 4\n")
    assert done.calls == {"ncclGroupEnd": 1, "ncclAllReduce": 1}
