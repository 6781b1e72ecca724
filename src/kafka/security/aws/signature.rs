//! AWS Signature Version 4, for requests to `/`.

use jiff::{SignedDuration, Timestamp};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::sign::Signer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::credentials::Credentials;
use crate::model::{ErrorCode, Problem};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Where a signed request goes.
pub struct RequestToSign<'a> {
    pub host: &'a str,
    pub region: &'a str,
    pub service: &'a str,
}

impl RequestToSign<'_> {
    /// The URL of a GET that carries its signature in the query.
    pub fn presign(
        &self,
        own_query: &[(&str, &str)],
        life: SignedDuration,
        credentials: &Credentials,
        now: Timestamp,
    ) -> Result<String, Problem> {
        let time = compact(now);
        let credential = format!("{}/{}", credentials.access_key_id, self.scope(now));
        let life = life.as_secs().to_string();
        let mut query = vec![
            ("X-Amz-Algorithm", ALGORITHM),
            ("X-Amz-Credential", &credential),
            ("X-Amz-Date", &time),
            ("X-Amz-Expires", &life),
            ("X-Amz-SignedHeaders", "host"),
        ];
        query.extend(credentials.session_token.as_deref().map(|token| ("X-Amz-Security-Token", token)));
        query.extend(own_query);
        query.sort_unstable();
        let pairs = query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED)));
        let query = pairs.collect::<Vec<_>>().join("&");
        let canonical = format!("GET\n/\n{query}\nhost:{}\n\nhost\n{}", self.host, hex(&sha256(b"")));
        let signature = self.signature(&canonical, credentials, now)?;
        Ok(format!("https://{}/?{query}&X-Amz-Signature={signature}", self.host))
    }

    /// All the headers of a POST. The names of its own are in lower case.
    pub fn post(
        &self,
        own_headers: &[(&'static str, &str)],
        body: &[u8],
        credentials: &Credentials,
        now: Timestamp,
    ) -> Result<Vec<(&'static str, String)>, Problem> {
        let mut headers = vec![("host", self.host.to_owned()), ("x-amz-date", compact(now))];
        headers.extend(credentials.session_token.clone().map(|token| ("x-amz-security-token", token)));
        headers.extend(own_headers.iter().map(|&(name, value)| (name, value.to_owned())));
        headers.sort_unstable();
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let signature =
            self.signature(&format!("POST\n/\n\n{lines}\n{names}\n{}", hex(&sha256(body))), credentials, now)?;
        let credential = format!("{}/{}", credentials.access_key_id, self.scope(now));
        let login = format!("{ALGORITHM} Credential={credential}, SignedHeaders={names}, Signature={signature}");
        headers.push(("authorization", login));
        Ok(headers)
    }

    fn scope(&self, now: Timestamp) -> String {
        format!("{}/{}/{}/aws4_request", now.strftime("%Y%m%d"), self.region, self.service)
    }

    fn signature(&self, canonical: &str, credentials: &Credentials, now: Timestamp) -> Result<String, Problem> {
        let scope = self.scope(now);
        let summary = format!("{ALGORITHM}\n{}\n{scope}\n{}", compact(now), hex(&sha256(canonical.as_bytes())));
        let first_key = format!("AWS4{}", credentials.secret_access_key).into_bytes();
        let signature = scope.split('/').chain([summary.as_str()]).try_fold(first_key, |key, part| {
            Signer::new(MessageDigest::sha256(), &*PKey::hmac(&key)?)?.sign_oneshot_to_vec(part.as_bytes())
        });
        signature.map(|bytes| hex(&bytes)).map_err(|error| {
            Problem::new(
                ErrorCode::Login,
                format!("the AWS request cannot be signed: {error}"),
                "Check the credentials.",
            )
        })
    }
}

fn compact(time: Timestamp) -> String {
    time.strftime("%Y%m%dT%H%M%SZ").to_string()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: RequestToSign =
        RequestToSign { host: "example.amazonaws.com", region: "us-east-1", service: "service" };
    const NOW: &str = "2015-08-30T12:36:00Z";

    fn credentials(session_token: Option<&str>) -> Credentials {
        Credentials {
            access_key_id: "AKIDEXAMPLE".into(),
            secret_access_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
            session_token: session_token.map(str::to_owned),
            expiration: None,
        }
    }

    /// `get-vanilla` and `get-vanilla-with-session-token`, from the signing test suite in awslabs/aws-c-auth.
    #[test]
    fn it_signs_as_the_examples_that_aws_publishes() {
        let signature = |session_token: Option<&str>| {
            let url =
                REQUEST.presign(&[], SignedDuration::from_hours(1), &credentials(session_token), NOW.parse().unwrap());
            url.unwrap().rsplit('=').next().unwrap().to_owned()
        };
        assert_eq!(signature(None), "e93c787ed7f371d5c6b165c1b38ede9550f4dce4144713e844b25b7192d3865d");
        assert_eq!(
            signature(Some("6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267")),
            "7ff2b50b376cb4d151970630573d6291dc128cc5c2a12ffb237f73cc53f67b6c"
        );
    }

    /// botocore's `SigV4Auth` gave the expected signature.
    #[test]
    fn it_signs_a_post_as_aws_s_own_library_does() {
        let own = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", "AWSGlue.ListSchemas")];
        let headers = REQUEST.post(&own, b"{}", &credentials(Some("session")), NOW.parse().unwrap()).unwrap();
        let (_, login) = headers.last().unwrap();
        assert!(
            login.ends_with("Signature=8032e04cb34009519505420d3e66fabfe65970e4304d7f59ee185e0c355f88b8"),
            "{login}"
        );
    }
}
