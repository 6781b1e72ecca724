"""The Markdown table."""

import os
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from measure import Run
from rig import Rig, output_of


class Line(NamedTuple):
    task: str
    klane: str
    rival: str = ""
    ratio: str = ""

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
        f"Median (range) of {rig.runs} runs, and peak memory.\n\n"
        f"{Line('Task', 'klane', 'Peer', 'Peer / klane').markdown()}\n|---|---|---|---|"
    )


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.02 else 1}f} ms"


def spread(seconds: Sequence[float]) -> str:
    return f"{duration(statistics.median(seconds))} ({duration(min(seconds))} to {duration(max(seconds))})"


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def versus(task: str, klane: list[Run], rival_name: str, rival: list[Run]) -> Line:
    def cell(runs: list[Run]) -> str:
        return f"{spread([run.seconds for run in runs])}, {megabytes(max(run.peak_bytes for run in runs))}"

    ours, theirs = (statistics.median(run.seconds for run in runs) for runs in (klane, rival))
    return Line(
        f"{task} ({klane[0].lines:,} out)", cell(klane), f"{rival_name}: {cell(rival)}", f"{theirs / ours:.2f}×"
    )
