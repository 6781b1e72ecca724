//! IAM logins to Amazon MSK. The token is a presigned URL, which is made here and never requested.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};

use super::BearerToken;
use crate::kafka::security::aws::{AwsLogin, RequestToSign};
use crate::model::Problem;

/// What AWS's own signers give a token.
const LIFE: SignedDuration = SignedDuration::from_mins(15);

pub fn sign(login: &AwsLogin, now: Timestamp) -> Result<BearerToken, Problem> {
    let credentials = login.credentials(now)?;
    let host = format!("kafka.{}.amazonaws.com", login.region);
    let request = RequestToSign { host: &host, region: &login.region, service: "kafka-cluster" };
    let url = request.presign(&[("Action", "kafka-cluster:Connect")], LIFE, &credentials, now)?;
    // Added after signing, as AWS's signers do.
    let url = format!("{url}&User-Agent=klane%2F{}", env!("CARGO_PKG_VERSION"));
    Ok(BearerToken {
        value: BASE64_URL_SAFE_NO_PAD.encode(url),
        expires: credentials.expiration.into_iter().chain([now + LIFE]).min(),
        subject: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Address, Properties, PropertySource};

    const CREDENTIALS: &str = "sasl.aws.credentials";

    #[test]
    fn the_token_is_a_connect_url_for_the_brokers_region_that_ends_with_its_credentials() {
        let mut properties = Properties::default();
        let given = r#"{"AccessKeyId":"AKID","SecretAccessKey":"hunter2","Expiration":"1970-01-01T00:05:00+00:00"}"#;
        properties.set(CREDENTIALS, given, PropertySource::Flag);
        let brokers = [Address::new("boot-a.c1.kafka-serverless.eu-west-3.amazonaws.com", 9098)];
        let login = AwsLogin::new(&properties, &brokers, properties.get(CREDENTIALS).unwrap()).unwrap();

        let token = sign(&login, Timestamp::UNIX_EPOCH).unwrap();
        let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.expose()).unwrap()).unwrap();
        let start = "https://kafka.eu-west-3.amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Algorithm=AWS4-HMAC-SHA256\
                     &X-Amz-Credential=AKID%2F19700101%2Feu-west-3%2Fkafka-cluster%2Faws4_request\
                     &X-Amz-Date=19700101T000000Z&X-Amz-Expires=900&X-Amz-SignedHeaders=host&X-Amz-Signature=";
        assert!(url.starts_with(start) && !url.contains("hunter2"), "{url}");
        assert_eq!(token.expires.map(Timestamp::as_second), Some(300));
        assert!(
            sign(&login, Timestamp::from_second(300).unwrap()).is_err_and(|problem| problem.cause.contains("expired"))
        );
    }
}
