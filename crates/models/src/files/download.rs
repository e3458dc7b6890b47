//! The two requests that the hub needs: describe a file, and fetch it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use tamis_core::{Error, Result};
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::hub::is_plain_name;

/// Tries in a row that may fail without progress.
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Bounds a stall. A slow transfer that reaches it goes on in a new request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: u32 = 10;

pub(super) struct Remote {
    pub commit: String,
    pub etag: String,
    pub size: Option<u64>,
}

enum Failure {
    /// Worth another try.
    Passing(String),
    Final(Error),
}

pub(super) struct Client {
    agent: Agent,
    token: Option<String>,
}

impl Client {
    pub fn new(token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_call(Some(REQUEST_TIMEOUT))
            .user_agent("tamis")
            .accept_encoding("identity");
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Self { agent: config.build().into(), token }
    }

    /// `None` if there is no such file.
    pub fn describe(&self, url: &str) -> Result<Option<Remote>> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            // The hub describes a large file in its redirect, which must therefore be seen.
            let ask = || self.send(self.agent.head(&url).config().max_redirects(0).build());
            let response = retry(&url, ask, || 0)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let redirect = response.status().is_redirection();
            if response.status() == 404 {
                return Ok(None);
            }
            let etag = header("x-linked-etag").or(header("etag").filter(|_| !redirect));
            let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
            let size = header("x-linked-size").or(header("content-length").filter(|_| !redirect));
            match (header("x-repo-commit"), etag, header("location")) {
                (Some(commit), Some(etag), _) if is_plain_name(commit) && is_plain_name(etag) => {
                    let size = size.and_then(|size| size.parse().ok());
                    return Ok(Some(Remote { commit: commit.to_owned(), etag: etag.to_owned(), size }));
                }
                // A renamed model.
                (_, _, Some(path)) if redirect && path.starts_with('/') => {
                    url = url.split('/').take(3).collect::<Vec<_>>().join("/") + path;
                }
                _ => break,
            }
        }
        Err(Error::run(format!("{} did not answer as a model hub does", shown(&url))).hint("check HF_ENDPOINT"))
    }

    /// Completes the file at `path`, going on from what is already there.
    pub fn save(&self, url: &str, path: &Path, size: Option<u64>) -> Result<()> {
        let file = File::options().create(true).append(true).open(path).map_err(Error::writing(path))?;
        let saved = || file.metadata().map_or(0, |metadata| metadata.len());
        let unwritable = |cause| Failure::Final(Error::writing(path)(cause));
        let attempt = || {
            let mut request = self.agent.get(url);
            if size.is_some_and(|size| (1..size).contains(&saved())) {
                request = request.header("range", format!("bytes={}-", saved()));
            }
            let response = self.send(request)?;
            match response.status().as_u16() {
                206 => {}
                200 => file.set_len(0).map_err(unwritable)?,
                status => return Err(Failure::Passing(format!("status {status}"))),
            }
            let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 20]);
            loop {
                match body.read(&mut buffer).map_err(|cause| Failure::Passing(cause.to_string()))? {
                    0 => break,
                    count => (&file).write_all(&buffer[..count]).map_err(unwritable)?,
                }
            }
            match size {
                Some(size) if size != saved() => Err(Failure::Passing(format!("got {} of {size} bytes", saved()))),
                _ => file.sync_all().map_err(unwritable),
            }
        };
        retry(url, attempt, saved)
    }

    /// Gives a success, a redirect or a 404.
    fn send(&self, mut request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, Failure> {
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|cause| Failure::Passing(cause.to_string()))?;
        match response.status().as_u16() {
            200..=399 | 404 => Ok(response),
            status @ (401 | 403) => Err(Failure::Final(
                Error::run(format!("the hub has no such model, or refuses access to it (status {status})"))
                    .hint("check the name; for a private or gated model set HF_TOKEN; or give a folder that holds it"),
            )),
            status => Err(Failure::Passing(format!("status {status}"))),
        }
    }
}

/// Repeats `attempt` for as long as `progress` grows, and a few times more.
fn retry<T>(url: &str, attempt: impl Fn() -> Result<T, Failure>, progress: impl Fn() -> u64) -> Result<T> {
    let (mut failures, mut furthest) = (0, progress());
    loop {
        let cause = match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Passing(cause)) => cause,
        };
        if progress() > furthest {
            (failures, furthest) = (0, progress());
        }
        if failures + 1 == ATTEMPTS {
            return Err(Error::run(format!("cannot download {}: {cause}", shown(url)))
                .hint("check the network, set HF_ENDPOINT to a mirror, or give a folder that holds the model"));
        }
        std::thread::sleep(FIRST_PAUSE * 2u32.pow(failures));
        failures += 1;
    }
}

/// The URL without the password that a mirror's address may hold.
fn shown(url: &str) -> &str {
    url.rsplit_once('@').map_or(url, |(_, rest)| rest)
}
