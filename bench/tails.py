"""Rows for tails of a busy topic."""

import contextlib
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import live
from indexed import apart, figure
from interactive import RECORD_PATTERN
from measure import run
from orders import REFUNDS_QUERY
from report import Line, duration, fits, key_line, megabytes, verdict, within
from rig import Failed, Rig, python_program
from terminal import Link, Terminal, on_terminal

# What the rows press and look for. The patterns are regular expressions, tried on each line of the screen.
FOLLOW, OPEN_HELP, CLOSE_HELP = b"f", b"?", b"\x1b"
FOLLOWING_PATTERN = r"(?i)following|sampled"
HELP_PATTERN = r"(?i)[─━] [a-z ]*keys\b"
ROW_TIME_PATTERN = r"(\d\d):(\d\d):(\d\d\.\d{3}) .*ord-"

TOPIC = "bench-live"
RATE, FLOOD_RATE = 100_000, 1_000_000
LIMIT_SECONDS, WATCH_SECONDS, KEY_PRESSES = 360, 10, 200
# With every core busy, two or three keys that wait for one would decide the 99th percentile of fewer.
FLOOD_KEY_PRESSES = 1000
SLOW_LINK = Link(bytes_per_second=64_000, round_trip_seconds=0.2)
FILTER_RATE, FILTER_SECONDS = 300_000, 15
SOAK_TOPIC, SOAK_RATE, SOAK_MINUTES = "bench-soak", 5_000, 20


@contextlib.contextmanager
def traffic(rig: Rig, topic: str, rate: int, seconds: float) -> Iterator[None]:
    live.create(rig.bootstrap, topic)
    before = rig.written_to(topic) or 0
    command = [*python_program("live.py"), rig.bootstrap, topic, str(rate)]
    with subprocess.Popen([*command, f"--seconds={seconds}"], stdout=subprocess.DEVNULL) as producer:
        try:
            while (rig.written_to(topic) or 0) < before + rate:
                if producer.poll() is not None:
                    raise Failed(f"the producer exited with {producer.returncode}")
                time.sleep(0.5)
            yield
            # Even after a clean exit, the rest of the measurement was of a quiet topic.
            if producer.poll() is not None:
                raise Failed(f"the producer exited with {producer.returncode} during the measurement")
        finally:
            producer.terminate()


@contextlib.contextmanager
def following(rig: Rig, topic: str, link: Link | None = None) -> Iterator[Terminal]:
    with on_terminal(rig.klane("-t", topic), rig.environment(), link) as terminal:
        terminal.until(RECORD_PATTERN)
        terminal.press(FOLLOW)
        terminal.until(FOLLOWING_PATTERN)
        terminal.watch(2)
        yield terminal


