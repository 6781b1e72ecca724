//! The connection, stage by stage.
