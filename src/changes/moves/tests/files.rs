use super::super::{Assignment, ReassignmentFile, assignment_json, figures};
use super::*;

#[test]
fn what_is_written_reads_back_in_both_directions() {
    let steps = [figures::step(&Move { partition: partition(4, &[1, 2], 1), target: vec![3, 2] })];
    let planned = assignment_json(&steps, |step| &step.after);
    let expected =
        r#"{"version":1,"partitions":[{"topic":"orders","partition":4,"replicas":[3,2],"log_dirs":["any","any"]}]}"#;
    assert_eq!(planned.trim_end(), expected);
    let back =
        Assignment { topic: "orders".into(), partition: 4, replicas: vec![1, 2], log_dirs: vec!["any".into(); 2] };
    let rollback = ReassignmentFile::parse(&assignment_json(&steps, |step| &step.before));
    assert_eq!(rollback, Ok(ReassignmentFile::Assignments(vec![back])));
}

#[test]
fn a_list_of_topics_needs_no_version() {
    let file = ReassignmentFile::parse(r#"{"topics": [{"topic": "a"}, {"topic": "b"}]}"#);
    assert_eq!(file, Ok(ReassignmentFile::Topics(vec!["a".into(), "b".into()])));
}

#[test]
fn a_bad_file_names_its_fault() {
    let with = |entries: &[&str]| {
        let entries = entries.iter().map(|rest| format!(r#"{{"topic":"t","partition":0,{rest}}}"#));
        format!(r#"{{"partitions":[{}]}}"#, entries.collect::<Vec<_>>().join(","))
    };
    for (text, words) in [
        (with(&[r#""replicas":[1]"#, r#""replicas":[2]"#]), "t p0 is listed twice"),
        (with(&[r#""replicas":[]"#]), "has no replicas"),
        (with(&[r#""replicas":[1,1]"#]), "two replicas on one broker"),
        (with(&[r#""replicas":[1,2],"log_dirs":["any"]"#]), "log_dirs"),
        (with(&[r#""replica":[1]"#]), "missing field `replicas` at line 1"),
        (with(&[]), "lists no partitions"),
        (r#"{"version":2,"topics":[{"topic":"a"}]}"#.to_owned(), "version 2"),
        ("Current partition replica assignment\n{}\n".to_owned(), "headings"),
        (String::new(), "not a reassignment in JSON"),
    ] {
        let problem = ReassignmentFile::parse(&text).unwrap_err();
        assert!(problem.code == "bad_file" && problem.cause.contains(words), "{text}: {problem}");
    }
}
