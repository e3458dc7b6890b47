//! Loaders that run other loaders, one after another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tamis_core::{
    Build, Chunk, Chunks, Context, Error, Loader, NodeRef, Rest, Result, Source, Split, counted, key_of, parameters,
};

use super::values::only_split;
use crate::dataset::all_chunks;
use crate::read::in_turn;

parameters! {
    /// Runs a loader again and again, with a pause between its runs.
    pub struct Timed {
        /// The loader.
        that: NodeRef,
        /// The pause, in seconds.
        interval: f64 = 15,
        /// How often it runs. With 0 it goes on until it is interrupted.
        num_of_times: i64 = 0,
    }

    /// Runs loaders one after another.
    pub struct Multi {
        /// The loaders.
        loaders: Rest<NodeRef>,
    }
}

struct Rounds {
    name: &'static str,
    sources: Vec<Arc<dyn Source>>,
    /// `None` for no end.
    rounds: Option<usize>,
    pause: Duration,
}

impl Loader for Timed {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let pause = Duration::try_from_secs_f64(self.interval);
        let pause = pause.map_err(|_| Error::usage("`interval` takes a number of seconds from 0"))?;
        let rounds = usize::try_from(self.num_of_times).ok().filter(|&rounds| rounds > 0);
        Ok(Arc::new(Rounds { name: "TimedLoader", sources: vec![build.source(&self.that)?], rounds, pause }))
    }
}

impl Loader for Multi {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let sources = self.loaders.0.iter().map(|loader| build.source(loader)).collect::<Result<_>>()?;
        Ok(Arc::new(Rounds { name: "MultiLoader", sources, rounds: Some(1), pause: Duration::ZERO }))
    }
}

fn wait(pause: Duration, cx: &Context) -> Result<()> {
    let start = Instant::now();
    loop {
        cx.check_stop()?;
        let Some(left) = pause.checked_sub(start.elapsed()) else { return Ok(()) };
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
}

impl Source for Rounds {
    fn splits(&self) -> Result<Vec<Split>> {
        // A missing input is reported before any other is read.
        self.describe().map(|_| only_split(self.name))
    }

    fn read(&self, _: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let (sources, pause, cx) = (self.sources.clone(), self.pause, Context::new(cx.stop_flag()));
        let runs = self.rounds.unwrap_or(usize::MAX).saturating_mul(sources.len());
        let chunks = in_turn((0..runs).map(move |run| {
            wait(if run == 0 { Duration::ZERO } else { pause }, &cx)?;
            all_chunks(sources[run % sources.len()].clone(), &cx)
        }));
        Ok(Box::new(chunks.map(|chunk| Ok(Chunk { done: 0.0, ..chunk? }))))
    }

    fn version(&self) -> Option<u128> {
        let of = |source: &Arc<dyn Source>| source.splits().ok().and_then(|_| source.version());
        (self.rounds == Some(1)).then(|| self.sources.iter().map(of).collect::<Option<Vec<_>>>())?.map(|it| key_of(&it))
    }

    fn describe(&self) -> Result<String> {
        let each = self.sources.iter().map(|source| source.describe()).collect::<Result<Vec<_>>>()?.join(", then ");
        Ok(match self.rounds {
            Some(1) => each,
            Some(rounds) => format!("{each}, {}", counted(rounds, "time")),
            None => format!("{each}, every {} s", self.pause.as_secs_f64()),
        })
    }

    fn is_endless(&self) -> bool {
        self.rounds.is_none() || self.sources.iter().any(|source| source.is_endless())
    }
}
