//! Kerberos (RFC 4752). Both connections take their tickets from the user's ticket cache.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE};

use crate::config::Property;
use crate::model::Problem;

/// Tickets last hours.
const RENEWAL_PERIOD: Duration = Duration::from_secs(300);
/// No security layer, and so no buffer size. Kafka leaves privacy to TLS.
const NO_LAYER: [u8; 4] = [1, 0, 0, 0];

pub struct Kerberos {
    service: String,
    /// With its principal. Without one, the user has run `kinit`.
    keytab: Option<(PathBuf, String)>,
    has_ticket: Mutex<bool>,
}

impl Kerberos {
    pub(super) fn new(
        service: String,
        keytab: Option<&Property>,
        principal: Option<&Property>,
    ) -> Result<Arc<Self>, Problem> {
        let keytab = keytab.map(|keytab| match principal {
            Some(principal) => Ok((keytab.path(), principal.expose().to_owned())),
            None => Err(keytab.problem("a keytab needs a principal", "Set sasl.kerberos.principal.")),
        });
        Ok(Arc::new(Self { service, keytab: keytab.transpose()?, has_ticket: Mutex::new(false) }))
    }

    /// Blocks the first time. From then on a thread keeps the ticket fresh, for librdkafka's connections too.
    pub fn get_ticket(self: &Arc<Self>) -> Result<(), Problem> {
        let mut has_ticket = self.has_ticket.lock().unwrap_or_else(PoisonError::into_inner);
        if !*has_ticket && self.keytab.is_some() {
            self.kinit()?;
            *has_ticket = true;
            let weak = Arc::downgrade(self);
            std::thread::spawn(move || renew(&weak));
        }
        Ok(())
    }

    fn kinit(&self) -> Result<(), Problem> {
        let Some((keytab, principal)) = &self.keytab else { return Ok(()) };
        let mut command = Command::new("kinit");
        let output = command.args(["-k", "-t"]).arg(keytab).args(["--", principal]).stdin(Stdio::null()).output();
        let output = output.map_err(|error| {
            Problem::new("login", format!("kinit did not start: {error}"), "Install it (Debian: krb5-user).")
        })?;
        let next_step = "Check the keytab, the principal, and the realm in krb5.conf.";
        let failed = || Problem::new("login", String::from_utf8_lossy(&output.stderr).trim(), next_step);
        output.status.success().then_some(()).ok_or_else(failed)
    }

    /// Gives the exchange and its first message. Blocks while it asks the KDC.
    pub fn begin(self: &Arc<Self>, host: &str) -> Result<(Exchange, Vec<u8>), Problem> {
        self.get_ticket()?;
        let target = format!("{}@{host}", self.service);
        let begin = || {
            let name = Name::new(target.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))?;
            let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_SEQUENCE_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
            let mut context = ClientCtx::new(None, name, flags, Some(GSS_MECH_KRB5));
            let first = context.step(None, None)?.map(|token| token.to_vec()).unwrap_or_default();
            Ok((Exchange(context), first))
        };
        begin().map_err(|error: libgssapi::error::Error| {
            let next_step = "Run kinit or set sasl.kerberos.keytab, and check sasl.kerberos.service.name.";
            Problem::new("login", format!("there is no Kerberos ticket for {target}: {error}"), next_step)
        })
    }
}

fn renew(kerberos: &Weak<Kerberos>) {
    loop {
        std::thread::sleep(RENEWAL_PERIOD);
        let Some(kerberos) = kerberos.upgrade() else { return };
        if let Err(problem) = kerberos.kinit() {
            tracing::warn!(%problem, "the Kerberos ticket was not renewed");
        }
    }
}

pub struct Exchange(ClientCtx);

impl Exchange {
    /// The answer, and whether it is the last.
    pub fn answer(&mut self, challenge: &[u8]) -> Result<(Vec<u8>, bool), libgssapi::error::Error> {
        if !self.0.is_complete() {
            return Ok((self.0.step(Some(challenge), None)?.map(|token| token.to_vec()).unwrap_or_default(), false));
        }
        self.0.unwrap(challenge)?;
        Ok((self.0.wrap(false, &NO_LAYER)?.to_vec(), true))
    }
}
