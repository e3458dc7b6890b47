//! `WriteJsonScroll` and `WriteJsonIf`.

use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;
use tamis_core::{
    Build, Callable, Context, Error, Flow, Function, Operator, Ordered, Outcome, Processor, Rejects, Result, Row,
    Traits, Turn, Type, key_of, parameters, storage,
};
use tamis_io::{Compression, location};

use crate::output::Output;
use crate::packet::Packet;
use crate::target::{Target, is_gzip};
use crate::text::json_line;

parameters! {
    /// Writes records as lines of JSON to a row of files, and passes them on.
    ///
    /// A file appears when it is full. Its name starts with the time in seconds, and sorts after the earlier ones. No
    /// file is ever replaced.
    pub struct WriteJsonScroll {
        /// The folder.
        output_dir: PathBuf,
        /// `gzip` gives `.json.gz` files, and `None` gives `.json`.
        mode: Option<String> = "gzip",
        /// The records in each file.
        scroll: usize = 10_000,
    }

    /// Passes on the records that a filter keeps, and sets the others aside as `WriteJsonScroll` would write them.
    pub struct WriteJsonIf {
        /// A function or a filter. Records that are not objects pass without being shown to it.
        the_filter: Callable,
        /// The folder.
        output_dir: PathBuf,
        /// `gzip` gives `.json.gz` files, and `None` gives `.json`.
        mode: Option<String> = "gzip",
        /// The records in each file.
        scroll: usize = 100,
    }
}

impl Processor for WriteJsonScroll {
    fn build(self, build: &mut Build) -> Result<Flow> {
        location::supported(&self.output_dir)?;
        if self.scroll == 0 {
            return Err(Error::usage("`scroll` must be at least 1"));
        }
        let compression = is_gzip(self.mode.as_deref())?.then_some(Compression::Gzip);
        // An object can only appear whole.
        let endless = build.settings.endless && !storage::is_remote(&self.output_dir);
        let target = Target { compression, endless, ..Target::new(self.output_dir, None, build)? };
        build.step(Scroll { place: build.steps.len(), target, records_each: self.scroll, state: Mutex::default() })
    }
}

impl Processor for WriteJsonIf {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let Self { the_filter, output_dir, mode, scroll } = self;
        let test = Test(build.function(&the_filter)?);
        let test = build.add(Box::new(test));
        let branches = vec![WriteJsonScroll { output_dir, mode, scroll }.build(build)?];
        let otherwise = Box::new(Flow::Fork { branches, share_edits: false });
        Ok(Flow::If { test, then: Box::new(Flow::Chain(Vec::new())), otherwise })
    }
}

struct Test(Function);

impl Operator for Test {
    fn traits(&self) -> Traits {
        Traits { effects: self.0.effects(), ..Traits::default() }
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        let passes =
            row.value.type_of() != Type::Map || self.0.call(std::slice::from_mut(&mut row.value), &[])?.is_truthy();
        Ok(if passes { Outcome::Keep } else { Outcome::Drop("set aside".into()) })
    }
}

struct Scroll {
    /// Among the plan's steps.
    place: usize,
    /// Its path is the folder.
    target: Target,
    records_each: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    output: Option<Output>,
    /// In the file that is open.
    records: usize,
    files: usize,
}

impl Scroll {
    fn next_file(&self, number: usize, cx: &Context) -> Result<Output> {
        // The last part keeps apart the files of writers and jobs that share the folder. A job that takes several
        // runs gives the same names in each, so that no file is there twice.
        let (seconds, token) = match cx.past.began {
            Some(began) => (began / 1_000_000_000, key_of(&(began, self.place)) as u32),
            None => (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(), fastrand::u32(..)),
        };
        let suffix = if self.target.compression.is_some() { "json.gz" } else { "json" };
        let name = format!("{seconds}-{number:08}-{token:08x}.{suffix}");
        Output::open(&Target { path: self.target.path.join(name), ..self.target.clone() }, cx)
    }

    fn write(&self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &Context) -> Result<Vec<Row>> {
        let mut state = std::mem::take(&mut *self.state.lock());
        let (mut written, mut rows) = (Vec::with_capacity(rows.len()), rows.into_iter());
        while rows.len() > 0 {
            let mut part = rows.by_ref().take(self.records_each - state.records).collect();
            let encoded = Packet::of(&self.target, &mut part, rejects, cx, json_line)?.finish()?;
            if part.is_empty() {
                continue;
            }
            let mut output = state.output.take().map_or_else(|| self.next_file(state.files, cx), Ok)?;
            output.write(encoded)?;
            state.records += part.len();
            written.append(&mut part);
            if state.records < self.records_each {
                state.output = Some(output);
            } else {
                output.close().and_then(|()| output.publish(&[]))?;
                (state.records, state.files) = (0, state.files + 1);
            }
        }
        *self.state.lock() = state;
        Ok(written)
    }
}

impl Operator for Scroll {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.target.path.clone()), appends: true, ..Traits::default() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        if storage::is_remote(&self.target.path) {
            return self.next_file(0, cx).map(drop);
        }
        fs::create_dir_all(&self.target.path).map_err(Error::writing(&self.target.path))
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.state.get_mut().output.as_mut().map_or(Ok(()), Output::close)
    }

    fn publish(&mut self) -> Result<()> {
        self.state.get_mut().output.take().map_or(Ok(()), |output| output.publish(&[]))
    }
}

impl Ordered for Scroll {
    /// Where a file ends depends on all rows before, so the whole work is the turn's.
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        Ok(Box::new(move |rejects| self.write(rows, rejects, cx)))
    }
}
