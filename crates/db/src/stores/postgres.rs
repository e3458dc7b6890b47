//! PostgreSQL: `COPY`, straight into the table for as long as no key is there already.

use std::error::Error as _;
use std::io::Write;
use std::sync::Arc;

use native_tls::{Certificate, TlsConnector};
use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Kind as Form, Type as Sql};
use postgres::{Client, Config, Transaction};
use postgres_native_tls::MakeTlsConnector;
use tamis_core::{Error, Map, Result, Type, Value};

use crate::columns::{Column, Columns, Quote, decimal, scalar};
use crate::http::{authority, lost};
use crate::link::{
    CERTIFICATE, CONNECT_TIME, CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, NAMES, Refusals, Reply,
};
use crate::link::{Target, write_json};
use crate::options::word;

pub static KIND: Kind = Kind {
    defaults: &[("username", "postgres")],
    batch: (5000, std::time::Duration::ZERO),
    ..Kind::new("PostgreSQL", 5432, connect)
};
const QUOTE: Quote = Quote::DOUBLE;
const COLUMNS: &str = "SELECT attname::text, format_type(atttypid, NULL), atthasdef OR attidentity <> '', \
    coalesce(attnum = ANY(indkey), false) FROM pg_attribute LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary \
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

struct Postgres {
    target: Arc<Target>,
    client: Client,
    /// With the places of the key's.
    columns: Option<(Arc<Columns>, Vec<usize>)>,
    /// Whether a key has been met again, so that rows go through a temporary table.
    merges: bool,
}

impl From<postgres::Error> for Fault {
    fn from(error: postgres::Error) -> Self {
        let Some(server) = error.as_db_error() else {
            return match error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}")) {
                text if text.contains("password") => Self::Setup(text, CREDENTIALS),
                text if text.contains("does not support TLS") => Self::Setup(text, CERTIFICATE),
                text => lost(text),
            };
        };
        let (code, text) = (server.code().code(), [server.message()].into_iter().chain(server.detail()));
        let text = text.collect::<Vec<_>>().join(": ");
        match (code, &code[..2]) {
            ("23505", _) => Self::Duplicate(text),
            // Data, constraints, a check option, a row's size, and a trigger's exception.
            (_, "22" | "23" | "44" | "54" | "P0") => Self::Refused(text),
            // The connection, a conflict, resources, a lock, a shutdown, and a read-only standby.
            (_, "08" | "40" | "53" | "57") | ("55P03" | "25006", _) => Self::Outage(text),
            (_, "28") | ("42501", _) => Self::Setup(text, CREDENTIALS),
            _ => Self::Setup(text, NAMES),
        }
    }
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    let unusable = |cause: native_tls::Error| Fault::Setup(cause.to_string(), CERTIFICATE);
    let (mut tls, mut config) = (TlsConnector::builder(), Config::new());
    for root in Certificate::stack_from_pem(&authority(target)?.unwrap_or_default()).map_err(unusable)? {
        tls.add_root_certificate(root);
    }
    // Unless told, it encrypts where it can and checks nothing, as libpq does.
    let unasked = if target.secure.is_none() { SslMode::Prefer } else { SslMode::Disable };
    config.ssl_mode(if target.is_secure() { SslMode::Require } else { unasked });
    tls.danger_accept_invalid_certs(!target.is_secure());
    config.host(&target.host).port(target.port()).connect_timeout(CONNECT_TIME).application_name("tamis");
    config.keepalives_idle(CONNECT_TIME * 6).tcp_user_timeout(target.patience());
    word(&target.username).map(|user| config.user(user));
    word(&target.password).map(|password| config.password(password));
    word(&target.database).map(|name| config.dbname(name));
    let client = config.connect(MakeTlsConnector::new(tls.build().map_err(unusable)?))?;
    Ok(Box::new(Postgres { target: target.clone(), client, columns: None, merges: false }))
}

