//! ClickHouse: `JSONEachRow` over HTTP.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use tamis_core::{BigInt, Error, Map, Result, Type, Value};

use crate::columns::{Column, Columns, Quote, scalar};
use crate::http::{self, Http, at, escaped, lost};
use crate::link::{CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, NAMES, Refusals, Reply, Target, among, json};
use crate::options::word;

/// Each insert makes a part, so it wants few and large ones.
pub static KIND: Kind = Kind {
    defaults: &[("username", "default"), ("database", "default")],
    batch: (100_000, Duration::from_millis(100)),
    only_appends: true,
    ..Kind::new("ClickHouse", 8123, connect)
};
const QUOTE: Quote = Quote(|name| format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")));
const READING: &str = "&default_format=JSONEachRow&output_format_json_quote_64bit_integers=0\
    &output_format_json_quote_decimals=1&http_write_exception_in_output_format=0";
/// With the first, an error cannot come after the status.
const WRITING: &str = "&wait_end_of_query=1&input_format_skip_unknown_fields=0&date_time_input_format=best_effort";
/// Codes of values that cannot be parsed or converted, or that break a constraint.
const OF_DATA: [u16; 24] =
    [6, 25, 26, 27, 33, 36, 38, 41, 53, 69, 70, 72, 117, 128, 130, 131, 190, 321, 349, 376, 469, 675, 676, 691];
/// Codes of time limits, load, the network, memory, a read-only replica, space, too many parts, and Keeper.
const PASSING: [u16; 11] = [159, 202, 209, 210, 236, 241, 242, 243, 252, 319, 999];
/// A parameter of a request may have 128 KiB.
const PARAMETER_BYTES: usize = 100 << 10;

struct ClickHouse {
    target: Arc<Target>,
    http: Http,
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    if target.port.is_none() && !matches!(target.tcp_port, None | Some(9000 | 9440)) {
        let text = "`tcp_port` is that of the native protocol, and Tamis speaks HTTP".to_owned();
        return Err(Fault::Setup(text, "give the server's HTTP port as `port`"));
    }
    let port = if target.port.is_none() && target.is_secure() { 8443 } else { target.port() };
    Ok(Box::new(ClickHouse { target: target.clone(), http: Http::new(target, port)? }))
}

fn fault(text: &[u8]) -> Fault {
    let text = String::from_utf8_lossy(text).into_owned();
    match text.split_once("Code: ").and_then(|(_, rest)| rest.split_once('.')?.0.parse().ok()) {
        Some(code) if OF_DATA.contains(&code) => Fault::Refused(text),
        Some(code) if PASSING.contains(&code) => Fault::Outage(text),
        Some(164 | 192..=194 | 497 | 516) => Fault::Setup(text, CREDENTIALS),
        Some(_) => Fault::Setup(text, NAMES),
        None => Fault::Setup(text, "check that `port` is the server's HTTP port"),
    }
}

/// The type without what only says how it is stored.
fn bare(kind: &str) -> &str {
    let inner = ["lowcardinality(", "nullable("].iter().find_map(|it| kind.strip_prefix(it)?.strip_suffix(')'));
    inner.map_or(kind, bare)
}

/// ClickHouse would wrap a whole number around without a word.
fn check_range(value: &Value, kind: &str) -> Result<()> {
    if let Some(inner) = kind.strip_prefix("array(").and_then(|it| it.strip_suffix(')')).filter(|it| it.contains("int"))
    {
        return value.elements().into_iter().flatten().try_for_each(|item| check_range(&item?, bare(inner)));
    }
    let is_unsigned = kind.starts_with('u');
    let Some(Ok(bits)) = kind[usize::from(is_unsigned)..].strip_prefix("int").map(str::parse::<u32>) else {
        return Ok(());
    };
    let bits = bits - u32::from(!is_unsigned);
    let big = |number: &BigInt| {
        (number.sign() != BigInt::from(-1).sign() || !is_unsigned) && number.max(&!number).bits() <= bits.into()
    };
    let fits = match &*value.parsed() {
        Value::Int(number) => (*number >= 0 || !is_unsigned) && 64 - number.max(&!number).leading_zeros() <= bits,
        Value::BigInt(number) => big(number),
        Value::Str(text) => text.trim().parse().map_or(true, |number| big(&number)),
        _ => true,
    };
    if fits { Ok(()) } else { Err(Error::row(format!("{} is outside the range of its type", value.brief()))) }
}

fn encode(columns: &Columns, record: &Map) -> Result<Option<Item>> {
    let field = |(key, value): &(Value, Value)| {
        let Column { name, kind, .. } = &columns.all[columns.place_of(key)?];
        check_range(value, kind).map_err(|error| error.at(format!("`{name}`")))?;
        let value = match value.type_of() {
            Type::List | Type::Tuple | Type::Map if kind == "string" => scalar(value)?,
            _ => value.clone(),
        };
        Ok((name.into(), value))
    };
    let mut bytes = json(Map::from_distinct(record.iter().map(field).collect::<Result<_>>()?))?;
    bytes.push(b'\n');
    Ok(Some(Item { bytes, ..Item::default() }))
}

impl ClickHouse {
    fn path(&self, more: &str) -> String {
        format!("/?database={}{more}", escaped(word(&self.target.database).unwrap_or_default()))
    }

    fn execute(&self, more: &str, body: &[u8]) -> Reply<()> {
        match self.http.call("POST", &self.path(more), body)? {
            (200, reply) if reply.is_empty() => Ok(()),
            (_, reply) => Err(fault(&reply)),
        }
    }

    fn query(&self, query: &str, parameters: &str, emit: Emit) -> Reply<()> {
        let reply = self.http.send("POST", &self.path(&format!("{READING}{parameters}")), query.as_bytes(), true)?;
        if reply.status() != 200 {
            return Err(fault(&http::read(reply)?.1));
        }
        let mut lines = BufReader::with_capacity(1 << 16, reply.into_body().into_reader()).split(b'\n');
        while let Some(line) = lines.next().transpose().map_err(lost)? {
            // An error that comes after the first rows is in their midst.
            if !line.starts_with(b"{") {
                return Err(fault(
                    &[line].into_iter().chain(lines.take(8).map_while(Result::ok)).collect::<Vec<_>>().concat(),
                ));
            }
            if !emit(tamis_json::parse_owned(line)?) {
                break;
            }
        }
        Ok(())
    }

    fn set_up(&self) -> Reply<()> {
        self.target.setup.iter().try_for_each(|sql| self.execute("", sql.as_bytes()))
    }
}

impl Link for ClickHouse {
    fn encoder(&mut self) -> Reply<Encoder> {
        self.set_up()?;
        let mut all = Vec::new();
        self.query(&format!("DESCRIBE TABLE {}", QUOTE.table(&self.target)), "", &mut |line| {
            let kind = bare(&at(&line, &["type"]).to_string().to_lowercase()).to_owned();
            all.push(Column { name: at(&line, &["name"]).to_string(), kind, has_default: true });
            true
        })?;
        let columns = Columns::new(all)?;
        Ok(Box::new(move |record, _| encode(&columns, record)))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        let query = escaped(&format!("INSERT INTO {} FORMAT JSONEachRow", QUOTE.table(&self.target)));
        let body = items.iter().map(|item| &item.bytes[..]).collect::<Vec<_>>().concat();
        self.execute(&format!("{WRITING}&query={query}"), &body).map(|()| Vec::new())
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        self.query(&QUOTE.query(&self.target), "", emit)
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        self.set_up()?;
        let quoted = keys.iter().map(|key| format!("'{}'", key.to_string().replace('\\', "\\\\").replace('\'', "\\'")));
        let parameter = escaped(&format!("[{}]", quoted.collect::<Vec<_>>().join(",")));
        if parameter.len() > PARAMETER_BYTES {
            return Err(Fault::Refused("the key is too long".to_owned()));
        }
        let (key, table, mut found) = (QUOTE.0(self.target.key_column()), QUOTE.table(&self.target), Vec::new());
        let query =
            format!("SELECT DISTINCT toString({key}) AS tamis_key FROM {table} WHERE {key} IN {{keys:Array(String)}}");
        self.query(&query, &format!("&param_keys={parameter}"), &mut |row| {
            (found.push(at(&row, &["tamis_key"]).to_string()), true).1
        })?;
        Ok(among(keys, found))
    }
}
