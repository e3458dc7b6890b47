//! Statistics of a field, with the digits that Python and NumPy give.

use num_traits::{Signed, ToPrimitive};
use tamis_core::{BigInt, Context, Error, Result, Str, Type, Value};

use super::items;
use crate::field::literal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Var,
    Std,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    pub measure: Measure,
    pub field: Str,
}

/// What is known of the numbers so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    numbers: usize,
    pub not_numbers: usize,
    /// Their sum, or the least or the greatest, or in the end their variance.
    value: Value,
    failure: Option<Box<Error>>,
}

/// The number that a field stands for; null if it is null, and empty text if it is something else.
#[inline]
pub fn number(field: &Value) -> Value {
    match field {
        Value::Int(whole) => Value::Int(*whole),
        _ if matches!(field.type_of(), Type::Null | Type::Bool | Type::Int | Type::Float) => {
            field.parsed().into_owned()
        }
        _ if matches!(field.type_of(), Type::Str | Type::Object) => {
            let text = field.text_form();
            let text = if text.contains(',') { text.replace(',', "").into() } else { text };
            tamis_expr::parse_float(&text).map_or_else(|| "".into(), Value::Float)
        }
        _ => "".into(),
    }
}

impl Statistic {
    /// Whether one look at each number is enough.
    pub fn is_running(&self) -> bool {
        !matches!(self.measure, Measure::Var | Measure::Std)
    }

    /// Adds what [`number`] made of an item's field.
    #[inline]
    pub fn add(&self, tally: &mut Tally, number: &Value) {
        match (self.measure, &mut tally.value, number) {
            (Measure::Count, ..) => {}
            (_, _, Value::Null) => return,
            (_, _, Value::Str(_)) => return tally.not_numbers += 1,
            (Measure::Sum | Measure::Mean, Value::Int(sum), Value::Int(whole)) if sum.checked_add(*whole).is_some() => {
                *sum += whole;
            }
            (Measure::Sum | Measure::Mean, Value::Float(sum), Value::Float(float)) => *sum += float,
            _ => self.add_other(tally, number),
        }
        tally.numbers += 1;
    }

    fn add_other(&self, tally: &mut Tally, number: &Value) {
        let beats = |order| tally.value.is_null() || number.compare(&tally.value).is_ok_and(|it| it == Some(order));
        match self.measure {
            Measure::Min if beats(std::cmp::Ordering::Less) => tally.value = number.clone(),
            Measure::Max if beats(std::cmp::Ordering::Greater) => tally.value = number.clone(),
            Measure::Sum | Measure::Mean => {
                match tamis_expr::add(if tally.value.is_null() { &Value::Int(0) } else { &tally.value }, number) {
                    Ok(sum) => tally.value = sum,
                    Err(error) => tally.failure = Some(Box::new(error)),
                }
            }
            _ => {}
        }
    }

    fn numbers(&self, list: &Value, cx: &Context) -> Result<impl Iterator<Item = Result<Value>>> {
        Ok(items(list)?.0.map(|item| {
            cx.check_stop()?;
            Ok(number(&*literal(&item?, &self.field)?))
        }))
    }

    pub fn tally(&self, list: &Value, cx: &Context) -> Result<Tally> {
        let mut tally = Tally::default();
        if self.measure == Measure::Count {
            tally.numbers = list.length().map_or_else(|| items(list).map(|(_, length)| length), Ok)?;
            return Ok(tally);
        }
        let mut has_floats = false;
        for number in self.numbers(list, cx)? {
            let number = number?;
            has_floats |= number.type_of() == Type::Float;
            self.add(&mut tally, &number);
        }
        if !self.is_running() && tally.numbers > 0 {
            tally.value = self.variance(list, tally.numbers, has_floats, cx)?.into();
        }
        Ok(tally)
    }

    fn variance(&self, list: &Value, count: usize, has_floats: bool, cx: &Context) -> Result<f64> {
        let floats = || Ok::<_, Error>(self.numbers(list, cx)?.filter_map(|number| number.map(float).transpose()));
        // NumPy converts integers a buffer at a time, and sums each buffer on its own.
        let (mut numbers, buffer, mut sum) = (floats()?, if has_floats { count } else { 8192 }, 0.0);
        for start in (0..count).step_by(buffer) {
            sum += pairwise_sum(&mut numbers, buffer.min(count - start))?;
        }
        let mean = sum / count as f64;
        let mut squares = floats()?.map(|number| number.map(|number: f64| (number - mean) * (number - mean)));
        Ok(pairwise_sum(&mut squares, count)? / count as f64)
    }

    pub fn result(&self, tally: Tally) -> Result<Value> {
        Ok(match (self.measure, tally.failure, tally.value) {
            (_, Some(error), _) => return Err(*error),
            (Measure::Count, ..) => tally.numbers.into(),
            (Measure::Sum, _, Value::Null) => 0.into(),
            (Measure::Mean, _, Value::Float(sum)) => (sum / tally.numbers as f64).into(),
            (Measure::Mean, _, Value::Int(sum)) => divide(&sum.into(), tally.numbers)?.into(),
            (Measure::Mean, _, Value::BigInt(sum)) => divide(&sum, tally.numbers)?.into(),
            (Measure::Std, _, Value::Float(variance)) => variance.sqrt().into(),
            (_, _, value) => value,
        })
    }
}

fn float(number: Value) -> Option<f64> {
    match number {
        Value::Bool(flag) => Some(flag.into()),
        Value::BigInt(whole) => whole.to_f64(),
        other => other.as_f64(),
    }
}

/// Rounded once, as Python's `/` is.
fn divide(sum: &BigInt, count: usize) -> Result<f64> {
    const SHIFT: i32 = 128;
    let (scaled, count) = (sum << SHIFT, BigInt::from(count));
    // One more bit, set if anything remains, keeps an inexact quotient from passing for a tie.
    let quotient: BigInt = &scaled / &count * 2 + (&scaled % &count).signum();
    let mean = quotient.to_f64().map(|quotient| quotient * 2f64.powi(-SHIFT - 1));
    mean.filter(|mean| mean.is_finite()).ok_or_else(|| Error::row("OverflowError: the mean is too large for a float"))
}

/// The sum of the next `count` numbers in NumPy's order: by halves, down to blocks that are added in eight lanes.
fn pairwise_sum(numbers: &mut impl Iterator<Item = Result<f64>>, count: usize) -> Result<f64> {
    if count > 128 {
        let half = count / 16 * 8;
        return Ok(pairwise_sum(numbers, half)? + pairwise_sum(numbers, count - half)?);
    }
    let mut lanes = [0.0; 8];
    for (place, number) in numbers.take(count / 8 * 8).enumerate() {
        lanes[place % 8] += number?;
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    numbers.take(count % 8).try_fold(((a + b) + (c + d)) + ((e + f) + (g + h)), |sum, number| Ok(sum + number?))
}
