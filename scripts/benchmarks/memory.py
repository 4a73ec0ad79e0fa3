"""What the pool would hold on the allocations of real clients, recorded in observe mode."""

import json
import sys
from collections.abc import Iterator

from .rows import Row
from .running import BUILD, CLIENTS, UNDER_GPUOPT, run, scratch, whole_report

PYTHON = [*UNDER_GPUOPT, sys.executable]
TRACES = {
    "OpenCV": [*PYTHON, str(CLIENTS / "opencv_pyramid.py")],
    "pyopencl": [*PYTHON, str(CLIENTS / "pyopencl_solver.py")],
    "Thrust": [
        str(BUILD / "bin/gpusim-run"),
        *UNDER_GPUOPT,
        str(BUILD / "examples/thrust-loop"),
        *("--elements", "2048", "--rounds", "40"),
    ],
}


def memory(_rounds: int) -> Iterator[Row]:
    for client, command in TRACES.items():
        with scratch() as folder:
            run(command, folder, {"GPUOPT_MODE": "observe"})
            whole_report(folder)
            done = run([BUILD / "bench/pool_replay", "gpuopt-out/latest"], folder)
        held = json.loads(done.stdout)
        note = f"{held['held'] / held['program']:.2f}x the program's own peak"
        yield Row(f"{client}: held over the least", [held["held"] / held["least"]], 1.05, note=note)
        yield Row(f"{client}: cached over the limit", [held["cached"] / held["limit"]], 1)
        later = held["later_allocations"]
        hits = [held["later_hits"] / later]
        yield Row(f"{client}: steady hits", hits, least=0.95, note=f"of {later} allocations")
