"""Rows for traces, histograms and top values."""

import random
import shutil
import sys
from collections.abc import Iterator

import orders
from indexed import apart
from measure import race, run
from report import Line, versus
from rig import ORDERS, Failed, Rig

HOPS = 10
RECORDS_PER_HOP = 100_000
BAR_MINUTES = 5


def hop(number: int) -> Iterator[orders.Event]:
    """Every order passes through every topic, a little later each time and with other contents."""
    dice = random.Random(number)
    events = (orders.order(order, dice) for order in range(RECORDS_PER_HOP))
    return (event._replace(timestamp=event.timestamp + number * 35) for event in events)


def filled_hops(rig: Rig) -> list[str]:
    names = [f"hop-{number}" for number in range(HOPS)]
    for number, name in enumerate(names):
        if rig.written_to(name) is None:
            print(f"Filling {name} with {RECORDS_PER_HOP:,} records", file=sys.stderr)
            orders.fill(rig.bootstrap, name, hop(number))
        if (held := rig.written_to(name)) != RECORDS_PER_HOP:
            raise Failed(f"{name} has {held} records, not {RECORDS_PER_HOP}. Delete it, or run `lab/kafka wipe`.")
    return names


def ten_topics(rig: Rig) -> Iterator[Line]:
    names = filled_hops(rig)
    rig = apart(rig)
    try:
        run(rig, [rig.klane("index", "sync", ",".join(names))])
        key = orders.key_of(RECORDS_PER_HOP // 3).decode()
        # One kcat reads one topic. Each prints the key, the headers and the value, since the id may be in any.
        each = ["sh", "-c", f'for topic in {" ".join(names)}; do "$@" -t "$topic"; done', "sh"]
        reader = [word for word in rig.kcat("", r"-f%k %h %s\n") if word not in ("-t", "")]
        klane, kcat = race(rig, [[rig.klane("trace", key)], [[*each, *reader], ["grep", "-Fw", key]]])
        yield versus("Trace over ten indexed topics, 1M in all", klane, "ten times `| grep`", kcat)
    finally:
        shutil.rmtree(rig.scratch)


def counts(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(ORDERS)
    rig = apart(rig)
    try:
        run(rig, [rig.klane("index", "sync", topic)])
        by_time = f"{{ bars[int($1 / {BAR_MINUTES * 60_000})]++ }} END {{ for (bar in bars) print bar, bars[bar] }}"
        histogram = rig.klane("histogram", topic, "--step", f"{BAR_MINUTES}m")
        klane, kcat = race(rig, [[histogram], [rig.kcat(topic, r"-f%T\n"), ["awk", by_time]]])
        yield versus("Histogram of 1M indexed", klane, "`| awk`", kcat)
        for field, most in (("status", 5), ("customer.id", 10)):
            top = rig.klane("count", topic, "--group-by", field, "-n", str(most))
            counting = [["jq", "-r", f".{field}"], ["sort"], ["uniq", "-c"], ["sort", "-n"], ["tail", f"-n{most}"]]
            klane, kcat = race(rig, [[top], [rig.kcat(topic), *counting]])
            yield versus(f"Top values of `{field}` in 1M indexed", klane, "`| jq | sort | uniq -c`", kcat)
    finally:
        shutil.rmtree(rig.scratch)
