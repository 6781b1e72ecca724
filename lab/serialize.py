"""Writes records with Confluent's own serializers, which register their schemas as they go. The tests read them.

usage: lab/serialize.py BOOTSTRAP REGISTRY TOPIC
Partition 0 gets Avro in two versions, 1 Protobuf, and 2 JSON Schema. Keys are Avro.
"""

import json
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

from confluent_kafka import Producer
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    record_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format, timestamp_pb2

COMMON = """name: "shop/common.proto" package: "shop" syntax: "proto3"
message_type { name: "Buyer" field { name: "email" number: 1 type: TYPE_STRING } }"""

ORDER = """name: "shop/order.proto" package: "shop" syntax: "proto3"
dependency: ["shop/common.proto", "google/protobuf/timestamp.proto"]
enum_type { name: "Status" value { name: "NEW" number: 0 } value { name: "PAID" number: 1 } }
message_type { name: "First" field { name: "text" number: 1 type: TYPE_STRING } }
message_type {
  name: "Order"
  field { name: "id" number: 1 type: TYPE_UINT64 }
  field { name: "status" number: 2 type_name: ".shop.Status" type: TYPE_ENUM }
  field { name: "buyer" number: 3 type_name: ".shop.Buyer" type: TYPE_MESSAGE }
  field { name: "placed" number: 4 type_name: ".google.protobuf.Timestamp" type: TYPE_MESSAGE }
  field { name: "tags" number: 5 type_name: ".shop.Order.TagsEntry" type: TYPE_MESSAGE label: LABEL_REPEATED }
  nested_type {
    name: "TagsEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_SINT32 }
  }
  nested_type { name: "Line" field { name: "sku" number: 1 type: TYPE_STRING } }
}"""

bootstrap, url, topic = sys.argv[1:]
registry = SchemaRegistryClient({"url": url})
context = SerializationContext(topic, MessageField.VALUE)


def record(name: str, /, **fields: object) -> str:
    declared = [{"name": key, "type": kind} for key, kind in fields.items()]
    # Apicurio keeps one list of references for each text, so no two runs may share a text.
    return json.dumps({"type": "record", "doc": topic, "name": name, "namespace": "shop", "fields": declared})


def avro() -> list[bytes | None]:
    registry.register_schema(f"{topic}-buyer", Schema(record("Buyer", email="string"), "AVRO"))
    references = [SchemaReference("shop.Buyer", f"{topic}-buyer", 1)]
    fields = {
        "id": {"type": "string", "logicalType": "uuid"},
        "total": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
        "placed": {"type": "long", "logicalType": "timestamp-millis"},
        "buyer": "shop.Buyer",
    }
    order = {
        "id": uuid.UUID(int=1),
        "total": Decimal("-12.34"),
        "placed": datetime(2024, 5, 1, 12, tzinfo=UTC),
        "buyer": {"email": "ann@example.com"},
        "due": date(2024, 6, 1),
    }
    versions = [
        record("Order", **fields),
        record("Order", **fields, due=["null", {"type": "int", "logicalType": "date"}]),
    ]
    return [AvroSerializer(registry, Schema(text, "AVRO", references))(order, context) for text in versions]


def protobuf() -> list[bytes | None]:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for text in (COMMON, ORDER):
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    order = {
        "id": 2**64 - 1,
        "status": "PAID",
        "buyer": {"email": "bob@example.com"},
        "placed": "2024-05-01T12:00:00Z",
        "tags": {"a": -1},
    }
    values = []
    for name, fields in (("First", {"text": "one"}), ("Order", order), ("Order.Line", {"sku": "A-1"})):
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(f"shop.{name}"))
        serializer = ProtobufSerializer(kind, registry, {"subject.name.strategy": record_subject_name_strategy})
        values.append(serializer(json_format.ParseDict(fields, kind()), context))
    return values


def json_schema() -> list[bytes | None]:
    schema = json.dumps({"title": "Note", "type": "object", "properties": {"note": {"type": "string"}}})
    serializer = JSONSerializer(schema, registry, conf={"subject.name.strategy": record_subject_name_strategy})
    return [serializer({"note": "card declined"}, context)]


producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True})
key = AvroSerializer(registry, record("Key", id="long"))({"id": 42}, SerializationContext(topic, MessageField.KEY))
for partition, values in enumerate((avro(), protobuf(), json_schema())):
    for value in values:
        producer.produce(topic, value, key, partition=partition)
sys.exit(producer.flush(60))
