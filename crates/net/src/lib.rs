//! What the clients of servers share: agents, back-off, interruption, and downloads from addresses in data.

mod fetch;
mod guard;
mod patience;

use std::net::IpAddr;
use std::time::Duration;

pub use fetch::{Fetcher, Plan};
pub use guard::Allowed;
pub use patience::{Backoff, MAX_RETRY_AFTER, apart, retry_after, sleep};
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

const IDLE_CONNECTIONS: usize = 256;
const MAX_QUOTED_CHARS: usize = 400;

/// An agent that follows no redirect, takes any status for a reply, and trusts the system's authorities.
pub fn config(timeout: Option<Duration>) -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(timeout)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
        .user_agent(concat!("tamis/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
}

/// No proxy could reach such a host.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Makes foreign text one short line without secrets or control characters.
pub fn quote<'a>(text: &str, secrets: impl IntoIterator<Item = &'a String>) -> String {
    // Masking a placeholder such as `x` would hide nothing and garble the message.
    let secrets = secrets.into_iter().filter(|secret| secret.len() > 3);
    let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars).take(MAX_QUOTED_CHARS).collect()
}
