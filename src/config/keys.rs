//! Certificates and keys, from whichever file the user has. A file is known by its content, never by its name.

mod jks;
mod store;

use std::io::Read;

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsProvider};

use super::{Properties, Property, bad_config};
use crate::model::{Problem, text};
use store::{KeyStore, KeyStoreError};

const MAX_FILE_BYTES: u64 = 16_000_000;

const AUTHORITY_KEYS: [&str; 4] =
    ["ssl.ca.location", "ssl.ca.pem", "ssl.truststore.location", "ssl.truststore.certificates"];
const CERTIFICATE_KEYS: [&str; 4] =
    ["ssl.certificate.location", "ssl.certificate.pem", "ssl.keystore.location", "ssl.keystore.certificate.chain"];
const PRIVATE_KEY_KEYS: [&str; 3] = ["ssl.key.location", "ssl.key.pem", "ssl.keystore.key"];
const TRUST_PASSWORD: &str = "ssl.truststore.password";
const STORE_PASSWORD: &str = "ssl.keystore.password";
const KEY_PASSWORD: &str = "ssl.key.password";

/// Whether this module reads the property, or, for a store's type, makes it needless.
pub fn reads(key: &str) -> bool {
    let others = [TRUST_PASSWORD, STORE_PASSWORD, KEY_PASSWORD, "ssl.truststore.type", "ssl.keystore.type"];
    [&AUTHORITY_KEYS[..], &CERTIFICATE_KEYS, &PRIVATE_KEY_KEYS, &others].iter().any(|keys| keys.contains(&key))
}

/// The client's certificates and key, for mutual TLS.
pub struct ClientIdentity {
    /// The client's own certificate first.
    pub chain: Vec<X509>,
    pub key: PKey<Private>,
}

/// The certificate authorities that replace the system's, if the user names any.
pub fn authorities(properties: &Properties) -> Result<Option<Vec<X509>>, Problem> {
    let named = properties.preferred(&AUTHORITY_KEYS).filter(|(_, property)| property.expose() != "probe");
    let Some((key, property)) = named else { return Ok(None) };
    let input = KeyProperty { key, property, properties, passwords: &[TRUST_PASSWORD] };
    let found = match property.path().read_dir() {
        Ok(folder) => {
            let files = folder.filter_map(|entry| std::fs::read(entry.ok()?.path()).ok());
            files.filter_map(|bytes| X509::stack_from_pem(&bytes).ok()).flatten().collect()
        }
        Err(_) => input.open(KeyStore::certificates)?,
    };
    if found.is_empty() { Err(input.lacks("certificate")) } else { Ok(Some(found)) }
}

/// The client's certificate and key, for mutual TLS.
pub fn identity(properties: &Properties) -> Result<Option<ClientIdentity>, Problem> {
    let passwords = &[STORE_PASSWORD, KEY_PASSWORD];
    let input =
        |keys| properties.preferred(keys).map(|(key, property)| KeyProperty { key, property, properties, passwords });
    let (certificate, own_key) = match (input(&CERTIFICATE_KEYS), input(&PRIVATE_KEY_KEYS)) {
        (None, None) => return Ok(None),
        (None, Some(key)) => {
            return Err(key.property.problem("this key has no certificate", "Set ssl.certificate.location."));
        }
        (Some(certificate), key) => (certificate, key),
    };
    let holder = own_key.as_ref().filter(|_| certificate.key != "ssl.keystore.location").unwrap_or(&certificate);
    let key = holder.open(KeyStore::key)?.ok_or_else(|| holder.lacks("private key"))?;
    let mut chain = certificate.open(KeyStore::chain)?;
    let is_own = |candidate: &X509| candidate.public_key().is_ok_and(|public| public.public_eq(&key));
    let own = chain.iter().position(is_own).ok_or_else(|| {
        let cause = format!("{} holds no certificate for the private key", certificate.name());
        certificate.property.problem(cause, "Check that the key and the certificate belong together.")
    })?;
    chain[..=own].rotate_right(1);
    Ok(Some(ClientIdentity { chain, key }))
}

