"""The calibration and the sensors."""

import json

from .runner import BARE, OBSERVE, Mode, OutOfTime, Runner
from .settings import Settings
from .table import Row, Verdict

FIGURES = ("memory_bytes_per_s", "flops", "launch_s", "pinned_upload_bytes_per_s")
GAUGES = ("utilisation", "memory_bytes", "celsius", "watts")


def check_calibration(runner: Runner, timeout: float) -> Row:
    command = [runner.bundle.tool("gpuopt"), "calibrate", "--api", "cuda", "--json"]
    if runner.bundle.simulated:
        command += ["--size", "64K"]
    run = runner.run("calibrate", command, Mode(BARE.name, None, {"GPUOPT_PROFILES": "."}), timeout)
    if run.status != 0:
        return Row("calibrate", Verdict.FAILED, run.complaint)
    profile = json.loads(run.stdout)[0]
    if not all(profile[name] for name in FIGURES):
        return Row("calibrate", Verdict.FAILED, run.complaint)
    return Row("calibrate", Verdict.PASSED, ", ".join(f"{n} {profile[n]:.3g}" for n in FIGURES))


def check_sensors(runner: Runner, timeout: float) -> Row:
    if runner.bundle.simulated:
        return Row("sensors", Verdict.SKIPPED, "it needs NVIDIA's real NVML")
    command = [runner.bundle.example("train"), "--steps", "20000", "--checkpoint-every", "0"]
    mode = Mode(OBSERVE.name, OBSERVE.gpuopt_mode, {"GPUOPT_SENSOR_PERIOD": "100ms"})
    run = runner.run("sensors", command, mode, timeout)
    if run.status != 0 or not run.report or not run.report["devices"]:
        return Row("sensors", Verdict.FAILED, run.complaint)
    sensors = run.report["devices"][0]["sensors"] or {}
    if missing := [name for name in GAUGES if not sensors.get(name)]:
        return Row("sensors", Verdict.FAILED, f"no reading of {', '.join(missing)}")
    return Row("sensors", Verdict.PASSED, ", ".join(f"{n} {sensors[n]['max']:.3g}" for n in GAUGES))


def check_devices(runner: Runner, settings: Settings) -> list[Row]:
    rows = []
    for name, check in (("calibrate", check_calibration), ("sensors", check_sensors)):
        try:
            if settings.wants(name):
                rows.append(check(runner, settings.timeout))
        except OutOfTime as reason:
            rows.append(Row(name, Verdict.NOT_RUN, str(reason)))
        except (OSError, ValueError, LookupError) as error:
            rows.append(Row(name, Verdict.FAILED, runner.explain(error)))
    return rows
