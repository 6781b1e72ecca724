//! Finds and parses themes and keymaps. The built-in ones take the same path as a user's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::model::{Advice, ErrorCode, Problem, text};

const MAX_ANCESTORS: usize = 16;

/// A table of strings that remembers where each was written.
pub type Entries = BTreeMap<Spanned<String>, Spanned<String>>;

pub fn in_file_order(entries: &Entries) -> Vec<(&Spanned<String>, &Spanned<String>)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}

/// A next step that offers the near misses of `name`, if it has any.
pub fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str>, otherwise: &str) -> String {
    match text::near_misses(name, known).as_slice() {
        [] => otherwise.to_owned(),
        near => format!("Did you mean {}?", near.join(" or ")),
    }
}

/// A path that was typed, from the root: `~` is the home folder, as no shell has seen it.
pub fn typed_path(typed: &Path) -> PathBuf {
    let in_home = typed.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.or_else(|| std::path::absolute(typed).ok()).unwrap_or_else(|| typed.to_owned())
}

/// Themes, or keymaps.
#[derive(Clone, Copy)]
pub struct FileKind {
    pub noun: &'static str,
    /// The code of its problems.
    pub code: ErrorCode,
    pub folder: &'static str,
    pub built_in: &'static [(&'static str, &'static str)],
}

/// The text of one theme or keymap, and where it is from.
pub struct ConfigFile {
    family: FileKind,
    /// `None` for a built-in file.
    path: Option<PathBuf>,
    label: String,
    text: String,
}

impl FileKind {
    /// The named file and all that it inherits from, the furthest ancestor first.
    pub fn with_ancestors(self, name: &str, config_dir: &Path) -> Result<Vec<ConfigFile>, Problem> {
        #[derive(Deserialize)]
        struct Parent {
            inherits: Option<Spanned<String>>,
        }

        let mut ancestors = Vec::new();
        let mut source = self.find(name, config_dir, None)?;
        while let Some(parent) = source.parse::<Parent>()?.inherits {
            if ancestors.len() == MAX_ANCESTORS {
                let cause = format!("`inherits` goes in a circle, or more than {MAX_ANCESTORS} deep");
                return Err(source.problem(parent.span(), cause, "Inherit from a built-in one."));
            }
            let found = self.find(parent.get_ref(), config_dir, Some(&source));
            let found = found.map_err(|problem| source.problem(parent.span(), problem.cause, problem.next_step))?;
            ancestors.push(std::mem::replace(&mut source, found));
        }
        ancestors.push(source);
        ancestors.reverse();
        Ok(ancestors)
    }

    /// The built-in names, then the user's.
    pub fn names(self, config_dir: &Path) -> Vec<String> {
        let mut names: Vec<String> = self.built_in.iter().map(|(name, _)| (*name).to_owned()).collect();
        for entry in std::fs::read_dir(config_dir.join(self.folder)).into_iter().flatten().flatten() {
            let file = entry.file_name();
            let name = file.to_str().and_then(|file| file.strip_suffix(".toml"));
            names.extend(name.filter(|name| !names.iter().any(|known| known == name)).map(str::to_owned));
        }
        names
    }

    /// A user's file hides the built-in one of its name, except from itself and from other built-in files.
    fn find(self, name: &str, config_dir: &Path, heir: Option<&ConfigFile>) -> Result<ConfigFile, Problem> {
        let name = name.trim();
        let folder = config_dir.join(self.folder);
        let by_path = name.contains('/') || name.ends_with(".toml");
        let path = if by_path {
            let base = heir.and_then(|heir| heir.path.as_deref()?.parent()).unwrap_or(config_dir);
            let home = name.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
            let places = home.into_iter().chain([base.join(name), folder.join(name)]);
            places.into_iter().find(|path| path.exists()).unwrap_or_else(|| name.into())
        } else {
            folder.join(format!("{name}.toml"))
        };
        let skips_user = heir.is_some_and(|heir| heir.path.as_ref().is_none_or(|own| *own == path));
        let built_in = self.built_in.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        match built_in {
            Some((name, text)) if skips_user || !path.exists() => {
                let label = format!("{}/{name}.toml", self.folder);
                Ok(ConfigFile { family: self, path: None, label, text: (*text).to_owned() })
            }
            _ if by_path || path.exists() => {
                // Text copied from a web page can hold no-break spaces, which TOML refuses without naming them.
                let text = text::read_with_comments(&path, &["#"])?.replace('\u{a0}', " ");
                Ok(ConfigFile { family: self, label: path.display().to_string(), path: Some(path), text })
            }
            _ => {
                let next_step =
                    format!("Use one of {}, or create {}.", self.names(config_dir).join(", "), path.display());
                Err(Problem::new(self.code, format!("There is no {} `{name}`", self.noun), next_step))
            }
        }
    }
}

impl ConfigFile {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            let next_step = format!("Correct the TOML there; docs/themes.md shows a whole {}.", self.family.noun);
            self.problem(error.span().unwrap_or_default(), error.message().trim(), next_step)
        })
    }

    pub fn problem(&self, span: Range<usize>, cause: impl AsRef<str>, next_step: impl Into<Advice>) -> Problem {
        let (line, column) = text::line_and_column(&self.text, span.start);
        Problem::new(self.family.code, format!("{}:{line}:{column}: {}", self.label, cause.as_ref()), next_step)
    }
}
