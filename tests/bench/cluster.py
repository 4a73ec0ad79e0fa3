"""Merges the recordings of 1,024 generated ranks, and sets gpuopt calibrate beside clpeak.

usage: python3 tests/bench/cluster.py [merge] [calibrate]
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from harness import GPUOPT, TEST_BIN, run  # noqa: E402

ROUNDS = 5


def merge(folder):
    assert run([TEST_BIN / "many_ranks", "job"], folder).status == 0
    started = time.monotonic()
    with open(folder / "report.json", "w") as report:
        process = subprocess.Popen(
            [GPUOPT, "report", folder / "job", "--format", "json"], stdout=report
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds, gib = time.monotonic() - started, usage.ru_maxrss / 2**20
    assert status == 0
    ranks = len(json.loads((folder / "report.json").read_text())["ranks"])
    print(f"{ranks} ranks merged in {seconds:.1f} s (limit 30) and {gib:.2f} GiB (limit 2)")
    return ranks == 1024 and seconds < 30 and gib < 2


def calibrate(folder):
    ratios = []
    for _ in range(ROUNDS):
        theirs = run(["clpeak", "-p", "0", "-d", "0", "--global-bandwidth"], folder).stdout
        best = max(map(float, re.findall(r"float\d* +: ([\d.]+)", theirs)))
        command = [GPUOPT, "calibrate", "--api", "opencl", "--json"]
        ours = json.loads(run(command, folder, {"GPUOPT_PROFILES": folder}).stdout)[0]
        ratios.append(ours["memory_bytes_per_s"] / 1e9 / best)
    middle = statistics.median(ratios)
    print(
        f"memory bandwidth: {middle:.2f} of clpeak's best ({min(ratios):.2f} to {max(ratios):.2f})"
    )
    return middle >= 0.9


if __name__ == "__main__":
    parts = {"merge": merge, "calibrate": calibrate}
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not all([parts[name](Path(scratch)) for name in sys.argv[1:] or parts]))
