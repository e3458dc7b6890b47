//! A REST catalog, such as DLF, and the keys that it lends for a table's files.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, UNIX_EPOCH};

use paimon::catalog::RESTCatalog;
use paimon::{Catalog, CatalogOptions, Options, RESTEnv, Table};
use tamis_core::{Error, Result};
use tamis_io::location;
use tamis_store::Stores;

use crate::Name;
use crate::catalog::Found;
use crate::errors::explain;
use crate::files::Files;

const ANSWER_TIME: Duration = Duration::from_secs(60);
/// After a renewal that failed, and between any two.
const LEAST_PAUSE: Duration = Duration::from_secs(1);

pub struct Rest {
    pub catalog: RESTCatalog,
    stores: Arc<Stores>,
}

/// Gives `stores` new keys from the catalog, and returns how long they last.
async fn borrow_keys(server: &RESTEnv, stores: &Weak<Stores>) -> Result<Duration> {
    let mut lent = server.api().load_table_token(server.identifier()).await.map_err(explain)?;
    let endpoint = server.api().options().get(CatalogOptions::DLF_OSS_ENDPOINT).filter(|it| !it.trim().is_empty());
    lent.token.extend(endpoint.map(|endpoint| ("fs.oss.endpoint".to_owned(), endpoint.clone())));
    stores.upgrade().map_or(Ok(()), |stores| stores.add_keys(&lent.token))?;
    let end = Duration::from_millis(lent.expires_at_millis.unwrap_or(i64::MAX).max(0) as u64);
    Ok(end.saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default()))
}

impl Rest {
    pub fn connect(given: &BTreeMap<String, String>, stores: &Arc<Stores>) -> Result<Self> {
        let mut options = Options::from_map(given.clone().into_iter().collect());
        if !options.contains(CatalogOptions::TOKEN_PROVIDER) {
            let is_dlf = given.keys().any(|key| key.starts_with("dlf.")) && !given.contains_key(CatalogOptions::TOKEN);
            options.set(CatalogOptions::TOKEN_PROVIDER, if is_dlf { "dlf" } else { "bear" });
            options.set(CatalogOptions::TOKEN, options.get_or_default(CatalogOptions::TOKEN, ""));
        }
        let connected =
            stores.block_on(async { tokio::time::timeout(ANSWER_TIME, RESTCatalog::new(options, true)).await });
        let catalog = connected.map_err(|_| Error::run("it does not answer")).and_then(|it| it.map_err(explain));
        let catalog = catalog.map_err(|error| match error.hint {
            Some(_) => error,
            None => error.at("cannot use the catalog").hint("check `uri` and `warehouse` under `paimon_catalog`"),
        })?;
        Ok(Self { catalog, stores: stores.clone() })
    }

    pub fn make_database(&self, Name(name): &Name) -> Result<()> {
        // Looking first spares a user who may make tables but no databases.
        self.stores.block_on(async {
            match self.catalog.get_database(name.database()).await {
                Ok(_) => Ok(()),
                Err(_) => self.catalog.create_database(name.database(), true, HashMap::new()).await.map_err(explain),
            }
        })
    }

    /// The table's stores, whose keys are renewed at half their age.
    fn stores_of(&self, server: &RESTEnv) -> Result<Arc<Stores>> {
        let stores = Arc::new(self.stores.apart());
        stores.add_keys(self.catalog.options().to_map())?;
        let is_external = || self.stores.block_on(server.api().get_table(server.identifier())).map(|it| it.is_external);
        if self.catalog.data_token_enabled() && is_external().map_err(explain)? != Some(true) {
            let (server, borrower) = (server.clone(), Arc::downgrade(&stores));
            let mut left = stores.block_on(borrow_keys(&server, &borrower))?;
            stores.spawn(async move {
                while borrower.strong_count() > 0 {
                    tokio::time::sleep((left / 2).max(LEAST_PAUSE)).await;
                    left = borrow_keys(&server, &borrower).await.unwrap_or(left / 2);
                }
            });
        }
        Ok(stores)
    }

    pub fn find(&self, name: &Name, earlier: Option<&Found>) -> Result<Option<Found>> {
        let served = match self.stores.block_on(self.catalog.get_table(&name.0)) {
            Err(paimon::Error::TableNotExist { .. }) => return Ok(None),
            served => served.map_err(explain)?,
        };
        let (server, location) = (served.rest_env().expect("it came from a server"), served.location().to_owned());
        let files = match earlier {
            Some(earlier) if earlier.table.rest_env().is_some_and(|it| it.uuid() == server.uuid()) => {
                earlier.files.clone()
            }
            Some(_) => return Ok(None),
            None => {
                location::supported(&tamis_core::storage::absolute(location.as_ref()))?;
                Files::new(location.clone(), self.stores_of(server)?, self.stores.clone(), false)?
            }
        };
        // Only the table that the server gave can ask it what this user may see.
        let table = match served.schema().core_options().query_auth_enabled() {
            true => served,
            false => Table::new(files.io()?, name.0.clone(), location, served.schema().clone(), Some(server.clone())),
        };
        Ok(Some(Found { table, files }))
    }
}
