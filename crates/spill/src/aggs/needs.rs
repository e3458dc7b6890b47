//! What a group must keep of its members when the next steps replace them with statistics.

use std::borrow::Cow;
use std::sync::Arc;

use tamis_core::{Map, Object, Operator, Sheet, Value};

use super::numbers::{Measure, Statistic, Tally, number};
use super::{Aggregate, Reduction, VALUES};
use crate::field::Cells;

#[derive(Debug)]
pub struct Needs(Vec<Statistic>);

impl Needs {
    /// `None` if any step could see the members themselves.
    pub fn of(following: &[&dyn Operator]) -> Option<Self> {
        let mut statistics = Vec::new();
        for step in following {
            let step = step.as_any()?.downcast_ref::<Aggregate>().filter(|step| step.source == VALUES)?;
            let Reduction::Statistic(statistic, _) = &step.reduction else { return None };
            statistics.push(statistic.clone());
            if step.target == VALUES {
                return Some(Self(statistics));
            }
        }
        None
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn are_running(&self) -> bool {
        self.0.iter().all(Statistic::is_running)
    }

    /// Where each statistic finds its number, if it takes one.
    pub fn sources<'a>(&'a self, sheet: Option<&'a Sheet>) -> Vec<Option<Cells<'a>>> {
        self.0.iter().map(|it| (it.measure != Measure::Count).then(|| Cells::new(&it.field, sheet))).collect()
    }

    /// What each statistic takes from `record`.
    #[inline]
    pub fn numbers(sources: &[Option<Cells>], record: &Value) -> impl Iterator<Item = Value> {
        sources.iter().map(|source| source.as_ref().map_or(Value::Null, |source| number(&source.of(record))))
    }

    /// The least record that has these `numbers`.
    pub fn record(&self, numbers: impl Iterator<Item = Value>) -> Value {
        let fields = self.0.iter().map(|statistic| &statistic.field).zip(numbers);
        fields.filter(|(_, number)| !number.is_null()).collect::<Map>().into()
    }

    /// The least record that gives the same statistics as `record`.
    pub fn project(&self, sources: &[Option<Cells>], record: &Value) -> Value {
        self.record(Self::numbers(sources, record))
    }

    #[inline]
    pub fn add(&self, tallies: &mut [Tally], numbers: &[Value]) {
        self.0.iter().zip(tallies).zip(numbers).for_each(|((statistic, tally), number)| statistic.add(tally, number));
    }

    /// Takes one group's tallies, and gives what stands for its members until the last statistic replaces it.
    pub fn results(self: &Arc<Self>, tallies: &mut impl Iterator<Item = Tally>) -> Value {
        Value::object(Tallied { needs: self.clone(), tallies: tallies.take(self.len()).collect() })
    }
}

#[derive(Debug)]
struct Tallied {
    needs: Arc<Needs>,
    tallies: Vec<Tally>,
}

impl Object for Tallied {
    fn type_name(&self) -> Cow<'static, str> {
        "list".into()
    }
}

/// The tally for `statistic`, if the group has kept it instead of its members.
pub fn ready(list: &Value, statistic: &Statistic) -> Option<Tally> {
    let Tallied { needs, tallies } = list.as_object()?;
    needs.0.iter().position(|known| known == statistic).map(|place| tallies[place].clone())
}
