//! Vectors for texts, from a server or from a model on this machine.

use std::borrow::Cow;

use serde_json::{Value as Json, json};
use tamis_core::{
    Applied, Build, Context, Error, ErrorKind, Flow, Pairs, Processor, Result, Served, Service, Settings, Str, Traits,
    Value, parameters,
};
use tamis_models::{Runtime, SentenceEncoder};

use crate::server::Server;

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const TEXTS_AT_ONCE: usize = 32;

parameters! {
    /// Adds the embedding of a text, from a model on this machine or from an OpenAI-compatible server.
    ///
    /// A record whose text is empty passes as it is. So does one whose call fails, which is also listed as failed.
    pub struct Embed {
        /// The field with the text.
        key: Str = "text",
        /// The field for the vector.
        target_key: Str = "vector",
        /// A BERT model of sentence-transformers, as a hub id or a folder; by default
        /// `sentence-transformers/all-MiniLM-L6-v2`. With `api_base`, the model's name on the server.
        model: Option<String>,
        /// The server's address, such as `http://localhost:8000/v1`.
        api_base: Option<String>,
        /// The server's key.
        api_key: Option<String>,
        /// The most texts in a request.
        batch_size: usize = TEXTS_AT_ONCE,
        /// For a server: `concurrency`, `timeout`, `retries`, `requests_per_minute`, `remember` and `proxy`, as in
        /// docs/llm.md.
        kwargs: Pairs,
    }

    /// Posts `{"text": …}` to a service of your own, and adds its whole reply.
    pub struct Local {
        /// The service's whole address.
        api_base: String,
        /// The field with the text.
        key: Str,
        /// The field for the reply.
        target_key: Str = "_embed",
        /// As for `Embed`.
        kwargs: Pairs,
    }

    /// The embedding of a text, from an OpenAI-compatible server. `Map` sends many texts in a request.
    pub struct TextV2 {
        /// The text.
        text: Value,
        /// The address of the server's `/embeddings`.
        api_base: String,
        /// The model's name on the server.
        model_name: Option<String> = "bge-large-en-v1.5",
        /// The server's key.
        api_key: Option<String>,
        /// The most texts in a request.
        batch_size: usize = TEXTS_AT_ONCE,
        /// As for `Embed`.
        kwargs: Pairs,
    }
}

/// `results` for the calls that hold a text. An empty one gives null.
fn on_texts(
    calls: &[Vec<Value>],
    results: impl FnOnce(&[Cow<str>]) -> Result<Vec<Result<Value>>>,
) -> Result<Vec<Result<Value>>> {
    fn text(call: &[Value]) -> Option<Cow<'_, str>> {
        call[0].as_text().filter(|text| !text.is_empty())
    }
    let mut results = results(&calls.iter().filter_map(|call| text(call)).collect::<Vec<_>>())?.into_iter();
    let result = |call: &Vec<Value>| match text(call) {
        Some(_) => results.next().expect("one for each text"),
        None if call[0].is_null() || call[0].as_text().is_some() => Ok(Value::Null),
        None => Err(Error::row(format!("the value is {}, not text", call[0].kind()))),
    };
    Ok(calls.iter().map(result).collect())
}

struct Remote {
    server: Server,
    /// The route, and the most texts in a request. Without it, the service is the user's own.
    batches: Option<(&'static str, usize)>,
}

impl Remote {
    fn batched(server: Server, route: &'static str, batch_size: usize) -> Result<Box<dyn Service>> {
        if !(1..=2048).contains(&batch_size) {
            return Err(Error::usage("`batch_size` must be from 1 to 2048"));
        }
        Ok(Box::new(Self { server, batches: Some((route, batch_size)) }))
    }

    /// The JSON of each text's result.
    fn request(&self, texts: &[&str], cx: &Context) -> Result<Vec<String>> {
        let Some((route, _)) = self.batches else {
            return Ok(vec![self.server.ask("", &json!({"text": texts[0]}), || json!({"text": "a"}), cx)?.to_string()]);
        };
        let body = |texts: &[&str]| self.server.body([("input", json!(texts))]);
        let (reply, mut vectors) =
            (self.server.ask(route, &body(texts), || body(&["a"]), cx)?, vec![None; texts.len()]);
        for (place, item) in reply["data"].as_array().into_iter().flatten().enumerate() {
            let is_vector =
                |it: &&Json| it.as_array().is_some_and(|it| !it.is_empty() && it.iter().all(Json::is_number));
            if let Some(slot) = vectors.get_mut(item["index"].as_u64().map_or(place, |index| index as usize)) {
                *slot = Some(&item["embedding"]).filter(is_vector).map(Json::to_string);
            }
        }
        let error = if reply["data"].is_array() { Error::row } else { Error::run };
        vectors
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(|| error("the reply does not hold a vector for each text"))
    }

