//! What a recipe and a flow both become.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_cluster::Leg;
use tamis_core::{Context, Error, Flow, Result, Source, Step};
use tamis_io::Export;
use tamis_lake::Sources;

use crate::cluster::Portable;
use crate::job::Job;
use crate::options::Checked;

pub struct Plan {
    /// `None` if a recipe names no input, which only `check` accepts.
    pub(crate) source: Option<Arc<dyn Source>>,
    /// Files beside the dataset's that are not read.
    pub ignored: Vec<PathBuf>,
    pub(crate) steps: Vec<Step>,
    pub(crate) flow: Flow,
    /// Whether all of it must run record by record.
    pub(crate) serial: bool,
    /// A recipe's result. A flow has writers among its steps.
    pub(crate) export: Option<Export>,
    /// A recipe's result, if that is a table, which its last step writes.
    pub(crate) table: Option<PathBuf>,
    /// Is told of each row that fails.
    pub(crate) sources: Option<Arc<Sources>>,
    pub(crate) options: Checked,
    /// A pipeline has none, as its code may depend on anything in its process.
    pub(crate) job: Option<Job>,
    pub(crate) portable: Portable,
}

/// The name of the step that turns media references into files.
pub const EXPORT_STEP: &str = "export";
pub const WRITE_STEP: &str = "write";
const NATIVE: &str = "native";

impl Plan {
    /// Whether an interruption only ends its input, after which the run finishes as usual.
    pub fn is_open_ended(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.is_open_ended())
    }

    pub(crate) fn input(&self) -> Result<Arc<dyn Source>> {
        self.source.clone().ok_or_else(|| {
            Error::usage("the recipe names no input").hint("set `dataset_path` in it, or add `--dataset_path PATH`")
        })
    }

    /// Loads each model, and so has its files in the cache. Returns how many steps have one.
    pub fn fetch(self) -> Result<usize> {
        let mut count = 0;
        for Step { name, mut operator, .. } in self.steps {
            if operator.version().map_err(|error| error.at(&name))? != 0 {
                operator.open(&Context::default()).map_err(|error| error.at(&name))?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// The plan as `tamis check` prints it. An input that is missing is an error.
    pub fn outline(&self) -> Result<String> {
        let input = match &self.source {
            Some(source) => source.describe()?,
            None => "nothing yet: give `--dataset_path` to run it".to_owned(),
        };
        let marks_native = self.steps.iter().any(|step| step.operator.traits().note.is_some_and(|it| is_python(&it)));
        let lines = vec![format!("read     {input}")];
        let mut outline = Outline { steps: &self.steps, lines, numbered: 0, marks_native };
        let legs = self.legs();
        for leg in legs.iter().flatten().filter(|leg| !leg.members().iter().all(|it| is_hidden(it, &self.steps))) {
            let place = match leg {
                Leg::Driver(_) => "on the driver",
                Leg::Spread(_) => "on the workers",
                Leg::Shuffled(..) => "on the workers, after a shuffle",
            };
            outline.heading(place, 0);
            leg.members().iter().for_each(|member| outline.add(member, 1));
        }
        if legs.is_none() {
            outline.add(&self.flow, 0);
        }
        let mut lines = outline.lines;
        lines.extend(self.export.iter().map(|export| format!("export   {}", export.path.display())));
        let work_dir = Some(self.options.lasting_work_dir()).filter(|folder| !folder.as_os_str().is_empty());
        lines.extend(work_dir.map(|folder| format!("work     {}", folder.display())));
        lines.push(format!("threads  {}\n", self.options.settings.threads));
        Ok(lines.join("\n"))
    }
}

struct Outline<'a> {
    steps: &'a [Step],
    lines: Vec<String>,
    numbered: usize,
    /// Where some steps run in Python, the others are told apart.
    marks_native: bool,
}

pub(crate) fn is_python(note: &str) -> bool {
    note.contains("Python")
}

fn is_hidden(flow: &Flow, steps: &[Step]) -> bool {
    matches!(flow, Flow::Step(step) if ["", EXPORT_STEP].contains(&&*steps[*step].name))
}

impl Outline<'_> {
    fn heading(&mut self, text: &str, depth: usize) {
        self.lines.push(format!("{:1$}{text}", "", 9 + 2 * depth));
    }

    fn step(&mut self, step: usize, depth: usize) {
        let (name, traits) = (&self.steps[step].name, self.steps[step].operator.traits());
        let is_unmarked = self.marks_native && traits.note.as_deref().is_none_or(|it| !is_python(it) && it != NATIVE);
        let notes = is_unmarked.then(|| NATIVE.to_owned()).into_iter().chain(traits.note);
        let notes: Vec<_> = notes.chain(traits.output.map(|it| it.display().to_string())).collect();
        let notes = if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) };
        self.numbered += 1;
        self.lines.push(format!("{:>4}.{:2$}{name}{notes}", self.numbered, "", 4 + 2 * depth));
    }

    fn add(&mut self, flow: &Flow, depth: usize) {
        match flow {
            _ if is_hidden(flow, self.steps) => {}
            Flow::Step(step) => self.step(*step, depth),
            Flow::Chain(flows) => flows.iter().for_each(|flow| self.add(flow, depth)),
            Flow::Fork { branches, .. } => {
                for (number, branch) in (1..).zip(branches) {
                    self.heading(&format!("branch {number}"), depth);
                    self.add(branch, depth + 1);
                }
            }
            Flow::If { test, then, otherwise } => {
                self.step(*test, depth);
                self.add(then, depth + 1);
                if !matches!(&**otherwise, Flow::Chain(flows) if flows.is_empty()) {
                    self.heading("else", depth);
                    self.add(otherwise, depth + 1);
                }
            }
            Flow::While { test, body, .. } => {
                self.step(*test, depth);
                self.add(body, depth + 1);
            }
        }
    }
}
