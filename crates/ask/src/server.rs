//! A server's options, and the replies that are remembered of it.

use std::time::Duration;

use serde_json::Value as Json;
use tamis_core::arguments::Parameters;
use tamis_core::{Arguments, Context, Error, Keywords, Result, Traits, key_of, parameters};
use tamis_llm::{Client, Endpoint};

parameters! {
    struct Options {
        concurrency: usize = 32,
        timeout: f64 = 300.0,
        retries: usize = 5,
        requests_per_minute: Option<f64>,
        remember: bool = true,
        proxy: Option<String>,
    }
}

pub struct Server {
    endpoint: Endpoint,
    client: Client,
    concurrency: usize,
    remembers: bool,
}

impl Server {
    /// Takes its own options out of `keywords`.
    pub fn new(
        api_base: String,
        api_key: Option<String>,
        model: Option<String>,
        keywords: &mut Keywords,
    ) -> Result<Self> {
        let schema = Options::schema();
        let keywords = keywords.extract_if(.., |(name, _)| schema.parameter(name).is_some()).collect();
        let options = Options::bind(Arguments { keywords, ..Arguments::default() })?;
        let spacing = options.requests_per_minute.map_or(0.0, |rate| 60.0 / rate);
        for (holds, message) in [
            ((1..=1024).contains(&options.concurrency), "`concurrency` must be from 1 to 1024"),
            (0.0 < options.timeout && options.timeout <= 86_400.0, "`timeout` must be above 0 and at most 86400"),
            ((0.0..=86_400.0).contains(&spacing), "`requests_per_minute` must be above 0"),
        ] {
            holds.then_some(()).ok_or_else(|| Error::usage(message))?;
        }
        let endpoint = Endpoint {
            api_base,
            model: model.unwrap_or_default(),
            api_key,
            timeout: Duration::from_secs_f64(options.timeout),
            retries: options.retries.min(1000) as u32,
            spacing: Duration::from_secs_f64(spacing),
            proxy: options.proxy.filter(|proxy| !proxy.is_empty() && !proxy.eq_ignore_ascii_case("system")),
        };
        let client = Client::new(endpoint.clone(), Default::default())?;
        Ok(Self { endpoint, client, concurrency: options.concurrency, remembers: options.remember })
    }

    /// For an operator whose other keywords mean nothing.
    pub fn of_all(
        api_base: String,
        api_key: Option<String>,
        model: Option<String>,
        mut keywords: Keywords,
    ) -> Result<Self> {
        let server = Self::new(api_base, api_key, model, &mut keywords)?;
        Options::bind(Arguments { keywords, ..Arguments::default() }).map(|_| server)
    }

    pub fn traits(&self, batch: usize) -> Traits {
        let note = Some(format!("{} at {}", self.endpoint.model, self.client.address()).trim().to_owned());
        Traits { batch: Some(batch), concurrency: Some(self.concurrency), note, ..Traits::default() }
    }

    pub fn open(&mut self, cx: &Context) -> Result<()> {
        Client::new(self.endpoint.clone(), cx.stop_flag()).map(|client| self.client = client)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A request with the model's name, if there is one.
    pub fn body<const N: usize>(&self, fields: [(&str, Json); N]) -> Json {
        let model = Some(&*self.endpoint.model).filter(|name| !name.is_empty()).map(|name| ("model", name.into()));
        model.into_iter().chain(fields).collect()
    }

    /// Under which the reply to `asked` is remembered.
    pub fn key(&self, asked: &str, repeat: u32) -> Option<u128> {
        self.remembers.then(|| key_of(&("reply", self.client.identity(), &self.endpoint.model, asked, repeat)))
    }

    /// Counts the request and its tokens.
    pub fn ask(&self, route: &str, body: &Json, trial: impl FnOnce() -> Json, cx: &Context) -> Result<Json> {
        let reply = self.client.ask(route, body, trial)?;
        cx.count("requests", 1);
        for name in ["prompt_tokens", "completion_tokens"] {
            cx.count(name, reply["usage"][name].as_u64().unwrap_or(0) as usize);
        }
        Ok(reply)
    }
}
