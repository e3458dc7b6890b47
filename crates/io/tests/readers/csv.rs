use fastrand::Rng;
use tamis_core::Value;
use tamis_io::ReadOptions;

use crate::{jumble, python, read};

fn bare(sep: &str) -> ReadOptions {
    ReadOptions { sep: Some(sep.to_owned()), header: false, ..ReadOptions::default() }
}

#[test]
fn what_is_read_without_a_failure_is_what_python_reads() {
    let mut random = Rng::with_seed(1);
    let pieces =
        ["a", "中", ",", ",", "\"", "\"", "\"\"", "\n", "\r\n", "\r", " ", "a long cell that is not held inline"];
    let texts: Vec<_> = (0..4000).map(|_| jumble(&mut random, &pieces, 16)).collect();
    let script = "import csv, io\n\
                  def answer(text): return repr([row for row in csv.reader(io.StringIO(text, newline='')) \
                  if ''.join(row).strip()])";
    let mut compared = 0;
    for (text, expected) in texts.iter().zip(python(script, &texts)) {
        let Ok(mut rows) = read("a.csv", text.as_bytes(), bare(",")).into_iter().collect::<Result<Vec<_>, _>>() else {
            assert!(text.contains('"'), "{text:?}");
            continue;
        };
        rows.retain(|row| row.items().iter().any(|cell| !cell.to_string().trim().is_empty()));
        assert_eq!(Value::from(rows).to_string(), expected, "{text:?}");
        compared += 1;
    }
    assert!(compared > 2500);
}

#[test]
fn rows_and_line_numbers_survive_the_cuts_between_blocks() {
    let mut random = Rng::with_seed(2);
    for (sep, end) in [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("||", "\n"), ("，", "\r\n")] {
        let (mut text, mut expected, mut line) = (String::new(), Vec::new(), 1);
        while text.len() < 3 << 20 {
            if random.u8(..50) == 0 {
                text += &format!("x{sep}\"left open{end}\"a\"{sep}5\" disk{end}");
                expected.extend([Err(line), Ok(Value::from_iter(["a", "5\" disk"]))]);
                line += 2;
            }
            let cell = |_| format!("c{}", jumble(&mut random, &["word ", "中", "\"", sep, end], 12));
            let cells: Vec<_> = (0..4).map(cell).collect();
            let quoted = |cell: &String| match cell.contains(['"', '\n', '\r']) || cell.contains(sep) {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.clone(),
            };
            let row = cells.iter().map(quoted).collect::<Vec<_>>().join(sep) + end;
            line += row.matches(end).count();
            text += &row;
            expected.push(Ok(Value::from_iter(cells)));
        }
        let rows = read("a.csv", text.as_bytes(), bare(sep));
        assert_eq!(rows.len(), expected.len());
        for pair in rows.iter().zip(&expected) {
            match pair {
                (Ok(row), Ok(expected)) => assert_eq!(row.to_string(), expected.to_string()),
                (Err(error), Err(line)) => {
                    assert!(error.message.contains(&format!("a.csv:{line}: a quote")), "{error}")
                }
                other => panic!("{other:?}"),
            }
        }
    }
}

#[test]
fn a_quote_that_is_never_closed_costs_one_line_however_much_follows() {
    let row = format!("1,{}\n", "x".repeat(1000));
    let rows = read("a.csv", format!("a,b\n0,\"open\n{}", row.repeat(40_000)).as_bytes(), ReadOptions::default());
    assert!(rows[0].as_ref().is_err_and(|error| error.message.contains("a.csv:2:")));
    assert_eq!(rows.iter().flatten().count(), 40_000);
}
