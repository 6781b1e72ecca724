//! Traces and counts as a person types and reads them.

use crate::support::klane::Demo;

#[test]
fn what_cannot_be_traced_or_counted_is_refused_with_the_reason() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["trace", " ", "orders"]).fails("usage", &["no value"]);
    klane.run(&["trace", "ord-1", ""]).fails("not_found", &["no topic"]);
    klane.run(&["count", "orders", "--group-by", "@time"]).fails("bad_field", &["@time", "@partition"]);
    klane.run(&["count", "orders", "--group-by", "a,b,c,d,e,f,g,h,i"]).fails("bad_field", &["8"]);
    klane.run(&["histogram", "orders", "--step", "0s"]).exits(2);
    klane.run(&["latest", "orders*"]).fails("usage", &["one topic"]);
    let error = klane.run(&["search", "orders", "@dead.reason=x"]).exits(2);
    assert!(error.stderr.contains("cause, cause_message"), "{}", error.stderr);
}

#[test]
fn tables_show_the_evidence() {
    let demo = Demo::start();
    let klane = demo.klane();
    let key = klane.ok(&["read", "orders.dlq", "-n", "1"]).row()["key"].as_str().unwrap().to_owned();
    let trace = klane.ok(&["trace", &key, "orders.dlq", "-o", "table"]);
    assert!(trace.stdout.contains("FOUND IN") && trace.stdout.contains("dead letter"), "{}", trace.stdout);
    assert!(trace.stderr.contains("found in: orders.dlq ("), "{}", trace.stderr);
    let groups = klane.ok(&["count", "orders.dlq", "--group-by", "@topic", "-o", "table"]).stdout;
    assert!(groups.contains("100.0%") && groups.trim_end().ends_with("orders.dlq"), "{groups}");
    assert!(klane.ok(&["histogram", "orders.dlq", "-o", "table"]).stdout.contains('█'));
}
