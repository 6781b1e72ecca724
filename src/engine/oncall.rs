//! What is wrong: findings, lag and blockages.
