//! `sasl.jaas.config`, turned into the separate properties that librdkafka has for the same things.

use std::iter::Peekable;
use std::str::Chars;

use regex::Regex;

use super::Property;
use crate::model::Problem;

/// The options of Kafka's, Strimzi's and AWS's login modules, in lower case.
const OPTIONS: [(&str, &str); 23] = [
    ("username", "sasl.username"),
    ("password", "sasl.password"),
    ("tokenauth", "sasl.scram.tokenauth"),
    ("clientid", "sasl.oauthbearer.client.id"),
    ("clientsecret", "sasl.oauthbearer.client.secret"),
    ("scope", "sasl.oauthbearer.scope"),
    ("oauth.client.id", "sasl.oauthbearer.client.id"),
    ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("oauth.scope", "sasl.oauthbearer.scope"),
    ("oauth.audience", "sasl.oauthbearer.audience"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
    ("oauth.access.token", "sasl.oauthbearer.token"),
    ("awsprofilename", "sasl.aws.profile"),
    ("awsrolearn", "sasl.aws.role"),
    ("awsrolesessionname", "sasl.aws.role.session.name"),
    ("awsroleexternalid", "sasl.aws.role.external.id"),
    ("awsstsregion", "sasl.aws.sts.region"),
    ("keytab", "sasl.kerberos.keytab"),
    ("principal", "sasl.kerberos.principal"),
    ("servicename", "sasl.kerberos.service.name"),
    // These choose between a keytab and the ticket cache, which the keytab's presence does too.
    ("usekeytab", ""),
    ("useticketcache", ""),
    ("storekey", ""),
];

const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];

#[derive(PartialEq, Eq)]
enum Token {
    Text(String),
    Equals,
    End,
    Open,
    Close,
}

/// Whether it is a whole JAAS file, in which each login stands in a named section.
pub fn is_file(text: &str) -> bool {
    text.contains('{') && Regex::new(r"(?m)^\s*[A-Za-z0-9_.]+\s*\{").expect("the pattern is valid").is_match(text)
}

/// For a JAAS file. SCRAM's module does not say which of its mechanisms is meant.
pub fn mechanism(text: &str) -> Option<&'static str> {
    let tokens = tokens(text).ok()?;
    let [Token::Text(module), ..] = client_section(&tokens).ok()? else { return None };
    match module.rsplit('.').next()? {
        "PlainLoginModule" => Some("PLAIN"),
        "OAuthBearerLoginModule" => Some("OAUTHBEARER"),
        "Krb5LoginModule" => Some("GSSAPI"),
        "IAMLoginModule" => Some("AWS_MSK_IAM"),
        _ => None,
    }
}

/// All the tokens, unless they have sections.
fn client_section(tokens: &[Token]) -> Result<&[Token], &'static str> {
    if !tokens.contains(&Token::Open) {
        return Ok(tokens);
    }
    let heading = [Token::Text("KafkaClient".into()), Token::Open];
    let start = tokens.windows(2).position(|pair| pair == heading).ok_or("has no section named KafkaClient")?;
    Ok(tokens[start + 2..].split(|token| *token == Token::Close).next().unwrap_or_default())
}

pub fn unpack(entry: &Property) -> Result<Vec<(String, String)>, Problem> {
    let options = tokens(&entry.text).and_then(|tokens| options(client_section(&tokens)?)).map_err(|cause| {
        let next_step = "Write it like MODULE required username=\"NAME\" password=\"SECRET\"; and end each of its \
                         lines but the last with a backslash, with no space after it.";
        entry.problem(format!("sasl.jaas.config {cause}"), next_step)
    })?;
    let no_keytab = options.iter().any(|(name, value)| name.eq_ignore_ascii_case("usekeytab") && value == "false");
    let mut properties = Vec::new();
    let mut extensions = Vec::new();
    for (name, value) in options {
        let lower = name.to_ascii_lowercase();
        if let Some(extension) = name.strip_prefix("extension_") {
            extensions.push(format!("{extension}={value}"));
        } else if let Some(tls) = lower.trim_start_matches("oauth.").strip_prefix("ssl.") {
            properties.push((format!("https.{tls}"), value));
        } else if lower == "unsecuredloginstringclaim_sub" {
            properties.push(("enable.sasl.oauthbearer.unsecure.jwt".into(), "true".into()));
            properties.push(("sasl.oauthbearer.config".into(), format!("principal={value}")));
        } else {
            match OPTIONS.iter().find(|(option, _)| *option == lower) {
                Some((_, "")) => {}
                Some(("keytab", _)) if no_keytab => {}
                Some((_, key)) => properties.push(((*key).to_owned(), value)),
                None => properties.push((format!("sasl.jaas.config.{lower}"), value)),
            }
        }
    }
    if !extensions.is_empty() {
        properties.push(("sasl.oauthbearer.extensions".into(), extensions.join(",")));
    }
    Ok(properties)
}

fn options(tokens: &[Token]) -> Result<Vec<(String, String)>, &'static str> {
    let mut rest = match tokens {
        [Token::Text(_), Token::Text(flag), rest @ ..] if FLAGS.contains(&&*flag.to_ascii_lowercase()) => rest,
        _ => return Err("does not start with a login module and the word `required`"),
    };
    let mut options = Vec::new();
    loop {
        match rest {
            [Token::End] => return Ok(options),
            // Java refuses this too. It nearly always means that the next line was cut off.
            [] => return Err("does not end with a semicolon"),
            [Token::End, ..] => return Err("goes on after its semicolon"),
            [Token::Text(name), Token::Equals, Token::Text(value), more @ ..] => {
                options.push((name.clone(), value.clone()));
                rest = more;
            }
            _ => return Err("has an option that is not name=\"value\""),
        }
    }
}

/// As Java's `StreamTokenizer` splits it.
fn tokens(text: &str) -> Result<Vec<Token>, &'static str> {
    let mut tokens = Vec::new();
    let mut chars = text.chars().peekable();
    let marks = if is_file(text) { "=;\"'{}" } else { "=;\"'" };
    while let Some(first) = chars.next() {
        match first {
            _ if first.is_whitespace() => {}
            '=' => tokens.push(Token::Equals),
            ';' => tokens.push(Token::End),
            '{' if marks.contains(first) => tokens.push(Token::Open),
            '}' if marks.contains(first) => tokens.push(Token::Close),
            '"' | '\'' => tokens.push(Token::Text(quoted(first, &mut chars)?)),
            '“' | '”' | '‘' | '’' => return Err("has curly quotes where straight ones belong"),
            '/' if chars.next_if_eq(&'/').is_some() => drop(chars.find(|&c| c == '\n')),
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.any(|c| c == '*') && chars.next_if_eq(&'/').is_none() {}
            }
            _ => {
                let rest = std::iter::from_fn(|| chars.next_if(|&c| !c.is_whitespace() && !marks.contains(c)));
                tokens.push(Token::Text([first].into_iter().chain(rest).collect()));
            }
        }
    }
    Ok(tokens)
}

fn quoted(quote: char, chars: &mut Peekable<Chars<'_>>) -> Result<String, &'static str> {
    let mut text = String::new();
    let unclosed = "has a quote that is not closed";
    loop {
        text.push(match chars.next().ok_or(unclosed)? {
            '\\' => match chars.next().ok_or(unclosed)? {
                'a' => '\x07',
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                first @ '0'..='7' => {
                    let more = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8)));
                    let digits = [first].into_iter().chain(more.take(if first <= '3' { 2 } else { 1 }));
                    char::from(digits.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')))
                }
                other => other,
            },
            closing if closing == quote => return Ok(text),
            other => other,
        });
    }
}
