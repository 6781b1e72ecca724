"""Rows for Avro and Protobuf: the same scan as of JSON, and what it asks of the registry."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from encoded_orders import ENCODINGS
from measure import race, run
from orders import REFUNDS_QUERY
from report import Line, versus
from rig import ORDERS, Rig, Topic, python_program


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


def encoded_as(encoding: str) -> Topic:
    writer = (*python_program("encoded_orders.py"), encoding)
    return Topic(f"{ORDERS.name}-{encoding.lower()}", ORDERS.records, writer=writer)


def field_scans(rig: Rig) -> Iterator[Line]:
    topics = [rig.filled(topic) for topic in (ORDERS, *map(encoded_as, ENCODINGS))]
    requests: list[str] = []
    with registry(requests) as url:
        searches = [[rig.klane("--registry", url, "search", topic, REFUNDS_QUERY)] for topic in topics]
        plain, *encoded = race(rig, searches)
        for encoding, search, runs in zip(ENCODINGS, searches[1:], encoded, strict=True):
            yield versus(f"Field scan of 1M as {encoding}", runs, "no kcat; klane on JSON", plain, times=1)
            requests.clear()
            run(rig, search)
            yield Line("Registry requests in that scan, of one schema", str(len(requests)))
