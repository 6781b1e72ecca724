//! A cluster from the first-run form: tried as it is, then added to the config file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::file::ConfigFile;
use super::{Address, CliOverrides, Settings, bad_config, create_private_dir, paths};
use crate::model::{ErrorCode, Problem, text};

/// What the first-run form was filled with. An empty text leaves its setting out.
#[derive(Clone, Default)]
pub struct NewCluster {
    pub name: String,
    pub bootstrap: String,
    pub tls: bool,
    /// A CA file or a trust store.
    pub ca: String,
    /// One of [`Self::MECHANISMS`]. Left empty beside a user name, it is PLAIN.
    pub mechanism: String,
    pub username: String,
    pub password: String,
    /// Otherwise the file only names an environment variable.
    pub save_password: bool,
    pub client_config: String,
    pub registry: String,
    pub production: bool,
}

/// Where a new cluster was saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedCluster {
    pub path: PathBuf,
    /// Where later runs will look for the password, if it was not saved.
    pub password_variable: Option<String>,
}

impl NewCluster {
    pub const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];

    fn name(&self) -> &str {
        Some(self.name.trim()).filter(|name| !name.is_empty()).unwrap_or("default")
    }

    fn logs_in(&self) -> bool {
        !self.mechanism.trim().is_empty() || !self.username.trim().is_empty()
    }

    fn password_variable(&self) -> Option<String> {
        let word = self.name().to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        (self.logs_in() && !self.save_password).then(|| format!("KLANE_{word}_PASSWORD"))
    }

    fn to_toml(&self, password_variable: Option<&str>) -> Result<String, Problem> {
        if !self.bootstrap.trim().is_empty() || self.client_config.trim().is_empty() {
            Address::parse_list(&self.bootstrap)
                .map_err(|cause| bad_config(cause, "Write it like broker-1:9092,broker-2:9092."))?;
        }
        let is_bare = self.name().chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let table = format!("clusters.{}", if is_bare { self.name().to_owned() } else { quoted(self.name()) });
        let line = |key: &str, value: &str| match value.trim() {
            "" => String::new(),
            value => format!("{key} = {}\n", quoted(value)),
        };
        let mut toml = format!("[{table}]\n")
            + &line("bootstrap", &self.bootstrap)
            + &line("client_config", &absolute(&self.client_config))
            + &line("registry", &self.registry)
            + if self.production { "production = true\n" } else { "" };

        let protocol = match (self.logs_in(), self.tls || !self.ca.trim().is_empty()) {
            (false, false) => return Ok(toml),
            (false, true) => "ssl",
            (true, false) => "sasl_plaintext",
            (true, true) => "sasl_ssl",
        };
        toml += &format!("\n[{table}.properties]\n");
        toml += &(line("security.protocol", protocol) + &line("ssl.ca.location", &absolute(&self.ca)));
        if self.logs_in() {
            toml += &line("sasl.mechanism", if self.mechanism.trim().is_empty() { "PLAIN" } else { &self.mechanism });
            toml += &line("sasl.username", &self.username);
            let password = password_variable.map(|name| format!("{{ env = {} }}", quoted(name)));
            toml += &format!("sasl.password = {}\n", password.unwrap_or_else(|| quoted(&self.password)));
        }
        Ok(toml)
    }
}

/// On one line, whatever it holds.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// The form's paths start at the working folder, and the config file's beside the file.
fn absolute(typed: &str) -> String {
    let located = paths::locate(Path::new(""), Path::new(typed.trim()));
    std::path::absolute(located).map(|path| path.display().to_string()).unwrap_or_default()
}

impl CliOverrides {
    /// The settings that the cluster would have. Nothing is written.
    pub fn try_cluster(&self, new: &NewCluster) -> Result<Settings, Problem> {
        self.of_cluster(new.name()).resolve_in(self.file_with(new, None)?)
    }

    /// Adds the cluster at the end of the config file, which is replaced in one step and is private to the user.
    pub fn save_cluster(&self, new: &NewCluster) -> Result<SavedCluster, Problem> {
        if !new.save_password && new.registry.contains('@') {
            let next_step = "Leave the login out of the URL, or choose to save passwords.";
            return Err(bad_config("the registry's URL holds a password", next_step));
        }
        let password_variable = new.password_variable();
        let file = self.file_with(new, password_variable.as_deref())?;
        replace(&file.path, &file.text).map_err(|error| {
            let cause = format!("cannot write {}: {error}", file.path.display());
            let next_step = "Check the folder's permissions and the disk. The file is as it was.";
            Problem::new(ErrorCode::BadFile, cause, next_step)
        })?;
        Ok(SavedCluster { path: file.path, password_variable })
    }

    fn file_with(&self, new: &NewCluster, password_variable: Option<&str>) -> Result<ConfigFile, Problem> {
        let path = self.config_path()?;
        let mut text = if path.exists() { text::read_user_file(&path)? } else { String::new() };
        let old = ConfigFile::parse(&path, text.clone())?;
        if old.clusters.contains_key(new.name()) {
            let cause = format!("{} already has a cluster `{}`", path.display(), new.name());
            return Err(bad_config(cause, "Choose another name."));
        }
        // A lone cluster is the default, and must stay so.
        if let (None, [only]) = (&old.default_cluster, &Vec::from_iter(old.clusters.keys())[..]) {
            text = format!("default_cluster = {}\n{text}", quoted(only));
        }
        while !text.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
        ConfigFile::parse(&path, text + &new.to_toml(password_variable)?)
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A link into somebody's dotfiles stays a link.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    create_private_dir(path.parent().unwrap_or(&path))?;
    let had_crlf = std::fs::read(&path).is_ok_and(|old| old.contains(&b'\r'));
    let text = text.replace('\n', if had_crlf { "\r\n" } else { "\n" });
    super::replace_file(&path, |file| file.write_all(text.as_bytes()))
}
