"""Each alert, planted on the simulated device and its stand-in sensors, and a healthy job."""

import pytest

from cluster import (
    Sensors,
    alerts_in,
    as_json,
    finish,
    gpuopt,
    needs_nvml,
    needs_ranked_job,
    paused_ranks,
    rank_job,
    run_ranks,
)
from harness import TEST_BIN, optimised, run, skip_when_sanitized
from live_job import eventually
from report_checks import checked_report, validate

pytestmark = [needs_ranked_job, needs_nvml]
modelled = skip_when_sanitized("the hooks' own time would be most of a modelled step")

BRIEFLY = ("--alert-utilization-for", "200ms")
HW_THERMAL_SLOWDOWN = 0x40


def status(job):
    return as_json(gpuopt(job.folder, "status", job.job, "--json"))


def await_readings(job, seconds=0.5):
    eventually(lambda: (status(job)["devices"][0]["sensors"] or {}).get("span_s", 0) > seconds)


def sensed(folder, flags, *options, **readings):
    with paused_ranks(folder, flags, *options, env=Sensors(folder, **readings).env) as ranks:
        await_readings(ranks[0])
        return finish(ranks)


@modelled
def test_a_healthy_job_raises_none_and_reads_its_own_device(tmp_path):
    report = sensed(tmp_path, [""] * 4, *BRIEFLY)
    assert report["alerts"] == []
    assert report["imbalance"] < 0.1
    assert [row["rank"] for row in report["ranks"]] == [0, 1, 2, 3]
    sensors = report["devices"][0]["sensors"]
    means = {name: value["mean"] for name, value in sensors.items() if isinstance(value, dict)}
    assert means == pytest.approx(
        {
            "utilisation": 0.97,
            "memory_bytes": 1 << 30,
            "core_mhz": 1980,
            "memory_mhz": 2619,
            "celsius": 61,
            "watts": 200,
        }
    )
    assert (sensors["throttled_share"], sensors["throttle_reasons"]) == (0, ["power cap"])
    energy = report["energy"]
    assert energy["joules"] == pytest.approx(200 * sensors["span_s"], rel=0.2)
    step_s = max(row["step_s"] for row in report["ranks"])
    assert energy["joules_per_step"] == pytest.approx(energy["watts"] * step_s, rel=0.01)


@pytest.mark.parametrize(
    ("rule", "readings"),
    [
        ("low-utilization", {"utilisation": 40}),
        ("memory-pressure", {"memory_mib": 3950}),
        ("thermal", {"celsius": 86}),
        ("thermal", {"reasons": HW_THERMAL_SLOWDOWN}),
    ],
)
def test_an_alert_is_live_while_it_holds_and_stays_a_finding(tmp_path, rule, readings):
    sensors = Sensors(tmp_path)
    with paused_ranks(tmp_path, ["--steps 1"], *BRIEFLY, env=sensors.env) as ranks:
        (job,) = ranks
        await_readings(job)
        assert alerts_in(status(job)) == []
        sensors.set(**readings)
        eventually(lambda: alerts_in(status(job)) == [rule])
        assert rule in gpuopt(tmp_path, "status", job.job).stdout
        sensors.set()
        eventually(lambda: alerts_in(status(job)) == [])
        report = finish(ranks)
    assert alerts_in(report) == [rule]
    assert report["findings"][-1]["rule"] == rule


def test_limits_can_be_moved_and_turned_off(tmp_path):
    limits = ["--alert-temperature", "60 °C", "--alert-memory", "off", "--alert-utilization", "30%"]
    report = sensed(tmp_path, ["--steps 1"], *BRIEFLY, *limits, memory_mib=4000, utilisation=40)
    assert alerts_in(report) == ["thermal"]


@pytest.mark.parametrize(
    "option", ["--alert-memory=95", "--alert-memory=101%", "--alert-temperature=185F"]
)
def test_an_unclear_limit_is_refused(tmp_path, option):
    done = run(optimised(["true"], option), tmp_path)
    assert done.status != 0 and "expected" in done.stderr


def test_a_short_lull_is_no_low_utilization(tmp_path):
    assert sensed(tmp_path, ["--steps 1"], utilisation=5)["alerts"] == []


def test_missing_sensors_read_unknown(tmp_path):
    report = sensed(tmp_path / "some", ["--steps 1"], watts=-1, utilisation=-1, reasons=-1)
    sensors = report["devices"][0]["sensors"]
    assert [sensors[name] for name in ("watts", "joules", "utilisation")] == [None] * 3
    assert sensors["throttled_share"] is None and sensors["celsius"]["max"] == 61
    assert set(report["energy"].values()) == {None}
    assert run_ranks(tmp_path / "none", ["--steps 1"])["devices"][0]["sensors"] is None


