"""Rows for a broker that is 40 ms away, and the text scans beside both peers."""

import contextlib
import dataclasses
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from indexed import apart
from measure import Pipeline, race, run
from orders import DECLINED, key_of
from report import Line, duration, versus
from rig import ORDERS, ROOT, SINGLE, Failed, Rig, Topic, output_of

ROUND_TRIP = 0.040
# From the lab's first port: where each kind of listener is bound, and what it advertises. docs/testing.md lists them.
PLAIN_PORTS, TLS_PORTS = (4, 6), (8, 9)


def peer(rig: Rig, name: str) -> str:
    program = rig.scratch / name
    if not program.exists():
        output_of(["go", "build", "-C", str(ROOT / "bench/peers"), "-o", str(program), f"./{name}"])
    return str(program)


def lab_authority(port: int) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LAB_DIR") or cache / f"kafka-lab/{port}") / "tls/ca.pem"


@contextlib.contextmanager
def far_away(rig: Rig, tls: bool = False) -> Iterator[Rig]:
    """The lab's broker behind a relay, which stands at the address that the broker advertises."""
    port = int(rig.bootstrap.rpartition(":")[2])
    if not (authority := lab_authority(port)).exists():
        raise Failed("the far rows need the lab's broker: leave out -b")
    bound, advertised = (port + step for step in (TLS_PORTS if tls else PLAIN_PORTS))
    relay = [peer(rig, "delay"), str(advertised), str(bound), f"{ROUND_TRIP * 500:.0f}"]
    with subprocess.Popen(relay, stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise Failed(f"the relay cannot listen on port {advertised}")
            yield dataclasses.replace(rig, bootstrap=f"127.0.0.1:{advertised}", authority=authority if tls else None)
        finally:
            process.kill()


def text_scan(rig: Rig, topic: Topic, label: str) -> Iterator[Line]:
    trust = [f"-ca={rig.authority}"] if rig.authority else []
    franz = [peer(rig, "franz-scan"), f"-broker={rig.bootstrap}", f"-topic={topic.name}", f"-records={topic.records}"]
    contenders: list[Pipeline] = [
        [rig.klane("search", topic.name, f'"{DECLINED}"')],
        [rig.kcat(topic.name), ["grep", "-F", DECLINED]],
        [[*franz, f"-text={DECLINED}", *trust]],
    ]
    klane, kcat, franz_go = race(rig, contenders)
    yield versus(f"Text scan of {label}", klane, "kcat `| grep`", kcat)
    yield versus(f"Text scan of {label}", klane, "franz-go", franz_go)


def text_scans(rig: Rig, where: str) -> Iterator[Line]:
    for topic in (ORDERS, SINGLE):
        yield from text_scan(rig, topic, f"1M in {topic.partitions} partition{'s' * (topic.partitions > 1)}, {where}")


def near(rig: Rig) -> Iterator[Line]:
    rig.filled(ORDERS)
    rig.filled(SINGLE)
    yield from text_scans(rig, "near")


def far(rig: Rig) -> Iterator[Line]:
    rig.filled(ORDERS)
    rig.filled(SINGLE)
    for tls in (False, True):
        with far_away(rig, tls) as distant:
            yield from text_scans(distant, "40 ms away over TLS" if tls else "40 ms away")


def round_trips(rig: Rig) -> Iterator[Line]:
    """What the distance adds to a whole process, in round trips."""
    topic, rig = rig.filled(ORDERS), apart(rig)
    commands = {
        "`get`": ["get", topic, "3", "40000"],
        "the newest page": ["read", topic],
        "an indexed look-up": ["search", topic, f"@key={key_of(ORDERS.records // 3).decode()}"],
        "1,000 indexed hits": ["search", topic, f'"{DECLINED}"'],
    }
    try:
        run(rig, [rig.klane("index", "sync", topic)])
        with far_away(rig) as distant:
            summary = subprocess.run(
                distant.klane(*commands["1,000 indexed hits"]), env=rig.environment(), capture_output=True
            ).stderr
            if json.loads(summary.splitlines()[-1]).get("scanned") != 0:
                raise Failed(f"the index did not answer: {summary[-400:]!r}")
            for label, command in commands.items():
                runs = race(rig, [[rig.klane(*command)], [distant.klane(*command)]])
                close, away = (statistics.median(one.seconds for one in each) for each in runs)
                trips = f"{(away - close) / ROUND_TRIP:.1f} more: {duration(close)} near, {duration(away)} far"
                yield Line(f"Round trips of {label}", f"{away / ROUND_TRIP:.1f} in all; {trips}")
    finally:
        shutil.rmtree(rig.scratch)
