//! Equality, order, hashing and membership, as Python has them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_traits::{FromPrimitive, ToPrimitive};

use super::{BigInt, Key, Map, Value};
use crate::{Error, Result};

/// Exact, where converting either side would round. `None` outside numbers, and `Some(None)` for NaN.
fn compare_numbers(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    use Value::*;
    let with_float = |whole: &num_bigint::BigInt, float: f64| match num_bigint::BigInt::from_f64(float) {
        Some(floor) => Some(whole.cmp(&floor).then(0.0.partial_cmp(&float.fract())?)),
        None => 0.0.partial_cmp(&float),
    };
    Some(match (a, b) {
        (Int(a), Int(b)) => Some(a.cmp(b)),
        (Float(a), Float(b)) => a.partial_cmp(b),
        (Bool(a), _) => return compare_numbers(&Int(i64::from(*a)), b),
        (Int(a), Float(b)) if a.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => (*a as f64).partial_cmp(b),
        (Int(a), Float(b)) => with_float(&(*a).into(), *b),
        (BigInt(a), Float(b)) => with_float(a, *b),
        (BigInt(a), BigInt(b)) => Some(a.cmp(b)),
        (BigInt(a), Int(b)) => Some((**a).cmp(&(*b).into())),
        (Int(_) | Float(_) | BigInt(_), Bool(_)) | (Float(_), Int(_) | BigInt(_)) | (Int(_), BigInt(_)) => {
            compare_numbers(b, a)?.map(Ordering::reverse)
        }
        _ => return None,
    })
}

fn is_subset(a: &Map, b: &Map) -> bool {
    a.keys().all(|member| b.contains_key(member))
}

impl PartialEq for Value {
    /// Python's `==`: `1 == 1.0 == True`, and objects are equal in any order of keys.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Str(a), Value::Str(b)) => a == b,
            _ => self.equals(other),
        }
    }
}

impl Hash for Value {
    /// Values that [`Value::matches`] have equal hashes.
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Some(text) = self.as_text() {
            return text.hash(state);
        }
        match &*self.parsed() {
            Value::Bool(flag) => i64::from(*flag).hash(state),
            Value::Int(number) => number.hash(state),
            // `as` saturates, so every equal pair of an integer and a float ends at the same `i64`.
            Value::Float(number) if number.fract() == 0.0 && number.abs() <= i64::MAX as f64 => {
                (*number as i64).hash(state);
            }
            Value::Float(number) if !number.is_nan() => number.to_bits().hash(state),
            Value::BigInt(number) => {
                match number.to_f64().filter(|&it| BigInt::from_f64(it).as_ref() == Some(number)) {
                    Some(equal) => Value::Float(equal).hash(state),
                    None => number.hash(state),
                }
            }
            Value::Bytes(bytes) => bytes.hash(state),
            Value::List(items) | Value::Tuple(items) => items.hash(state),
            Value::Map(map) | Value::Set(map) => {
                let entry = |(key, value): &(Value, Value)| key.hashed().wrapping_mul(value.hashed() | 1);
                map.iter().map(entry).fold(0, u64::wrapping_add).hash(state);
            }
            Value::Object(object) => object.hashed().hash(state),
            _ => {}
        }
    }
}

