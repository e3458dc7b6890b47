//! Posts JSON to the endpoint: shared connections, retries, interruption, and errors free of secrets.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;
use tamis_core::{Error, Result};
use tamis_net::{Backoff, MAX_RETRY_AFTER};
use ureq::http::{HeaderValue, Response};
use ureq::{Agent, Proxy};

use crate::chat::Dialect;
use crate::endpoint::{Address, Endpoint};
use crate::reply::{Cause, Fault, interpret};

const MAX_REPLY_BYTES: u64 = 32 << 20;

/// One endpoint, called from any number of threads.
pub struct Client {
    pub(crate) endpoint: Endpoint,
    pub(crate) dialect: Dialect,
    address: Address,
    authorization: Option<HeaderValue>,
    agent: Agent,
    stop: Arc<AtomicBool>,
    /// When the next request may go.
    next: Mutex<Instant>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.endpoint).finish()
    }
}

impl Client {
    /// Checks the endpoint without using the network. Once `stop` is set, calls end as interrupted.
    pub fn new(mut endpoint: Endpoint, stop: Arc<AtomicBool>) -> Result<Self> {
        let address = Address::parse(&endpoint.api_base)?;
        endpoint.api_key = endpoint.api_key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let authorization = endpoint.api_key.as_deref().map(bearer).transpose()?;
        let mut config = tamis_net::config(Some(endpoint.timeout));
        if let Some(proxy) = &endpoint.proxy {
            config = config.proxy(Some(Proxy::new(proxy).map_err(|_| Error::usage("`proxy` is not an address"))?));
        } else if address.is_loopback {
            config = config.proxy(None);
        }
        let (agent, next) = (config.build().into(), Instant::now().into());
        Ok(Self { endpoint, dialect: Dialect::default(), address, authorization, agent, stop, next })
    }

    /// The address without credentials.
    pub fn address(&self) -> &str {
        &self.address.shown
    }

    /// The address with its query, which may choose the model. It is for hashing, and never for showing.
    pub fn identity(&self) -> String {
        format!("{}{}", self.address.shown, self.address.query)
    }

    /// Posts `body` to `route` until the answer is not an outage or the retries are spent.
    /// The outer error is this process's own; the inner one is the server's last word.
    pub(crate) fn post(&self, route: &str, body: &Value) -> Result<Result<Value, Fault>> {
        let (body, mut backoff) = (body.to_string().into(), Backoff::new(self.endpoint.retries as usize));
        loop {
            let outcome = self.attempt(route, &body)?;
            let asked = match outcome {
                Err(Fault { cause: Cause::Outage { retry_after }, .. }) => retry_after,
                Err(Fault { cause: Cause::Breakdown, .. }) => None,
                _ => return Ok(outcome),
            };
            let Some(pause) = backoff.pause(asked) else { return Ok(outcome) };
            if let Some(asked) = asked {
                // The server means every request.
                let mut next = self.next.lock();
                *next = (*next).max(Instant::now() + asked);
            }
            tamis_net::sleep(pause, &self.stop)?;
        }
    }

    /// The reply to `body`. If the server keeps breaking down on it, but answers `trial`, only that input fails.
    pub fn ask(&self, route: &str, body: &Value, trial: impl FnOnce() -> Value) -> Result<Value> {
        match self.post(route, body)? {
            Err(Fault { cause: Cause::Breakdown, detail })
                if self.attempt(route, &trial().to_string().into())?.is_ok() =>
            {
                Err(self.error(Fault { cause: Cause::Input, detail }))
            }
            outcome => outcome.map_err(|fault| self.error(fault)),
        }
    }

    fn attempt(&self, route: &str, body: &Arc<str>) -> Result<Result<Value, Fault>> {
        loop {
            let (mut next, now) = (self.next.lock(), Instant::now());
            let wait = next.saturating_duration_since(now);
            if wait.is_zero() {
                *next = now + self.endpoint.spacing;
                break;
            }
            drop(next);
            tamis_net::sleep(wait, &self.stop)?;
        }
        let mut request = self.agent.post(self.address.url(route)).content_type("application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let body = Arc::clone(body);
        tamis_net::apart(&self.stop, move || {
            let (head, mut reply) = request.send(&*body)?.into_parts();
            interpret(&Response::from_parts(head, reply.with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
        })
    }

    /// The only way by which the server's words reach a message.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        let message = format!("{}: {}", self.address.shown, self.quote(fault.detail));
        match fault.cause {
            Cause::Input => Error::row(message),
            Cause::Parameter(name) => {
                Error::run(message).hint(format!("this model does not take `{}`; leave it out", self.quote(name)))
            }
            Cause::Setup(hint) => Error::run(message).hint(hint),
            Cause::Outage { retry_after: Some(wait) } if wait > MAX_RETRY_AFTER => {
                Error::run(message).hint(format!("the server asks for a pause of {} seconds", wait.as_secs()))
            }
            Cause::Outage { .. } | Cause::Breakdown => {
                Error::run(message).hint("check that the server is up and not overloaded, then run again")
            }
        }
    }

    fn quote(&self, text: String) -> String {
        tamis_net::quote(&text, self.endpoint.api_key.iter().chain(&self.address.secrets))
    }
}

fn bearer(key: &str) -> Result<HeaderValue> {
    let mut value =
        HeaderValue::try_from(format!("Bearer {key}")).ok().filter(|_| key.is_ascii()).ok_or_else(|| {
            Error::usage("the API key holds a character that HTTP cannot carry").hint("check how it was copied")
        })?;
    value.set_sensitive(true);
    Ok(value)
}
