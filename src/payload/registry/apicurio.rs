//! Apicurio's own API, for the ids that its own serializers write.
//!
//! It numbers each version (a global id) and each distinct text (a content id), and a frame does not say which it holds.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::client::{LONG_WORK, MOST_REFERENCES, RegisteredSchema, escape};
use super::http::{HttpClient, UNREACHABLE};
use crate::model::masked::{ApicurioId, OtherId};
use crate::model::{ErrorCode, Problem};
use crate::payload::SchemaMissing;
use crate::projection::subjects::{Reference, SchemaKind};

/// Of the artifacts that share a text, and of an artifact's versions. Past it a schema only lacks its name.
const PAGE: usize = 500;

/// The client of one Apicurio registry.
pub struct Apicurio {
    pub http: HttpClient,
    /// What the user says that frames hold.
    ids: Option<ApicurioId>,
    patience: Duration,
}

#[derive(Deserialize)]
pub struct Artifacts {
    pub artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub id: String,
    #[serde(rename = "groupId")]
    group: Option<String>,
    #[serde(rename = "type")]
    kind: Option<SchemaKind>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactReference {
    group_id: Option<String>,
    artifact_id: String,
    version: Option<String>,
    name: String,
}

fn artifact_path(group: Option<&str>, id: &str) -> String {
    format!("/groups/{}/artifacts/{}", escape(group.unwrap_or("default")), escape(id))
}

impl ArtifactReference {
    fn path(&self) -> String {
        let version = escape(self.version.as_deref().unwrap_or("latest"));
        format!("{}/versions/{version}", artifact_path(self.group_id.as_deref(), &self.artifact_id))
    }

    /// A version may be any word, so one that is no number becomes a part of the subject.
    fn as_reference(&self) -> Reference {
        let group = self.group_id.iter().filter(|group| *group != "default");
        let number = self.version.as_ref().and_then(|version| version.parse().ok());
        let word = self.version.iter().filter(|_| number.is_none());
        let subject = group.chain([&self.artifact_id]).chain(word).map(String::as_str).collect::<Vec<_>>().join("/");
        Reference { name: self.name.clone(), subject, version: number.unwrap_or(1) }
    }
}

impl Apicurio {
    /// `None` unless the addresses are those of Apicurio's Confluent API.
    pub fn beside(http: &HttpClient, ids: Option<ApicurioId>, patience: Duration) -> Option<Self> {
        let own = |url: &String| Some(format!("{}/apis/registry/v2", url.split_once("/apis/ccompat/")?.0));
        let urls: Vec<String> = http.urls.iter().map(own).collect::<Option<_>>()?;
        (!urls.is_empty()).then(|| Self { http: http.at(urls), ids, patience })
    }

    fn artifacts(&self, kind: ApicurioId, id: u32) -> Result<Vec<Artifact>, SchemaMissing> {
        let path = format!("/search/artifacts?{}={id}&limit={PAGE}", kind.name());
        match self.http.get::<Artifacts>(&path, self.patience) {
            // An outage must not settle what the id means. Otherwise the search may just be closed to this user.
            Err(SchemaMissing::Failed(problem)) if problem.code == UNREACHABLE => Err(SchemaMissing::Failed(problem)),
            reply => Ok(reply.map(|reply| reply.artifacts).unwrap_or_default()),
        }
    }

    /// The kind that is `usual` for the frame, unless only the other leads to the artifact that the topic suggests.
    pub fn kind_of(&self, id: u32, usual: ApicurioId, subject: &str) -> Result<ApicurioId, SchemaMissing> {
        if let Some(kind) = self.ids {
            return Ok(kind);
        }
        let fits = |kind| self.artifacts(kind, id).map(|found| found.iter().any(|artifact| artifact.id == subject));
        let other = if usual == ApicurioId::Global { ApicurioId::Content } else { ApicurioId::Global };
        Ok(if !fits(usual)? && fits(other)? { other } else { usual })
    }

