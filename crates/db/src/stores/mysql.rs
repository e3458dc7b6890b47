//! MySQL and MariaDB: prepared statements of many rows, in a transaction for each batch.

use std::sync::Arc;

use mysql::consts::ColumnType::*;
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, SslOpts, TxOpts};
use tamis_core::{Error, Map, Result, Value};

use crate::columns::{Column, Columns, Quote, decimal};
use crate::http::lost;
use crate::link::{
    CERTIFICATE, CONNECT_TIME, CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, NAMES, Refusals, Reply,
};
use crate::link::{Target, among};
use crate::options::word;

pub static KIND: Kind = Kind {
    defaults: &[("username", "root")],
    batch: (5000, std::time::Duration::ZERO),
    ..Kind::new("MySQL", 3306, connect)
};
const QUOTE: Quote = Quote::BACK;
const MOST_PARAMETERS: usize = 65_535;
const ROWS_IN_A_STATEMENT: usize = 256;
const BINARY: u16 = 63;

struct MySql {
    target: Arc<Target>,
    connection: Conn,
    columns: Option<Arc<Columns>>,
    max_packet: usize,
}

impl From<mysql::Error> for Fault {
    fn from(error: mysql::Error) -> Self {
        let server = match error {
            mysql::Error::MySqlError(server) => server,
            mysql::Error::TlsError(_) | mysql::Error::DriverError(mysql::DriverError::TlsNotSupported) => {
                return Self::Setup(error.to_string(), CERTIFICATE);
            }
            other => return lost(other),
        };
        let text = server.to_string();
        match (server.code, server.state.get(..2).unwrap_or_default()) {
            (1062 | 1586, _) => Self::Duplicate(text),
            // Besides the classes of data and constraints: truncation, no default, a wrong value, a trigger's signal,
            // a row's size, a generated column, and a check.
            (1265 | 1364 | 1366 | 1644 | 1118 | 1906 | 3105 | 3819, _) | (_, "22" | "23") => Self::Refused(text),
            // Too many connections, a shutdown, a lock, a deadlock, a killed query, and a read-only standby.
            (1040 | 1053 | 1205 | 1213 | 1317 | 1927 | 1290, _) | (_, "08") => Self::Outage(text),
            (1044 | 1045 | 1142 | 1698 | 3159, _) => Self::Setup(text, CREDENTIALS),
            _ => Self::Setup(text, NAMES),
        }
    }
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&target.host))
        .tcp_port(target.port())
        .prefer_socket(false)
        .user(word(&target.username))
        .pass(word(&target.password))
        .db_name(word(&target.database))
        .tcp_connect_timeout(Some(CONNECT_TIME))
        .read_timeout(Some(target.patience()))
        .write_timeout(Some(target.patience()))
        .stmt_cache_size(128)
        .ssl_opts(target.is_secure().then(|| SslOpts::default().with_root_cert_path(target.ca_file.clone())));
    let mut connection = Conn::new(options)?;
    // Otherwise a value that does not fit may be cut, and a result that is read slowly is given up after a minute.
    connection.query_drop(
        "SET NAMES utf8mb4, sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES'), \
         net_write_timeout = 86400",
    )?;
    let max_packet = connection.query_first("SELECT @@max_allowed_packet")?.unwrap_or(4 << 20);
    Ok(Box::new(MySql { target: target.clone(), connection, columns: None, max_packet }))
}

fn bound(cell: &Value) -> mysql::Value {
    match cell {
        Value::Null => mysql::Value::NULL,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Bytes(bytes) => bytes.to_vec().into(),
        other => other.text_form().as_bytes().into(),
    }
}

fn check(_: &Column, cell: &Value) -> Result<()> {
    match cell {
        Value::Float(number) if !number.is_finite() => Err(Error::row(format!("MySQL cannot hold {cell}"))),
        _ => Ok(()),
    }
}

