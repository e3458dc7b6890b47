//! Keeps the first record for each key.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tamis_core::{
    Build, Context, Effects, Error, Flow, Function, Keyed, Object, Operator, Ordered, Processor, Rejects, Result, Row,
    Str, Turn, Type, Value, parameters,
};

use crate::field::Field;
use crate::packets::{Prepared, try_retain};
use crate::store::{Budget, Identities, Table, hash};

parameters! {
    /// Keeps the first record for each value, in input order.
    ///
    /// Values are compared exactly, as in Python: 1, 1.0 and true are one value, and "1" is another. Lists and objects
    /// are compared by what they hold. Values that do not fit in memory go to disk.
    pub struct Distinct {
        /// The field to compare, or several. A name with dots that is no field is a path. A missing field counts as
        /// null. By default the whole record is compared.
        key: Option<Vec<Str>>,
    }
}

impl Processor for Distinct {
    fn build(self, build: &mut Build) -> Result<Flow> {
        build.step(Step(Arc::new(Seen {
            fields: self.key.into_iter().flatten().filter(|name| !name.is_empty()).map(Field::new).collect(),
            budget: Budget::new(&build.settings.memory),
            identities: Identities::default(),
            table: Mutex::new(None),
        })))
    }
}

struct Seen {
    fields: Vec<Field>,
    budget: Arc<Budget>,
    identities: Identities,
    table: Mutex<Option<Table>>,
}

impl Seen {
    #[inline]
    fn write_key(&self, identities: &Identities, record: &Value, out: &mut Vec<u8>) -> Result<()> {
        if self.fields.is_empty() {
            identities.write(record, out);
        }
        for field in &self.fields {
            identities.write(&*field.of(record)?, out);
        }
        Ok(())
    }

    fn table(&self) -> MappedMutexGuard<'_, Table> {
        let new = || Table::new(&self.budget, self.budget.share());
        MutexGuard::map(self.table.lock(), |table| table.get_or_insert_with(new))
    }
}

impl fmt::Debug for Seen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Distinct")
    }
}

impl Object for Seen {
    fn type_name(&self) -> Cow<'static, str> {
        "Distinct".into()
    }

    fn effects(&self) -> Effects {
        Effects::STATE
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, arguments: &mut [Value], _keywords: &[(Str, Value)]) -> Result<Value> {
        let mut key = Vec::new();
        let record = arguments.first().ok_or_else(|| Error::row("TypeError: Distinct takes a record"))?;
        self.write_key(&self.identities, record, &mut key)?;
        Ok(self.table().add(hash(&key), &key)?.into())
    }
}

struct Step(Arc<Seen>);

impl Operator for Step {
    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn keyed(&self) -> Option<&dyn Keyed> {
        Some(self)
    }

    fn predicate(&self) -> Option<Function> {
        Some(self.0.clone())
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.0.budget.report(cx)
    }
}

impl Keyed for Step {
    fn key(&self, record: &mut Value, out: &mut Vec<u8>) -> Result<Option<Type>> {
        self.0.write_key(&Identities::rough(), record, out).map(|()| None)
    }
}

impl Ordered for Step {
    fn prepare<'a>(&'a self, mut rows: Vec<Row>, rejects: &mut dyn Rejects, _cx: &'a Context) -> Result<Turn<'a>> {
        let keys = Prepared::of(&mut rows, rejects, |row, keys| {
            self.0.write_key(&self.0.identities, &row.value, &mut keys.bytes)?;
            keys.end_key();
            Ok(())
        })?;
        Ok(Box::new(move |rejects| {
            let (mut table, mut place) = (self.0.table(), 0);
            try_retain(&mut rows, |row| {
                keys.prefetch(place, &table);
                let (hash, key, _) = keys.get(place);
                place += 1;
                let is_new = table.add(hash, key)?;
                if !is_new {
                    rejects.drop(row, "an earlier record has the same value");
                }
                Ok(is_new)
            })?;
            Ok(rows)
        }))
    }
}
