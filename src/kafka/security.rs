//! TLS and SASL settings for the admin connection, read from the properties that librdkafka reads.

use std::path::Path;
use std::sync::Arc;

use openssl::error::ErrorStack;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{Ssl, SslConnector, SslConnectorBuilder, SslMethod, SslVerifyMode};
use openssl::x509::X509;
use openssl::x509::store::X509StoreBuilder;
use rsasl::config::SASLConfig;

use crate::config::{Properties, Property};
use crate::model::Problem;

const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];
const MOST_FILE_BYTES: u64 = 16_000_000;

pub struct Security {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

pub struct Tls {
    connector: SslConnector,
    pub verifies: bool,
    checks_name: bool,
}

pub struct Sasl {
    pub mechanism: &'static str,
    pub credentials: Arc<SASLConfig>,
}

impl Security {
    pub fn new(properties: &Properties) -> Result<Self, Problem> {
        let Some(protocol) = properties.get("security.protocol") else { return Ok(Self { tls: None, sasl: None }) };
        let (tls, sasl) = match protocol.expose().to_ascii_lowercase().as_str() {
            "plaintext" => (false, false),
            "ssl" => (true, false),
            "sasl_plaintext" => (false, true),
            "sasl_ssl" => (true, true),
            other => {
                let cause = format!("security.protocol cannot be `{other}`");
                return Err(protocol.problem(cause, "Choose plaintext, ssl, sasl_plaintext or sasl_ssl."));
            }
        };
        Ok(Self {
            tls: tls.then(|| Tls::new(properties)).transpose()?,
            sasl: sasl.then(|| Sasl::new(properties, protocol)).transpose()?,
        })
    }
}

impl Sasl {
    fn new(properties: &Properties, protocol: &Property) -> Result<Self, Problem> {
        let choices = format!("Set sasl.mechanism to one of {}.", MECHANISMS.join(", "));
        let named =
            properties.get("sasl.mechanism").ok_or_else(|| protocol.problem("SASL needs a mechanism", &choices))?;
        let mechanism = MECHANISMS.into_iter().find(|known| known.eq_ignore_ascii_case(named.expose()));
        let mechanism =
            mechanism.ok_or_else(|| named.problem(format!("klane cannot log in by `{}`", named.expose()), &choices))?;
        let required = |key: &str| {
            let value = properties.get(key).map(|property| property.expose().to_owned());
            value.ok_or_else(|| {
                named.problem(format!("{mechanism} needs {key}"), "Set sasl.username and sasl.password.")
            })
        };
        let credentials = SASLConfig::with_credentials(None, required("sasl.username")?, required("sasl.password")?)
            .map_err(|error| named.problem(error, "Check sasl.username and sasl.password."))?;
        Ok(Self { mechanism, credentials })
    }
}

impl Tls {
    fn new(properties: &Properties) -> Result<Self, Problem> {
        let mut builder = SslConnector::builder(SslMethod::tls_client()).map_err(|error| {
            Problem::new("tls", format!("OpenSSL did not start: {}", reason(&error)), "Check its configuration.")
        })?;
        trust(&mut builder, properties)?;
        identify(&mut builder, properties)?;
        if let Some(suites) = properties.get("ssl.cipher.suites") {
            builder.set_cipher_list(suites.expose()).map_err(unusable("ssl.cipher.suites", suites))?;
        }
        let is = |key: &str, words: &[&str]| {
            properties.get(key).is_some_and(|set| words.iter().any(|word| set.expose().eq_ignore_ascii_case(word)))
        };
        if is("enable.ssl.certificate.verification", &["false", "f", "0"]) {
            builder.set_verify(SslVerifyMode::NONE);
        }
        Ok(Self {
            connector: builder.build(),
            verifies: !is("enable.ssl.certificate.verification", &["false", "f", "0"]),
            checks_name: !is("ssl.endpoint.identification.algorithm", &["none", ""]),
        })
    }

