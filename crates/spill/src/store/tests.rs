//! Each container against a naive model, with budgets from tiny to ample.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use tamis_core::{BigInt, Context, ErrorKind, Map, Memory, Part, RowId, Split, Value};

use super::*;

fn budget(limit: u64) -> Arc<Budget> {
    Budget::new(&Arc::new(Memory::new(Some(limit), std::env::temp_dir())))
}

/// Few enough kinds of each that equal ones meet, with the edges where integers and floats part.
fn scalar(random: &mut Rng) -> Value {
    let edge: BigInt =
        (BigInt::from(1) << random.choice([0, 53, 63, 64, 1030]).unwrap()) * random.i8(-1..=1) + random.i8(-2..=2);
    match random.u8(..8) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 | 3 => edge.into(),
        4 => num_traits::ToPrimitive::to_f64(&edge).into(),
        5 => random.choice([0.5, -0.0, -1.5, 1e300, f64::NAN]).into(),
        6 => Bytes::from_iter((0..random.u8(..3)).map(|_| random.choice([0, 1, 255]).unwrap())).into(),
        _ => (0..random.u8(..3)).map(|_| random.choice(['\0', '\x01', '1', '中']).unwrap()).collect::<String>().into(),
    }
}

fn value(random: &mut Rng, depth: u8) -> Value {
    let kind = if depth == 0 { 9 } else { random.u8(..9) };
    let mut items = || (0..random.u8(..3)).map(|_| value(random, depth - 1)).collect::<Vec<_>>();
    match kind {
        0 => items().into(),
        1 => Value::tuple(items()),
        2 => Value::set(items()),
        3 => items().into_iter().zip(items()).collect::<Map>().into(),
        4 => {
            let texts = [r#"{"a": [1, 2.0], "b": "\u4e2d"}"#, r#"{"b":"中","a":[true,2]}"#, r#""1""#, "[]", "0.5"];
            tamis_json::parse(random.choice(texts).unwrap().as_bytes()).unwrap()
        }
        _ => scalar(random),
    }
}

#[test]
fn values_and_ids_come_back_as_they_were() {
    let (mut random, codec) = (Rng::with_seed(1), Codec::default());
    let split = |input| Arc::new(Split { path: "a".into(), name: "a".into(), part: Part::Lines, input, weight: 0 });
    let (splits, mut ids) = ([split(0), split(1)], codec.id_writer());
    for _ in 0..20_000 {
        let (value, mut bytes) = (value(&mut random, 3), Vec::new());
        let mut id = RowId::new(&splits[random.usize(..2)], random.u64(..) >> random.u8(..64));
        id.lineage.extend((0..random.u8(..6)).map(|_| random.u32(..)));
        ids.encode(&id, &mut bytes);
        codec.encode(&value, &mut bytes).unwrap();
        let mut rest = &bytes[..];
        let back = codec.decode_id(&mut rest);
        assert!(Arc::ptr_eq(&back.split, &id.split) && back.stable() == id.stable());
        assert_eq!(codec.decode(&mut rest).unwrap().repr().to_string(), value.repr().to_string());
        assert!(rest.is_empty());
    }
}

#[test]
fn identities_are_equal_just_when_values_are() {
    let (mut random, identities) = (Rng::with_seed(2), Identities::default());
    let with_identity = |value| {
        let mut bytes = Vec::new();
        identities.write(&value, &mut bytes);
        (value, bytes)
    };
    let values: Vec<_> = (0..1200).map(|_| value(&mut random, 2)).map(with_identity).collect();
    for (a, a_bytes) in &values {
        for (b, b_bytes) in &values {
            assert_eq!(a_bytes == b_bytes, a.matches(b), "{} and {}", a.repr(), b.repr());
        }
    }
}

#[test]
fn sort_keys_have_the_order_of_their_values() {
    let mut random = Rng::with_seed(3);
    for descending in [false, true] {
        let with_key = |value| {
            let mut bytes = Vec::new();
            SortKey::write(&value, descending, &mut bytes).ok().map(|_| (value, bytes))
        };
        let values = (0..1200).map(|_| value(&mut random, 2)).filter(|value| !value.to_string().contains('{'));
        let values: Vec<_> = values.filter_map(with_key).collect();
        for (a, a_bytes) in &values {
            for (b, b_bytes) in &values {
                assert!(a_bytes == b_bytes || !a_bytes.starts_with(b_bytes), "{} and {}", a.repr(), b.repr());
                if let Ok(Some(order)) = if descending { b.compare(a) } else { a.compare(b) } {
                    assert_eq!(a_bytes.cmp(b_bytes), order, "{} and {}", a.repr(), b.repr());
                }
            }
        }
    }
}

#[test]
fn the_sorter_is_a_stable_sort_at_any_allowance() {
    let mut random = Rng::with_seed(4);
    for allowance in [0, 2000, 100_000, usize::MAX] {
        let (mut sorter, mut model) = (Sorter::new(&budget(1 << 20), allowance), Vec::new());
        for number in 0..5000_u32 {
            let key = format!("{}{};", "k".repeat(random.usize(..20)), random.u8(..20)).into_bytes();
            let value = number.to_le_bytes().repeat(if random.u8(..) == 0 { 1000 } else { 1 });
            sorter.push(&key, &value).unwrap();
            model.push((key, value));
        }
        model.sort_by(|a, b| a.0.cmp(&b.0));
        let mut sorted = sorter.finish(&Context::default()).unwrap();
        for (key, value) in &model {
            assert_eq!(sorted.peek(), Some((&key[..], &value[..])));
            sorted.advance().unwrap();
        }
        assert_eq!(sorted.peek(), None);
    }
}

#[test]
fn the_table_is_a_map_at_any_allowance_and_when_hashes_collide() {
    let mut random = Rng::with_seed(5);
    for (allowance, hash_mask) in [(0, !0), (20_000, !0), (20_000, 0xff << 56), (0, 1 << 63), (usize::MAX, !0)] {
        let (mut table, mut model) = (Table::new(&budget(1 << 20), allowance), HashMap::new());
        let (keys, steps) = if hash_mask == 1 << 63 { (400, 800) } else { (10_000, 30_000_u32) };
        for step in 0..steps {
            let key = random.u32(..keys).to_string().into_bytes();
            let hash = hash(&key) & hash_mask;
            let found = table.find(hash, &key, |place, value| (place, value.to_vec())).unwrap();
            assert_eq!(found.as_ref().map(|found| &found.1), model.get(&key));
            let value = step.to_le_bytes().repeat(if random.u8(..) == 0 { 300 } else { random.usize(..2) });
            table.insert(hash, &key, &value, found.map(|found| found.0)).unwrap();
            model.insert(key, value);
        }
    }
}

#[test]
fn a_list_on_disk_is_small_and_whole() {
    let (budget, mut list) = (budget(1 << 20), ListBuilder::default());
    (0..100_000).for_each(|number| list.push(&budget, Value::from(number)).unwrap());
    let list = list.finish(&budget).unwrap();
    assert!(list.size() < 10_000);
    assert_eq!(list.length(), Some(100_000));
    assert_eq!(list, (0..100_000).collect::<Value>());
}

#[test]
fn a_folder_that_cannot_be_written_stops_the_run() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let memory = Arc::new(Memory::new(Some(1), Path::join(file.path(), "spill")));
    let error = Sorter::new(&Budget::new(&memory), 0).push(b"key", b"value").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Run);
    assert!(error.to_string().contains("cannot write a temporary file") && error.to_string().contains("--work_dir"));
}
