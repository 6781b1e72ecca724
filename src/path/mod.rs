//! Which way does a produce request take, and where does it spend its time?
