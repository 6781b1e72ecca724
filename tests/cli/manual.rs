//! Completions and the man page hold whatever `--help` does.

use std::process::Command;

use regex::Regex;

use crate::support::klane::Klane;

/// No cluster, and a config file that cannot be read.
fn klane() -> Klane {
    Klane::new(&[]).config("this is = = not TOML")
}

/// Each command's words and its help, starting with klane's own.
fn helps(klane: &Klane, words: &[&str]) -> Vec<(String, String)> {
    let help = klane.ok(&[words, &["--help"]].concat()).stdout;
    // Commands come after the usage, in one group or several, and before the arguments and options.
    let parts = help.split("\n\n").skip_while(|part| !part.starts_with("Usage:")).skip(1);
    let is_of_commands = |part: &&str| !part.starts_with("Options:") && !part.starts_with("Arguments:");
    let listed = &parts.take_while(is_of_commands).collect::<Vec<_>>().join("\n");
    let names = Regex::new(r"(?m)^  ([a-z-]+)").unwrap();
    let names = names.captures_iter(listed).map(|found| found.get(1).unwrap().as_str()).filter(|&name| name != "help");
    let inner: Vec<_> = names.flat_map(|name| helps(klane, &[words, &[name]].concat())).collect();
    [vec![([&["klane"], words].concat().join(" "), help)], inner].concat()
}

fn flags(help: &str) -> Vec<String> {
    let flag = Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+|-\w)\b").unwrap();
    flag.captures_iter(help).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_help_groups_the_commands_by_task() {
    let help = klane().ok(&["--help"]).stdout;
    let group_of = |name: &str| help.split("\n\n").find(|part| part.contains(&format!("\n  {name} "))).unwrap();
    assert!(
        group_of("check").starts_with("Find what is wrong:\n  check ")
            && group_of("redrive").starts_with("Make changes")
    );
    assert_eq!(group_of("man").lines().filter(|line| !line.starts_with("    ")).count(), 3, "{help}");
}

#[test]
fn the_man_page_has_every_command_with_its_flags() {
    let klane = klane();
    let page = klane.ok(&["man"]).stdout.replace(r"\-", "-");
    let (general, commands) = page.split_once(".SH COMMANDS").unwrap();
    let helps = helps(&klane, &[]);
    let common = flags(&helps[0].1);
    assert!(["-X", "--broker-map", "--bootstrap"].iter().all(|flag| common.iter().any(|it| it == flag)), "{common:?}");
    common.iter().for_each(|flag| assert!(general.contains(&format!(r"\fB{flag}\fR")), "{flag}"));
    assert!(helps.iter().any(|(name, _)| name == "klane index sync"));

    for (name, help) in helps[1..].iter().filter(|(_, help)| !help.contains("\nCommands:")) {
        let section = commands.split("\n.SS ").find(|section| section.starts_with(&format!("\"{name}\"\n")));
        let section = section.unwrap_or_else(|| panic!("no section for {name}"));
        for flag in flags(help).iter().filter(|flag| !common.contains(flag)) {
            assert!(section.contains(&format!(r"\fB{flag}\fR")), "{name} lacks {flag}");
        }
        assert!(!section.contains("--broker-map"), "{name} repeats the common flags");
    }
    assert!(page.contains(".SH \"EXIT STATUS\"") && page.contains(".SH EXAMPLES"));
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let klane = klane();
    let script = klane.file("klane.bash", klane.ok(&["completions", "bash"]).stdout);
    let offers = |line: &str| {
        let ask = r#"source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _klane klane "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
        let output = Command::new("bash").args(["-c", ask, "-"]).arg(&script).args(line.split(' ')).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(offers("klane sea"), "search");
    assert_eq!(offers("klane index sy"), "sync");
    assert_eq!(offers("klane --broker-"), "--broker-map");
    assert_eq!(offers("klane index sync --broker-"), "--broker-map");
    assert_eq!(offers("klane search -X"), "-X");
    assert_eq!(offers("klane topics -o j"), "json");
}

#[test]
fn the_other_shells_have_their_scripts() {
    let klane = klane();
    for (shell, short_flag) in [("zsh", "-X+["), ("Fish", "-s X"), ("elvish", "cand -X"), ("powershell", "'-X'")] {
        let script = klane.ok(&["completions", shell]).stdout;
        for word in [short_flag, "broker-map", "key-history", "dry-run"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
    klane.run(&["completions", "tcsh", "-o", "json"]).fails("usage", &["tcsh", "bash", "zsh"]);
}
