//! The formats that certificates and keys come in.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::pkcs12::{ParsedPkcs12_2, Pkcs12};
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

use super::jks::{self, Jks};

/// Why a key store cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyStoreError {
    Password,
    Cipher,
    Damaged,
    Unknown,
}

/// A file of certificates or keys, in any format that klane reads.
pub enum KeyStore {
    /// Each block's label, and the block as OpenSSL wants it.
    Pem(Vec<(String, String)>),
    Pkcs12(Pkcs12),
    Jks(Jks),
    /// One bare certificate or key.
    Der(Vec<u8>),
}

impl KeyStore {
    pub fn recognise(bytes: Vec<u8>) -> Result<Self, KeyStoreError> {
        if jks::is_one(&bytes) {
            return Jks::parse(bytes).map(Self::Jks);
        }
        if let Ok(store) = Pkcs12::from_der(&bytes) {
            return Ok(Self::Pkcs12(store));
        }
        // Going by the byte order mark, if there is one.
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if text.contains("-----BEGIN ") {
            return pem_blocks(&text).map(Self::Pem);
        }
        // An ASN.1 sequence of more than 127 bytes.
        if matches!(bytes[..], [0x30, 0x80..=0x84, ..]) { Ok(Self::Der(bytes)) } else { Err(KeyStoreError::Unknown) }
    }

    /// All of them, for use as authorities.
    pub fn certificates(&self, passwords: &[&str]) -> Result<Vec<X509>, KeyStoreError> {
        match self {
            Self::Pem(blocks) => {
                let certificates = blocks.iter().filter(|(label, _)| label == "CERTIFICATE");
                certificates
                    .map(|(_, pem)| X509::from_pem(pem.as_bytes()).map_err(|_| KeyStoreError::Damaged))
                    .collect()
            }
            Self::Pkcs12(store) => {
                let opened = open_pkcs12(store, passwords)?;
                Ok(opened.cert.into_iter().chain(opened.ca.into_iter().flatten()).collect())
            }
            Self::Jks(store) => store.certificates(passwords),
            Self::Der(bytes) => X509::from_der(bytes).map(|only| vec![only]).map_err(|_| KeyStoreError::Damaged),
        }
    }

    /// Those that go with the key.
    pub fn chain(&self, passwords: &[&str]) -> Result<Vec<X509>, KeyStoreError> {
        match self {
            Self::Jks(store) => Ok(store.chain()),
            other => other.certificates(passwords),
        }
    }

    /// The first, if there are several.
    pub fn key(&self, passwords: &[&str]) -> Result<Option<PKey<Private>>, KeyStoreError> {
        match self {
            Self::Pem(blocks) => {
                let Some((_, pem)) = blocks.iter().find(|(label, _)| label.ends_with("PRIVATE KEY")) else {
                    return Ok(None);
                };
                let error = if pem.contains("ENCRYPTED") { KeyStoreError::Password } else { KeyStoreError::Damaged };
                allow_old_ciphers();
                let open = |password: &str| PKey::private_key_from_pem_passphrase(pem.as_bytes(), password.as_bytes());
                tries(passwords).find_map(|password| open(password).ok()).map(Some).ok_or(error)
            }
            Self::Pkcs12(store) => Ok(open_pkcs12(store, passwords)?.pkey),
            Self::Jks(store) => store.key(passwords),
            Self::Der(bytes) if X509::from_der(bytes).is_ok() => Ok(None),
            Self::Der(bytes) => {
                let open = |password: &str| PKey::private_key_from_pkcs8_passphrase(bytes, password.as_bytes()).ok();
                let key = PKey::private_key_from_der(bytes).ok().or_else(|| tries(passwords).find_map(open));
                key.map(Some).ok_or(KeyStoreError::Damaged)
            }
        }
    }
}

/// The empty password too: with none at all, OpenSSL would ask on the terminal. Its bindings panic on a NUL.
fn tries<'a>(passwords: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    passwords.iter().copied().filter(|password| !password.contains('\0')).chain([""])
}

/// Java 8 and OpenSSL 1 wrote PKCS12 with RC2, which OpenSSL 3 keeps in a module apart. TLS gains no cipher by it.
fn allow_old_ciphers() {
    static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
    LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok());
}

fn open_pkcs12(store: &Pkcs12, passwords: &[&str]) -> Result<ParsedPkcs12_2, KeyStoreError> {
    allow_old_ciphers();
    let mut cause = KeyStoreError::Password;
    for password in tries(passwords) {
        match store.parse2(password) {
            Ok(opened) => return Ok(opened),
            Err(error) if error.errors().iter().any(|cause| cause.reason() == Some("unsupported")) => {
                cause = KeyStoreError::Cipher
            }
            Err(_) => {}
        }
    }
    Err(cause)
}

/// PEM in a properties file has lost its line breaks, and pasted PEM is often indented. Java takes both.
fn pem_blocks(text: &str) -> Result<Vec<(String, String)>, KeyStoreError> {
    let block = |block: &str| {
        let (label, rest) = block.split_once("-----")?;
        let body = rest.split_once("-----END ")?.0.replace("\\n", "\n");
        // A key encrypted in OpenSSL's traditional way starts with headers.
        let (headers, data): (Vec<&str>, Vec<&str>) = body.lines().map(str::trim).partition(|line| line.contains(':'));
        let data: String = data.concat().split_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(data).ok()?;
        let lines: String = bytes.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
        let headers = if headers.is_empty() { String::new() } else { headers.join("\n") + "\n\n" };
        Some((label.to_owned(), format!("-----BEGIN {label}-----\n{headers}{lines}-----END {label}-----\n")))
    };
    text.split("-----BEGIN ").skip(1).map(block).collect::<Option<_>>().ok_or(KeyStoreError::Damaged)
}
