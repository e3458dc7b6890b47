//! Asks Python for steps while the plan is built.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tamis_core::{Build, Context, Demand, Error, ErrorKind, Flow, Function, Map, Object, Result, Str, Value};
use tamis_ops::{Layout, Lender};
use tamis_state::Notes;
use tempfile::TempDir;

use crate::loan::Terms;
use crate::pool::Pool;
use crate::spec::{MediaAs, Spec, Takes, read};
use crate::step::{Hosted, PythonStep};
use crate::survey::Survey;
use crate::{Tag, parts};

/// Where users' code puts its temporary files, within the run's temporary folder.
pub const TEMPORARY: &str = "tmp";

/// The run's options for Python steps, which the plan puts in `Build::shared`.
pub struct Options {
    /// Seconds for one call, or 0 for any time.
    pub timeout: f64,
    pub image_key: String,
    pub audio_key: String,
}

impl Default for Options {
    fn default() -> Self {
        Self { timeout: 1800.0, image_key: "images".to_owned(), audio_key: "audios".to_owned() }
    }
}

/// The homes of one plan.
struct Homes {
    pools: Mutex<HashMap<String, Arc<Pool>>>,
    threads: usize,
    scratch: Arc<TempDir>,
    notify: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Homes {
    fn of(build: &mut Build) -> Result<Arc<Self>> {
        let (threads, notify) = (build.settings.threads, build.host.notify.clone());
        let make = || -> Result<_> {
            let folder = std::path::absolute(std::env::temp_dir()).unwrap_or_default();
            let scratch = tempfile::Builder::new()
                .prefix("tamis-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(&folder);
            let scratch = scratch.map_err(Error::writing(&folder))?;
            std::fs::create_dir(scratch.path().join(TEMPORARY)).map_err(Error::writing(&folder))?;
            Ok(Arc::new(Self { pools: Mutex::default(), threads, scratch: scratch.into(), notify }))
        };
        Result::clone(&build.shared.get_or(make))
    }

    fn pool(&self, home: &Value) -> Arc<Pool> {
        let [name, start, prepare] = parts(home).clone();
        let new = || Arc::new(Pool::new(start, prepare, self.threads, self.scratch.clone()));
        self.pools.lock().entry(name.to_string()).or_insert_with(new).clone()
    }
}

/// The planner's `warn` and `ask`. Python may keep it, and the workers must still end with their plan.
#[derive(Debug)]
struct Desk(std::sync::Weak<Homes>);

impl Object for Desk {
    fn type_name(&self) -> Cow<'static, str> {
        "planner".into()
    }

    fn call_method(self: Arc<Self>, name: &str, arguments: &[Value], _: &[(Str, Value)]) -> Option<Result<Value>> {
        let homes = self.0.upgrade()?;
        Some(Ok(match (name, arguments) {
            ("warn", [message]) => {
                (homes.notify)(&format!("warning: {message}"));
                Value::Null
            }
            ("ask", [home, function]) => {
                let answer = homes.pool(home).lease(0..1).call(Tag::Call, function.clone(), &Context::default());
                answer.unwrap_or_else(|error| Value::tuple(vec![error.message.into(), error.hint.into()]))
            }
            _ => return None,
        }))
    }
}

fn python(name: &str, build: &Build) -> Result<Function> {
    match build.host.python.as_ref().map(|python| python.import(name)).transpose()? {
        Some(Some(Value::Object(function))) => Ok(function),
        _ => Err(Error::usage("Python operators need Tamis to run within Python")),
    }
}

/// Once each row is a clip, steps are about that clip, whichever column it was put in.
fn video_key(build: &mut Build) -> String {
    Layout::of(build.shared).lock().clip_column.clone().unwrap_or_else(|| build.settings.video_key.clone())
}

/// Has `entry`, of `tamis._worker.plan`, call `function` with the planner and the arguments.
fn plan(
    entry: &str,
    function: &str,
    arguments: &[Value],
    keywords: &[(Str, Value)],
    build: &mut Build,
) -> Result<Value> {
    let (homes, options, video_key) = (Homes::of(build)?, build.shared.get_or(Options::default), video_key(build));
    let facts = Map::from([
        ("text_key", Value::from(&build.settings.text_key)),
        ("video_key", video_key.into()),
        ("image_key", (&options.image_key).into()),
        ("audio_key", (&options.audio_key).into()),
        ("video_token", (&build.settings.video_token).into()),
        ("image_token", (&build.settings.image_token).into()),
        ("audio_token", (&build.settings.audio_token).into()),
        ("chunk_end_token", (&build.settings.chunk_end_token).into()),
        ("media_folder", homes.scratch.path().join(TEMPORARY).as_path().into()),
        ("earlier", Value::tuple(build.steps.iter().map(|step| (&step.name).into()).collect())),
    ]);
    let first = [function.into(), facts.into(), Value::object(Desk(Arc::downgrade(&homes)))];
    let result =
        python(&format!("tamis._worker.plan.{entry}"), build)?.call(&mut [&first, arguments].concat(), keywords);
    let result = result.map_err(|error| match error.kind {
        ErrorKind::Row => Error { kind: ErrorKind::Usage, ..error },
        _ => error,
    })?;
    match parts(&result) {
        [value, Value::Null, _] => Ok(value.clone()),
        [_, fault, hint] => Err(Error { hint: hint.as_str().map(str::to_owned), ..Error::usage(fault) }),
    }
}

/// What the Python function `function(planner, *arguments, **keywords)` returns.
pub fn ask(function: &str, arguments: &[Value], keywords: &[(Str, Value)], build: &mut Build) -> Result<Value> {
    plan("ask", function, arguments, keywords, build)
}

/// Calls the Python function `factory(planner, *arguments, **keywords)`, and adds the steps that it returns to the plan.
pub fn steps(factory: &str, arguments: &[Value], keywords: &[(Str, Value)], build: &mut Build) -> Result<Flow> {
    let described = plan("steps", factory, arguments, keywords, build)?;
    let (homes, options) = (Homes::of(build)?, build.shared.get_or(Options::default));
    let (mut flows, mut previous) = (Vec::new(), None);
    for step in described.items() {
        let [spec, home, source] = parts(step);
        let spec: Spec = read(spec)?;
        let (pool, name) = (homes.pool(home), spec.name.clone());
        let terms = Terms {
            lender: Lender::new(video_key(build), homes.scratch.clone(), build),
            other_video_key: spec.other_video_key.clone(),
            other_keys: [options.image_key.clone(), options.audio_key.clone()],
            as_paths: spec.media == MediaAs::Paths || spec.takes == Takes::Arrow,
            resolves_paths: spec.resolves_paths,
            pickler: if pool.is_local() { None } else { Some(python("tamis._worker.values.pickled", build)?) },
        };
        let mut demand = Demand { is_python: true, ..build.settings.demand.clone() };
        demand.read(&spec.resources, &mut build.mistakes);
        demand.has_model = spec.on_device;
        let limit =
            Duration::try_from_secs_f64(spec.timeout.unwrap_or(options.timeout)).ok().filter(|it| !it.is_zero());
        let step = Arc::new(Hosted::new(spec, source.clone(), pool, terms, limit, previous.take(), Notes::of(build)));
        if step.is_surveyed() {
            let place = build.add(Box::new(Survey(step.clone())));
            (build.steps[place].name, build.steps[place].demand) = (String::new(), demand.clone());
            flows.push(Flow::Step(place));
        }
        let place = build.add(Box::new(PythonStep(previous.insert(step).clone())));
        build.steps[place].demand = demand;
        if !name.is_empty() {
            build.steps[place].name = name;
        }
        Layout::of(build.shared).lock().has_python = true;
        flows.push(Flow::Step(place));
    }
    Ok(Flow::Chain(flows))
}
