//! The real binary on a pseudo-terminal, against `klane demo`.

mod changes;
mod clusters;
mod diagnosis;
mod explain;
mod history;
mod indexing;
mod lifecycle;
mod looks;
mod payloads;
mod produce_path;
mod pty;
mod tmux;
mod tour;
mod trace;
