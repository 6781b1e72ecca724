//! `-o markdown` and `-o csv`.

use crate::support::klane::{Demo, Klane};

/// The words of the command that a report ends with, as a shell reads them.
fn repeating_command(report: &str) -> Vec<String> {
    let line = report.split("## To repeat it\n\n").nth(1).unwrap().lines().next().unwrap();
    let words = std::process::Command::new("bash").args(["-c", &format!(r"printf '%s\0' {line}")]).output().unwrap();
    String::from_utf8(words.stdout).unwrap().split_terminator('\0').map(str::to_owned).collect()
}

fn table_of(report: &str) -> Vec<&str> {
    report.lines().filter(|line| line.starts_with('|')).collect()
}

#[test]
fn every_command_that_reads_writes_a_report() {
    let demo = Demo::start();
    let klane = demo.klane();
    for (command, words) in [
        ("topics", "| orders.dlq |"),
        ("topic orders", "| PARTITION |"),
        ("groups", "| billing |"),
        ("group billing", "| orders |"),
        ("brokers", "| 1 |"),
        ("acls", "User:"),
        ("doctor", "login"),
        ("read orders.dlq -n 2", "| TIME | TOPIC | P | OFFSET | KEY | VALUE |"),
        ("get orders.dlq 0 0", "    topic      orders.dlq"),
        ("export orders.dlq @offset<2", "| orders.dlq | 0 | 1 |"),
        ("tail orders.dlq --last 1 -n 1", "| orders.dlq |"),
        ("trace ord-100407 orders.dlq,customers", "absent from: customers"),
        ("count orders.dlq --group-by @topic", "| 100.0% |"),
        ("histogram orders.dlq", "█"),
        ("journal", "## Answer"),
        ("saved", "## Answer"),
    ] {
        let arguments: Vec<&str> = command.split(' ').chain(["-o", "markdown"]).collect();
        let report = klane.ok(&arguments).stdout;
        assert!(report.starts_with("# ") && report.contains("- **Coverage:** complete"), "{report}");
        assert!(report.contains(words), "no {words:?} in\n{report}");
        assert!(repeating_command(&report).contains(&arguments[0].to_owned()), "{report}");
    }
}

#[test]
fn the_command_in_a_report_gives_the_same_rows_and_holds_no_secret() {
    let demo = Demo::start();
    let klane = demo.klane();
    let query = "@offset<3 and not \"it's `odd`\" and @time>-400d";
    let secret = ["-X", "sasl.password=hunter2"];
    let search = ["search", "orders.dlq", query, "--since", "-400d", "--oldest", "-o", "markdown"];
    let report = klane.ok(&[&secret[..], &search].concat()).stdout;
    assert_eq!(table_of(&report).len(), 2 + 3, "{report}");
    assert!(!report.contains("hunter2") && report.contains("may be secret: sasl.password"), "{report}");
    let command = repeating_command(&report);
    assert!(command.iter().all(|word| !word.contains("-400d")), "{command:?}");
    let again = Klane::new(&[]).ok(&command[1..].iter().map(String::as_str).collect::<Vec<_>>()).stdout;
    assert_eq!(table_of(&again), table_of(&report));
}

#[test]
fn every_time_in_a_report_s_command_is_fixed() {
    let demo = Demo::start();
    let klane = demo.klane();
    let command = |typed: &str| {
        let arguments: Vec<&str> = typed.split(' ').chain(["-o", "markdown"]).collect();
        repeating_command(&klane.run(&arguments).stdout).join(" ")
    };
    for typed in [
        "reconcile orders.dlq orders.dlq @time>-401d --to-query @time>-400d -n 1",
        "latest orders.dlq @time>-400d",
        "explain orders.dlq --since -400d",
        "explain orders.dlq --since -401d --until -400d",
    ] {
        let fixed = command(typed);
        assert!(!fixed.contains("-400d") && !fixed.contains("-401d"), "{fixed}");
        assert_eq!(fixed.matches("--until").count(), usize::from(typed.starts_with("explain")), "{fixed}");
    }
}

#[test]
fn a_failed_command_or_a_change_writes_no_report() {
    let demo = Demo::start();
    let klane = demo.klane();
    assert_eq!(klane.run(&["read", "nowhere", "-o", "markdown"]).exits(2).stdout, "");
    let reset = ["--writable", "reset", "offsets", "analytics", "--to", "earliest", "--yes", "-o", "markdown"];
    let refused = klane.run(&reset).exits(2);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("commands that read"), "{}", refused.stderr);
    assert_eq!(klane.ok(&["journal"]).stdout, "");
}

#[test]
fn csv_has_the_fields_of_the_json() {
    let demo = Demo::start();
    let klane = demo.klane();
    let table = klane.ok(&["topics", "-o", "csv"]).stdout;
    let rows: Vec<std::collections::BTreeMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    let json = klane.ok(&["topics"]).rows();
    assert_eq!(rows.len(), json.len());
    for (row, json) in rows.iter().zip(&json) {
        assert_eq!(row["name"], json["name"]);
        assert_eq!(row["partitions"], json["partitions"].to_string());
    }
    let records = ["export", "orders.dlq", "@offset<2"];
    let with = |flags: [&str; 2]| klane.ok(&[&records[..], &flags].concat()).stdout;
    assert_eq!(with(["-o", "csv"]), with(["--format", "csv"]));
}