    /// Whether [`Self::kind_of`] could take a 4-byte id under this subject for a global one.
    pub fn may_mean_global_ids(&self, subject: &str) -> Result<bool, SchemaMissing> {
        if let Some(kind) = self.ids {
            return Ok(kind == ApicurioId::Global);
        }
        let path = format!("/search/artifacts?name={}&limit={PAGE}", escape(subject));
        let Artifacts { artifacts } = self.http.get(&path, self.patience)?;
        for artifact in artifacts.iter().filter(|artifact| artifact.id == subject) {
            let versions = self.versions(artifact)?;
            let is_a_content_id = |id: &Value| versions.iter().any(|version| version["contentId"] == *id);
            if versions.len() >= PAGE || !versions.iter().all(|version| is_a_content_id(&version["globalId"])) {
                return Ok(true);
            }
        }
        Ok(artifacts.len() >= PAGE)
    }

    pub fn by_id(&self, kind: ApicurioId, id: u32, subject: &str) -> Result<RegisteredSchema, SchemaMissing> {
        let (mut root, mut wanted) = self.text_and_references(&format!("/ids/{}s/{id}", kind.name()))?;
        let deadline = Instant::now() + self.patience * LONG_WORK;
        let mut seen = HashSet::new();
        let mut referenced = Vec::new();
        while let Some(reference) = wanted.pop() {
            if !seen.insert(reference.as_reference()) {
                continue;
            }
            if seen.len() > MOST_REFERENCES || Instant::now() > deadline {
                let cause = format!("its references number more than {MOST_REFERENCES}, or took too long to fetch");
                return Err(Problem::new(ErrorCode::Registry, cause, "Try again, or choose a local schema.").into());
            }
            let (schema, more) = self.text_and_references(&reference.path()).map_err(|missing| {
                let cause = format!("it refers to {}, which the registry lacks", reference.artifact_id);
                let lacking = Problem::new(ErrorCode::NotFound, cause, "Register it again.").into();
                if missing == SchemaMissing::Missing { lacking } else { missing }
            })?;
            wanted.extend(more);
            referenced.push((reference.as_reference(), Arc::new(schema)));
        }
        root.referenced = Some(referenced);
        root.other_id = Some(OtherId::Apicurio(Some(kind), id));
        if let Some(artifact) = self.artifacts(kind, id)?.into_iter().min_by_key(|artifact| artifact.id != subject) {
            root.version = self.version_of(&artifact, kind, id);
            root.schema_type = artifact.kind;
            root.subject = Some(artifact.id);
        }
        Ok(root)
    }

    fn text_and_references(&self, path: &str) -> Result<(RegisteredSchema, Vec<ArtifactReference>), SchemaMissing> {
        let text = String::from_utf8_lossy(&self.http.get_bytes(path, self.patience)?).into_owned();
        let references: Vec<ArtifactReference> = match self.http.get(&format!("{path}/references"), self.patience) {
            // Apicurio has had references since 2.2.
            Err(SchemaMissing::Failed(problem)) if problem.code == ErrorCode::Unsupported => Vec::new(),
            reply => reply?,
        };
        let own = Some(references.iter().map(ArtifactReference::as_reference).collect());
        Ok((RegisteredSchema { schema: text, references: own, ..RegisteredSchema::default() }, references))
    }

    fn versions(&self, artifact: &Artifact) -> Result<Vec<Value>, SchemaMissing> {
        let path = format!("{}/versions?limit={PAGE}", artifact_path(artifact.group.as_deref(), &artifact.id));
        let reply: Value = self.http.get(&path, self.patience)?;
        Ok(reply["versions"].as_array().cloned().unwrap_or_default())
    }

    fn version_of(&self, artifact: &Artifact, kind: ApicurioId, id: u32) -> Option<u32> {
        let own = self.versions(artifact).ok()?.into_iter().find(|version| version[kind.name()] == id)?;
        own["version"].as_str()?.parse().ok()
    }
}
