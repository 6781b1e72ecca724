//! Kafka's config providers (KIP-297): `${env:NAME}`, `${file:PATH:KEY}` and `${dir:PATH:FILE}` within values.

use std::path::Path;

use super::{Properties, Property, file};
use crate::config::Secret;
use crate::model::{Problem, text};

/// As in Java, a reference counts only if `config.providers` names its provider. Any other is ordinary text.
pub fn substitute(properties: &mut Properties) -> Result<(), Problem> {
    let Some(names) = properties.take("config.providers") else { return Ok(()) };
    for name in names.text.split(',').map(str::trim) {
        let class = properties.take(&format!("config.providers.{}.class", name.to_ascii_lowercase()));
        let Some(class) = class else { continue };
        let opening = format!("${{{name}:");
        for (key, property) in &mut properties.by_key {
            match filled(property, &opening, &class) {
                Ok(text) => property.text = text,
                Err(problem) => property.fail(key, problem)?,
            }
        }
    }
    Ok(())
}

fn filled(property: &Property, opening: &str, class: &Property) -> Result<String, Problem> {
    let mut done = String::new();
    let mut rest = property.text.as_str();
    while let Some((before, (reference, after))) =
        rest.split_once(opening).and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        done = done + before + &look_up(class, reference, property)?;
        rest = after;
    }
    Ok(done + rest)
}

fn look_up(class: &Property, reference: &str, user: &Property) -> Result<String, Problem> {
    let (path, key) = reference.split_once(':').unwrap_or(("", reference));
    match class.text.rsplit('.').next().unwrap_or_default() {
        "EnvVarConfigProvider" => Secret::Env { env: key.to_owned() }.fetch(&user.source),
        "DirectoryConfigProvider" => Secret::File { file: Path::new(path).join(key) }.fetch(&user.source),
        "FileConfigProvider" => {
            let entries =
                file::java_entries(&text::read_with_comments(Path::new(path), &["#", "!"])?, Path::new(path))?;
            let found = entries.into_iter().rfind(|entry| entry.key == key).map(|entry| entry.value);
            found
                .ok_or_else(|| user.problem(format!("{path} has no key `{key}`"), "Add it there, or correct the name."))
        }
        other => Err(class.problem(
            format!("klane cannot run the Java class {other}"),
            "Replace that property with -X KEY=VALUE or -X KEY.command=COMMAND.",
        )),
    }
}
