//! The real binary on a pseudo-terminal, against `klane demo`.

mod changes;
mod clusters;
mod indexing;
mod lifecycle;
mod looks;
mod oncall;
mod path;
mod payloads;
mod pty;
mod recall;
mod tour;
mod trace;
