//! The lazy reader accepts exactly the lines that a full parse does, and gives the same values.

use std::sync::Arc;

use tamis_core::{Map, Value};
use tamis_io::json::{self, Text};

const LINE: &str =
    r#"{"a": [1, -2.5e3, 123456789012345678901234], "b\n": {"c": "é\ud83d\ude00\"", "d": null}, "e": true}"#;

/// Numbers compare by value, since `-2.5e3` is written back as `-2500.0`.
fn same(a: &serde_json::Value, b: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Null, Number, Object};
    match (a, b) {
        (Number(a), Number(b)) => a.as_f64() == b.as_f64(),
        (Number(a), Null) => a.as_f64().is_none(),
        (Array(a), Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Object(a), Object(b)) => a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b)),
        _ => a == b,
    }
}

#[test]
fn mutated_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..100_000 {
        let mut line = LINE.as_bytes().to_vec();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..line.len());
            line.splice(at..at + random.usize(..2), random.choice(*b"\"\\{}[]:,u0dDe.- \xff\x00"));
        }
        let full = serde_json::from_slice::<serde_json::Value>(&line);
        let lazy = json::record(&Arc::new(Text(line.clone())), 0..line.len());
        assert_eq!(full.is_ok(), lazy.is_ok(), "{}", line.escape_ascii());
        if let (Ok(full), Ok(Value::Map(fields))) = (full, lazy) {
            let parsed: Map = fields.iter().map(|(key, value)| (key.clone(), value.parsed().into_owned())).collect();
            for value in [Value::Map(fields), parsed.into()] {
                assert!(
                    same(&full, &serde_json::from_str(&json::to_string(&value)).unwrap()),
                    "{}",
                    line.escape_ascii()
                );
            }
            accepted += 1;
        }
    }
    assert!(accepted > 10_000);
}
