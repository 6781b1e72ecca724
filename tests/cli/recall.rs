//! History, saved searches and hand-over.