/// Of a cell as the text protocol gives it.
fn value(cell: mysql::Value, column: &mysql::Column) -> Result<Value> {
    let mysql::Value::Bytes(bytes) = cell else { return Ok(Value::Null) };
    let kind = column.column_type();
    let is_binary = matches!(kind, MYSQL_TYPE_BIT | MYSQL_TYPE_GEOMETRY)
        || kind.is_character_type() && column.character_set() == BINARY;
    Ok(match (kind, str::from_utf8(&bytes)) {
        (MYSQL_TYPE_JSON, _) => tamis_json::parse_owned(bytes)?,
        (MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE, Ok(text)) => text.parse::<f64>().map_err(Error::row)?.into(),
        (_, Ok(text)) if kind.is_numeric_type() && !is_binary => decimal(text),
        (_, Ok(text)) if !is_binary => text.into(),
        _ => bytes::Bytes::from(bytes).into(),
    })
}

impl MySql {
    fn columns(&mut self) -> Reply<Arc<Columns>> {
        if self.columns.is_none() {
            type Line = (String, String, String, String, Option<String>, String);
            let column = |(name, kind, nullable, _, default, extra): Line| Column {
                name,
                kind,
                has_default: nullable == "NO" || default.is_some() || !extra.is_empty(),
            };
            let all = self.connection.query_map(format!("SHOW COLUMNS FROM {}", QUOTE.table(&self.target)), column)?;
            self.columns = Some(Columns::new(all)?.into());
        }
        Ok(self.columns.clone().expect("just set"))
    }

    fn set_up(&mut self) -> Reply<()> {
        Ok(self.target.setup.iter().try_for_each(|sql| self.connection.query_drop(sql))?)
    }
}

impl Link for MySql {
    fn encoder(&mut self) -> Reply<Encoder> {
        let columns = self.set_up().and_then(|()| self.columns())?;
        Ok(Box::new(move |record, _| columns.item(record, check)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        // The server would hang up.
        if items.iter().flat_map(|item| &item.cells).map(Value::size).sum::<usize>() + 1024 > self.max_packet {
            return Err(Fault::Refused(format!("it is over the server's max_allowed_packet of {}", self.max_packet)));
        }
        let (verb, table) = (if self.target.only_inserts() { "INSERT" } else { "REPLACE" }, QUOTE.table(&self.target));
        let columns = self.columns()?;
        let mut transaction = self.connection.start_transaction(TxOpts::default())?;
        for mut run in items.chunk_by(|a, b| a.columns == b.columns) {
            let (width, names) = (run[0].columns.len(), columns.names(&run[0].columns, QUOTE));
            let marks = format!("({})", vec!["?"; width].join(","));
            while !run.is_empty() {
                // With powers of two, a few statements serve batches of any length.
                let count = 1 << run.len().min(ROWS_IN_A_STATEMENT).min(MOST_PARAMETERS / width).ilog2();
                let rows = run.split_off(..count).expect("it has so many");
                let cells: Vec<_> = rows.iter().flat_map(|item| &item.cells).map(bound).collect();
                let statement = format!("{verb} INTO {table} ({names}) VALUES {}", vec![&*marks; count].join(","));
                transaction.exec_drop(statement, cells)?;
            }
        }
        transaction.commit()?;
        Ok(Vec::new())
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let mut rows = self.connection.query_iter(QUOTE.query(&self.target))?;
        let columns = rows.columns().as_ref().to_vec();
        let names: Vec<Value> = columns.iter().map(|column| column.name_str().into()).collect();
        for row in rows.by_ref() {
            let cells = row?.unwrap().into_iter().zip(&columns).map(|(cell, column)| value(cell, column));
            let record =
                names.iter().zip(cells).map(|(name, cell)| Ok((name.clone(), cell?))).collect::<Result<Map>>()?;
            if !emit(record.into()) {
                break;
            }
        }
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        self.set_up()?;
        let (key, marks) = (QUOTE.0(self.target.key_column()), vec!["?"; keys.len()].join(","));
        let query = format!(
            "SELECT DISTINCT CAST({key} AS BINARY) FROM {} WHERE {key} IN ({marks})",
            QUOTE.table(&self.target)
        );
        let found: Vec<Vec<u8>> = self.connection.exec(query, keys.iter().map(Value::to_string).collect::<Vec<_>>())?;
        Ok(among(keys, found.iter().map(|key| String::from_utf8_lossy(key).into_owned())))
    }
}
