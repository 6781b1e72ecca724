//! Traces, key histories, counts and dead letters.
