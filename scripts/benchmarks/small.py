"""The cases that Google Benchmark times. A round is ten of its interleaved repetitions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .rows import Row, ratios, time_row
from .running import BUILD, UNDER_GPUOPT, Unmeasured, run, scratch, whole_report

# How far a cost may move and still be called flat.
FLAT = 1.15


def nanoseconds(
    program: str, repetitions: int, folder: Path, prefix: Sequence[str] = ()
) -> dict[str, list[float]]:
    """Each case's times, earliest first."""
    options = [
        f"--benchmark_repetitions={repetitions}",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_format=json",
    ]
    done = run([*prefix, BUILD / "bench" / program, *options], folder)
    times = defaultdict(list)
    for case in json.loads(done.stdout)["benchmarks"]:
        if case.get("error_occurred"):
            raise Unmeasured(f"{case['name']}: {case['error_message']}")
        if case["run_type"] == "iteration":
            times[re.sub("/iterations:.*", "", case["name"])].append(case["real_time"])
    return dict(times)


def calls(rounds: int) -> Iterator[Row]:
    with scratch() as folder:
        times = nanoseconds("hooked_calls", 10 * rounds, folder, UNDER_GPUOPT)
        pool = whole_report(folder)["pool"]
    if pool["hits"] < 0.95 * (pool["hits"] + pool["misses"]):
        raise Unmeasured(f"the allocations did not hit the pool: {pool}")

    launch = times["launch_among<1>"]
    added = [hooked - bare for hooked, bare in zip(launch, times["unhooked"], strict=True)]
    yield time_row("added to a launch", added, times["two_clocks_and_a_record"], 3, "ns")
    for name, case, baseline, most in (
        ("two threads launching", "launch_at_once/2", "launch_at_once/1", 1.3),
        ("hooked allocate and free, 40 deep", "allocate_and_free", "backtrace", 0.5),
        ("10x live blocks", "allocate_among_blocks/10000", "allocate_among_blocks/1000", FLAT),
        ("10x kernels", "launch_among<1000>", "launch_among<100>", FLAT),
        ("10x threads", "launch_beside_threads/80", "launch_beside_threads/8", FLAT),
    ):
        yield time_row(name, times[case], times[baseline], most, "ns")
    # The machine's own speed drifts during the run, and unwinding drifts with it.
    relative = ratios(launch, times["backtrace"])
    yield Row("10x events", ratios(relative[-rounds:], relative[:rounds]), FLAT)


def pool(rounds: int) -> Iterator[Row]:
    with scratch() as folder:
        times = nanoseconds("pool_alone", 10 * rounds, folder)
    for trace in ("repeating", "mixed"):
        ours, theirs = times[f"Gpuopt/{trace}"], times[f"Rmm/{trace}"]
        yield time_row(f"pool alone over RMM's, {trace} trace", ours, theirs, 1, "ns")


def host(rounds: int) -> Iterator[Row]:
    with scratch() as folder:
        times = nanoseconds("host_costs", 4 * rounds, folder)
    for name, case, baseline, most in (
        ("staging 64 MiB, one thread", "stage<copy_with>", "stage_by_memcpy", 1),
        ("staging 64 MiB, with helpers", "stage<parallel_copy>", "stage_by_memcpy", 1),
        ("starting a process", "start_with_gpuopt", "start_with_empty_library", 1.25),
    ):
        ours, theirs = ([time / 1e6 for time in times[key]] for key in (case, baseline))
        yield time_row(name, ours, theirs, most, "ms")
