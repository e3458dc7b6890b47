//! Comparisons and membership.

use std::cmp::Ordering;

use tamis_core::{Type, Value};

use super::access::hashable;
use super::arithmetic::small;
use super::iterate::{OneShot, View, Viewed, iterate};
use super::spelled;
use crate::runtime::{Fault, Handled, Native, Runtime, is_foreign, only_if};

spelled!(Comparison {
    Equal = "==", NotEqual = "!=", Less = "<", LessOrEqual = "<=", Greater = ">", GreaterOrEqual = ">=",
    Is = "is", IsNot = "is not", In = "in", NotIn = "not in",
});

impl Comparison {
    #[inline]
    pub fn apply(self, runtime: &Runtime, a: &Value, b: &Value) -> Native {
        self.native(runtime, a, b).map(Value::Bool).or_else(|fault| self.recover(fault, runtime, a, b))
    }

    /// What the interpreter makes of it, which need not be a boolean.
    #[cold]
    pub fn recover(self, fault: Fault, runtime: &Runtime, a: &Value, b: &Value) -> Native {
        match fault {
            Fault::Unhandled => runtime.ask(&format!("a {} b", self.name()), &[a, b]),
            raised => Err(raised),
        }
    }

    #[inline]
    pub fn native(self, runtime: &Runtime, a: &Value, b: &Value) -> Native<bool> {
        use Comparison::*;
        let order = match (self, a, b) {
            (In | NotIn, ..) => return Ok(contains(runtime, b, a)? == (self == In)),
            (Is | IsNot, ..) => return Ok((a.type_of() == b.type_of() && a == b) == (self == Is)),
            (_, Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
            _ if is_foreign(a) || is_foreign(b) => return Err(Fault::Unhandled),
            (Equal | NotEqual, Value::Lazy(_), Value::Str(text)) => {
                return Ok(a.as_text().is_some_and(|it| it == text.as_str()) == (self == Equal));
            }
            (Equal | NotEqual, ..) => return Ok((a == b) == (self == Equal)),
            _ => a.compare(b)?,
        };
        Ok(self.accepts(order))
    }

    /// For the six that go by the order of two values.
    #[inline]
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        use Comparison::*;
        order.is_some_and(match self {
            Equal => Ordering::is_eq,
            NotEqual => Ordering::is_ne,
            Less => Ordering::is_lt,
            LessOrEqual => Ordering::is_le,
            Greater => Ordering::is_gt,
            _ => Ordering::is_ge,
        })
    }
}

fn contains(runtime: &Runtime, whole: &Value, member: &Value) -> Native<bool> {
    if let Value::List(items) | Value::Tuple(items) = whole
        && let Some(text) = member.as_text()
    {
        for item in items.iter() {
            only_if(!is_foreign(item))?;
            if item.as_text().is_some_and(|item| item == text) {
                return Ok(true);
            }
        }
        return Ok(false);
    }
    only_if(!is_foreign(member))?;
    let search = || {
        let found = iterate(runtime, whole)?.find(|item| item.as_ref().map_or(true, |item| item.matches(member)));
        Ok(found.transpose()?.is_some())
    };
    match whole.as_object::<View>().map(|view| &view.kind) {
        Some(Viewed::Keys(map)) => return hashable(member).map(|()| map.contains_key(member)),
        Some(Viewed::Values(_)) => return search(),
        Some(Viewed::Range(range)) => return Ok(range.has(small(member).handled()?)),
        Some(Viewed::Items(_)) => return Err(Fault::Unhandled),
        None => {}
    }
    match whole.type_of() {
        Type::Object if whole.as_object::<OneShot>().is_some() => return search(),
        Type::Bytes | Type::Media => return Err(Fault::Unhandled),
        Type::Set if member.type_of() == Type::Set => return Err(Fault::Unhandled),
        Type::Map | Type::Set => hashable(member)?,
        _ => {}
    }
    Ok(whole.contains(member)?)
}
