//! Steps on all the records of a packet at once, as the columns of a [`Sheet`]. Each gives `None`, with the rows
//! untouched, if they are not in that form.

use std::sync::Arc;

use tamis_core::{ABSENT, Cells, Column, Lazy, Map, Outcome, Rejects, Row, Sheet, Str, Type, Value};

use crate::flat::NOTHING_TO_TAKE_APART;
use crate::path::Path;

/// For each of `paths`, where it leads from each of `objects`.
fn follow(store: &dyn Cells, objects: &[u64], paths: &[&[Str]]) -> Vec<Vec<u64>> {
    let mut keys: Vec<_> = paths.iter().map(|path| &path[0]).collect();
    keys.sort_unstable();
    keys.dedup();
    let (fields, mut found) = (store.fields(objects, &keys), vec![Vec::new(); paths.len()]);
    let mut deeper = vec![Vec::new(); keys.len()];
    for (number, path) in paths.iter().enumerate() {
        let first = keys.partition_point(|key| **key < path[0]);
        if path.len() == 1 { found[number].clone_from(&fields[first]) } else { deeper[first].push(number) }
    }
    for (objects, numbers) in fields.iter().zip(deeper).filter(|(_, numbers)| !numbers.is_empty()) {
        let rests: Vec<_> = numbers.iter().map(|&number| &paths[number][1..]).collect();
        numbers.iter().zip(follow(store, objects, &rests)).for_each(|(&number, places)| found[number] = places);
    }
    found
}

/// Makes each row a new record of what `paths` lead to.
pub fn select(rows: &mut [Row], paths: &[(Value, Path)]) -> Option<()> {
    let (store, objects) = Lazy::of_all(rows, |store| store.clone().cells())?;
    objects.iter().all(|&object| store.type_of(object) == Type::Map).then_some(())?;
    let columns = follow(&*store, &objects, &paths.iter().map(|(_, path)| &path.0[..]).collect::<Vec<_>>());
    let column = |((name, _), places): (&(Value, Path), _)| {
        (name.clone(), Value::object(Column { store: store.clone(), places }))
    };
    let sheet = Sheet::new(Map::from_distinct(paths.iter().zip(columns).map(column).collect()), rows.len());
    (0..).zip(rows).for_each(|(record, row)| row.renew(sheet.record(record)));
    Some(())
}

/// Gives a copy of each row for each element of its field `key`, which the copy holds at `target`.
pub fn flatten(rows: &mut Vec<Row>, key: &str, target: &Value, rejects: &mut dyn Rejects) -> Option<()> {
    let (sheet, records) = Sheet::of(rows)?;
    let lists = sheet.column_of(key)?;
    let (mut places, mut parents, mut counts) = (Vec::new(), Vec::new(), Vec::with_capacity(rows.len()));
    for &record in &records {
        let (place, before) = (lists.places[record as usize], places.len());
        let found = if place == ABSENT { Some(false) } else { lists.store.add_elements(place, &mut places) };
        counts.push(found?.then_some(places.len() - before));
        parents.resize(places.len(), record);
    }
    let mut template = sheet.gathered(&parents);
    template.insert(target.clone(), Value::object(Column { store: Arc::clone(&lists.store), places }));
    let (sheet, mut children) = (Sheet::new(template, parents.len()), Vec::with_capacity(parents.len()));
    for (row, count) in rows.iter().zip(counts) {
        match count {
            None => rejects.drop(row, NOTHING_TO_TAKE_APART),
            Some(0) => rejects.drop(row, Outcome::NO_RECORDS),
            Some(count) => {
                let first = children.len();
                children.extend((0..count).map(|number| row.child(number, sheet.record((first + number) as u64))));
            }
        }
    }
    *rows = children;
    Some(())
}