def key_latencies(terminal: Terminal, presses: int) -> list[float]:
    dice = random.Random(0)
    seconds = []
    for key, opens in [(OPEN_HELP, True), (CLOSE_HELP, False)] * (presses // 2):
        # An uneven pause keeps the keys from falling in step with the tail's frames.
        terminal.watch(dice.uniform(0, 0.05) + (terminal.link.round_trip_seconds * 2 if terminal.link else 0))
        if terminal.shows(HELP_PATTERN) == opens:
            raise Failed(f"`{HELP_PATTERN}` does not tell whether the help is open")
        sent = terminal.press(key)
        seconds.append(terminal.until(HELP_PATTERN, shown=opens) - sent)
    return seconds


def staleness(terminal: Terminal) -> list[float]:
    """The age of the newest record on the screen, each time that a newer one is about to show."""

    def newest() -> float | None:
        stamps = [found for line in terminal.lines() if (found := re.search(ROW_TIME_PATTERN, line))]
        return max((int(it[1]) * 3600 + int(it[2]) * 60 + float(it[3]) for it in stamps), default=None)

    to_wall_clock, shown, ages = time.time() - time.perf_counter(), newest(), []
    for arrived, chunk in terminal.listen(WATCH_SECONDS):
        terminal.emulator.feed(chunk)
        # A row that is half drawn mixes the digits of two times.
        if chunk.endswith(b"\x1b[?2026l") and (now_shown := newest()) != shown:
            ages += [] if shown is None else [(arrived + to_wall_clock - shown) % 86_400]
            shown = now_shown
    if len(ages) < 2:
        raise Failed("the tail showed no new records")
    return ages[1:]


class Followed(NamedTuple):
    rate: float
    key_seconds: list[float]
    worst_age: float
    bytes_per_second: float
    peak_bytes: int


def followed(rig: Rig, rate: int, presses: int, link: Link | None = None) -> Followed:
    with traffic(rig, TOPIC, rate, LIMIT_SECONDS), following(rig, TOPIC, link) as terminal:
        written, began = rig.written_to(TOPIC) or 0, time.perf_counter()
        terminal.watch(1)
        received = terminal.bytes_received
        ages = staleness(terminal)
        output = (terminal.bytes_received - received) / WATCH_SECONDS
        terminal.watch(1)
        keys = key_latencies(terminal, presses)
        reached = ((rig.written_to(TOPIC) or 0) - written) / (time.perf_counter() - began)
        peak = terminal.peak_bytes()
    if reached < 0.95 * RATE:
        raise Failed(f"the topic took only {reached:,.0f} records/s. Run it on an idle machine.")
    return Followed(reached, keys, max(ages), output, peak)


def tail_rows(title: str, tail: Followed, targets: bool = True) -> Iterator[Line]:
    title, output = f"{title} {tail.rate:,.0f} records/s", tail.bytes_per_second / 1000
    lines = [
        key_line(title, tail.key_seconds),
        Line(f"{title}: age of the newest row, at worst", duration(tail.worst_age), target=within(tail.worst_age, 0.5)),
        Line(f"{title}: output", f"{output:.1f} kB/s", target=verdict("30 kB/s", output <= 30)),
        Line(f"{title}: peak memory", megabytes(tail.peak_bytes), target=fits(tail.peak_bytes, 100)),
    ]
    return (line if targets else line._replace(target="") for line in lines)


def follow(rig: Rig) -> Iterator[Line]:
    return tail_rows("TUI following", followed(rig, RATE, KEY_PRESSES))


def flood(rig: Rig) -> Iterator[Line]:
    """Where the machine cannot produce so many, the producer and the broker take all the CPU that they can get."""
    return tail_rows("TUI following, with 1M asked for,", followed(rig, FLOOD_RATE, FLOOD_KEY_PRESSES))


def slow_link(rig: Rig) -> Iterator[Line]:
    tail = followed(rig, RATE, KEY_PRESSES // 5, SLOW_LINK)
    return tail_rows("TUI over 64 kB/s and 200 ms, following", tail, targets=False)


def filtered(rig: Rig) -> Iterator[Line]:
    """The tail ends at the last match, so it ends at all only if it missed none."""
    orders = ([json.loads(event.value) for event in batch] for batch in live.pool())
    matches = [sum(order["status"] == "REFUNDED" and order["amount"] >= 500 for order in batch) for batch in orders]
    expected = sum(itertools.islice(itertools.cycle(matches), FILTER_RATE * FILTER_SECONDS // live.BATCH_RECORDS))
    live.create(rig.bootstrap, TOPIC)
    command = rig.klane("tail", TOPIC, REFUNDS_QUERY, "-n", str(expected), "-o", "json")
    with subprocess.Popen(command, env=rig.environment(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tail:
        try:
            if not tail.stderr or b"following" not in tail.stderr.readline():
                raise Failed("the tail did not begin")
            sent = live.write(rig.bootstrap, TOPIC, FILTER_RATE, FILTER_SECONDS)
            ended = time.perf_counter()
            summary = json.loads(tail.communicate(timeout=FILTER_SECONDS)[1].splitlines()[-1])
            behind = time.perf_counter() - ended
        except subprocess.TimeoutExpired:
            raise Failed(f"the tail had not found all {expected:,} matches {FILTER_SECONDS} s later") from None
        finally:
            tail.kill()
    yield Line(
        f"Filtered tail of {sent.records / sent.seconds:,.0f} records/s ({summary['records']:,} out)",
        f"{summary['scanned']:,} of {sent.records:,} tested, done {duration(behind)} after the last was written",
    )


def soak(plain: Rig) -> Iterator[Line]:
    samples = []
    with apart(plain) as rig, traffic(rig, SOAK_TOPIC, SOAK_RATE, SOAK_MINUTES * 60 + LIMIT_SECONDS):
        run(rig, [rig.klane("index", "sync", SOAK_TOPIC, "--auto")])
        with following(rig, SOAK_TOPIC) as terminal:
            process = Path(f"/proc/{terminal.process.pid}")
            for _ in range(SOAK_MINUTES * 12):
                terminal.listen(5)
                resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
                samples.append((resident // 10**6, *(len(os.listdir(process / it)) for it in ("task", "fd"))))
            indexed = figure(rig, "records", "index", "status")
    title = (
        f"{SOAK_MINUTES} minutes of tail and auto-sync at {SOAK_RATE:,} records/s ({indexed:,} in the index at the end)"
    )
    for name, series in zip(("MB", "threads", "descriptors"), zip(*samples, strict=True), strict=True):
        quarters = [series[at : at + len(series) // 4] for at in range(0, len(series), len(series) // 4)]
        cells = (f"{statistics.median(quarter):.0f} (most {max(quarter)})" for quarter in quarters)
        yield Line(f"{title}: {name}, by quarter", ", ".join(cells))
