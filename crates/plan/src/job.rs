//! What a recipe or a flow must know of itself to be resumed: what makes it the same job, and which steps have state.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tamis_core::params::Params;
use tamis_core::{Build, Effects, Host, Result, Step, Type, Value, key_of};
use tamis_state::Notes;

use crate::assemble::Assembler;
use crate::noted::Noted;
use crate::{foreign, identity};

/// The keys that change no row, and those that hold credentials, which may be renewed between two runs.
const OF_ONE_RUN: [&str; 14] = [
    "executor_type",
    "ray_address",
    "write_num_proc",
    "np",
    "memory_limit",
    "allow_failed",
    "work_dir",
    "cache_dir",
    "restart",
    "retry_failed",
    "python_timeout",
    "media_timeout",
    "storage_options",
    "paimon_catalog",
];

/// The keys that say what the job is.
pub fn lasting_keys(keys: &Params) -> serde_json::Value {
    keys.clone().into_iter().filter(|(key, _)| !OF_ONE_RUN.contains(&key.as_str())).collect()
}

pub struct Job {
    pub identity: u128,
    /// The file's, with what the command line has changed.
    pub keys: Params,
    /// Whether a function has state that no step shows.
    pub hides_state: bool,
    pub takes_notes: bool,
    pub notes: Arc<Notes>,
    pub host: Host,
}

impl Job {
    pub fn takes_checkpoints(&self, steps: &[Step]) -> bool {
        !self.hides_state && steps.iter().all(can_resume)
    }
}

/// The values that the plan's expressions came to, which may depend on the environment, a file or the date.
#[derive(Default)]
pub struct Evaluated {
    hash: Cell<u128>,
    /// Those that are Python's.
    objects: RefCell<Vec<Value>>,
    /// Whether a function may have state that Python cannot show: a generator, or a container that it is given.
    pub has_state: Cell<bool>,
}

pub fn is_container(value: &Value) -> bool {
    matches!(value.type_of(), Type::List | Type::Map | Type::Set)
}

impl Evaluated {
    fn hash(&self, value: &Value) -> u128 {
        let all = |items: &[Value]| key_of(&items.iter().map(|item| self.hash(item)).collect::<Vec<_>>());
        match &*value.parsed() {
            Value::List(items) | Value::Tuple(items) => all(items),
            Value::Map(map) => key_of(&map.iter().map(|(key, it)| [self.hash(key), self.hash(it)]).collect::<Vec<_>>()),
            Value::Set(members) => members.keys().map(|it| self.hash(it)).fold(0, u128::wrapping_add),
            Value::Object(object) => {
                match object.effects() {
                    Effects::PYTHON => self.objects.borrow_mut().push(value.clone()),
                    effects => self.has_state.update(|it| it || effects.has(Effects::STATE)),
                }
                key_of(&object.type_name())
            }
            plain => key_of(&plain.repr().to_string()),
        }
    }

    pub fn add(&self, value: &Value) {
        self.hash.set(key_of(&(self.hash.get(), self.hash(value))));
    }
}

fn can_resume(step: &Step) -> bool {
    let traits = step.operator.traits();
    traits.resumes
        || !traits.effects.has(Effects::STATE) && traits.output.is_none() && step.operator.ordered().is_none()
}

impl Assembler<'_> {
    /// `keys` are the file's, and `more` is whatever else the command says. A cluster's worker has none.
    pub fn job(&self, keys: &Params, more: &str, build: &mut Build) -> Result<Option<Job>> {
        if build.host.worker.is_some() {
            return Ok(None);
        }
        let (evaluated, notes) = (&self.names.evaluated, Notes::of(build));
        let calls_python = |step: &Step| {
            let traits = step.operator.traits();
            traits.effects.has(Effects::PYTHON) && traits.output.is_none() && step.operator.ordered().is_none()
        };
        let operators = build.shared.get_or(foreign::OperatorFiles::default).0.lock().clone();
        let has_objects = !evaluated.objects.borrow().is_empty();
        let has_python = foreign::is_in_plan(build.shared) || has_objects || build.steps.iter().any(calls_python);
        let (mut code, mut hides_state, mut takes_notes) = (Value::Null, self.has_stateful_function(), has_python);
        if let Some(python) = build.host.python.as_ref().filter(|_| has_python) {
            let registered = self.operator_paths.borrow().iter().map(Value::from).collect::<Vec<_>>();
            let paths = operators.iter().map(|path| path.as_path().into()).chain(registered).collect();
            let found = foreign::call(&**python, "_user_code.survey", &[evaluated.objects.take().into(), paths])?;
            let [description, keeps_nothing, accumulates] = tamis_workers::parts(&found);
            code = description.clone();
            // With more workers, no operator can count on seeing every row.
            if accumulates.is_truthy() && build.settings.threads == 1 {
                (hides_state, takes_notes) = (true, false);
            }
            if keeps_nothing.is_truthy() && !evaluated.has_state.get() && !hides_state {
                for (place, step) in build.steps.iter_mut().enumerate().filter(|(_, step)| calls_python(step)) {
                    Noted::wrap(step, place, &notes);
                }
            }
        }
        let files: Vec<_> = operators.iter().map(|path| identity::of_operator(path)).collect();
        let folder = std::env::current_dir().ok().filter(|_| !self.options.is_homeless()).unwrap_or_default();
        let (text, place) = (lasting_keys(keys).to_string(), (folder.as_os_str(), self.options.is_on_cluster()));
        let identity = key_of(&(text, files, more, place, evaluated.hash.get(), evaluated.hash(&code)));
        Ok(Some(Job { identity, keys: keys.clone(), hides_state, takes_notes, notes, host: build.host.clone() }))
    }
}
