//! Stored batches as they are, and how long a broker takes to answer.
