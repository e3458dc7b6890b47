//! Values that JSON has no form of its own for, and the writer's limits.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use tamis_core::{ErrorKind, Lazy, LazyStore, Map, Object, Result, Type, Value, Values};
use tamis_json::{MAX_DEPTH, MAX_WRITTEN_DEPTH, NonFinite, Style, parse, to_string, write, write_to};

use crate::shown;

#[derive(Debug)]
struct Thing(Option<Value>);

impl Object for Thing {
    fn type_name(&self) -> Cow<'static, str> {
        "thing".into()
    }

    fn contents(&self) -> Option<Result<Value>> {
        self.0.clone().map(Ok)
    }
}

#[test]
fn other_types_take_the_nearest_form() {
    let value = Value::from(vec![
        Value::tuple(vec![1.into(), f64::NAN.into()]),
        Value::set(["a".into()]),
        Value::Bytes(Arc::new(b"abc"[..].into())),
        Value::object(Thing(None)),
        Value::object(Thing(Some(2.into()))),
    ]);
    assert_eq!(to_string(&value, &Style::PYTHON).unwrap(), r#"[[1, NaN], ["a"], "", "<thing>", 2]"#);
    assert_eq!(to_string(&value, &Style::COMPACT).unwrap(), r#"[[1,null],["a"],"YWJj","<thing>",2]"#);
}

fn keyed(keys: Vec<Value>) -> Value {
    keys.into_iter().map(|key| (key, Value::Int(0))).collect::<Map>().into()
}

#[test]
fn keys_become_text_as_in_python() {
    let map = keyed(vec![2.into(), 1e22.into(), true.into(), Value::Null, f64::INFINITY.into()]);
    assert_eq!(shown(Ok(map)), r#"{"2": 0, "1e+22": 0, "true": 0, "null": 0, "Infinity": 0}"#);
    let refusal = "! TypeError: keys must be str, int, float, bool or None, not tuple";
    assert_eq!(shown(Ok(keyed(vec![Value::tuple(vec![])]))), refusal);
}

#[test]
fn keys_are_sorted_before_they_become_text() {
    let sorted = |keys| to_string(&keyed(keys), &Style { sort_keys: true, ..Style::COMPACT });
    assert_eq!(sorted(vec![10.into(), 9.5.into()]).unwrap(), r#"{"9.5":0,"10":0}"#);
    assert!(sorted(vec![1.into(), "a".into()]).unwrap_err().message.starts_with("TypeError"));
    assert!(sorted(vec![1.into(), f64::NAN.into()]).unwrap_err().message.starts_with("ValueError"));
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let (mut out, strict) = (b"kept".to_vec(), Style { non_finite: NonFinite::Refused, ..Style::PYTHON });
    let error = write(&mut out, &parse(b"[1, 1e999]").unwrap(), &strict).unwrap_err();
    assert_eq!((&out[..], &*error.message), (&b"kept"[..], "ValueError: JSON has no form for inf"));
}

#[test]
fn nesting_is_limited_lazy_or_not() {
    let lazy = parse(format!("{}{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH)).as_bytes()).unwrap();
    for inner in [lazy.resolved().into_owned(), lazy] {
        let deepest = (MAX_DEPTH..MAX_WRITTEN_DEPTH).fold(inner, |value, _| vec![value].into());
        assert_eq!(shown(Ok(deepest.clone())).len(), 2 * MAX_WRITTEN_DEPTH);
        assert_eq!(shown(Ok(vec![deepest].into())), "! the value is nested more than 512 levels deep");
    }
}

/// A list of as many sevens as its place says, which is too long to hold.
#[derive(Debug)]
struct Sevens;

impl LazyStore for Sevens {
    fn value(&self, _: &Lazy) -> Value {
        panic!("the list was loaded")
    }

    fn type_of(&self, _: u64) -> Type {
        Type::List
    }

    fn size(&self, _: u64) -> usize {
        0
    }

    fn elements(&self, lazy: &Lazy) -> Values {
        Box::new((0..lazy.place).map(|_| Ok(7.into())))
    }
}

struct Pieces(Vec<Vec<u8>>);

impl io::Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_long_list_is_streamed() {
    let group = Map::from([("values", Value::Lazy(Lazy { store: Arc::new(Sevens), place: 500_000 }))]).into();
    let mut pieces = Pieces(Vec::new());
    write_to(&mut pieces, &group, &Style::PYTHON).unwrap();
    assert!(pieces.0.iter().all(|piece| piece.len() < 100_000));
    assert!(pieces.0.concat() == format!("{{\"values\": [7{}]}}", ", 7".repeat(499_999)).as_bytes());
    assert_eq!(write_to(&mut &mut [0; 10][..], &group, &Style::PYTHON).unwrap_err().kind, ErrorKind::Run);
}
