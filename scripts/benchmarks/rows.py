"""A ratio, its spread and its target."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    values: Sequence[float]
    most: float = float("inf")
    least: float = float("-inf")
    note: str = ""

    @property
    def is_met(self) -> bool:
        return self.least <= statistics.median(self.values) <= self.most

    def __str__(self) -> str:
        figure = f"{statistics.median(self.values):.3f}"
        if len(self.values) > 1:
            low, _, high = statistics.quantiles(self.values, method="inclusive")
            figure += f" ({low:.3f} to {high:.3f})"
        target = ""
        if self.most != float("inf"):
            target = f"<= {self.most:g}"
        elif self.least != float("-inf"):
            target = f">= {self.least:g}"
        verdict = "" if not target else "met" if self.is_met else "MISSED"
        return f"{self.name:46} {figure:26} {target:8} {verdict:7} {self.note}".rstrip()


def ratios(times: Sequence[float], baselines: Sequence[float]) -> list[float]:
    return [time / baseline for time, baseline in zip(times, baselines, strict=True)]


def time_row(
    name: str, times: Sequence[float], baselines: Sequence[float], most: float, unit: str
) -> Row:
    note = f"{statistics.median(times):.3g} against {statistics.median(baselines):.3g} {unit}"
    return Row(name, ratios(times, baselines), most=most, note=note)
