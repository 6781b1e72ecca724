"""A simulated cluster, too large to run for real, and a relay to a real one. Both count the requests that they get."""

import asyncio
import contextlib
import functools
import multiprocessing
import socket
import struct
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import NamedTuple

BROKERS, TOPICS, PARTITIONS, REPLICAS, GROUPS = 6, 10_000, 10, 3, 10_000
DELAY_SECONDS = 0.05
RECORDS, COMMITTED = 7, 2
CONFIGS_PER_RESOURCE = 36

FETCH, LIST_OFFSETS, METADATA, OFFSET_FETCH, LIST_GROUPS, API_VERSIONS = 1, 2, 3, 9, 16, 18
ACLS, CONFIGS, LOG_DIRS, QUOTAS, USERS = 29, 32, 35, 48, 50
# librdkafka reads today's records only from a broker that offers Produce (0) in version 3.
VERSIONS = {0: 3, FETCH: 4, LIST_OFFSETS: 2, METADATA: 4, OFFSET_FETCH: 8, LIST_GROUPS: 4, API_VERSIONS: 3}
VERSIONS |= {ACLS: 1, CONFIGS: 1, LOG_DIRS: 1, QUOTAS: 0, USERS: 0}
# A larger request is about all partitions or all groups; a smaller one is about the few on the screen.
SWEEP_BYTES = {LIST_OFFSETS: 20_000, OFFSET_FETCH: 4_000}


def topic_name(number: int) -> str:
    return f"topic-{number:05}"


def group_name(number: int) -> str:
    return f"reader-{number:05}"


def pack(layout: str, *values: int) -> bytes:
    return struct.pack(f">{layout}", *values)


def text(words: str) -> bytes:
    return pack("h", len(words)) + words.encode()


def array(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return pack("i", len(listed)) + b"".join(listed)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def compact_text(words: str) -> bytes:
    return varint(len(words) + 1) + words.encode()


def compact_array(structs: Iterable[bytes]) -> bytes:
    listed = [one + b"\0" for one in structs]
    return varint(len(listed) + 1) + b"".join(listed)


class Fields:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), signed=True)

    def text(self) -> str:
        return self.take(max(self.number(2), 0)).decode()

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | self.varint() << 7

    def per_partition(self, answer: Callable[[], bytes]) -> bytes:
        """Reads a list of topics with their partitions, and writes the one that answers it."""
        return array(
            text(self.text()) + array(self.take(4) + answer() for _ in range(self.number(4)))
            for _ in range(self.number(4))
        )


def replicas(topic: int, partition: int) -> list[int]:
    return [(topic + partition + rank) % BROKERS + 1 for rank in range(REPLICAS)]


@functools.cache
def metadata(ports: tuple[int, ...], body: bytes) -> bytes:
    def partition(topic: int, index: int) -> bytes:
        placed = replicas(topic, index)
        return pack("hii", 0, index, placed[0]) + array(pack("i", broker) for broker in placed) * 2

    asked = Fields(body)
    count = asked.number(4)
    wanted = range(TOPICS) if count < 0 else [int(asked.text()[-5:]) for _ in range(count)]
    brokers = (pack("i", at + 1) + text("127.0.0.1") + pack("ih", port, -1) for at, port in enumerate(ports))
    topics = (
        pack("h", 0) + text(topic_name(topic)) + b"\0" + array(partition(topic, at) for at in range(PARTITIONS))
        for topic in wanted
    )
    return pack("i", 0) + array(brokers) + text("simulated") + pack("i", 1) + array(topics)


def fetched(asked: Fields) -> bytes:
    offset, _most_bytes = asked.number(8), asked.number(4)
    records = b"".join(bytes([14, 0, 0, 2 * delta, 1, 2]) + b"v\0" for delta in range(RECORDS))
    batch = pack("ibihiqqqhii", 0, 2, 0, 0, RECORDS - 1, 0, 0, -1, -1, -1, RECORDS) + records
    log = pack("qi", 0, len(batch)) + batch if offset < RECORDS else b""
    return pack("hqqii", 0, RECORDS, RECORDS, 0, len(log)) + log


def commits(asked: Fields) -> bytes:
    name = asked.take(asked.varint() - 1).decode()
    asked.take(2)
    partitions = compact_array(pack("iqibh", at, COMMITTED, -1, 1, 0) for at in range(PARTITIONS))
    return compact_text(name) + compact_array([compact_text(topic_name(int(name[-5:]))) + partitions]) + pack("h", 0)


def configs(asked: Fields) -> bytes:
    resource, _all_keys = asked.take(1) + text(asked.text()), asked.number(4)
    return pack("hh", 0, -1) + resource + config_entries()


@functools.cache
def config_entries() -> bytes:
    names = (f"simulated.setting.{number}.ms" for number in range(CONFIGS_PER_RESOURCE))
    return array(text(name) + text("604800000") + pack("bbbi", 0, 5, 0, 0) for name in names)


