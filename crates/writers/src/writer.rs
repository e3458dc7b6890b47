//! The operator behind the writers of one file of lines.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tamis_core::{Build, Context, Flow, Operator, Ordered, Rejects, Result, Row, Traits, Turn};

use crate::output::Output;
use crate::packet::Packet;
use crate::record::Record;
use crate::target::{Target, holds_result};

pub struct OutputFile {
    pub target: Target,
    output: Mutex<Option<Output>>,
}

impl OutputFile {
    pub fn output(&self) -> MappedMutexGuard<'_, Output> {
        MutexGuard::map(self.output.lock(), |output| output.as_mut().expect("opened before any row"))
    }

    /// Makes the rows' lines now, and leaves only their bytes for the turn.
    pub fn prepare<'a>(
        &'a self,
        mut rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &Context,
        write: impl FnMut(&Record, &mut Packet) -> Result<()>,
    ) -> Result<Turn<'a>> {
        let encoded = Packet::of(&self.target, &mut rows, rejects, cx, write)?.finish()?;
        Ok(Box::new(move |_| self.output().write(encoded).map(|()| rows)))
    }
}

/// How records become lines.
pub trait Format: Send + Sync + 'static {
    fn prepare<'a>(
        &'a self,
        file: &'a OutputFile,
        rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &'a Context,
    ) -> Result<Turn<'a>>;

    /// Called after the last row.
    fn complete(&mut self, _file: &OutputFile) -> Result<()> {
        Ok(())
    }
}

/// A format in which a record's line depends on nothing else.
pub struct Lines<F>(pub F);

impl<F: Fn(&Record, &mut Packet) -> Result<()> + Send + Sync + 'static> Format for Lines<F> {
    fn prepare<'a>(
        &'a self,
        file: &'a OutputFile,
        rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &'a Context,
    ) -> Result<Turn<'a>> {
        file.prepare(rows, rejects, cx, &self.0)
    }
}

struct Writer<F> {
    file: OutputFile,
    format: F,
}

pub fn step(target: Target, format: impl Format, build: &mut Build) -> Result<Flow> {
    let file = OutputFile { target: target.claim(build)?, output: Mutex::new(None) };
    build.step(Writer { file, format })
}

impl<F: Format> Operator for Writer<F> {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.file.target.path.clone()), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        *self.file.output.get_mut() = Some(Output::open(&self.file.target)?);
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.format.complete(&self.file)?;
        self.file.output().close()
    }

    fn replaces_result(&self) -> bool {
        let target = &self.file.target;
        !target.append && !target.endless && holds_result(&target.path, &*target.store)
    }

    fn publish(&mut self) -> Result<()> {
        self.file.output.get_mut().take().map_or(Ok(()), Output::publish)
    }
}

impl<F: Format> Ordered for Writer<F> {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        self.format.prepare(&self.file, rows, rejects, cx)
    }
}
