//! Python's `json` module decides what is valid, and how it is written.

use std::io::Write;
use std::process::{Command, Stdio};

use tamis_json::{Style, parse, parse_lines, to_string};

use crate::shown;
use crate::texts::{Texts, rounds};

/// In the oracle's order.
fn styles() -> [Style; 8] {
    let separated = |item: &'static str, key: &'static str, style| Style {
        item_separator: item.into(),
        key_separator: key.into(),
        ..style
    };
    [
        Style::PYTHON,
        Style::COMPACT,
        Style { ensure_ascii: true, ..Style::PYTHON },
        separated(",", ": ", Style::PYTHON),
        Style { sort_keys: true, ..Style::PYTHON },
        Style::PYTHON.indented("  "),
        Style::PYTHON.indented(""),
        separated(" ; ", "=", Style { ensure_ascii: true, sort_keys: true, ..Style::PYTHON.indented("\t") }),
    ]
}

/// Each text in every style, if Python can read it.
fn ask_python(texts: &[Vec<u8>]) -> Vec<Option<Vec<String>>> {
    let python = std::env::var_os("TAMIS_TEST_PYTHON").expect("set TAMIS_TEST_PYTHON to a Python, or run scripts/test");
    let mut command = Command::new(python);
    let mut oracle =
        command.args(["-c", include_str!("oracle.py")]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut question = Vec::new();
    for text in texts {
        text.iter().for_each(|byte| write!(question, "{byte:02x}").unwrap());
        question.push(b'\n');
    }
    oracle.stdin.take().unwrap().write_all(&question).unwrap();
    let reply = String::from_utf8(oracle.wait_with_output().unwrap().stdout).unwrap();
    let answers: Vec<_> =
        reply.split('\0').map(|it| (it != "-").then(|| it.split('\x01').map(String::from).collect())).collect();
    assert_eq!(answers.len(), texts.len(), "the oracle stopped; its error is printed above");
    answers
}

/// Returns how many are valid.
fn compare(texts: &[Vec<u8>]) -> usize {
    let answers = ask_python(texts);
    for (text, answer) in texts.iter().zip(&answers) {
        let (outcome, text) = (parse(text), String::from_utf8_lossy(text));
        assert_eq!(outcome.is_ok(), answer.is_some(), "{text:?}: {}", shown(outcome));
        let Some((value, answer)) = outcome.ok().zip(answer.as_ref()) else { continue };
        for value in [&value, &*value.parsed(), &*value.resolved()] {
            assert_eq!(&styles().map(|style| to_string(value, &style).unwrap())[..], answer, "{text:?}");
        }
    }
    answers.iter().flatten().count()
}

#[test]
fn valid_texts_are_written_alike_in_every_style_lazy_or_not() {
    let mut texts = Texts::on_any_lines(1);
    let texts: Vec<_> = (0..rounds(600)).map(|_| texts.valid().into_bytes()).collect();
    assert_eq!(compare(&texts), texts.len());
}

#[test]
fn numbers_are_respelled_as_python_spells_them() {
    let mut texts = Texts::on_one_line(2);
    let mut list = || format!("[{}]", Vec::from_iter((0..200).map(|_| texts.number())).join(", ")).into_bytes();
    let texts: Vec<_> = (0..rounds(100)).map(|_| list()).collect();
    assert_eq!(compare(&texts), texts.len());
}

#[test]
fn damaged_texts_are_accepted_alike() {
    let mut texts = Texts::on_any_lines(3);
    let texts: Vec<_> =
        std::iter::repeat_with(|| texts.damaged()).filter(|it| it.len() < 400).take(rounds(15_000)).collect();
    let valid = compare(&texts);
    assert!(valid > texts.len() / 20 && valid < texts.len() / 2, "{valid}");
}

/// Every sequence of up to `longest` of `parts`.
fn sequences(parts: &[&str], longest: usize) -> Vec<String> {
    let longer = |shorter: &Vec<String>| {
        Some(shorter.iter().flat_map(|it| parts.iter().map(move |part| format!("{it}{part}"))).collect())
    };
    std::iter::successors(Some(vec![String::new()]), longer).take(longest + 1).flatten().collect()
}

#[test]
fn every_short_sequence_of_tokens_is_accepted_alike() {
    let tokens = sequences(&["{", "}", "[", "]", ",", ":", "\"a\"", "1 ", "\"b\":0"], 5);
    assert!(compare(&Vec::from_iter(tokens.into_iter().map(String::into_bytes))) > 10);
}

#[test]
fn every_short_scalar_is_accepted_alike() {
    let scalars = sequences(&["0", "1", "-", "+", ".", "e", "true", "null", "fals", " "], 4);
    // The quick check looks ahead, so it is used only where more text follows.
    let followed = scalars.iter().map(|scalar| format!("[{scalar}]{:80}", "").into_bytes());
    assert!(compare(&Vec::from_iter(followed)) > 100);
}

#[test]
fn a_broken_line_costs_only_itself() {
    let mut texts = Texts::on_one_line(4);
    let mut line = || match texts.rng.u8(..10) {
        0 => texts.pick(&["", " ", "\r", "\u{feff}", "\u{feff}{}", "\u{feff}1", "\"", "\"\\", "\\", "[", "}"]).into(),
        1..4 => texts.damaged(),
        _ => texts.valid().into_bytes(),
    };
    let lines: Vec<_> = std::iter::repeat_with(&mut line).filter(|it| it.len() < 1000).take(rounds(4000)).collect();
    for (lines, answers) in lines.chunks(40).zip(ask_python(&lines).chunks(40)) {
        let mut read = Vec::new();
        let line_feeds = parse_lines(lines.join(&b'\n'), &Default::default(), |line, value| {
            read.push((line, value.ok().map(|it| shown(Ok(it)))))
        });
        let is_blank =
            |line: &[u8]| String::from_utf8_lossy(line).trim_matches([' ', '\t', '\r', '\u{feff}']).is_empty();
        let expected = (0..).zip(answers).filter(|(line, _)| !is_blank(&lines[*line as usize]));
        assert_eq!(
            read,
            Vec::from_iter(expected.map(|(line, answer)| (line, answer.as_ref().map(|it| it[0].clone()))))
        );
        assert_eq!(line_feeds as usize, lines.len() - 1);
    }
}
