"""Rows for the TUI on a quiet cluster."""

import time
from collections.abc import Iterator

from report import Line, megabytes, spread
from rig import ORDERS, Rig
from terminal import on_terminal

RECORD_PATTERN = r"ord-\d{4}"
SETTLE_SECONDS, IDLE_SECONDS = 10, 20


def first_page(rig: Rig) -> Iterator[Line]:
    command = rig.klane("-t", rig.filled(ORDERS))
    seconds, peak = [], 0
    for _ in range(1 + rig.runs):
        began = time.perf_counter()
        with on_terminal(command, rig.environment()) as terminal:
            seconds.append(terminal.until(RECORD_PATTERN) - began)
            peak = max(peak, terminal.peak_bytes())
    yield Line("TUI: start to first page", f"{spread(seconds[1:])}, {megabytes(peak)}")


def idle(rig: Rig) -> Iterator[Line]:
    topic = rig.filled(ORDERS)
    with on_terminal(rig.klane(), rig.environment()) as terminal:
        terminal.until(topic)
        terminal.listen(SETTLE_SECONDS)
        output = sum(len(chunk) for _, chunk in terminal.listen(IDLE_SECONDS))
    yield Line("TUI: output while idle", f"{output / IDLE_SECONDS:.0f} B/s")
