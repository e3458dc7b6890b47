//! SQLite: a transaction for each batch, in which each row may fail alone.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi, params_from_iter};
use tamis_core::{Error, Map, Result, Value};

use crate::columns::{Column, Columns, Quote};
use crate::link::{Emit, Encoder, Fault, Item, Kind, Link, NAMES, Refusals, Reply, Target};

/// Each transaction waits for the disk.
pub static KIND: Kind = Kind { batch: (20_000, std::time::Duration::ZERO), ..Kind::new("SQLite", 0, connect) };
const QUOTE: Quote = Quote::BACK;

/// The files that this process has written to.
static WRITTEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

struct Sqlite {
    target: Arc<Target>,
    connection: Connection,
    columns: Option<Arc<Columns>>,
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        let (text, keys) = (error.to_string(), [ffi::SQLITE_CONSTRAINT_PRIMARYKEY, ffi::SQLITE_CONSTRAINT_UNIQUE]);
        match error.sqlite_error_code() {
            _ if error.sqlite_error().is_some_and(|it| keys.contains(&it.extended_code)) => Self::Duplicate(text),
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => Self::Refused(text),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Outage(text),
            Some(ErrorCode::Unknown) | None => Self::Setup(text, NAMES),
            _ => Self::Setup(text, "check the file, its folder's permissions and the free space"),
        }
    }
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let create = if target.setup.is_some() { OpenFlags::SQLITE_OPEN_CREATE } else { OpenFlags::empty() };
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX | create;
    let path = target.dbpath.as_ref().expect("its client has one");
    if let Some(folder) = path.parent().filter(|_| target.setup.is_some()) {
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    }
    let connection = Connection::open_with_flags(path, flags)?;
    connection.pragma_update(None, "cache_size", -32_000)?;
    Ok(Box::new(Sqlite { target: target.clone(), connection, columns: None }))
}

fn bound(cell: &Value) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match cell {
        Value::Bool(flag) => ValueRef::Integer((*flag).into()),
        Value::Int(number) => ValueRef::Integer(*number),
        Value::Float(number) => ValueRef::Real(*number),
        Value::Str(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        Value::Null => ValueRef::Null,
        other => return other.to_string().into(),
    })
}

fn check(column: &Column, cell: &Value) -> Result<()> {
    let kind = &column.kind;
    let keeps_text = kind.is_empty() || ["char", "clob", "text", "blob"].iter().any(|it| kind.contains(it));
    if matches!(cell, Value::BigInt(_)) && (!keeps_text || kind.contains("int")) {
        return Err(Error::row("SQLite would round a whole number this large").hint("give the column the type TEXT"));
    }
    Ok(())
}

impl Sqlite {
    fn path(&self) -> PathBuf {
        self.target.dbpath.as_ref().and_then(|path| path.canonicalize().ok()).unwrap_or_default()
    }

    fn columns(&mut self) -> Reply<Arc<Columns>> {
        if self.columns.is_none() {
            let mut query = self
                .connection
                .prepare("SELECT name, lower(type), dflt_value IS NOT NULL FROM pragma_table_info(?)")?;
            let column =
                |row: &rusqlite::Row| Ok(Column { name: row.get(0)?, kind: row.get(1)?, has_default: row.get(2)? });
            let all = query.query_map([self.target.name()], column)?.collect::<rusqlite::Result<_>>()?;
            self.columns = Some(Columns::new(all)?.into());
        }
        Ok(self.columns.clone().expect("just set"))
    }

    fn set_up(&self) -> Reply<()> {
        Ok(self.connection.execute_batch(self.target.setup.as_deref().unwrap_or_default())?)
    }
}

impl Link for Sqlite {
    fn encoder(&mut self) -> Reply<Encoder> {
        let columns = self.set_up().and_then(|()| self.columns())?;
        WRITTEN.lock().push(self.path());
        Ok(Box::new(move |record, _| columns.item(record, check)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        let (columns, mut refusals, mut place) = (self.columns()?, Vec::new(), 0);
        let (verb, table) = (if self.target.only_inserts() { "INSERT" } else { "REPLACE" }, QUOTE.table(&self.target));
        let transaction = self.connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        for run in items.chunk_by(|a, b| a.columns == b.columns) {
            let (names, marks) = (columns.names(&run[0].columns, QUOTE), vec!["?"; run[0].columns.len()].join(","));
            let mut statement =
                transaction.prepare_cached(&format!("{verb} INTO {table} ({names}) VALUES ({marks})"))?;
            for item in run {
                match statement.execute(params_from_iter(item.cells.iter().map(bound))).map_err(Fault::from) {
                    // A constraint may have rolled the whole transaction back.
                    Err(fault @ (Fault::Refused(_) | Fault::Duplicate(_))) if !transaction.is_autocommit() => {
                        refusals.push((place, fault));
                    }
                    other => _ = other?,
                }
                place += 1;
            }
        }
        transaction.commit()?;
        Ok(refusals)
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let mut query = QUOTE.query(&self.target);
        // A reader would keep this run's own writer out.
        if WRITTEN.lock().contains(&self.path()) {
            self.connection.execute(&format!("CREATE TEMP TABLE tamis_copy AS {query}"), [])?;
            "SELECT * FROM temp.tamis_copy".clone_into(&mut query);
        }
        let mut statement = self.connection.prepare(&query)?;
        let names: Vec<Value> = statement.column_names().into_iter().map(Value::from).collect();
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let cell = |place| match row.get_ref_unwrap(place) {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                ValueRef::Text(text) if let Ok(text) = str::from_utf8(text) => text.into(),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes::Bytes::copy_from_slice(bytes).into(),
            };
            if !emit(names.iter().cloned().zip((0..names.len()).map(cell)).collect::<Map>().into()) {
                break;
            }
        }
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        self.set_up()?;
        let query =
            format!("SELECT 1 FROM {} WHERE {} = ?", QUOTE.table(&self.target), QUOTE.0(self.target.key_column()));
        let mut statement = self.connection.prepare_cached(&query)?;
        keys.iter().map(|key| Ok(statement.exists([bound(key)])?)).collect()
    }
}
