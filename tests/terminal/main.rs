//! The real binary on a pseudo-terminal, against `klane demo`.

mod clusters;
mod lifecycle;
mod looks;
mod pty;
mod tour;
