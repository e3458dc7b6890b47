//! A table's records, one after another.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tamis_core::{Object, Pairs, Result, Settings, Utility, Value, Values, parameters};
use tamis_io::feed;

use crate::client::Client;
use crate::link::{Fault, Session, Target};

parameters! {
    /// Gives the records of a table, an index, a collection or a bucket, for the loader `Function`.
    pub struct Scroll {
        /// The client.
        db: Client,
        /// Options that win over the client's, such as `table`, `where` or `query`.
        kwargs: Pairs,
    }
}

impl Utility for Scroll {
    fn call(self, _: &Settings) -> Result<Value> {
        self.db.target(&[], &self.kwargs.0).map(records)
    }
}

pub fn records(target: Arc<Target>) -> Value {
    Value::object(Records(target))
}

struct Records(Arc<Target>);

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.place())
    }
}

impl Object for Records {
    fn type_name(&self) -> Cow<'static, str> {
        "generator".into()
    }

    fn generate(self: Arc<Self>) -> Option<Values> {
        let target = self.0.clone();
        let feed = feed::spawn(&Arc::default(), move |feeder| {
            let (mut session, mut given) = (Session::new(target.clone(), Arc::default()), 0);
            let read = session.patiently(|link, _| {
                let read = link.scan(&mut |record| {
                    given += 1;
                    let size = record.size();
                    feeder.send(record, size).is_ok() && Some(given) != target.most()
                });
                match read {
                    // A new query might give them in another order.
                    Err(outage @ Fault::Outage(_)) if given > 0 => Err(target.error(outage).into()),
                    read => read,
                }
            });
            read.map_err(|fault| target.error(fault))
        });
        Some(feed.map_or_else(|error| Box::new([Err(error)].into_iter()) as Values, |feed| Box::new(feed)))
    }
}
