//! The parts of Confluent's registry API that a reader needs. Every call waits, for a bounded time.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::apicurio::Apicurio;
use super::glue::Glue;
use super::http::{HttpClient, UNREACHABLE};
use super::single_flight::SingleFlight;
use crate::config::decoding::{RegistryApi, RegistrySettings};
use crate::model::masked::{ApicurioId, OtherId};
use crate::model::{ErrorCode, Problem};
use crate::payload::avro::may_have_customary_types;
use crate::payload::{SchemaMissing, uuid};
use crate::projection::subjects::{Reference, SchemaKind};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const PAGE: usize = 500;
const MOST_VERSIONS: usize = 500_000;
pub(super) const MOST_REFERENCES: usize = 1000;
/// How many requests' time a listing, or all of a schema's references, may take.
pub(super) const LONG_WORK: u32 = 8;

/// How long to wait, and how long to leave a registry alone.
#[derive(Clone, Copy)]
pub struct RegistryTimeouts {
    pub request: Duration,
    pub outage: Duration,
}

impl RegistryTimeouts {
    /// A request is shorter than a page's time, so that the page can still say why its records did not decode.
    pub const USUAL: Self = Self { request: Duration::from_secs(4), outage: Duration::from_secs(5) };
}

/// A schema as the registry gives it. What a reply leaves out depends on the request and the registry.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct RegisteredSchema {
    pub schema: String,
    #[serde(rename = "schemaType")]
    pub(super) schema_type: Option<SchemaKind>,
    pub(super) references: Option<Vec<Reference>>,
    pub id: Option<u32>,
    pub subject: Option<String>,
    pub version: Option<u32>,
    #[serde(rename = "ruleSet", default)]
    pub(super) rule_set: serde_json::Value,
    /// What it was found by, if that was none of Confluent's ids.
    #[serde(skip)]
    pub other_id: Option<OtherId>,
    /// All that it refers to, if that came with it.
    #[serde(skip)]
    pub(super) referenced: Option<Vec<(Reference, Arc<RegisteredSchema>)>>,
}

impl RegisteredSchema {
    /// Some registries name no type for any schema, so the text is asked too.
    pub fn kind(&self) -> SchemaKind {
        let is_json = self.schema.trim_start().starts_with(['{', '[', '"']);
        self.schema_type.unwrap_or(if is_json { SchemaKind::Avro } else { SchemaKind::Protobuf })
    }

    /// Whether a rule of its data contract has producers encrypt fields, or the whole payload.
    pub fn encrypts(&self) -> bool {
        let lists = self.rule_set.as_object().into_iter().flatten().filter_map(|(_, rules)| rules.as_array());
        lists.flatten().any(|rule| {
            rule["type"].as_str().is_some_and(|kind| kind.starts_with("ENCRYPT")) && rule["disabled"] != true
        })
    }

