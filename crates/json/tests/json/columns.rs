//! Columns and sheets give what each record would by itself.

use std::sync::Arc;

use tamis_core::{ABSENT, Cells, Column, Lazy, Map, Sheet, Str, Type, Value};
use tamis_json::{SheetWriter, Style, Wanted, parse_lines, to_string};

use crate::texts::{Texts, rounds};

/// Keys that are spelled as they are, and share their first or last bytes.
const PLAIN: [&str; 15] = [
    "",
    "a",
    "aa",
    "a:",
    "id",
    "an_id",
    "no_id",
    "seven_b",
    "eight_by",
    "eight_byt",
    "eight_bye",
    "eight_by_two_id",
    "eight_by_one_id",
    "é",
    "中文",
];
/// Spellings with escapes, and their keys.
const ESCAPED: [(&str, &str); 5] = [
    (r"\u0061", "a"),
    (r#"a\""#, "a\""),
    (r#"a\": \""#, "a\": \""),
    (r"a\u0000", "a\0"),
    (r"eight_b\u0079", "eight_by"),
];

fn object(texts: &mut Texts, escapes: bool, spaces: bool, depth: u32) -> String {
    let count = texts.pick(&[0, 1, 2, 5, 12, 31, 32, 33, 70, 150][..if depth == 0 { 10 } else { 5 }]);
    let member = |_| {
        let key = match texts.rng.u8(..8) {
            0 if escapes => texts.pick(&ESCAPED).0.into(),
            1..4 => format!("k{}", texts.rng.u8(..60)),
            _ => texts.pick(&PLAIN).into(),
        };
        let value = match texts.rng.u8(..40) {
            0 if count < 20 => texts.valid(),
            1..4 if depth < 2 => object(texts, escapes, spaces, depth + 1),
            4..16 => texts.number(),
            _ => {
                texts.pick(&["null", "true", "0", "[]", r#"[1, "a", {"a": 2}]"#, r#""""#, r#""a""#, r#""é\n""#]).into()
            }
        };
        let before = if spaces { texts.pick(&["", "", "", " ", "\t "]) } else { "" };
        format!("\"{key}\"{before}:{}{value}{}", texts.pick(&["", " "]), texts.pick(&["", "", "", " "]))
    };
    format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(","))
}

/// The store and the places of a block's objects and lists, among damaged lines. The last ends with the block.
fn block(texts: &mut Texts, asked: &Wanted) -> (Arc<dyn Cells>, Vec<u64>) {
    let (escapes, spaces, mut text) = (texts.rng.u8(..4) == 0, texts.rng.u8(..4) == 0, Vec::new());
    for _ in 0..texts.rng.usize(..12) {
        let line = object(texts, escapes, spaces, 0);
        match texts.rng.u8(..12) {
            0 => text.extend(&line.as_bytes()[..texts.rng.usize(..line.len())]),
            1 => text.extend(format!("[{line}]").bytes()),
            _ => text.extend(line.bytes()),
        }
        text.push(b'\n');
    }
    text.extend(texts.pick(&["{}", r#"{"a":1}"#, r#"{"":0}"#, r#"{"eight_by":12345678,"id":7}"#]).bytes());
    let (mut store, mut places) = (None, Vec::new());
    parse_lines(text, asked, |_, record| {
        if let Ok(Value::Lazy(lazy)) = record {
            places.push(lazy.place);
            store = lazy.store.cells();
        }
    });
    (store.unwrap(), places)
}

fn wanted(texts: &mut Texts) -> Vec<Str> {
    let named = PLAIN.into_iter().chain(["a\"", "a\": \"", "a\0", "a\":"]).map(Str::from);
    let mut keys: Vec<_> = named.chain((0..30).map(|number| format!("k{number}").into())).collect();
    texts.rng.shuffle(&mut keys);
    keys.truncate(texts.pick(&[1, 2, 6, 7, 9, 32, 33, 49]));
    keys
}

fn written(value: &Value) -> String {
    to_string(value, &Style::PYTHON).unwrap()
}

fn check_cell(store: &Arc<dyn Cells>, place: u64, expected: &Value) {
    assert_eq!(written(&store.cell(store, place)), written(expected));
    if let Some((kind, text)) = store.plain(place) {
        assert_eq!((kind, text), (expected.type_of(), &*expected.text_form()));
    }
    assert!(store.glance(place).value().is_none_or(|seen| written(&seen) == written(expected)));
    let mut places = Vec::new();
    let is_list = (expected.type_of() != Type::Map).then_some(expected.type_of() == Type::List);
    assert_eq!(store.add_elements(place, &mut places), is_list);
    let elements: Vec<_> = expected.elements().into_iter().flatten().map(Result::unwrap).collect();
    assert_eq!(places.len(), elements.len());
    places.iter().zip(&elements).for_each(|(&place, element)| check_cell(store, place, element));
}

fn check_fields(store: &Arc<dyn Cells>, objects: &[u64], keys: &[Str]) {
    let columns = store.fields(objects, &Vec::from_iter(keys));
    assert_eq!(columns.len(), keys.len());
    for (record, &object) in objects.iter().enumerate() {
        let lazy = match object {
            ABSENT => Value::Null,
            place if place > u64::from(u32::MAX) => Value::Lazy(Lazy { store: store.clone(), place }),
            _ => store.cell(store, object),
        };
        let parsed = lazy.parsed();
        for (key, column) in keys.iter().zip(&columns) {
            let expected = parsed.field(key);
            assert_eq!(lazy.field(key).as_deref().map(written), expected.as_deref().map(written), "{key:?} in {lazy}");
            match expected {
                Some(expected) => check_cell(store, column[record], &expected),
                None => assert_eq!(column[record], ABSENT, "{key:?} in {lazy}"),
            }
        }
    }
    for column in columns.iter().filter(|column| column.iter().any(|&place| place != ABSENT)).take(3) {
        check_fields(store, column, keys);
    }
}

#[test]
fn columns_hold_the_fields_of_each_record() {
    let mut texts = Texts::on_one_line(31);
    for _ in 0..rounds(500) {
        // The second block has found ahead what the first was asked for, and the third is asked for other keys too.
        let (asked, keys) = (Wanted::default(), wanted(&mut texts));
        for keys in [&keys, &keys, &wanted(&mut texts)] {
            let (store, objects) = block(&mut texts, &asked);
            check_fields(&store, &objects, keys);
        }
    }
}

#[test]
fn a_sheet_is_written_as_its_records_are() {
    let mut texts = Texts::on_one_line(32);
    for _ in 0..rounds(1000) {
        let ((store, objects), keys) = (block(&mut texts, &Wanted::default()), wanted(&mut texts));
        let column = |places| Value::object(Column { store: store.clone(), places });
        let columns = store.fields(&objects, &Vec::from_iter(&keys)).into_iter().map(column);
        let mut template: Map = keys.iter().zip(columns).collect();
        template.insert("a constant whose key is longer than a fixed copy", vec![Value::from("é\""), Value::Int(1)]);
        template.insert(Value::Int(3), column(objects.clone()));
        let ends = (1..=objects.len()).map(|count| 3 * count).collect();
        template.insert("texts", Value::object(Column::of_texts("é\n".repeat(objects.len()), ends)));
        let sheet = Sheet::new(template, objects.len());
        for style in [Style::PYTHON, Style::COMPACT, Style { ensure_ascii: true, ..Style::PYTHON }] {
            let writer = SheetWriter::new(&sheet, &style).unwrap();
            for record in 0..objects.len() as u64 {
                let mut out = Vec::new();
                writer.write(&mut out, record).unwrap();
                let expected = to_string(&sheet.record(record).resolved(), &style).unwrap();
                assert_eq!(String::from_utf8(out).unwrap(), expected);
            }
        }
        assert!(SheetWriter::new(&sheet, &Style::PYTHON.indented(" ")).is_none());
    }
}
