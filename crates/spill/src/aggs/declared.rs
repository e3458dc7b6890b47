//! The aggregates' names, parameters and manuals.

use tamis_core::{Build, Callable, Error, Flow, Processor, Registry, Result, Str, Value, parameters};

use super::lists::Selection;
use super::numbers::{Measure, Statistic};
use super::{Aggregate, Reduction, VALUES};
use crate::field::Field;
use crate::store::Budget;

/// Declares each aggregate with the parameters that all of them have, and how its own make a [`Reduction`].
macro_rules! aggregates {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident as $first:literal $(or $alias:literal)? { $($fields:tt)* } => |$this:pat_param, $build:pat_param| $make:expr;
    )*) => {
        $(
            parameters! {
                $(#[doc = $doc])*
                struct $name {
                    $($fields)*
                    /// The field that holds the list. A record without it passes unchanged.
                    source_key: Str = VALUES,
                    /// The field for the result. By default it replaces the list.
                    target_key: Option<Str>,
                }
            }

            impl Processor for $name {
                fn build(self, build: &mut Build) -> Result<Flow> {
                    let source = self.source_key.clone();
                    let target = self.target_key.clone().filter(|key| !key.is_empty()).unwrap_or_else(|| source.clone());
                    let ($this, $build) = (self, &mut *build);
                    let reduction = $make;
                    build.step(Aggregate { source, target, reduction })
                }
            }
        )*

        pub fn register(registry: &mut Registry) {
            $(registry.processor::<$name>($first).also(&[$($alias)?]);)*
        }
    };
}

fn statistic(measure: Measure, field: Str) -> Reduction {
    Reduction::Statistic(Statistic { measure, field }, None)
}

fn list(selection: Selection, build: &Build) -> Reduction {
    Reduction::List(selection, Budget::new(&build.settings.memory))
}

aggregates! {
    /// Stores what a function makes of a group's list.
    Reduce as "Reduce" or "aggs.Reduce" {
        /// A function of the list. By default the list is stored as it is.
        func: Option<Callable>,
    } => |this, build| Reduction::Call(this.func.map(|function| build.function(&function)).transpose()?);

    /// Folds a group's list into one value, item by item.
    ReduceBy as "ReduceBy" or "aggs.ReduceBy" {
        /// A function from the list to the value to start with.
        init_func: Callable,
        /// A function from the value so far and an item to the next value.
        add_func: Callable,
    } => |this, build| Reduction::Fold { start: build.function(&this.init_func)?, add: build.function(&this.add_func)? };

    /// Counts a group's records.
    Count as "aggs.Count" {} => |_, _| statistic(Measure::Count, Str::default());

    /// Adds up a field over a group's records.
    ///
    /// Null and missing fields are skipped. True and false count as 1 and 0. Text is read as a float, without its
    /// commas; what is no number is skipped and counted in the summary. A sum of integers is exact.
    Sum as "aggs.Sum" {
        /// The field.
        field: Str,
        /// What is added to the sum.
        init: Value = 0,
    } => |this, _| {
        tamis_expr::add(&this.init, &0.into())
            .map_err(|_| Error::usage(format!("`init` takes a number, not {}", this.init.brief())))?;
        Reduction::Statistic(Statistic { measure: Measure::Sum, field: this.field }, Some(this.init))
    };

    /// The least number in a field of a group's records.
    ///
    /// Fields are read as `aggs.Sum` reads them. Without numbers the result is null.
    Min as "aggs.Min" {
        /// The field.
        field: Str,
    } => |this, _| statistic(Measure::Min, this.field);

    /// The greatest number in a field of a group's records.
    ///
    /// Fields are read as `aggs.Sum` reads them. Without numbers the result is null.
    Max as "aggs.Max" {
        /// The field.
        field: Str,
    } => |this, _| statistic(Measure::Max, this.field);

    /// The mean of a field over a group's records.
    ///
    /// Fields are read as `aggs.Sum` reads them. Without numbers the result is null.
    Mean as "aggs.Mean" {
        /// The field.
        field: Str,
    } => |this, _| statistic(Measure::Mean, this.field);

    /// The population variance of a field over a group's records.
    ///
    /// Fields are read as `aggs.Sum` reads them. Without numbers the result is null.
    Var as "aggs.Var" {
        /// The field.
        field: Str,
    } => |this, _| statistic(Measure::Var, this.field);

    /// The population standard deviation of a field over a group's records.
    ///
    /// Fields are read as `aggs.Sum` reads them. Without numbers the result is null.
    Std as "aggs.Std" {
        /// The field.
        field: Str,
    } => |this, _| statistic(Measure::Std, this.field);

    /// A group's first record.
    First as "aggs.First" {} => |_, _| Reduction::Item(0);

    /// A group's last record.
    Last as "aggs.Last" {} => |_, _| Reduction::Item(-1);

    /// The record at a place in a group, or null if there is none.
    Nth as "aggs.Nth" {
        /// The place, from 0. A negative one counts from the end.
        i: i64 = 0,
    } => |this, _| Reduction::Item(this.i);

    /// A group's first records.
    Head as "aggs.Head" {
        /// How many. If negative, all but the last so many.
        num: i64 = 10,
    } => |this, build| list(Selection::Before(this.num), build);

    /// A group's last records.
    Tail as "aggs.Tail" {
        /// How many. If negative, all but the first so many.
        num: i64 = 10,
    } => |this, build| list(Selection::Last(this.num), build);

    /// A random part of a group's records.
    Sample as "aggs.Sample" {
        /// The chance of each record to be kept, from 0 to 1.
        rate: f64 = 0.01,
        /// With a seed, every run over the same input keeps the same records.
        seed: Option<i64>,
    } => |this, build| {
        let seed = this.seed.unwrap_or_else(|| fastrand::i64(..)) as u64;
        list(Selection::Sample { rate: this.rate, seed }, build)
    };

    /// Sorts a group's records by a field.
    ///
    /// Equal keys keep their order. Null, missing and NaN keys go last. A group that mixes numbers and text fails.
    OrderBy as "aggs.OrderBy" {
        /// The field.
        field: Str,
        /// Whether the greatest key comes first.
        descend: bool = false,
    } => |this, build| list(Selection::Sorted { field: this.field, descending: this.descend }, build);

    /// The different values of a field in a group's records, in the order in which they first occur.
    Distinct as "aggs.Distinct" {
        /// The field, or a dotted path. A missing one counts as null.
        field: Str,
    } => |this, build| list(Selection::Distinct(Field::new(this.field)), build);

    /// The values of a field in a group's records.
    Collect as "aggs.Collect" {
        /// The field, or a dotted path.
        field: Str,
        /// Whether to keep null, false, zero and empty values.
        keep_null: bool = false,
    } => |this, build| list(Selection::Values { field: Field::new(this.field), keep_empty: this.keep_null }, build);
}
