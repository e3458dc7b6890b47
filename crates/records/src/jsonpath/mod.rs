//! JSONPath in the dialect of Python's `jsonpath2`, which is not that of RFC 9535.

mod find;
mod parse;

use std::cmp::Ordering;

use tamis_core::{Str, Value};

pub struct JsonPath(Query);

struct Query {
    /// Whether it starts at `$`, not at `@`.
    from_root: bool,
    steps: Vec<Step>,
}

struct Step {
    /// Whether it also applies at every depth below: `..`.
    descends: bool,
    selectors: Vec<Selector>,
}

enum Selector {
    /// A key or an index: one that is written, or each that a path finds.
    Child(Operand),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    Every,
    /// The value itself, if it passes.
    Where(Condition),
    Call(Str, Vec<Operand>),
}

enum Operand {
    Constant(Value),
    Query(Query),
}

enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// A path finds something, or a constant is truthy.
    Holds(Operand),
    Compare(Operand, Comparison, Operand),
}

#[derive(Clone, Copy)]
enum Comparison {
    Equal(bool),
    Order(fn(Ordering) -> bool),
}

#[cfg(test)]
mod tests {
    use tamis_core::ErrorKind;

    use super::JsonPath;

    const PIECES: &str = r#"$ @ . .. [ ] [?( )] ( ) * , : - 0 1 -1 1.5 9223372036854775807 -9223372036854775808 a é "a" " \
        = != < >= and or not true null {"a":1} [1] .a [0] [*] [::-1] .length() .keys() .substring( .charAt("#;

    #[test]
    fn any_pattern_is_refused_or_finds_the_same_in_lazy_and_plain_values() {
        let lazy = tamis_json::parse(br#"{"a": [1, "xy", {"a": null, "b": [[], 2.5]}], "c": "text"}"#).unwrap();
        let (pieces, mut random) = (Vec::from_iter(PIECES.split(' ')), fastrand::Rng::with_seed(7));
        let (plain, mut found) = (lazy.resolved(), 0);
        for _ in 0..200_000 {
            let tail: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            match JsonPath::parse(&format!("${tail}")) {
                Ok(path) => {
                    assert_eq!(path.finds_in(&lazy), path.finds_in(&plain), "${tail}");
                    found += usize::from(!tail.is_empty() && path.finds_in(&lazy));
                }
                Err(error) => assert_eq!(error.kind, ErrorKind::Usage, "${tail}"),
            }
        }
        assert!(found > 1000);
    }

    #[test]
    fn deep_patterns_are_refused() {
        for (start, part) in [("$[?(", "("), ("$[?(", "not "), ("$", "[@"), ("$", ".charAt(@"), ("$[?(", "[")] {
            assert!(JsonPath::parse(&format!("{start}{}", part.repeat(100_000))).is_err());
        }
    }
}
