//! One operator outside any run, opened once and called on batches.
