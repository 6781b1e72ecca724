//! A produce request's way.
