"""Rows for the TUI."""

import contextlib
import random
import statistics
import subprocess
import time
from collections.abc import Iterator

from report import Line, duration, megabytes, spread
from rig import GENERATOR, ORDERS, Failed, Rig
from terminal import Terminal, on_terminal

# What the rows press and look for. The patterns are regular expressions, tried on each line of the screen.
FOLLOW, OPEN_HELP, CLOSE_HELP = b"f", b"?", b"\x1b"
RECORD_PATTERN = r"ord-\d{4}"
FOLLOWING_PATTERN = r"(?i)following|sampled"
HELP_PATTERN = r"[─━] Keys"

LIVE_TOPIC = "bench-live"
LIVE_RATE = 100_000
LIVE_LIMIT_SECONDS = 180
WATCH_SECONDS = 5
KEY_PRESSES = 200


def first_page(rig: Rig) -> Iterator[Line]:
    command = rig.klane("-t", rig.filled(ORDERS))
    seconds, peak = [], 0
    for _ in range(1 + rig.runs):
        began = time.perf_counter()
        with on_terminal(command, rig.environment()) as terminal:
            seconds.append(terminal.until(RECORD_PATTERN) - began)
            peak = max(peak, terminal.peak_bytes())
    yield Line("TUI: start to first page", f"{spread(seconds[1:])}, {megabytes(peak)}")


@contextlib.contextmanager
def live_traffic(rig: Rig) -> Iterator[None]:
    before = rig.written_to(LIVE_TOPIC) or 0
    command = [*GENERATOR, rig.bootstrap, LIVE_TOPIC, f"--live={LIVE_RATE}", f"--seconds={LIVE_LIMIT_SECONDS}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as producer:
        try:
            while (rig.written_to(LIVE_TOPIC) or 0) < before + LIVE_RATE:
                if producer.poll() is not None:
                    raise Failed(f"the producer exited with {producer.returncode}")
                time.sleep(0.5)
            yield
        finally:
            producer.terminate()


def key_latencies(terminal: Terminal) -> list[float]:
    dice = random.Random(0)
    seconds = []
    for key, opens in [(OPEN_HELP, True), (CLOSE_HELP, False)] * (KEY_PRESSES // 2):
        # An uneven pause keeps the keys from falling in step with the tail's frames.
        terminal.watch(dice.uniform(0, 0.05))
        if terminal.shows(HELP_PATTERN) == opens:
            raise Failed(f"`{HELP_PATTERN}` does not tell whether the help is open")
        sent = terminal.press(key)
        seconds.append(terminal.until(HELP_PATTERN, shown=opens) - sent)
    return seconds


def follow(rig: Rig) -> Iterator[Line]:
    with live_traffic(rig), on_terminal(rig.klane("-t", LIVE_TOPIC), rig.environment()) as terminal:
        terminal.until(RECORD_PATTERN)
        terminal.press(FOLLOW)
        terminal.until(FOLLOWING_PATTERN)
        written, began = rig.written_to(LIVE_TOPIC) or 0, time.perf_counter()
        received = terminal.bytes_received
        terminal.watch(WATCH_SECONDS)
        traffic = (terminal.bytes_received - received) / WATCH_SECONDS
        seconds = key_latencies(terminal)
        rate = ((rig.written_to(LIVE_TOPIC) or 0) - written) / (time.perf_counter() - began)
        peak = terminal.peak_bytes()
    if rate < 0.95 * LIVE_RATE:
        raise Failed(f"the topic took only {rate:,.0f} records/s. Run it on an idle machine.")
    percentiles = statistics.quantiles(seconds, n=100, method="inclusive")
    yield Line(
        f"TUI: key to screen, following {rate:,.0f} records/s ({len(seconds)} keys)",
        f"p50 {duration(percentiles[49])}, p99 {duration(percentiles[98])}, {megabytes(peak)}",
    )
    yield Line("TUI: output to the terminal while following", f"{traffic / 1000:.1f} kB/s")