    pub fn references(&self) -> &[Reference] {
        self.references.as_deref().unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct SchemaUse {
    pub subject: String,
    pub version: u32,
}

/// The client of one schema registry.
pub struct Registry {
    pub(super) http: HttpClient,
    /// Apicurio's own API, if the address is that of its Confluent one.
    pub(super) apicurio: Option<Apicurio>,
    /// If it is AWS Glue, `http` refuses every request.
    pub(super) glue: Option<Glue>,
    pub(super) timeouts: RegistryTimeouts,
    /// Until when requests for schemas fail at once, and with what.
    outage: Mutex<Option<(Instant, SchemaMissing)>>,
    referenced: SingleFlight<(String, u32), Arc<RegisteredSchema>>,
    pub(super) survey: SingleFlight<(), Arc<super::SchemaSurvey>>,
}

impl Registry {
    pub fn new(settings: &RegistrySettings, timeouts: RegistryTimeouts) -> Self {
        let http = HttpClient::new(settings);
        let (apicurio, glue) = match &settings.api {
            RegistryApi::Confluent(ids) => (Apicurio::beside(&http, *ids, timeouts.request), None),
            RegistryApi::Glue(glue) => {
                (None, Some(Glue::new(*glue.clone(), settings.access.clone(), timeouts.request)))
            }
        };
        Self {
            apicurio,
            glue,
            http,
            timeouts,
            outage: Mutex::default(),
            referenced: SingleFlight::new(timeouts.outage),
            survey: SingleFlight::new(timeouts.outage),
        }
    }

    /// `subject` picks the context. Some registries take it as a filter instead, so a miss is asked again without it.
    pub fn by_id(&self, id: u32, subject: Option<&str>) -> Result<RegisteredSchema, SchemaMissing> {
        if self.glue.is_some() {
            return Err(SchemaMissing::Missing);
        }
        self.in_context(&format!("/schemas/ids/{id}"), subject, |path| self.guarded(path))
    }

    /// For the 4-byte id that a record holds. Apicurio 2's serializers may have put a global id there.
    pub fn by_framed_id(&self, id: u32, subject: &str) -> Result<RegisteredSchema, SchemaMissing> {
        let kind = self.apicurio.as_ref().map(|own| self.guard(|| own.kind_of(id, ApicurioId::Content, subject)));
        match kind.transpose()? {
            Some(ApicurioId::Global) => self.by_other_id(OtherId::Apicurio(Some(ApicurioId::Global), id), subject),
            _ => self.by_id(id, Some(subject)),
        }
    }

    pub fn by_other_id(&self, id: OtherId, subject: &str) -> Result<RegisteredSchema, SchemaMissing> {
        self.guard(|| match (id, &self.glue, &self.apicurio) {
            (OtherId::Glue(id), Some(glue), _) => glue.by_id(&id),
            (OtherId::Apicurio(kind, id), _, Some(own)) => {
                own.by_id(kind.map_or_else(|| own.kind_of(id, ApicurioId::Global, subject), Ok)?, id, subject)
            }
            _ => {
                let next_step = "Give --registry glue:REGION for AWS Glue, or Apicurio's URL with /apis/registry/v2. \
                                 Or choose a format such as file:SCHEMA.";
                Err(Problem::new(ErrorCode::NoRegistry, "the registry that is set is of another kind", next_step)
                    .into())
            }
        })
    }

    /// Whether it is AWS Glue or Apicurio.
    pub fn has_own_serializers(&self) -> bool {
        self.glue.is_some() || self.apicurio.is_some()
    }

    pub fn by_guid(&self, guid: &[u8; 16]) -> Result<RegisteredSchema, SchemaMissing> {
        self.guarded(&format!("/schemas/guids/{}", uuid(guid)))
    }

    /// The subjects that have this schema. A failure here holds back no other request.
    pub fn uses_of(&self, id: u32, subject: Option<&str>) -> Result<Vec<SchemaUse>, SchemaMissing> {
        self.check_outage()?;
        self.in_context(&format!("/schemas/ids/{id}/versions"), subject, |path| {
            self.http.get(path, self.timeouts.request)
        })
    }

    /// With no number, the latest. A numbered one is found even if it was soft-deleted.
    pub fn version(&self, subject: &str, version: Option<u32>) -> Result<RegisteredSchema, SchemaMissing> {
        if let Some(glue) = &self.glue {
            return self.guard(|| glue.version(subject, version));
        }
        let version = version.map_or("latest".to_owned(), |number| format!("{number}?deleted=true"));
        self.guarded(&format!("/subjects/{}/versions/{version}", escape(subject)))
    }

    /// All that a schema refers to, at any remove, each once.
    pub(super) fn references_of(
        &self,
        root: &RegisteredSchema,
    ) -> Result<Vec<(Reference, Arc<RegisteredSchema>)>, SchemaMissing> {
        if let Some(referenced) = &root.referenced {
            return Ok(referenced.clone());
        }
        let deadline = Instant::now() + self.timeouts.request * LONG_WORK;
        let context =
            root.subject.as_deref().and_then(|subject| Some(&subject[..subject.strip_prefix(":.")?.find(':')? + 3]));
        let mut wanted = root.references().to_vec();
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(reference) = wanted.pop() {
            if !seen.insert(reference.clone()) {
                continue;
            }
            if seen.len() > MOST_REFERENCES || Instant::now() > deadline {
                let cause = format!("its references number more than {MOST_REFERENCES}, or took too long to fetch");
                return Err(Problem::new(ErrorCode::Registry, cause, "Try again, or choose a local schema.").into());
            }
            let Reference { subject, version, .. } = reference.clone();
            let subject =
                if subject.starts_with(":.") { subject } else { format!("{}{subject}", context.unwrap_or("")) };
            let fetch = || self.version(&subject, version.try_into().ok()).map(Arc::new);
            let schema =
                self.referenced.get(&(subject.clone(), version.cast_unsigned()), fetch).map_err(|missing| {
                    let cause = format!("it refers to version {version} of {subject}, which the registry lacks");
                    if missing == SchemaMissing::Missing {
                        Problem::new(ErrorCode::NotFound, cause, "Register it again.").into()
                    } else {
                        missing
                    }
                })?;
            wanted.extend_from_slice(schema.references());
            found.push((reference, schema));
        }
        Ok(found)
    }

    pub fn version_numbers(&self, subject: &str) -> Result<Vec<u32>, SchemaMissing> {
        if let Some(glue) = &self.glue {
            return self.guard(|| glue.version_numbers(subject));
        }
        self.guarded(&format!("/subjects/{}/versions", escape(subject)))
    }

    /// Every version of every subject, in few requests. Not every registry has this.
    pub fn all_versions(&self) -> Result<Vec<RegisteredSchema>, SchemaMissing> {
        self.list_versions("")
    }

    /// A version keeps its text only if a survey needs that.
    pub(super) fn list_versions(&self, options: &str) -> Result<Vec<RegisteredSchema>, SchemaMissing> {
        let mut all = BTreeMap::new();
        loop {
            let path = format!("/schemas?offset={}&limit={PAGE}{options}", all.len());
            let page: Vec<RegisteredSchema> = self.http.get(&path, self.timeouts.request * LONG_WORK)?;
            let before = all.len();
            let is_full = page.len() == PAGE;
            for mut version in page {
                version.schema_type = Some(version.kind());
                if version.references().is_empty() && !may_have_customary_types(&version.schema) {
                    version.schema = String::new();
                }
                all.insert((version.subject.clone(), version.version), version);
            }
            // A registry that ignores the offset would give the same page for ever.
            if !is_full || all.len() == before || all.len() >= MOST_VERSIONS {
                return Ok(all.into_values().collect());
            }
        }
    }

    fn in_context<T>(
        &self,
        path: &str,
        subject: Option<&str>,
        get: impl Fn(&str) -> Result<T, SchemaMissing>,
    ) -> Result<T, SchemaMissing> {
        match subject.map(|subject| get(&format!("{path}?subject={}", escape(subject)))) {
            None | Some(Err(SchemaMissing::Missing)) => get(path),
            Some(answer) => answer,
        }
    }

    fn guarded<T: DeserializeOwned>(&self, path: &str) -> Result<T, SchemaMissing> {
        self.guard(|| self.http.get(path, self.timeouts.request))
    }

    /// During an outage it fails at once.
    fn guard<T>(&self, ask: impl FnOnce() -> Result<T, SchemaMissing>) -> Result<T, SchemaMissing> {
        self.check_outage()?;
        ask().inspect_err(|missing| {
            if is_outage(missing) {
                let until = Instant::now() + self.timeouts.outage;
                *self.outage.lock() = Some((until, missing.clone()));
            }
        })
    }

    fn check_outage(&self) -> Result<(), SchemaMissing> {
        let outage = self.outage.lock();
        outage.as_ref().filter(|(until, _)| Instant::now() < *until).map_or(Ok(()), |(_, missing)| Err(missing.clone()))
    }
}

/// Whether any other request would fail the same way.
pub(super) fn is_outage(missing: &SchemaMissing) -> bool {
    let codes = [UNREACHABLE, ErrorCode::Login, ErrorCode::BadConfig, ErrorCode::BadFile];
    matches!(missing, SchemaMissing::Failed(problem) if codes.contains(&problem.code))
}

/// Subjects hold slashes, and one named `..` must not climb the path.
pub(super) fn escape(subject: &str) -> String {
    let escaped = utf8_percent_encode(subject, ESCAPED).to_string();
    if escaped.bytes().all(|byte| byte == b'.') { escaped.replace('.', "%2E") } else { escaped }
}
