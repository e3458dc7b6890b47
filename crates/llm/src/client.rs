//! Posts JSON to the endpoint: shared connections, retries, interruption, and errors free of secrets.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use serde_json::Value;
use tamis_core::{Error, Result};
use ureq::Agent;
use ureq::http::{HeaderValue, Response};
use ureq::tls::{RootCerts, TlsConfig};

use crate::chat::Dialect;
use crate::endpoint::{Address, Endpoint};
use crate::reply::{Cause, Fault, interpret};

const MAX_REPLY_BYTES: u64 = 32 << 20;
const MAX_QUOTED_CHARS: usize = 400;
const IDLE_CONNECTIONS: usize = 256;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer pause is treated as down.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
const STOP_POLL: Duration = Duration::from_millis(50);

/// One endpoint, called from any number of threads.
pub struct Client {
    pub(crate) endpoint: Endpoint,
    pub(crate) dialect: Dialect,
    address: Address,
    authorization: Option<HeaderValue>,
    agent: Agent,
    stop: Arc<AtomicBool>,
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
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(endpoint.timeout))
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .user_agent(concat!("tamis/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if address.is_loopback {
            config = config.proxy(None);
        }
        Ok(Self { endpoint, dialect: Dialect::default(), address, authorization, agent: config.build().into(), stop })
    }

    /// Posts `body` to `route` until the answer is not an outage or the retries are spent.
    /// The outer error is this process's own; the inner one is the server's last word.
    pub(crate) fn post(&self, route: &str, body: &Value) -> Result<Result<Value, Fault>> {
        let body: Arc<str> = body.to_string().into();
        let mut backoff = FIRST_BACKOFF;
        for _ in 0..self.endpoint.retries {
            match self.attempt(route, &body)? {
                Err(Fault { cause: Cause::Outage { retry_after }, .. }) if retry_after <= Some(MAX_RETRY_AFTER) => {
                    // The random part keeps threads that failed together from returning together.
                    self.sleep(retry_after.unwrap_or(backoff).mul_f64(1.0 + fastrand::f64() / 4.0))?;
                    backoff = MAX_BACKOFF.min(backoff * 2);
                }
                outcome => return Ok(outcome),
            }
        }
        self.attempt(route, &body)
    }

    /// A blocked socket cannot be interrupted, so the request has its own thread, which a stop abandons.
    fn attempt(&self, route: &str, body: &Arc<str>) -> Result<Result<Value, Fault>> {
        self.check_stop()?;
        let mut request = self.agent.post(self.address.url(route)).content_type("application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let body = Arc::clone(body);
        let exchange = move || {
            let (head, mut reply) = request.send(&*body)?.into_parts();
            interpret(&Response::from_parts(head, reply.with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
        };
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new()
            .spawn(move || drop(sender.send(exchange())))
            .map_err(|cause| Error::run(format!("cannot start a request: {cause}")))?;
        loop {
            match receiver.recv_timeout(STOP_POLL) {
                Ok(outcome) => return Ok(outcome),
                Err(mpsc::RecvTimeoutError::Timeout) => self.check_stop()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::run("a request's thread panicked")),
            }
        }
    }

    fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check_stop()?;
            thread::sleep(left.min(STOP_POLL));
        }
        Ok(())
    }

    fn check_stop(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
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
            Cause::Outage { .. } => {
                Error::run(message).hint("check that the server is up and not overloaded, then run again")
            }
        }
    }

    /// Makes foreign text one short line without secrets or control characters.
    fn quote(&self, text: String) -> String {
        // Masking a placeholder such as `x` would hide nothing and garble the message.
        let secrets = self.endpoint.api_key.iter().chain(&self.address.secrets).filter(|secret| secret.len() > 3);
        let text = secrets.fold(text, |text, secret| text.replace(secret, "***"));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars).take(MAX_QUOTED_CHARS).collect()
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
