//! Arithmetic and bit operators, and what they mean for text and containers.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};
use tamis_core::{BigInt, Error, Map, Str, Type, Value};

use super::spelled;
use crate::format;
use crate::runtime::{Fault, Handled, Native, Runtime, is_foreign, only_if, raise};

/// Larger results are left to the interpreter, which can refuse them with a `MemoryError`.
const MAX_BITS: u64 = 1 << 16;
pub const MAX_LENGTH: usize = 1 << 24;

spelled!(Operator {
    Add = "+", Subtract = "-", Multiply = "*", Divide = "/", FloorDivide = "//", Modulo = "%", Power = "**",
    ShiftLeft = "<<", ShiftRight = ">>", And = "&", Or = "|", Xor = "^",
});

/// A boolean or an integer that fits a word.
#[inline]
pub fn small(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Bool(flag) => Some(i64::from(*flag)),
        _ => None,
    }
}

fn big(value: &Value) -> Option<Cow<'_, BigInt>> {
    if let Value::BigInt(number) = value { Some(Cow::Borrowed(number)) } else { Some(Cow::Owned(small(value)?.into())) }
}

/// Any number that is not lazy, as a float.
pub fn float(value: &Value) -> Native<f64> {
    match value {
        Value::Float(number) => Ok(*number),
        Value::BigInt(number) => match number.to_f64().filter(|it| it.is_finite()) {
            Some(number) => Ok(number),
            None => raise("OverflowError: int too large to convert to float"),
        },
        _ => Ok(small(value).handled()? as f64),
    }
}

pub fn is_number(value: &Value) -> bool {
    matches!(value.type_of(), Type::Bool | Type::Int | Type::Float)
}

impl Operator {
    #[inline]
    pub fn apply(self, runtime: &Runtime, a: &Value, b: &Value) -> Native {
        match self.native(a, b) {
            Err(Fault::Unhandled) => runtime.ask(&format!("a {} b", self.name()), &[a, b]),
            settled => settled,
        }
    }

    #[inline]
    pub fn native(self, a: &Value, b: &Value) -> Native {
        if let (Value::Int(a), Value::Int(b)) = (a, b)
            && let Some(result) = self.on_words(*a, *b)
        {
            return Ok(result);
        }
        self.on_any(a, b)
    }

    pub fn refusal(self, a: &Value, b: &Value) -> Error {
        let (name, a, b) = (self.name(), a.type_name(), b.type_name());
        Error::row(format!("TypeError: unsupported operand type(s) for {name}: '{a}' and '{b}'"))
    }

    #[inline]
    fn on_words(self, a: i64, b: i64) -> Option<Value> {
        use Operator::*;
        let is_exact = |number: i64| number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
        Some(Value::Int(match self {
            Add => a.checked_add(b)?,
            Subtract => a.checked_sub(b)?,
            Multiply => a.checked_mul(b)?,
            Divide if b != 0 && is_exact(a) && is_exact(b) => return Some(Value::Float(a as f64 / b as f64)),
            FloorDivide if b > 0 => a.div_euclid(b),
            Modulo if b > 0 => a.rem_euclid(b),
            Power => a.checked_pow(b.try_into().ok()?)?,
            ShiftRight if (0..64).contains(&b) => a >> b,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            _ => return None,
        }))
    }

    fn on_any(self, a: &Value, b: &Value) -> Native {
        only_if(!is_foreign(a) && !is_foreign(b))?;
        if let Some(text) = a.as_text() {
            match (self, b.as_text()) {
                (Operator::Modulo, _) => return format::percent(&text, b),
                (Operator::Add, Some(more)) => {
                    let mut joined = Str::with_capacity(text.len() + more.len());
                    joined.extend([text, more]);
                    return Ok(joined.into());
                }
                _ => {}
            }
        }
        let (a, b) = (&*a.parsed(), &*b.parsed());
        if !is_number(a) || !is_number(b) {
            return self.on_containers(a, b);
        }
        match (a, b) {
            (Value::Float(_), _) | (_, Value::Float(_)) => self.on_floats(a, b),
            (Value::Bool(a), Value::Bool(b)) if matches!(self, Operator::And | Operator::Or | Operator::Xor) => {
                Ok(self.on_words((*a).into(), (*b).into()).handled()?.is_truthy().into())
            }
            _ => match small(a).zip(small(b)).and_then(|(a, b)| self.on_words(a, b)) {
                Some(result) => Ok(result),
                None if self == Operator::Power && small(b).is_some_and(i64::is_negative) => self.on_floats(a, b),
                None => self.on_integers(&*big(a).handled()?, &*big(b).handled()?),
            },
        }
    }

    fn on_integers(self, a: &BigInt, b: &BigInt) -> Native {
        use Operator::*;
        let count = || b.to_u32().filter(|&count| u64::from(count) <= MAX_BITS).handled();
        Ok(Value::from(match self {
            Divide | FloorDivide | Modulo if b.is_zero() => return raise("ZeroDivisionError: division by zero"),
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            FloorDivide => a.div_floor(b),
            Modulo => a.mod_floor(b),
            Power if a.bits() * u64::from(count()?) <= MAX_BITS => a.pow(count()?),
            ShiftLeft => a << count()?,
            ShiftRight => a >> count()?,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Divide | Power => return Err(Fault::Unhandled),
        }))
    }

