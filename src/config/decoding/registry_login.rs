//! Which login the registry's properties ask for.

use std::fmt;

use crate::config::{Properties, Property};
use crate::model::Problem;

pub const USER_INFO: &str = "basic.auth.user.info";
pub const TOKEN: &str = "bearer.auth.token";
pub const ENDPOINT: &str = "bearer.auth.issuer.endpoint.url";
const SOURCE: &str = "bearer.auth.credentials.source";

/// Each with the brokers' property that means the same. The first three are needed.
const OAUTH_KEYS: [(&str, &str); 4] = [
    (ENDPOINT, "sasl.oauthbearer.token.endpoint.url"),
    ("bearer.auth.client.id", "sasl.oauthbearer.client.id"),
    ("bearer.auth.client.secret", "sasl.oauthbearer.client.secret"),
    ("bearer.auth.scope", "sasl.oauthbearer.scope"),
];

/// How klane logs in to the schema registry.
#[derive(Clone)]
pub enum RegistryLogin {
    /// `user:password`.
    Basic(String),
    /// With the headers that Confluent Cloud wants beside it.
    Bearer { token: String, headers: Vec<(&'static str, String)> },
    /// The same with a token that runs out. `issuer` says how to get one, as it would for the brokers' OAUTHBEARER.
    Renewed { issuer: Properties, named: Property, headers: Vec<(&'static str, String)> },
}

impl fmt::Debug for RegistryLogin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<secret>")
    }
}

fn text(properties: &Properties, key: &str) -> Option<String> {
    properties.get(key).map(|property| property.expose().trim().to_owned())
}

/// `own` are the registry's properties, without `schema.registry.` before them.
pub fn resolve(own: &Properties, kafka: &Properties) -> Result<Option<RegistryLogin>, Problem> {
    let pair = |properties: &Properties, name: &str, password: &str| {
        Some(format!("{}:{}", text(properties, name)?, text(properties, password)?))
    };
    let inherits =
        text(own, "basic.auth.credentials.source").is_some_and(|source| source.eq_ignore_ascii_case("sasl_inherit"));
    let inherited = pair(kafka, "sasl.username", "sasl.password").filter(|_| inherits);
    let basic = inherited.or_else(|| text(own, USER_INFO)).or_else(|| pair(own, "username", "password"));
    match (basic, [TOKEN, SOURCE, ENDPOINT].iter().find_map(|key| own.get(key))) {
        (Some(_), Some(named)) => Err(named.problem("the registry has both a password and a token", "Remove one.")),
        (basic, None) => Ok(basic.map(RegistryLogin::Basic)),
        (None, Some(named)) => bearer(own, kafka, named).map(Some),
    }
}

fn bearer(own: &Properties, kafka: &Properties, named: &Property) -> Result<RegistryLogin, Problem> {
    let source = text(own, SOURCE).unwrap_or_else(|| "OAUTHBEARER".into()).to_ascii_uppercase();
    let inherits = source == "SASL_OAUTHBEARER_INHERIT";
    let inherited_pool = text(kafka, "sasl.oauthbearer.extensions").filter(|_| inherits).and_then(|extensions| {
        extensions.split(',').find_map(|pair| Some(pair.trim().strip_prefix("identityPoolId=")?.to_owned()))
    });
    let headers = [
        ("target-sr-cluster", text(own, "bearer.auth.logical.cluster")),
        ("Confluent-Identity-Pool-Id", text(own, "bearer.auth.identity.pool.id").or(inherited_pool)),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let issuer = match own.get(TOKEN) {
        Some(token) if token.may_change() => {
            let mut issuer = Properties::default();
            issuer.insert("sasl.oauthbearer.token", token.clone());
            issuer
        }
        Some(token) => return Ok(RegistryLogin::Bearer { token: token.fetch()?.trim().to_owned(), headers }),
        None if inherits || source == "OAUTHBEARER" => issuer(own, kafka, named, inherits)?,
        None => {
            let next_step = "Set bearer.auth.token, or give -X bearer.auth.token.command=COMMAND.";
            return Err(named.problem("the registry needs a token, and klane runs no Java class to get one", next_step));
        }
    };
    Ok(RegistryLogin::Renewed { issuer, named: named.clone(), headers })
}

fn issuer(own: &Properties, kafka: &Properties, named: &Property, inherits: bool) -> Result<Properties, Problem> {
    let mut issuer = Properties::default();
    // Confluent's client reaches the issuer with the registry's TLS settings.
    for (key, property) in own.iter().filter(|_| !inherits) {
        key.strip_prefix("ssl.").into_iter().for_each(|rest| issuer.insert(&format!("https.{rest}"), property.clone()));
    }
    let is_shared = |key: &str| key.starts_with("https.") || key == "sasl.login.read.timeout.ms";
    let is_of_login = |key: &str| key.contains("sasl.") && key != "sasl.oauthbearer.extensions";
    for (key, property) in kafka.iter().filter(|(key, _)| is_shared(key) || inherits && is_of_login(key)) {
        issuer.insert(key, property.clone());
    }
    for (place, (key, of_brokers)) in OAUTH_KEYS.into_iter().enumerate() {
        let is_from_file = text(own, ENDPOINT).is_some_and(|endpoint| endpoint.starts_with("file:"));
        match own.get(key) {
            Some(property) => issuer.insert(of_brokers, property.clone()),
            None if inherits || is_from_file || place == OAUTH_KEYS.len() - 1 => {}
            None => {
                let next_step = "Set the issuer's URL and the client's id and secret. In the config file they are \
                                 `token_url`, `client_id` and `client_secret`.";
                return Err(named.problem(format!("the registry's OAuth login needs {key}"), next_step));
            }
        }
    }
    Ok(issuer)
}
