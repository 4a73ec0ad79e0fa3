"""Speed under gpuopt, beside the bare program and its twin that is tuned by hand."""

import re
import statistics
import sys
from dataclasses import dataclass, field

from .comparison import problem
from .frameworks import TIMEOUT_FACTOR, obstacle
from .runner import BARE, FAST, OBSERVE, SAFE, Mode, OutOfTime, Run, Runner
from .settings import Settings
from .table import Row, Verdict

# By name: whether it is the tuned twin, and its mode.
VARIANTS = {
    **{mode.name: (False, mode) for mode in (BARE, OBSERVE, SAFE, FAST)},
    "by hand": (True, BARE),
    "by hand, safe": (True, SAFE),
}


class Unusable(Exception):
    """A run that went wrong has no time worth showing."""


@dataclass(frozen=True)
class Workload:
    name: str
    program: str  # an example or a script, with any arguments
    tuned_program: str
    flags: str = ""
    rehearsal_flags: str = ""
    times_itself: bool = False
    module: str | None = None  # that the script needs


TRAIN = "--checkpoint-every 0 --steps"
WORKLOADS = (
    Workload("time train", "train", "train-tuned", f"{TRAIN} 4000", f"{TRAIN} 10"),
    Workload(
        "time train-wide",
        "train",
        "train-tuned",
        f"{TRAIN} 200 --batch-size 4096 --width 256",
        f"{TRAIN} 2 --batch-size 128 --width 64",
    ),
    Workload(
        "time thrust-loop",
        "thrust-loop",
        "thrust-loop --tuned",
        "--rounds 4000",
        "--elements 512 --rounds 4",
    ),
    Workload(
        "time upload-loop",
        "upload-loop",
        "upload-loop --tuned",
        "--mebibytes 64 --rounds 100",
        "--mebibytes 8 --rounds 10",
        times_itself=True,
    ),
    Workload("time torch", "torch_loop", "torch_loop tuned", times_itself=True, module="torch"),
)


def own_seconds(run: Run, what: str) -> float:
    found = re.search(rf"^by .*\b{what} ([0-9.]+) ms", run.stderr, re.MULTILINE)
    if not found or float(found[1]) == 0:
        raise Unusable(f"{run.mode.name}: no time for the {what} on stderr")
    return float(found[1]) / 1e3


@dataclass
class Timing:
    runner: Runner
    workload: Workload
    timeout: float
    rounds: list[dict[str, float]] = field(default_factory=list)
    more_flags: list[str] = field(default_factory=list)

    def measure(self, count: int) -> None:
        # This first run warms the caches, and gives the output that the others must match.
        reference = self._run(False, BARE)
        if reference.status != 0:
            raise Unusable(f"bare: {reference.complaint}")
        if self.workload.program == "upload-loop":
            # Left to match its kernel to its upload, it would do less work when uploads are faster.
            kernel_us = max(1, round(own_seconds(reference, "upload") * 1e6))
            self.more_flags = ["--kernel-us", str(kernel_us)]
        names = list(VARIANTS)
        for number in range(count):
            first = number % len(names)
            order = names[first:] + names[:first]
            self.rounds.append({name: self._seconds(name, reference) for name in order})

    def _run(self, is_tuned: bool, mode: Mode) -> Run:
        bundle, workload = self.runner.bundle, self.workload
        name, *arguments = (workload.tuned_program if is_tuned else workload.program).split()
        program = (
            [sys.executable, bundle.framework_script(name)]
            if workload.module
            else [bundle.example(name)]
        )
        flags = workload.rehearsal_flags if bundle.simulated else workload.flags
        command = [*program, *arguments, *flags.split(), *self.more_flags]
        timeout = self.timeout * (TIMEOUT_FACTOR if workload.module else 1)
        return self.runner.run(workload.name, command, mode, timeout)

    def _seconds(self, variant: str, reference: Run) -> float:
        run = self._run(*VARIANTS[variant])
        if found := problem(reference, run, must_launch=True):
            raise Unusable(f"{variant}: {found}")
        return own_seconds(run, "loop") if self.workload.times_itself else run.seconds

    def _speed(self, variant: str, baseline: str) -> str:
        ratios = [times[baseline] / times[variant] for times in self.rounds]
        return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"

    def describe(self) -> str:
        parts = [f"bare {statistics.median(times['bare'] for times in self.rounds):.3f} s"]
        parts += [
            f"{name} {self._speed(name, 'bare')}" for name in ("observe", "safe", "fast", "by hand")
        ]
        twin = f"safe on the tuned twin {self._speed('by hand, safe', 'by hand')}"
        source = "simulated, not a GPU's" if self.runner.bundle.simulated else "measured"
        span = "the loop" if self.workload.times_itself else "the process"
        return f"{', '.join(parts)}; {twin}; {span}, n={len(self.rounds)}, {source}"


def check_timing(timing: Timing, rounds: int) -> Row:
    name, module = timing.workload.name, timing.workload.module
    if module and (reason := obstacle(timing.runner, module)):
        return Row(name, Verdict.SKIPPED, reason)
    try:
        # A framework takes seconds to start.
        timing.measure(min(rounds, 2) if module else rounds)
    except OutOfTime as reason:
        so_far = f"; {timing.describe()}" if timing.rounds else ""
        return Row(name, Verdict.NOT_RUN, f"{reason}{so_far}")
    except Unusable as reason:
        return Row(name, Verdict.FAILED, str(reason))
    except Exception as error:  # one timing must not cost the others' results
        return Row(name, Verdict.FAILED, timing.runner.explain(error))
    return Row(name, Verdict.PASSED, timing.describe())


def check_timings(runner: Runner, settings: Settings) -> list[Row]:
    return [
        check_timing(Timing(runner, workload, settings.timeout), settings.rounds)
        for workload in WORKLOADS
        if settings.wants(workload.name)
    ]
