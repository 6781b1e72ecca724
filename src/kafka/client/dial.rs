//! From an address to a byte stream: the address map, TCP and TLS.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use openssl::nid::Nid;
use openssl::x509::{GeneralName, X509Ref, X509VerifyResult};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::config::{Address, keys};
use crate::kafka::security::Tls;
use crate::kafka::{ClientSettings, KafkaError};
use crate::model::ErrorCode;

/// OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
const NAME_MISMATCHES: [i32; 2] = [62, 64];
/// X509_V_ERR_CERT_NOT_YET_VALID and X509_V_ERR_CERT_HAS_EXPIRED.
const OUT_OF_DATE: [i32; 2] = [9, 10];
const MOST_NAMES_SHOWN: usize = 5;

pub const NEEDS_CERTIFICATE: &str =
    "Set ssl.certificate.location and ssl.key.location, or ssl.keystore.location, to one that is valid and trusted.";

/// A socket, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

/// Where to connect, and which broker should be there if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokerTarget {
    pub address: Address,
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
}

impl BrokerTarget {
    /// No connection came about in time.
    pub fn silent(&self) -> KafkaError {
        KafkaError::Unreachable {
            address: self.address.clone(),
            broker: self.broker,
            cause: "no answer in time".into(),
        }
    }
}

pub async fn connect(settings: &ClientSettings, target: &BrokerTarget) -> Result<Box<dyn Stream>, KafkaError> {
    let tcp = connect_tcp(settings, target).await?;
    match &settings.security.tls {
        // The certificate is checked against the advertised name, wherever the map leads.
        Some(tls) => Ok(Box::new(secure(tls, tcp, &target.address).await?)),
        None => Ok(Box::new(tcp)),
    }
}

pub async fn connect_tcp(settings: &ClientSettings, target: &BrokerTarget) -> Result<TcpStream, KafkaError> {
    let mapped = settings.broker_map.get(&target.address);
    let dialled = mapped.unwrap_or(&target.address);
    let unreachable = |error: io::Error| KafkaError::Unreachable {
        address: dialled.clone(),
        broker: target.broker.filter(|_| mapped.is_none()),
        cause: describe(&error),
    };
    let tcp = TcpStream::connect((dialled.host.as_str(), dialled.port)).await.map_err(unreachable)?;
    tcp.set_nodelay(true).map_err(unreachable)?;
    Ok(tcp)
}

pub async fn secure(tls: &Tls, tcp: TcpStream, address: &Address) -> Result<SslStream<TcpStream>, KafkaError> {
    let failure = |cause: String, next_step: &str| KafkaError::Handshake {
        address: address.clone(),
        code: ErrorCode::Tls,
        cause,
        next_step: next_step.to_owned(),
    };
    // A certificate that fails the check is not kept, and its names are what the user needs to see.
    let names = Arc::new(OnceLock::new());
    let session = tls.session(&address.host).map(|mut session| {
        let names = names.clone();
        let mode = session.verify_mode();
        session.set_verify_callback(mode, move |passed, context| {
            if let Some(own) = context.current_cert().filter(|_| context.error_depth() == 0) {
                names.get_or_init(|| names_in(own));
            }
            passed
        });
        session
    });
    let mut stream = session.and_then(|session| SslStream::new(session, tcp)).map_err(|error| {
        failure(format!("cannot be named in TLS: {}", keys::reason(&error)), "Check the host name.")
    })?;
    let Err(error) = Pin::new(&mut stream).connect().await else { return Ok(stream) };

    let verdict = stream.ssl().verify_result();
    let reason = error.ssl_error().map_or("the connection closed", keys::reason);
    Err(if NAME_MISMATCHES.contains(&verdict.as_raw()) {
        failure(
            format!("has a certificate for another name: {}", names.get().map_or("", String::as_str)),
            "Connect by that name (through a tunnel, with --broker-map NAME:PORT=HOST:PORT), \
             or set ssl.endpoint.identification.algorithm=none.",
        )
    } else if OUT_OF_DATE.contains(&verdict.as_raw()) {
        failure(
            format!("has a certificate that is out of date: {}", verdict.error_string()),
            "Check this host's clock, or have the broker's certificate or its CA renewed.",
        )
    } else if verdict != X509VerifyResult::OK {
        failure(
            format!("has a certificate that is not trusted: {}", verdict.error_string()),
            "Set ssl.ca.location or ssl.truststore.location to the CA that signed it.",
        )
    } else if reason.contains("certificate") {
        failure(format!("refused the client's certificate: {reason}"), NEEDS_CERTIFICATE)
    } else {
        let cause = format!("did not complete a TLS handshake: {reason}");
        let next_step = "If this port has no TLS, set security.protocol to plaintext or sasl_plaintext.";
        // OpenSSL 3 counts an early end of the stream among its own errors.
        match error.ssl_error().is_none() || reason.contains("unexpected eof") {
            true => KafkaError::HungUp {
                address: address.clone(),
                code: ErrorCode::Tls,
                cause,
                next_step: next_step.into(),
            },
            false => failure(cause, next_step),
        }
    })
}

/// The hosts that a certificate is for.
pub fn names_in(certificate: &X509Ref) -> String {
    let ip = |bytes: &[u8]| {
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    };
    let host =
        |name: GeneralName| name.dnsname().map(str::to_owned).or_else(|| Some(ip(name.ipaddress()?)?.to_string()));
    let mut names: Vec<String> =
        certificate.subject_alt_names().into_iter().flatten().filter_map(host).take(MOST_NAMES_SHOWN).collect();
    if names.is_empty() {
        let common = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
        names.extend(common.map(|entry| String::from_utf8_lossy(entry.data().as_slice()).into_owned()));
    }
    names.join(", ")
}

/// The system's words, without its error number.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the broker closed it".to_owned(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
    }
}
