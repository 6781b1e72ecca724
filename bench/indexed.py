"""Rows for the local index."""

import contextlib
import dataclasses
import json
import shutil
import subprocess
from collections.abc import Iterator

from interactive import RECORD_PATTERN
from measure import in_turns, median, peak_bytes, race
from orders import DECLINED, REFUNDS_JQ, key_of
from report import Line, cell, fits, megabytes, spread, verdict, versus
from rig import (
    HUNDRED_MILLION,
    KCAT_BOUNDED,
    KCAT_TUNING,
    ORDERS,
    TEN_MILLION,
    WIDE,
    Failed,
    Rig,
    Topic,
    lab_folder,
)
from terminal import on_terminal

OPEN_PROMPT, CLEAR_PROMPT = b"/", b"\x15"
# About five orders in a million.
ONE_CUSTOMER = "customer.id=4242"
# On disk, with room to spare: an order in Kafka's log, and in the index while segments are being merged.
LOG_BYTES, INDEX_BYTES = 200, 200


@contextlib.contextmanager
def apart(rig: Rig) -> Iterator[Rig]:
    """A rig whose indexes no other sees, since the other rows measure scans. None is trimmed to fit a budget."""
    scratch = rig.scratch / "indexed"
    (scratch / "klane").mkdir(parents=True)
    (scratch / "klane/config.toml").write_text('[index]\nbudget = "100GB"\n')
    try:
        yield dataclasses.replace(rig, scratch=scratch)
    finally:
        shutil.rmtree(scratch)


