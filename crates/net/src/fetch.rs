//! Downloads, within limits of size and time, from addresses that may come from data.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use tamis_core::{Error, ErrorKind, Result};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri, header};
use ureq::tls::TlsConfig;
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, Body, Proxy};
use url::Url;

use crate::guard::{Allowed, Guard, Private};
use crate::{Backoff, apart, retry_after, sleep};

const MAX_REDIRECTS: usize = 10;
const CONNECT_TIME: Duration = Duration::from_secs(20);

pub struct Plan {
    pub method: String,
    pub headers: Vec<(String, String)>,
    /// Added to each address.
    pub query: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// For one attempt, from connecting to the last byte.
    pub timeout: Duration,
    pub max_bytes: u64,
    pub retries: usize,
    /// By default the environment's.
    pub proxy: Option<String>,
    pub verifies: bool,
    pub allowed: Allowed,
}

pub struct Fetcher {
    plan: Plan,
    method: Method,
    headers: HeaderMap,
    agent: Agent,
}

enum Failure {
    /// Another attempt may succeed, perhaps after the pause that the server asks for.
    Passing(String, Option<Duration>),
    Final(Error),
}

fn passing(cause: impl ToString) -> Failure {
    Failure::Passing(cause.to_string(), None)
}

fn refusal(message: impl std::fmt::Display, hint: &str) -> Failure {
    Failure::Final(Error::usage(message).hint(hint))
}

fn private() -> Failure {
    refusal(Private, "if you trust the data, name the host in `allow_private`, or set that to True")
}

/// Without what may be a secret.
fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl Fetcher {
    pub fn new(plan: Plan) -> Result<Arc<Self>> {
        let method = plan.method.to_uppercase().parse().map_err(|_| Error::usage("`method` is not one of HTTP's"))?;
        let header = |(name, value): &(String, String)| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            pair.ok_or_else(|| Error::usage(format!("the header {name:?} holds a character that HTTP cannot carry")))
        };
        let headers = plan.headers.iter().map(header).collect::<Result<_>>()?;
        let mut config = crate::config(None).timeout_connect(Some(CONNECT_TIME));
        if let Some(proxy) = &plan.proxy {
            config = config.proxy(Some(Proxy::new(proxy).map_err(|_| Error::usage("`proxies` holds no address"))?));
        }
        if !plan.verifies {
            config = config.tls_config(TlsConfig::builder().disable_verification(true).build());
        }
        let agent = Agent::with_parts(config.build(), DefaultConnector::default(), Guard(plan.allowed.clone()));
        Ok(Arc::new(Self { plan, method, headers, agent }))
    }

    /// The reply's headers, and its body in what `make` gave. An error of kind `Usage` says that a limit or the guard
    /// has refused the address, and one of kind `Row` that the download failed.
    pub fn fetch<W: Write + Send + 'static>(
        self: &Arc<Self>,
        address: &str,
        stop: &AtomicBool,
        make: impl Fn() -> Result<W>,
    ) -> Result<(HeaderMap, W)> {
        let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| Error::usage("the address does not start with http:// or https://"))?;
        if !self.plan.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.plan.query);
        }
        let mut backoff = Backoff::new(self.plan.retries);
        loop {
            let (this, first, mut out) = (self.clone(), url.clone(), make()?);
            match apart(stop, move || this.attempt(first, &mut out).map(|headers| (headers, out)))? {
                Ok(fetched) => return Ok(fetched),
                Err(Failure::Final(error)) if error.kind == ErrorKind::Run => return Err(error),
                Err(Failure::Final(error)) => return Err(error.at(shown(&url))),
                Err(Failure::Passing(cause, asked)) => {
                    sleep(backoff.pause(asked).ok_or_else(|| Error::row(cause).at(shown(&url)))?, stop)?;
                }
            }
        }
    }

    fn send(&self, url: &Url, first: &Url, method: &Method, time: Duration) -> Result<Response<Body>, Failure> {
        let (mut url, host) = (url.clone(), url.host_str().unwrap_or_default());
        url.set_fragment(None);
        let uri: Uri = url.as_str().parse().map_err(|cause| Failure::Final(Error::row(cause)))?;
        let is_local = crate::is_loopback(host) && self.plan.proxy.is_none();
        // A proxy looks the name up itself, so all that can be checked is what it means here.
        if !is_local && self.agent.config().proxy().is_some_and(|proxy| !proxy.is_no_proxy(&uri)) {
            let addresses = url.socket_addrs(|| None).unwrap_or_default();
            if !addresses.iter().all(|address| self.plan.allowed.lets(host, address.ip())) {
                return Err(private());
            }
        }
        let mut request = Request::new(());
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method.clone(), uri, self.headers.clone());
        if url.origin() != first.origin() {
            // Any other may hold a key.
            let is_harmless = |name: &HeaderName| name == header::USER_AGENT || name.as_str().starts_with("accept");
            let kept = self.headers.iter().filter(|(name, _)| is_harmless(name));
            *request.headers_mut() = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        let config = self.agent.configure_request(request).timeout_global(Some(time));
        let request = if is_local { config.proxy(None) } else { config }.build();
        let sent = match *method == self.method && !matches!(*method, Method::GET | Method::HEAD) {
            true => self.agent.run(request.map(|()| &self.plan.body[..])),
            false => self.agent.run(request),
        };
        sent.map_err(|cause| match cause {
            ureq::Error::Other(cause) if cause.is::<Private>() => private(),
            cause => passing(cause),
        })
    }

    fn attempt(&self, first: Url, out: &mut impl Write) -> Result<HeaderMap, Failure> {
        let (mut url, mut method, began) = (first.clone(), self.method.clone(), Instant::now());
        for _ in 0..=MAX_REDIRECTS {
            let time = self.plan.timeout.saturating_sub(began.elapsed());
            let (head, body) = self.send(&url, &first, &method, time)?.into_parts();
            let (status, next) = (head.status.as_u16(), head.headers.get(header::LOCATION));
            match (status, next.and_then(|next| url.join(str::from_utf8(next.as_bytes()).ok()?).ok())) {
                (200..300, _) => return self.read(body, out).map(|()| head.headers),
                (300..400, Some(next)) if matches!(next.scheme(), "http" | "https") => url = next,
                (408 | 425 | 429 | 500.., _) => {
                    return Err(Failure::Passing(head.status.to_string(), retry_after(&head.headers)));
                }
                _ => return Err(Failure::Final(Error::row(head.status))),
            }
            if status < 307 && method != Method::HEAD {
                method = Method::GET;
            }
        }
        Err(Failure::Final(Error::row(format!("it redirects over {MAX_REDIRECTS} times"))))
    }

    fn read(&self, body: Body, out: &mut impl Write) -> Result<(), Failure> {
        let most = self.plan.max_bytes;
        let too_large = || refusal(format!("it is over the limit of {most} bytes"), "raise `max_bytes`");
        if body.content_length() > Some(most) {
            return Err(too_large());
        }
        let (mut body, mut block, mut total) = (body.into_reader(), vec![0; 64 << 10], 0);
        while let length @ 1.. = body.read(&mut block).map_err(passing)? {
            total += length as u64;
            if total > most {
                return Err(too_large());
            }
            let unwritten = |cause| Failure::Final(Error::run(format!("cannot keep a download: {cause}")));
            out.write_all(&block[..length]).map_err(unwritten)?;
        }
        Ok(())
    }
}
