//! The options that all downloads take, in the words of Python's `requests`.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use tamis_core::arguments::Parameters;
use tamis_core::{Arguments, Context, Error, ErrorKind, Map, Pairs, Result, Service, Traits, Value, parameters};
use tamis_json::Style;
use tamis_net::{Allowed, Fetcher, Plan};
use url::form_urlencoded::Serializer;

parameters! {
    struct Options {
        method: String = "get",
        headers: Option<Map>,
        params: Option<Map>,
        data: Option<Value>,
        json: Option<Value>,
        timeout: Option<Vec<f64>>,
        max_bytes: Option<usize>,
        most_times: usize = 3,
        ignore_error: bool = false,
        content_type: String = "*",
        proxies: Option<Value>,
        verify: bool = true,
        allow_private: Allowed = false,
        concurrency: usize = 16,
        wait_time: Option<Value>,
        stream: Option<Value>,
    }
}

/// The seconds and the bytes that a download may take, unless the options say otherwise.
pub type Limits = (f64, u64);
pub const IN_MEMORY: Limits = (120.0, 256 << 20);
pub const ON_DISK: Limits = (3600.0, 16 << 30);

pub struct Client {
    fetcher: Arc<Fetcher>,
    content_type: String,
    ignores_errors: bool,
    concurrency: usize,
}

fn texts(map: Option<&Map>) -> Vec<(String, String)> {
    let given = map.into_iter().flatten().filter(|(_, value)| !value.is_null());
    given.flat_map(|(name, value)| value.items().iter().map(move |it| (name.to_string(), it.to_string()))).collect()
}

impl Client {
    pub fn new(Pairs(keywords): Pairs, (seconds, bytes): Limits) -> Result<Self> {
        let options = Options::bind(Arguments { keywords, ..Arguments::default() })?;
        let timeout = Duration::try_from_secs_f64(options.timeout.map_or(seconds, |parts| parts.iter().sum()));
        let timeout =
            timeout.ok().filter(|it| !it.is_zero()).ok_or_else(|| Error::usage("`timeout` must be above 0"))?;
        if !(1..=1024).contains(&options.concurrency) {
            return Err(Error::usage("`concurrency` must be from 1 to 1024"));
        }
        let (body, kind) = match (options.json, options.data.map(|data| data.resolved().into_owned())) {
            (_, Some(Value::Map(form))) => {
                let form = Serializer::new(String::new()).extend_pairs(texts(Some(&form))).finish();
                (form.into_bytes(), Some("application/x-www-form-urlencoded"))
            }
            (_, Some(Value::Bytes(bytes))) => (bytes.to_vec(), None),
            (_, Some(text)) => (text.to_string().into_bytes(), None),
            (Some(json), None) => {
                (tamis_json::to_string(&json, &Style::COMPACT)?.into_bytes(), Some("application/json"))
            }
            (None, None) => (Vec::new(), None),
        };
        let mut headers = texts(options.headers.as_ref());
        // Replies could come in any encoding that it names.
        headers.retain(|(name, _)| !name.eq_ignore_ascii_case("accept-encoding"));
        let has_kind = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        headers.extend(kind.filter(|_| !has_kind).map(|kind| ("content-type".to_owned(), kind.to_owned())));
        let proxy = options.proxies.filter(Value::is_truthy).and_then(|proxies| match proxies.as_text() {
            Some(address) => Some(address.into_owned()),
            None => ["https", "http", "all"].iter().find_map(|it| Some(proxies.field(it)?.as_text()?.into_owned())),
        });
        let fetcher = Fetcher::new(Plan {
            method: options.method,
            headers,
            query: texts(options.params.as_ref()),
            body,
            timeout,
            max_bytes: options.max_bytes.map_or(bytes, |most| most as u64),
            retries: options.most_times.saturating_sub(1),
            proxy,
            verifies: options.verify,
            allowed: options.allow_private,
        })?;
        let Options { content_type, ignore_error: ignores_errors, concurrency, .. } = options;
        Ok(Self { fetcher, content_type, ignores_errors, concurrency })
    }

    /// The content type and the body. `None` if it is of another type than is wanted, or if its failure is ignored.
    pub fn fetch<W: Write + Send + 'static>(
        &self,
        url: &Value,
        cx: &Context,
        make: impl Fn() -> Result<W>,
    ) -> Result<Option<(String, W)>> {
        let url = url.as_text().ok_or_else(|| Error::row(format!("the address is {}, not text", url.kind())))?;
        match self.fetcher.fetch(&url, &cx.stop_flag(), make) {
            Ok((headers, body)) => {
                let kind = headers.get("content-type").and_then(|it| it.to_str().ok()).unwrap_or_default();
                let is_wanted = self.content_type == "*" || kind.contains(&self.content_type);
                cx.count(if is_wanted { "downloads" } else { "downloads_of_other_types" }, 1);
                Ok(is_wanted.then(|| (kind.to_owned(), body)))
            }
            Err(error) if error.kind == ErrorKind::Usage => Err(Error { kind: ErrorKind::Row, ..error }),
            Err(error) => self.tolerate(error, cx).map(|()| None),
        }
    }

    pub fn bytes(&self, url: &Value, cx: &Context) -> Result<Option<(String, Vec<u8>)>> {
        self.fetch(url, cx, || Ok(Vec::new()))
    }

    pub fn tolerate(&self, error: Error, cx: &Context) -> Result<()> {
        let is_ignored = self.ignores_errors && error.kind == ErrorKind::Row;
        cx.count("failures_ignored", usize::from(is_ignored));
        if is_ignored { Ok(()) } else { Err(error) }
    }

    pub fn service(
        self,
        call: impl Fn(&Self, &[Value], &Context) -> Result<Value> + Send + Sync + 'static,
    ) -> Box<dyn Service> {
        Box::new(Each(self, call))
    }
}

struct Each<F>(Client, F);

impl<F: Fn(&Client, &[Value], &Context) -> Result<Value> + Send + Sync> Service for Each<F> {
    fn traits(&self) -> Traits {
        Traits { concurrency: Some(self.0.concurrency), ..Traits::default() }
    }

    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>> {
        Ok(calls.iter().map(|inputs| self.1(&self.0, inputs, cx)).collect())
    }
}
