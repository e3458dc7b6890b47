//! The operator behind the writers of one file of lines.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tamis_core::{Build, Context, Error, Flow, Operator, Ordered, Rejects, Result, Row, Traits, Turn, Value};
use tamis_io::{StagedFile, StagedPart};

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

    /// Whether a line is final once it is written, and depends on no other.
    const RESUMES: bool = true;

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
    earlier: Option<StagedPart>,
}

pub fn step(target: Target, format: impl Format, build: &mut Build) -> Result<Flow> {
    let file = OutputFile { target: target.claim(build)?, output: Mutex::new(None) };
    build.step(Writer { file, format, earlier: None })
}

impl<F: Format> Operator for Writer<F> {
    fn traits(&self) -> Traits {
        let Target { path, append, endless, .. } = &self.file.target;
        let resumes = F::RESUMES && !append && !endless && StagedFile::can_resume(path);
        Traits { output: Some(path.clone()), resumes, appends: *append, ..Traits::default() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let target = &self.file.target;
        *self.file.output.get_mut() =
            Some(self.earlier.map_or_else(|| Output::open(target, cx), |it| Output::after(it, target))?);
        Ok(())
    }

    fn saved(&self) -> Option<Value> {
        self.file.output.lock().as_ref().map(|output| output.length().map(|length| length as i64).into())
    }

    fn secure(&self, saved: &Value) -> Result<Vec<u8>> {
        let file = self.file.output().staged().expect("it has a length").flushed()?;
        let part = StagedPart::secure(&file, saved.as_f64().unwrap_or_default() as u64);
        postcard::to_stdvec(&part.map_err(Error::writing(&self.file.target.path))?).map_err(Error::run)
    }

    fn restore(&mut self, secured: Option<&[u8]>) -> bool {
        self.earlier = secured.and_then(|bytes| postcard::from_bytes(bytes).ok());
        self.earlier.is_some_and(|part| part.is_there(&self.file.target.path))
    }

    fn suspend(&mut self) {
        self.file.output.get_mut().iter_mut().filter_map(Output::staged).for_each(StagedFile::suspend);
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
        self.publish_again(&[])
    }

    fn receipt(&self) -> String {
        self.file.target.path.metadata().map_or(0, |file| file.len()).to_string()
    }

    fn publish_again(&mut self, receipts: &[String]) -> Result<()> {
        let lengths: Vec<_> = receipts.iter().filter_map(|length| length.parse().ok()).collect();
        self.file.output.get_mut().take().map_or(Ok(()), |output| output.publish(&lengths))
    }
}

impl<F: Format> Ordered for Writer<F> {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        self.format.prepare(&self.file, rows, rejects, cx)
    }
}
