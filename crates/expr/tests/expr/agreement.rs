//! Random lambdas on random records give what CPython gives.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use fastrand::Rng;
use tamis_core::ErrorKind;

use crate::{Names, Witness};

const CASES: usize = 40_000;

pub struct Grammar(HashMap<char, Vec<&'static str>>);

impl Grammar {
    pub fn new() -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        for line in include_str!("grammar.txt").lines().filter(|line| !line.starts_with('#')) {
            rules.entry(line.chars().next().unwrap()).or_default().extend(line[2..].split(" ¦ "));
        }
        Self(rules)
    }

    pub fn write(&self, kind: char, depth: usize, rng: &mut Rng) -> String {
        let has_leaves = kind.is_ascii_uppercase() && self.0.contains_key(&kind.to_ascii_lowercase());
        let kind = match rng.u8(..30) {
            0 if has_leaves => 'a',
            1..8 if has_leaves => kind.to_ascii_lowercase(),
            _ if has_leaves && depth == 0 => kind.to_ascii_lowercase(),
            _ => kind,
        };
        let mut pieces = rng.choice(&self.0[&kind]).unwrap().split('$');
        let mut text = pieces.next().unwrap().replace('∅', "");
        for piece in pieces {
            let inner = self.write(piece.chars().next().unwrap(), depth.saturating_sub(1), rng);
            let needs_parentheses =
                piece[1..].starts_with(['.', '[']) && inner.starts_with(['-', '0', '1', '2', '3', '7', '9']);
            text += &if needs_parentheses { format!("({inner})") } else { inner };
            text += &piece[1..];
        }
        text
    }
}

fn record(rng: &mut Rng) -> String {
    let text = |rng: &mut Rng| {
        let pieces = ["a", "b", "Z", " ", ",", "中", "\\n", "\\u00e9", "7", "'", "\\\"", "-", "a long stretch of text"];
        format!("\"{}\"", (0..rng.usize(..6)).map(|_| rng.choice(pieces).unwrap()).collect::<String>())
    };
    let float = |rng: &mut Rng| format!("{:?}", f64::from(rng.i32(-9999..9999)) * 10f64.powi(rng.i32(-8..8)));
    let list = |rng: &mut Rng, item: &dyn Fn(&mut Rng) -> String| {
        format!("[{}]", (0..rng.usize(..5)).map(|_| item(rng)).collect::<Vec<_>>().join(", "))
    };
    let fields = [
        ("n", rng.i32(-4..9).to_string()),
        ("m", (rng.i64(..) >> rng.u32(..64)).to_string()),
        ("big", (rng.i128(..) >> rng.u32(..70)).to_string()),
        ("f", float(rng)),
        ("s", text(rng)),
        ("t", text(rng)),
        ("flag", rng.bool().to_string()),
        ("null", "null".into()),
        ("numbers", list(rng, &|rng| if rng.bool() { float(rng) } else { rng.i32(-3..4).to_string() })),
        ("words", list(rng, &text)),
        ("pairs", list(rng, &|rng| format!("[{}, {}]", text(rng), rng.u8(..3)))),
        ("d", format!("{{\"a\": {}, \"s\": {}}}", float(rng), text(rng))),
    ];
    format!("{{{}}}", fields.map(|(key, value)| format!("\"{key}\": {value}")).join(", "))
}

fn ask_cpython(cases: &[[String; 2]]) -> String {
    let python = std::env::var_os("TAMIS_TEST_PYTHON").expect("set TAMIS_TEST_PYTHON to a Python, or run scripts/test");
    let mut command = Command::new(python);
    command.args(["-c", include_str!("oracle.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(cases.as_flattened().join("\n").as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn native_results_are_cpythons() {
    let seed = std::env::var("TAMIS_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (grammar, mut rng) = (Grammar::new(), Rng::with_seed(seed));
    let case = |_| {
        let body =
            grammar.write(rng.choice("AISSFBLD".chars().collect::<Vec<_>>()).unwrap(), rng.usize(1..4), &mut rng);
        [format!("lambda r, x=3, y='b': {body}"), record(&mut rng)]
    };
    let cases: Vec<_> = (0..CASES).map(case).collect();
    let answers = ask_cpython(&cases);
    let answers: Vec<_> = answers.split('\n').collect();
    assert_eq!(answers.len(), CASES + 1);
    let witness = Witness { sums_plainly: answers[0] == "True", ..Witness::default() };
    let names = Names { python: Some(Arc::new(witness)), ..Names::default() };

    let (mut values, mut exceptions, mut differences) = (0, 0, Vec::new());
    for (number, ([lambda, record], expected)) in cases.iter().zip(&answers[1..]).enumerate() {
        let lazy = tamis_json::parse(record.as_bytes()).unwrap();
        let argument = if number % 2 == 0 { lazy } else { lazy.resolved().into_owned() };
        let found = match names.call(lambda, argument) {
            Ok(value) => {
                values += 1;
                value.repr().to_string()
            }
            Err(error) if error.kind == ErrorKind::Run => continue,
            Err(error) => {
                exceptions += 1;
                error.message.split(':').next().unwrap().to_owned()
            }
        };
        if found != *expected {
            differences.push(format!("{lambda}\n  on {record}\n  gives {found}\n  not   {expected}"));
        }
    }
    differences.sort_by_key(|text| text.find('\n'));
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(20)].join("\n")
    );
    println!("of {CASES}, {values} gave values natively and {exceptions} exceptions");
    assert!(
        values > CASES * 6 / 10 && values + exceptions > CASES * 85 / 100,
        "{values} values, {exceptions} exceptions"
    );
}
