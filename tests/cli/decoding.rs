//! Decoding, export and masking.
