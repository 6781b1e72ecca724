//! A command line that opens the view on screen again.

use std::path::Path;

use crate::config::user_state::places::{Place, RecordPosition};
use crate::config::{CliOverrides, Isolation};
use crate::model::text;
use crate::model::time::format_rfc3339;
use crate::tui::state::{Setup, State, TimeBounds};
use crate::tui::terminal::TerminalRequest;

/// The client properties that are known to hold no secret. Any other is left out.
const PLAIN_PROPERTIES: [&str; 10] = [
    "bootstrap.servers",
    "metadata.broker.list",
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.kerberos.service.name",
    "ssl.endpoint.identification.algorithm",
    "enable.ssl.certificate.verification",
    "isolation.level",
    "client.id",
];
/// A property with one of these endings says where something is kept.
const POINTING_ENDINGS: [&str; 5] = [".location", "store.type", ".env", ".file", ".region"];

/// Copies the command line.
pub fn hand_over(state: &mut State) {
    let mut line = CommandLine { text: "klane".into(), left_out: Vec::new() };
    line.connection(&state.setup);
    line.place(&state.place(TimeBounds::Fixed));
    let CommandLine { text, left_out } = line;
    // In full, since not every terminal has a clipboard to write to.
    match left_out.as_slice() {
        [] => state.say(format!("Copied: {text}")),
        names => state.warn(format!("Copied, without {}: {text}", names.join(", "))),
    }
    state.effects.terminal(TerminalRequest::Copy(text));
}

struct CommandLine {
    text: String,
    left_out: Vec<String>,
}

impl CommandLine {
    fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.text.extend([" ", flag]);
        }
    }

    fn flag(&mut self, flag: &str, value: Option<impl AsRef<str>>) {
        let Some(value) = value else { return };
        let joint = if value.as_ref().starts_with('-') { "=" } else { " " };
        self.text.extend([" ", flag, joint, &quoted(value.as_ref())]);
    }

    fn file(&mut self, flag: &str, path: Option<&Path>) {
        let whole = path.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        self.flag(flag, whole.as_deref().map(Path::to_string_lossy));
    }

    fn urls(&mut self, flag: &str, list: Option<&str>) {
        let Some(list) = list else { return };
        match without_logins(list) {
            Some(bare) if bare == list => {}
            Some(_) => self.left_out.push(format!("the login in {flag}")),
            None => self.left_out.push(flag.into()),
        }
        self.flag(flag, without_logins(list));
    }

    /// Never `--writable`: whoever runs it decides that.
    fn connection(&mut self, setup: &Setup) {
        let (cluster, name) = (&setup.cluster, &setup.cluster_name);
        let mut overrides = cluster.overrides_for(name);
        if setup.demo {
            self.switch("demo", true);
            let CliOverrides { config_file, data_dir, .. } = overrides;
            overrides = CliOverrides { config_file, data_dir, ..CliOverrides::default() };
        } else if cluster.listed.iter().any(|listed| listed.name == *name) && overrides.bootstrap.is_none() {
            // Another user's default may be another cluster.
            overrides.cluster = Some(name.clone());
        }
        self.flag("-c", overrides.cluster.as_ref());
        self.flag("-b", overrides.bootstrap.as_ref());
        self.file("-F", overrides.client_config.as_deref());
        for property in &overrides.properties {
            let key = property.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
            if PLAIN_PROPERTIES.contains(&key.as_str()) || POINTING_ENDINGS.iter().any(|ending| key.ends_with(ending)) {
                self.flag("-X", Some(property));
            } else {
                self.left_out.push(key);
            }
        }
        overrides.broker_map.iter().for_each(|pair| self.flag("--broker-map", Some(pair)));
        self.urls("--registry", overrides.registry.as_deref());
        self.urls("--metrics-url", overrides.metrics_url.as_deref());
        let level = |isolation| if isolation == Isolation::Committed { "committed" } else { "uncommitted" };
        self.flag("--isolation", overrides.isolation.map(level));
        self.flag("--attach", overrides.attach.as_ref());
        self.switch("--no-attach", overrides.no_attach);
        self.file("--config", overrides.config_file.as_deref());
        self.file("--data-dir", overrides.data_dir.as_deref());
    }

    fn place(&mut self, place: &Place) {
        self.flag("--select", place.selected.as_ref());
        self.flag("-g", place.group.as_ref());
        if let Some(records) = &place.records {
            self.flag("-t", Some(records.topics.join(",")));
            self.flag("-q", records.query.as_ref());
            let partitions: Vec<String> = records.partitions.iter().map(i32::to_string).collect();
            self.flag("-p", Some(partitions.join(",")).filter(|list| !list.is_empty()));
            self.flag("--since", records.since.map(format_rfc3339));
            self.flag("--until", records.until.map(format_rfc3339));
            self.switch("--oldest", records.oldest);
            self.switch("--follow", records.follow);
            let position = |position| match position {
                RecordPosition::Offset { partition, offset } => format!("{partition}@{offset}"),
                RecordPosition::Time(millis) => format_rfc3339(millis),
            };
            self.flag("--at", records.at.map(position));
            self.switch("--inspect", records.inspect);
        }
        place.lines.iter().for_each(|line| self.flag("--open", Some(line)));
    }
}

