//! A Spring Boot service's `application.properties` or `application.yml`, read as the service would read it.
//!
//! Only the keys that say how to reach Kafka and its registry are taken, and only their placeholders are filled in.

mod clients;
mod documents;
mod environment;
mod placeholders;
mod profiles;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::{Path, PathBuf};

use super::{BROKERS, Properties, PropertySource, Unresolved};
use crate::config::bad_config;
use crate::model::Problem;
pub use documents::base_of;
pub use environment::Variables;
use environment::{Entry, Environment};
use placeholders::Filled;

/// Messages repeat the values of keys that end so.
const SHOWN_ENDINGS: [&str; 5] = [BROKERS, "security.protocol", "sasl.mechanism", "isolation.level", ".location"];

/// `arguments` are the user's own `spring.*` properties, which win as they do on the service's command line.
pub fn read(file: &Path, text: &str, arguments: &Properties, variables: &Variables) -> Result<Properties, Problem> {
    let environment = documents::load(file, text, arguments, variables)?;
    let chosen = clients::choose(&environment)?;
    if chosen.settings.is_empty() && environment.files.iter().all(|source| source.under("spring").next().is_none()) {
        return Err(of_another_tool(file, &environment));
    }
    let mut properties = Properties::default();
    if let Some((source, login)) = chosen.jaas {
        properties.set_unresolved("sasl.jaas.config", &login.text, source, login.unresolved);
    }
    for (key, entry) in chosen.settings {
        let mut value = environment.fill(&entry);
        refuse_stray_text(&key, &entry, &mut value);
        let (key, text) = match key.as_str() {
            BROKERS | "isolation.level" if value.text.is_empty() => continue,
            BROKERS => (key, with_ports(&value.text, chosen.default_port.as_deref())),
            // A PEM bundle takes the text or its location under one key.
            _ if key.ends_with(".location") && value.text.starts_with("-----BEGIN") => {
                (key.replace(".location", ".pem"), value.text)
            }
            _ if key.ends_with(".location") && !value.text.is_empty() => {
                (key, locate(&value.text, file).display().to_string())
            }
            _ => (key, value.text),
        };
        properties.set_unresolved(&key, &text, entry.source, value.unresolved);
    }
    if properties.get(BROKERS).is_none() {
        properties.required.insert(BROKERS, no_brokers(file, &environment));
    }
    for import in environment.unread.iter().filter(|import| !import.is_optional) {
        properties.remarks.push(format!("klane cannot read what {} imports, and goes on without it", import.source));
    }
    Ok(properties)
}

/// A stray backslash joins the next line to a value, and that line may be a database's password.
fn refuse_stray_text(key: &str, entry: &Entry, value: &mut Filled) {
    let is_shown = SHOWN_ENDINGS.iter().any(|ending| key.ends_with(ending)) && !value.text.starts_with("-----BEGIN");
    if is_shown && (value.text.contains(['=', '\n']) || value.holds_a_secret) {
        let cause = format!("{}: the value for {key} takes in another setting", entry.source);
        let problem = bad_config(cause, "Check its placeholders, and that its line does not end in a backslash.");
        value.text = "?".into();
        value.unresolved = vec![Unresolved { marker: String::new(), problem }];
    }
}

fn with_ports(brokers: &str, default_port: Option<&str>) -> String {
    let Some(port) = default_port else { return brokers.to_owned() };
    let with_port = |broker: &str| if broker.contains(':') { broker.to_owned() } else { format!("{broker}:{port}") };
    brokers.split(',').map(str::trim).map(with_port).collect::<Vec<_>>().join(",")
}

/// Where one of Spring's resources is. Neither the class path nor the service's working folder is known, so each is
/// looked for where a project keeps it.
fn locate(resource: &str, file: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(Path::new(""));
    let root = if folder.ends_with("config") { folder.parent().unwrap_or(folder) } else { folder };
    let (path, starts) = match resource.strip_prefix("classpath:") {
        Some(path) => {
            let starts = vec![root.to_owned(), folder.to_owned(), root.join("src/main/resources")];
            (path.trim_start_matches('/'), starts)
        }
        None => {
            let path = resource.strip_prefix("file://").or(resource.strip_prefix("file:")).unwrap_or(resource);
            let absolute = std::path::absolute(root.join(".")).unwrap_or_default();
            let project = absolute.ancestors().nth(3).filter(|_| absolute.ends_with("src/main/resources"));
            let starts = [Path::new(""), folder, root].into_iter().chain(project);
            (path, starts.map(Path::to_owned).collect())
        }
    };
    let candidates: Vec<PathBuf> = starts.iter().map(|start| start.join(path)).collect();
    candidates.iter().find(|candidate| candidate.exists()).unwrap_or(&candidates[0]).clone()
}

fn no_brokers(file: &Path, environment: &Environment) -> Problem {
    let cause = format!("{} is a Spring Boot file, but it sets no spring.kafka.bootstrap-servers", file.display());
    let others: Vec<&str> = environment.other_profiles.iter().map(String::as_str).collect();
    let next_step = match environment.unread.first() {
        _ if !others.is_empty() => format!(
            "Choose a profile with -X spring.profiles.active=NAME ({}), or give -b HOST:PORT.",
            others.join(", ")
        ),
        Some(import) => format!("klane cannot read what {} imports. Give -b HOST:PORT.", import.source),
        None => "Give -b HOST:PORT. With none, Spring uses localhost:9092.".to_owned(),
    };
    bad_config(cause, next_step)
}

fn of_another_tool(file: &Path, environment: &Environment) -> Problem {
    let mut contexts = environment.files.iter().flat_map(|source| source.under("contexts"));
    if contexts.any(|(rest, _)| rest.ends_with(".brokers")) {
        let cause = format!("{} is kafkactl's config file, which klane does not read", file.display());
        let next_step = "Give a context's `brokers` with -b, and its `sasl` as -X security.protocol, sasl.mechanism, \
                         sasl.username and sasl.password. Or run klane with no flags, and fill in the form.";
        return bad_config(cause, next_step);
    }
    let cause = format!("{} has neither Spring Boot's `spring.kafka` settings nor bootstrap.servers", file.display());
    bad_config(cause, "Give -F a service's application.yml, or a Java or kcat properties file.")
}

fn at_line(file: &Path, line: usize) -> PropertySource {
    PropertySource::PropertiesFile { path: file.to_owned(), line }
}
