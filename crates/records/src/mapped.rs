//! A pure function of some fields, applied to the records of a [`Sheet`], which then has its results as a column.

use std::sync::Arc;

use smallvec::SmallVec;
use tamis_core::{ABSENT, Cells, Column, Glance, Lazy, LazyStore, Result, Row, Sheet, Str, Type, Value};

#[derive(Debug)]
struct Results(Vec<Value>);

impl LazyStore for Results {
    fn value(&self, lazy: &Lazy) -> Value {
        self.0[lazy.place as usize].parsed().into_owned()
    }

    fn type_of(&self, place: u64) -> Type {
        self.0[place as usize].type_of()
    }

    fn size(&self, place: u64) -> usize {
        self.0[place as usize].size()
    }
}

impl Cells for Results {
    fn cell(&self, _: &Arc<dyn Cells>, place: u64) -> Value {
        self.0[place as usize].clone()
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        self.0[place as usize].as_str().map(|text| (Type::Str, text))
    }

    fn glance(&self, place: u64) -> Glance<'_> {
        Glance::of(&self.0[place as usize])
    }
}

/// `None`, with the rows untouched, if they are not a sheet's or if any call raises or gives more than plain data.
pub fn map(
    rows: &mut [Row],
    keys: &[Str],
    target: &Str,
    function: impl Fn(&mut [Value]) -> Result<Value>,
) -> Option<()> {
    let (sheet, records) = Sheet::of(rows)?;
    let sources: Vec<_> = keys.iter().map(|key| sheet.column_of(key)).collect::<Option<_>>()?;
    let (mut results, mut places) = (Vec::with_capacity(records.len()), vec![ABSENT; sheet.records]);
    let mut inputs: SmallVec<[Value; 4]> = sources.iter().map(|_| Value::Null).collect();
    for record in records {
        inputs.iter_mut().zip(&sources).for_each(|(input, source)| *input = source.cell(record));
        match function(&mut inputs).ok()? {
            Value::Object(_) | Value::Media(_) => return None,
            Value::Null => {}
            result => {
                places[record as usize] = results.len() as u64;
                results.push(result);
            }
        }
    }
    let column = Column { store: Arc::new(Results(results)), places };
    Sheet::edit(rows, |_, template| template.insert(target, Value::object(column)))
}