/// URLs with commas between them, less their logins and queries. `None` if it is not clear where a login ends.
fn without_logins(list: &str) -> Option<String> {
    let urls: Vec<&str> = list.split(',').collect();
    if list.contains('@') && urls.iter().any(|url| url.matches("://").count() != 1) && urls.len() > 1 {
        return None;
    }
    let bare = |url: &&str| {
        let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
        let host = rest.rsplit('@').next().unwrap_or_default();
        format!("{scheme}{}", host.split(['?', '#']).next().unwrap_or_default())
    };
    let has_odd_query = list.split_once('?').is_some_and(|(_, query)| query.contains(['@', ',']));
    (!has_odd_query).then(|| urls.iter().map(bare).collect::<Vec<_>>().join(","))
}

/// One word for a POSIX shell. What a terminal would act on, or hide, is written as escapes.
fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./:@,+=".contains(letter);
    let is_unsafe = |letter: char| letter.is_control() || text::is_invisible(letter);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        return word.to_owned();
    }
    if !word.contains(is_unsafe) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let escaped = |letter: char| match is_unsafe(letter) || matches!(letter, '\'' | '\\' | '!') {
        true => letter.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        false => letter.to_string(),
    };
    format!("$'{}'", word.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_every_word() {
        let alphabet: Vec<char> = "a7 '\"\\$`!*?~#&;|<>(){}[]=%^-\n\t\x1b\u{202e}é東".chars().collect();
        let mut random = fastrand::Rng::with_seed(7);
        let word = |_| (0..random.usize(0..7)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let words: Vec<String> = (0..2000).map(word).collect();
        let line = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        assert!(!line.contains(|letter: char| letter.is_control() || letter == '\u{202e}'));
        let folder = tempfile::tempdir().unwrap();
        let mut shell = std::process::Command::new("bash");
        let output = shell.current_dir(&folder).args(["-c", &format!(r"printf '%s\0' {line}")]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().split_terminator('\0').collect::<Vec<_>>(), words);
    }

    #[test]
    fn no_form_of_login_stays_in_a_url() {
        for (list, bare) in [
            ("https://me:p@ss/w@r:8081/a", Some("https://r:8081/a")),
            ("me:pw@r:8081", Some("r:8081")),
            ("1=http://a:b@x/m?token=t", Some("1=http://x/m")),
            ("http://a:b@x,http://c:d@y", Some("http://x,http://y")),
            ("http://me:pass,word@x", None),
            ("http://x?token=a@b", None),
        ] {
            assert_eq!(without_logins(list).as_deref(), bare, "{list}");
        }
    }
}
