//! Which parts of a connector's config are secret, and hiding them wherever they are repeated.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use super::RawConfig;
use crate::projection::connectors::ConnectorSetting;

const HIDDEN: &str = "(hidden)";
/// A shorter secret is looked for only as a word of its own, since it would be found inside any text.
const DISTINCT_LENGTH: usize = 6;

/// The words that name a secret, in a key of a config or in front of a value within a text.
const SECRET_NAME: &str = r"pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|signature|user[._-]?info|(?:api|access|account|private|licen[sc]e|encryption|shared|master|client|keystore|ssl|auth|app|application|signing|sas|service)[._-]?key";
/// `${file:/etc/secrets:password}`, which a worker's config provider fills in.
const REFERENCE: &str = r"\$\{[\w.-]+:[^{}]*\}";

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests compile each of these patterns")
}

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"(?i){SECRET_NAME}|jaas|authorization|keyfile|webhook|(?:^|[._-])(?:pass|pw|license)$"))
});
/// Keys that only say something about a secret, such as where it is.
static ABOUT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)(?:[._-](?:class|type|source|provider|location|path|endpoint|ms|seconds|algorithm|converter|serializer)|(?:endpoint|token)[._-]?ur[il])$",
    )
});
static ONLY_A_REFERENCE: LazyLock<Regex> = LazyLock::new(|| compile(&format!("^{REFERENCE}$")));

/// Each captures a secret within a text.
static EMBEDDED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let value = r#""((?:\\.|[^"\\])*)"|'([^']*)'|\{([^}]*)\}|([^\s&;]+)"#;
    [
        format!(r"://(?:{REFERENCE}|[^/\s:@])*:(\S+)@"),
        r"://([^/\s:@]+)@".to_owned(),
        r#"(?i)jdbc:oracle:\w+:[^/\s@]+/("[^"]*"|\S+)@"#.to_owned(),
        // A reference comes first, so that the path and the key inside it are passed over.
        format!(r#"(?i){REFERENCE}|(?:{SECRET_NAME}|[?&;]sig|[?&;]key|\bpass)["']?\s*[=:]\s*(?:{value})"#),
        r#"(?i)authorization["']?\s*[=:]\s*["']?(?:[a-z]+ +)?([^\s"',;]+)"#.to_owned(),
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.*?)(?:-----END|$)".to_owned(),
    ]
    .map(|pattern| compile(&pattern))
});

/// What the plugins of a connector say of their settings.
#[derive(Default)]
pub(super) struct PasswordKeys {
    /// Those of the type PASSWORD.
    pub known: BTreeSet<String>,
    /// The prefixes of the plugins that could not be asked. Any of their settings may be a password.
    pub unknown_under: Vec<String>,
}

/// One connector's secrets. It cannot be printed.
pub struct Secrets {
    keys: PasswordKeys,
    /// Each secret, in the spellings in which a plugin might repeat it.
    spellings: BTreeSet<String>,
}

/// Whether this can be told without asking the plugin.
pub fn holds_a_secret(key: &str, value: &str) -> bool {
    names_a_secret(key) || !embedded(value).is_empty()
}

fn names_a_secret(key: &str) -> bool {
    SECRET_KEY.is_match(key) && !ABOUT_A_SECRET.is_match(key)
}

/// The framework's own settings, which hold no secret whatever the plugin is.
fn is_framework_key(key: &str) -> bool {
    const KEYS: [&str; 8] = [
        "name",
        "connector.class",
        "tasks.max",
        "topics",
        "topics.regex",
        "transforms",
        "predicates",
        "consumer.override.group.id",
    ];
    KEYS.contains(&key)
        || ["key.converter", "value.converter", "header.converter"].contains(&key)
        || key.starts_with("errors.deadletterqueue.")
        || key == "errors.tolerance"
}

fn embedded(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for captures in EMBEDDED.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        let secret = captures.iter().skip(1).flatten().next();
        let secret = secret.filter(|secret| !secret.is_empty() && !ONLY_A_REFERENCE.is_match(secret.as_str()));
        ranges.extend(secret.map(|secret| secret.range()));
    }
    ranges
}

fn hide(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut shown = String::new();
    let mut end = 0;
    for range in ranges {
        if range.start > end || shown.is_empty() {
            shown.extend([&text[end..range.start], HIDDEN]);
        }
        end = end.max(range.end);
    }
    shown + &text[end..]
}