def log_dirs(broker: int) -> bytes:
    def logs(topic: int) -> bytes:
        held = (at for at in range(PARTITIONS) if broker in replicas(topic, at))
        return text(topic_name(topic)) + array(pack("iqqb", at, 4096, 0, 0) for at in held)

    return array([pack("h", 0) + text("/data") + array(map(logs, range(TOPICS)))])


@functools.cache
def reply(broker: int, key: int, version: int, body: bytes) -> bytes:
    """All that follows the correlation id. It is cached so that the simulation takes little from what it measures."""
    asked, no_throttle = Fields(body), pack("i", 0)
    if key == API_VERSIONS:
        offers = [pack("hhh", api, 0 if api == key else only, only) for api, only in VERSIONS.items()]
        return pack("h", 0) + (
            compact_array(offers) + no_throttle + b"\0" if version > 2 else array(offers) + no_throttle
        )
    if key == LIST_OFFSETS:
        asked.take(5)
        return no_throttle + asked.per_partition(lambda: pack("hqq", 0, -1, RECORDS if asked.number(8) == -1 else 0))
    if key == FETCH:
        asked.take(17)
        return no_throttle + asked.per_partition(lambda: fetched(asked))
    if key == LIST_GROUPS:
        names = map(group_name, range(broker - 1, GROUPS, BROKERS))
        groups = compact_array(compact_text(name) + compact_text("consumer") + compact_text("Empty") for name in names)
        return b"\0" + no_throttle + pack("h", 0) + groups + b"\0"
    if key == OFFSET_FETCH:
        asked.take(1)
        return b"\0" + no_throttle + compact_array(commits(asked) for _ in range(asked.varint() - 1)) + b"\0"
    if key == CONFIGS:
        return no_throttle + array(configs(asked) for _ in range(asked.number(4)))
    if key == LOG_DIRS:
        return no_throttle + log_dirs(broker)
    if key == USERS:
        return b"\0" + no_throttle + pack("hb", 0, 0) + compact_array([]) + b"\0"
    return no_throttle + pack("hh", 0, -1) + array([])


class Request(NamedTuple):
    key: int
    version: int
    correlation: bytes
    body: bytes

    def is_a_lane_s(self) -> bool:
        """Whether it is about the whole cluster, and not about the topic or the groups being looked at."""
        if self.key == METADATA:
            # A null list of topics, in the flexible encoding and in the old one.
            return self.body.startswith(b"\0\0" if self.version >= 9 else pack("i", -1))
        return self.key not in (FETCH, API_VERSIONS) and len(self.body) >= SWEEP_BYTES.get(self.key, 0)


async def read_frame(stream: asyncio.StreamReader) -> bytes:
    length = await stream.readexactly(4)
    return length + await stream.readexactly(int.from_bytes(length))


class Server:
    """Listens on loopback, in a process of its own. With `upstream` it relays to that broker."""

    def __init__(self, upstream: str | None) -> None:
        self.upstream = upstream
        self.listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(1 if upstream else BROKERS)]
        self.ports = tuple(listener.getsockname()[1] for listener in self.listeners)
        self.address = f"127.0.0.1:{self.ports[0]}"
        self.lane_requests = multiprocessing.Value("q", 0)
        self.requests_by_key = multiprocessing.Array("q", 128)
        # asyncio holds tasks weakly, and would collect one that waits on the relayed broker.
        self.conversations: set[object] = set()

    async def simulate(self, broker: int, request: Request) -> bytes:
        await asyncio.sleep(DELAY_SECONDS + (Fields(request.body[4:]).number(4) / 1000 if request.key == FETCH else 0))
        if request.key == METADATA:
            body = metadata(self.ports, request.body)
        else:
            body = reply(broker, request.key, request.version, request.body)
        return pack("i", len(body) + 4) + request.correlation + body

    async def converse(self, broker: int, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self.conversations.add(asyncio.current_task())
        with contextlib.ExitStack() as closing, contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            closing.callback(client.close)
            if self.upstream:
                host, port = self.upstream.rsplit(":", 1)
                replies, upstream = await asyncio.open_connection(host, port)
                closing.callback(upstream.close)
            while True:
                frame = Fields(await read_frame(requests))
                _length, key, version, correlation = frame.take(4), frame.number(2), frame.number(2), frame.take(4)
                frame.text()
                request = Request(key, version, correlation, frame.data[frame.at :])
                self.lane_requests.value += request.is_a_lane_s()
                self.requests_by_key[key] += 1
                answer: Awaitable[bytes]
                if self.upstream:
                    upstream.write(frame.data)
                    answer = read_frame(replies)
                else:
                    answer = self.simulate(broker, request)
                client.write(await answer)

    async def serve(self) -> None:
        servers = [
            await asyncio.start_server(functools.partial(self.converse, at + 1), sock=listener)
            for at, listener in enumerate(self.listeners)
        ]
        await asyncio.gather(*(server.serve_forever() for server in servers))


@contextlib.contextmanager
def serving(upstream: str | None = None) -> Iterator[Server]:
    server = Server(upstream)
    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(server.serve()), daemon=True)
    process.start()
    try:
        yield server
    finally:
        process.kill()
        process.join()
        for listener in server.listeners:
            listener.close()
