//! Steps that reduce a list in a record, usually the `values` of a group.

mod declared;
mod lists;
mod needs;
mod numbers;

use std::any::Any;
use std::sync::Arc;

pub use declared::register;
pub use needs::Needs;
pub use numbers::Tally;
use tamis_core::{
    Context, Effects, Error, Function, Operator, Outcome, Result, Row, RowId, Str, Traits, Type, Value, Values,
};

use crate::store::Budget;

pub const VALUES: &str = "values";

enum Reduction {
    /// With what is added to the result.
    Statistic(numbers::Statistic, Option<Value>),
    /// The item at a place, which counts from the end if it is negative.
    Item(i64),
    List(lists::Selection, Arc<Budget>),
    Call(Option<Function>),
    Fold {
        start: Function,
        add: Function,
    },
}

struct Aggregate {
    source: Str,
    target: Str,
    reduction: Reduction,
}

/// The items of a list, and how many they are.
fn items(list: &Value) -> Result<(Values, usize)> {
    let refusal = || Error::row(format!("it is {}, not a list", list.kind()));
    list.elements().and_then(|items| Some((items, list.length()?))).ok_or_else(refusal)
}

impl Aggregate {
    /// A function may edit `list`.
    fn reduce(&self, list: &mut Value, row: &RowId, cx: &Context) -> Result<Value> {
        match &self.reduction {
            Reduction::Statistic(statistic, start) => {
                let tally = needs::ready(list, statistic).map_or_else(|| statistic.tally(list, cx), Ok)?;
                cx.count("not_numbers", tally.not_numbers);
                let result = statistic.result(tally)?;
                start.as_ref().map_or(Ok(result.clone()), |start| tamis_expr::add(start, &result))
            }
            Reduction::Item(place) => {
                let (mut items, length) = items(list)?;
                let place = usize::try_from(if *place < 0 { place + length as i64 } else { *place }).ok();
                place.and_then(|place| items.nth(place)).unwrap_or(Ok(Value::Null))
            }
            Reduction::List(selection, budget) => selection.apply(list, row, budget, cx),
            Reduction::Call(None) => Ok(list.clone()),
            Reduction::Call(Some(function)) => function.call(std::slice::from_mut(list), &[]),
            Reduction::Fold { start, add } => {
                let start = start.call(std::slice::from_mut(list), &[])?;
                items(list)?.0.try_fold(start, |result, item| {
                    cx.check_stop()?;
                    add.call(&mut [result, item?], &[])
                })
            }
        }
    }
}

impl Operator for Aggregate {
    fn traits(&self) -> Traits {
        let effects = match &self.reduction {
            Reduction::Call(Some(function)) => function.effects(),
            Reduction::Fold { start, add } => start.effects() | add.effects(),
            _ => Effects::NONE,
        };
        Traits { effects, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let has_source = row.value.type_of() == Type::Map && row.value.field(&self.source).is_some();
        let Some(fields) = has_source.then(|| row.value.as_map_mut()).flatten() else {
            cx.count("without_list", 1);
            return Ok(Outcome::Keep);
        };
        let result = self.reduce(fields.entry(&self.source), &row.id, cx);
        fields.insert(&self.target, result.map_err(|error| error.at(format_args!("`{}`", self.source)))?);
        Ok(Outcome::Keep)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        if let Reduction::List(_, budget) = &self.reduction { budget.report(cx) } else { Ok(()) }
    }
}
