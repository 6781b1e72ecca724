//! Java's own key store. The `jks` crate refuses a trust store without its password, and one that is not ASCII.

use bytes::Buf;
use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;

use super::store::KeyStoreError;

const JKS: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];
/// The same layout, with its keys under a cipher that only Java has.
const JCEKS: [u8; 4] = [0xCE; 4];
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;
const SECRET_ENTRY: u32 = 3;
const DIGEST_BYTES: usize = 20;

pub fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(&JKS) || bytes.starts_with(&JCEKS)
}

/// A parsed JKS or JCEKS file.
pub struct Jks {
    bytes: Vec<u8>,
    trusted: Vec<X509>,
    /// Each protected key, with its chain.
    keys: Vec<(Vec<u8>, Vec<X509>)>,
}

impl Jks {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, KeyStoreError> {
        let mut input = JksReader(&bytes);
        let _magic = input.number()?;
        let version = input.number()?;
        let entries = input.number()?;
        let mut trusted = Vec::new();
        let mut keys = Vec::new();
        for _ in 0..entries {
            let kind = input.number()?;
            let _alias = input.name()?;
            let _date = input.take(8)?;
            match kind {
                KEY_ENTRY => {
                    let key = input.blob()?.to_vec();
                    keys.push((
                        key,
                        (0..input.number()?).map(|_| input.certificate(version)).collect::<Result<_, _>>()?,
                    ));
                }
                CERTIFICATE_ENTRY => trusted.push(input.certificate(version)?),
                SECRET_ENTRY => return Err(KeyStoreError::Cipher),
                _ => return Err(KeyStoreError::Damaged),
            }
        }
        if input.0.len() == DIGEST_BYTES { Ok(Self { bytes, trusted, keys }) } else { Err(KeyStoreError::Damaged) }
    }

    /// As in Java, certificates need no password, but one that is given must be right.
    pub fn certificates(&self, passwords: &[&str]) -> Result<Vec<X509>, KeyStoreError> {
        let (content, digest) = self.bytes.split_at(self.bytes.len() - DIGEST_BYTES);
        let seals = |password: &&str| sha1(&[&utf16(password), &b"Mighty Aphrodite"[..], content].concat()) == digest;
        if !passwords.is_empty() && !passwords.iter().any(seals) {
            return Err(KeyStoreError::Password);
        }
        Ok(self.trusted.iter().chain(self.keys.iter().flat_map(|(_, chain)| chain)).cloned().collect())
    }

    pub fn chain(&self) -> Vec<X509> {
        self.keys.first().map(|(_, chain)| chain.clone()).unwrap_or_default()
    }

    pub fn key(&self, passwords: &[&str]) -> Result<Option<PKey<Private>>, KeyStoreError> {
        let Some((protected, _)) = self.keys.first() else { return Ok(None) };
        if self.bytes.starts_with(&JCEKS) {
            return Err(KeyStoreError::Cipher);
        }
        let mut info = JksReader(JksReader(protected).der()?);
        let _algorithm = info.der()?;
        let mut sealed = JksReader(info.der()?);
        let salt = sealed.take(DIGEST_BYTES)?;
        let (cipher, check) = sealed.0.split_last_chunk::<DIGEST_BYTES>().ok_or(KeyStoreError::Damaged)?;
        // The key is XORed with a chain of hashes, each of the password and the one before.
        let open = |password: &&str| {
            let password = utf16(password);
            let mut pad = salt.to_vec();
            let mut plain = Vec::new();
            for block in cipher.chunks(DIGEST_BYTES) {
                pad = sha1(&[&password[..], &pad].concat()).to_vec();
                plain.extend(block.iter().zip(&pad).map(|(byte, mask)| byte ^ mask));
            }
            (sha1(&[&password[..], &plain].concat()) == *check).then_some(plain)
        };
        let plain = passwords.iter().find_map(open).ok_or(KeyStoreError::Password)?;
        PKey::private_key_from_pkcs8(&plain).map(Some).map_err(|_| KeyStoreError::Damaged)
    }
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

struct JksReader<'a>(&'a [u8]);

impl<'a> JksReader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], KeyStoreError> {
        self.0.split_off(..length).ok_or(KeyStoreError::Damaged)
    }

    fn number(&mut self) -> Result<u32, KeyStoreError> {
        Ok(self.take(4)?.get_u32())
    }

    fn name(&mut self) -> Result<&'a [u8], KeyStoreError> {
        let length = self.take(2)?.get_u16();
        self.take(length.into())
    }

    fn blob(&mut self) -> Result<&'a [u8], KeyStoreError> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn certificate(&mut self, version: u32) -> Result<X509, KeyStoreError> {
        if version > 1 {
            let _kind = self.name()?;
        }
        X509::from_der(self.blob()?).map_err(|_| KeyStoreError::Damaged)
    }

    /// The content of the next ASN.1 element.
    fn der(&mut self) -> Result<&'a [u8], KeyStoreError> {
        let length = match usize::from(self.take(2)?[1]) {
            short @ ..=0x7F => short,
            long @ 0x81..=0x84 => self.take(long - 0x80)?.get_uint(long - 0x80) as usize,
            _ => return Err(KeyStoreError::Damaged),
        };
        self.take(length)
    }
}
