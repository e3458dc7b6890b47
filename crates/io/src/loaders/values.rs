//! Loaders of values that are in no file.

use std::io::IsTerminal;
use std::sync::Arc;

use tamis_core::{
    Batch, Build, Callable, Chunks, Context, Error, ErrorKind, Loader, Pairs, Part, Rest, Result, Row, RowId, Source,
    Split, Value, Values, counted, parameters,
};

use crate::read::feed;

const BATCH_ROWS: usize = 1024;

/// The one split of a loader that has no file.
pub fn only_split(name: &str) -> Vec<Split> {
    vec![Split { path: name.into(), name: name.to_owned(), part: Part::Records, input: 0, weight: 1 }]
}

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// They are known when the plan is made.
    Listed,
    Ready,
    /// The next value may be long in coming, so those that have come are handed on without it.
    Blocking,
}

struct Generated {
    name: &'static str,
    description: String,
    start: Arc<dyn Fn() -> Result<Values> + Send + Sync>,
    pace: Pace,
    is_endless: bool,
}

impl Source for Generated {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(only_split(self.name))
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let (start, name) = (self.start.clone(), self.name);
        let mut next_batch: Box<dyn FnMut() -> Option<Result<Vec<Value>>> + Send> = if self.pace != Pace::Blocking {
            let mut values = start()?.peekable();
            Box::new(move || values.peek().is_some().then(|| values.by_ref().take(BATCH_ROWS).collect()))
        } else {
            // One thread runs all of a generator, as some Python libraries demand.
            let mut feed = feed::spawn(&cx.stop_flag(), move |feeder| {
                start()?.try_for_each(|value| value.and_then(|value| feeder.send(value.clone(), value.size())))
            })?;
            Box::new(move || Some(feed.next_batch()?.map(Vec::from)))
        };
        let mut ordinals = 0..;
        Ok(Box::new(std::iter::from_fn(move || {
            Some(match next_batch()? {
                Ok(values) => {
                    let row = |(value, ordinal)| Row::new(RowId::new(&split, ordinal), value);
                    let rows = values.into_iter().zip(&mut ordinals).map(row).collect();
                    Ok(Batch { rows, unreadable: Vec::new() }.into())
                }
                // What the loader would have given after this is unknown, so the result cannot be whole.
                Err(error) if error.kind == ErrorKind::Row => {
                    let place =
                        format!("the loader `{name}` failed after {}", counted(ordinals.start as usize, "record"));
                    Err(Error { kind: ErrorKind::Run, ..error }.at(place))
                }
                Err(error) => Err(error),
            })
        })))
    }

    /// The values of a list are among the plan's arguments.
    fn version(&self) -> Option<u128> {
        (self.pace == Pace::Listed).then_some(0)
    }

    fn describe(&self) -> Result<String> {
        Ok(self.description.clone())
    }

    fn is_endless(&self) -> bool {
        self.is_endless
    }

    fn is_open_ended(&self) -> bool {
        self.is_endless || matches!(self.pace, Pace::Blocking)
    }
}

fn listed(name: &'static str, items: Value) -> Result<Arc<dyn Source>> {
    let description = counted(items.length().unwrap_or(0), "record");
    let start = Arc::new(move || Ok(items.elements().expect("a list")));
    Ok(Arc::new(Generated { name, description, start, pace: Pace::Listed, is_endless: false }))
}

parameters! {
    /// Gives the items of a list.
    pub struct Array {
        /// The list. An object gives its keys, and a text its characters.
        data: Value,
    }

    /// Gives the parts of a text.
    pub struct Parts {
        /// The text.
        text: String,
        /// What stands between the parts. None stands for any white space.
        sep: Option<String> = "\n",
    }

    /// Gives random numbers from 0 up to 1.
    pub struct Random {
        /// How many. With 0 they never end.
        num_of_times: i64 = 0,
        /// The same seed gives the same numbers.
        seed: Option<i64>,
    }

    /// Gives each line that is typed, trimmed, until `exit` or the end of the input.
    pub struct Input {
        /// The prompt.
        msg: Option<String> = "Enter a record, or `exit`: ",
    }

    /// Calls a function, and gives each item if it returns a generator, or else its result as one record.
    ///
    /// An exception stops the run.
    pub struct Call {
        /// The function, or its dotted name.
        function: Callable,
        /// Its arguments.
        args: Rest<Value>,
        /// Its keyword arguments.
        kwargs: Pairs,
    }
}

