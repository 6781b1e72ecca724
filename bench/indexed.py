"""Rows for the local index."""

import dataclasses
import json
import shutil
import statistics
import subprocess
from collections.abc import Iterator

from interactive import RECORD_PATTERN
from measure import race, run
from orders import DECLINED, key_of
from report import Line, megabytes, spread, versus
from rig import HAYSTACK, ORDERS, WIDE, Failed, Rig, Topic
from terminal import on_terminal

OPEN_PROMPT, CLEAR_PROMPT = b"/", b"\x15"


def apart(rig: Rig) -> Rig:
    """The other rows measure scans, and must find no index."""
    scratch = rig.scratch / "indexed"
    scratch.mkdir(exist_ok=True)
    return dataclasses.replace(rig, scratch=scratch)


def figure(rig: Rig, field: str, *arguments: str) -> int:
    done = subprocess.run(rig.klane(*arguments), env=rig.environment(), capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"klane {' '.join(arguments)} exited with {done.returncode}. {done.stderr[-400:]}")
    return int(json.loads(done.stdout)[field])


def build(rig: Rig, topic: Topic, label: str, runs: int) -> Iterator[Line]:
    builds = [run(rig, [rig.klane("index", "sync", topic.name, "--rebuild")]) for _ in range(runs)]
    if (records := figure(rig, "records", "index", "status")) != topic.records:
        raise Failed(f"the index has {records} records, not {topic.records}")
    seconds = [one.seconds for one in builds]
    rate, peak = topic.records / statistics.median(seconds), max(one.peak_bytes for one in builds)
    jq = run(rig, [rig.kcat(topic.name), ["jq", "-c", "select(.amount < 0)"]]).seconds
    yield Line(
        f"Index build of {label}",
        f"{spread(seconds)}, {rate:,.0f} records/s, {megabytes(peak)}",
        f"one `| jq` pass: {spread([jq])}",
        f"{jq / statistics.median(seconds):.2f}×",
    )
    disk = figure(rig, "bytes", "index", "status")
    raw = figure(rig, "raw_bytes", "index", "sync", topic.name, "--dry-run")
    yield Line(f"Index of {label} on disk", f"{megabytes(disk)}, {disk / raw:.2f} of about {megabytes(raw)} raw")


def look_up(rig: Rig, topic: Topic, label: str) -> Iterator[Line]:
    key = key_of(topic.records // 3).decode()
    keys = [rig.kcat(topic.name, r"-f%k\n"), ["grep", "-Fx", key]]
    klane, kcat = race(rig, [[rig.klane("search", topic.name, f"@key={key}")], keys])
    yield versus(f"Indexed look-up in {label}", klane, "`| grep`", kcat)


def look_up_as_typed(rig: Rig, topic: Topic, label: str) -> Iterator[Line]:
    """From an id's last digit to its row. Until then the prompt holds all but that digit."""
    seconds = []
    with on_terminal(rig.klane("-t", topic.name), rig.environment()) as terminal:
        terminal.until(RECORD_PATTERN)
        terminal.watch(2)
        terminal.press(OPEN_PROMPT)
        for turn in range(1 + rig.runs):
            key = key_of(topic.records // (turn + 2))
            terminal.press(CLEAR_PROMPT + b"@key=" + key[:-1])
            terminal.watch(0.5)
            sent = terminal.press(key[-1:])
            seconds.append(terminal.until(rf"\d\d:\d\d:\d\d.* {key.decode()}") - sent)
    yield Line(f"TUI: last key to hit, in {label}", spread(seconds[1:]))


def measure(rig: Rig, topic: Topic, label: str, builds: int) -> Iterator[Line]:
    rig.filled(topic)
    rig = apart(rig)
    try:
        yield from build(rig, topic, label, builds)
        yield from look_up(rig, topic, label)
        text = [rig.kcat(topic.name), ["grep", "-F", DECLINED]]
        klane, kcat = race(rig, [[rig.klane("search", topic.name, f'"{DECLINED}"', "--preview")], text])
        yield versus(f"Indexed text search of {label}, previews", klane, "`| grep`", kcat)
        yield from look_up_as_typed(rig, topic, label)
    finally:
        shutil.rmtree(rig.scratch)


def million(rig: Rig) -> Iterator[Line]:
    return measure(rig, ORDERS, "1M", rig.runs)


def ten_million(rig: Rig) -> Iterator[Line]:
    return measure(rig, HAYSTACK, "10M", 1)


def many_partitions(rig: Rig) -> Iterator[Line]:
    return measure(rig, WIDE, "1M in 500 partitions", 1)