    fn on_floats(self, left: &Value, right: &Value) -> Native {
        use Operator::*;
        if matches!(self, ShiftLeft | ShiftRight | And | Or | Xor) {
            return Err(self.refusal(left, right).into());
        }
        let (a, b) = (float(left)?, float(right)?);
        Ok(Value::Float(match self {
            Divide | FloorDivide | Modulo if b == 0.0 => return raise("ZeroDivisionError: division by zero"),
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            FloorDivide => floor_divide(a, b).0,
            Modulo => floor_divide(a, b).1,
            // What is not finite is an exception or a complex number in Python.
            _ => Some(a.powf(b)).filter(|power| power.is_finite()).handled()?,
        }))
    }

    fn on_containers(self, a: &Value, b: &Value) -> Native {
        use Operator::*;
        use Value::{List, Set, Tuple};
        let within = |set: &Map, other: &Map, wanted: bool| {
            set.keys().filter(|member| other.contains_key(*member) == wanted).cloned().collect::<Vec<_>>()
        };
        Ok(match (self, a, b) {
            (Add, List(a), List(b)) => [&a[..], b].concat().into(),
            (Add, Tuple(a), Tuple(b)) => Value::tuple([&a[..], b].concat()),
            (Add, Value::Bytes(a), Value::Bytes(b)) => Bytes::from([&a[..], b].concat()).into(),
            (Modulo, Value::Bytes(_), _) => return Err(Fault::Unhandled),
            (Multiply, items @ (List(_) | Tuple(_) | Value::Str(_) | Value::Bytes(_)), times)
            | (Multiply, times, items @ (List(_) | Tuple(_) | Value::Str(_) | Value::Bytes(_)))
                if matches!(times.type_of(), Type::Int | Type::Bool) =>
            {
                repeat(items, small(times).handled()?.max(0) as usize)?
            }
            (Or, Value::Map(a), Value::Map(b)) => a.iter().chain(&**b).cloned().collect::<Map>().into(),
            (Or, Set(a), Set(b)) => Set(Arc::new(a.iter().chain(&**b).cloned().collect())),
            // Of two equal members, such as 1 and 1.0, Python keeps that of the smaller set.
            (And, Set(a), Set(b)) => {
                Value::set(if b.len() > a.len() { within(a, b, true) } else { within(b, a, true) })
            }
            (Subtract, Set(a), Set(b)) => Value::set(within(a, b, false)),
            (Xor, Set(a), Set(b)) => Value::set([within(a, b, false), within(b, a, false)].concat()),
            _ => return Err(self.refusal(a, b).into()),
        })
    }
}

/// The quotient and the remainder, which has the sign of `b`.
fn floor_divide(a: f64, b: f64) -> (f64, f64) {
    let (mut remainder, mut quotient) = (a % b, (a - a % b) / b);
    if remainder == 0.0 {
        remainder = 0f64.copysign(b);
    } else if (b < 0.0) != (remainder < 0.0) {
        (remainder, quotient) = (remainder + b, quotient - 1.0);
    }
    let floor = quotient.floor();
    let whole = if quotient - floor > 0.5 { floor + 1.0 } else { floor };
    (if quotient == 0.0 { 0f64.copysign(a / b) } else { whole }, remainder)
}

fn repeat(items: &Value, times: usize) -> Native {
    only_if(items.length().handled()?.max(1).saturating_mul(times) <= MAX_LENGTH)?;
    let repeated = |items: &[Value]| items.iter().cycle().take(items.len() * times).cloned().collect::<Vec<_>>();
    Ok(match items {
        Value::Str(text) => text.repeat(times).into(),
        Value::Bytes(bytes) => Bytes::from(bytes.repeat(times)).into(),
        Value::Tuple(items) => Value::tuple(repeated(items)),
        list => repeated(list.items()).into(),
    })
}

#[derive(Clone, Copy, Debug)]
pub enum Sign {
    Plus,
    Minus,
    Invert,
}

impl Sign {
    pub fn apply(self, runtime: &Runtime, value: &Value) -> Native {
        let (symbol, value) = (["+", "-", "~"][self as usize], &*value.parsed());
        match (self, value) {
            _ if is_foreign(value) => runtime.ask(&format!("{symbol}a"), &[value]),
            (Sign::Plus, Value::Float(number)) => Ok(Value::Float(*number)),
            (Sign::Minus, Value::Float(number)) => Ok(Value::Float(-number)),
            (_, Value::Bool(_) | Value::Int(_) | Value::BigInt(_)) => match self {
                Sign::Plus => Operator::Add.native(&Value::Int(0), value),
                Sign::Minus => Operator::Subtract.native(&Value::Int(0), value),
                Sign::Invert => Operator::Subtract.native(&Value::Int(-1), value),
            },
            _ => raise(format_args!("TypeError: bad operand type for unary {symbol}: '{}'", value.type_name())),
        }
    }
}
