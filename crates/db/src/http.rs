//! Requests to the stores that speak HTTP.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tamis_core::Value;
use ureq::http::{Request, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body};

use crate::link::{CERTIFICATE, CONNECT_TIME, CREDENTIALS, Fault, Reply, Target};
use crate::options::word;

pub struct Http {
    agent: Agent,
    patience: Option<std::time::Duration>,
    pub base: String,
    pub headers: Vec<(&'static str, String)>,
}

/// For a path or a query.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, &const { NON_ALPHANUMERIC.remove(b'-').remove(b'_') }).to_string()
}

pub fn authority(target: &Target) -> Reply<Option<Vec<u8>>> {
    let unreadable = |cause| Fault::Setup(format!("cannot read `ca_file`: {cause}"), CERTIFICATE);
    target.ca_file.as_ref().map(std::fs::read).transpose().map_err(unreadable)
}

/// A failed handshake is told from a lost connection only by its text.
pub fn lost(cause: impl ToString) -> Fault {
    match cause.to_string() {
        text if text.contains("certificate") => Fault::Setup(text, CERTIFICATE),
        text => Fault::Outage(text),
    }
}

impl Http {
    pub fn new(target: &Target, port: u16) -> Reply<Self> {
        let time = Some(target.patience());
        let mut config = tamis_net::config(None).timeout_connect(Some(CONNECT_TIME));
        if let Some(pem) = authority(target)? {
            let roots =
                parse_pem(&pem).filter_map(|it| if let Ok(PemItem::Certificate(it)) = it { Some(it) } else { None });
            let roots = RootCerts::new_with_certs(&roots.collect::<Vec<_>>());
            config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
        }
        let host = if target.host.contains(':') {
            format!("[{}]", target.host.trim_matches(['[', ']']))
        } else {
            target.host.clone()
        };
        let base = format!("http{}://{host}:{port}", if target.is_secure() { "s" } else { "" });
        let config = if tamis_net::is_loopback(&host) { config.proxy(None) } else { config };
        let user = word(&target.username).filter(|_| word(&target.api_key).is_none());
        let pair =
            user.map(|user| BASE64_STANDARD.encode(format!("{user}:{}", word(&target.password).unwrap_or_default())));
        let headers = pair.map(|pair| ("authorization", format!("Basic {pair}"))).into_iter().collect();
        Ok(Self { agent: config.build().into(), base, headers, patience: time })
    }

    /// With `is_long`, the reply may take any time.
    pub fn send(&self, method: &str, path: &str, body: &[u8], is_long: bool) -> Reply<Response<Body>> {
        let kind = if path.contains("/_bulk") { "application/x-ndjson" } else { "application/json" };
        let request =
            Request::builder().method(method).uri(format!("{}{path}", self.base)).header("content-type", kind);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.body(()).map_err(|cause| Fault::Setup(cause.to_string(), "check `host` and the key"))?;
        let request = self.agent.configure_request(request).timeout_global(self.patience.filter(|_| !is_long)).build();
        if method == "GET" { self.agent.run(request) } else { self.agent.run(request.map(|()| body)) }.map_err(lost)
    }

    /// The status and the body, unless the status says that the server is not to be had.
    pub fn call(&self, method: &str, path: &str, body: &[u8]) -> Reply<(u16, Vec<u8>)> {
        read(self.send(method, path, body, false)?)
    }

    /// The JSON of a reply that reports success. `fault` reads the status and the text of any other.
    pub fn json(&self, method: &str, path: &str, body: &[u8], fault: fn(u16, String) -> Fault) -> Reply<Value> {
        match self.call(method, path, body)? {
            (200..300, body) => tamis_json::parse_owned(body)
                .map_err(|_| Fault::Setup("the reply is not JSON".to_owned(), "check `host` and `port`")),
            (status, body) => Err(fault(status, format!("{status}: {}", String::from_utf8_lossy(&body)))),
        }
    }
}

pub fn read(reply: Response<Body>) -> Reply<(u16, Vec<u8>)> {
    let (status, mut body) = (reply.status(), Vec::new());
    reply.into_body().into_reader().read_to_end(&mut body).map_err(lost)?;
    let said = || format!("{status}: {}", String::from_utf8_lossy(&body));
    match status.as_u16() {
        401 | 403 => Err(Fault::Setup(said(), CREDENTIALS)),
        413 => Err(Fault::Refused(said())),
        408 | 429 | 502..=504 => Err(Fault::Outage(said())),
        status => Ok((status, body)),
    }
}

/// What a path of keys leads to, with nothing lazy in it; or null.
pub fn at(value: &Value, path: &[&str]) -> Value {
    value.at(path).map(|it| it.resolved().into_owned()).unwrap_or_default()
}
