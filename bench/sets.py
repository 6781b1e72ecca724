"""Rows for questions about sets of records: sums, and what never arrived."""

from collections.abc import Iterator

from measure import Pipeline, Run, median, peak_bytes, race
from orders import GENERATOR, REFUNDS_QUERY, SHIPMENTS_LOST_EVERY
from report import Line, cell, fits, verdict, versus
from rig import ORDERS, TEN_MILLION, Failed, Rig, Topic

JQ_SUMS = "reduce inputs as $order ({}; .[$order.currency] += $order.amount) | to_entries[]"


def shipments_of(ordered: Topic) -> Topic:
    return Topic(f"{ordered.name}-shipments", ordered.records, writer=(*GENERATOR, "--kind=shipments"))


def alone(rig: Rig, pipeline: Pipeline, lines: int | None = None) -> list[Run]:
    (runs,) = race(rig, [pipeline])
    if lines not in (None, runs[0].lines):
        raise Failed(f"klane printed {runs[0].lines} rows, and not {lines}")
    return runs


def reconciled(rig: Rig, ordered: Topic, on: str) -> list[Run]:
    klane = rig.klane("reconcile", rig.filled(ordered), rig.filled(shipments_of(ordered)), "--on", on)
    # klane exits with 1 when some are missing.
    return alone(rig, [["sh", "-c", '"$@"; test $? = 1', "sh", *klane]], ordered.records // SHIPMENTS_LOST_EVERY)


def sum_by_group(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(ORDERS)
    summing = rig.klane("count", topic, "--group-by", "currency", "--stats", "amount")
    klane, kcat = race(rig, [[summing], [rig.kcat(topic), ["jq", "-nc", JQ_SUMS]]])
    yield versus("Sum by group of 1M", klane, "`| jq`", kcat, times=15)


def reconcile(rig: Rig) -> Iterator[Line]:
    scan = alone(rig, [rig.klane("search", rig.filled(ORDERS), REFUNDS_QUERY)])
    runs = reconciled(rig, ORDERS, "order_id=orderRef")
    scans = median(runs) / median(scan)
    yield Line(
        f"Reconcile of 1M with 1M ({runs[0].lines:,} out)",
        cell(runs),
        f"a field scan: {cell(scan)}",
        f"takes {scans:.2f} scans",
        f"{verdict('3 scans', scans <= 3)}; {fits(peak_bytes(runs), 200)}",
    )


def ten_million(rig: Rig) -> Iterator[Line]:
    def measure(ordered: Topic) -> dict[str, list[Run]]:
        topic = rig.filled(ordered)
        return {
            "Reconcile": reconciled(rig, ordered, "@key=orderRef"),
            "Count by key": alone(rig, [rig.klane("count", topic, "--group-by", "@key")], ordered.records),
            "Latest values": alone(rig, [rig.klane("latest", topic)], ordered.records),
        }

    smaller = measure(ORDERS)
    for task, runs in measure(TEN_MILLION).items():
        growth = median(runs) / median(smaller[task])
        yield Line(
            f"{task} of 10M ({runs[0].lines:,} out)",
            cell(runs),
            f"of 1M: {cell(smaller[task])}",
            f"takes {growth:.1f}× as long",
            f"{verdict('10× as long', growth <= 10)}; {fits(peak_bytes(runs), 500)}",
        )
