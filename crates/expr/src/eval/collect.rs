//! Builds containers from displays and comprehensions, and runs generator expressions.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use tamis_core::{Map, Value, Values};

use super::{Frame, Node};
use crate::library::access::{check_key, set_of};
use crate::library::iterate::{OneShot, entries, exactly, iterate};
use crate::runtime::{Native, Runtime};

#[derive(Clone, Copy, Debug)]
pub enum Collection {
    List,
    Tuple,
    Set,
}

impl Collection {
    pub(super) fn of(self, runtime: &Runtime, items: Vec<Value>) -> Native {
        match self {
            Collection::List => Ok(items.into()),
            Collection::Tuple => Ok(Value::tuple(items)),
            Collection::Set => set_of(runtime, items.into_iter().map(Ok)),
        }
    }
}

#[derive(Debug)]
pub struct Item {
    pub node: Node,
    pub is_starred: bool,
}

pub(super) fn unpack(items: &[Item], frame: &Frame) -> Native<Vec<Value>> {
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        let value = item.node.value(frame)?;
        if item.is_starred {
            iterate(frame.runtime, &value)?.try_for_each(|item| item.map(|item| values.push(item)))?;
        } else {
            values.push(value.into_owned());
        }
    }
    Ok(values)
}

fn insert(map: &mut Map, key: &Node, value: &Node, frame: &Frame) -> Native<()> {
    let (key, value) = (key.owned(frame)?, value.owned(frame)?);
    check_key(frame.runtime, &key)?;
    map.insert(key, value);
    Ok(())
}

pub(super) fn dict(nodes: &[(Option<Node>, Node)], frame: &Frame) -> Native {
    let mut map = Map::with_capacity(nodes.len());
    for (key, value) in nodes {
        match key {
            Some(key) => insert(&mut map, key, value, frame)?,
            None if map.is_empty() => map = Arc::unwrap_or_clone(entries(frame.runtime, &*value.value(frame)?)?),
            None => map.extend(entries(frame.runtime, &*value.value(frame)?)?.iter().cloned()),
        }
    }
    Ok(map.into())
}

#[derive(Debug)]
pub enum Target {
    /// By its place among the comprehension's variables.
    Variable(usize),
    Unpack(Vec<Target>),
}

impl Target {
    fn assign(&self, runtime: &Runtime, value: Value, variables: &mut [Value]) -> Native<()> {
        match self {
            Target::Variable(place) => variables[*place] = value,
            Target::Unpack(targets) => {
                for (target, item) in targets.iter().zip(exactly(runtime, &value, targets.len())?) {
                    target.assign(runtime, item, variables)?;
                }
            }
        }
        Ok(())
    }
}

/// `for target in items if condition …`.
#[derive(Debug)]
pub struct Clause {
    pub items: Node,
    pub target: Target,
    pub conditions: Vec<Node>,
}

#[derive(Debug)]
pub struct Loops {
    pub clauses: Vec<Clause>,
    pub variables: usize,
    pub key: Option<Node>,
    pub value: Node,
}

/// How far a comprehension has got.
struct Progress {
    variables: SmallVec<[Value; 2]>,
    /// What each clause that has been entered has left.
    open: SmallVec<[Values; 2]>,
}

impl Loops {
    fn start(&self, frame: &Frame) -> Native<Progress> {
        let first = iterate(frame.runtime, &*self.clauses[0].items.value(frame)?)?;
        Ok(Progress { variables: smallvec![Value::Null; self.variables], open: smallvec![first] })
    }

    /// Sets the variables for the next result, if there is one, and gives it to `make`.
    fn next<T>(&self, at: &mut Progress, outer: &Frame, make: impl FnOnce(&Frame) -> Native<T>) -> Native<Option<T>> {
        'items: while let Some(items) = at.open.last_mut() {
            let Some(item) = items.next() else {
                at.open.pop();
                continue;
            };
            let clause = &self.clauses[at.open.len() - 1];
            clause.target.assign(outer.runtime, item?, &mut at.variables)?;
            let frame = outer.inner(&at.variables, &[]);
            for condition in &clause.conditions {
                if !condition.holds(&frame)? {
                    continue 'items;
                }
            }
            match self.clauses.get(at.open.len()) {
                Some(inner) => at.open.push(iterate(outer.runtime, &*inner.items.value(&frame)?)?),
                None => return make(&frame).map(Some),
            }
        }
        Ok(None)
    }

    pub(super) fn list(&self, outer: &Frame) -> Native<Vec<Value>> {
        let (mut at, mut items) = (self.start(outer)?, Vec::new());
        while let Some(item) = self.next(&mut at, outer, |frame| self.value.owned(frame))? {
            items.push(item);
        }
        Ok(items)
    }

    pub(super) fn dict(&self, outer: &Frame) -> Native {
        let (mut at, mut map, key) = (self.start(outer)?, Map::new(), self.key.as_ref().expect("a dict's loops"));
        while self.next(&mut at, outer, |frame| insert(&mut map, key, &self.value, frame))?.is_some() {}
        Ok(map.into())
    }

    pub(super) fn generator(self: &Arc<Self>, outer: &Frame) -> Native {
        let (mut at, loops, captured, runtime) =
            (self.start(outer)?, self.clone(), outer.capture(), outer.runtime.clone());
        let items = std::iter::from_fn(move || {
            let item = loops.next(&mut at, &Frame::new(&runtime, &captured), |frame| loops.value.owned(frame));
            item.inspect_err(|_| at.open.clear()).map_err(Into::into).transpose()
        });
        Ok(OneShot::value("generator", items))
    }
}
