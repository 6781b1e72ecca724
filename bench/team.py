"""The row for a team on one server: what its clients cost the cluster, and how fast they are answered."""

import contextlib
import http.client
import itertools
import json
import operator
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

from indexed import apart
from live import PRODUCE
from report import Line, percentiles
from rig import ORDERS, Failed, Rig
from scale_cluster import FETCH, Server, serving
from terminal import Terminal, on_terminal

TOPIC = "bench-state"
CLIENTS, TERMINALS = 100, 10
# The longest of the lanes' periods.
WINDOW_SECONDS = 60
SETTLE_SECONDS = 10
ASK_EVERY_SECONDS = 0.5
TABLES = ("topics", f"topics/{ORDERS.name}", "groups", "brokers", "findings", "lanes")


@contextlib.contextmanager
def publishing(rig: Rig, through: str) -> Iterator[str]:
    """Gives the API's address."""
    flags = ("--listen=127.0.0.1:0", "--no-token", f"--publish={TOPIC}")
    command = rig.klane(through, "--writable", "serve", *flags, "-o", "json")
    with subprocess.Popen(command, env=rig.environment(), stderr=subprocess.PIPE) as server:
        try:
            url = ""
            for message in map(json.loads, server.stderr or []):
                url = message.get("listening", url)
                if message.get("publishing") == "writing":
                    yield urlsplit(url).netloc
                    return
            raise Failed(f"klane serve exited with {server.wait()}")
        finally:
            server.kill()


def get(connection: http.client.HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    answer = connection.getresponse()
    if answer.status != 200:
        raise Failed(f"{path} gave {answer.status}")
    return answer.read()


def client(address: str, seed: int) -> list[float]:
    """Asks for the tables in turn for one window, and gives the seconds that each took."""
    dice, seconds, deadline = random.Random(seed), [], time.monotonic() + WINDOW_SECONDS
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        time.sleep(dice.uniform(0, 2 * ASK_EVERY_SECONDS))
        cluster = quote(json.loads(get(connection, "/api/clusters"))[0]["name"], safe="")
        for table in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.cycle(TABLES)):
            time.sleep(dice.uniform(0, 2 * ASK_EVERY_SECONDS))
            began = time.perf_counter()
            get(connection, f"/api/clusters/{cluster}/{table}")
            seconds.append(time.perf_counter() - began)
    return seconds


def pass_time(terminals: list[Terminal], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.25)
        for terminal in terminals:
            terminal.listen(0.0001)


def requests(relay: Server) -> int:
    """All but those that move records, the shared state's among them."""
    return sum(count for key, count in enumerate(relay.requests_by_key[:]) if key not in (FETCH, PRODUCE))


def team(plain: Rig) -> Iterator[Line]:
    plain.filled(ORDERS)
    with (
        apart(plain) as rig,
        serving(rig.bootstrap) as server,
        serving(rig.bootstrap) as users,
        contextlib.ExitStack() as running,
    ):

        def in_a_window(terminals: list[Terminal]) -> list[int]:
            """The server's requests, the terminals', and those of the terminals' that are about the whole cluster."""
            before = [requests(server), requests(users), users.lane_requests.value]
            pass_time(terminals, WINDOW_SECONDS)
            after = [requests(server), requests(users), users.lane_requests.value]
            return list(map(operator.sub, after, before))

        address = running.enter_context(publishing(rig, f"--broker-map={rig.bootstrap}={server.address}"))
        pass_time([], SETTLE_SECONDS)
        alone, _, _ = in_a_window([])
        attach = rig.klane(f"--broker-map={rig.bootstrap}={users.address}", f"--attach={TOPIC}")
        terminals = [running.enter_context(on_terminal(attach, rig.environment())) for _ in range(TERMINALS)]
        for terminal in terminals:
            terminal.until(r"attached \d")
        pass_time(terminals, SETTLE_SECONDS)
        with ThreadPoolExecutor(CLIENTS) as pool:
            asking = pool.map(client, itertools.repeat(address), range(CLIENTS))
            served, own, own_lanes = in_a_window(terminals)
            seconds = list(itertools.chain.from_iterable(asking))
    title = f"{CLIENTS} API clients and {TERMINALS} attached TUIs"
    yield Line(f"{title}: lane requests a minute", f"{served + own_lanes}, and {alone} with none")
    yield Line(f"{title}: requests a minute for their tail panes", f"{own - own_lanes}, beside fetches")
    yield percentiles(f"{title}: a table ({len(seconds):,} reads)", seconds, 0.005)
