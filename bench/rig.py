"""What every row needs: the contenders' command lines and the topics that they read."""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import orders

ROOT = Path(__file__).resolve().parent.parent
KCAT_FETCHES = ("fetch.wait.max.ms=10", "max.partition.fetch.bytes=16000000")
KCAT_TUNING = (*KCAT_FETCHES, "queued.min.messages=10000000", "queued.max.messages.kbytes=2097151")
# For a topic that is larger than the machine's memory.
KCAT_BOUNDED = (*KCAT_FETCHES, "queued.min.messages=2000000", "queued.max.messages.kbytes=1048576")
LEADER_SECONDS = 60

Command = list[str]


class Failed(Exception):
    """A measurement could not be made, or would mislead."""


@dataclass(frozen=True)
class Topic:
    name: str
    records: int
    partitions: int = orders.PARTITIONS
    writer: tuple[str, ...] = orders.GENERATOR


ORDERS = Topic("orders", 1_000_000)
SINGLE = Topic("orders-1p", 1_000_000, partitions=1)
WIDE = Topic("orders-500p", 1_000_000, partitions=500)
TEN_MILLION = Topic("orders-ten-million", 10_000_000)
HUNDRED_MILLION = Topic("orders-hundred-million", 100_000_000)


def python_program(name: str) -> tuple[str, ...]:
    return (sys.executable, "-B", str(ROOT / "bench" / name))


def lab_folder(port: int) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LAB_DIR") or cache / f"kafka-lab/{port}")


def output_of(command: Command) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    except OSError as error:
        raise Failed(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        raise Failed(f"`{shlex.join(command)}` exited with {done.returncode}")
    return done.stdout


@dataclass(frozen=True)
class Rig:
    binary: str
    bootstrap: str
    runs: int
    scratch: Path
    authority: Path | None = None

    def port(self) -> int:
        return int(self.bootstrap.rpartition(":")[2])

    def security(self) -> Command:
        return ["-Xsecurity.protocol=ssl", f"-Xssl.ca.location={self.authority}"] if self.authority else []

    def environment(self) -> dict[str, str]:
        """Keeps the user's settings, history and indexes out of the measurements."""
        private = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
        common = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        return common | dict.fromkeys(private, str(self.scratch))

    def klane(self, *arguments: str) -> Command:
        return [self.binary, "-b", self.bootstrap, *self.security(), *arguments]

    def kcat(self, topic: str, *arguments: str, settings: tuple[str, ...] = KCAT_TUNING) -> Command:
        tuning = [f"-X{setting}" for setting in settings]
        return ["kcat", "-C", "-e", "-q", "-b", self.bootstrap, "-t", topic, *self.security(), *tuning, *arguments]

    def jq(self, topic: str, program: str) -> list[Command]:
        return [self.kcat(topic), ["jq", "-c", program]]

    def written_to(self, topic: str) -> int | None:
        """The sum of a topic's end offsets, or None if there is no such topic."""
        kcat = ["kcat", "-b", self.bootstrap]
        # Asking for this topic alone could create it.
        listed = {one["topic"]: one["partitions"] for one in json.loads(output_of([*kcat, "-L", "-J"]))["topics"]}
        if topic not in listed:
            return None
        query = [*kcat, "-Q", *(f"-t{topic}:{index}:-1" for index in range(len(listed[topic])))]
        # A broker that has just started answers a moment before it leads its partitions.
        deadline = time.monotonic() + LEADER_SECONDS
        while (ends := subprocess.run(query, capture_output=True, text=True)).returncode:
            if time.monotonic() > deadline:
                raise Failed(f"cannot read the end offsets of {topic}: {ends.stderr.strip()}")
            time.sleep(0.2)
        return sum(int(line.split()[-1]) for line in ends.stdout.splitlines())

    def filled(self, topic: Topic) -> str:
        """Fills the topic if it is missing, and returns its name."""
        if self.written_to(topic.name) is None:
            print(f"Filling {topic.name} with {topic.records:,} records", file=sys.stderr)
            orders.create_topic(self.bootstrap, topic.name, {"retention.ms": "-1"}, topic.partitions)
            flags = [f"--broker={self.bootstrap}", f"--topic={topic.name}", f"--records={topic.records}"]
            output_of([*topic.writer, *flags])
        if (held := self.written_to(topic.name)) != topic.records:
            raise Failed(f"{topic.name} has {held} records, not {topic.records}. Delete it, or run `lab/kafka wipe`.")
        return topic.name
