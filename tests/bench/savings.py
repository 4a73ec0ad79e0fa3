"""Sets each finding's predicted saving beside what its fixed twin really gains.

usage: savings.py [--api cuda|opencl] [--runs N] [RULE...]

The prediction is the middle of the range, from the faulty program in observe mode. The gain is the
difference between the two programs' times or peaks, in observe mode and bare. Each is the median of
the runs, which are interleaved. CUDA's times are modelled; OpenCL's are measured on PoCL.
It fails when a prediction is over 25% from the bare gain: the other includes gpuopt's own time.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from fault_pairs import (  # noqa: E402
    PEAK_RULES,
    POCL_TIME_RULES,
    TIME_RULES,
    finding_of,
    middle,
    run_pair,
)

TOLERANCE = 0.25
# With no host work between launches, gpuopt's own time weighs most.
TIGHT_LOOPS = ["needless-sync/tight", "launch-bound/tight"]


def prediction_and_gains(api, rule, folder):
    def run(variant, bare=False):
        return run_pair(api, rule, variant, folder / variant, bare=bare)

    faulty, fixed = run("faulty"), run("fixed")
    no_saving = {"saving_bytes": None, "saving_s": None}
    finding = finding_of(faulty.report, rule.removesuffix("/tight")) or no_saving
    if rule in PEAK_RULES:
        gain = faulty.report["totals"]["peak_bytes"] - fixed.report["totals"]["peak_bytes"]
        return [size / 2**20 for size in (finding["saving_bytes"] or 0, gain, gain)]
    predicted = middle(finding["saving_s"]) if finding["saving_s"] else 0
    observed = float(faulty.stdout) - float(fixed.stdout)
    bare = float(run("faulty", bare=True).stdout) - float(run("fixed", bare=True).stdout)
    return [seconds * 1e3 for seconds in (predicted, observed, bare)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--api", choices=["cuda", "opencl"], default="cuda")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("rules", nargs="*")
    options = parser.parse_args()
    time_rules = TIME_RULES + TIGHT_LOOPS if options.api == "cuda" else POCL_TIME_RULES
    rules = options.rules or PEAK_RULES + time_rules
    print(f"{'rule':22}{'predicted':>14}{'/ observed gain':>18}{'/ bare gain':>14}")
    missed = False
    with tempfile.TemporaryDirectory() as name:
        for rule in rules:
            runs = [
                prediction_and_gains(options.api, rule, Path(name)) for _ in range(options.runs)
            ]
            predicted, *gains = (median(column) for column in zip(*runs, strict=True))
            unit = "MiB" if rule in PEAK_RULES else "ms"
            observed, bare = (predicted / gain for gain in gains)
            missed |= abs(bare - 1) > TOLERANCE
            print(f"{rule:22}{predicted:10.2f} {unit:3}{observed:18.2f}{bare:14.2f}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
