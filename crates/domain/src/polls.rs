//! The rows of one poll as one record.

use tamis_core::{
    Build, Error, Flow, Map, Outcome, Processor, Registry, Result, Settings, Str, Traits, Utility, Value, parameters,
};

use crate::step::{get, need, object, on_objects};

const SOURCE: &str = "https://cdn.economistdatateam.com/2024-us-tracker/harris/data/polls/polltracker-polls.csv";

pub fn register(registry: &mut Registry) {
    registry.processor::<PollData>("web.polls.PollData");
    registry.utility::<Poll>("gestata.polls.T");
}

parameters! {
    /// Turns a `Group` of rows from The Economist's poll tracker into one poll.
    struct PollData {
        /// The start of each `_id`.
        label: Str,
        /// The key of the results.
        poll_key: Str = "national",
    }

    /// The poll that `web.polls.PollData` makes of a group.
    struct Poll {
        /// The group.
        row: Value,
        /// The start of its `_id`.
        label: Str = "economist",
        /// The key of the results.
        poll_key: Str = "national",
    }
}

fn number(value: &Value) -> Option<f64> {
    value.text_form().replace(',', "").trim().trim_end_matches('%').parse().ok().filter(|it: &f64| it.is_finite())
}

fn poll(group: &Value, label: &str, poll_key: &str) -> Result<Value> {
    let rows = need(group, "values")?.elements().into_iter().flatten().collect::<Result<Vec<_>>>()?;
    let Some(first) = rows.first() else { return Ok(Value::Null) };
    let result = |row: &Value| {
        let name = need(row, "candidate_name")?.to_string();
        let name = name.split_whitespace().next_back().ok_or_else(|| Error::row("a `candidate_name` is empty"))?;
        Ok((name.to_owned(), number(&need(row, "pct")?).map_or(Value::Int(0), Value::from)))
    };
    let sample = number(&get(first, "sample_size")).map(|size| size as i64);
    let source = object([
        ("type", "机构".into()),
        ("name", need(first, "pollster")?),
        ("sponsors", need(first, "sponsors")?),
        ("url", SOURCE.into()),
        ("stat_info", object([("sample", sample.into()), ("type", need(first, "population")?)]).into()),
    ]);
    Ok(Value::from(object([
        ("_id", format!("{label}_{}", need(group, "key")?).into()),
        ("event_id", "us_president_2024".into()),
        ("name", "".into()),
        ("poll_time_start", need(first, "start_date")?),
        ("poll_time_end", need(first, "end_date")?),
        ("source", source.into()),
        ("publish_time", need(first, "end_date")?),
        ("results", object([(poll_key, rows.iter().map(result).collect::<Result<Map>>()?.into())]).into()),
    ])))
}

impl Processor for PollData {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_objects(build, Traits::default(), move |group| poll(group, &self.label, &self.poll_key).map(Outcome::Become))
    }
}

impl Utility for Poll {
    fn call(self, _: &Settings) -> Result<Value> {
        poll(&self.row, &self.label, &self.poll_key)
    }
}
