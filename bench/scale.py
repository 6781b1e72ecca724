"""Rows for large clusters: a real one, and a simulated one that is larger still."""

import contextlib
import dataclasses
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

import measure
import scale_cluster
from report import Line, duration, fits, key_line, megabytes, spread, verdict, versus, within
from rig import ROOT, Command, Failed, Rig, output_of
from scale_cluster import COMMITTED, RECORDS, Server, group_name, serving, topic_name
from terminal import Terminal, on_terminal

TOPICS, PARTITIONS, GROUPS = 2_000, 3, 1_000
TOPICS_AT_ONCE = 200
# A cluster of its own, since so many topics would slow every other row.
LAB = ["env", "-u", "LAB_DIR", "LAB_PORT=27092", "LAB_HEAP=1g", "LAB_REPLICAS=1", str(ROOT / "lab/kafka")]
LOAD_SECONDS = 60
START_SECONDS, STARTS = 4, 3
# The longest of the lanes' periods.
WINDOW_SECONDS = 60
# Down the topics and back up, through their five sorts, and then the help, a filter and a jump, each closed by Esc.
KEYS = [bytes([key]) for key in b"j" * 10 + b"k" * 10 + b"sssss" + b"?\x1b" + b"/c-01\x1b" + b"\x10t12\x1b"]
KEY_GAP_SECONDS = 0.2


class Targets(NamedTuple):
    names_seconds: float
    megabytes: int
    figures_seconds: float | None = None
    idle_share: float | None = None


def commit(admin: AdminClient, group: str, topics: list[str]) -> None:
    """A coordinator that is still loading refuses each partition, and that raises nothing."""
    offsets = [TopicPartition(*at, COMMITTED) for at in itertools.product(topics, range(PARTITIONS))]
    deadline = time.monotonic() + LOAD_SECONDS
    while True:
        answer = admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(group, offsets)])[group].result()
        if not (errors := [partition.error for partition in answer.topic_partitions if partition.error]):
            return
        if time.monotonic() > deadline:
            raise KafkaException(errors[0])
        time.sleep(0.5)


def fill(bootstrap: str) -> None:
    """Gives every partition the same records, and every topic one group with the same lag."""
    admin = AdminClient({"bootstrap.servers": bootstrap})
    if topic_name(0) in admin.list_topics(timeout=LOAD_SECONDS).topics:
        # A broker that has just started lists its groups only once it has loaded them.
        deadline = time.monotonic() + LOAD_SECONDS
        while len(admin.list_consumer_groups().result().valid) != GROUPS:
            if time.monotonic() > deadline:
                raise Failed("the cluster is only partly filled. Run `LAB_PORT=27092 lab/kafka wipe`.")
            time.sleep(0.5)
        return
    print(f"Making {TOPICS:,} topics and {GROUPS:,} groups", file=sys.stderr)
    names = [topic_name(number) for number in range(TOPICS)]
    producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True, "linger.ms": 200})
    for first in range(0, TOPICS, TOPICS_AT_ONCE):
        batch = names[first : first + TOPICS_AT_ONCE]
        for made in admin.create_topics([NewTopic(name, PARTITIONS, 1) for name in batch]).values():
            made.result()
        for name, partition, _ in itertools.product(batch, range(PARTITIONS), range(RECORDS)):
            producer.produce(name, b"v", partition=partition)
        if producer.flush(300):
            raise Failed("the records did not reach the topics")
    for number in range(GROUPS):
        commit(admin, group_name(number), names[number::GROUPS])


@contextlib.contextmanager
def large_lab() -> Iterator[str]:
    """Left as it was found, running or stopped. Its data is kept for the next run."""
    was_running = subprocess.run([*LAB, "status"], stdout=subprocess.DEVNULL).returncode == 0
    try:
        bootstrap = output_of([*LAB, "up", "1"]).strip()
        try:
            fill(bootstrap)
        except KafkaException as error:
            raise Failed(f"cannot fill the cluster ({error}). Run `LAB_PORT=27092 lab/kafka wipe`.") from error
        yield bootstrap
    finally:
        if not was_running:
            output_of([*LAB, "down"])


def milestones(partitions: int) -> list[str]:
    """Names, counts and lag. A lane swaps in its table whole, so with one figure on screen all are there."""
    return [r"topic-\d{5}", f"≤{RECORDS * partitions} ", rf"reader-\d{{5}}.* {(RECORDS - COMMITTED) * partitions} "]


