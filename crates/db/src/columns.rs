//! What the SQL stores share: names, queries, and records laid out as a table's columns.

use foldhash::HashMap;
use tamis_core::{BigInt, Error, Map, Result, Type, Value, did_you_mean};
use tamis_json::Style;

use crate::link::{Fault, Item, NAMES, Reply};
use crate::options::Options;

/// How a store quotes a name.
#[derive(Clone, Copy)]
pub struct Quote(pub fn(&str) -> String);

impl Quote {
    pub const DOUBLE: Self = Self(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    pub const BACK: Self = Self(|name| format!("`{}`", name.replace('`', "``")));

    /// The table, which may have its database or schema in front.
    pub fn table(self, options: &Options) -> String {
        options.name().splitn(2, '.').map(self.0).collect::<Vec<_>>().join(".")
    }

    /// `select` and `where` are SQL from the flow.
    pub fn query(self, options: &Options) -> String {
        let filter = options.r#where.iter().filter(|it| !it.trim().is_empty()).map(|it| format!(" WHERE {it}"));
        let order = options.sortby.iter().map(|column| format!(" ORDER BY {} DESC", self.0(column)));
        let most = options.most().or((options.skip > 0).then_some(i64::MAX as usize / 2));
        let limit = most.map(|most| format!(" LIMIT {most} OFFSET {}", options.skip));
        let rest: String = filter.chain(order).chain(limit).collect();
        format!("SELECT {} FROM {}{rest}", options.select, self.table(options))
    }
}

pub struct Column {
    pub name: String,
    /// In the store's words, in lower case.
    pub kind: String,
    /// Whether leaving it out differs from giving null.
    pub has_default: bool,
}

pub struct Columns {
    pub all: Vec<Column>,
    places: HashMap<String, usize>,
}

impl Columns {
    pub fn new(all: Vec<Column>) -> Reply<Self> {
        if all.is_empty() {
            return Err(Fault::Setup("there is no such table".to_owned(), NAMES));
        }
        let lower = all.iter().enumerate().map(|(place, column)| (column.name.to_lowercase(), place));
        let exact = all.iter().enumerate().map(|(place, column)| (column.name.clone(), place));
        Ok(Self { places: lower.chain(exact).collect(), all })
    }

    pub fn place_of(&self, key: &Value) -> Result<usize> {
        let key = key.text_form();
        self.places.get(&*key).or_else(|| self.places.get(&key.to_lowercase())).copied().ok_or_else(|| {
            let hint = did_you_mean(&key, self.all.iter().map(|column| &*column.name));
            Error::row(format!("the table has no column {}", Value::from(key).brief()))
                .hint(hint.as_deref().unwrap_or("add it, or choose the fields with `Select`"))
        })
    }

    /// Gives `each` every column but those that the record leaves to their defaults, and returns their places.
    pub fn arrange(&self, record: &Map, mut each: impl FnMut(&Column, &Value) -> Result<()>) -> Result<Vec<usize>> {
        let (mut cells, mut places) = (vec![None; self.all.len()], Vec::with_capacity(self.all.len()));
        for (key, value) in record {
            if cells[self.place_of(key)?].replace(value).is_some() {
                return Err(Error::row(format!("two fields stand for the column {}", key.brief())));
            }
        }
        for (place, (column, cell)) in self.all.iter().zip(cells).enumerate() {
            if let Some(cell) = cell.or((!column.has_default).then_some(&Value::Null)) {
                each(column, cell).map_err(|error| error.at(format!("`{}`", column.name)))?;
                places.push(place);
            }
        }
        if places.is_empty() { Err(Error::row("the record has no fields")) } else { Ok(places) }
    }

    /// With cells that `check` has accepted, ready to be bound.
    pub fn item(&self, record: &Map, check: impl Fn(&Column, &Value) -> Result<()>) -> Result<Option<Item>> {
        let mut cells = Vec::with_capacity(self.all.len());
        let columns = self.arrange(record, |column, value| {
            let cell = scalar(value)?;
            check(column, &cell).map(|()| cells.push(cell))
        })?;
        Ok(Some(Item { columns, cells, ..Item::default() }))
    }

    pub fn names(&self, places: &[usize], quote: Quote) -> String {
        places.iter().map(|&place| quote.0(&self.all[place].name)).collect::<Vec<_>>().join(", ")
    }
}

/// A list or an object becomes JSON, and what Python made its text.
pub fn scalar(value: &Value) -> Result<Value> {
    Ok(match value.type_of() {
        Type::List | Type::Tuple | Type::Set | Type::Map => {
            tamis_json::to_string(value, &Style { bytes: tamis_json::BytesAs::Base64, ..Style::PYTHON })?.into()
        }
        Type::Media | Type::Object => value.to_string().into(),
        _ => value.parsed().into_owned(),
    })
}

/// A whole number is one of any size. Any other stays text, which loses no digit.
pub fn decimal(text: &str) -> Value {
    text.parse::<BigInt>().map_or_else(|_| text.into(), Value::from)
}
