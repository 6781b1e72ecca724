"""Parses metrics with the Prometheus project's own parser, and prints each sample as a line of JSON. The tests use it.

usage: lab/read_metrics.py < METRICS
It fails on what a Prometheus server would drop: a family that is split or has no type, and a series given twice.
"""

import json
import sys

from prometheus_client.parser import text_string_to_metric_families


def main() -> None:
    families: set[str] = set()
    series: set[tuple[str, frozenset[tuple[str, str]]]] = set()
    for family in text_string_to_metric_families(sys.stdin.read()):
        if family.name in families or family.type != "gauge" or not family.documentation:
            sys.exit(f"{family.name} is split, or lacks its type or its help")
        families.add(family.name)
        for sample in family.samples:
            key = (sample.name, frozenset(sample.labels.items()))
            if key in series:
                sys.exit(f"{sample.name} {sample.labels} is given twice")
            series.add(key)
            print(json.dumps({"name": sample.name, "labels": sample.labels, "value": sample.value}))


if __name__ == "__main__":
    main()
