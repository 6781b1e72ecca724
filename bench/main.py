"""Measures klane beside kcat and franz-go, and prints a Markdown table. Set KLANE_BIN to skip the release build."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import encoded
import explain_rows
import headless
import indexed
import interactive
import network
import report
import scale
import sets
import tails
import team
import tracing_rows
from rig import ROOT, Failed, Rig, output_of

ROWS: dict[str, Callable[[Rig], Iterator[report.Line]]] = {
    "text": network.near,
    "far": network.far,
    "trips": network.round_trips,
    "field": headless.field_scan,
    "encoded": encoded.field_scans,
    "export": headless.export,
    "page": headless.newest_page,
    "tui": interactive.first_page,
    "idle": interactive.idle,
    "follow": tails.follow,
    "flood": tails.flood,
    "slow": tails.slow_link,
    "filter": tails.filtered,
    "ten": headless.ten_million,
    "wide": headless.many_partitions,
    "index": indexed.million,
    "index10": indexed.ten_million,
    "index100": indexed.hundred_million,
    "index500": indexed.many_partitions,
    "trace": tracing_rows.ten_topics,
    "counts": tracing_rows.counts,
    "explain": explain_rows.explain,
    "fields": explain_rows.fields,
    "explain10": explain_rows.ten_million,
    "sum": sets.sum_by_group,
    "reconcile": sets.reconcile,
    "sets10": sets.ten_million,
    "scale": scale.real,
    "simulated": scale.simulated,
    "team": team.team,
    "soak": tails.soak,
}
ONLY_BY_NAME = ("index100", "soak")


def klane_binary() -> str:
    if given := os.environ.get("KLANE_BIN"):
        if found := shutil.which(given):
            return found
        raise Failed(f"KLANE_BIN is {given}, which is not a program. Correct it, or unset it to build klane.")
    build = ["cargo", "build", "--release", "--locked", "--bin=klane", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output_of([*build, f"--manifest-path={ROOT / 'Cargo.toml'}"]).splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


@contextlib.contextmanager
def cluster(bootstrap: str | None) -> Iterator[str]:
    """The given cluster, or else the lab, which is left as it was found: running or stopped."""
    if bootstrap:
        yield bootstrap
        return
    lab = str(ROOT / "lab/kafka")
    # With its quick compiler alone, the broker would be what limits every reader, above all over TLS.
    os.environ.setdefault("LAB_JIT_LEVEL", "4")
    was_running = subprocess.run([lab, "status"], stdout=subprocess.DEVNULL).returncode == 0
    try:
        yield output_of([lab, "up", "1"]).strip()
    finally:
        if not was_running:
            output_of([lab, "down"])


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    choices = f"any of {', '.join(ROWS)} (default: all but {' and '.join(ONLY_BY_NAME)})"
    parser.add_argument("rows", nargs="*", metavar="ROW", help=choices)
    parser.add_argument("-b", "--bootstrap", help="a scratch cluster to create topics on (default: lab/kafka)")
    parser.add_argument("--runs", type=int, default=5, help="the most measured runs of each contender (default 5)")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def main() -> int:
    args = arguments()
    if missing := [tool for tool in ("kcat", "jq", "time", "go") if not shutil.which(tool)]:
        raise Failed(f"Install these first: {' '.join(missing)}")
    klane = klane_binary()
    failed = False
    with cluster(args.bootstrap) as bootstrap, tempfile.TemporaryDirectory(prefix="klane-bench.") as scratch:
        rig = Rig(klane, bootstrap, args.runs, Path(scratch))
        print(report.heading(rig), flush=True)
        for name in args.rows or [row for row in ROWS if row not in ONLY_BY_NAME]:
            began = time.monotonic()
            try:
                for line in ROWS[name](rig):
                    print(line.markdown(), flush=True)
            except Failed as failure:
                print(report.Line(name, f"**failed**: {failure}").markdown(), flush=True)
                failed = True
            print(f"The row {name} took {time.monotonic() - began:.0f} s.", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    # Unwind as for Ctrl-C, so that the lab and the producer are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"bench/run: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
