//! Which documents a service would load: those of its file, its profiles' files and its imports, in Spring's order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::environment::{Entry, Environment, Source, UnreadImport, Value, Variables};
use super::{at_line, locate, profiles, yaml};
use crate::config::properties::ValueForm;
use crate::config::properties::file::{is_yaml, java_entries, read_text};
use crate::config::{Properties, PropertySource, bad_config};
use crate::model::Problem;

const EXTENSIONS: [&str; 3] = ["properties", "yml", "yaml"];
const MAX_FILES: usize = 100;
const MAX_TREE_FILES: usize = 10_000;
const MAX_TREE_DEPTH: usize = 8;
const JSON_VARIABLE: &str = "SPRING_APPLICATION_JSON";

/// For `application-prod.yml`: the `application.yml` beside it, and `prod`.
pub fn base_of(file: &Path) -> Option<(PathBuf, &str)> {
    let (stem, profile) = file.file_stem()?.to_str()?.split_once('-')?;
    Some((beside(file, stem).filter(|_| stem == "application")?, profile))
}

/// The file of this stem in the same folder, in the same format if there is a choice.
fn beside(file: &Path, stem: &str) -> Option<PathBuf> {
    let extensions = file.extension().and_then(|own| own.to_str()).into_iter().chain(EXTENSIONS);
    extensions.map(|extension| file.with_file_name(format!("{stem}.{extension}"))).find(|path| path.is_file())
}

pub fn load<'a>(
    file: &Path,
    text: &str,
    arguments: &Properties,
    variables: &'a Variables,
) -> Result<Environment<'a>, Problem> {
    let overrides = overrides(arguments, variables)?;
    let base = base_of(file);
    let pass = |active: Option<&[String]>| {
        let environment = Environment {
            files: Vec::new(),
            overrides: overrides.clone(),
            variables,
            unread: Vec::new(),
            other_profiles: BTreeSet::new(),
        };
        let mut loader = Loader { environment, active, named: (file, text), loaded: Vec::new() };
        loader.with_profile_files(base.as_ref().map_or(file, |(base, _)| base)).map(|()| loader.environment)
    };
    let stem = file.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    // The documents that need no profile say which profiles are active.
    let active = profiles::active(&pass(None)?, stem.strip_prefix("application-"))?;
    let mut environment = pass(Some(&active))?;
    refuse_unknown_profiles(file, &environment)?;
    environment.other_profiles.retain(|profile| !active.contains(profile));
    Ok(environment)
}

fn overrides(arguments: &Properties, variables: &Variables) -> Result<Vec<Source>, Problem> {
    let mut sources = vec![Source::of_variables(variables)];
    if let Some(json) = variables.get(JSON_VARIABLE) {
        let source = PropertySource::Variable(JSON_VARIABLE.into());
        let entries = yaml::documents(json, Path::new(JSON_VARIABLE))?.into_iter().flatten();
        sources.push(Source::new(entries.map(|entry| Entry { source: source.clone(), ..entry }).collect()));
    }
    let own = arguments.iter().filter(|(key, _)| key.starts_with("spring."));
    let entries = own.map(|(key, property)| {
        // The file is also read for completion and to recognise clusters, when no command may run.
        if property.form == ValueForm::Command {
            let next_step = "Use Kafka's name for it, as in sasl.password.command.";
            return Err(property.problem("a `spring.` property cannot come from a command", next_step));
        }
        let text = property.fetch()?;
        Ok(Entry::new(key, Value::Text(text), property.source.clone()))
    });
    sources.push(Source::new(entries.collect::<Result<_, Problem>>()?));
    Ok(sources)
}

