//! CreateAcls, DeleteAcls, AlterClientQuotas and AlterUserScramCredentials.

use std::str::FromStr;

use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterUserScramCredentialsRequest, CreateAclsRequest, DeleteAclsRequest,
};
use openssl::hash::MessageDigest;

use super::{ChangeError, ClusterWriter, ItemReply, Outcomes, Recipient, call, text};
use crate::kafka::client::access::{OPERATIONS, PATTERNS, PERMISSIONS, RESOURCE_TYPES, code};
use crate::model::{ErrorCode, Problem};
use crate::projection::Acl;

const NEEDS_ALTER: &str = "Alter on the cluster";

/// A SCRAM mechanism, with Kafka's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    Sha256 = 1,
    Sha512 = 2,
}

impl Mechanism {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "SCRAM-SHA-256",
            Self::Sha512 => "SCRAM-SHA-512",
        }
    }
}

impl FromStr for Mechanism {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        [Self::Sha256, Self::Sha512].into_iter().find(|known| is_spelling_of(known.name(), text)).ok_or_else(|| {
            let next_step = "Use SCRAM-SHA-256 or SCRAM-SHA-512.";
            Problem::new(ErrorCode::Usage, format!("`{text}` is not a mechanism"), next_step)
        })
    }
}

/// Kafka's tools write `DescribeConfigs`, its logs `DESCRIBE_CONFIGS`.
fn is_spelling_of(word: &str, typed: &str) -> bool {
    let letters = |text: &str| text.trim().replace(['_', '-'], "").to_ascii_lowercase();
    letters(word) == letters(typed)
}

fn known<Kind: Copy + Into<&'static str>>(what: &str, kinds: &[Kind], typed: &str) -> Result<Kind, Problem> {
    kinds.iter().copied().find(|&kind| is_spelling_of(kind.into(), typed)).ok_or_else(|| {
        let words: Vec<&str> = kinds.iter().map(|&kind| kind.into()).collect();
        Problem::new(ErrorCode::Usage, format!("`{typed}` is not {what}"), format!("Use one of: {}.", words.join(", ")))
    })
}

/// The words are the resource type, pattern, operation and permission, in any of their spellings.
pub fn acl_from_words(principal: &str, host: &str, resource: &str, words: [&str; 4]) -> Result<Acl, Problem> {
    if !principal.split_once(':').is_some_and(|(kind, name)| !kind.is_empty() && !name.is_empty()) {
        let cause = format!("the principal `{principal}` lacks a type or a name");
        return Err(Problem::new(ErrorCode::Usage, cause, "Write it like User:billing."));
    }
    Ok(Acl {
        principal: principal.to_owned(),
        resource_type: known("a type of resource", &RESOURCE_TYPES, words[0])?,
        resource: resource.to_owned(),
        // The first, `match`, would make a deletion take other ACLs with it.
        pattern: known("a pattern", &PATTERNS[1..], words[1])?,
        operation: known("an operation", &OPERATIONS, words[2])?,
        permission: known("a permission", &PERMISSIONS, words[3])?,
        host: host.to_owned(),
    })
}

impl ClusterWriter {
    pub async fn create_acls(&self, acls: &[Acl]) -> Outcomes {
        let creation = |acl: &Acl| {
            AclCreation::default()
                .with_resource_type(code(&RESOURCE_TYPES, acl.resource_type))
                .with_resource_name(text(&acl.resource))
                .with_resource_pattern_type(code(&PATTERNS, acl.pattern))
                .with_principal(text(&acl.principal))
                .with_host(text(&acl.host))
                .with_operation(code(&OPERATIONS, acl.operation))
                .with_permission_type(code(&PERMISSIONS, acl.permission))
        };
        let request = call(1..=3, |_| CreateAclsRequest::default().with_creations(acls.iter().map(creation).collect()));
        self.send(Recipient::Controller, (acls.len(), NEEDS_ALTER), &request, |reply| {
            reply.results.into_iter().map(|result| ItemReply::new(result.error_code, result.error_message)).collect()
        })
        .await
    }

