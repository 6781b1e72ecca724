//! Brokers, access, configs and the jump.
