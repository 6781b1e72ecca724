"""Rows for `explain` and `shape`."""

from collections.abc import Iterator

from measure import in_turns, peak_bytes
from report import Line, cell, fits, versus
from rig import ORDERS, TEN_MILLION, Failed, Rig

# An order's amount follows from its items' prices and quantities, so there is something to find.
LARGE = "amount>=1500"
# The peer only prints the side and five fields of each record. Counting and ranking them would cost it more.
SIDES = "[.amount >= 1500, .status, .currency, .channel, .shipping.city, .items[0].price]"
# The peer only prints the types of the top level's fields.
TYPES = "map_values(type)"


def beside_jq(rig: Rig, task: str, arguments: list[str], program: str) -> Line:
    topic = rig.filled(ORDERS)
    ours = [rig.klane(arguments[0], topic, *arguments[1:])]
    klane, kcat = in_turns(rig, [ours, rig.jq(topic, program)])
    if not klane[0].lines or kcat[0].lines != ORDERS.records:
        raise Failed(f"klane printed {klane[0].lines} lines, and jq {kcat[0].lines} for {ORDERS.records} records")
    return versus(task, klane, "`| jq`", kcat, times=4)


def explain(rig: Rig) -> Iterator[Line]:
    yield beside_jq(rig, "`explain` of 1M", ["explain", LARGE], SIDES)


def fields(rig: Rig) -> Iterator[Line]:
    yield beside_jq(rig, "`shape` of 1M", ["shape"], TYPES)


def ten_million(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(TEN_MILLION)
    commands = {"explain": rig.klane("explain", topic, LARGE), "shape": rig.klane("shape", topic)}
    for name, runs in zip(commands, in_turns(rig, [[command] for command in commands.values()]), strict=True):
        yield Line(f"`{name}` of 10M ({runs[0].lines:,} out)", cell(runs), target=fits(peak_bytes(runs), 500))
