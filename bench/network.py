"""Rows for a broker that is 40 ms away, and the text scans beside both peers."""

import contextlib
import dataclasses
import statistics
import subprocess
from collections.abc import Iterator

from indexed import apart, scanned
from interactive import start_ups
from measure import Pipeline, median, race, run
from orders import DECLINED, key_of
from report import Line, duration, verdict, versus
from rig import ORDERS, ROOT, SINGLE, Failed, Rig, Topic, lab_folder, output_of

ROUND_TRIP = 0.040
# From the lab's first port: where each kind of listener is bound, and what it advertises. docs/testing.md lists them.
PLAIN_PORTS, TLS_PORTS = (4, 6), (8, 9)


def peer(rig: Rig, name: str) -> str:
    program = rig.scratch / name
    if not program.exists():
        output_of(["go", "build", "-C", str(ROOT / "bench/peers"), "-o", str(program), f"./{name}"])
    return str(program)


@contextlib.contextmanager
def far_away(rig: Rig, tls: bool = False) -> Iterator[Rig]:
    """The lab's broker behind a relay, which stands at the address that the broker advertises."""
    if not (authority := lab_folder(rig.port()) / "tls/ca.pem").exists():
        raise Failed("the far rows need the lab's broker: leave out -b")
    bound, advertised = (rig.port() + step for step in (TLS_PORTS if tls else PLAIN_PORTS))
    relay = [peer(rig, "delay"), str(advertised), str(bound), f"{ROUND_TRIP * 500:.0f}"]
    with subprocess.Popen(relay, stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise Failed(f"the relay cannot listen on port {advertised}")
            yield dataclasses.replace(rig, bootstrap=f"127.0.0.1:{advertised}", authority=authority if tls else None)
        finally:
            process.kill()


def text_scan(rig: Rig, topic: Topic, label: str, times: tuple[float, float] | None = None) -> Iterator[Line]:
    """The targets are beside kcat and beside franz-go."""
    trust = [f"-ca={rig.authority}"] if rig.authority else []
    franz = [peer(rig, "franz-scan"), f"-broker={rig.bootstrap}", f"-topic={topic.name}", f"-records={topic.records}"]
    contenders: list[Pipeline] = [
        [rig.klane("search", topic.name, f'"{DECLINED}"')],
        [rig.kcat(topic.name), ["grep", "-F", DECLINED]],
        [[*franz, f"-text={DECLINED}", *trust]],
    ]
    klane, kcat, franz_go = race(rig, contenders)
    yield versus(f"Text scan of {label}", klane, "kcat `| grep`", kcat, times[0] if times else None)
    yield versus(f"Text scan of {label}", klane, "franz-go", franz_go, times[1] if times else None)


def text_scans(rig: Rig, where: str, times: tuple[float, float]) -> Iterator[Line]:
    for topic in (ORDERS, SINGLE):
        label = f"1M in {topic.partitions} partition{'s' * (topic.partitions > 1)}, {where}"
        yield from text_scan(rig, topic, label, times)


def near(rig: Rig) -> Iterator[Line]:
    rig.filled(ORDERS)
    rig.filled(SINGLE)
    yield from text_scans(rig, "near", (3, 1))


def far(rig: Rig) -> Iterator[Line]:
    rig.filled(ORDERS)
    rig.filled(SINGLE)
    for tls in (False, True):
        with far_away(rig, tls) as distant:
            yield from text_scans(distant, "40 ms away over TLS" if tls else "40 ms away", (1.5, 1.5))


def trips(label: str, close: float, away: float, most: int) -> Line:
    added = f"{(away - close) / ROUND_TRIP:.1f} more: {duration(close)} near, {duration(away)} far"
    total = away / ROUND_TRIP
    return Line(f"Round trips of {label}", f"{total:.1f} in all; {added}", target=verdict(str(most), total <= most))


def round_trips(plain: Rig) -> Iterator[Line]:
    """A whole process's time in round trips, and how many of those the distance adds."""
    topic = plain.filled(ORDERS)
    hits = ["search", topic, f'"{DECLINED}"']
    commands = {
        "`get`": (["get", topic, "3", "40000"], 4),
        "the newest page": (["read", topic], 5),
        "an indexed look-up": (["search", topic, f"@key={key_of(ORDERS.records // 3)}"], 5),
        "1,000 indexed hits": (hits, 15),
    }
    with apart(plain) as rig, far_away(rig) as distant:
        close, away = (statistics.median(start_ups(each)[0]) for each in (rig, distant))
        yield trips("the TUI's start to its first page", close, away, 6)
        run(rig, [rig.klane("index", "sync", topic)])
        if read := scanned(distant, *hits):
            raise Failed(f"the index did not answer: {read:,} records were scanned")
        for label, (command, most) in commands.items():
            close, away = map(median, race(rig, [[rig.klane(*command)], [distant.klane(*command)]]))
            yield trips(label, close, away, most)
