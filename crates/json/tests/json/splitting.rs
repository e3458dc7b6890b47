//! Files that are one array, or values one after another.

use tamis_json::{Layout, Splitter, parse, parse_values};

use crate::shown;
use crate::texts::{Texts, rounds};

/// Each value or error with its line, and the size of the largest block.
fn split(layout: Layout, file: &[u8], step: usize) -> (Vec<(u64, String)>, usize) {
    let (mut splitter, mut blocks, mut read) = (Splitter::new(layout), Vec::new(), Vec::new());
    for bytes in file.chunks(step) {
        match splitter.feed(bytes) {
            Ok(block) => blocks.extend(block),
            Err(error) => return (vec![(1, shown(Err(error)))], 0),
        }
    }
    blocks.push(splitter.finish());
    let largest = blocks.iter().map(|block| block.size()).max().unwrap();
    blocks
        .into_iter()
        .for_each(|block| parse_values(block, &Default::default(), |line, value| read.push((line, shown(value)))));
    (read, largest)
}

#[test]
fn valid_files_give_every_value_with_its_line() {
    let mut texts = Texts::on_any_lines(6);
    for round in 0..rounds(100) {
        let (layout, start, between, end) = texts.pick(&[
            (Layout::Array, "[", ",", "]"),
            (Layout::Array, "\u{feff} [\r\n", " ,\n", "\n]\n"),
            (Layout::Free, "", " ", ""),
            (Layout::Free, "\u{feff}\n", "\n", "\n"),
        ]);
        let (mut file, mut expected, mut line) = (String::new(), Vec::new(), 1);
        for place in 0..if round < 2 { 1500 } else { texts.rng.usize(1..12) } {
            let (before, text) = (if place == 0 { start } else { between }, texts.valid());
            line += before.matches('\n').count() as u64;
            expected.push((line, shown(parse(text.as_bytes()))));
            line += text.matches('\n').count() as u64;
            file.extend([before, &text]);
        }
        let (read, largest) = split(layout, (file + end).as_bytes(), texts.pick(&[1, 7, 64, 5000]));
        assert_eq!(read, expected);
        assert!(largest < 400_000);
    }
}

/// The values, with `!` and the line for each error.
fn outline(layout: Layout, file: &str) -> String {
    let brief = |(line, text): (u64, String)| if text.starts_with('!') { format!("!{line}") } else { text };
    Vec::from_iter(split(layout, file.as_bytes(), 3).0.into_iter().map(brief)).join(" ")
}

#[test]
fn a_broken_element_costs_only_itself() {
    for broken in [
        "{\"a\": oops}",
        "{\"a\": 1",
        "{\"a\": \"open}",
        "{\"a\": [1, 2}",
        "{\"a\": 1]",
        "{\"a\": [{}}, {}, 1]}",
        "{\"a\": 1}}",
        "{\"a\": \"two\nlines\"}",
        "{\"a\": \"\0\"}",
        "{\n  \"a\": {\n    \"b\": [\n      {}\n    ]\n}",
        "{\"a\": \"say \"hi\"}",
        "",
    ] {
        assert_eq!(outline(Layout::Array, &format!("[\n[1],\n{broken},\n{{}},\n[2]\n]")), "[1] !3 {} [2]", "{broken}");
    }
}

#[test]
fn faults_between_elements_are_reported() {
    for (file, expected) in [
        ("[]", ""),
        ("", "!1"),
        ("{\"a\": []}", "!1"),
        ("[1, 2,]", "1 2 !1"),
        ("[{}\n{}]", "{} !2 {}"),
        ("[1]\n[2]", "1 !2 2"),
        ("[1], 2]", "1 !1 2"),
        ("[1]\nrest, 2", "1 !2"),
        ("[\n{}, 1]},\n{}\n]", "{} 1 !2 {}"),
        ("[1,\n{}", "1 {} !2"),
        ("[1,\n23", "1 !2"),
        ("[1,\n\"a\\\"", "1 !2"),
        ("[1,\n{\"a\": [\n{}", "1 !2"),
    ] {
        assert_eq!(outline(Layout::Array, file), expected, "{file}");
    }
}

#[test]
fn free_values_survive_what_lies_between_them() {
    for (file, expected) in [
        ("", ""),
        ("\u{feff}{}[]1{}\"a b\" 2", "{} [] 1 {} \"a b\" 2"),
        ("{},{},\n{}", "{} !1 {} !1 {}"),
        ("INFO: 1 of 2\n{}", "!1 {}"),
        ("{\n \"a\": 1\n{\n}", "!1 {}"),
        ("{\n \"a\": 1},\n \"b\": {\n  \"c\": 2\n },\n \"d\": 3\n}\n[]", "{\"a\": 1} !2 []"),
        ("{}\n{\"a\": [1", "{} !2"),
    ] {
        assert_eq!(outline(Layout::Free, file), expected, "{file}");
    }
}

#[test]
fn errors_name_the_place_in_the_file() {
    let file = format!("[\n\"{}\", [1 2], {{\n  \"a\": x}}, [\n", "中".repeat(50));
    let expected = [
        "! the value is not valid JSON: expected `,` or `]`, found `2` at column 58",
        "! the value is not valid JSON: expected a value, found `x` at line 3, column 8",
        "! the file ends, on line 4, inside the value that starts at column 12; see if it was cut short, or a bracket or \
         quote is missing",
    ];
    assert_eq!(Vec::from_iter(split(Layout::Array, file.as_bytes(), 5).0.into_iter().skip(1).map(|it| it.1)), expected);
}

#[test]
fn a_damaged_array_gives_an_error_unless_it_is_valid() {
    let mut texts = Texts::on_any_lines(7);
    for _ in 0..rounds(3000) {
        let file = [b"[", &texts.damaged()[..], b",\n", &texts.damaged()[..], b"]"].concat();
        let (read, _) = split(Layout::Array, &file, 4096);
        assert_eq!(read, split(Layout::Array, &file, 50).0);
        assert_eq!(split(Layout::Free, &file[1..], 4096).0, split(Layout::Free, &file[1..], 50).0);
        let values = Vec::from_iter(read.into_iter().map(|(_, text)| text));
        match parse(&file) {
            Ok(whole) => assert_eq!(format!("[{}]", values.join(", ")), shown(Ok(whole))),
            Err(_) => assert!(values.iter().any(|it| it.starts_with('!')), "{:?}", String::from_utf8_lossy(&file)),
        }
    }
}
