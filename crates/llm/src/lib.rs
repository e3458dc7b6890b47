//! A blocking client for OpenAI-compatible endpoints: OpenAI itself, vLLM, llama.cpp and the like.

mod caption;
mod chat;
mod client;
mod endpoint;
mod reply;

pub use chat::Chat;
pub use client::Client;
pub use endpoint::Endpoint;
