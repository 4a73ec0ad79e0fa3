"""The textfiles for node_exporter, and the alert rules."""

import json
import re
import subprocess

import pytest

from cluster import TOOLS, Sensors, finish, needs_nvml, needs_ranked_job, needs_tool, paused_ranks
from harness import SOURCE, optimised, run
from live_job import eventually
from steered import Steered

RULES = SOURCE / "docs/prometheus-rules.yml"


@pytest.fixture
def metrics(tmp_path):
    (tmp_path / "metrics").mkdir()
    return tmp_path / "metrics"


def text_in(folder):
    return "".join(file.read_text() for file in folder.glob("*.prom"))


def value_of(folder, name, label=""):
    found = re.search(rf"^gpuopt_{name}{{.*{label}.*}} (\S+)$", text_in(folder), re.M)
    return found and float(found[1])


def test_the_verdict_follows_the_job_and_the_file_goes_with_it(tmp_path, metrics):
    with Steered(tmp_path, "--metrics-dir", "metrics") as job:
        eventually(lambda: value_of(metrics, "kill_verdict", 'verdict="unsafe"'))
        job.do("save(1)")
        eventually(lambda: value_of(metrics, "kill_verdict", 'verdict="safe"'))
        assert value_of(metrics, "work_at_risk_seconds") > 0
        assert value_of(metrics, "next_save_seconds") is None
        assert [file.stat().st_mode & 0o777 for file in metrics.glob("*.prom")] == [0o644]
        job.finish()
    assert list(metrics.iterdir()) == []


def test_a_killed_watchers_file_is_removed_by_the_next(tmp_path, metrics):
    with Steered(tmp_path, "--metrics-dir", metrics) as job:
        eventually(lambda: text_in(metrics))
        job.kill_watcher()
    (metrics / "another.prom").touch()
    run(optimised(["true"], "--metrics-dir", metrics), tmp_path)
    assert [file.name for file in metrics.iterdir()] == ["another.prom"]


def test_a_missing_folder_costs_only_the_metrics(tmp_path):
    done = run(optimised(["sleep", "0.5"], "--metrics-dir", "missing"), tmp_path)
    assert done.status == 0 and done.report["final"]
    assert done.stderr.count("there are no metrics") == 1


@needs_ranked_job
@needs_nvml
@needs_tool("promtool")
def test_promtool_accepts_them_and_each_rule_names_metrics_that_exist(tmp_path, metrics):
    env = Sensors(tmp_path, celsius=90).env
    with paused_ranks(tmp_path, ["--steps 3"] * 2, "--metrics-dir", metrics, env=env) as ranks:
        eventually(lambda: value_of(metrics, "alert", 'rule="thermal"'))
        eventually(lambda: value_of(metrics, "launches_total") == 18)
        text = text_in(metrics)
        assert value_of(metrics, "memory_held_bytes", 'holder="program"') == 2 << 20
        assert value_of(metrics, "device_utilization_ratio") == 0.97
        finish(ranks)
    checked = subprocess.run(
        [TOOLS["promtool"], "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stderr
    used = set(re.findall(r"(?<!\.)gpuopt_\w+", RULES.read_text()))
    assert {name for name in used if f"# TYPE {name} " not in text} == {"gpuopt_warning"}


@needs_tool("promtool")
def test_each_rule_fires_for_a_troubled_job_and_none_for_a_healthy_one(tmp_path):
    series = {
        "gpuopt_device_time_at_risk_seconds{%s}": ("90000+0x150", "3000+0x150"),
        "gpuopt_work_at_risk_seconds{%s}": ("9000+0x150", "300+0x150"),
        'gpuopt_kill_verdict{%s,verdict="safe"}': ("0+0x150", "1+0x100 0 1+0x50"),
        'gpuopt_warning{%s,name="overdue"}': ("1+0x150", "_"),
        'gpuopt_alert{%s,rule="thermal"}': ("1+0x150", "0+0x150"),
        "gpuopt_quiet_nodes{%s}": ("1+0x150", "0+0x150"),
        "gpuopt_updated_timestamp_seconds{%s}": ("0+0x150", "0+60x150"),
    }
    inputs = [
        {"series": name % f'gpuopt_job="{job}"', "values": values}
        for name, both in series.items()
        for job, values in zip(("troubled", "healthy"), both, strict=True)
    ]
    firing = {
        "expr": 'count by (gpuopt_job) (ALERTS{alertstate="firing"})',
        "eval_time": "140m",
        "exp_samples": [
            {"labels": '{gpuopt_job="troubled"}', "value": RULES.read_text().count("- alert:")}
        ],
    }
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (tmp_path / "cases.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [case]}))
    done = run([TOOLS["promtool"], "test", "rules", "cases.yml"], tmp_path)
    assert done.status == 0, done.stdout + done.stderr
