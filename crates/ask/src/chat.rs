//! One chat completion for each record.

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tamis_core::params::plain;
use tamis_core::{
    Applied, Build, Context, Error, Flow, Keywords, Map, Pairs, Processor, Result, Served, Service, Settings, Str,
    Traits, Type, Value, key_of, parameters,
};

use crate::prompt::Prompt;
use crate::server::Server;

const ROUTE: &str = "chat/completions";

parameters! {
    /// Asks an OpenAI-compatible server about each record, many at once and in order.
    ///
    /// A record whose field is empty passes as it is. So does one whose call fails, which is also listed as failed.
    pub struct Llm {
        /// The server's address, such as `http://localhost:8000/v1`.
        api_base: String,
        /// The field that the model is given, or a list of them. By default the record, which the reply then replaces.
        key: Option<Value>,
        /// The server's key.
        api_key: Option<String>,
        /// An HTTP proxy; by default the environment's.
        proxy: Option<String>,
        ignore_errors: Option<Value>,
        /// The model's name on the server.
        model: Option<String>,
        /// The message, with `{data}` for the field, or `{name}` for each of a list. By default the field itself.
        prompt: Option<String>,
        /// The field for the reply. With None the reply replaces the record.
        target_key: Option<Str> = "_llm",
        stream: Option<Value>,
        /// The system message.
        system_prompt: Option<String>,
        /// A JSON Schema. The server is asked to follow it, and the reply is parsed and checked against it.
        schema: Option<Map>,
        /// Whether to leave out a reply's reasoning, up to `</think>`.
        remove_think: bool = false,
        /// `concurrency`, `timeout`, `retries`, `requests_per_minute` and `remember`, as in docs/llm.md. Any other, such
        /// as `temperature` or `max_tokens`, goes in the request.
        kwargs: Pairs,
    }

    /// The reply of an OpenAI-compatible server, as `model.LLM` gets it.
    pub struct Invoke {
        /// A text, or an object with the `variables`.
        data: Value,
        /// The server's address, such as `http://localhost:8000/v1`.
        api_base: String,
        local_api: Option<Value>,
        /// The message, with `{name}` for each of the `variables`. By default the text itself.
        prompt: Option<String>,
        /// The object's fields in the prompt. A text takes the place of the first.
        variables: Vec<Str> = "data",
        /// The model's name on the server.
        model: Option<String> = "Qwen2.5-32B-Instruct",
        /// The server's key.
        api_key: Option<String>,
        stream: Option<Value>,
        /// Whether to leave out a reply's reasoning, up to `</think>`.
        remove_think: bool = false,
        /// Further fields of the request.
        extra_args: Option<Map>,
        /// As for `model.LLM`.
        kwargs: Pairs,
    }
}

/// What a call's inputs are.
enum Inputs {
    /// Values for the prompt's places, of which one at least must be filled.
    Fields,
    /// One object with these fields, or one text.
    Variables(Vec<Str>),
}

struct Chat {
    server: Server,
    prompt: Option<Prompt>,
    inputs: Inputs,
    system_prompt: Option<String>,
    /// The request's other fields.
    fields: serde_json::Map<String, Json>,
    schema: Option<(Schemas, SchemaIndex)>,
    removes_thoughts: bool,
    /// How often each request has been made, so that a prompt that is repeated gets a new reply.
    repeats: Mutex<HashMap<u64, u32>>,
}

fn compile(schema: &Json) -> Result<(Schemas, SchemaIndex)> {
    let (mut compiler, mut schemas, name) = (Compiler::new(), Schemas::new(), "urn:schema");
    // No `$ref` opens a file.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let unfit = |cause: CompileError| Error::usage(format!("`schema`: {}", one_line(format!("{cause:#}"))));
    compiler.add_resource(name, schema.clone()).map_err(unfit)?;
    compiler.compile(name, &mut schemas).map(|index| (schemas, index)).map_err(unfit)
}

fn one_line(text: String) -> String {
    tamis_net::quote(&text, [])
}

impl Chat {
    fn new(server: Server, prompt: Option<Prompt>, inputs: Inputs, keywords: Keywords) -> Result<Self> {
        let name = |name: Str| if name == "temp" { "temperature".to_owned() } else { name.into() };
        let mut fields: serde_json::Map<_, _> = keywords.into_iter().map(|(key, it)| (name(key), plain(&it))).collect();
        fields.retain(|name, value| !value.is_null() && name != "stream");
        let system_prompt = fields.shift_remove("system_prompt").and_then(|it| it.as_str().map(str::to_owned));
        let removes_thoughts = fields.shift_remove("remove_think").is_some_and(|it| it == true);
        let schema = fields.shift_remove("schema");
        let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        schema.iter().for_each(|schema| _ = fields.entry("response_format").or_insert(format(schema)));
        let schema = schema.as_ref().map(compile).transpose()?;
        Ok(Self { server, prompt, inputs, system_prompt, fields, schema, removes_thoughts, repeats: Mutex::default() })
    }

