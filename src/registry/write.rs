//! The requests that change a registry.
