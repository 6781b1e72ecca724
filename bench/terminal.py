"""A program on a pseudo-terminal, and the screen that a user would see."""

import contextlib
import fcntl
import os
import re
import select
import subprocess
import termios
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyte

from rig import Command, Failed

ROWS, COLUMNS = 40, 140
PATIENCE_SECONDS = 15
LISTEN_SECONDS = 0.1
# A program that asks for the cursor's place or the terminal's kind waits for the answer.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Link(NamedTuple):
    """As SSH is: it takes whatever is written at once, and queues what it cannot yet carry."""

    bytes_per_second: int
    round_trip_seconds: float


class Terminal:
    def __init__(self, device: int, process: subprocess.Popen[bytes], link: Link | None) -> None:
        self.device = device
        self.process = process
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.emulator = pyte.ByteStream(self.screen)
        self.bytes_received = 0
        self.link = link
        self.link_free_at = 0.0

    def press(self, key: bytes) -> float:
        """Returns when the key was sent."""
        sent = time.perf_counter()
        os.write(self.device, key)
        return sent

    def lines(self) -> list[str]:
        """pyte's own `display` fails where half of a wide character has been overwritten."""
        rows = (self.screen.buffer[row] for row in range(self.screen.lines))
        return ["".join(row[column].data for column in range(self.screen.columns)) for row in rows]

    def shows(self, pattern: str) -> bool:
        return any(re.search(pattern, line) for line in self.lines())

    def watch(self, seconds: float) -> None:
        for _, chunk in self.listen(seconds):
            self.emulator.feed(chunk)

    def until(self, pattern: str, *, shown: bool = True) -> float:
        """Returns when the bytes arrived that made the pattern appear, or vanish."""
        deadline = time.perf_counter() + PATIENCE_SECONDS
        while time.perf_counter() < deadline:
            changed = None
            # Emulating is slow, so it waits until the arrival times have been taken.
            for arrived, chunk in self.listen(LISTEN_SECONDS):
                self.emulator.feed(chunk)
                if changed is None and self.shows(pattern) == shown:
                    changed = arrived
            if changed is not None:
                return changed
        raise Failed(f"`{pattern}` did not {'appear' if shown else 'vanish'} within {PATIENCE_SECONDS} s")

    def listen(self, seconds: float) -> list[tuple[float, bytes]]:
        chunks = []
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0 and select.select([self.device], [], [], left)[0]:
            try:
                chunk = os.read(self.device, 1 << 16)
            except OSError:
                raise Failed(f"the TUI exited with {self.process.wait()}") from None
            chunks.append((self.arrival(len(chunk)), chunk))
            self.bytes_received += len(chunk)
            for question, answer in ANSWERS.items():
                if question in chunk:
                    os.write(self.device, answer)
        return chunks

    def arrival(self, size: int) -> float:
        """When bytes that were written just now reach the user. A key's way there is counted on their way back."""
        if not self.link:
            return time.perf_counter()
        self.link_free_at = max(self.link_free_at, time.perf_counter()) + size / self.link.bytes_per_second
        return self.link_free_at + self.link.round_trip_seconds

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


@contextlib.contextmanager
def on_terminal(command: Command, environment: dict[str, str], link: Link | None = None) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    process = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=environment,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    try:
        yield Terminal(ours, process, link)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
