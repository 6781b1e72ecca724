//! That reads are exact: beside librdkafka, with damage, with late records, and under limits.

mod damage;
mod limits;
mod oracle;
mod unseen;
