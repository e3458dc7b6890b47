//! A record as the files of one sample.

use std::collections::HashMap;
use std::sync::Arc;

use tamis_core::storage::Ranged;
use tamis_core::{Error, Map, Result, Value};
use tamis_io::Blob;
use tamis_json::Style;

/// The field that has the paths of the files which were copied whole.
const SOURCES: &str = "__sources__";

pub struct Member {
    /// What follows the sample's key and a dot.
    pub name: String,
    pub contents: Blob,
    pub size: u64,
}

#[derive(Default)]
pub struct Sample {
    pub members: Vec<Member>,
    /// How many have each suffix.
    suffixes: HashMap<String, usize>,
}

/// Readers choose a decoder by it, so the contents count for more than the file's name.
fn suffix(blob: &Blob) -> Result<String> {
    let own = blob.whole_file().and_then(|path| path.extension()?.to_str()).map(str::to_lowercase);
    let is_fit = |own: &String| {
        (1..=8).contains(&own.len())
            && own.bytes().all(|it| it.is_ascii_alphanumeric())
            && own != "json"
            && own != "txt"
    };
    Ok(match blob.suffix()? {
        "bin" => own.filter(is_fit).unwrap_or_else(|| "bin".to_owned()),
        "m4v" => "mp4".to_owned(),
        known => known.to_owned(),
    })
}

impl Sample {
    pub fn of(record: &Value, text_key: &str) -> Result<Self> {
        let (mut sample, mut record) = (Self::default(), record.resolved().into_owned());
        if record.as_map().is_none() {
            return Err(Error::row(format!("the record is {}, not an object with fields", record.kind())));
        }
        let text = record.field(text_key).and_then(|text| text.as_str().map(str::to_owned));
        sample.take_media(&mut record)?;
        let source = |member: &Member| Some((member.name.clone(), Value::from(member.contents.whole_file()?)));
        let sources: Map = sample.members.iter().filter_map(source).collect();
        if let Some(fields) = record.as_map_mut().filter(|_| !sources.is_empty()) {
            fields.insert(SOURCES, sources);
        }
        let mut json = Vec::new();
        tamis_json::write_to(&mut json, &record, &Style::COMPACT)?;
        sample.add("json".to_owned(), Blob::of_bytes(json.into()))?;
        text.map(|text| sample.add("txt".to_owned(), Blob::of_bytes(text.into()))).transpose()?;
        Ok(sample)
    }

    /// Returns its name: `jpg` for the first such file, then `1.jpg` and so on.
    fn add(&mut self, suffix: String, contents: Blob) -> Result<Value> {
        let before = *self.suffixes.entry(suffix.clone()).and_modify(|count| *count += 1).or_default();
        let name = if before == 0 { suffix } else { format!("{before}.{suffix}") };
        self.members.push(Member { name: name.clone(), size: contents.size()?, contents });
        Ok(name.into())
    }

    /// Makes a member of each file in `value`, and leaves its name there.
    fn take_media(&mut self, value: &mut Value) -> Result<()> {
        let blob = match value {
            Value::List(items) | Value::Tuple(items) => {
                return Arc::make_mut(items).iter_mut().try_for_each(|item| self.take_media(item));
            }
            Value::Map(fields) => return Arc::make_mut(fields).values_mut().try_for_each(|it| self.take_media(it)),
            Value::Bytes(bytes) => Blob::of_bytes((**bytes).clone()),
            _ if let Some(blob) = value.as_media::<Blob>() => Blob::clone(&blob),
            _ => return Ok(()),
        };
        *value = self.add(suffix(&blob)?, blob)?;
        Ok(())
    }
}
