use fastrand::Rng;
use tamis_io::yaml;

use crate::{jumble, python};

const PYYAML: &str = r#"
import yaml
yaml.FullLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
def answer(text):
    try:
        return repr(yaml.load(text, yaml.FullLoader))
    except (yaml.YAMLError, ValueError):
        return "refused"
"#;

fn answer(text: &str) -> String {
    yaml::parse(text).map_or("refused".to_owned(), |document| document.value.repr().to_string())
}

#[test]
fn scalars_are_pyyamls() {
    let mut random = Rng::with_seed(1);
    let pieces =
        ["0", "0", "1", "7", "9", "59", "_", ".", ".", ":", "-", "+", "e", "E+", "e-", "0x", "0b", "0o", "F", "inf"];
    let words =
        "yes No ON oFF y n ~ null NULL Null nULL .nan .NaN -.nan +.INF 2024-01-02 123456789012345678901234567890";
    let scalars = (0..20_000).map(|_| jumble(&mut random, &pieces, 5)).chain(words.split(' ').map(String::from));
    let texts: Vec<_> = scalars.map(|scalar| format!("a: {scalar}")).collect();
    for (text, expected) in texts.iter().zip(python(PYYAML, &texts)).filter(|(_, expected)| expected != "refused") {
        assert_eq!(answer(text), expected, "{text}");
    }
}

#[test]
fn structures_are_pyyamls() {
    let texts = [
        "a: 1\nb: 2\na: 3",
        "{1: a, 1.0: b, yes: c, ~: d, 2.5: e, '<<': f}",
        "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {w: 0, x: 9, <<: [*a, *b]}",
        "- !!str 1\n- !!int '0x1F'\n- !!float 1\n- !!float 1e3\n- !!bool 'YES'\n- !!null ''\n- !!binary aGk=",
        "[!!set {a}, !!omap [a: 1, b: 2], !!python/tuple [1, 2], '1', \"no\"]",
        "a: |\n  1\n  2\nb: >-\n  x\n  y\nc:\nd: 'it''s'\ne: \"\\u4e2d\\n\"",
        "\u{feff}a: 1\r\nb: [x,\r\n  y]\r\n",
        "# nothing",
        "[a]: 1",
        "a: {<<: 1}",
        "a: !custom 1",
        "a: !!int x",
        "a: *nowhere",
        "a: 1\n---\nb: 2",
    ]
    .map(String::from);
    for (text, expected) in texts.iter().zip(python(PYYAML, &texts)) {
        assert_eq!(answer(text), expected, "{text}");
    }
}

#[test]
fn keys_have_their_lines() {
    let lines = yaml::parse("a:\n  b: 1\n\n  c:\n    - x\n    - 5: y\n").unwrap().lines;
    let line = |path: &str| lines[&path.split('.').map(String::from).collect::<Vec<_>>()];
    assert_eq!(["a", "a.b", "a.c", "a.c.0", "a.c.1.5"].map(line), [1, 2, 4, 5, 6]);
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let aliases = |copies: usize, levels: usize| {
        let level = |n: usize| format!("- &a{} [{}]\n", n + 1, format!("*a{n}, ").repeat(copies));
        format!("- &a0 x\n{}", (0..levels).map(level).collect::<String>())
    };
    let cases = [
        (aliases(9, 30), "aliases add more"),
        (aliases(1, 200), "nested more"),
        ("- ".repeat(100_000), "nested more"),
        ("[".repeat(100_000), "not valid YAML"),
        ("&a [*a]".to_owned(), "inside the value"),
        ("1".repeat(100_000), "digits"),
    ];
    for (text, message) in cases {
        let error = yaml::parse(&text).unwrap_err().error;
        assert!(error.message.contains(message), "{error}");
    }
}

#[test]
fn any_text_is_read_or_refused_with_its_line() {
    let mut random = Rng::with_seed(2);
    let pieces = [
        "a", "1", "中", ": ", ":", "- ", "? ", "\n", "\n  ", "[", "]", "{", "}", ",", "&a ", "*a ", "<<", "!!set ",
        "! ", "'", "\"", "|", "---\n", "...\n", "#", "\t", "\0",
    ];
    for _ in 0..50_000 {
        let text = jumble(&mut random, &pieces, 12);
        if let Err(fault) = yaml::parse(&text) {
            assert!((1..=text.lines().count() + 2).contains(&fault.line), "{text:?}: {fault:?}");
        }
    }
}
