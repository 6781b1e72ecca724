//! The real binary on a pseudo-terminal, against `klane demo`.

mod clusters;
mod indexing;
mod lifecycle;
mod looks;
mod payloads;
mod pty;
mod tour;
