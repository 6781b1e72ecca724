//! TLS. librdkafka is handed the certificates as PEM text, so it never meets a format that it cannot read.

use std::path::Path;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode};
use openssl::stack::Stack;
use openssl::x509::store::{X509Lookup, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509StoreContext};

use super::{LibrdkafkaProperty, is_one_of};
use crate::config::keys::{self, ClientIdentity};
use crate::config::{Properties, Property};
use crate::model::{ErrorCode, Problem};

const VERIFY: &str = "enable.ssl.certificate.verification";
const CHECK_NAME: &str = "ssl.endpoint.identification.algorithm";
const SUITES: &str = "ssl.cipher.suites";
const REVOKED: &str = "ssl.crl.location";

/// An OpenSSL that is built in does not know where this host keeps its authorities.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// A cluster's TLS settings, checked.
pub struct Tls {
    connector: SslConnector,
    pub verifies: bool,
    /// The user named the certificates to trust, and any of them may end a chain.
    pub has_own_anchors: bool,
    checks_name: bool,
    /// The subject of the client's certificate, which is its user name to the broker.
    pub subject: Option<String>,
    pub(super) settings: Vec<LibrdkafkaProperty>,
}

impl Tls {
    pub(super) fn reads(key: &str) -> bool {
        keys::reads(key) || [VERIFY, CHECK_NAME, SUITES, REVOKED].contains(&key)
    }

    pub(super) fn new(properties: &Properties) -> Result<Self, Problem> {
        let authorities = keys::authorities(properties)?;
        let identity = keys::identity(properties)?;
        let verifies = !is_one_of(properties, VERIFY, &["false", "f", "0"]);
        let has_own_anchors = verifies && authorities.is_some();
        let checks_name = !is_one_of(properties, CHECK_NAME, &["none", ""]);
        let mut settings =
            vec![(VERIFY, verifies.to_string()), (CHECK_NAME, if checks_name { "https" } else { "none" }.to_owned())];

        let unusable = |error: ErrorStack| {
            let cause = format!("the TLS certificates cannot be used: {}", keys::reason(&error));
            let next_step = "Check them with `openssl x509 -text`; a short key or SHA-1 is refused.";
            Problem::new(ErrorCode::BadConfig, cause, next_step)
        };
        let mut builder = SslConnector::builder(SslMethod::tls_client()).map_err(unusable)?;
        settings.extend(trust(&mut builder, authorities).map_err(unusable)?);
        if let Some(identity) = &identity {
            settings.extend(identify(&mut builder, identity).map_err(unusable)?);
        }
        let bad = |key: &str, property: &Property, error: ErrorStack| {
            property.problem(format!("{key} cannot be used: {}", keys::reason(&error)), "Correct or remove it.")
        };
        if let Some(list) = properties.filled(REVOKED) {
            settings.push(revoke(&mut builder, &list.path()).map_err(|error| bad(REVOKED, list, error))?);
        }
        if let Some(written) = properties.filled(SUITES) {
            settings.extend(limit_suites(&mut builder, written.expose()).map_err(|error| bad(SUITES, written, error))?);
        }
        if !verifies {
            builder.set_verify(SslVerifyMode::NONE);
        }
        let subject = identity.map(|identity| subject(&identity.chain[0]));
        Ok(Self { connector: builder.build(), verifies, has_own_anchors, checks_name, subject, settings })
    }

    pub fn session(&self, host: &str) -> Result<Ssl, ErrorStack> {
        self.connector.configure()?.verify_hostname(self.checks_name).into_ssl(host)
    }

    /// Whether a chain leads from this certificate to a trusted one. `others` may help, and are not trusted.
    pub fn trusts(&self, certificate: &X509, others: &[X509]) -> Result<bool, ErrorStack> {
        let mut chain = Stack::new()?;
        others.iter().try_for_each(|other| chain.push(other.clone()))?;
        let store = self.connector.context().cert_store();
        X509StoreContext::new()?.init(store, certificate, &chain, |context| context.verify_cert())
    }
}

fn trust(
    builder: &mut SslConnectorBuilder,
    authorities: Option<Vec<X509>>,
) -> Result<Option<LibrdkafkaProperty>, ErrorStack> {
    let Some(authorities) = authorities else {
        let bundle = SYSTEM_BUNDLES.into_iter().find(|path| cfg!(feature = "vendored") && Path::new(path).exists());
        return bundle.map(|path| builder.set_ca_file(path).map(|()| ("ssl.ca.location", path.into()))).transpose();
    };
    let mut store = X509StoreBuilder::new()?;
    let text = pem(&authorities)?;
    authorities.into_iter().try_for_each(|authority| store.add_cert(authority))?;
    // Java trusts whatever is in the store: a root, an intermediate, or the broker's own. OpenSSL would want a root.
    store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    builder.set_cert_store(store.build());
    Ok(Some(("ssl.ca.pem", text)))
}

fn identify(
    builder: &mut SslConnectorBuilder,
    ClientIdentity { chain, key }: &ClientIdentity,
) -> Result<[LibrdkafkaProperty; 2], ErrorStack> {
    builder.set_certificate(&chain[0])?;
    chain[1..].iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer.clone()))?;
    builder.set_private_key(key)?;
    let key = String::from_utf8_lossy(&key.private_key_to_pem_pkcs8()?).into_owned();
    Ok([("ssl.certificate.pem", pem(chain)?), ("ssl.key.pem", key)])
}

fn revoke(builder: &mut SslConnectorBuilder, list: &Path) -> Result<LibrdkafkaProperty, ErrorStack> {
    // The bindings panic on a path that is not UTF-8 or holds a NUL.
    let path = list.display().to_string().replace('\0', "");
    builder.cert_store_mut().add_lookup(X509Lookup::file())?.load_crl_file(&path, SslFiletype::PEM)?;
    builder.cert_store_mut().set_flags(X509VerifyFlags::CRL_CHECK)?;
    Ok((REVOKED, path))
}

/// Java lists suites by their standard names. Those of TLS 1.3 keep theirs in OpenSSL, and are always on.
fn limit_suites(builder: &mut SslConnectorBuilder, written: &str) -> Result<Option<LibrdkafkaProperty>, ErrorStack> {
    let written = written.replace('\0', "");
    let names = written.split([',', ':', ' ']).filter(|name| !name.is_empty());
    let names = names.map(|name| if name.starts_with("TLS_") { openssl::ssl::cipher_name(name) } else { name });
    let list = names.filter(|name| !name.starts_with("TLS_")).collect::<Vec<_>>().join(":");
    if list.is_empty() { Ok(None) } else { builder.set_cipher_list(&list).map(|()| Some((SUITES, list))) }
}

fn pem(certificates: &[X509]) -> Result<String, ErrorStack> {
    certificates.iter().map(|certificate| Ok(String::from_utf8_lossy(&certificate.to_pem()?).into_owned())).collect()
}

/// Last part first, as Kafka writes it.
fn subject(certificate: &X509) -> String {
    let parts = certificate.subject_name().entries().map(|entry| {
        let name = entry.object().nid().short_name().unwrap_or("?");
        format!("{name}={}", String::from_utf8_lossy(entry.data().as_slice()))
    });
    Vec::from_iter(parts).into_iter().rev().collect::<Vec<_>>().join(",")
}
