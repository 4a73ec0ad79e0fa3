"""Measures the groups that were asked for, and prints a row as soon as it has it."""

import argparse
import sys

from . import memory, small, soak, watcher, whole_runs
from .running import Unmeasured

GROUPS = {
    "calls": small.calls,
    "pool": small.pool,
    "host": small.host,
    "memory": memory.memory,
    "opencv": whole_runs.opencv,
    "unhelped": whole_runs.unhelped,
    "watcher": watcher.watcher,
    "soak": soak.soak,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("groups", nargs="*", metavar="GROUP")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if unknown := [name for name in options.groups if name not in GROUPS]:
        parser.error(f"unknown group {unknown[0]}; choose from {', '.join(GROUPS)}")

    print("Measured on this machine's processor, not on a GPU. Each ratio: median (quartiles).")
    status = 0
    for name in options.groups or GROUPS:
        try:
            for row in GROUPS[name](options.rounds):
                print(row, flush=True)
                status = max(status, 0 if row.is_met else 1)
        except (Unmeasured, OSError) as error:
            print(f"{name}: NOT MEASURED: {error}", flush=True)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
