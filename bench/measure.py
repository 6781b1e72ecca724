"""Times whole processes."""

import contextlib
import os
import shlex
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from rig import Command, Failed, Rig

# Enough to index 100M records.
TIME_LIMIT_SECONDS = 1800
# A contender is not run again once it has been timed for this long.
ENOUGH_SECONDS = 4

Pipeline = list[Command]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    lines: int


# The slow passes of kcat, by their commands. Rows that need the same pass share it.
slow_passes: dict[str, Run] = {}


def median(runs: list[Run]) -> float:
    return statistics.median(one.seconds for one in runs)


def peak_bytes(runs: list[Run]) -> int:
    return max(one.peak_bytes for one in runs)


@contextlib.contextmanager
def started(rig: Rig, pipeline: Pipeline) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Starts a pipeline, and kills what is left of it at the end or at the time limit."""
    stages: list[subprocess.Popen[bytes]] = []

    def kill() -> None:
        for stage in stages:
            if stage.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(stage.pid, signal.SIGKILL)

    watchdog = threading.Timer(TIME_LIMIT_SECONDS, kill)
    watchdog.start()
    try:
        with (rig.scratch / "stderr").open("wb") as errors:
            for command in pipeline:
                source = stages[-1].stdout if stages else None
                stages.append(
                    subprocess.Popen(
                        command,
                        stdin=source or subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=errors,
                        env=rig.environment(),
                        start_new_session=True,
                    )
                )
                if source:
                    source.close()
        yield stages
    finally:
        watchdog.cancel()
        kill()
        for stage in stages:
            stage.wait()


def unexpected_exit(rig: Rig, command: Command, status: int) -> Failed:
    said = (rig.scratch / "stderr").read_text(errors="replace").strip()[-400:]
    return Failed(f"`{shlex.join(command)}` exited with {status}. {said}")


def run(rig: Rig, pipeline: Pipeline) -> Run:
    """Times a pipeline and counts the lines that it prints. The memory is that of its first command."""
    # GNU time calls wait4 for us: a direct child would count this interpreter's memory as its own.
    usage = rig.scratch / "usage"
    watched = ["time", "--quiet", "--format=%M", f"--output={usage}", *pipeline[0]]
    began = time.perf_counter()
    with started(rig, [watched, *pipeline[1:], ["wc", "-l"]]) as stages:
        count, _ = stages[-1].communicate()
        statuses = [stage.wait() for stage in stages]
        seconds = time.perf_counter() - began
    for command, status in zip(pipeline, statuses, strict=False):
        if status:
            raise unexpected_exit(rig, command, status)
    return Run(seconds, int(usage.read_text()) * 1024, int(count))


def first_run(rig: Rig, pipeline: Pipeline) -> list[Run]:
    """It only warms caches, unless it is so slow that it is the only one."""
    first = slow_passes.get(repr(pipeline)) or run(rig, pipeline)
    if first.seconds < ENOUGH_SECONDS:
        return []
    if pipeline[0][0] == "kcat":
        slow_passes[repr(pipeline)] = first
    return [first]


def in_turns(rig: Rig, contenders: list[Pipeline]) -> list[list[Run]]:
    """Runs the contenders in turns, so that noise falls on all alike."""
    measured = [first_run(rig, pipeline) for pipeline in contenders]
    for _ in range(rig.runs):
        for pipeline, runs in zip(contenders, measured, strict=True):
            if sum(one.seconds for one in runs) < ENOUGH_SECONDS:
                runs.append(run(rig, pipeline))
    return measured


def race(rig: Rig, contenders: list[Pipeline]) -> list[list[Run]]:
    """For contenders that must print as many lines as each other."""
    measured = in_turns(rig, contenders)
    counts = [sorted({one.lines for one in runs}) for runs in measured]
    if counts != [counts[0][:1]] * len(counts) or not counts[0][0]:
        raise Failed(f"the contenders must print the same records, but printed {counts}")
    return measured


def time_to_stop(rig: Rig, command: Command, after_seconds: float) -> float:
    """The seconds from SIGINT to exit."""
    with started(rig, [command]) as (process,):
        time.sleep(after_seconds)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.communicate()
        seconds = time.perf_counter() - began
    if process.returncode not in (128 + signal.SIGINT, -signal.SIGINT):
        raise unexpected_exit(rig, command, process.returncode)
    return seconds
