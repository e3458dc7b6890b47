//! A lazy value answers as the value that it stands for.

use std::borrow::Cow;

use tamis_core::Value;
use tamis_json::{parse, raw};

use crate::shown;
use crate::texts::{Texts, rounds};

fn assert_alike(lazy: &Value, plain: &Value) {
    let answers = |it: &Value| (it.type_of(), it.length(), it.is_truthy(), it.as_text().map(String::from));
    assert_eq!(answers(lazy), answers(plain), "{plain}");
    if let Some(text) = raw(lazy) {
        assert_eq!((text, shown(parse(text))), (text.trim_ascii(), shown(Ok(plain.clone()))));
    }
    for key in ["", "a", "a\": \"", "k1", "a_long_key_", "\\u0061"] {
        assert_eq!(lazy.field(key).is_some(), plain.field(key).is_some(), "{key} in {plain}");
    }
    for (key, value) in plain.as_map().into_iter().flatten() {
        assert_alike(&lazy.field(key.as_str().unwrap()).unwrap(), value);
    }
    if let Value::List(items) = plain {
        let elements: Vec<_> = lazy.elements().unwrap().map(Result::unwrap).collect();
        assert_eq!(elements.len(), items.len());
        elements.iter().zip(&**items).for_each(|(lazy, plain)| assert_alike(lazy, plain));
    }
}

#[test]
fn answers_equal_those_of_the_parsed_value() {
    let mut texts = Texts::on_any_lines(5);
    for _ in 0..rounds(1000) {
        let value = parse(texts.valid().as_bytes()).unwrap();
        assert_alike(&value, &value.resolved());
    }
}

#[test]
fn every_key_of_a_wide_object_is_found_with_its_last_value() {
    let fields: Vec<_> = (0..100_000).map(|number| format!("\"k{}\": {number}", number % 99_000)).collect();
    let object = parse(format!("{{{}}}", fields.join(", ")).as_bytes()).unwrap();
    for key in (0..99_000).rev() {
        assert_eq!(*object.field(&format!("k{key}")).unwrap(), Value::Int(if key < 1000 { key + 99_000 } else { key }));
    }
    assert_eq!((object.field("k99000"), object.length()), (None, Some(99_000)));
}

#[test]
fn text_without_escapes_is_borrowed_from_the_input() {
    let record = parse(br#"{"text": "long enough to stay where it was read" , "list": [ 1.50 ]}"#).unwrap();
    assert!(matches!(
        record.field("text").unwrap().as_text(),
        Some(Cow::Borrowed("long enough to stay where it was read"))
    ));
    assert_eq!(raw(&record.field("list").unwrap()), Some(&b"[ 1.50 ]"[..]));
    assert_eq!(raw(&record.resolved()), None);
}