/// A mistyped profile would lead to the default brokers without a word.
fn refuse_unknown_profiles(file: &Path, environment: &Environment) -> Result<(), Problem> {
    let Some(typed) = environment.overrides.last().and_then(|source| source.get(profiles::ACTIVE)) else {
        return Ok(());
    };
    let known = &environment.other_profiles;
    let is_known = |name: &String| {
        name == "default" || known.contains(name) || environment.get(&format!("spring.profiles.group.{name}")).is_some()
    };
    let Some(unknown) = profiles::names(environment, typed)?.into_iter().find(|name| !is_known(name)) else {
        return Ok(());
    };
    let next_step = match Vec::from_iter(known.iter().map(String::as_str)).join(", ") {
        names if names.is_empty() => "It has no profiles, so leave that out.".to_owned(),
        names => format!("It has: {names}."),
    };
    Err(bad_config(format!("{}: {} has no profile `{unknown}`", typed.source, file.display()), next_step))
}

struct Loader<'a, 'b> {
    environment: Environment<'a>,
    /// `None` while they are not yet known.
    active: Option<&'b [String]>,
    /// The user's file with its text, since a pipe can be read only once.
    named: (&'b Path, &'b str),
    loaded: Vec<PathBuf>,
}

impl Loader<'_, '_> {
    fn with_profile_files(&mut self, file: &Path) -> Result<(), Problem> {
        self.file(file)?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        for profile in self.active.unwrap_or_default() {
            let stem = format!("{stem}-{profile}");
            let named = self.named.0;
            let is_named = named.with_extension("") == file.with_file_name(&stem);
            if let Some(own) = if is_named { Some(named.to_owned()) } else { beside(file, &stem) } {
                self.file(&own)?;
            }
        }
        let siblings = Path::new(".").join(file).with_file_name("").read_dir().into_iter().flatten().flatten();
        self.environment.other_profiles.extend(siblings.filter_map(|sibling| {
            let name = sibling.file_name().into_string().ok()?;
            let (profile, extension) = name.strip_prefix(&*stem)?.strip_prefix('-')?.rsplit_once('.')?;
            EXTENSIONS.contains(&extension).then(|| profile.to_owned())
        }));
        Ok(())
    }

    fn file(&mut self, file: &Path) -> Result<(), Problem> {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        if self.loaded.contains(&real) {
            return Ok(());
        }
        if self.loaded.len() == MAX_FILES {
            let cause = format!("{} imports more than {MAX_FILES} files", self.named.0.display());
            return Err(bad_config(cause, "Give -F the one that has the Kafka settings."));
        }
        self.loaded.push(real);
        let text = if file == self.named.0 { self.named.1.to_owned() } else { read_text(file)? };
        let documents = if is_yaml(file, &text) { yaml::documents(&text, file)? } else { properties(&text, file)? };
        for document in documents.into_iter().map(Source::new) {
            if self.is_active(&document)? {
                let imports = document.get("spring.config.import").cloned();
                self.environment.files.push(document);
                imports.map_or(Ok(()), |imports| self.import(&imports, file))?;
            }
        }
        Ok(())
    }

    fn is_active(&mut self, document: &Source) -> Result<bool, Problem> {
        if let Some(wanted) = document.get("spring.config.activate.on-cloud-platform") {
            let in_kubernetes = self.environment.variables.contains_key("KUBERNETES_SERVICE_HOST");
            let detected = if in_kubernetes { "kubernetes" } else { "none" };
            let platform = self.environment.text("spring.main.cloud-platform")?.unwrap_or_else(|| detected.into());
            if !self.environment.text_of(wanted)?.eq_ignore_ascii_case(&platform) {
                return Ok(false);
            }
        }
        // The second is its name before Spring Boot 2.4.
        let names = ["spring.config.activate.on-profile", "spring.profiles"];
        let Some(condition) = names.iter().find_map(|name| document.get(name)) else { return Ok(true) };
        let Some(active) = self.active else { return Ok(false) };
        let expression = self.environment.text_of(condition)?;
        self.environment.other_profiles.extend(profiles::named_in(&expression).map(str::to_owned));
        profiles::holds(&expression, active).or(expression.is_empty().then_some(true)).ok_or_else(|| {
            let cause = format!("{}: the profile expression is malformed", condition.source);
            bad_config(cause, "Write it like `prod & (eu | us)`.")
        })
    }