/// The same `ssl.*` properties, for an HTTPS client.
pub fn https(properties: &Properties) -> Result<TlsConfig, Problem> {
    let convert = |certificates: &[X509]| -> Vec<Certificate<'static>> {
        certificates.iter().filter_map(|x509| Some(Certificate::from_der(&x509.to_der().ok()?).to_owned())).collect()
    };
    let client = identity(properties)?.map(|ClientIdentity { chain, key }| {
        let key = key.private_key_to_pem_pkcs8().ok().and_then(|pem| PrivateKey::from_pem(&pem).ok());
        key.map(|key| ClientCert::new_with_certs(&convert(&chain), key))
            .ok_or_else(|| bad_config("the client's key cannot be used for HTTPS", "Use an RSA or an EC key."))
    });
    let roots = authorities(properties)?;
    let roots = roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&convert(&roots)));
    Ok(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).client_cert(client.transpose()?).build())
}

/// OpenSSL's own words for a failure.
pub fn reason(error: &ErrorStack) -> &'static str {
    error.errors().iter().find_map(openssl::error::Error::reason).unwrap_or("an unknown OpenSSL error")
}

/// A property that names a file, or holds PEM text itself.
struct KeyProperty<'a> {
    key: &'a str,
    property: &'a Property,
    properties: &'a Properties,
    passwords: &'a [&'a str],
}

impl KeyProperty<'_> {
    fn is_file(&self) -> bool {
        self.key.ends_with(".location")
    }

    /// A key that was pasted where its path belongs must not be repeated.
    fn name(&self) -> String {
        let text = self.property.expose();
        let is_path = self.is_file() && !text.contains("-----") && text.len() < 300;
        if is_path { format!("{} ({text})", self.key) } else { self.key.to_owned() }
    }

    fn bytes(&self) -> Result<Vec<u8>, Problem> {
        if !self.is_file() {
            return Ok(self.property.expose().into());
        }
        let problem = |cause: String| {
            self.property.problem(format!("{} {cause}", self.name()), "Check the path and its permissions.")
        };
        let mut bytes = Vec::new();
        let file = std::fs::File::open(self.property.path());
        let read = file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| problem(format!("cannot be read: {error}")))? as u64 > MAX_FILE_BYTES {
            return Err(problem(format!("is larger than {}", text::size(MAX_FILE_BYTES))));
        }
        Ok(bytes)
    }

    fn open<T>(&self, take: impl Fn(&KeyStore, &[&str]) -> Result<T, KeyStoreError>) -> Result<T, Problem> {
        let given: Vec<&str> =
            self.passwords.iter().filter_map(|key| self.properties.filled(key)).map(Property::expose).collect();
        KeyStore::recognise(self.bytes()?).and_then(|store| take(&store, &given)).map_err(|error| {
            let passwords = self.passwords.join(" or ");
            let path = self.property.path();
            let path = format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
            let (cause, next_step) = match error {
                KeyStoreError::Password if given.is_empty() => ("needs a password", format!("Set {passwords}.")),
                KeyStoreError::Password => ("does not open with the password given", format!("Check {passwords}.")),
                KeyStoreError::Damaged => ("is damaged or cut short", "Copy it again, as binary.".into()),
                KeyStoreError::Unknown => {
                    ("is not PEM, DER, PKCS12 or JKS", "Check that this is the file you meant.".into())
                }
                KeyStoreError::Cipher => (
                    "uses a cipher that this OpenSSL lacks",
                    format!(
                        "Convert it: keytool -importkeystore -srckeystore {path} -destkeystore new.p12 \
                         -deststoretype PKCS12"
                    ),
                ),
            };
            self.property.problem(format!("{} {cause}", self.name()), next_step)
        })
    }

    fn lacks(&self, what: &str) -> Problem {
        let next_step = "A trust store holds the CA. A key store, or ssl.key.location, holds the client's own key.";
        self.property.problem(format!("{} holds no {what}", self.name()), next_step)
    }
}
