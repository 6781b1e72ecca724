"""Rows for questions about sets of records: sums, and what never arrived."""

import dataclasses
import random
import statistics
import sys
from collections.abc import Iterator

import orders
from measure import Pipeline, Run, race
from report import Line, megabytes, spread, versus
from rig import HAYSTACK, ORDERS, Command, Failed, Rig, Topic

LOST_EVERY = 1000
JQ_SUMS = "reduce inputs as $order ({}; .[$order.currency] += $order.amount) | to_entries[]"


def shipments(count: int) -> Iterator[orders.Event]:
    """One for each order, of about 260 bytes. One in a thousand is lost, and the one before it comes twice."""
    dice = random.Random(1)
    for place in range(count):
        number = place - 1 if place % LOST_EVERY == LOST_EVERY - 1 else place
        key = f"shp-{place:09}"
        body = {
            "shipment_id": key,
            "status": "SHIPPED",
            "carrier": dice.choice(("post", "courier", "locker")),
            "tracking": dice.randbytes(12).hex(),
            "orderRef": orders.key_of(number).decode(),
            "to": {"city": dice.choice(orders.CITIES), "zip": str(dice.randrange(100_000)).zfill(5)},
            "parcels": [{"grams": dice.randrange(80, 9000), "fragile": not dice.randrange(10)}],
            "warehouse": dice.choice(("north", "south")),
        }
        shipped = orders.timestamp_of(place) + 30_000 + dice.randrange(5000)
        yield orders.Event(key.encode(), orders.to_json(body).encode(), dice.randbytes(16).hex().encode(), shipped)


def shipments_of(rig: Rig, ordered: Topic) -> str:
    name = f"{ordered.name}-shipments"
    if rig.written_to(name) is None:
        print(f"Filling {name} with {ordered.records:,} records", file=sys.stderr)
        orders.fill(rig.bootstrap, name, shipments(ordered.records))
    return rig.filled(dataclasses.replace(ordered, name=name))


def reconciling(rig: Rig, ordered: Topic, on: str) -> Command:
    """It succeeds if klane exits with 1, as it does when some are missing."""
    klane = rig.klane("reconcile", rig.filled(ordered), shipments_of(rig, ordered), "--on", on)
    return ["sh", "-c", '"$@"; test $? = 1', "sh", *klane]


def alone(rig: Rig, pipeline: Pipeline, lines: int | None = None) -> list[Run]:
    (runs,) = race(rig, [pipeline])
    if lines not in (None, runs[0].lines):
        raise Failed(f"klane printed {runs[0].lines} rows, and not {lines}")
    return runs


def cell(runs: list[Run]) -> str:
    return f"{spread([run.seconds for run in runs])}, {megabytes(max(run.peak_bytes for run in runs))}"


def median(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def sum_by_group(rig: Rig, ordered: Topic = ORDERS) -> Iterator[Line]:
    topic = rig.filled(ordered)
    summing = rig.klane("count", topic, "--group-by", "currency", "--stats", "amount")
    klane, kcat = race(rig, [[summing], [rig.kcat(topic), ["jq", "-nc", JQ_SUMS]]])
    yield versus("Sum by group of 1M", klane, "`| jq`", kcat)


def reconcile(rig: Rig, ordered: Topic = ORDERS) -> Iterator[Line]:
    scan = alone(rig, [rig.klane("search", rig.filled(ordered), "status=REFUNDED amount>=500")])
    runs = alone(rig, [reconciling(rig, ordered, "order_id=orderRef")], ordered.records // LOST_EVERY)
    scans = f"takes {median(runs) / median(scan):.2f} scans"
    yield Line(f"Reconcile of 1M with 1M ({runs[0].lines:,} out)", cell(runs), f"a field scan: {cell(scan)}", scans)


def ten_million(rig: Rig, small: Topic = ORDERS, large: Topic = HAYSTACK) -> Iterator[Line]:
    """The orders of the large topic repeat their bodies, so all three go by the key."""

    def measure(ordered: Topic) -> dict[str, list[Run]]:
        topic = rig.filled(ordered)
        return {
            "Reconcile": alone(rig, [reconciling(rig, ordered, "@key=orderRef")], ordered.records // LOST_EVERY),
            "Count by key": alone(rig, [rig.klane("count", topic, "--group-by", "@key")], ordered.records),
            "Latest values": alone(rig, [rig.klane("latest", topic)], ordered.records),
        }

    smaller = measure(small)
    for task, runs in measure(large).items():
        growth = f"takes {median(runs) / median(smaller[task]):.1f}× as long"
        yield Line(f"{task} of 10M ({runs[0].lines:,} out)", cell(runs), f"of 1M: {cell(smaller[task])}", growth)
