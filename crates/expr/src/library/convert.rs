//! `int`, `float` and `round`.

use num_traits::FromPrimitive;
use tamis_core::{BigInt, Type, Value};

use super::arithmetic::{self, is_number, small};
use crate::runtime::{Fault, Handled, Native, is_foreign, only_if, raise};
use crate::text::{numeral, parse_float};

/// Python may refuse to read or write longer integers.
pub const MAX_DIGITS: usize = 4000;

pub fn parse_int(text: &str, radix: u32) -> Option<Value> {
    let numeral = numeral(text, radix)?;
    if let Ok(number) = i64::from_str_radix(&numeral, radix) {
        return Some(Value::Int(number));
    }
    let digits = numeral.strip_prefix(['+', '-']).unwrap_or(&numeral);
    let is_valid = digits.chars().all(|digit| digit.is_digit(radix));
    is_valid.then(|| BigInt::parse_bytes(numeral.as_bytes(), radix))?.map(Into::into)
}

fn truncate(number: f64) -> Native {
    if number.abs() < i64::MAX as f64 {
        return Ok(Value::Int(number as i64));
    }
    match BigInt::from_f64(number) {
        Some(whole) => Ok(whole.into()),
        None if number.is_nan() => raise("ValueError: cannot convert float NaN to integer"),
        None => raise("OverflowError: cannot convert float infinity to integer"),
    }
}

fn refuse(function: &str, value: &Value) -> Native {
    only_if(!is_foreign(value) && value.type_of() != Type::Bytes)?;
    raise(format_args!(
        "TypeError: {function}() argument must be a string or a real number, not '{}'",
        value.type_name()
    ))
}

pub fn int(value: &Value) -> Native {
    if let Some(text) = value.as_text() {
        only_if(text.len() <= MAX_DIGITS)?;
        let invalid = || raise(format_args!("ValueError: invalid literal for int() with base 10: {}", value.brief()));
        return parse_int(&text, 10).map_or_else(invalid, Ok);
    }
    match value.parsed().into_owned() {
        Value::Float(number) => truncate(number),
        Value::Bool(flag) => Ok(Value::Int(flag.into())),
        whole @ (Value::Int(_) | Value::BigInt(_)) => Ok(whole),
        _ => refuse("int", value),
    }
}

/// What does not parse may still have a prefix such as `0x`, so it is left to the interpreter.
pub fn int_in_base(value: &Value, base: &Value) -> Native {
    let radix = small(base).filter(|radix| (2..=36).contains(radix)).handled()?;
    parse_int(&value.as_text().filter(|text| text.len() <= MAX_DIGITS).handled()?, radix as u32).handled()
}

pub fn float(value: &Value) -> Native {
    match value.as_text().map(|text| parse_float(&text)) {
        Some(Some(number)) => Ok(number.into()),
        Some(None) => raise(format_args!("ValueError: could not convert string to float: {}", value.brief())),
        None if is_number(value) => arithmetic::float(&value.parsed()).map(Value::Float),
        None => refuse("float", value),
    }
}

pub fn round(value: &Value, digits: &Value) -> Native {
    match (&*value.parsed(), digits) {
        (Value::Float(number), Value::Null) => truncate(number.round_ties_even()),
        // Printing rounds the exact value, half to even, and so does Python.
        (Value::Float(number), Value::Int(digits @ 0..=30)) => {
            format!("{number:.*}", *digits as usize).parse().map(Value::Float).ok().handled()
        }
        (Value::Bool(_) | Value::Int(_) | Value::BigInt(_), Value::Null | Value::Int(0..)) => int(value),
        _ if is_number(value) || is_foreign(value) => Err(Fault::Unhandled),
        _ => raise(format_args!("TypeError: type {} doesn't define __round__ method", value.type_name())),
    }
}
