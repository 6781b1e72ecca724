"""Rows for the TUI on a quiet cluster."""

import time
from collections.abc import Iterator

from report import Line, megabytes, spread, verdict
from rig import ORDERS, Rig
from terminal import on_terminal

RECORD_PATTERN = r"ord-\d{4}"
SETTLE_SECONDS, IDLE_SECONDS = 10, 20


def start_ups(rig: Rig) -> tuple[list[float], int]:
    """The seconds from the start of the process to the first page of orders, and the peak memory."""
    command = rig.klane("-t", ORDERS.name)
    seconds, peak = [], 0
    for _ in range(1 + rig.runs):
        began = time.perf_counter()
        with on_terminal(command, rig.environment()) as terminal:
            seconds.append(terminal.until(RECORD_PATTERN) - began)
            peak = max(peak, terminal.peak_bytes())
    return seconds[1:], peak


def first_page(rig: Rig) -> Iterator[Line]:
    rig.filled(ORDERS)
    seconds, peak = start_ups(rig)
    yield Line("TUI: start to first page", f"{spread(seconds)}, {megabytes(peak)}")


def idle(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(ORDERS)
    with on_terminal(rig.klane(), rig.environment()) as terminal:
        terminal.until(topic)
        terminal.listen(SETTLE_SECONDS)
        output = sum(len(chunk) for _, chunk in terminal.listen(IDLE_SECONDS)) / IDLE_SECONDS
    yield Line("TUI: output while idle", f"{output:.0f} B/s", target=verdict("500 B/s", output <= 500))
