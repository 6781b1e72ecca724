//! AWS Signature Version 4, for a GET of `/` that carries its signature in the query.

use jiff::{SignedDuration, Timestamp};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::sign::Signer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::credentials::Credentials;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The parts of a URL that an AWS signature covers.
pub struct RequestToSign<'a> {
    pub host: &'a str,
    pub region: &'a str,
    pub service: &'a str,
    pub query: &'a [(&'a str, &'a str)],
    pub life: SignedDuration,
}

impl RequestToSign<'_> {
    pub fn presign(&self, credentials: &Credentials, now: Timestamp) -> Result<String, ErrorStack> {
        let day = now.strftime("%Y%m%d").to_string();
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = [&day, self.region, self.service, "aws4_request"];
        let credential = format!("{}/{}", credentials.access_key_id, scope.join("/"));
        let life = self.life.as_secs().to_string();
        let mut query = vec![
            ("X-Amz-Algorithm", ALGORITHM),
            ("X-Amz-Credential", &credential),
            ("X-Amz-Date", &time),
            ("X-Amz-Expires", &life),
            ("X-Amz-SignedHeaders", "host"),
        ];
        query.extend(credentials.session_token.as_deref().map(|token| ("X-Amz-Security-Token", token)));
        query.extend(self.query);
        query.sort_unstable();
        let pairs = query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED)));
        let query = pairs.collect::<Vec<_>>().join("&");

        let canonical = format!("GET\n/\n{query}\nhost:{}\n\nhost\n{}", self.host, hex(&sha256(b"")));
        let summary = format!("{ALGORITHM}\n{time}\n{}\n{}", scope.join("/"), hex(&sha256(canonical.as_bytes())));
        let first_key = format!("AWS4{}", credentials.secret_access_key).into_bytes();
        let signature = scope.into_iter().chain([summary.as_str()]).try_fold(first_key, |key, part| {
            Signer::new(MessageDigest::sha256(), &*PKey::hmac(&key)?)?.sign_oneshot_to_vec(part.as_bytes())
        })?;
        Ok(format!("https://{}/?{query}&X-Amz-Signature={}", self.host, hex(&signature)))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `get-vanilla` and `get-vanilla-with-session-token`, from the signing test suite in awslabs/aws-c-auth.
    #[test]
    fn it_signs_as_the_examples_that_aws_publishes() {
        let signature = |session_token: Option<&str>| {
            let credentials = Credentials {
                access_key_id: "AKIDEXAMPLE".into(),
                secret_access_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
                session_token: session_token.map(str::to_owned),
                expiration: None,
            };
            let host = "example.amazonaws.com";
            let life = SignedDuration::from_hours(1);
            let request = RequestToSign { host, region: "us-east-1", service: "service", query: &[], life };
            let url = request.presign(&credentials, "2015-08-30T12:36:00Z".parse().unwrap()).unwrap();
            url.rsplit('=').next().unwrap().to_owned()
        };
        assert_eq!(signature(None), "e93c787ed7f371d5c6b165c1b38ede9550f4dce4144713e844b25b7192d3865d");
        assert_eq!(
            signature(Some("6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267")),
            "7ff2b50b376cb4d151970630573d6291dc128cc5c2a12ffb237f73cc53f67b6c"
        );
    }
}
