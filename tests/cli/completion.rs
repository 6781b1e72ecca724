//! Completion of names, through the scripts that the shells load.

use std::process::Command;

use crate::support::klane::{Demo, Klane};

/// What bash would be offered for this line, whose last word it would replace.
fn offers(klane: &Klane, line: &str, word: &str) -> Vec<String> {
    let script = klane.file("klane.bash", klane.ok(&["completions", "bash"]).stdout);
    let ask = r#"source "$1"; COMP_LINE=$3; COMP_POINT=${#3}; _klane "$2" "$4"; printf '%s\n' "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    bash.env_clear().env("HOME", klane.home()).current_dir(klane.home()).args(["--norc", "-c", ask, "-"]).arg(script);
    let output = bash.args([env!("CARGO_BIN_EXE_klane"), line, word]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn names_that_klane_has_seen_complete_while_the_cluster_is_down() {
    let demo = Demo::start();
    let bootstrap = demo.bootstrap.clone();
    let klane = Klane::new(&[]).config(&format!(
        "default_cluster = 'prod'\n[clusters.prod]\nbootstrap = '{bootstrap}'\n\
         [clusters.preview]\nbootstrap = '127.0.0.1:1'\nproperties.sasl.password.command = 'touch ran'"
    ));
    assert!(offers(&klane, "klane read ord", "ord").is_empty());
    klane.run(&["read", "orders", "-n", "1"]);
    assert_eq!(offers(&klane, "klane read ", ""), ["orders"]);
    let groups = klane.ok(&["groups"]).column("name");
    let group = groups[0].as_str().unwrap();
    klane.ok(&["group", group]);
    drop(demo);

    assert_eq!(offers(&klane, "klane -c pr", "pr"), ["preview", "prod"]);
    assert_eq!(offers(&klane, "klane topics --cluster=pro", "pro"), ["prod"]);
    for line in ["klane group ", "klane -g ", "klane check ", "klane -c prod reset offsets "] {
        assert_eq!(offers(&klane, line, ""), groups, "{line}");
    }
    for start in ["klane topic", "klane search -p 1", "klane -t", "klane delete topic", "klane index sync"] {
        assert!(offers(&klane, &format!("{start} ord"), "ord").contains(&"orders".into()), "{start}");
    }
    assert!(offers(&klane, "klane tail a,ord", "a,ord").contains(&"a,orders".into()));
    for line in [
        "klane -c preview read ord",
        "klane -b 127.0.0.1:2 read ord",
        "klane create topic ord",
        "klane search orders ord",
    ] {
        assert!(offers(&klane, line, "ord").is_empty(), "{line}");
    }
    assert!(!klane.home().join("ran").exists());
}

#[test]
fn an_odd_name_reaches_the_command_as_it_is() {
    let demo = Demo::start();
    let klane = Klane::new(&[]).config(&format!("[clusters.a]\nbootstrap = '{}'", demo.bootstrap));
    klane.ok(&["groups"]);
    let odd = r#"g $(touch ran) `touch ran` 'a' "b" \ ! * ; é:=@"#;
    let folder = klane.data_dir().join("names").read_dir().unwrap().next().unwrap().unwrap().path();
    let names = serde_json::json!({"version": 1, "groups": [odd, "g\u{1b}[2J", "g\nh", "--writable"]});
    std::fs::write(folder.join("names.json"), names.to_string()).unwrap();

    let [offer] = <[String; 1]>::try_from(offers(&klane, "klane group ", "")).unwrap();
    let echoed = Command::new("bash").args(["-c", &format!("printf %s {offer}")]).current_dir(klane.home()).output();
    assert_eq!(String::from_utf8(echoed.unwrap().stdout).unwrap(), odd);
    assert_eq!(offers(&klane, r"klane group g\ ", r"g\ "), [offer]);
    assert!(offers(&klane, "klane group \"g", "g").is_empty());
    assert!(!klane.home().join("ran").exists());
}
