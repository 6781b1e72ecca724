//! From names and globs to topics.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::kafka::{Client, KafkaError, Metadata};
use crate::model::{ErrorCode, Named, Problem, advice, text};
use crate::projection::{Topic, Topology};

/// Kafka's own limit.
const MAX_NAME_BYTES: usize = 249;

/// No topic's name can hold any of these.
pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// The cluster's id, and the topics by name, each once.
pub async fn resolve(client: &Client, patterns: &[String]) -> Result<(Option<String>, Vec<Arc<Topic>>), Problem> {
    if patterns.is_empty() {
        let next_step = advice![Named::Topics, " lists the topics visible to you."];
        return Err(Problem::new(ErrorCode::NotFound, "no topic was named", next_step));
    }
    let (globs, names): (Vec<&str>, Vec<&str>) =
        patterns.iter().map(String::as_str).partition(|pattern| is_glob(pattern));
    let mut cluster_id = None;
    let mut topics = BTreeMap::new();
    if !names.is_empty() {
        let possible: Vec<Arc<str>> =
            names.iter().filter(|name| name.len() <= MAX_NAME_BYTES).map(|&name| name.into()).collect();
        let metadata = client.metadata(Some(&possible)).await?;
        client.recognise(&metadata.topology).await?;
        for name in names {
            let topic = named(client, &metadata, name).await?;
            topics.insert(topic.name.clone(), topic);
        }
        cluster_id = metadata.topology.cluster_id;
    }
    if !globs.is_empty() {
        let topology = client.metadata(None).await?.topology;
        client.recognise(&topology).await?;
        for glob in globs {
            topics.extend(matching(&topology, glob)?.into_iter().map(|topic| (topic.name.clone(), topic)));
        }
        cluster_id = topology.cluster_id;
    }
    Ok((cluster_id, topics.into_values().collect()))
}

async fn named(client: &Client, metadata: &Metadata, name: &str) -> Result<Arc<Topic>, Problem> {
    let error = match metadata.topic(name) {
        Ok(topic) => return Ok(topic.clone()),
        Err(error) => error,
    };
    let visible = client.metadata(None).await?.topology;
    if let KafkaError::NoTopic(_) = error {
        return Err(topic_not_found(name, &visible));
    }
    // A broker answers "denied" for a topic that the user may not see, whether it exists or is mistyped.
    let problem = Problem::from(error);
    let next_step = suggestion(name, &visible)
        .map_or(problem.next_step.clone(), |near| advice![near, " ", problem.next_step.clone()]);
    Err(Problem::new(problem.code, format!("cannot open `{name}`: {}", problem.cause), next_step))
}

/// A name is a glob that matches only itself.
pub fn glob(pattern: &str) -> Result<globset::GlobMatcher, Problem> {
    let glob = globset::Glob::new(pattern).map_err(|error| {
        Problem::new(ErrorCode::Usage, format!("`{pattern}` is not a glob: {}", error.kind()), "Use *, ? and [a-z].")
    })?;
    Ok(glob.compile_matcher())
}

fn matching(topology: &Topology, pattern: &str) -> Result<Vec<Arc<Topic>>, Problem> {
    let glob = glob(pattern)?;
    // As a shell treats hidden files: `*` leaves Kafka's own topics out, and `__*` asks for them.
    let wanted = |topic: &&Arc<Topic>| glob.is_match(&*topic.name) && (!topic.internal || pattern.starts_with('_'));
    let topics: Vec<Arc<Topic>> = topology.topics.values().filter(wanted).cloned().collect();
    if topics.is_empty() { Err(topic_not_found(pattern, topology)) } else { Ok(topics) }
}

fn topic_not_found(name: &str, visible: &Topology) -> Problem {
    let cause = if is_glob(name) {
        format!("no topic matching `{name}` was found among those visible to you")
    } else {
        format!("the topic `{name}` was not found")
    };
    let listing = || advice![Named::Topics, " lists the topics visible to you."];
    Problem::new(ErrorCode::NotFound, cause, suggestion(name, visible).map_or_else(listing, Into::into))
}

fn suggestion(name: &str, visible: &Topology) -> Option<String> {
    let near = text::near_misses(name, visible.topics.keys().map(|name| &**name));
    (!near.is_empty()).then(|| format!("Did you mean `{}`?", near.join("` or `")))
}
