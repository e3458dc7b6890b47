//! A look-up table as a value.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use tamis_core::{Error, ErrorKind, Map, Memory, Object, Result, Str, Type, Value};

use super::file::File;
use crate::store::{Budget, Codec, Cursor, Identities, Table, hash};

pub struct LookUp {
    file: File,
    budget: Arc<Budget>,
    codec: Codec,
    identities: Identities,
    /// From a key to its value, followed by the key itself unless that is text; and how many keys differ.
    loaded: OnceLock<Result<(Table, usize)>>,
    /// Made only for code that needs it all at once.
    whole: OnceLock<Result<Value>>,
}

impl LookUp {
    pub fn new(file: File, memory: &Arc<Memory>) -> Self {
        let (codec, identities) = Default::default();
        Self { file, budget: Budget::new(memory), codec, identities, loaded: OnceLock::new(), whole: OnceLock::new() }
    }

    fn load(&self) -> Result<(Table, usize)> {
        let (mut table, mut length, mut bytes) = (Table::new(&self.budget, self.budget.share()), 0, Vec::new());
        self.file.read(|key, value| {
            bytes.clear();
            self.identities.write(key, &mut bytes);
            let (key_end, hash) = (bytes.len(), hash(&bytes));
            let earlier = table.place_of(hash, &bytes)?;
            if earlier.is_some() && !self.file.is_dict() {
                return Ok(());
            }
            self.codec.encode(value, &mut bytes)?;
            if key.type_of() != Type::Str {
                self.codec.encode(key, &mut bytes)?;
            }
            length += usize::from(earlier.is_none());
            table.insert(hash, &bytes[..key_end], &bytes[key_end..], earlier)
        })?;
        Ok((table, length))
    }

    fn loaded(&self) -> Result<&(Table, usize)> {
        // With a part of the table missing, no answer could be trusted.
        let stopping = |error| Error { kind: ErrorKind::Run, ..error }.at("a look-up table cannot be read");
        self.loaded.get_or_init(|| self.load().map_err(stopping)).as_ref().map_err(Error::clone)
    }

    fn find<T>(&self, key: &Value, read: impl Fn(&[u8]) -> T) -> Result<Option<T>> {
        let mut bytes = Vec::with_capacity(64);
        self.identities.write(key, &mut bytes);
        self.loaded()?.0.find(hash(&bytes), &bytes, |_, entry| read(entry))
    }

    fn read_whole(&self) -> Result<Value> {
        let (table, length) = self.loaded()?;
        let (mut map, mut cursor) = (Map::with_capacity(*length), Cursor::default());
        while cursor.advance(table.entries())? {
            let mut entry = cursor.value();
            let value = self.codec.decode(&mut entry)?.resolved().into_owned();
            let key = match entry {
                [] => Identities::text(cursor.key()).into(),
                _ => self.codec.decode(&mut entry)?,
            };
            map.insert(key, value);
        }
        Ok(if self.file.is_dict() { map.into() } else { Value::Set(Arc::new(map)) })
    }
}

impl fmt::Debug for LookUp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.file.fmt(f)
    }
}

impl Object for LookUp {
    fn type_name(&self) -> Cow<'static, str> {
        if self.file.is_dict() { "dict" } else { "set" }.into()
    }

    fn repr(&self) -> String {
        format!("<{} from {}>", self.type_name(), self.file.path.display())
    }

    fn call_method(
        self: Arc<Self>,
        name: &str,
        arguments: &[Value],
        keywords: &[(Str, Value)],
    ) -> Option<Result<Value>> {
        Some(match (name, arguments, keywords) {
            ("__len__", [], []) => self.loaded().map(|(_, length)| (*length).into()),
            ("__contains__", [key], []) => self.contains(key).map(Value::Bool),
            ("get", [key, default @ ..], []) if default.len() < 2 && self.file.is_dict() => {
                self.look_up(key).map(|found| found.or_else(|| default.first().cloned()).into())
            }
            _ => return None,
        })
    }

    fn contents(&self) -> Option<Result<Value>> {
        Some(self.whole.get_or_init(|| self.read_whole()).clone())
    }

    /// One that cannot be read counts as true, so that the look-up that follows reports why.
    fn is_truthy(&self) -> bool {
        !matches!(self.loaded(), Ok((_, 0)))
    }

    fn contains(&self, member: &Value) -> Result<bool> {
        Ok(self.find(member, |_| ())?.is_some())
    }

    fn look_up(&self, key: &Value) -> Result<Option<Value>> {
        if !self.file.is_dict() {
            return Err(Error::row("TypeError: 'set' object is not subscriptable"));
        }
        self.find(key, |mut entry| self.codec.decode(&mut entry))?.transpose()
    }
}
