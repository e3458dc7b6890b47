//! The client against a loopback server.

mod failures;
mod mock;
mod requests;
