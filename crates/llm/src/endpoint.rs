//! Where the server is, and which parts of that must never be printed.

use std::fmt;
use std::time::Duration;

use tamis_core::{Error, Result};
use ureq::http::Uri;

#[derive(Clone)]
pub struct Endpoint {
    /// The address in front of `/chat/completions`, such as `http://localhost:8000/v1`.
    pub api_base: String,
    /// The model's name on that server.
    pub model: String,
    pub api_key: Option<String>,
    /// The limit for one attempt, from connecting to the reply's last byte.
    pub timeout: Duration,
    /// How many more attempts follow one that met an outage or a rate limit.
    pub retries: u32,
    /// The least time from one request to the next.
    pub spacing: Duration,
    /// By default the environment's.
    pub proxy: Option<String>,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = Address::parse(&self.api_base);
        f.debug_struct("Endpoint")
            .field("api_base", &address.as_ref().map_or("(invalid)", |address| &address.shown))
            .field("model", &self.model)
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}

/// A valid `api_base`. Its user, password and query may be credentials.
pub(crate) struct Address {
    /// The address without credentials, for messages.
    pub shown: String,
    pub is_loopback: bool,
    /// The password and the query's values.
    pub secrets: Vec<String>,
    prefix: String,
    /// What followed `prefix` in the address as it was given.
    route: String,
    pub query: String,
}

impl Address {
    pub fn parse(api_base: &str) -> Result<Self> {
        let invalid = || {
            Error::usage("`api_base` is not an http or https address").hint("write it like http://localhost:8000/v1")
        };
        let uri: Uri = api_base.trim().parse().map_err(|_| invalid())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(invalid());
        };
        let (user, server) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let host = authority.host();
        // An unescaped `/` in a password ends the authority early and leaves the rest in the path.
        if host.is_empty() || (server != host && authority.port_u16().is_none()) || uri.path().contains('@') {
            return Err(invalid());
        }
        let path = uri.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let route = uri.path()[path.len()..].to_owned();
        let query_values = uri.query().into_iter().flat_map(|query| query.split('&')).map(|pair| after('=', pair));
        Ok(Self {
            shown: format!("{scheme}://{server}{path}"),
            is_loopback: tamis_net::is_loopback(host),
            secrets: query_values.chain([after(':', user)]).map(str::to_owned).collect(),
            prefix: format!("{scheme}://{authority}{path}"),
            route,
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
        })
    }

    /// Without a `route`, the address as it was given.
    pub fn url(&self, route: &str) -> String {
        match route {
            "" => format!("{}{}{}", self.prefix, self.route, self.query),
            _ => format!(
                "{}/{route}{}",
                self.prefix.strip_suffix(&format!("/{route}")).unwrap_or(&self.prefix),
                self.query
            ),
        }
    }
}

fn after(separator: char, text: &str) -> &str {
    text.split_once(separator).map_or(text, |(_, rest)| rest)
}