def completed(rig: Rig, *arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(rig.klane(*arguments), env=rig.environment(), capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"klane {' '.join(arguments)} exited with {done.returncode}. {done.stderr[-400:]}")
    return done


def figure(rig: Rig, field: str, *arguments: str) -> int:
    return int(json.loads(completed(rig, *arguments).stdout)[field])


def scanned(rig: Rig, *arguments: str) -> int:
    """How many records a command tested by reading Kafka."""
    return int(json.loads(completed(rig, *arguments).stderr.splitlines()[-1])["scanned"])


def build(rig: Rig, topic: Topic, label: str) -> Iterator[Line]:
    """Only one topic is built beside jq, whose pass takes 11 s for each million."""
    peers = [rig.jq(topic.name, REFUNDS_JQ)] if topic == ORDERS else []
    builds, *passes = in_turns(rig, [[rig.klane("index", "sync", topic.name, "--rebuild")], *peers])
    if (records := figure(rig, "records", "index", "status")) != topic.records:
        raise Failed(f"the index has {records} records, not {topic.records}")
    rate = f"{topic.records / median(builds):,.0f} records/s"
    line = Line(f"Index build of {label}", f"{cell(builds)}, {rate}", target=fits(peak_bytes(builds), 200))
    for jq in passes:
        beside = versus(line.task, builds, "one `| jq` pass", jq, times=4)
        line = line._replace(rival=beside.rival, ratio=beside.ratio, target=f"{beside.target}; {line.target}")
    yield line
    disk = figure(rig, "bytes", "index", "status")
    raw = figure(rig, "raw_bytes", "index", "sync", topic.name, "--dry-run")
    size = f"{megabytes(disk)}, {disk / raw:.3f} of about {megabytes(raw)} raw"
    yield Line(f"Index of {label} on disk", size, target=verdict("0.25", disk <= raw / 4))


def look_up(rig: Rig, topic: Topic, label: str, times: int | None, settings: tuple[str, ...] = KCAT_TUNING) -> Line:
    key = key_of(topic.records // 3)
    keys = [rig.kcat(topic.name, r"-f%k\n", settings=settings), ["grep", "-Fx", key]]
    klane, kcat = race(rig, [[rig.klane("search", topic.name, f"@key={key}")], keys])
    return versus(f"Indexed look-up in {label}", klane, "`| grep`", kcat, times)


def text_search(rig: Rig, topic: Topic, label: str) -> Line:
    text = [rig.kcat(topic.name), ["grep", "-F", DECLINED]]
    klane, kcat = race(rig, [[rig.klane("search", topic.name, f'"{DECLINED}"', "--preview")], text])
    return versus(f"Indexed text search of {label}, previews", klane, "`| grep`", kcat)


def look_up_as_typed(rig: Rig, topic: Topic, label: str) -> Line:
    """From an id's last digit to its row. Until then the prompt holds all but that digit."""
    seconds = []
    with on_terminal(rig.klane("-t", topic.name), rig.environment()) as terminal:
        terminal.until(RECORD_PATTERN)
        terminal.watch(2)
        terminal.press(OPEN_PROMPT)
        for turn in range(1 + rig.runs):
            key = key_of(topic.records // (turn + 2))
            terminal.press(CLEAR_PROMPT + f"@key={key[:-1]}".encode())
            terminal.watch(0.5)
            sent = terminal.press(key[-1].encode())
            seconds.append(terminal.until(rf"\d\d:\d\d:\d\d.* {key}") - sent)
    return Line(f"TUI: last key to hit, in {label}", spread(seconds[1:]))


def with_and_without(indexed: Rig, plain: Rig, command: str) -> Line:
    arguments = [command, ORDERS.name, ONE_CUSTOMER]
    printed = [sorted(completed(rig, *arguments).stdout.splitlines()) for rig in (indexed, plain)]
    if printed[0] != printed[1]:
        raise Failed(f"`{command}` prints other records with an index than without")
    (helped,), (unhelped,) = (race(rig, [[rig.klane(*arguments)]]) for rig in (indexed, plain))
    line = versus(f"Indexed `{command}` of one customer in 1M", helped, "klane with no index", unhelped)
    read = scanned(indexed, *arguments)
    return line._replace(
        klane=f"{line.klane}, {read:,} scanned", target=verdict("only its results", read <= len(printed[0]))
    )


def searches(rig: Rig, topic: Topic, label: str, times: int | None) -> Iterator[Line]:
    rig.filled(topic)
    yield from build(rig, topic, label)
    yield look_up(rig, topic, label, times)
    yield text_search(rig, topic, label)
    yield look_up_as_typed(rig, topic, label)


def million(rig: Rig) -> Iterator[Line]:
    with apart(rig) as indexed:
        yield from searches(indexed, ORDERS, "1M", times=60)
        for command in ("export", "latest"):
            yield with_and_without(indexed, rig, command)


def ten_million(rig: Rig) -> Iterator[Line]:
    with apart(rig) as indexed:
        yield from searches(indexed, TEN_MILLION, "10M", times=400)


def many_partitions(rig: Rig) -> Iterator[Line]:
    with apart(rig) as indexed:
        yield from searches(indexed, WIDE, "1M in 500 partitions", times=None)


def check_room(rig: Rig, topic: Topic) -> None:
    """The lab's log and the index may share a disk, or have one each."""
    wanted = [(rig.scratch, topic.records * INDEX_BYTES)]
    if (lab := lab_folder(rig.port())).exists() and rig.written_to(topic.name) is None:
        wanted.append((lab, topic.records * LOG_BYTES))
    for folder, _ in wanted:
        needed = sum(size for other, size in wanted if other.stat().st_dev == folder.stat().st_dev)
        if (free := shutil.disk_usage(folder).free) < needed:
            raise Failed(f"it needs {needed / 1e9:.0f} GB on the disk of {folder}, which has {free / 1e9:.0f} GB free")


def hundred_million(rig: Rig, topic: Topic = HUNDRED_MILLION) -> Iterator[Line]:
    check_room(rig, topic)
    rig.filled(topic)
    with apart(rig) as indexed:
        yield from build(indexed, topic, "100M")
        yield look_up(indexed, topic, "100M", times=1000, settings=KCAT_BOUNDED)
