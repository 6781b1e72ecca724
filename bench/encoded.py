"""Rows for Avro and Protobuf: the same scan as of JSON, and what it asks of the registry."""

import contextlib
import json
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from encoded_orders import ENCODINGS
from measure import race, run
from report import Line, versus
from rig import ORDERS, ROOT, Rig, Topic, output_of

QUERY = "status=REFUNDED amount>=500"


@contextlib.contextmanager
def registry(requests: list[str]) -> Iterator[str]:
    """Serves the two schemas under fixed ids, which topics filled in an earlier run rely on, and notes each request."""
    replies = {
        f"/schemas/ids/{one.schema_id}": {
            "schema": one.schema,
            "schemaType": name.upper(),
            "subject": name,
            "version": 1,
        }
        for name, one in ENCODINGS.items()
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(self.path)
            reply = replies.get(self.path.partition("?")[0])
            self.send_response_only(200 if reply else 404)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def filled(rig: Rig, encoding: str) -> str:
    topic = Topic(f"{ORDERS.name}-{encoding.lower()}", ORDERS.records, encoding)
    if rig.written_to(topic.name) is None:
        print(f"Filling {topic.name} with {topic.records:,} records", file=sys.stderr)
        generator = [sys.executable, "-B", str(ROOT / "bench/encoded_orders.py")]
        output_of([*generator, rig.bootstrap, topic.name, encoding, str(topic.records)])
    return rig.filled(topic)


def field_scans(rig: Rig) -> Iterator[Line]:
    topics = [rig.filled(ORDERS), *(filled(rig, encoding) for encoding in ENCODINGS)]
    requests: list[str] = []
    with registry(requests) as url:
        searches = [[rig.klane("--registry", url, "search", topic, QUERY)] for topic in topics]
        plain, *encoded = race(rig, searches)
        for encoding, search, runs in zip(ENCODINGS, searches[1:], encoded, strict=True):
            yield versus(f"Field scan of 1M as {encoding}", runs, "no kcat; klane on JSON", plain)
            requests.clear()
            run(rig, search)
            yield Line("Registry requests in that scan, of one schema", str(len(requests)))
