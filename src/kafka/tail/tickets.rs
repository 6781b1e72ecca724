//! Has librdkafka's threads take their Kerberos tickets from klane's private cache.

use std::ffi::{c_char, c_void};

use rdkafka::bindings as sys;

use crate::kafka::security::kerberos::TicketCache;

pub(super) unsafe extern "C" fn on_new(
    client: *mut sys::rd_kafka_t,
    _: *const sys::rd_kafka_conf_t,
    cache: *mut c_void,
    _: *mut c_char,
    _: usize,
) -> sys::rd_kafka_resp_err_t {
    // SAFETY: librdkafka passes the client that it is making, which is when interceptors may be added.
    unsafe { sys::rd_kafka_interceptor_add_on_thread_start(client, c"tickets".as_ptr(), Some(on_thread_start), cache) }
}

unsafe extern "C" fn on_thread_start(
    _: *mut sys::rd_kafka_t,
    _: sys::rd_kafka_thread_type_t,
    _: *const c_char,
    cache: *mut c_void,
) -> sys::rd_kafka_resp_err_t {
    // SAFETY: the cache is part of the settings, which `Conf::call_back_into`'s caller keeps alive.
    unsafe { &*cache.cast::<TicketCache>() }.use_on_this_thread();
    sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
}
