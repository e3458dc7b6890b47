//! A tape's values as the cells of columns.

use std::sync::Arc;

use tamis_core::{Cells, Glance, Str, Type, Value};

use crate::tape::{Tape, token};

impl Cells for Tape {
    fn cell(&self, this: &Arc<dyn Cells>, place: u64) -> Value {
        self.with_value(token(place), || this.clone(), |value| value)
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        let token = token(place);
        match self.kind(token) {
            b'"' => Some((Type::Str, self.spelled_string(token))),
            b'0'..=b'9' => self.spelled_integer(token).map(|digits| (Type::Int, digits)),
            _ => None,
        }
    }

    #[inline(always)]
    fn glance(&self, place: u64) -> Glance<'_> {
        let token = token(place);
        match self.kind(token) {
            b'"' => Glance::Text(self.spelled_string(token)),
            _ if let Some(number) = self.small_integer(token) => Glance::Int(number),
            b'n' => Glance::Null,
            b'-' | b'0'..=b'9' | b't' | b'f' => Glance::of_number(&self.scalar(token)),
            _ => Glance::Unknown,
        }
    }

    fn fields(&self, objects: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        self.found_ahead(objects, keys).unwrap_or_else(|| self.walk(objects, keys))
    }

    fn add_elements(&self, place: u64, places: &mut Vec<u64>) -> Option<bool> {
        let kind = self.kind(token(place));
        if kind == b'[' {
            places.extend(self.members(token(place)).map(|token| token as u64));
        }
        (kind != b'{').then_some(kind == b'[')
    }
}
