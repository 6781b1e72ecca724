//! From an address to a byte stream: the address map, TCP and TLS.

use std::io;
use std::pin::Pin;

use openssl::x509::X509VerifyResult;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::config::Address;
use crate::kafka::security::{self, Tls};
use crate::kafka::{ClientSettings, Fault};

/// OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
const NAME_MISMATCHES: [i32; 2] = [62, 64];

pub trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub address: Address,
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
}

pub async fn connect(settings: &ClientSettings, target: &Target) -> Result<Box<dyn Stream>, Fault> {
    let mapped = settings.broker_map.get(&target.address);
    let dialled = mapped.unwrap_or(&target.address);
    let unreachable = |error: io::Error| Fault::Unreachable {
        address: dialled.clone(),
        broker: target.broker.filter(|_| mapped.is_none()),
        cause: describe(&error),
    };
    let tcp = TcpStream::connect((dialled.host.as_str(), dialled.port)).await.map_err(unreachable)?;
    tcp.set_nodelay(true).map_err(unreachable)?;
    match &settings.security.tls {
        // The certificate is checked against the advertised name, wherever the map leads.
        Some(tls) => secure(tls, tcp, &target.address).await,
        None => Ok(Box::new(tcp)),
    }
}

async fn secure(tls: &Tls, tcp: TcpStream, address: &Address) -> Result<Box<dyn Stream>, Fault> {
    let fault = |cause: String, next_step: &str| Fault::Handshake {
        address: address.clone(),
        code: "tls",
        cause,
        next_step: next_step.to_owned(),
    };
    let mut stream = tls.session(&address.host).and_then(|session| SslStream::new(session, tcp)).map_err(|error| {
        fault(format!("cannot be named in TLS: {}", security::reason(&error)), "Check the host name.")
    })?;
    let Err(error) = Pin::new(&mut stream).connect().await else { return Ok(Box::new(stream)) };

    let verdict = stream.ssl().verify_result();
    let reason = error.ssl_error().map_or("the connection closed", security::reason);
    Err(if NAME_MISMATCHES.contains(&verdict.as_raw()) {
        fault(
            "has a certificate for another name".into(),
            "Connect by a name that it lists, or set ssl.endpoint.identification.algorithm=none.",
        )
    } else if verdict != X509VerifyResult::OK {
        fault(
            format!("has a certificate that is not trusted: {}", verdict.error_string()),
            "Set ssl.ca.location to the CA that signed it.",
        )
    } else if reason.contains("certificate") {
        fault(
            format!("refused the client's certificate: {reason}"),
            "Set ssl.certificate.location and ssl.key.location.",
        )
    } else {
        fault(
            format!("did not complete a TLS handshake: {reason}"),
            "If this port has no TLS, set security.protocol to plaintext or sasl_plaintext.",
        )
    })
}

/// The system's words, without its error number.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the broker closed it".to_owned(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
    }
}
