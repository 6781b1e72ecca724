"""Writes the benchmark's order events: JSON records of about 520 bytes, in 12 partitions, compressed with lz4.

A fill is deterministic. Record i has the key `ord-` and i in nine digits, and is 10 ms after the one before.
One note in a thousand says "card declined".
"""

import argparse
import itertools
import json
import random
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

PARTITIONS = 12
FIRST_TIMESTAMP = 1_790_000_000_000
SPACING_MS = 10
DECLINED = "card declined"
NEEDLE = "signed for by a zebra"
# Far more than a batch holds, so that repeated bodies compress no better than fresh ones.
POOL_SIZE = 20_011

STATUS_WEIGHTS = {"CREATED": 8, "PAID": 6, "SHIPPED": 4, "CANCELLED": 1, "REFUNDED": 1}
STATUSES = list(itertools.chain.from_iterable([name] * weight for name, weight in STATUS_WEIGHTS.items()))
CITIES = ("Austin", "Berlin", "Kraków", "Lagos", "Lima", "Lyon", "Malmö", "Osaka", "Porto", "東京")
NOTE_WORDS = (
    *("back", "before", "call", "code", "door", "fragile", "gate", "gift", "leave"),
    *("neighbour", "noon", "parcel", "please", "ring", "twice", "with", "wrap"),
)
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Event(NamedTuple):
    key: bytes
    value: bytes
    trace: bytes
    timestamp: int


def key_of(number: int) -> bytes:
    return b"ord-%09d" % number


def timestamp_of(number: int) -> int:
    return FIRST_TIMESTAMP + number * SPACING_MS


def order(number: int, dice: random.Random, note: str | None = None) -> Event:
    lines = [
        (dice.randrange(5000), dice.randrange(1, 6), dice.randrange(99, 20_000)) for _ in range(dice.randint(1, 3))
    ]
    buyer = dice.randrange(200_000)
    if note is None:
        note = f"{DECLINED} by issuer" if number % 1000 == 7 else " ".join(dice.choices(NOTE_WORDS, k=6))
    body = {
        "event_id": str(uuid.UUID(bytes=dice.randbytes(16), version=4)),
        "order_id": key_of(number).decode(),
        "status": dice.choice(STATUSES),
        "created": datetime.fromtimestamp(timestamp_of(number) / 1000, UTC).isoformat("T", "milliseconds"),
        "amount": sum(quantity * cents for _, quantity, cents in lines) / 100,
        "currency": dice.choice(("EUR", "JPY", "USD")),
        "customer": {"id": buyer, "email": f"user{buyer}@example.com", "vip": not buyer % 50},
        "shipping": {"city": dice.choice(CITIES), "zip": str(dice.randrange(100_000)).zfill(5)},
        "items": [{"sku": f"SKU-{sku:05}", "qty": quantity, "price": cents / 100} for sku, quantity, cents in lines],
        "channel": dice.choice(("android", "ios", "web")),
        "coupon": None if dice.randrange(10) else f"SAVE{dice.randrange(100)}",
        "note": note,
    }
    return Event(key_of(number), to_json(body).encode(), dice.randbytes(16).hex().encode(), timestamp_of(number))


def orders(count: int) -> Iterator[Event]:
    dice = random.Random(0)
    return (order(number, dice) for number in range(count))


def haystack(count: int) -> Iterator[Event]:
    """Repeats a pool of bodies under fresh keys. Only the oldest record holds NEEDLE."""
    yield order(0, random.Random(0), NEEDLE)
    for number, event in zip(range(1, count), itertools.cycle(orders(POOL_SIZE))):
        yield Event(key_of(number), event.value, event.trace, timestamp_of(number))


def create_topic(bootstrap: str, topic: str, settings: dict[str, str], partitions: int = PARTITIONS) -> bool:
    """False if the topic is already there."""
    admin = AdminClient({"bootstrap.servers": bootstrap})
    try:
        admin.create_topics([NewTopic(topic, partitions, 1, config=settings)], request_timeout=15)[topic].result()
    except KafkaException as failure:
        if failure.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
            return False
        sys.exit(f"Could not create {topic} on {bootstrap}: {failure.args[0].str()}")
    # The controller answers before the leaders have made their logs.
    latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
    ends, deadline = {TopicPartition(topic, at): latest for at in range(partitions)}, time.monotonic() + 60
    while any(end.exception() for end in admin.list_offsets(ends).values()):
        if time.monotonic() > deadline:
            sys.exit(f"{topic} was created, but its partitions got no leader.")
        time.sleep(0.1)
    return True


class Writer:
    """A producer that waits when its queue is full, and fails if any record is lost."""

    def __init__(self, bootstrap: str, topic: str) -> None:
        self.topic = topic
        self.failure: KafkaError | None = None
        self.producer = Producer(
            {
                "bootstrap.servers": bootstrap,
                "compression.type": "lz4",
                "enable.idempotence": True,
                "linger.ms": 50,
                "partitioner": "murmur2_random",
                "delivery.report.only.error": True,
                "on_delivery": self.on_failure,
            }
        )

    def on_failure(self, error: KafkaError | None, _message: Message) -> None:
        self.failure = self.failure or error

    def write(self, events: Iterable[Event]) -> None:
        for key, value, trace, timestamp in events:
            while True:
                try:
                    self.producer.produce(
                        self.topic, value, key, timestamp=timestamp, headers=[("trace", trace), ("source", b"checkout")]
                    )
                    break
                except BufferError:
                    self.producer.poll(0.02)
                    self.check()

    def check(self) -> None:
        if self.failure:
            sys.exit(f"Could not write to {self.topic}: {self.failure.str()}")

    def finish(self) -> None:
        unsent = self.producer.flush(120)
        self.check()
        if unsent:
            sys.exit(f"{unsent} records did not reach {self.topic}.")


def fill(bootstrap: str, topic: str, events: Iterable[Event], partitions: int = PARTITIONS) -> None:
    if not create_topic(bootstrap, topic, {"retention.ms": "-1"}, partitions):
        sys.exit(f"{topic} already exists. Delete it, or choose another name.")
    writer = Writer(bootstrap, topic)
    writer.write(events)
    writer.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bootstrap", help="HOST:PORT")
    parser.add_argument("topic")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--count", type=int, help="fill a new topic with this many orders")
    mode.add_argument("--haystack", type=int, metavar="COUNT", help=f"fill faster; the oldest alone says '{NEEDLE}'")
    parser.add_argument("--partitions", type=int, default=PARTITIONS)
    args = parser.parse_args()
    if any(number is not None and number <= 0 for number in (args.count, args.haystack, args.partitions)):
        parser.error("counts must be above 0")
    fill(args.bootstrap, args.topic, orders(args.count) if args.count else haystack(args.haystack), args.partitions)


if __name__ == "__main__":
    main()
