//! Redis: one set, of the text of each record's key.

use std::collections::HashSet;
use std::sync::Arc;

use redis::{
    Client, Connection, ConnectionAddr, ErrorKind, IntoConnectionInfo, RedisConnectionInfo, RedisError, RedisResult,
    cmd,
};
use tamis_core::{Error, Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::http::lost;
use crate::link::{CONNECT_TIME, CREDENTIALS, Emit, Encoder, Fault, Item, Kind, Link, Refusals, Reply, Target};
use crate::options::word;

pub static KIND: Kind = Kind { defaults: &[("table", "tamis:seen")], ..Kind::new("Redis", 6379, connect) };

struct Redis {
    target: Arc<Target>,
    connection: Connection,
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        match error.code() {
            _ if error.kind() == ErrorKind::AuthenticationFailed => Self::Setup(error.to_string(), CREDENTIALS),
            Some("NOAUTH" | "WRONGPASS" | "NOPERM") => Self::Setup(error.to_string(), CREDENTIALS),
            None | Some("LOADING" | "BUSY" | "MASTERDOWN" | "READONLY" | "TRYAGAIN") => lost(error),
            Some(_) => Self::Setup(error.to_string(), "check that `table` names a set, in Redis 6.2 or later"),
        }
    }
}

fn connect(target: &Arc<Target>) -> Reply<Box<dyn Link>> {
    target.refuse_ca_file()?;
    let (host, port) = (target.host.clone(), target.port());
    let address = match target.is_secure() {
        true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
        false => ConnectionAddr::Tcp(host, port),
    };
    let number = word(&target.database).unwrap_or("0").parse().map_err(|_| Error::usage("`db` takes a number"))?;
    let mut settings = RedisConnectionInfo::default().set_db(number);
    if let Some(user) = word(&target.username) {
        settings = settings.set_username(user);
    }
    if let Some(password) = word(&target.password) {
        settings = settings.set_password(password);
    }
    let client = Client::open(address.into_connection_info()?.set_redis_settings(settings))?;
    let connection = client.get_connection_with_timeout(CONNECT_TIME)?;
    connection.set_read_timeout(Some(target.patience()))?;
    Ok(Box::new(Redis { target: target.clone(), connection }))
}

impl Link for Redis {
    fn encoder(&mut self) -> Reply<Encoder> {
        cmd("SCARD").arg(self.target.name()).exec(&mut self.connection)?;
        let field = self.target.key_column().to_owned();
        Ok(Box::new(move |record, _| match record.get(&*field).filter(|key| !key.is_null()) {
            Some(key) => Ok(Some(Item { key: key.to_string(), ..Item::default() })),
            None => Err(Error::row(format!("the record has no `{field}`"))),
        }))
    }

    fn write(&mut self, items: &[&Item]) -> Reply<Refusals> {
        let keys: Vec<_> = items.iter().map(|item| &item.key).collect();
        cmd("SADD").arg(self.target.name()).arg(keys).exec(&mut self.connection)?;
        Ok(Vec::new())
    }

    fn scan(&mut self, emit: Emit) -> Reply<()> {
        let mut scan = cmd("SSCAN");
        scan.arg(self.target.name()).cursor_arg(0).arg("COUNT").arg(self.target.batch_size);
        // A set that is resized meanwhile may give a key twice.
        let mut seen = HashSet::new();
        let is_new = |key: &RedisResult<String>| key.as_ref().map_or(true, |key| seen.insert(xxh3_128(key.as_bytes())));
        for key in scan.iter::<String>(&mut self.connection)?.filter(is_new).skip(self.target.skip) {
            if !emit(Map::from([(self.target.key_column(), key?.into())]).into()) {
                break;
            }
        }
        Ok(())
    }

    fn has(&mut self, keys: &[Value]) -> Reply<Vec<bool>> {
        let keys: Vec<_> = keys.iter().map(Value::to_string).collect();
        Ok(cmd("SMISMEMBER").arg(self.target.name()).arg(keys).query(&mut self.connection)?)
    }
}
