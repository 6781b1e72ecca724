"""Writes the benchmark's orders as Avro or Protobuf, framed for a schema registry."""

import argparse
import json
import struct
import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, Producer

from orders import STATUSES, Event, orders

double = struct.Struct("<d").pack

Order = dict[str, Any]


def record(name: str, /, **fields: object) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


AVRO_SCHEMA = record(
    "Order",
    event_id="string",
    order_id="string",
    status={"type": "enum", "name": "Status", "symbols": STATUSES},
    created={"type": "long", "logicalType": "timestamp-millis"},
    amount="double",
    currency="string",
    customer=record("Customer", id="long", email="string", vip="boolean"),
    shipping=record("Shipping", city="string", zip="string"),
    items={"type": "array", "items": record("Item", sku="string", qty="int", price="double")},
    channel="string",
    coupon=["null", "string"],
    note="string",
)

PROTOBUF_SCHEMA = f"""syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Order {{
  string event_id = 1; string order_id = 2; Status status = 3; google.protobuf.Timestamp created = 4;
  double amount = 5; string currency = 6; Customer customer = 7; Shipping shipping = 8; repeated Item items = 9;
  string channel = 10; optional string coupon = 11; string note = 12;
}}
enum Status {{ {" ".join(f"{name} = {number};" for number, name in enumerate(STATUSES))} }}
message Customer {{ int64 id = 1; string email = 2; bool vip = 3; }}
message Shipping {{ string city = 1; string zip = 2; }}
message Item {{ string sku = 1; int32 qty = 2; double price = 3; }}
"""


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def millis(order: Order) -> int:
    return round(datetime.fromisoformat(order["created"]).timestamp() * 1000)


def avro(order: Order) -> bytes:
    def long(number: int) -> bytes:
        return varint(number << 1)

    def text(value: str) -> bytes:
        return long(len(encoded := value.encode())) + encoded

    customer, shipping, coupon = order["customer"], order["shipping"], order["coupon"]
    parts = [
        text(order["event_id"]) + text(order["order_id"]) + long(STATUSES.index(order["status"])),
        long(millis(order)) + double(order["amount"]) + text(order["currency"]),
        long(customer["id"]) + text(customer["email"]) + bytes([customer["vip"]]),
        text(shipping["city"]) + text(shipping["zip"]) + long(len(order["items"])),
        *(text(item["sku"]) + long(item["qty"]) + double(item["price"]) for item in order["items"]),
        long(0) + text(order["channel"]) + (long(1) + text(coupon) if coupon else long(0)) + text(order["note"]),
    ]
    return b"".join(parts)


def message(*values: str | bytes | float | list[bytes] | None) -> bytes:
    """Protobuf fields numbered from 1. Defaults are left out, as serializers do."""
    out = bytearray()
    for number, value in enumerate(values, 1):
        if not value:
            continue
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            out += varint(number << 3 | 1) + double(value)
        else:
            for part in value if isinstance(value, list) else [value.encode() if isinstance(value, str) else value]:
                out += varint(number << 3 | 2) + varint(len(part)) + part
    return bytes(out)


def protobuf(order: Order) -> bytes:
    seconds, rest = divmod(millis(order), 1000)
    fields: Order = order | {
        "status": STATUSES.index(order["status"]),
        "created": message(seconds, rest * 1_000_000),
        "customer": message(*order["customer"].values()),
        "shipping": message(*order["shipping"].values()),
        "items": [message(*item.values()) for item in order["items"]],
    }
    # The zero stands for the file's first message.
    return b"\0" + message(*fields.values())


class Encoding(NamedTuple):
    schema_id: int
    schema: str
    encode: Callable[[Order], bytes]


ENCODINGS = {"Avro": Encoding(1, json.dumps(AVRO_SCHEMA), avro), "Protobuf": Encoding(2, PROTOBUF_SCHEMA, protobuf)}


def write(bootstrap: str, topic: str, events: Iterable[Event]) -> None:
    failures: list[KafkaError] = []
    producer = Producer(
        {
            "bootstrap.servers": bootstrap,
            "compression.type": "lz4",
            "enable.idempotence": True,
            # Full batches of the size that `peers/generate` writes.
            "batch.size": 100_000,
            "linger.ms": 1000,
            "partitioner": "murmur2_random",
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _message: failures.append(error),
        }
    )
    for key, value, trace, timestamp in events:
        while not failures:
            try:
                producer.produce(
                    topic, value, key, timestamp=timestamp, headers=[("trace", trace), ("source", b"checkout")]
                )
                break
            except BufferError:
                producer.poll(0.02)
    if producer.flush(120) or failures:
        sys.exit(f"Could not write to {topic}: {failures[0].str() if failures else 'it timed out'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoding", choices=ENCODINGS)
    parser.add_argument("--broker", required=True, help="HOST:PORT")
    parser.add_argument("--topic", required=True, help="a topic that exists")
    parser.add_argument("--records", required=True, type=int)
    args = parser.parse_args()
    schema_id, _, encode = ENCODINGS[args.encoding]
    frame = struct.pack(">bI", 0, schema_id)
    events = (event._replace(value=frame + encode(json.loads(event.value))) for event in orders(args.records))
    write(args.broker, args.topic, events)


if __name__ == "__main__":
    main()
