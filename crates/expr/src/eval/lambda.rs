//! Native lambdas.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;
use tamis_core::{Effects, Error, Function, Glance, Map, Object, Records, Result, Str, Value, Verdicts};

use super::sift::Sieve;
use super::{Frame, NOTHING, Node, PythonSource};
use crate::runtime::{Keyword, Native, Runtime, effects_of_all};

/// Its slots are the named parameters, then `*args`, then `**kwargs`.
#[derive(Debug)]
pub struct Code {
    pub names: Vec<Str>,
    /// One for each name.
    pub defaults: Vec<Option<Node>>,
    pub positional_only: usize,
    /// How many of the names may be given by position.
    pub positional: usize,
    pub takes_rest: bool,
    pub takes_pairs: bool,
    pub body: Node,
    pub effects: Effects,
    /// Unless it is inside another lambda or a comprehension.
    pub source: Option<PythonSource>,
}

impl Code {
    pub(super) fn close(self: &Arc<Self>, frame: &Frame) -> Native {
        let default = |node: &Option<Node>| node.as_ref().map_or(Ok(Value::Null), |node| node.owned(frame));
        let defaults = self.defaults.iter().map(default).collect::<Native<_>>()?;
        let required = self.defaults.iter().rposition(Option::is_none).map_or(0, |last| last + 1);
        let fewest = if self.takes_rest || self.takes_pairs { usize::MAX } else { required };
        let (code, captured, runtime) = (self.clone(), frame.capture(), frame.runtime.clone());
        Ok(Value::object(Lambda { code, defaults, fewest, captured, runtime }))
    }
}

#[derive(Debug)]
pub(super) struct Lambda {
    code: Arc<Code>,
    defaults: Vec<Value>,
    /// With this many arguments, all by position, they serve as the frame where they are.
    fewest: usize,
    captured: Vec<Value>,
    runtime: Runtime,
}

impl Lambda {
    /// The same function in the interpreter, if `given` holds something with effects, which it might call.
    pub(super) fn in_python_for<'a>(&self, given: impl Iterator<Item = &'a Value>) -> Option<Native> {
        let source = self.code.source.as_ref().filter(|_| effects_of_all(given) != Effects::NONE)?;
        Some(source.evaluate(&self.runtime))
    }

    fn bind(&self, arguments: &[Value], keywords: &[Keyword]) -> Result<SmallVec<[Value; 4]>> {
        let (code, refuse) = (&self.code, |why: String| Error::row(format!("TypeError: <lambda>() {why}")));
        let (by_position, rest) = arguments.split_at(arguments.len().min(code.positional));
        if !rest.is_empty() && !code.takes_rest {
            return Err(refuse(format!(
                "takes {} positional arguments but {} were given",
                code.positional,
                arguments.len()
            )));
        }
        let mut given: SmallVec<[Option<&Value>; 4]> = (0..code.names.len()).map(|it| by_position.get(it)).collect();
        let mut pairs = Map::new();
        for (name, value) in keywords {
            match (code.positional_only..code.names.len()).find(|&place| code.names[place] == name) {
                Some(place) if given[place].is_none() => given[place] = Some(value),
                Some(_) => return Err(refuse(format!("got multiple values for argument '{name}'"))),
                None if code.takes_pairs => pairs.insert(name, value.clone()),
                None => return Err(refuse(format!("got an unexpected keyword argument '{name}'"))),
            }
        }
        let value = |place: usize| {
            let value = given[place].or_else(|| code.defaults[place].as_ref().map(|_| &self.defaults[place]));
            value.cloned().ok_or_else(|| refuse(format!("missing a required argument: '{}'", code.names[place])))
        };
        let mut values = (0..code.names.len()).map(value).collect::<Result<SmallVec<_>>>()?;
        values.extend(code.takes_rest.then(|| Value::tuple(rest.to_vec())));
        values.extend(code.takes_pairs.then(|| pairs.into()));
        Ok(values)
    }

    #[inline(always)]
    fn run(&self, values: &[Value]) -> Result<Value> {
        let outer = Frame::new(&self.runtime, &self.captured);
        let (frame, mut result) = (outer.inner(values, &self.defaults), NOTHING);
        self.code.body.put(&frame, &mut result)?;
        Ok(match *result {
            Value::Bool(flag) => Value::Bool(flag),
            _ => result.into_owned(),
        })
    }
}

impl Object for Lambda {
    fn type_name(&self) -> Cow<'static, str> {
        "function".into()
    }

    fn repr(&self) -> String {
        "<function <lambda>>".into()
    }

    fn effects(&self) -> Effects {
        self.code.effects | effects_of_all(self.captured.iter().chain(&self.defaults))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, arguments: &mut [Value], keywords: &[Keyword]) -> Result<Value> {
        if keywords.is_empty() && (self.fewest..=self.code.positional).contains(&arguments.len()) {
            self.run(arguments)
        } else {
            self.run(&self.bind(arguments, keywords)?)
        }
    }

    fn sift(&self, records: &Records) -> Option<Verdicts> {
        (self.effects() == Effects::NONE && (self.fewest..=self.code.positional).contains(&1)).then(|| {
            let sieve = Sieve { records, slot: self.captured.len(), runtime: &self.runtime };
            sieve.evaluate(&self.code.body).into_iter().map(Glance::is_truthy).collect()
        })
    }

    fn with_constants(&self, arguments: &[Value], keywords: &[Keyword]) -> Option<Result<Function>> {
        match self.in_python_for(arguments.iter().chain(keywords.iter().map(|(_, value)| value)))? {
            Ok(Value::Object(function)) => function.with_constants(arguments, keywords),
            other => other.err().map(|fault| Err(fault.into())),
        }
    }
}
