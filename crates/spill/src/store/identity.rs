//! Bytes that are the same for two values just when Python finds the values equal.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use num_traits::FromPrimitive;
use parking_lot::Mutex;
use tamis_core::{BigInt, Map, Value};

use super::{put_bytes, put_number, take_bytes, text};

#[inline]
pub fn hash(bytes: &[u8]) -> u64 {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = STATE.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

/// Numbers the values that only they themselves can compare.
#[derive(Default)]
pub struct Identities {
    objects: Mutex<Map>,
    /// By address, and kept so that it is not used again.
    media: Mutex<HashMap<usize, Value>>,
    is_rough: bool,
}

impl Identities {
    /// Takes all such values for equal, so that the bytes are the same in every process.
    pub fn rough() -> Self {
        Self { is_rough: true, ..Self::default() }
    }

    #[inline]
    pub fn write(&self, value: &Value, out: &mut Vec<u8>) {
        match value.as_text() {
            Some(text) => {
                out.push(b's');
                put_bytes(out, text.as_bytes());
            }
            None => self.write_other(&value.parsed(), out),
        }
    }

    /// The text that `identity` was written for.
    pub fn text(identity: &[u8]) -> &str {
        text(take_bytes(&mut &identity[1..]))
    }

    fn write_other(&self, value: &Value, out: &mut Vec<u8>) {
        let mut number = |tag, number| {
            out.push(tag);
            put_number(out, number);
        };
        match value {
            Value::Null => number(b'n', 0),
            Value::Bool(flag) => number(b'i', u64::from(*flag)),
            Value::Int(whole) => number(b'i', *whole as u64),
            Value::Float(float) if float.is_nan() => number(b'f', 0),
            Value::Float(float) if float.fract() != 0.0 => number(b'f', float.to_bits()),
            Value::Float(float) if float.abs() < 1e18 => number(b'i', *float as i64 as u64),
            Value::Float(float) => self.write_other(&BigInt::from_f64(*float).into(), out),
            Value::BigInt(whole) => {
                out.push(b'I');
                put_bytes(out, &whole.to_signed_bytes_le());
            }
            Value::Bytes(bytes) => {
                out.push(b'b');
                put_bytes(out, bytes);
            }
            Value::List(items) | Value::Tuple(items) => {
                number(if matches!(value, Value::List(_)) { b'[' } else { b'(' }, items.len() as u64);
                items.iter().for_each(|item| self.write(item, out));
            }
            Value::Map(map) | Value::Set(map) => {
                number(if matches!(value, Value::Map(_)) { b'{' } else { b'<' }, map.len() as u64);
                let start = out.len();
                let entry = |(key, item): &(Value, Value)| {
                    let from = out.len();
                    self.write(key, out);
                    self.write(item, out);
                    from..out.len()
                };
                let mut entries: Vec<_> = map.iter().map(entry).collect();
                entries.sort_unstable_by(|a, b| out[a.clone()].cmp(&out[b.clone()]));
                let unsorted = start..out.len();
                entries.into_iter().for_each(|entry| out.extend_from_within(entry));
                out.drain(unsorted);
            }
            Value::Media(_) | Value::Object(_) if self.is_rough => number(b'o', 0),
            Value::Media(media) => {
                let address = Arc::as_ptr(media).addr();
                self.media.lock().insert(address, value.clone());
                number(b'm', address as u64);
            }
            Value::Object(_) => {
                let mut objects = self.objects.lock();
                let place = objects.place_of(value).unwrap_or_else(|| {
                    objects.push(value.clone(), Value::Null);
                    objects.len() - 1
                });
                number(b'o', place as u64);
            }
            Value::Str(_) | Value::Lazy(_) => self.write(value, out),
        }
    }
}