impl Value {
    fn equals(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (Object(object), value) | (value, Object(object)) => self.is(other) || object.equals(value),
            (Lazy(_), value) | (value, Lazy(_)) => match (self.as_text(), other.as_text()) {
                (None, None) => !value.is_null() && self.parsed() == other.parsed(),
                (a, b) => a == b,
            },
            (Null, Null) => true,
            (Bytes(a), Bytes(b)) => a == b,
            (List(a), List(b)) | (Tuple(a), Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.matches(b))
            }
            (Map(a), Map(b)) | (Set(a), Set(b)) => {
                a.len() == b.len() && a.iter().all(|(key, value)| b.get(key).is_some_and(|it| it.matches(value)))
            }
            (Media(_), Media(_)) => self.is(other),
            _ => compare_numbers(self, other) == Some(Some(Ordering::Equal)),
        }
    }

    /// Equality as containers test it, where NaN is itself.
    #[inline]
    pub fn matches(&self, other: &Self) -> bool {
        let is_nan = |value: &Value| value.as_f64().is_some_and(f64::is_nan);
        self == other || is_nan(self) && is_nan(other)
    }

    /// Whether both are one container or object, not just equal.
    pub fn is(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (List(a), List(b)) | (Tuple(a), Tuple(b)) => Arc::ptr_eq(a, b),
            (Map(a), Map(b)) | (Set(a), Set(b)) => Arc::ptr_eq(a, b),
            (Media(a), Media(b)) => Arc::ptr_eq(a, b),
            (Object(a), Object(b)) => Arc::ptr_eq(a, b),
            (Lazy(a), Lazy(b)) => Arc::ptr_eq(&a.store, &b.store) && a.place == b.place,
            _ => false,
        }
    }

    /// Python's `<` and its kin. `None` where all of them are false, as with NaN; an error for unlike types.
    pub fn compare(&self, other: &Self) -> Result<Option<Ordering>> {
        use Value::*;
        if let Some(order) = compare_numbers(self, other) {
            return Ok(order);
        }
        if let (Some(a), Some(b)) = (self.as_text(), other.as_text()) {
            return Ok(Some(a.cmp(&b)));
        }
        let unlike = || {
            let (a, b) = (self.type_name(), other.type_name());
            Err(Error::row(format!("TypeError: '{a}' and '{b}' cannot be put in order")))
        };
        match (self, other) {
            (Lazy(_), _) | (_, Lazy(_)) => self.parsed().compare(&other.parsed()),
            (Bytes(a), Bytes(b)) => Ok(Some(a.cmp(b))),
            (List(a), List(b)) | (Tuple(a), Tuple(b)) => match a.iter().zip(&**b).find(|(a, b)| !a.matches(b)) {
                Some((a, b)) => a.compare(b),
                None => Ok(Some(a.len().cmp(&b.len()))),
            },
            (Set(a), Set(b)) => Ok((is_subset(a, b) || is_subset(b, a)).then(|| a.len().cmp(&b.len()))),
            (Object(object), _) => object.compare(other).unwrap_or_else(unlike),
            (_, Object(object)) => Ok(object.compare(self).unwrap_or_else(unlike)?.map(Ordering::reverse)),
            _ => unlike(),
        }
    }

    /// Python's `member in self`, except that a list or an object may be looked for in a set.
    pub fn contains(&self, member: &Value) -> Result<bool> {
        match (self, self.as_text()) {
            (_, Some(text)) => member.as_text().map(|part| text.contains(&*part)).ok_or_else(|| {
                let name = member.type_name();
                Error::row(format!("TypeError: 'in <string>' requires string as left operand, not {name}"))
            }),
            (Value::List(items) | Value::Tuple(items), _) => Ok(items.iter().any(|item| item.matches(member))),
            (Value::Map(map) | Value::Set(map), _) => Ok(map.contains_key(member)),
            (Value::Object(object), _) => object.contains(member),
            (Value::Lazy(_), _) => match member.as_text().filter(|_| self.type_of() == super::Type::Map) {
                Some(key) => Ok(self.field(&key).is_some()),
                None => self.parsed().contains(member),
            },
            _ => Err(Error::row(format!("TypeError: argument of type '{}' is not iterable", self.type_name()))),
        }
    }

    /// The entry for `key` in an object or a look-up table.
    pub fn look_up(&self, key: &Value) -> Result<Option<Value>> {
        match &*self.parsed() {
            Value::Map(map) => Ok(map.get(key).cloned()),
            Value::Object(object) => object.look_up(key),
            other => Err(Error::row(format!("TypeError: '{}' is not a dict", other.type_name()))),
        }
    }
}