impl Secrets {
    pub(super) fn new(keys: PasswordKeys, configs: &[&RawConfig]) -> Self {
        let mut secrets = Self { keys, spellings: BTreeSet::new() };
        for (key, value) in configs.iter().copied().flatten() {
            // Otherwise the `1` of any setting of an unknown plugin would be hidden in every text.
            let is_surely_secret = secrets.keys.known.contains(key) || names_a_secret(key);
            if secrets.is_all_secret(key, value) && (is_surely_secret || value.len() >= DISTINCT_LENGTH) {
                secrets.learn(value.trim());
            }
            embedded(value).into_iter().for_each(|range| secrets.learn(value[range].trim()));
        }
        secrets
    }

    fn learn(&mut self, secret: &str) {
        let quoted = serde_json::Value::from(secret).to_string();
        let spellings = [
            secret.to_owned(),
            percent_decode_str(secret).decode_utf8_lossy().into_owned(),
            utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
            quoted[1..quoted.len() - 1].to_owned(),
        ];
        self.spellings.extend(spellings.into_iter().filter(|spelling| !spelling.is_empty()));
    }

    fn is_all_secret(&self, key: &str, value: &str) -> bool {
        let value = value.trim();
        if value.is_empty() || is_framework_key(key) || ONLY_A_REFERENCE.is_match(value) {
            return false;
        }
        let may_be_secret = names_a_secret(key) || self.keys.unknown_under.iter().any(|prefix| key.starts_with(prefix));
        self.keys.known.contains(key) || (may_be_secret && value.parse::<bool>().is_err())
    }