impl Loader for Array {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let contents = if let Value::Object(object) = &self.data { object.contents().transpose()? } else { None };
        match (contents.unwrap_or(self.data).parsed().into_owned(), build.host.python.clone()) {
            (Value::Map(map), _) => listed("Array", map.keys().cloned().collect()),
            (Value::Str(text), _) => listed("Array", text.chars().map(String::from).collect()),
            (items @ (Value::List(_) | Value::Tuple(_) | Value::Set(_)), _) => listed("Array", items),
            (iterable @ Value::Object(_), Some(python)) => {
                let names = [("data".into(), iterable)];
                called("Array", move || python.evaluate("(item for item in data)", &names))
            }
            (other, _) => Err(Error::usage(format!("`data` takes a list, not {}", other.brief()))),
        }
    }
}

impl Loader for Parts {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        match self.sep.as_deref() {
            Some("") => Err(Error::usage("`sep` cannot be empty").hint("`Array` gives the characters of a text")),
            Some(sep) => listed("String", self.text.split(sep).collect()),
            None => listed("String", self.text.split_whitespace().collect()),
        }
    }
}

impl Loader for Random {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        let count = usize::try_from(self.num_of_times).ok().filter(|&count| count > 0);
        let start = Arc::new(move || {
            let mut random = self.seed.map_or_else(fastrand::Rng::new, |seed| fastrand::Rng::with_seed(seed as u64));
            let numbers = std::iter::repeat_with(move || Ok(random.f64().into()));
            Ok(Box::new(numbers.take(count.unwrap_or(usize::MAX))) as Values)
        });
        let description =
            count.map_or("random numbers without end".to_owned(), |count| counted(count, "random number"));
        Ok(Arc::new(Generated { name: "Random", description, start, pace: Pace::Ready, is_endless: count.is_none() }))
    }
}

impl Loader for Input {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        let start = Arc::new(move || {
            let prompt = self.msg.clone().filter(|_| std::io::stdin().is_terminal()).unwrap_or_default();
            let lines = std::iter::from_fn(move || {
                eprint!("{prompt}");
                let mut line = String::new();
                match std::io::stdin().read_line(&mut line) {
                    Ok(length) => (length > 0 && line.trim() != "exit").then(|| Ok(line.trim().into())),
                    Err(cause) => Some(Err(Error::row(cause))),
                }
            });
            Ok(Box::new(lines.filter(|line| line.as_ref().map_or(true, Value::is_truthy))) as Values)
        });
        let description = "the lines that are typed".to_owned();
        Ok(Arc::new(Generated { name: "Input", description, start, pace: Pace::Blocking, is_endless: true }))
    }
}

fn called(name: &'static str, call: impl Fn() -> Result<Value> + Send + Sync + 'static) -> Result<Arc<dyn Source>> {
    let start = Arc::new(move || {
        let result = call()?;
        let items = if let Value::Object(object) = &result { object.clone().generate() } else { None };
        Ok(items.unwrap_or_else(|| Box::new(std::iter::once(Ok(result)))))
    });
    let description = "what a function gives".to_owned();
    Ok(Arc::new(Generated { name, description, start, pace: Pace::Blocking, is_endless: false }))
}

impl Loader for Call {
    fn build(mut self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let function = build.function(&self.function)?;
        let mut defaults = function.trusting();
        defaults.retain(|(name, _)| self.kwargs.0.iter().all(|(given, _)| given != name));
        self.kwargs.0.extend(defaults);
        called("Function", move || function.call(&mut self.args.0.clone(), &self.kwargs.0))
    }
}
