//! Times as users write them.
