//! A `klane` command for someone else to run: safe to paste into a shell, and free of secrets.

use std::path::Path;

use super::escape::is_invisible;

/// A command that is being put together.
#[derive(Clone, Debug)]
pub struct CommandLine {
    text: String,
    left_out: Vec<String>,
}

impl Default for CommandLine {
    fn default() -> Self {
        Self { text: "klane".into(), left_out: Vec::new() }
    }
}

impl CommandLine {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names of the settings that it lacks, since they may be secret.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    pub fn leave_out(&mut self, name: String) {
        self.left_out.push(name);
    }

    pub fn word(&mut self, word: &str) {
        self.text.extend([" ", &shell_word(word)]);
    }

    pub fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.text.extend([" ", flag]);
        }
    }

    pub fn flag(&mut self, flag: &str, value: Option<impl AsRef<str>>) {
        let Some(value) = value else { return };
        let joint = if value.as_ref().starts_with('-') { "=" } else { " " };
        self.text.extend([" ", flag, joint, &shell_word(value.as_ref())]);
    }

    pub fn file(&mut self, flag: &str, path: Option<&Path>) {
        let whole = path.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        self.flag(flag, whole.as_deref().map(Path::to_string_lossy));
    }

    pub fn urls(&mut self, flag: &str, list: Option<&str>) {
        let Some(list) = list else { return };
        match without_logins(list) {
            Some(bare) if bare == list => {}
            Some(_) => self.left_out.push(format!("the login in {flag}")),
            None => self.left_out.push(flag.into()),
        }
        self.flag(flag, without_logins(list));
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
fn shell_word(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./:@,+=".contains(letter);
    let is_unsafe = |letter: char| letter.is_control() || is_invisible(letter);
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
        let line = words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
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
