//! From JSON to the bytes that a schema asks for.