    /// Each filter matches its one ACL and no other.
    pub async fn delete_acls(&self, acls: &[Acl]) -> Outcomes {
        let filter = |acl: &Acl| {
            DeleteAclsFilter::default()
                .with_resource_type_filter(code(&RESOURCE_TYPES, acl.resource_type))
                .with_resource_name_filter(Some(text(&acl.resource)))
                .with_pattern_type_filter(code(&PATTERNS, acl.pattern))
                .with_principal_filter(Some(text(&acl.principal)))
                .with_host_filter(Some(text(&acl.host)))
                .with_operation(code(&OPERATIONS, acl.operation))
                .with_permission_type(code(&PERMISSIONS, acl.permission))
        };
        let request = call(1..=3, |_| DeleteAclsRequest::default().with_filters(acls.iter().map(filter).collect()));
        self.send(Recipient::Controller, (acls.len(), NEEDS_ALTER), &request, |reply| {
            let replies = reply.filter_results.into_iter().map(|result| {
                match result.matching_acls.into_iter().find(|acl| acl.error_code != 0) {
                    Some(acl) => ItemReply::new(acl.error_code, acl.error_message),
                    None => ItemReply::new(result.error_code, result.error_message),
                }
            });
            replies.collect()
        })
        .await
    }

    /// An entity is kinds with their names, `None` being the default. A limit of `None` is taken away.
    pub async fn alter_quotas(
        &self,
        entity: &[(String, Option<String>)],
        limits: &[(String, Option<f64>)],
    ) -> Result<(), ChangeError> {
        let request = call(0..=1, |_| {
            let entity = entity.iter().map(|(kind, name)| {
                EntityData::default().with_entity_type(text(kind)).with_entity_name(name.as_deref().map(text))
            });
            let operations = limits.iter().map(|(key, limit)| {
                OpData::default().with_key(text(key)).with_value(limit.unwrap_or(0.0)).with_remove(limit.is_none())
            });
            let entry = EntryData::default().with_entity(entity.collect()).with_ops(operations.collect());
            AlterClientQuotasRequest::default().with_validate_only(self.validate_only).with_entries(vec![entry])
        });
        self.send_one(Recipient::Controller, "AlterConfigs on the cluster", &request, |mut reply| {
            reply.entries.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }

    /// The password is salted here, and never leaves. With none, the credential is deleted.
    pub async fn alter_user(
        &self,
        name: &str,
        mechanism: Mechanism,
        password_and_iterations: Option<(&str, i32)>,
    ) -> Result<(), ChangeError> {
        let mut request = AlterUserScramCredentialsRequest::default();
        match password_and_iterations {
            None => {
                let deletion = ScramCredentialDeletion::default().with_name(text(name));
                request.deletions.push(deletion.with_mechanism(mechanism as i8));
            }
            Some((password, iterations)) => {
                let salted = salted(password, mechanism, iterations).map_err(|error| {
                    let cause = format!("cannot salt the password: {error}");
                    ChangeError::Refused(Problem::new(ErrorCode::Internal, cause, "Check this host's OpenSSL."))
                })?;
                request.upsertions.push(salted.with_name(text(name)));
            }
        }
        self.send_one(Recipient::Controller, NEEDS_ALTER, &call(0..=0, |_| request.clone()), |mut reply| {
            reply.results.pop().map(|result| ItemReply::new(result.error_code, result.error_message))
        })
        .await
    }
}

fn salted(
    password: &str,
    mechanism: Mechanism,
    iterations: i32,
) -> Result<ScramCredentialUpsertion, openssl::error::ErrorStack> {
    let digest = if mechanism == Mechanism::Sha256 { MessageDigest::sha256() } else { MessageDigest::sha512() };
    let mut salt = vec![0; 24];
    let mut salted = vec![0; digest.size()];
    openssl::rand::rand_bytes(&mut salt)?;
    openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), &salt, iterations.unsigned_abs() as usize, digest, &mut salted)?;
    Ok(ScramCredentialUpsertion::default()
        .with_mechanism(mechanism as i8)
        .with_iterations(iterations)
        .with_salt(salt.into())
        .with_salted_password(salted.into()))
}
