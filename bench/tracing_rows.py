"""Rows for traces, histograms and top values."""

from collections.abc import Iterator

from indexed import apart
from measure import median, race, run
from orders import GENERATOR, key_of
from report import Line, versus, within
from rig import ORDERS, Rig, Topic

RECORDS_PER_HOP = 100_000
# Every order passes through every topic, a little later each time and with other contents.
HOPS = [Topic(f"hop-{number}", RECORDS_PER_HOP, writer=(*GENERATOR, f"--hop={number}")) for number in range(10)]
BAR_MINUTES = 5
TOP_VALUES_SECONDS = 0.1


def ten_topics(plain: Rig) -> Iterator[Line]:
    names = [plain.filled(hop) for hop in HOPS]
    with apart(plain) as rig:
        run(rig, [rig.klane("index", "sync", ",".join(names))])
        key = key_of(RECORDS_PER_HOP // 3)
        # One kcat reads one topic. Each prints the key, the headers and the value, since the id may be in any.
        each = ["sh", "-c", f'for topic in {" ".join(names)}; do "$@" -t "$topic"; done', "sh"]
        reader = [word for word in rig.kcat("", r"-f%k %h %s\n") if word not in ("-t", "")]
        klane, kcat = race(rig, [[rig.klane("trace", key)], [[*each, *reader], ["grep", "-Fw", key]]])
        yield versus("Trace over ten indexed topics, 1M in all", klane, "ten times `| grep`", kcat)


def counts(plain: Rig) -> Iterator[Line]:
    topic = plain.filled(ORDERS)
    with apart(plain) as rig:
        run(rig, [rig.klane("index", "sync", topic)])
        by_time = f"{{ bars[int($1 / {BAR_MINUTES * 60_000})]++ }} END {{ for (bar in bars) print bar, bars[bar] }}"
        histogram = rig.klane("histogram", topic, "--step", f"{BAR_MINUTES}m")
        klane, kcat = race(rig, [[histogram], [rig.kcat(topic, r"-f%T\n"), ["awk", by_time]]])
        yield versus("Histogram of 1M indexed", klane, "`| awk`", kcat)
        for field, most in (("status", 5), ("customer.id", 10)):
            top = rig.klane("count", topic, "--group-by", field, "-n", str(most))
            counting = [["sort"], ["uniq", "-c"], ["sort", "-n"], ["tail", f"-n{most}"]]
            klane, kcat = race(rig, [[top], [*rig.jq(topic, f".{field}"), *counting]])
            line = versus(f"Top values of `{field}` in 1M indexed", klane, "`| jq | sort | uniq -c`", kcat)
            yield line._replace(target=within(median(klane), TOP_VALUES_SECONDS))