/// Adds the text that a column of the type `kind` reads as `value`.
fn literal(out: &mut Vec<u8>, value: &Value, kind: &str) -> Result<()> {
    match (value.type_of(), kind.strip_suffix("[]")) {
        (Type::List | Type::Tuple | Type::Set, Some(inner)) => {
            out.push(b'{');
            for (place, item) in value.elements().into_iter().flatten().enumerate() {
                let (item, mut text) = (item?, Vec::new());
                out.extend((place > 0).then_some(b','));
                match item.type_of() {
                    Type::Null => out.extend(b"NULL"),
                    Type::List | Type::Tuple if !inner.starts_with("json") => literal(out, &item, kind)?,
                    _ => {
                        literal(&mut text, &item, inner)?;
                        let escaped = |byte| b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
                        out.extend(b"\"".iter().copied().chain(text.into_iter().flat_map(escaped)).chain(*b"\""));
                    }
                }
            }
            out.push(b'}');
        }
        (Type::Bytes | Type::Str, _) if kind == "bytea" => {
            let value = value.parsed();
            let bytes =
                if let Value::Bytes(bytes) = &*value { bytes } else { value.as_str().unwrap_or_default().as_bytes() };
            out.extend(b"\\x");
            out.extend(
                bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|it| b"0123456789abcdef"[usize::from(it)]),
            );
        }
        (Type::Bytes, _) => return Err(Error::row("bytes need a column of the type bytea")),
        // Text that holds an object or a list is that JSON, as `ToJson` leaves it.
        (Type::Str, _) if kind.starts_with("json") && !is_json(&value.text_form()) => write_json(out, value)?,
        (Type::Str, _) => out.extend_from_slice(value.text_form().as_bytes()),
        (Type::Bool, _) => out.extend_from_slice(if value.is_truthy() { b"true" } else { b"false" }),
        (Type::List | Type::Map, _)
            if kind == "jsonb"
                && let Some(text) = tamis_json::raw(value) =>
        {
            out.extend_from_slice(text)
        }
        _ => out.extend_from_slice(scalar(value)?.text_form().as_bytes()),
    }
    Ok(())
}

fn is_json(text: &str) -> bool {
    text.starts_with(['{', '[']) && tamis_json::parse(text.as_bytes()).is_ok()
}

/// A line in the text format of `COPY`.
fn encode(columns: &Columns, record: &Map) -> Result<Option<Item>> {
    let (mut bytes, mut text) = (Vec::with_capacity(512), Vec::new());
    let columns = columns.arrange(record, |column, value| {
        text.clear();
        if value.is_null() {
            bytes.extend(b"\\N")
        } else {
            literal(&mut text, value, &column.kind)?
        }
        for piece in text.split_inclusive(|byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r')) {
            let (plain, last) = piece.split_at(piece.len() - 1);
            bytes.extend_from_slice(plain);
            bytes.extend_from_slice(match last {
                b"\\" => b"\\\\",
                b"\t" => b"\\t",
                b"\n" => b"\\n",
                b"\r" => b"\\r",
                other => other,
            });
        }
        bytes.push(b'\t');
        Ok(())
    })?;
    *bytes.last_mut().expect("it has a column") = b'\n';
    Ok(Some(Item { bytes, columns, ..Item::default() }))
}

fn copy(transaction: &mut Transaction, table: &str, names: &str, items: &[&Item]) -> Reply<()> {
    let mut writer = transaction.copy_in(&format!("COPY {table} ({names}) FROM STDIN"))?;
    for some in items.chunks(64) {
        writer.write_all(&some.iter().map(|item| &item.bytes[..]).collect::<Vec<_>>().concat()).map_err(lost)?;
    }
    Ok(writer.finish().map(drop)?)
}

impl Postgres {
    fn columns(&mut self) -> Reply<(Arc<Columns>, Vec<usize>)> {
        if self.columns.is_none() {
            let rows = self.client.query(COLUMNS, &[&QUOTE.table(&self.target)])?;
            let column = |row: &postgres::Row| Column { name: row.get(0), kind: row.get(1), has_default: row.get(2) };
            let columns = Columns::new(rows.iter().map(column).collect())?;
            let key = match &self.target.key_col {
                Some(name) => vec![columns.place_of(&name.into()).map_err(Error::run)?],
                None => (0..rows.len()).filter(|&place| rows[place].get(3)).collect(),
            };
            self.columns = Some((columns.into(), key));
        }
        Ok(self.columns.clone().expect("just set"))
    }

    fn set_up(&mut self) -> Reply<()> {
        Ok(self.target.setup.iter().try_for_each(|sql| self.client.batch_execute(sql))?)
    }

