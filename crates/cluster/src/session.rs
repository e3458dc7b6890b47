//! Has Ray or Daft take tokens through stages. The package `tamis._cluster` speaks to them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use tamis_core::{Error, Map, Result, Value, params};
use tamis_lake::Elsewhere;

use crate::depot::{Span, of_run};
use crate::fit::{self, Pool, Resources, Stage};
use crate::stage::{Duty, Token};
use crate::{Assignment, Depot};

/// How often in a row the engine may give up without having brought a result.
const MOST_TRIES: usize = 3;

pub struct Session {
    pub depot: Arc<Depot>,
    /// A `tamis._cluster.Engine`.
    pub engine: Value,
    pub assignment: Mutex<Assignment>,
    pub stop: Arc<AtomicBool>,
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
    /// The folder of what only this run needs.
    pub own: String,
    pub writers: Stage,
    pub tasks_of_writers: Mutex<usize>,
}

impl Session {
    fn call(&self, method: &str, arguments: Vec<Value>) -> Result<Value> {
        let python = self.depot.python.as_ref().expect("it gave the engine");
        let names = [("it".into(), self.engine.clone()), ("arguments".into(), arguments.into())];
        python.evaluate(&format!("it.{method}(*arguments)"), &names).map_err(of_run)
    }

    pub fn nodes(&self) -> Result<Vec<Resources>> {
        serde_json::from_value(params::plain(&self.call("nodes", Vec::new())?)).map_err(Error::run)
    }

    fn described(&self, stage: &Stage, duty: &Duty, pool: &Pool) -> Result<Value> {
        let (threads, duty) = (pool.each.cpus.ceil() as usize, Some(duty.clone()));
        let assignment = Assignment { threads, duty, ..self.assignment.lock().clone() };
        let pool = tamis_json::parse(&serde_json::to_vec(pool).map_err(Error::run)?)?;
        let scatters = matches!(assignment.duty, Some(Duty::Scatter { .. }));
        let fields = [
            ("name", Value::from(&stage.name)),
            ("assignment", Bytes::from(assignment.to_bytes()?).into()),
            ("scatters", scatters.into()),
            ("is_costly", stage.is_costly.into()),
        ];
        Ok(Map::from(fields)
            .into_iter()
            .chain(pool.resolved().as_map().cloned().unwrap_or_default())
            .collect::<Map>()
            .into())
    }

    /// One attempt. The outer error stops the run, and the inner is the engine's.
    fn attempt(&self, stages: Value, tokens: Value, each: &mut dyn FnMut(Token) -> Result<()>) -> Result<Result<()>> {
        let mut pass = || {
            if let Err(error) = self.call("start", vec![stages.clone(), tokens.clone()]) {
                return Ok(Err(error));
            }
            while !self.stop.load(Relaxed) {
                let tokens = match self.call("results", Vec::new()) {
                    Ok(Value::Null) => return Ok(Ok(())),
                    Ok(tokens) => tokens,
                    Err(error) => return Ok(Err(error)),
                };
                for token in tokens.items() {
                    let Value::Bytes(bytes) = token else { return Err(Error::run("internal error: no token")) };
                    let token = Token::read(bytes)?;
                    token.error.clone().map_or_else(|| each(token), Err)?;
                }
            }
            Err(Error::interrupted())
        };
        let outcome = pass().inspect_err(|_| _ = self.depot.remove(&self.own));
        (outcome, self.call("stop", Vec::new())).0
    }

    /// Takes `tokens` through the stages, and gives `each` one that comes out, once.
    pub fn pass(
        &self,
        stages: &[(Stage, Duty)],
        tokens: Vec<Token>,
        each: &mut dyn FnMut(Token) -> Result<()>,
    ) -> Result<()> {
        let (plain, mut seen, mut tries): (Vec<_>, HashSet<usize>, _) =
            (stages.iter().map(|it| it.0.clone()).collect(), HashSet::new(), 0);
        let buckets = if let (_, Duty::Scatter { buckets, .. }) = stages[0] { Some(buckets) } else { None };
        while seen.len() < buckets.unwrap_or(tokens.len()) {
            let left: Vec<_> = tokens.iter().filter(|it| buckets.is_some() || !seen.contains(&it.number)).collect();
            let nodes = self.nodes()?;
            let pools = match buckets {
                // The engine ends the one before it begins the other.
                Some(_) => plain.chunks(1).map(|it| Ok(fit::pools(it, &nodes)?.map(|it| it[0]))).collect(),
                None => fit::pools(&plain, &nodes),
            };
            let Some(pools): Option<Vec<_>> = pools? else {
                let mut between = Vec::new();
                let mut keep = |token| {
                    between.push(token);
                    Ok(())
                };
                self.pass(&stages[..1], left.into_iter().cloned().collect(), &mut keep)?;
                return self.pass(&stages[1..], between, each);
            };
            let described = stages.iter().zip(pools).enumerate().map(|(place, ((stage, duty), pool))| {
                // More would load their models for nothing.
                let tasks = buckets.filter(|_| place > 0).unwrap_or(left.len());
                let [least, usual, most] = [pool.least, pool.usual, pool.most].map(|count| count.min(tasks));
                self.described(stage, duty, &Pool { least, usual, most, ..pool })
            });
            let (described, before) = (described.collect::<Result<_>>()?, seen.len());
            let given = left.iter().map(|token| Value::from(Bytes::from(token.to_bytes()))).collect();
            let mut once = |token: Token| if seen.insert(token.number) { each(token) } else { Ok(()) };
            let outcome = self.attempt(described, given, &mut once)?;
            tries = if seen.len() > before { 0 } else { tries + 1 };
            match outcome {
                _ if tries == MOST_TRIES => return outcome.and(Err(Error::run("the workers give no results"))),
                Err(error) => (self.notify)(&format!("warning: starting the workers again after: {error}")),
                Ok(()) => {}
            }
        }
        Ok(())
    }
}

impl Elsewhere for Session {
    fn add(&self, task: &[u8]) -> Result<usize> {
        let mut count = self.tasks_of_writers.lock();
        self.depot.create(&format!("{}/write-{count}", self.own))?.publish(task)?;
        *count += 1;
        Ok(*count - 1)
    }

    fn perform(&self, tasks: &[usize]) -> Result<Vec<Vec<u8>>> {
        let span = |number| Some(Span { file: format!("{}/write-{number}", self.own), bytes: 0..0 });
        let tokens = tasks.iter().map(|&number| Token { number, span: span(number), ..Token::default() }).collect();
        let mut written = BTreeMap::new();
        let mut keep = |token: Token| Ok(_ = written.insert(token.number, token.written));
        self.pass(&[(self.writers.clone(), Duty::Write)], tokens, &mut keep)?;
        Ok(written.into_values().collect())
    }
}