    pub fn session(&self, host: &str) -> Result<Ssl, ErrorStack> {
        self.connector.configure()?.verify_hostname(self.checks_name).into_ssl(host)
    }
}

/// A CA that the user names replaces the system's, as it does in librdkafka.
fn trust(builder: &mut SslConnectorBuilder, properties: &Properties) -> Result<(), Problem> {
    let location = properties.get("ssl.ca.location").filter(|location| location.expose() != "probe");
    if let Some(folder) = location.filter(|location| Path::new(location.expose()).is_dir()) {
        let mut load = || {
            builder.set_cert_store(X509StoreBuilder::new()?.build());
            builder.load_verify_locations(None, Some(Path::new(folder.expose())))
        };
        return load().map_err(unusable("ssl.ca.location", folder));
    }
    if location.is_none() && properties.get("ssl.ca.pem").is_none() {
        return Ok(());
    }
    let Some(authorities) = certificates(properties, "ssl.ca")? else { return Ok(()) };
    let store = X509StoreBuilder::new().and_then(|mut store| {
        authorities.into_iter().try_for_each(|authority| store.add_cert(authority))?;
        Ok(store.build())
    });
    builder.set_cert_store(store.map_err(|error| mismatch(&error))?);
    Ok(())
}

fn identify(builder: &mut SslConnectorBuilder, properties: &Properties) -> Result<(), Problem> {
    let (chain, key) = match properties.get("ssl.keystore.location") {
        Some(location) => key_store(properties, location)?,
        None => (certificates(properties, "ssl.certificate")?, private_key(properties)?),
    };
    let (chain, key) = match (chain, key) {
        (Some(chain), Some(key)) => (chain, key),
        (None, None) => return Ok(()),
        _ => {
            let cause = "a client certificate and its key go together, and only one was found";
            return Err(Problem::new("bad_config", cause, "Set ssl.certificate.location and ssl.key.location."));
        }
    };
    let mut chain = chain.into_iter();
    let mut load = || {
        chain.next().map_or(Ok(()), |own| builder.set_certificate(&own))?;
        chain.try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
        builder.set_private_key(&key)?;
        builder.check_private_key()
    };
    load().map_err(|error| mismatch(&error))
}

type Identity = (Option<Vec<X509>>, Option<PKey<Private>>);

fn key_store(properties: &Properties, location: &Property) -> Result<Identity, Problem> {
    let password = properties.get("ssl.keystore.password").map_or("", Property::expose).replace('\0', "");
    let store = Pkcs12::from_der(&read("ssl.keystore.location", location)?).and_then(|store| store.parse2(&password));
    let store = store.map_err(|error| {
        let cause = format!("ssl.keystore.location does not open as PKCS12: {}", reason(&error));
        location.problem(cause, "Check the file and ssl.keystore.password.")
    })?;
    Ok((store.cert.map(|own| [own].into_iter().chain(store.ca.into_iter().flatten()).collect()), store.pkey))
}

fn certificates(properties: &Properties, stem: &str) -> Result<Option<Vec<X509>>, Problem> {
    let Some((key, property, pem)) = pem(properties, stem)? else { return Ok(None) };
    let found = X509::stack_from_pem(&pem).map_err(unusable(&key, property))?;
    if found.is_empty() {
        let next_step = "Give a PEM file, which holds `BEGIN CERTIFICATE`.";
        return Err(property.problem(format!("{key} holds no certificate"), next_step));
    }
    Ok(Some(found))
}

fn private_key(properties: &Properties) -> Result<Option<PKey<Private>>, Problem> {
    let Some((key, property, pem)) = pem(properties, "ssl.key")? else { return Ok(None) };
    // With no passphrase at all, OpenSSL would ask for one on the terminal.
    let password = properties.get("ssl.key.password").map_or("", Property::expose).replace('\0', "");
    PKey::private_key_from_pem_passphrase(&pem, password.as_bytes()).map(Some).map_err(|error| {
        let cause = format!("{key} does not open as a PEM key: {}", reason(&error));
        property.problem(cause, "Check the file and ssl.key.password.")
    })
}

/// A property's name, the property, and the text that it leads to.
type Pem<'a> = (String, &'a Property, Vec<u8>);

/// librdkafka takes PEM from a file, `STEM.location`, or in place, `STEM.pem`.
fn pem<'a>(properties: &'a Properties, stem: &str) -> Result<Option<Pem<'a>>, Problem> {
    let (inline, location) = (format!("{stem}.pem"), format!("{stem}.location"));
    if let Some(property) = properties.get(&inline) {
        return Ok(Some((inline, property, property.expose().into())));
    }
    let Some(property) = properties.get(&location) else { return Ok(None) };
    let bytes = read(&location, property)?;
    Ok(Some((location, property, bytes)))
}

fn read(key: &str, location: &Property) -> Result<Vec<u8>, Problem> {
    use std::io::Read;
    let path = location.expose();
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(MOST_FILE_BYTES).read_to_end(&mut bytes)).map_err(|error| {
        // A key pasted where its path belongs must not be repeated.
        let shown = if path.contains("-----") { "PEM text, not a path" } else { path };
        location.problem(format!("{key} ({shown}) cannot be read: {error}"), "Check the path and its permissions.")
    })?;
    Ok(bytes)
}

fn unusable<'a>(key: &'a str, property: &'a Property) -> impl FnOnce(ErrorStack) -> Problem + 'a {
    move |error| property.problem(format!("{key} cannot be used: {}", reason(&error)), "Correct or remove it.")
}

fn mismatch(error: &ErrorStack) -> Problem {
    let cause = format!("the TLS certificates cannot be used: {}", reason(error));
    Problem::new("bad_config", cause, "Check that the key belongs to the certificate.")
}

fn reason(error: &ErrorStack) -> &'static str {
    error.errors().iter().find_map(openssl::error::Error::reason).unwrap_or("an unknown OpenSSL error")
}
