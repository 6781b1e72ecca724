"""The Markdown table."""

import os
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from measure import Run, median, peak_bytes
from rig import Rig, output_of


class Line(NamedTuple):
    task: str
    klane: str
    rival: str = ""
    ratio: str = ""
    target: str = ""

    def markdown(self) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in self) + " |"


def heading(rig: Rig) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kcat = re.search(r"Version (\S+).*?(librdkafka \S+)", output_of(["kcat", "-V"]))
    return (
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start. "
        f"{output_of([rig.binary, '--version']).strip()}; kcat{f' {kcat[1]} with {kcat[2]}' if kcat else ''}. "
        "Times are medians, and sizes are peak memory.\n\n"
        f"{Line('Task', 'klane', 'Peer', 'Peer / klane', 'Target').markdown()}\n|---|---|---|---|---|"
    )


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.02 else 1}f} ms"


def spread(seconds: Sequence[float]) -> str:
    if len(seconds) == 1:
        return f"{duration(seconds[0])} (one run)"
    extremes = f"{duration(min(seconds))} to {duration(max(seconds))}"
    return f"{duration(statistics.median(seconds))} ({len(seconds)} runs, {extremes})"


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def cell(runs: list[Run]) -> str:
    return f"{spread([run.seconds for run in runs])}, {megabytes(peak_bytes(runs))}"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def within(seconds: float, limit: float) -> str:
    return verdict(f"{limit * 1000:g} ms", seconds <= limit)


def fits(size: int, most_megabytes: int) -> str:
    return verdict(f"{most_megabytes} MB", size <= most_megabytes * 10**6)


def versus(task: str, klane: list[Run], rival_name: str, rival: list[Run], times: float | None = None) -> Line:
    """The target, if there is one, is to be so many times as fast."""
    ratio = median(rival) / median(klane)
    target = "" if times is None else verdict(f"{times:,g}×", ratio >= times)
    title = f"{task} ({klane[0].lines:,} out)"
    return Line(title, cell(klane), f"{rival_name}: {cell(rival)}", f"{ratio:,.2f}×", target)


def percentiles(task: str, seconds: list[float], limit: float) -> Line:
    """The target is for the 99th."""
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return Line(task, f"p50 {duration(cuts[49])}, p99 {duration(cuts[98])}", target=f"p99 {within(cuts[98], limit)}")


def key_line(title: str, seconds: list[float]) -> Line:
    return percentiles(f"{title}: key to screen ({len(seconds)} keys)", seconds, 0.016)