    fn import(&mut self, list: &Entry, importer: &Path) -> Result<(), Problem> {
        let locations = self.environment.fill(list).text;
        for location in locations.split([',', ';']).map(str::trim).filter(|location| !location.is_empty()) {
            let optional = location.strip_prefix("optional:");
            let location = optional.unwrap_or(location);
            let is_read = match location.strip_prefix("configtree:") {
                Some(folder) => self.tree(folder, importer),
                None => self.location(location, importer)?,
            };
            if !is_read {
                self.environment
                    .unread
                    .push(UnreadImport { source: list.source.clone(), is_optional: optional.is_some() });
            }
        }
        Ok(())
    }

    /// Whether there is such a file. A server's address, such as `vault://…`, is none.
    fn location(&mut self, location: &str, importer: &Path) -> Result<bool, Problem> {
        // A hint such as `[.yaml]` is not needed, since the content tells.
        let location = location.split_once("[.").map_or(location, |(path, _)| path);
        let next_to_it = Some(importer.with_file_name(location)).filter(|path| path.exists());
        let path = next_to_it.unwrap_or_else(|| locate(location, self.named.0));
        let file = if path.is_dir() { beside(&path.join("application"), "application") } else { Some(path) };
        let Some(file) = file.filter(|file| file.is_file()) else { return Ok(false) };
        self.with_profile_files(&file).map(|()| true)
    }

    /// A folder in which each file is a property, as Kubernetes mounts a secret.
    fn tree(&mut self, location: &str, importer: &Path) -> bool {
        let parent = location.strip_suffix("*/");
        let folder = locate(parent.unwrap_or(location), importer);
        let roots = if parent.is_some() { children(&folder) } else { vec![folder.clone()] };
        let mut wanted: Vec<_> = roots.into_iter().rev().map(|root| (root, Vec::<String>::new())).collect();
        let mut entries = Vec::new();
        for _ in 0..MAX_TREE_FILES {
            let Some((path, names)) = wanted.pop() else { break };
            if path.is_file() {
                entries.push(Entry::new(&names.join("."), Value::File(path.clone()), at_line(&path, 1)));
            } else if names.len() < MAX_TREE_DEPTH {
                for child in children(&path) {
                    let name = child.file_name().unwrap_or_default().to_string_lossy().into_owned();
                    wanted.push((child, [&names[..], &[name]].concat()));
                }
            }
        }
        self.environment.files.push(Source::new(entries));
        folder.is_dir() && wanted.is_empty()
    }
}

/// By name, without the `..data` folders that Kubernetes adds.
fn children(folder: &Path) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let visible = all.filter(|child| !child.file_name().to_string_lossy().starts_with(".."));
    BTreeSet::from_iter(visible.map(|child| child.path())).into_iter().collect()
}

/// A line of `#---` ends a document, unless a comment of the same kind adjoins it.
fn properties(text: &str, file: &Path) -> Result<Vec<Vec<Entry>>, Problem> {
    let lines: Vec<&str> = text.lines().collect();
    let is_separator = |index: &usize| {
        let line = lines[*index].trim_end();
        let mut neighbours =
            [index.checked_sub(1), Some(index + 1)].into_iter().flatten().filter_map(|at| lines.get(at));
        ["#---", "!---"].contains(&line) && !neighbours.any(|neighbour| neighbour.starts_with(&line[..1]))
    };
    let separators: Vec<usize> = (0..lines.len()).filter(is_separator).collect();
    let mut documents = vec![Vec::new(); separators.len() + 1];
    for written in java_entries(text, file)? {
        let entry = Entry::new(&written.key, Value::Text(written.value), at_line(file, written.line));
        documents[separators.partition_point(|&index| index < written.line)].push(entry);
    }
    Ok(documents)
}
