//! `klane path` on the demo, and on exporters that misbehave.
