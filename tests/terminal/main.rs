//! The real binary on a pseudo-terminal, against `klane demo`.

mod path;
mod changes;
mod recall;
mod trace;
mod oncall;
mod clusters;
mod indexing;
mod lifecycle;
mod looks;
mod payloads;
mod pty;
mod tour;
