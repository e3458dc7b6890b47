//! Times reading and writing on one core: `cargo run --release -p tamis-json --example speed FILE.jsonl KEY KEY`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tamis_core::{LazyStore, Str, Value};
use tamis_json::{Layout, Splitter, Style, Wanted, parse_lines, write};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BLOCK_BYTES: usize = 1 << 18;
const ROUNDS: usize = 5;

/// Sums each block's best time, which leaves out most of what other programs take.
fn time(name: &str, blocks: &[&[u8]], mut job: impl FnMut(Vec<u8>)) {
    let mut best = vec![Duration::MAX; blocks.len()];
    for _ in 0..ROUNDS {
        for (block, best) in blocks.iter().zip(&mut best) {
            let (block, start) = (block.to_vec(), Instant::now());
            job(block);
            *best = start.elapsed().min(*best);
        }
    }
    let seconds = best.iter().sum::<Duration>().as_secs_f64();
    let bytes: usize = blocks.iter().map(|block| block.len()).sum();
    let lines: usize = blocks.iter().map(|block| memchr::memchr_iter(b'\n', block).count()).sum();
    println!("{name:26}{:7.2} GB/s{:10.0} ns per line", bytes as f64 / seconds / 1e9, seconds * 1e9 / lines as f64);
}

fn time_records(name: &str, blocks: &[&[u8]], mut job: impl FnMut(Value, &mut Vec<u8>)) {
    let (mut out, mut records, wanted) = (Vec::new(), Vec::new(), Wanted::default());
    time(name, blocks, |block| {
        out.clear();
        parse_lines(block, &wanted, |_, record| records.push(record.expect("valid JSON")));
        records.drain(..).for_each(|record| job(record, &mut out));
    });
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (path, keys) = arguments.split_first().expect("a file of JSON lines");
    let file = std::fs::read(path).expect("a readable file");
    let (mut blocks, mut rest) = (Vec::new(), &file[..]);
    while !rest.is_empty() {
        let end = rest.get(BLOCK_BYTES..).and_then(|after| memchr::memchr(b'\n', after));
        blocks.extend(rest.split_off(..end.map_or(rest.len(), |end| BLOCK_BYTES + end + 1)));
    }
    time_records("validate", &blocks, |record, _| drop(black_box(record)));
    time_records("+ look up the keys", &blocks, |record, _| {
        keys.iter().for_each(|key| drop(black_box(record.field(key))))
    });
    let keys: Vec<_> = keys.iter().map(Str::from).collect();
    time("+ the keys as columns", &blocks, |block| {
        let (mut store, mut places) = (None, Vec::new());
        parse_lines(block, &Wanted::default(), |_, record| {
            let Ok(Value::Lazy(lazy)) = record else { panic!("a record that is an object") };
            places.push(lazy.place);
            store = Some(lazy.store);
        });
        black_box(store.and_then(LazyStore::cells).map(|cells| cells.fields(&places, &Vec::from_iter(&keys))));
    });
    time_records("+ expand one level", &blocks, |record, _| drop(black_box(record.parsed())));
    time_records("+ write as Python", &blocks, |record, out| write(out, &record, &Style::PYTHON).unwrap());
    time_records("+ write compactly", &blocks, |record, out| write(out, &record, &Style::COMPACT).unwrap());
    time_records("+ expand and write", &blocks, |record, out| write(out, &record.parsed(), &Style::PYTHON).unwrap());
    let mut splitter = Splitter::new(Layout::Free);
    time("split only", &blocks, |block| drop(black_box(splitter.feed(&block))));
}
