//! Kerberos (RFC 4752). Both connections take their tickets from one cache: the user's, or with a keytab a private one.

#[allow(unsafe_code, reason = "libgssapi does not wrap these calls")]
mod cache;

use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::Cred;
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE};

pub use cache::TicketCache;

use crate::config::Property;
use crate::model::{ErrorCode, Problem};

/// Tickets last hours.
const RENEWAL_PERIOD: Duration = Duration::from_secs(300);
/// No security layer, and so no buffer size. Kafka leaves privacy to TLS.
const NO_LAYER: [u8; 4] = [1, 0, 0, 0];

/// The settings and tickets for a GSSAPI login.
pub struct Kerberos {
    service: String,
    /// For a keytab. Without one, the user has run `kinit`.
    pub cache: Option<TicketCache>,
    renewing: Once,
}

impl Kerberos {
    pub(super) fn new(
        service: String,
        keytab: Option<&Property>,
        principal: Option<&Property>,
    ) -> Result<Arc<Self>, Problem> {
        let cache = keytab.map(|keytab| {
            let nobody = || keytab.problem("a keytab needs a principal", "Set sasl.kerberos.principal.");
            let cache = TicketCache::new(&keytab.path(), principal.ok_or_else(nobody)?.expose());
            cache.ok_or_else(|| keytab.problem("the keytab's path holds a NUL character", "Correct it."))
        });
        Ok(Arc::new(Self { service, cache: cache.transpose()?, renewing: Once::new() }))
    }

    /// `None` leaves it to the user's own tickets. It may block. From the first call on, a thread keeps the ticket
    /// fresh for librdkafka's connections.
    pub fn get_ticket(self: &Arc<Self>) -> Result<Option<Cred>, Problem> {
        let Some(cache) = &self.cache else { return Ok(None) };
        let credential = cache.credential().map_err(|error| {
            let next_step = "Check the keytab, the principal, and the realm in krb5.conf.";
            Problem::new(ErrorCode::Login, format!("the keytab gave no Kerberos ticket: {error}"), next_step)
        })?;
        let weak = Arc::downgrade(self);
        self.renewing.call_once(|| drop(std::thread::spawn(move || renew(&weak))));
        Ok(Some(credential))
    }

    /// Gives the exchange and its first message. Blocks while it asks the KDC.
    pub fn begin(self: &Arc<Self>, host: &str) -> Result<(GssapiExchange, Vec<u8>), Problem> {
        let credential = self.get_ticket()?;
        let target = format!("{}@{host}", self.service);
        let begin = || {
            let name = Name::new(target.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))?;
            let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_SEQUENCE_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
            let mut context = ClientCtx::new(credential, name, flags, Some(GSS_MECH_KRB5));
            let first = context.step(None, None)?.map(|token| token.to_vec()).unwrap_or_default();
            Ok((GssapiExchange(context), first))
        };
        begin().map_err(|error: libgssapi::error::Error| {
            let next_step = "Run kinit or set sasl.kerberos.keytab, and check sasl.kerberos.service.name.";
            Problem::new(ErrorCode::Login, format!("there is no Kerberos ticket for {target}: {error}"), next_step)
        })
    }
}

fn renew(kerberos: &Weak<Kerberos>) {
    loop {
        std::thread::sleep(RENEWAL_PERIOD);
        let Some(kerberos) = kerberos.upgrade() else { return };
        if let Err(problem) = kerberos.get_ticket() {
            tracing::warn!(%problem, "the Kerberos ticket was not renewed");
        }
    }
}

pub struct GssapiExchange(ClientCtx);

impl GssapiExchange {
    /// The answer, and whether it is the last.
    pub fn answer(&mut self, challenge: &[u8]) -> Result<(Vec<u8>, bool), libgssapi::error::Error> {
        if !self.0.is_complete() {
            return Ok((self.0.step(Some(challenge), None)?.map(|token| token.to_vec()).unwrap_or_default(), false));
        }
        self.0.unwrap(challenge)?;
        Ok((self.0.wrap(false, &NO_LAYER)?.to_vec(), true))
    }
}
