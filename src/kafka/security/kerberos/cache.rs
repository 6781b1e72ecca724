//! The tickets of a keytab login. They stay in this process's memory, so the user's own cache is never touched.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use libgssapi::credential::Cred;
use libgssapi::error::{Error, MajorFlags};
use libgssapi_sys as sys;
use xxhash_rust::xxh3::xxh3_64;

// In gssapi_krb5.h, which the crate has no bindings for.
unsafe extern "C" {
    static gss_mech_set_krb5: sys::gss_OID_set;
    fn gss_krb5_ccache_name(minor: *mut u32, name: *const c_char, previous: *mut *const c_char) -> u32;
}

/// Kerberos tickets that are obtained with a keytab.
pub struct TicketCache {
    name: CString,
    keytab: CString,
    principal: String,
}

impl TicketCache {
    /// `None` if the path holds a NUL.
    pub fn new(keytab: &Path, principal: &str) -> Option<Self> {
        let keytab = [b"FILE:", keytab.as_os_str().as_bytes()].concat();
        // Such a cache lasts as long as the process, so one login always has the same.
        let name = format!("MEMORY:klane-{:016x}", xxh3_64(&[&keytab, principal.as_bytes()].join(&0)));
        Some(Self { name: CString::new(name).ok()?, keytab: CString::new(keytab).ok()?, principal: principal.into() })
    }

    /// Asks the KDC if the cache has no ticket, or one that is past half of its life. It then blocks.
    pub fn credential(&self) -> Result<Cred, Error> {
        let mut elements = [(c"ccache", &self.name), (c"client_keytab", &self.keytab)]
            .map(|(key, value)| sys::gss_key_value_element_desc { key: key.as_ptr(), value: value.as_ptr() });
        let store = sys::gss_key_value_set_desc { count: elements.len() as u32, elements: elements.as_mut_ptr() };
        let mut text =
            sys::gss_buffer_desc { length: self.principal.len(), value: self.principal.as_ptr().cast_mut().cast() };
        let mut minor = 0;
        let mut name = null_mut();
        let mut credential = null_mut();
        // SAFETY: the library only reads the buffer and the store, which outlive the calls. The name is released once,
        // after its last use, and the credential is handed to the one owner that releases it.
        unsafe {
            let mut major = sys::gss_import_name(&mut minor, &mut text, null_mut(), &mut name);
            if major == sys::GSS_S_COMPLETE {
                let usage = sys::GSS_C_INITIATE as i32;
                let forever = u32::MAX;
                major = sys::gss_acquire_cred_from(
                    &mut minor,
                    name,
                    forever,
                    gss_mech_set_krb5,
                    usage,
                    &store,
                    &mut credential,
                    null_mut(),
                    null_mut(),
                );
                sys::gss_release_name(&mut 0, &mut name);
            }
            match major {
                sys::GSS_S_COMPLETE => Ok(Cred::from_c(credential)),
                _ => Err(Error { major: MajorFlags::from_bits_retain(major), minor }),
            }
        }
    }

    /// For a thread whose code asks only for the default credential.
    pub fn use_on_this_thread(&self) {
        // SAFETY: the name ends in NUL and is copied, and the previous one is not asked for.
        unsafe { gss_krb5_ccache_name(&mut 0, self.name.as_ptr(), null_mut()) };
    }
}
