"""What the rows rely on in the records that `peers/generate` writes, and the topics that take them.

An order is JSON of about 520 bytes with its key and headers. Record i has the key `ord-` and i in nine digits, and is
10 ms after the one before. One note in a thousand says DECLINED, and only the oldest says NEEDLE.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

GENERATOR = ("go", "run", "-C", str(Path(__file__).resolve().parent / "peers"), "./generate")
PARTITIONS = 12
DECLINED = "card declined"
NEEDLE = "signed for by a zebra"
STATUSES = ["CREATED", "PAID", "SHIPPED", "CANCELLED", "REFUNDED"]
SHIPMENTS_LOST_EVERY = 1000
# The orders that field scans look for, as klane and jq say it.
REFUNDS_QUERY = "status=REFUNDED amount>=500"
REFUNDS_JQ = 'select(.status == "REFUNDED" and .amount >= 500)'


class Event(NamedTuple):
    key: bytes
    value: bytes
    trace: bytes
    timestamp: int


def key_of(number: int) -> str:
    return f"ord-{number:09}"


def orders(count: int) -> Iterator[Event]:
    with subprocess.Popen([*GENERATOR, f"--records={count}"], stdout=subprocess.PIPE) as generator:
        for line in generator.stdout or []:
            key, value, trace, timestamp = line.split(b"\t")
            yield Event(key, value, trace, int(timestamp))
    if generator.returncode:
        sys.exit(f"The generator exited with {generator.returncode}.")


def create_topic(bootstrap: str, topic: str, settings: dict[str, str], partitions: int = PARTITIONS) -> None:
    """Leaves a topic that is already there as it is."""
    admin = AdminClient({"bootstrap.servers": bootstrap})
    try:
        admin.create_topics([NewTopic(topic, partitions, 1, config=settings)], request_timeout=15)[topic].result()
    except KafkaException as failure:
        if failure.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
            return
        sys.exit(f"Could not create {topic} on {bootstrap}: {failure.args[0].str()}")
    # The controller answers before the leaders have made their logs.
    latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
    ends, deadline = {TopicPartition(topic, at): latest for at in range(partitions)}, time.monotonic() + 60
    while any(end.exception() for end in admin.list_offsets(ends).values()):
        if time.monotonic() > deadline:
            sys.exit(f"{topic} was created, but its partitions got no leader.")
        time.sleep(0.1)
