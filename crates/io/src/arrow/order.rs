//! The order of cells that read as text which does not have it.

use arrow_array::temporal_conversions::timestamp_s_to_datetime;
use arrow_schema::{DataType, TimeUnit};
use tamis_core::{Lazy, LazyStore};

use super::kept::column_of;

pub enum Order {
    /// That of this text.
    Text(String),
    /// That of the number with these decimal digits.
    Number(String),
}

/// For a time with a zone, a duration, or a decimal with too many digits for a float.
#[inline]
pub fn order(lazy: &Lazy) -> Option<Order> {
    const BILLION: i128 = 1_000_000_000;
    let column = column_of(lazy)?;
    let nanoseconds = |unit: &TimeUnit| {
        let ticks = column.array.to_data().buffer::<i64>(0)[lazy.place as usize];
        let each = match unit {
            TimeUnit::Second => BILLION,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        };
        i128::from(ticks) * each
    };
    match column.array.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            let time = nanoseconds(unit);
            let in_utc = timestamp_s_to_datetime(time.div_euclid(BILLION) as i64)?;
            Some(Order::Text(format!("{in_utc:?}.{:09}", time.rem_euclid(BILLION))))
        }
        DataType::Duration(unit) => Some(Order::Number(nanoseconds(unit).to_string())),
        number if number.is_numeric() => Some(Order::Number(column.text(lazy)?.into_owned())),
        _ => None,
    }
}
