"""Rows for the headless commands."""

from collections.abc import Iterator

from measure import Pipeline, race, run, time_to_stop
from network import text_scan
from orders import NEEDLE, REFUNDS_JQ, REFUNDS_QUERY
from report import Line, spread, versus
from rig import KCAT_TUNING, ORDERS, TEN_MILLION, WIDE, Rig, Topic

PAGE = 50


def field_scan(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(ORDERS)
    klane, kcat = race(rig, [[rig.klane("search", topic, REFUNDS_QUERY)], rig.jq(topic, REFUNDS_JQ)])
    yield versus("Field scan of 1M", klane, "`| jq`", kcat, times=25)


def export(rig: Rig, orders: Topic = ORDERS, label: str = "1M") -> Iterator[Line]:
    topic = rig.filled(orders)
    klane, kcat = race(rig, [[rig.klane("export", topic)], [rig.kcat(topic, "-J")]])
    yield versus(f"Export of {label} as JSON", klane, "`-J`", kcat, times=5 if orders == ORDERS else None)


def newest_page(rig: Rig, orders: Topic = ORDERS, label: str = "1M") -> Iterator[Line]:
    topic = rig.filled(orders)

    def kcat(settings: tuple[str, ...]) -> Pipeline:
        # Any one partition could hold the whole page.
        ends = rig.kcat(topic, f"-o-{PAGE}", r"-f%T %k %s\n", settings=settings)
        return [ends, ["sort", "-n"], ["tail", f"-n{PAGE}"]]

    klane, default, tuned = race(rig, [[rig.klane("read", topic, "-n", str(PAGE))], kcat(()), kcat(KCAT_TUNING)])
    yield versus(f"Newest page of {label}", klane, "defaults", default, times=10 if orders == ORDERS else None)
    yield versus(f"Newest page of {label}", klane, "tuned", tuned)


def far_hit(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(TEN_MILLION)
    searches = [[rig.klane("search", topic, f'"{NEEDLE}"')], [rig.kcat(topic), ["grep", "-F", NEEDLE]]]
    # A first scan from disk would be slow enough to count as the measurement.
    run(rig, searches[0])
    klane, kcat = race(rig, searches)
    yield versus("Text scan of 10M", klane, "`| grep`", kcat)
    midway = min(one.seconds for one in klane) / 3
    stops = [time_to_stop(rig, searches[0][0], midway) for _ in range(rig.runs)]
    yield Line("SIGINT to exit, during that scan", spread(stops))


def ten_million(rig: Rig) -> Iterator[Line]:
    yield from far_hit(rig)
    yield from newest_page(rig, TEN_MILLION, "10M")


def many_partitions(rig: Rig) -> Iterator[Line]:
    rig.filled(WIDE)
    for row in (text_scan, export, newest_page):
        yield from row(rig, WIDE, "1M in 500 partitions")
