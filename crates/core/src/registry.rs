//! Operators, loaders and functions by name. A struct of parameters is each one's validation and its manual.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::arguments::Parameters;
use crate::params::{self, Params, Schema};
use crate::{Applied, Served};
use crate::{Arguments, Build, Common, Effects, Error, Flow, Operator, Result, Settings, Source, Value, did_you_mean};

/// An operator in Data-Juicer's form, whose parameters are plain data given by name.
pub trait Config: DeserializeOwned + JsonSchema + Default {
    /// Checks the parameters, reporting to `build`, and makes the operator. Reads no data and loads no model.
    fn build(self, build: &mut Build) -> Box<dyn Operator>;

    /// Why, with these parameters, only py-data-juicer's own operator gives the result.
    fn needs_juicer(&self) -> Option<String> {
        None
    }
}

/// An operator in SmartETL's form.
pub trait Processor: Parameters {
    /// Checks the parameters, and usually ends in [`Build::step`]. Touches no file.
    fn build(self, build: &mut Build) -> Result<Flow>;
}

pub trait Loader: Parameters {
    /// Checks the parameters. Touches no file.
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>>;
}

/// A function that flows name, such as `util.files.text`.
pub trait Utility: Parameters {
    const EFFECTS: Effects = Effects::NONE;

    fn call(self, settings: &Settings) -> Result<Value>;
}

#[derive(Clone, Copy)]
pub enum Maker {
    Config(fn(&Params, &mut Build) -> Box<dyn Operator>),
    Processor(fn(Arguments, &mut Build) -> Result<Flow>),
    Loader(fn(Arguments, &mut Build) -> Result<Arc<dyn Source>>),
    Utility(fn(Arguments, &Settings) -> Result<Value>, Effects),
}

/// Each has names of its own: `Function` is both an operator and a loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Operator,
    Loader,
    Function,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// As a flow writes it: `Select`, `aggs.Count`, `ar.Zip`, `util.files.text`.
    pub name: &'static str,
    /// Other names for it, which the manual only mentions.
    pub aliases: &'static [&'static str],
    pub schema: fn() -> Schema,
    pub maker: Maker,
    /// For a function, the step that `Map` makes of it, where that is better than a call for each record.
    pub step: Option<StepMaker>,
    pub needs_juicer: fn(&Params) -> Option<String>,
}

type StepMaker = fn(&Applied, &Arguments, &mut Build) -> Result<Flow>;

#[derive(Default)]
pub struct Registry(BTreeMap<(Family, &'static str), Entry>);

impl Registry {
    fn add(&mut self, family: Family, name: &'static str, schema: fn() -> Schema, maker: Maker) -> &mut Entry {
        let entry = Entry { name, aliases: &[], schema, maker, step: None, needs_juicer: |_| None };
        self.0.entry((family, name)).insert_entry(entry).into_mut()
    }

    pub fn register<C: Config>(&mut self, name: &'static str) -> &mut Entry {
        let build = |params: &Params, build: &mut Build| params::read::<C>(params, &mut build.mistakes).build(build);
        let entry = self.add(Family::Operator, name, Schema::of::<C>, Maker::Config(build));
        entry.needs_juicer = |params| params::read::<C>(params, &mut Vec::new()).needs_juicer();
        entry
    }

    pub fn processor<P: Processor>(&mut self, name: &'static str) -> &mut Entry {
        self.add(Family::Operator, name, P::schema, Maker::Processor(|given, build| P::bind(given)?.build(build)))
    }

    pub fn loader<L: Loader>(&mut self, name: &'static str) -> &mut Entry {
        self.add(Family::Loader, name, L::schema, Maker::Loader(|given, build| L::bind(given)?.build(build)))
    }

    pub fn utility<U: Utility>(&mut self, name: &'static str) -> &mut Entry {
        let call = |given, settings: &Settings| U::bind(given)?.call(settings);
        self.add(Family::Function, name, U::schema, Maker::Utility(call, U::EFFECTS))
    }

    pub fn service<S: Served>(&mut self, name: &'static str) -> &mut Entry {
        let entry = self.add(Family::Function, name, S::schema, Maker::Utility(S::call, Effects::NONE));
        entry.step = Some(S::step);
        entry
    }

    pub fn entries(&self, family: Family) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |((known, _), _)| *known == family).map(|(_, entry)| entry)
    }

    pub fn get(&self, family: Family, name: &str) -> Option<&Entry> {
        self.entries(family).find(|entry| entry.name == name || entry.aliases.contains(&name))
    }

    pub fn find(&self, family: Family, name: &str) -> Result<&Entry> {
        self.get(family, name).ok_or_else(|| {
            let what = format!("{family:?}").to_lowercase();
            let hint = did_you_mean(name, self.entries(family).map(|entry| entry.name));
            Error::usage(format!("there is no {what} `{name}`"))
                .hint(hint.unwrap_or_else(|| format!("`tamis ops` lists the {what}s")))
        })
    }
}

impl Entry {
    pub fn also(&mut self, aliases: &'static [&'static str]) {
        self.aliases = aliases;
    }

    /// Builds an operator in Data-Juicer's form. Every mistake in its parameters is added to those of `build`.
    pub fn configure(&self, params: &Params, build: &mut Build) -> Option<Flow> {
        let Maker::Config(make) = self.maker else { return None };
        let (before, outer) = (build.mistakes.len(), build.settings.clone());
        build.mistakes.extend(params::unknown_keys(
            params,
            &[&(self.schema)(), &Schema::of::<Common>()],
            &format!("`{}`", self.name),
            &format!("`tamis ops {}` lists its options", self.name),
        ));
        let (common, settings) = (params::read::<Common>(params, &mut build.mistakes), &mut build.settings);
        settings.text_key = common.text_key.unwrap_or_else(|| settings.text_key.clone());
        settings.video_key = common.video_key.unwrap_or_else(|| settings.video_key.clone());
        settings.image_key = common.image_key.unwrap_or_else(|| settings.image_key.clone());
        settings.audio_key = common.audio_key.unwrap_or_else(|| settings.audio_key.clone());
        settings.skip_op_error = common.skip_op_error.unwrap_or(settings.skip_op_error);
        settings.accelerator = common.accelerator.or(settings.accelerator);
        settings.demand.read(params, &mut build.mistakes);
        let operator = make(params, build);
        let flow = (build.mistakes.len() == before).then(|| Flow::Step(build.add(operator)));
        build.settings = outer;
        flow
    }
}