def test_full_memory_shows_without_a_sensor(tmp_path):
    report = run_ranks(tmp_path, ["--steps 1 --held-mib 3950"])
    assert alerts_in(report) == ["memory-pressure"]


@modelled
def test_a_finding_has_the_energy_that_it_wastes(tmp_path):
    report = sensed(tmp_path, ["--host-us 3000"])
    (gap,) = [finding for finding in report["findings"] if finding["rule"] == "idle-gap"]
    assert gap["wasted_joules"]["high"] == pytest.approx(200 * gap["saving_s"]["high"], rel=0.2)


@modelled
def test_more_power_is_an_alert_only_without_a_gain(tmp_path):
    assert sensed(tmp_path, ["--compute-us 900"])["comparison"] is None
    baseline = (tmp_path / "gpuopt-out/latest").resolve()
    # The link still means the earlier job.
    slower = sensed(tmp_path, ["--compute-us 1000"], "--baseline", "gpuopt-out/latest", watts=300)
    assert alerts_in(slower) == ["power"]
    assert slower["comparison"]["baseline_job"] == str(baseline)
    faster = sensed(tmp_path, ["--compute-us 500"], "--baseline", baseline, watts=300)
    assert alerts_in(faster) == []


def test_a_missing_baseline_costs_only_the_comparison(tmp_path):
    done = run(rank_job("--steps 1", "--baseline", "nowhere"), tmp_path)
    assert "there is no baseline" in done.stderr and "nowhere" in done.stderr
    assert checked_report(done)["comparison"] is None


@modelled
@pytest.mark.parametrize(
    ("usual", "straggler"),
    [
        ("--compute-us 500 --reduce-us 450", "--compute-us 900 --reduce-us 50"),
        ("--compute-us 400 --reduce-us 550", "--compute-us 400 --reduce-us 50 --host-us 500"),
    ],
    ids=["on its device", "on its host"],
)
def test_a_planted_straggler_is_named_and_is_not_taken_for_communication(
    tmp_path, usual, straggler
):
    with paused_ranks(tmp_path, [usual, usual, straggler, usual]) as ranks:
        eventually(lambda: alerts_in(status(ranks[0])) == ["straggler"])
        report = finish(ranks)
    (alert,) = report["alerts"]
    assert alert["rule"] == "straggler" and "rank 2 on" in alert["message"]


def test_two_runs_side_by_side_with_their_scaling(tmp_path):
    jobs = []
    for devices in (1, 4):
        done = run(rank_job(f"--steps 5 --devices {devices}", devices=4), tmp_path)
        jobs.append((done.job, checked_report(done)["duration_s"]))
    (one, one_s), (four, four_s) = jobs
    arguments = ["report", four, "--baseline", one]
    report = as_json(gpuopt(tmp_path, *arguments, "--format", "json"))
    validate(report)
    scaling = report["comparison"]["scaling"]
    assert scaling == {
        "kind": "strong",
        "is_assumed": True,
        "efficiency": pytest.approx(one_s / four_s / 4),
    }
    assert ("poor-scaling" in alerts_in(report)) == (scaling["efficiency"] < 0.7)
    weak = as_json(gpuopt(tmp_path, *arguments, "--format", "json", "--scaling", "weak"))
    assert weak["comparison"]["scaling"]["efficiency"] == pytest.approx(one_s / four_s)
    assert "% efficient" in gpuopt(tmp_path, *arguments).stdout
    refused = gpuopt(tmp_path, "report", four, "--baseline", "nowhere")
    assert refused.status == 1 and "nowhere" in refused.stderr


def test_many_generated_ranks_merge_exactly_and_the_slow_one_is_found(tmp_path):
    assert run([TEST_BIN / "many_ranks", "job", 5], tmp_path).status == 0
    report = as_json(gpuopt(tmp_path, "report", "job", "--format", "json"))
    validate(report)
    assert report["totals"]["launches"] == 40 * 2_000_000
    assert (report["duration_s"], len(report["devices"])) == (3600, 40)
    assert [row["rank"] for row in report["ranks"]] == list(range(40))
    assert "rank 5 on node0" in report["alerts"][0]["message"]
    assert "8 with less compute time" in gpuopt(tmp_path, "report", "job").stdout
