//! Operators by name. A config struct is the operator's validation and its manual.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::params::{self, Mistake, Params, Schema};
use crate::{Build, Common, Error, Host, Operator, Result, Settings, Shared, Step, did_you_mean};

pub trait Config: DeserializeOwned + JsonSchema + Default {
    /// Checks the parameters, reporting to `build`, and makes the operator. Reads no data and loads no model.
    fn build(self, build: &mut Build) -> Box<dyn Operator>;
}

pub struct Entry {
    pub name: &'static str,
    pub schema: fn() -> Schema,
    build: fn(&Params, &mut Build) -> Box<dyn Operator>,
}

#[derive(Default)]
pub struct Registry(BTreeMap<&'static str, Entry>);

impl Registry {
    pub fn register<C: Config>(&mut self, name: &'static str) {
        let build = |params: &Params, build: &mut Build| params::read::<C>(params, &mut build.mistakes).build(build);
        self.0.insert(name, Entry { name, schema: Schema::of::<C>, build });
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    pub fn find(&self, name: &str) -> Result<&Entry> {
        self.0.get(name).ok_or_else(|| {
            let hint = did_you_mean(name, self.0.keys().copied());
            Error::usage(format!("there is no operator `{name}`"))
                .hint(hint.as_deref().unwrap_or("`tamis ops` lists the operators"))
        })
    }
}

impl Entry {
    /// Builds the operator, or returns every mistake in its parameters.
    pub fn build(
        &self,
        params: &Params,
        settings: &Settings,
        host: &Host,
        shared: &mut Shared,
    ) -> Result<Step, Vec<Mistake>> {
        let mut mistakes = params::unknown_keys(
            params,
            &[&(self.schema)(), &Schema::of::<Common>()],
            &format!("`{}`", self.name),
            &format!("`tamis ops {}` lists its options", self.name),
        );
        let common: Common = params::read(params, &mut mistakes);
        let mut settings = settings.clone();
        settings.text_key = common.text_key.unwrap_or(settings.text_key);
        settings.video_key = common.video_key.unwrap_or(settings.video_key);
        settings.skip_op_error = common.skip_op_error.unwrap_or(settings.skip_op_error);

        let mut build = Build { settings, host, shared, mistakes };
        let operator = (self.build)(params, &mut build);
        if !build.mistakes.is_empty() {
            return Err(build.mistakes);
        }
        Ok(Step { name: self.name.to_owned(), operator, skip_errors: build.settings.skip_op_error })
    }
}