    fn message(&self, inputs: &[Value]) -> Option<String> {
        let is_empty = |value: &Value| value.is_null() || value.length() == Some(0);
        Some(match (&self.prompt, &self.inputs) {
            _ if inputs.iter().all(is_empty) => return None,
            (None, _) => inputs[0].to_string(),
            (Some(prompt), Inputs::Fields) => prompt.fill(inputs, false),
            (Some(prompt), Inputs::Variables(_)) if inputs[0].type_of() != Type::Map => prompt.fill(inputs, true),
            (Some(prompt), Inputs::Variables(names)) => {
                let value = |name: &Str| inputs[0].field(name).unwrap_or_default().into_owned();
                prompt.fill(&names.iter().map(value).collect::<Vec<_>>(), false)
            }
        })
    }

    fn body(&self, message: &str) -> Json {
        let system = self.system_prompt.iter().map(|text| json!({"role": "system", "content": text}));
        let mut body =
            self.server.body([("messages", system.chain([json!({"role": "user", "content": message})]).collect())]);
        body.as_object_mut().expect("an object").extend(self.fields.clone());
        body
    }

    fn read(&self, text: &str) -> Result<Value> {
        let answer = text.rsplit_once("</think>").map_or(text, |(_, answer)| answer.trim());
        let Some((schemas, index)) = &self.schema else {
            return Ok(if self.removes_thoughts { answer } else { text }.into());
        };
        // A server that does not enforce the schema may leave it in a block of code.
        let fenced = answer.strip_prefix("```").and_then(|it| it.strip_suffix("```"));
        let answer = fenced.map_or(answer, |it| it.trim_start_matches("json"));
        let unfit = |cause: String| Error::row(format!("the reply does not follow the schema: {}", one_line(cause)));
        let parsed: Json = serde_json::from_str(answer).map_err(|cause| unfit(cause.to_string()))?;
        schemas.validate(&parsed, *index).map_err(|cause| unfit(cause.to_string()))?;
        tamis_json::parse(answer.as_bytes())
    }

    fn reply(&self, message: &str, cx: &Context) -> Result<Value> {
        let (body, is_greedy) =
            (self.body(message), self.fields.get("temperature").and_then(Json::as_f64) == Some(0.0));
        let asked = body.to_string();
        let repeat = if is_greedy {
            1
        } else {
            *self.repeats.lock().entry(key_of(&asked) as u64).and_modify(|it| *it += 1).or_insert(1)
        };
        let text = cx.remembered(self.server.key(&asked, repeat), || {
            let trial =
                || self.server.body([("messages", json!([{"role": "user", "content": "Reply with one word."}]))]);
            let reply = self.server.ask(ROUTE, &body, trial, cx)?;
            cx.count("replies_cut_short", usize::from(reply["choices"][0]["finish_reason"] == "length"));
            let text = self.server.client().text_of(&reply)?;
            self.read(&text).map(|_| text)
        })?;
        self.read(&text)
    }
}

impl Service for Chat {
    fn traits(&self) -> Traits {
        self.server.traits(1)
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.server.open(cx)
    }

    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>> {
        Ok(calls.iter().map(|inputs| self.message(inputs).map_or(Ok(Value::Null), |it| self.reply(&it, cx))).collect())
    }
}

impl Processor for Llm {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let is_list = self.key.as_ref().is_some_and(|key| key.type_of() != Type::Str);
        let keys = self.key.map_or(Some(Vec::new()), tamis_core::arguments::Param::read);
        let keys: Vec<Str> = keys.ok_or_else(|| Error::usage("`key` takes text, or a list of texts"))?;
        if keys.len() > 1 && self.prompt.is_none() {
            return Err(Error::usage("with several keys, a `prompt` must say where each goes"));
        }
        let names = if is_list { keys.clone() } else { vec!["data".into()] };
        let prompt = self.prompt.filter(|it| !it.is_empty()).map(|text| Prompt::new(text, &names)).transpose()?;
        let own: [(_, Value); 4] = [
            ("proxy", self.proxy.into()),
            ("system_prompt", self.system_prompt.into()),
            ("schema", self.schema.into()),
            ("remove_think", self.remove_think.into()),
        ];
        let mut keywords = own.into_iter().map(|(name, value)| (name.into(), value)).chain(self.kwargs.0).collect();
        let server = Server::new(self.api_base, self.api_key, self.model, &mut keywords)?;
        let target = self.target_key.filter(|_| !keys.is_empty());
        Applied { keys, target }.optionally(Box::new(Chat::new(server, prompt, Inputs::Fields, keywords)?), build)
    }
}

impl Served for Invoke {
    fn service(mut self, _: &Settings, _: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        let prompt =
            self.prompt.filter(|it| !it.is_empty()).map(|text| Prompt::new(text, &self.variables)).transpose()?;
        let server = Server::new(self.api_base, self.api_key, self.model, &mut self.kwargs.0)?;
        let extra = self.extra_args.into_iter().flatten().map(|(name, value)| (name.text_form().into(), value));
        let keywords =
            self.kwargs.0.into_iter().chain(extra).chain([("remove_think".into(), self.remove_think.into())]);
        Ok((
            vec![self.data],
            Box::new(Chat::new(server, prompt, Inputs::Variables(self.variables), keywords.collect())?),
        ))
    }
}
