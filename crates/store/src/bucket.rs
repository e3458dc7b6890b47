//! One bucket: its connection, and whose fault a failed request is.

use std::error::Error as _;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opendal::{ErrorKind, Operator};
use opendal_layer_retry::RetryLayer;
use opendal_layer_timeout::TimeoutLayer;
use opendal_service_oss::Oss;
use opendal_service_s3::S3;
use parking_lot::RwLock;
use tamis_core::{Error, Result};

use crate::Keys;
use crate::net::Net;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For one request, or one part of a transfer.
const REQUEST_TIME: Duration = Duration::from_secs(120);
/// A store that has never answered is more likely misnamed than busy.
const FIRST_RETRIES: usize = 3;

pub struct Bucket {
    pub net: Arc<Net>,
    service: &'static str,
    name: String,
    /// The one that soon gives up, and the patient one.
    operators: RwLock<[Operator; 2]>,
    answered: OnceLock<()>,
    /// The key of an object that could be read.
    readable: OnceLock<String>,
}

fn operators(net: &Net, service: &'static str, name: &str, keys: &Keys) -> Result<[Operator; 2]> {
    let mut config = keys.config(service, name)?;
    if service == "s3" && !config.contains_key("region") {
        let detect = || {
            opendal_http_transport_reqwest::install_default();
            net.block_on(S3::detect_region("https://s3.amazonaws.com", name))
        };
        let region = (!config.contains_key("endpoint")).then(detect).flatten();
        config.insert("region".into(), region.unwrap_or("us-east-1".into()));
    }
    let plain = if service == "s3" { Operator::from_iter::<S3>(config) } else { Operator::from_iter::<Oss>(config) };
    let plain = plain.map_err(|cause| Error::usage(format!("`{service}://{name}`: {}", cause.message())))?;
    let timed = plain.with_context(net.context()?);
    let timed = timed.layer(TimeoutLayer::new().with_timeout(REQUEST_TIME).with_io_timeout(REQUEST_TIME));
    let retry = RetryLayer::new().with_jitter().with_min_delay(Duration::from_millis(100));
    let counts = [keys.retries().min(FIRST_RETRIES), keys.retries()];
    Ok(counts.map(|count| timed.clone().layer(retry.clone().with_max_times(count))))
}

/// The store's own words, or else the deepest cause.
fn reason(cause: &opendal::Error) -> String {
    let quoted = |field: &str| Some(cause.message().split_once(field)?.1.split_once('"')?.0);
    match (quoted("code: \""), std::iter::successors(cause.source(), |&it| it.source()).last()) {
        (Some(code), _) => format!("{code}: {}", quoted("message: \"").unwrap_or_default().trim_end_matches('.')),
        (_, Some(deepest)) => deepest.to_string(),
        _ if cause.message().is_empty() => cause.kind().to_string(),
        _ => cause.message().chars().take(200).collect(),
    }
}

impl Bucket {
    pub fn new(net: &Arc<Net>, service: &'static str, name: &str, keys: &Keys) -> Result<Self> {
        if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)) {
            return Err(Error::row(format!("`{service}://{name}` names no bucket")));
        }
        let (operators, (answered, readable)) = (operators(net, service, name, keys)?.into(), Default::default());
        Ok(Self { net: net.clone(), service, name: name.to_owned(), operators, answered, readable })
    }

    pub fn renew(&self, keys: &Keys) -> Result<()> {
        operators(&self.net, self.service, &self.name, keys).map(|renewed| *self.operators.write() = renewed)
    }

    pub fn operator(&self) -> Operator {
        self.operators.read()[usize::from(self.answered.get().is_some())].clone()
    }

    /// `None` if there is no such object.
    pub fn stat(&self, path: &Path, key: &str) -> Result<Option<opendal::Metadata>> {
        if key.is_empty() || key.ends_with('/') {
            return Ok(None);
        }
        let found = self.ask(path, async |operator| match operator.stat(key).await {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        })?;
        Ok(found.inspect(|_| _ = self.readable.get_or_init(|| key.to_owned())))
    }

    /// Makes a request about `path`.
    pub fn ask<T>(&self, path: &Path, request: impl AsyncFnOnce(Operator) -> opendal::Result<T>) -> Result<T> {
        let answer = self.net.block_on(request(self.operator())).map_err(|cause| self.blame(path, &cause))?;
        self.answered.get_or_init(|| ());
        Ok(answer)
    }

    pub fn blame(&self, path: &Path, cause: &opendal::Error) -> Error {
        let (path, why) = (path.display(), reason(cause));
        let others_are_readable =
            || self.readable.get().is_some_and(|key| self.net.block_on(self.operator().stat(key)).is_ok());
        let error = match cause.kind() {
            ErrorKind::NotFound => return Error::row(format!("{path} does not exist")),
            ErrorKind::ConditionNotMatch | ErrorKind::RangeNotSatisfied => {
                return Error::row(format!("{path} changed while it was read"));
            }
            _ if why.starts_with("NoSuchBucket") => {
                return Error::row(format!("there is no bucket `{}`", self.name)).hint("check its name, or create it");
            }
            _ if !cause.is_persistent() && others_are_readable() => {
                return Error::row(format!("the store refuses {path} ({why})"));
            }
            ErrorKind::PermissionDenied => Error::run(format!("the store refuses the credentials for {path} ({why})"))
                .hint("check the access key, its secret and its permissions"),
            _ if cause.to_string().contains("credential") => {
                Error::run(format!("no credentials were found for {path}"))
                    .hint("give them under `storage_options` or in the environment, or set `anonymous` there")
            }
            _ => Error::run(format!("the store fails for {path} ({why})"))
                .hint("check the endpoint and the region, and that the store is up"),
        };
        self.net.outage.get_or_init(|| error.clone());
        error
    }
}
