//! Times as numbers and as text.

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems};
use chrono::{DateTime, Local, Utc};
use tamis_core::{Error, Registry, Result, Settings, Str, Utility, Value, parameters};

use super::text_of;

pub const DATE: &str = "%Y-%m-%d";
const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M:%S";

pub fn register(registry: &mut Registry) {
    registry.utility::<CurrentTs>("util.dates.current_ts");
    registry.utility::<CurrentDate>("util.dates.current_date");
    registry.utility::<CurrentTime>("util.dates.current_time");
    registry.utility::<FromSeconds>("util.dates.ts2datetime");
    registry.utility::<FromMillis>("util.dates.millis2datetime");
    registry.utility::<ToTimestamp>("util.dates.date2ts");
}

parameters! {
    /// The current time, counted from 1970.
    struct CurrentTs {
        /// Counts milliseconds, not seconds.
        millis: bool = false,
    }

    /// Today's date in the local time zone, as text.
    struct CurrentDate {
        /// A `strftime` format, without `%Z` or `%f`.
        fmt: Str = DATE,
    }

    /// The current time in the local time zone, as text.
    struct CurrentTime {
        /// A `strftime` format, without `%Z` or `%f`.
        fmt: Str = DATE_AND_TIME,
    }

    /// Seconds from 1970 as text, in the local time zone. Null gives empty text.
    struct FromSeconds {
        /// The seconds.
        ts: Value,
        /// A `strftime` format, without `%Z` or `%f`.
        fmt: Str = DATE_AND_TIME,
    }

    /// Milliseconds from 1970 as text, in the local time zone.
    struct FromMillis {
        /// The milliseconds.
        ts: Value,
        /// A `strftime` format, without `%Z` or `%f`.
        fmt: Str = DATE_AND_TIME,
    }

    /// Reads a date, and counts the time from 1970 to it. Without `%z` it is in UTC.
    struct ToTimestamp {
        /// The date, as text.
        dt: Value,
        /// A `strftime` format, without `%Z` or `%f`.
        fmt: Str = DATE,
        /// Counts milliseconds, not seconds.
        millis: bool = false,
    }
}

/// The time since 1970.
pub fn timestamp(millis: bool) -> i64 {
    if millis { Utc::now().timestamp_millis() } else { Utc::now().timestamp() }
}

/// Refuses the codes that mean something else here than in Python.
fn format_items(format: &str) -> Result<Vec<Item<'_>>> {
    let differs =
        |item: &Item| matches!(item, Item::Fixed(Fixed::TimezoneName) | Item::Numeric(Numeric::Nanosecond, _));
    StrftimeItems::new(format).parse().ok().filter(|items| !items.iter().any(differs)).ok_or_else(|| {
        Error::usage(format!("the date format '{format}' has a code that is not supported"))
            .hint("use codes such as %Y, %m, %d, %H, %M, %S and %z")
    })
}

/// `time` counts from 1970, in units of which `per_second` make a second.
fn local_text(time: &Value, per_second: f64, format: &str) -> Result<Value> {
    let seconds = time.as_f64().filter(|time| time.is_finite()).map(|time| (time / per_second).floor() as i64);
    let moment = seconds.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    let moment = moment.ok_or_else(|| Error::row(format!("{} is not a time counted from 1970", time.brief())))?;
    let mut text = String::new();
    let written = moment.with_timezone(&Local).format_with_items(format_items(format)?.iter()).write_to(&mut text);
    written.map(|()| text.into()).map_err(|_| Error::row(format!("{time} cannot be written as '{format}'")))
}

pub fn seconds_to(date: &Value, format: &str) -> Result<i64> {
    let (text, items) = (text_of(date)?, format_items(format)?);
    let read = || {
        let mut parts = Parsed::new();
        chrono::format::parse(&mut parts, &text, items.iter()).ok()?;
        // What the format leaves out is the start of the year, the month or the day. A part that it gave stays.
        let _ = parts.ordinal().is_none().then(|| (parts.set_month(1), parts.set_day(1)));
        let _ = (parts.set_hour12(12), parts.set_ampm(false), parts.set_minute(0), parts.set_offset(0));
        // `%Y` would also take `25` for the year 25.
        parts.to_datetime().ok().filter(|_| parts.year().is_none_or(|year| (1000..10_000).contains(&year)))
    };
    let unfit = || Error::row(format!("{} is not a date of the form '{format}'", date.brief()));
    read().map(|moment| moment.timestamp()).ok_or_else(unfit)
}

impl Utility for CurrentTs {
    fn call(self, _: &Settings) -> Result<Value> {
        Ok(timestamp(self.millis).into())
    }
}

impl Utility for CurrentDate {
    fn call(self, settings: &Settings) -> Result<Value> {
        CurrentTime { fmt: self.fmt }.call(settings)
    }
}

impl Utility for CurrentTime {
    fn call(self, _: &Settings) -> Result<Value> {
        local_text(&timestamp(false).into(), 1.0, &self.fmt)
    }
}

impl Utility for FromSeconds {
    fn call(self, _: &Settings) -> Result<Value> {
        if self.ts.is_null() { Ok("".into()) } else { local_text(&self.ts, 1.0, &self.fmt) }
    }
}

impl Utility for FromMillis {
    fn call(self, _: &Settings) -> Result<Value> {
        local_text(&self.ts, 1000.0, &self.fmt)
    }
}

impl Utility for ToTimestamp {
    fn call(self, _: &Settings) -> Result<Value> {
        Ok((seconds_to(&self.dt, &self.fmt)? * if self.millis { 1000 } else { 1 }).into())
    }
}