def start_up(rig: Rig, patterns: list[str]) -> list[float]:
    """The seconds from the start of the process until each pattern is on the screen."""
    began, seen = time.perf_counter(), dict[str, float]()
    with on_terminal(rig.klane(), rig.environment()) as terminal:
        # Emulating is slow, so it waits until the arrival times have been taken.
        for arrived, chunk in terminal.listen(START_SECONDS):
            terminal.emulator.feed(chunk)
            seen |= {
                pattern: arrived - began for pattern in patterns if pattern not in seen and terminal.shows(pattern)
            }
    if missing := [pattern for pattern in patterns if pattern not in seen]:
        raise Failed(f"`{missing[0]}` did not appear within {START_SECONDS} s")
    return [seen[pattern] for pattern in patterns]


def cpu_seconds(terminal: Terminal) -> float:
    fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def key_times(terminal: Terminal) -> list[float]:
    """Presses keys for one window. Each changes the screen, and little else does, so the first output is its answer."""
    seconds, deadline = [], time.perf_counter() + WINDOW_SECONDS
    for key in itertools.takewhile(lambda _: time.perf_counter() < deadline, itertools.cycle(KEYS)):
        sent, chunks = terminal.press(key), terminal.listen(KEY_GAP_SECONDS)
        chunks = chunks or terminal.listen(START_SECONDS)
        if not chunks:
            raise Failed(f"the key {key!r} got no answer")
        seconds.append(chunks[0][0] - sent)
    return seconds


def rows(rig: Rig, title: str, partitions: int, counter: Server, counted: Command, targets: Targets) -> Iterator[Line]:
    patterns = milestones(partitions)
    with on_terminal(counted, rig.environment()) as terminal:
        terminal.until(patterns[-1])
        terminal.listen(2 * START_SECONDS)
        cpu, at_first = cpu_seconds(terminal), counter.lane_requests.value
        terminal.listen(WINDOW_SECONDS)
        cpu, idle = cpu_seconds(terminal) - cpu, counter.lane_requests.value - at_first
        keys = key_times(terminal)
        typing, peak = counter.lane_requests.value - at_first - idle, terminal.peak_bytes()
    names, counts, lags = zip(*(start_up(rig, patterns) for _ in range(min(rig.runs, STARTS))), strict=True)
    figures, share = list(map(max, counts, lags)), cpu / WINDOW_SECONDS
    yield Line(f"{title}: start to names", spread(names), target=within(median(names), targets.names_seconds))
    target = within(median(figures), targets.figures_seconds) if targets.figures_seconds else ""
    yield Line(f"{title}: start to every count and lag", spread(figures), target=target)
    yield key_line(title, keys)
    target = verdict(f"{targets.idle_share:.0%}", share <= targets.idle_share) if targets.idle_share else ""
    yield Line(f"{title}: idle CPU", f"{share:.2%} of a core", target=target)
    yield Line(f"{title}: peak memory", megabytes(peak), target=fits(peak, targets.megabytes))
    yield Line(f"{title}: lane requests a minute", f"{idle} idle, {typing} under {1 / KEY_GAP_SECONDS:.0f} keys/s")


def real(rig: Rig) -> Iterator[Line]:
    title = f"{TOPICS:,} topics, {TOPICS * PARTITIONS:,} partitions, {GROUPS:,} groups"
    with large_lab() as bootstrap, serving(bootstrap) as relay:
        rig = dataclasses.replace(rig, bootstrap=bootstrap)
        relayed = rig.klane(f"--broker-map={bootstrap}={relay.address}")
        targets = Targets(names_seconds=0.15, megabytes=60, figures_seconds=0.5, idle_share=0.01)
        yield from rows(rig, title, PARTITIONS, relay, relayed, targets)
        listing = [[rig.klane("topics"), ["grep", "topic-"]], [["kcat", "-b", bootstrap, "-L"], ["grep", "topic-"]]]
        klane, kcat = measure.race(rig, listing)
        yield versus(f"{title}: list with counts and sizes", klane, "names only", kcat)


def simulated(rig: Rig) -> Iterator[Line]:
    topics, partitions = scale_cluster.TOPICS, scale_cluster.PARTITIONS
    title = (
        f"Simulated {topics:,} topics, {topics * partitions:,} partitions, {scale_cluster.GROUPS:,} groups, "
        f"{duration(scale_cluster.DELAY_SECONDS)} away"
    )
    with serving() as cluster:
        rig = dataclasses.replace(rig, bootstrap=cluster.address)
        yield from rows(rig, title, partitions, cluster, rig.klane(), Targets(names_seconds=1, megabytes=200))
