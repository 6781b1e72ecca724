"""Writes live traffic: orders stamped with the current time, at a steady rate.

A Kafka client would take a core at these rates, from whatever is being measured. So batches are encoded and compressed
once, and sent again and again in Produce requests of this file's own.
"""

import argparse
import contextlib
import itertools
import socket
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import lz4.frame  # type: ignore[import-untyped]
from confluent_kafka.admin import AdminClient
from crc32c import crc32c

import orders
from scale_cluster import Fields, array, pack, text, varint

BATCH_RECORDS = 250
# Few enough batches that they are ready at once, and coprime with the partitions, so that each gets them all.
BATCHES = 79
PRODUCE, PRODUCE_VERSION, LZ4 = 0, 3, 3
# Waiting for each answer in turn would cap the rate.
IN_FLIGHT = 8
SEGMENT_BYTES = str(32 << 20)


class Sent(NamedTuple):
    records: int
    seconds: float


def pool() -> list[list[orders.Event]]:
    events = list(orders.orders(BATCHES * BATCH_RECORDS))
    return [events[at : at + BATCH_RECORDS] for at in range(0, len(events), BATCH_RECORDS)]


def sized(data: bytes) -> bytes:
    return varint(2 * len(data)) + data


def compressed(events: list[orders.Event]) -> bytes:
    def record(place: int, event: orders.Event) -> bytes:
        headers = varint(2 * 2) + b"".join(map(sized, (b"trace", event.trace, b"source", b"checkout")))
        return sized(b"\0\0" + varint(2 * place) + sized(event.key) + sized(event.value) + headers)

    records = b"".join(itertools.starmap(record, enumerate(events)))
    return bytes(lz4.frame.compress(records, block_linked=False, store_size=False))


def request(topic: str, partition: int, records: bytes) -> bytes:
    now = time.time_ns() // 1_000_000
    checked = pack("hiqqqhii", LZ4, BATCH_RECORDS - 1, now, now, -1, -1, -1, BATCH_RECORDS) + records
    batch = pack("qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked
    logs = array([text(topic) + array([pack("ii", partition, len(batch)) + batch])])
    body = pack("hhi", PRODUCE, PRODUCE_VERSION, 0) + text("bench") + pack("hhi", -1, 1, 30_000) + logs
    return pack("i", len(body)) + body


def error_code(line: socket.socket) -> int:
    reply = Fields(line.recv(int.from_bytes(line.recv(4, socket.MSG_WAITALL)), socket.MSG_WAITALL))
    if not reply.data:
        sys.exit("The broker closed the connection.")
    _correlation_and_count, _topic, _count_and_partition = reply.take(8), reply.text(), reply.take(8)
    return reply.number(2)


def create(bootstrap: str, topic: str) -> None:
    # By default a deleted segment stays on disk for a minute, which at the highest rate is over 10 GB.
    settings = {"segment.bytes": SEGMENT_BYTES, "retention.bytes": SEGMENT_BYTES, "file.delete.delay.ms": "5000"}
    orders.create_topic(bootstrap, topic, settings)


@contextlib.contextmanager
def leaders(bootstrap: str, topic: str) -> Iterator[list[socket.socket]]:
    """A connection for each partition."""
    cluster = AdminClient({"bootstrap.servers": bootstrap}).list_topics(topic, timeout=15)
    with contextlib.ExitStack() as closing:
        lines = {
            number: closing.enter_context(socket.create_connection((str(broker.host), broker.port)))
            for number, broker in cluster.brokers.items()
        }
        yield [lines[partition.leader] for _, partition in sorted(cluster.topics[topic].partitions.items())]


def write(bootstrap: str, topic: str, rate: int, seconds: float) -> Sent:
    """Sends the pool's batches in turn, until that many seconds' worth have gone."""
    batches, count = [compressed(events) for events in pool()], int(rate * seconds) // BATCH_RECORDS
    with leaders(bootstrap, topic) as lines:
        began = time.monotonic()
        for turn in range(count + IN_FLIGHT):
            if turn < count:
                time.sleep(max(0, began + turn * BATCH_RECORDS / rate - time.monotonic()))
                partition = turn % len(lines)
                lines[partition].sendall(request(topic, partition, batches[turn % BATCHES]))
            if turn >= IN_FLIGHT and (code := error_code(lines[(turn - IN_FLIGHT) % len(lines)])):
                sys.exit(f"Could not write to {topic}: Kafka's error {code}. Run it again.")
        return Sent(count * BATCH_RECORDS, time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bootstrap", help="HOST:PORT")
    parser.add_argument("topic")
    parser.add_argument("rate", type=int, help="records a second")
    parser.add_argument("--seconds", type=float, default=60, help="how long it runs (default 60)")
    args = parser.parse_args()
    if args.rate <= 0 or args.seconds <= 0:
        parser.error("the rate and the time must be above 0")
    create(args.bootstrap, args.topic)
    sent = write(args.bootstrap, args.topic, args.rate, args.seconds)
    print(f"{sent.records / sent.seconds:.0f} records/s")


if __name__ == "__main__":
    main()
