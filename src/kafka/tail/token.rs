//! Hands librdkafka the bearer token that klane's own client uses too.

use std::ffi::{CString, c_char, c_void};

use jiff::{SignedDuration, Timestamp};
use rdkafka::bindings as sys;

use super::conf::ErrorBuffer;
use crate::kafka::ClientSettings;
use crate::kafka::security::TokenSource;

/// Otherwise tokens are asked for only when the client is polled, and a paused tail's is not.
///
/// # Safety
/// The client must be live, and have a SASL queue.
pub(super) unsafe fn refresh_in_background(client: *mut sys::rd_kafka_t) {
    // SAFETY: the caller vouches for the client, and an error is ours to destroy.
    unsafe {
        let error = sys::rd_kafka_sasl_background_callbacks_enable(client);
        if !error.is_null() {
            tracing::warn!("librdkafka did not start its background thread");
            sys::rd_kafka_error_destroy(error);
        }
    }
}

/// Runs on librdkafka's background thread, so it may block.
pub(super) unsafe extern "C" fn refresh(client: *mut sys::rd_kafka_t, _: *const c_char, settings: *mut c_void) {
    // SAFETY: `Conf::call_back_into`'s caller keeps the settings alive.
    let Some(tokens) = unsafe { &*settings.cast::<ClientSettings>() }.security.tokens() else { return };
    // SAFETY: librdkafka passes its live client.
    if unsafe { hand_over(client, tokens) }.is_none() {
        // SAFETY: the same, and the text ends in NUL. It asks again in ten seconds; klane's own client gives the cause.
        unsafe { sys::rd_kafka_oauthbearer_set_token_failure(client, c"there is no token".as_ptr()) };
    }
}

unsafe fn hand_over(client: *mut sys::rd_kafka_t, tokens: &TokenSource) -> Option<()> {
    let (token, renew) = tokens.current_until();
    let value = CString::new(token.ok()?.expose()).ok()?;
    // librdkafka asks again after four fifths of the life that it is told, and that should be just after the renewal.
    let now = Timestamp::now();
    let life = renew.duration_since(now).max(SignedDuration::ZERO) * 5 / 4 + SignedDuration::from_millis(250);
    let words = tokens.extensions.iter().flat_map(|(name, value)| [name, value]);
    let words: Vec<CString> = words.map(|word| CString::new(word.as_str()).ok()).collect::<Option<_>>()?;
    let mut pointers: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    let mut why = ErrorBuffer::new();
    // SAFETY: the caller's client is live, the strings end in NUL and are copied, and both sizes are right.
    let outcome = unsafe {
        sys::rd_kafka_oauthbearer_set_token(
            client,
            value.as_ptr(),
            now.checked_add(life).ok()?.as_millisecond(),
            c"klane".as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            why.as_mut_ptr(),
            ErrorBuffer::SIZE,
        )
    };
    (outcome == sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR).then_some(())
}
