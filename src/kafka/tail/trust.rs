//! Makes librdkafka trust what klane's own connection does. It has no setting for a chain that ends short of a root.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};

use openssl::x509::X509;
use rdkafka::bindings as sys;

use crate::kafka::ClientSettings;
use crate::kafka::security::Tls;

/// OpenSSL's X509_V_ERR codes that say only that the chain reaches no trusted root.
const NO_ROOT: [c_int; 6] = [2, 18, 19, 20, 21, 27];
const MOST_ISSUERS: usize = 32;

thread_local! {
    /// Those that brokers sent on this thread. OpenSSL shows a chain one certificate at a time, the broker's own last.
    static ISSUERS: RefCell<Vec<X509>> = const { RefCell::new(Vec::new()) };
}

/// Any other error stands, such as a wrong name or a date. Whether there is an anchor is decided at the broker's own.
fn passes(tls: &Tls, error: c_int, depth: c_int, der: &[u8]) -> bool {
    let Some(certificate) = X509::from_der(der).ok().filter(|_| error == 0 || NO_ROOT.contains(&error)) else {
        return false;
    };
    ISSUERS.with_borrow_mut(|issuers| {
        if depth == 0 {
            return tls.trusts(&certificate, issuers).unwrap_or(false);
        }
        issuers.retain(|known| *known != certificate);
        issuers.insert(0, certificate);
        issuers.truncate(MOST_ISSUERS);
        true
    })
}

pub(super) unsafe extern "C" fn verify(
    _: *mut sys::rd_kafka_t,
    _: *const c_char,
    _: i32,
    error: *mut c_int,
    depth: c_int,
    der: *const c_char,
    size: usize,
    _: *mut c_char,
    _: usize,
    settings: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes its own integer and `size` bytes that outlive the call, and `Conf::call_back_into`'s
    // caller keeps the settings alive.
    let (error, der, settings) =
        unsafe { (&mut *error, std::slice::from_raw_parts(der.cast(), size), &*settings.cast::<ClientSettings>()) };
    let passes = settings.security.tls.as_ref().is_some_and(|tls| passes(tls, *error, depth, der));
    *error = match *error {
        _ if passes => 0,
        0 => NO_ROOT[0],
        error => error,
    };
    passes.into()
}

#[cfg(test)]
mod tests {
    use openssl::asn1::Asn1Time;
    use openssl::hash::MessageDigest;
    use openssl::pkey::{PKey, Private};
    use openssl::x509::X509Name;
    use openssl::x509::extension::BasicConstraints;

    use super::*;
    use crate::config::CliOverrides;

    type Issued = (X509, PKey<Private>);

    fn issue(name: &str, is_authority: bool, issuer: Option<&Issued>) -> Issued {
        let key = PKey::ec_gen("prime256v1").unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder.set_issuer_name(issuer.map_or(&subject, |(issuer, _)| issuer.subject_name())).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        if is_authority {
            builder.append_extension(BasicConstraints::new().ca().build().unwrap()).unwrap();
        }
        builder.sign(issuer.map_or(&key, |(_, key)| key), MessageDigest::sha256()).unwrap();
        (builder.build(), key)
    }

    /// As OpenSSL shows a chain that reaches no root: from the top, where the error is.
    fn accepts(trusted: &Issued, error: c_int, chain: &[&Issued]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.toml"), "").unwrap();
        let pem = String::from_utf8(trusted.0.to_pem().unwrap()).unwrap();
        let choices = CliOverrides {
            bootstrap: Some("a:1".into()),
            properties: vec!["security.protocol=ssl".into(), format!("ssl.ca.pem={pem}")],
            config_file: Some(folder.path().join("config.toml")),
            data_dir: Some(folder.path().into()),
            ..CliOverrides::default()
        };
        let tls = ClientSettings::new(&choices.resolve().unwrap().connection).unwrap().0.security.tls.unwrap();
        chain.iter().enumerate().rev().all(|(depth, (certificate, _))| {
            passes(
                &tls,
                if depth + 1 == chain.len() { error } else { 0 },
                depth as c_int,
                &certificate.to_der().unwrap(),
            )
        })
    }

    #[test]
    fn a_chain_passes_only_if_it_leads_to_a_trusted_certificate() {
        const NO_ISSUER: c_int = 20;
        const WRONG_NAME: c_int = 62;
        let root = issue("root", true, None);
        let middle = issue("middle", true, Some(&root));
        let [broker, sibling] = ["broker", "sibling"].map(|name| issue(name, false, Some(&middle)));
        for trusted in [&root, &middle, &broker] {
            assert!(accepts(trusted, NO_ISSUER, &[&broker, &middle]));
            assert!(!accepts(trusted, WRONG_NAME, &[&broker]));
        }
        assert!(!accepts(&sibling, NO_ISSUER, &[&broker, &middle]));
        let stranger = issue("broker", false, Some(&issue("middle", true, None)));
        assert!(!accepts(&middle, NO_ISSUER, &[&stranger, &middle]));
        assert!(!accepts(&broker, NO_ISSUER, &[&issue("other", false, Some(&broker)), &broker]));
    }
}
