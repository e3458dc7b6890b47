//! Whatever is typed, parsing and evaluating it ends in a value or an error.

use fastrand::Rng;
use tamis_core::{ErrorKind, Map, Value};
use tamis_expr::Expression;

use crate::Names;
use crate::agreement::Grammar;

fn refusal(source: &str) -> String {
    let error = Expression::parse(source).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Usage);
    error.message
}

#[test]
fn a_mistake_has_its_place() {
    assert!(refusal("Select('中', 'b' 1)").starts_with("column 17: "));
    assert!(refusal("Chain(\n  a,\n  b c)").starts_with("line 3, column 5 "));
    for source in ["", "a) + (b", "f(", "x = 1", "'open"] {
        assert!(refusal(source).contains("not a Python expression"), "{source}");
    }
}

#[test]
fn lines_may_break_anywhere() {
    let source = "  1 + # one\n      2 if True\nelse 4\n";
    assert_eq!(Names::default().evaluate(source).unwrap(), Value::Int(3));
}

#[test]
fn depth_and_length_are_limited() {
    for (before, after) in [("-", ""), ("[", "]"), ("", "+1"), ("", ".a"), ("", "()"), ("lambda:", ""), ("f'{", "}'")] {
        let nested = |count| format!("{}x{}", before.repeat(count), after.repeat(count));
        assert!(
            refusal(&nested(99_999 / (before.len() + after.len()))).contains("nests more than 200"),
            "{before}{after}"
        );
        let names = Names { values: vec![("x", Value::Int(1))], python: None };
        assert!(names.evaluate(&nested(99)).err().is_none_or(|error| error.kind == ErrorKind::Row));
    }
    assert!(refusal(&"1".repeat(100_001)).contains("longer than 100000 bytes"));
}

#[test]
fn endless_recursion_is_an_exception() {
    for source in ["(lambda f: f(f))(lambda f: f(f))", "(lambda f: f(f))(lambda f: [*map(f, [f])])"] {
        assert!(Names::default().evaluate(source).unwrap_err().message.starts_with("RecursionError"));
    }
}

#[test]
fn damaged_expressions_never_panic() {
    let (grammar, mut rng, mut evaluated) = (Grammar::new(), Rng::with_seed(2), 0);
    let letters: Vec<char> = "()[]{}:,.'\"\\*=!%#_ \n\0fbx01中".chars().collect();
    for _ in 0..30_000 {
        let mut source: Vec<char> =
            format!("lambda r, x=3, y='b': {}", grammar.write('A', 3, &mut rng)).chars().collect();
        for _ in 0..rng.usize(1..3) {
            let place = rng.usize(14..source.len());
            match rng.u8(..3) {
                0 => drop(source.remove(place)),
                1 => source.insert(place, *rng.choice(&letters).unwrap()),
                _ => source[place] = *rng.choice(&letters).unwrap(),
            }
        }
        let Ok(expression) = Expression::parse(&String::from_iter(source)) else { continue };
        expression.shared_names();
        if let Ok(Value::Object(function)) = expression.evaluate(&Names::default()) {
            evaluated += usize::from(function.call(&mut [Map::from([("n", 2.into())]).into()], &[]).is_ok());
        }
    }
    assert!(evaluated > 500, "{evaluated}");
}

#[test]
fn damaged_templates_never_panic() {
    let (mut rng, mut formatted) = (Rng::with_seed(3), 0);
    let letters: Vec<char> = "{{{}}}[]:!.,<^+0129sdfr%()中".chars().collect();
    for _ in 0..50_000 {
        let template: String = (0..rng.usize(..9)).map(|_| *rng.choice(&letters).unwrap()).collect();
        let value = rng.choice([Value::Int(-12), Value::Float(0.5), "中文".into(), vec![Value::Null].into()]).unwrap();
        formatted +=
            usize::from(matches!(tamis_expr::format(&template, std::slice::from_ref(&value), &[]), Ok(Some(_))));
        let names = Names { values: vec![("template", template.into()), ("value", value)], python: None };
        formatted += usize::from(names.evaluate("template % value").is_ok());
    }
    assert!(formatted > 5000, "{formatted}");
}
