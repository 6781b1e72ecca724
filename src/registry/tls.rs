//! The registry's TLS settings, in librdkafka's spelling or Java's.

use std::io::Read;

use openssl::pkcs12::{ParsedPkcs12_2, Pkcs12};
use openssl::pkey::PKey;
use openssl::x509::X509;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsProvider};

use crate::config::{Properties, Property};
use crate::model::Problem;

const MOST_FILE_BYTES: u64 = 16_000_000;

pub fn config(properties: &Properties) -> Result<TlsConfig, Problem> {
    let files = Files(properties);
    let roots = match (properties.get("ssl.ca.location"), properties.get("ssl.truststore.location")) {
        (Some(file), _) => Some(files.certificates(file)?),
        (_, Some(file)) => Some(files.certificates(file).or_else(|_| {
            let store = files.store(file, "ssl.truststore.password")?;
            Ok::<_, Problem>(store.cert.into_iter().chain(store.ca.into_iter().flatten()).collect())
        })?),
        _ => None,
    };
    let roots = roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&convert(&roots)));
    Ok(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).client_cert(files.identity()?).build())
}

fn convert(certificates: &[X509]) -> Vec<Certificate<'static>> {
    certificates.iter().filter_map(|it| Some(Certificate::from_der(&it.to_der().ok()?).to_owned())).collect()
}

struct Files<'a>(&'a Properties);

impl Files<'_> {
    fn identity(&self) -> Result<Option<ClientCert>, Problem> {
        let (certificate, key) = (self.0.get("ssl.certificate.location"), self.0.get("ssl.key.location"));
        let (file, chain, key) = match (self.0.get("ssl.keystore.location"), certificate, key) {
            (Some(file), ..) => {
                let store = self.store(file, "ssl.keystore.password")?;
                (file, store.cert.into_iter().chain(store.ca.into_iter().flatten()).collect(), store.pkey)
            }
            // With no file of its own, the key may be in the certificate's.
            (None, Some(certificate), key) => {
                let (file, password) = (key.unwrap_or(certificate), self.password("ssl.key.password"));
                let key = PKey::private_key_from_pem_passphrase(&read(file)?, password.as_bytes()).ok();
                (file, self.certificates(certificate)?, key)
            }
            (None, None, Some(key)) => return Err(key.problem("the registry has a key and no certificate", "Add one.")),
            (None, None, None) => return Ok(None),
        };
        let belongs =
            |key: &PKey<_>| chain.first().and_then(|own| own.public_key().ok()).is_some_and(|it| it.public_eq(key));
        let pem = key.filter(belongs).and_then(|key| key.private_key_to_pem_pkcs8().ok());
        let key = pem.and_then(|pem| PrivateKey::from_pem(&pem).ok()).ok_or_else(|| {
            let cause = "the registry's client key does not open, or is not the certificate's";
            file.problem(cause, "Check the key's file and its password.")
        })?;
        Ok(Some(ClientCert::new_with_certs(&convert(&chain), key)))
    }

    fn certificates(&self, file: &Property) -> Result<Vec<X509>, Problem> {
        X509::stack_from_pem(&read(file)?).ok().filter(|found| !found.is_empty()).ok_or_else(|| {
            file.problem(
                format!("{} holds no certificate", file.expose()),
                "Give a PEM file, with `BEGIN CERTIFICATE`.",
            )
        })
    }

    fn store(&self, file: &Property, password: &str) -> Result<ParsedPkcs12_2, Problem> {
        Pkcs12::from_der(&read(file)?).and_then(|store| store.parse2(&self.password(password))).map_err(|_| {
            let next_step =
                "Check its password. Convert a JKS store with `keytool -importkeystore -deststoretype PKCS12`.";
            file.problem(format!("{} does not open as PKCS12", file.expose()), next_step)
        })
    }

    /// Never absent, or OpenSSL would ask on the terminal.
    fn password(&self, key: &str) -> String {
        self.0.get(key).map_or("", Property::expose).replace('\0', "")
    }
}

fn read(file: &Property) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file.expose()).and_then(|it| it.take(MOST_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| {
        let name = if file.expose().contains("-----") { "PEM text, where a path belongs," } else { file.expose() };
        file.problem(format!("{name} cannot be read for the registry: {error}"), "Check the path and its permissions.")
    })?;
    Ok(bytes)
}
