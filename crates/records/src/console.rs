//! Operators that show records, or their number, and pass them on.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tamis_core::{Build, Context, Effects, Error, Flow, Host, Map, Operator, Ordered, Outcome, Processor, Registry};
use tamis_core::{Rejects, Rest, Result, Row, Str, Traits, Turn, Type, Value, parameters};
use tamis_json::Style;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["base", "common"]: Count, Print, Prompt);
}

parameters! {
    /// Counts the records that pass, and reports on standard error.
    struct Count {
        /// Reports after every so many records. With 0 it reports only the total.
        ticks: usize = 1000,
        /// The counter's name in the reports.
        label: Value = "-",
    }

    /// Prints each record on standard output, as Python would.
    struct Print {
        /// Prints only these fields of an object.
        keys: Rest<Vec<Str>>,
        /// Starts with the row's id, which names its file and its place there.
        with_id: bool = false,
        /// Prints indented JSON.
        pretty: bool = false,
    }

    /// Prints a message on standard output for each record.
    struct Prompt {
        /// The message.
        msg: Value,
    }
}

struct Counter {
    options: Count,
    host: Host,
    seen: AtomicU64,
}

impl Processor for Count {
    fn build(self, build: &mut Build) -> Result<Flow> {
        build.step(Counter { options: self, host: build.host.clone(), seen: AtomicU64::new(0) })
    }
}

impl Operator for Counter {
    fn open(&mut self, cx: &Context) -> Result<()> {
        *self.seen.get_mut() = cx.past.rows;
        Ok(())
    }

    fn process(&self, _: &mut Row, _: &Context) -> Result<Outcome> {
        let seen = self.seen.fetch_add(1, Relaxed) + 1;
        if seen.is_multiple_of(self.options.ticks as u64) {
            (self.host.notify)(&format!("Counter[{}]: {seen}", self.options.label));
        }
        Ok(Outcome::Keep)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        (self.host.notify)(&format!("Counter[{}] finish, total: {}", self.options.label, self.seen.get_mut()));
        Ok(())
    }
}

/// Prints a line for each row.
struct Printer<F>(F);

impl<F: Fn(&Row) -> Result<String> + Send + Sync> Operator for Printer<F> {
    fn traits(&self) -> Traits {
        Traits { effects: Effects::PRINTS, resumes: true, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }
}

impl<F: Fn(&Row) -> Result<String> + Sync> Ordered for Printer<F> {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        let (mut text, mut printed) = (String::new(), Vec::with_capacity(rows.len()));
        for row in rows {
            match self.0(&row) {
                Ok(line) => {
                    text.extend([&line, "\n"]);
                    printed.push(row);
                }
                Err(error) => rejects.fail(&row, error)?,
            }
        }
        Ok(Box::new(move |_| print(&text).map(|()| printed)))
    }
}

fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough, but the flow may still have files to write.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Error::run(format!("cannot write to standard output: {error}"))),
    }
}

impl Processor for Print {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (keys, indented) = (self.keys.0.concat(), Style::PYTHON.indented("  "));
        build.step(Printer(move |row: &Row| {
            let mut shown = Cow::Borrowed(&row.value);
            if !keys.is_empty() && shown.type_of() == Type::Map {
                let fields = keys.iter().filter_map(|key| Some((key, row.value.field(key)?.into_owned())));
                shown = Cow::Owned(fields.collect::<Map>().into());
            }
            let text = if self.pretty { tamis_json::to_string(&shown, &indented)? } else { shown.to_string() };
            Ok(if self.with_id { format!("{} {text}", row.id.stable()) } else { text })
        }))
    }
}

impl Processor for Prompt {
    fn build(self, build: &mut Build) -> Result<Flow> {
        build.step(Printer(move |_: &Row| Ok(self.msg.to_string())))
    }
}
