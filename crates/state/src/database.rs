//! Results by key, in SQLite. A kill or a power cut loses at most the latest.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};
use tamis_core::{Error, Result, Results};

use crate::FORMAT;

/// How long it waits for other runs that share it.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Database {
    path: PathBuf,
    is_shared: bool,
    /// Whether it gives what it holds.
    recalls: bool,
    /// Made on first use, so that a run without results has no file.
    connection: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(path: PathBuf, is_shared: bool, recalls: bool) -> Self {
        Self { path, is_shared, recalls, connection: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves all of it in the one file.
    pub fn close(&self) {
        self.connection.lock().take();
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(PATIENCE)?;
        if !self.is_shared {
            // It then needs no shared memory, which network file systems lack.
            connection.pragma_update(None, "locking_mode", "exclusive")?;
        }
        // SQLite does not wait for another process that is making the same switch.
        let switch = || connection.pragma_update(None, "journal_mode", "wal");
        for _ in 0..1000 {
            match switch() {
                Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                other => {
                    other?;
                    break;
                }
            }
        }
        connection.execute_batch(&format!(
            "pragma synchronous = normal;
             create table if not exists results_{FORMAT} (key blob primary key, value blob not null)"
        ))?;
        Ok(connection)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let failed = |cause: rusqlite::Error| match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Error::run(format!("{} is damaged", self.path.display())).hint("delete it; it only saves time")
            }
            _ => Error::writing(&self.path)(cause),
        };
        let connection = &mut *self.connection.lock();
        if connection.is_none() {
            fs::create_dir_all(self.path.with_file_name("")).map_err(Error::writing(&self.path))?;
            *connection = Some(self.connect().map_err(failed)?);
        }
        work(connection.as_mut().expect("just made")).map_err(failed)
    }
}

impl Results for Database {
    fn get(&self, key: u128) -> Result<Option<Vec<u8>>> {
        if !self.recalls {
            return Ok(None);
        }
        self.with(|connection| {
            let mut query = connection.prepare_cached(&format!("select value from results_{FORMAT} where key = ?"))?;
            query.query_row([key.to_be_bytes()], |row| row.get(0)).optional()
        })
    }

    fn put(&self, results: &[(u128, Vec<u8>)]) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut insert = transaction.prepare_cached(&format!("replace into results_{FORMAT} values (?, ?)"))?;
            results.iter().try_for_each(|(key, value)| insert.execute((key.to_be_bytes(), value)).map(drop))?;
            drop(insert);
            transaction.commit()
        })
    }
}