    /// Where the secrets of at least this length are repeated.
    fn repeats(&self, text: &str, least_length: usize) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for spelling in self.spellings.iter().filter(|spelling| spelling.len() >= least_length) {
            for (start, _) in text.match_indices(spelling.as_str()) {
                let end = start + spelling.len();
                let is_inside_a_word =
                    text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
                if spelling.len() >= DISTINCT_LENGTH || !is_inside_a_word {
                    ranges.push(start..end);
                }
            }
        }
        ranges
    }

    /// Whether a value holds what klane, a worker or a hosted service shows in the place of a secret.
    pub fn is_placeholder(&self, key: &str, value: &str) -> bool {
        // Elsewhere stars are an ordinary value, such as that of a transformation that masks a field.
        let is_stars = |text: &str| text.len() >= 3 && text.bytes().all(|byte| byte == b'*');
        [HIDDEN, "(secret)", "[hidden]"].iter().any(|placeholder| value.contains(placeholder))
            || (is_stars(value) && self.is_all_secret(key, value))
            || embedded(value).into_iter().any(|range| is_stars(&value[range]))
    }

    /// A line of the config, as it may be shown and stored.
    pub fn setting(&self, key: &str, value: &str) -> ConnectorSetting {
        let shown = match key {
            _ if self.is_all_secret(key, value) => HIDDEN.to_owned(),
            _ if is_framework_key(key) => value.to_owned(),
            _ => hide(value, [embedded(value), self.repeats(value, DISTINCT_LENGTH)].concat()),
        };
        ConnectorSetting {
            key: key.to_owned(),
            has_secret: shown != value || self.is_placeholder(key, value),
            value: shown,
        }
    }

    /// For a stack trace or a worker's message. It may also hold secrets that the config only refers to, or once had.
    pub fn scrub(&self, text: &str) -> String {
        let mut ranges = [embedded(text), self.repeats(text, 1)].concat();
        for key in &self.keys.known {
            // As Java prints a map.
            for (start, label) in text.match_indices(&format!("{key}=")) {
                let start = start + label.len();
                let rest = text[start..].lines().next().unwrap_or_default();
                let length = rest.find(", ").unwrap_or(rest.len());
                ranges.extend((length > 0).then_some(start..start + length));
            }
        }
        hide(text, ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(config: &[(&str, &str)], unknown_under: &[&str]) -> Secrets {
        let config: RawConfig = config.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let unknown_under = unknown_under.iter().map(|&prefix| prefix.to_owned()).collect();
        Secrets::new(PasswordKeys { known: ["store.phrase".to_owned()].into(), unknown_under }, &[&config])
    }

    fn shown(key: &str, value: &str) -> String {
        secrets(&[(key, value)], &[]).setting(key, value).value
    }

    #[test]
    fn a_secret_is_known_by_its_key_or_its_type() {
        for key in [
            "store.phrase",
            "database.password",
            "aws.secret.access.key",
            "snowflake.private.key",
            "consumer.override.sasl.jaas.config",
            "value.converter.basic.auth.user.info",
            "splunk.hec.token",
            "gcs.credentials.json",
            "keyfile",
            "apiKey",
            "DB_PWD",
            "redis.pass",
        ] {
            assert_eq!(shown(key, "s3 cret"), HIDDEN, "{key}");
        }
    }

    #[test]
    fn a_secret_is_found_inside_a_value() {
        for (value, expected) in [
            ("mongodb://app:p@ss/w0rd@db:27017/shop", "mongodb://app:(hidden)@db:27017/shop"),
            ("redis://:pw@cache", "redis://:(hidden)@cache"),
            ("https://ghp_abc@git.example/x", "https://(hidden)@git.example/x"),
            (
                "jdbc:postgresql://db/x?user=a&password=b%26c&ssl=true",
                "jdbc:postgresql://db/x?user=a&password=(hidden)&ssl=true",
            ),
            ("jdbc:sqlserver://db;Password={a;b};user=c", "jdbc:sqlserver://db;Password={(hidden)};user=c"),
            ("jdbc:oracle:thin:scott/tiger@db:1521/x", "jdbc:oracle:thin:scott/(hidden)@db:1521/x"),
            ("Endpoint=sb://x/;SharedAccessKey=a+b=", "Endpoint=sb://x/;SharedAccessKey=(hidden)"),
            ("https://x/blob?sv=1&sig=a%2B", "https://x/blob?sv=1&sig=(hidden)"),
            (
                r#"Plain required username="a" password="b \" c";"#,
                r#"Plain required username="a" password="(hidden)";"#,
            ),
            ("Accept:text/plain|Authorization: Bearer a.b.c", "Accept:text/plain|Authorization: Bearer (hidden)"),
            (r#"{"id":1,"client_secret": "x y"}"#, r#"{"id":1,"client_secret": "(hidden)"}"#),
            ("-----BEGIN PRIVATE KEY-----\nabc\n-----END", "-----BEGIN PRIVATE KEY-----(hidden)-----END"),
        ] {
            assert_eq!(shown("target", value), expected);
        }
    }

    #[test]
    fn what_is_no_secret_is_shown() {
        for (key, value) in [
            ("key.converter", "org.apache.kafka.connect.storage.StringConverter"),
            ("key.converter.schemas.enable", "false"),
            ("transforms.route.key", "id"),
            ("topics", "password-resets"),
            ("database.password", "${file:/run/secret:password}"),
            ("store.phrase", "${vault:shop/db:phrase}"),
            ("connection.url", "jdbc:mysql://db:3306/x?password=${env:PW}&a=b"),
            ("connection.uri", "mongodb://${env:USER}:${env:PW}@db"),
            ("basic.auth.credentials.source", "USER_INFO"),
            ("sasl.oauthbearer.token.endpoint.url", "https://login.example/token"),
        ] {
            assert_eq!(shown(key, value), value);
        }
    }

    #[test]
    fn stars_are_a_placeholder_only_where_a_secret_belongs() {
        let secrets = secrets(&[], &[]);
        assert!(secrets.is_placeholder("store.phrase", "********") && secrets.is_placeholder("url", "db://a:****@db"));
        assert!(!secrets.is_placeholder("transforms.mask.replacement", "********"));
    }

    #[test]
    fn every_setting_of_a_plugin_that_could_not_be_asked_is_hidden() {
        let config = [("topics", "orders"), ("pin", "1234"), ("phrase", "open sesame")];
        let secrets = secrets(&config, &[""]);
        assert_eq!(config.map(|(key, value)| secrets.setting(key, value).value), ["orders", HIDDEN, HIDDEN]);
        assert_eq!(secrets.scrub("open sesame failed for orders"), "(hidden) failed for orders");
    }

    #[test]
    fn a_secret_is_hidden_wherever_it_is_repeated() {
        let config = [
            ("store.phrase", "é\"sesame"),
            ("db.password", "ab"),
            ("url", "https://u:p%40ssword@h"),
            ("sasl.jaas.config", "Plain required password='in-jaas';"),
        ];
        let secrets = secrets(&config, &[]);
        assert_eq!(
            secrets.scrub("é\"sesame, é\\\"sesame, 'ab' in a table, p@ssword, in-jaasin-jaas"),
            "(hidden), (hidden), '(hidden)' in a table, (hidden), (hidden)"
        );
        assert_eq!(secrets.scrub("{a=1, store.phrase=from a vault, b=2}"), "{a=1, store.phrase=(hidden), b=2}");
        assert_eq!(secrets.setting("command", "login in-jaas").value, "login (hidden)");
    }
}
