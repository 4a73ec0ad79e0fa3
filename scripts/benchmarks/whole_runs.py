"""Whole programs, bare and under gpuopt, in interleaved runs."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from .rows import Row, ratios, time_row
from .running import CLIENTS, UNDER_GPUOPT, Run, Unmeasured, interleave, run, scratch


def run_once(command: Sequence[str], variables: Mapping[str, str] | None = None) -> Run:
    with scratch() as folder:
        return run(command, folder, variables)


def opencv(rounds: int) -> Iterator[Row]:
    client = [sys.executable, str(CLIENTS / "opencv_temporaries.py")]
    variants = {
        "bare": partial(run_once, client),
        "own": partial(run_once, client, {"OPENCV_OPENCL_BUFFERPOOL_LIMIT": "2048MB"}),
        "zero": partial(run_once, [*UNDER_GPUOPT, *client]),
        "none": partial(run_once, [*UNDER_GPUOPT, *client], {"GPUOPT_POOL_FILL": "none"}),
    }
    results = {
        name: [json.loads(one.stdout) for one in runs]
        for name, runs in interleave(variants, rounds).items()
    }
    if len({one["checksum"] for runs in results.values() for one in runs}) != 1:
        raise Unmeasured("the variants computed different results")
    times = {name: [one["seconds"] for one in runs] for name, runs in results.items()}
    yield Row("OpenCV: speed over bare", ratios(times["bare"], times["zero"]), least=3.5)
    yield Row("OpenCV: speed over its own pool", ratios(times["own"], times["zero"]), least=0.75)
    yield Row("OpenCV: the same, zeroing off", ratios(times["own"], times["none"]), least=0.95)


@dataclass(frozen=True)
class Unhelped:
    name: str
    command: list[str]
    figure: str  # a pattern for the time that it prints
    unit: str
    variables: dict[str, str] = field(default_factory=dict)

    def measure(self, prefix: Sequence[str]) -> float:
        done = run_once([*prefix, *self.command], self.variables)
        found = re.search(self.figure, done.stdout + done.stderr)
        if not found:
            raise Unmeasured(f"{self.name} printed no time")
        return float(found[1])


def ffmpeg(frames: int) -> list[str]:
    filters = "format=yuv420p,hwupload,unsharp_opencl,transpose_opencl,hwdownload,format=yuv420p"
    return (
        "ffmpeg -nostdin -hide_banner -benchmark -init_hw_device opencl=cl -filter_hw_device cl "
        f"-f lavfi -i testsrc2=size=640x360 -frames:v {frames} -vf {filters} -f null -"
    ).split()


def unhelped(rounds: int) -> Iterator[Row]:
    # The program's own thread needs the other core.
    one_thread = {"POCL_MAX_PTHREAD_COUNT": "1"}
    torch = [os.environ["FRAMEWORKS_PYTHON"], str(CLIENTS / "torch_on_cpu.py")]
    for program in (
        Unhelped("clpeak", ["clpeak", "--kernel-latency"], r"latency : ([\d.]+)", "us", one_thread),
        Unhelped("ffmpeg", ffmpeg(100), r"rtime=([\d.]+)", "s", one_thread),
        Unhelped("CPU PyTorch", torch, r"seconds ([\d.]+)", "s"),
    ):
        variants = {
            "bare": partial(program.measure, []),
            "ours": partial(program.measure, UNDER_GPUOPT),
        }
        times = interleave(variants, rounds)
        name = f"{program.name}: its own time over bare"
        yield time_row(name, times["ours"], times["bare"], 1.01, program.unit)

    short = {
        "bare": partial(run_once, ffmpeg(1)),
        "ours": partial(run_once, [*UNDER_GPUOPT, *ffmpeg(1)]),
    }
    runs = interleave(short, rounds)
    added = [
        one.seconds - bare.seconds for one, bare in zip(runs["ours"], runs["bare"], strict=True)
    ]
    yield Row("a job's fixed cost, in seconds", added, 0.1, note="ffmpeg on one frame")