    fn send(&mut self, items: &[&Item]) -> Reply<()> {
        let ((columns, key), table) = (self.columns()?, QUOTE.table(&self.target));
        let mut transaction = self.client.transaction()?;
        for run in items.chunk_by(|a, b| a.columns == b.columns) {
            let names = columns.names(&run[0].columns, QUOTE);
            if !self.merges || key.is_empty() || !key.iter().all(|place| run[0].columns.contains(place)) {
                copy(&mut transaction, &table, &names, run)?;
                continue;
            }
            transaction.batch_execute(&format!(
                "CREATE TEMP TABLE tamis_new AS SELECT {names} FROM {table} WITH NO DATA; \
                 ALTER TABLE tamis_new ADD tamis_place int GENERATED ALWAYS AS IDENTITY (CACHE 1000)"
            ))?;
            copy(&mut transaction, "tamis_new", &names, run)?;
            let others =
                run[0].columns.iter().filter(|place| !key.contains(place)).map(|&it| columns.names(&[it], QUOTE));
            let changes = others.map(|name| format!("{name} = excluded.{name}")).collect::<Vec<_>>().join(", ");
            let action = if changes.is_empty() { "NOTHING".to_owned() } else { format!("UPDATE SET {changes}") };
            let key = columns.names(&key, QUOTE);
            transaction.batch_execute(&format!(
                "INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT DISTINCT ON ({key}) {names} FROM tamis_new \
                 ORDER BY {key}, tamis_place DESC ON CONFLICT ({key}) DO {action}; DROP TABLE tamis_new"
            ))?;
        }
        Ok(transaction.commit()?)
    }
}

fn is_nested(kind: &Sql) -> bool {
    [Sql::JSON, Sql::JSONB].contains(kind) || matches!(kind.kind(), Form::Array(_) | Form::Composite(_))
}

fn value(row: &postgres::Row, place: usize, kind: &Sql) -> Result<Value> {
    if *kind == Sql::BYTEA {
        return Ok(row.get::<_, Option<Vec<u8>>>(place).map(bytes::Bytes::from).into());
    }
    let Some(text) = row.get::<_, Option<&str>>(place) else { return Ok(Value::Null) };
    Ok(match *kind {
        Sql::BOOL => (text == "true").into(),
        Sql::INT2 | Sql::INT4 | Sql::INT8 | Sql::OID | Sql::NUMERIC => decimal(text),
        Sql::FLOAT4 | Sql::FLOAT8 => text.parse::<f64>().map_err(Error::row)?.into(),
        _ if is_nested(kind) || kind.name() == "vector" => tamis_json::parse(text.as_bytes())?,
        _ => text.into(),
    })
}

impl Link for Postgres {
    fn encoder(&mut self) -> Reply<Encoder> {
        let (columns, _) = self.set_up().and_then(|()| self.columns())?;
        Ok(Box::new(move |record, _| encode(&columns, record)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        match self.send(items) {
            Err(Fault::Duplicate(_)) if !self.merges && !self.target.only_inserts() => {
                self.merges = true;
                self.write(items)
            }
            sent => sent.map(|()| Vec::new()),
        }
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let query = QUOTE.query(&self.target);
        let statement = self.client.prepare(&query)?;
        let columns: Vec<_> = statement.columns().iter().map(|it| (Value::from(it.name()), it.type_())).collect();
        let cell = |(place, (_, kind)): (usize, &(Value, &Sql))| match *kind {
            &Sql::BYTEA => format!("c{place}"),
            kind if is_nested(kind) => format!("to_json(c{place})::text"),
            _ => format!("c{place}::text"),
        };
        let cells = columns.iter().enumerate().map(cell).collect::<Vec<_>>().join(", ");
        let names = (0..columns.len()).map(|place| format!("c{place}")).collect::<Vec<_>>().join(", ");
        let mut rows = self.client.query_raw(&format!("SELECT {cells} FROM ({query}) AS found ({names})"), [0; 0])?;
        while let Some(row) = rows.next()? {
            let field = |(place, (name, kind)): (usize, &(Value, &Sql))| Ok((name.clone(), value(&row, place, kind)?));
            if !emit(columns.iter().enumerate().map(field).collect::<Result<Map>>()?.into()) {
                break;
            }
        }
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        if self.columns.is_none() {
            self.set_up()?;
        }
        let (columns, _) = self.columns()?;
        let Column { name, kind, .. } =
            &columns.all[columns.place_of(&self.target.key_column().into()).map_err(Error::run)?];
        // Without a length, `character` would be one of them.
        let (name, kind) = (QUOTE.0(name), if kind == "character" { "bpchar" } else { kind });
        let query = format!(
            "SELECT EXISTS (SELECT FROM {} AS stored WHERE stored.{name} = asked.key::{kind}) \
             FROM unnest($1::text[]) WITH ORDINALITY AS asked (key, place) ORDER BY place",
            QUOTE.table(&self.target)
        );
        let rows = self.client.query(&query, &[&keys.iter().map(Value::to_string).collect::<Vec<_>>()])?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }
}
