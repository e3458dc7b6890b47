//! A plan on a cluster: what the driver tells the workers of it, and how they build it again.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tamis_cluster::{Assignment, Cluster, Depot, Leg, PARTS, Worker};
use tamis_core::{Build, Error, Host, Map, Past, Result, Value};
use tamis_engine::{Job, Watch};
use tamis_io::yaml::Document;
use tamis_lake::Usage;
use tamis_spill::Codec;
use tamis_state::{Database, Start};
use tamis_workers::parts;

use crate::assemble::Assembler;
use crate::options::{Checked, Executor};
use crate::pipeline::Pipeline;
use crate::resume::REMEMBERED;
use crate::{Plan, Supervision, flow, foreign, recipe};

/// What a plan was built from.
pub(crate) enum Origin {
    /// Its keys, as JSON.
    Recipe(String),
    Flow {
        name: String,
        keys: Map,
        words: Vec<String>,
        consts: Map,
    },
    /// A Python object.
    Pipeline(Value),
}

pub(crate) struct Portable {
    origin: Origin,
    /// The files and folders of users' operators.
    code: Vec<PathBuf>,
    only_videos: bool,
    /// Whether a function has state that no step shows.
    hides_state: bool,
    tables: Arc<Usage>,
    host: Host,
}

impl Assembler<'_> {
    pub(crate) fn portable(&self, origin: Origin, only_videos: bool, build: &mut Build) -> Portable {
        let mut code = build.shared.get_or(foreign::OperatorFiles::default).0.lock().clone();
        code.extend(self.operator_paths.borrow().iter().map(PathBuf::from));
        let (hides_state, tables, host) = (self.has_stateful_function(), Usage::of(build), build.host.clone());
        Portable { origin, code, only_videos, hides_state, tables, host }
    }
}

impl Plan {
    /// `None` unless it is for a cluster.
    pub(crate) fn legs(&self) -> Option<Vec<Leg>> {
        let shares_state = self.portable.hides_state || self.job.as_ref().is_some_and(|job| job.hides_state);
        (self.options.executor != Executor::Default).then(|| tamis_cluster::legs(&self.flow, &self.steps, shares_state))
    }

    /// Also `None` if the workers would have nothing to do.
    pub(crate) fn legs_to_run(&self) -> Result<Option<Vec<Leg>>> {
        let (Some(legs), notify) = (self.legs(), &self.portable.host.notify) else { return Ok(None) };
        if self.is_open_ended() {
            return Err(Error::usage("a cluster begins once all the input is read, and this input may never end")
                .hint("give the flow a `limit`, or leave out `executor_type`"));
        }
        let own = legs.iter().step_by(2).flat_map(|leg| tamis_cluster::steps_of(leg.members(), &self.steps));
        let own = own.filter(|step| tamis_cluster::Halved::of(step).is_none());
        for step in own.filter(|step| !step.name.is_empty() && tamis_cluster::is_costly(step)) {
            notify(&format!("warning: `{}` runs on the driver, as it must see the rows in order", step.name));
        }
        if legs.len() == 1 {
            notify("warning: no step can run on the workers, so all runs on this machine");
        }
        Ok((legs.len() > 1).then_some(legs))
    }
}

impl Portable {
    fn depot(&self, options: &Checked) -> Depot {
        let (folder, settings) = (options.lasting_work_dir().join(PARTS), options.settings.clone());
        Depot { folder, settings, tables: self.tables.clone(), python: self.host.python.clone() }
    }

    pub fn connect(
        &self,
        legs: Vec<Leg>,
        taken: (Option<u128>, Start),
        options: &Checked,
        job: &Job,
    ) -> Result<Cluster> {
        let python =
            self.host.python.as_deref().ok_or_else(|| Error::usage("a cluster is reached only from Python"))?;
        let (of_file, pipeline) = match &self.origin {
            Origin::Recipe(keys) => (keys.into(), Value::Null),
            Origin::Flow { name, keys, words, consts } => {
                let parts = vec![name.into(), keys.clone().into(), words.iter().collect(), consts.clone().into()];
                (Value::tuple(parts), Value::Null)
            }
            Origin::Pipeline(job) => (Value::Null, job.clone()),
        };
        let (mut origin, depot) = (Vec::new(), self.depot(options));
        Codec::default().encode(&of_file, &mut origin)?;
        let arguments = [
            (options.executor == Executor::Daft).into(),
            options.ray_address.clone().into(),
            of_file.repr().to_string().into(),
            pipeline,
            self.code.iter().map(|path| Value::from(path.as_path())).collect(),
        ];
        let engine = match parts(&foreign::call(python, "_cluster.connect", &arguments).map_err(Error::run)?) {
            [engine, Value::Null, _] => engine.clone(),
            [_, fault, hint] => return Err(Error::usage(fault).hint(hint)),
        };
        (taken.1 == Start::Afresh).then(|| depot.remove("")).transpose()?;
        let assignment = Assignment::of_plan(origin, options.lasting_work_dir().into(), self.only_videos);
        Cluster::new((depot, engine, assignment), (legs, taken.0), options.writers, job, self.host.notify.clone())
    }
}

/// What the process of a cluster's worker has.
pub struct Post {
    pub scratch: PathBuf,
    /// Of the users' code, by the paths that the plan has.
    pub copies: HashMap<PathBuf, PathBuf>,
    pub supervision: Supervision,
    pub pipeline: Option<Pipeline>,
}

fn rebuild(origin: &[u8], pipeline: Option<Pipeline>, host: &Host) -> Result<Plan> {
    let plan = match (pipeline, Codec::default().decode(&mut &*origin)?) {
        (Some(pipeline), _) => pipeline.compile(host),
        (_, Value::Str(keys)) => recipe::compile_again(&keys, host),
        (_, of_flow) => {
            let [name, keys, words, consts] = parts(&of_flow);
            let document = Document { value: keys.clone(), lines: Default::default(), repeated: Default::default() };
            let words: Vec<_> = words.items().iter().map(Value::to_string).collect();
            flow::compile_with(&name.to_string(), document, &words, consts.as_map().cloned().unwrap_or_default(), host)
        }
    };
    plan.map_err(|errors| errors.into_iter().next().expect("it has a mistake").at("on a worker"))
}

/// A plan that cannot be built is its answer to every token.
pub fn worker(assignment: &[u8], Post { scratch, copies, supervision, pipeline }: Post, host: Host) -> Result<Worker> {
    let assignment = Assignment::read(assignment)?;
    let Assignment { threads, only_videos, .. } = assignment;
    let worker =
        tamis_core::Worker { threads, work_dir: assignment.work_dir.clone().into(), scratch, only_videos, copies };
    let built = Worker::check_files(&assignment).and_then(|()| {
        let Plan { steps, options, portable, .. } =
            rebuild(&assignment.origin, pipeline, &Host { worker: Some(worker), ..host })?;
        let results = |folder: &PathBuf| Database::new(folder.join(REMEMBERED), true, options.start != Start::Afresh);
        let past = Past { results: options.cache_dir.as_ref().map(|it| Arc::new(results(it)) as _), ..Past::default() };
        let watch = Watch::new(supervision.file, supervision.crash.as_deref(), options.media_timeout)?;
        Ok((portable.depot(&options), steps, past, watch))
    });
    Ok(Worker::new(assignment, built))
}