    /// A request that is refused is halved, until the texts to blame are alone.
    fn sifted(&self, texts: &[&str], cx: &Context) -> Result<Vec<Result<String>>> {
        match self.request(texts, cx) {
            Ok(results) => Ok(results.into_iter().map(Ok).collect()),
            Err(error) if error.kind != ErrorKind::Row => Err(error),
            Err(error) if texts.len() == 1 => Ok(vec![Err(error)]),
            Err(_) => {
                let (first, second) = texts.split_at(texts.len() / 2);
                Ok([self.sifted(first, cx)?, self.sifted(second, cx)?].concat())
            }
        }
    }

    fn results(&self, texts: &[Cow<str>], cx: &Context) -> Result<Vec<Result<Value>>> {
        let keys: Vec<_> = texts.iter().map(|text| self.server.key(text, 0)).collect();
        let known = keys.iter().map(|key| key.map_or(Ok(None), |key| cx.recall(key))).collect::<Result<Vec<_>>>()?;
        let new: Vec<_> = texts.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(it, _)| &**it).collect();
        cx.count("results_remembered", texts.len() - new.len());
        let mut new = if new.is_empty() { Vec::new() } else { self.sifted(&new, cx)? }.into_iter();
        let result = |(known, key): (Option<String>, Option<u128>)| {
            let is_new = known.is_none();
            let text = known.map_or_else(|| new.next().expect("one for each"), Ok)?;
            key.filter(|_| is_new).map(|key| cx.remember(key, &text)).transpose()?;
            tamis_json::parse_owned(text.into_bytes())
        };
        Ok(known.into_iter().zip(keys).map(result).collect())
    }
}

impl Service for Remote {
    fn traits(&self) -> Traits {
        self.server.traits(self.batches.map_or(1, |(_, most)| most))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.server.open(cx)
    }

    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>> {
        on_texts(calls, |texts| self.results(texts, cx))
    }
}

struct Here {
    runtime: Runtime,
    name: String,
    model: Option<SentenceEncoder>,
}

impl Service for Here {
    fn traits(&self) -> Traits {
        Traits { batch: Some(TEXTS_AT_ONCE), note: Some(self.name.clone()), ..Traits::default() }
    }

    fn version(&self) -> Result<u128> {
        self.runtime.revision(&self.name)
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        SentenceEncoder::load(&self.runtime, &self.name).map(|model| self.model = Some(model))
    }

    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>> {
        let model = self.model.as_ref().expect("opened before any row");
        on_texts(calls, |texts| {
            cx.check_stop()?;
            let (ids, cut): (Vec<_>, Vec<_>) = texts.iter().map(|text| model.tokenize(text)).collect::<Result<_>>()?;
            cx.count("tokens", ids.iter().map(Vec::len).sum());
            cx.count("texts_cut_to_fit", cut.into_iter().filter(|is_cut| *is_cut).count());
            // More digits would only be noise.
            let number = |value: f32| (f64::from(value) * 1e8).round() / 1e8;
            Ok(model.embed(&ids)?.into_iter().map(|vector| Ok(vector.into_iter().map(number).collect())).collect())
        })
    }
}

impl Processor for Embed {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let service: Box<dyn Service> = match (self.api_base, self.kwargs.0.first()) {
            (Some(api_base), _) => {
                let server = Server::of_all(api_base, self.api_key, self.model, self.kwargs.0)?;
                Remote::batched(server, "embeddings", self.batch_size)?
            }
            (None, Some((name, _))) => {
                return Err(Error::usage(format!("without `api_base` there is no option `{name}`")));
            }
            (None, None) => {
                let (name, host) = (self.model.unwrap_or_else(|| DEFAULT_MODEL.to_owned()), build.host);
                tamis_models::check_name(&name)?;
                let runtime = Runtime::new(host.openvino_libs.clone(), build.settings.threads, host.notify.clone());
                Box::new(Here { runtime, name, model: None })
            }
        };
        Applied { keys: vec![self.key], target: Some(self.target_key) }.optionally(service, build)
    }
}

impl Processor for Local {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let remote = Remote { server: Server::of_all(self.api_base, None, None, self.kwargs.0)?, batches: None };
        Applied { keys: vec![self.key], target: Some(self.target_key) }.optionally(Box::new(remote), build)
    }
}

impl Served for TextV2 {
    fn service(self, _: &Settings, _: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        // The address is the whole one, unless it plainly is only the API's.
        let route = if self.api_base.trim_end_matches('/').ends_with("/v1") { "embeddings" } else { "" };
        let server = Server::of_all(self.api_base, self.api_key, self.model_name, self.kwargs.0)?;
        Ok((vec![self.text], Remote::batched(server, route, self.batch_size)?))
    }
}
