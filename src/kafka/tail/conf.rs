//! librdkafka's configuration object, and the callbacks that it is given.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::NonNull;

use rdkafka::bindings as sys;

use crate::config::Address;
use crate::kafka::ClientSettings;

#[cfg(feature = "kerberos")]
use super::tickets;

/// Why librdkafka refused a property.
pub enum PropertyError {
    Unknown,
    /// librdkafka repeats the value only for numbers and enumerations, which are no secrets.
    Invalid(String),
}

pub fn check_property(key: &str, value: &str) -> Result<(), PropertyError> {
    Conf::new().set(key, value)
}

/// A buffer for librdkafka to explain a failure in.
pub(super) struct ErrorBuffer([u8; 512]);

impl ErrorBuffer {
    pub const SIZE: usize = 512;

    pub fn new() -> Self {
        Self([0; Self::SIZE])
    }

    pub fn as_mut_ptr(&mut self) -> *mut c_char {
        self.0.as_mut_ptr().cast()
    }

    pub fn text(&self) -> String {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default().to_string_lossy().into_owned()
    }
}

type ResolveCallback = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const libc::addrinfo,
    *mut *mut libc::addrinfo,
    *mut c_void,
) -> c_int;

// In rdkafka.h, but missing from the crate's bindings.
unsafe extern "C" {
    fn rd_kafka_conf_set_resolve_cb(conf: *mut sys::rd_kafka_conf_t, resolve: ResolveCallback);
}

/// Owns a librdkafka configuration.
pub(super) struct Conf(NonNull<sys::rd_kafka_conf_t>);

impl Conf {
    pub fn new() -> Self {
        // SAFETY: takes no arguments. It aborts rather than return null.
        let conf = unsafe { NonNull::new_unchecked(sys::rd_kafka_conf_new()) };
        // SAFETY: the object is live, and both callbacks may run on any thread. Without them it prints to stderr.
        unsafe {
            sys::rd_kafka_conf_set_log_cb(conf.as_ptr(), Some(log));
            sys::rd_kafka_conf_set_error_cb(conf.as_ptr(), Some(log_error));
        }
        Self(conf)
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<(), PropertyError> {
        let key = CString::new(key).map_err(|_| PropertyError::Unknown)?;
        let value =
            CString::new(value).map_err(|_| PropertyError::Invalid("the value holds a NUL character".into()))?;
        let mut why = ErrorBuffer::new();
        // SAFETY: the object is live, both strings end in NUL, and the buffer has the size given.
        let outcome = unsafe {
            sys::rd_kafka_conf_set(self.0.as_ptr(), key.as_ptr(), value.as_ptr(), why.as_mut_ptr(), ErrorBuffer::SIZE)
        };
        match outcome {
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK => Ok(()),
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_UNKNOWN => Err(PropertyError::Unknown),
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_INVALID => Err(PropertyError::Invalid(why.text())),
        }
    }

    /// Has librdkafka ask for its tokens, use klane's trust and tickets, and dial mapped addresses. TLS still checks the advertised name.
    ///
    /// # Safety
    /// `settings` must stay where they are until the client made from this object has been destroyed.
    pub unsafe fn call_back_into(&mut self, settings: &ClientSettings) {
        let conf = self.0.as_ptr();
        // SAFETY: the object is live, and the callbacks only read through the pointer, which the caller keeps valid.
        unsafe {
            sys::rd_kafka_conf_set_opaque(conf, std::ptr::from_ref(settings).cast_mut().cast());
            if !settings.broker_map.is_empty() {
                rd_kafka_conf_set_resolve_cb(conf, resolve);
            }
            if settings.security.tls.as_ref().is_some_and(|tls| tls.has_own_anchors) {
                sys::rd_kafka_conf_set_ssl_cert_verify_cb(conf, Some(super::trust::verify));
            }
            #[cfg(feature = "kerberos")]
            if let Some(cache) = settings.security.ticket_cache() {
                let cache = std::ptr::from_ref(cache).cast_mut().cast();
                sys::rd_kafka_conf_interceptor_add_on_new(conf, c"tickets".as_ptr(), Some(tickets::on_new), cache);
            }
            if settings.security.tokens().is_some() {
                sys::rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, Some(super::token::refresh));
                sys::rd_kafka_conf_enable_sasl_queue(conf, 1);
            }
        }
    }

    pub fn into_consumer(self) -> Result<NonNull<sys::rd_kafka_t>, String> {
        let mut why = ErrorBuffer::new();
        // SAFETY: the object is live, and the buffer has the size given.
        let client = unsafe {
            sys::rd_kafka_new(
                sys::rd_kafka_type_t::RD_KAFKA_CONSUMER,
                self.0.as_ptr(),
                why.as_mut_ptr(),
                ErrorBuffer::SIZE,
            )
        };
        let client = NonNull::new(client).ok_or_else(|| why.text())?;
        // The client owns the object now.
        std::mem::forget(self);
        Ok(client)
    }
}

impl Drop for Conf {
    fn drop(&mut self) {
        // SAFETY: no client has taken the object, and it is not used again.
        unsafe { sys::rd_kafka_conf_destroy(self.0.as_ptr()) }
    }
}

unsafe extern "C" fn log(_: *const sys::rd_kafka_t, level: c_int, facility: *const c_char, line: *const c_char) {
    // SAFETY: librdkafka passes two NUL-terminated strings that outlive the call.
    let (facility, line) = unsafe { (CStr::from_ptr(facility), CStr::from_ptr(line)) };
    tracing::info!(level, ?facility, ?line, "librdkafka");
}

unsafe extern "C" fn log_error(_: *mut sys::rd_kafka_t, code: c_int, reason: *const c_char, _: *mut c_void) {
    // SAFETY: librdkafka passes a NUL-terminated string that outlives the call.
    let reason = unsafe { CStr::from_ptr(reason) };
    tracing::debug!(code, ?reason, "librdkafka");
}

unsafe extern "C" fn resolve(
    node: *const c_char,
    service: *const c_char,
    hints: *const libc::addrinfo,
    result: *mut *mut libc::addrinfo,
    settings: *mut c_void,
) -> c_int {
    if node.is_null() {
        // SAFETY: a null node is librdkafka's request to free a result, which came from getaddrinfo below.
        unsafe { libc::freeaddrinfo(*result) };
        return 0;
    }
    // SAFETY: both are NUL-terminated strings, and `call_back_into`'s caller keeps the settings alive.
    let (host, port, settings) =
        unsafe { (CStr::from_ptr(node), CStr::from_ptr(service), &*settings.cast::<ClientSettings>()) };
    let mapped = (|| {
        let actual = settings.broker_map.get(&Address::new(host.to_str().ok()?, port.to_str().ok()?.parse().ok()?))?;
        Some((CString::new(actual.host.as_str()).ok()?, CString::new(actual.port.to_string()).ok()?))
    })();
    let (host, port) = mapped.as_ref().map_or((host, port), |(host, port)| (host.as_c_str(), port.as_c_str()));
    // SAFETY: the strings outlive the call, and the other arguments are those that librdkafka would pass itself.
    unsafe { libc::getaddrinfo(host.as_ptr(), port.as_ptr(), hints, result) }
}
