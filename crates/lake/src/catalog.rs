//! Finds, makes and alters tables, in a warehouse folder or through a REST server.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use paimon::spec::{Schema, SchemaChange, Snapshot, TableSchema};
use paimon::table::SchemaManager;
use paimon::{Catalog as _, Table};
use tamis_core::storage::{self, Store};
use tamis_core::{Build, Error, Result, did_you_mean};
use tamis_io::{StagedFile, location};
use tamis_store::Stores;

use crate::Name;
use crate::errors::explain;
use crate::files::Files;
use crate::rest::Rest;

const DEFAULT_WAREHOUSE: &str = "warehouse";
const SINGLE_WRITER: &str = "single-writer";

#[derive(Clone)]
pub struct Catalog {
    options: Arc<BTreeMap<String, String>>,
    stores: Arc<Stores>,
    /// `None` for a warehouse folder.
    rest: Option<Arc<OnceLock<Result<Rest>>>>,
}

/// A table as it was when it was looked up.
#[derive(Clone)]
pub struct Found {
    pub table: Table,
    pub files: Arc<Files>,
}

impl Found {
    pub fn latest(&self) -> Result<Option<Snapshot>> {
        self.files.run(self.table.snapshot_manager().get_latest_snapshot())
    }

    pub fn with_schema(self, schema: TableSchema) -> Self {
        let (table, io) = (&self.table, self.table.file_io().clone());
        Self { table: Table::new(io, table.identifier().clone(), table.location().to_owned(), schema, None), ..self }
    }

    /// With options that hold for this run alone.
    pub fn with(&self, options: &[(&str, &str)]) -> Table {
        self.table.copy_with_options(options.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
    }
}

impl Catalog {
    /// Checks pypaimon's catalog options, and contacts nothing.
    pub fn new(options: BTreeMap<String, String>, stores: Arc<Stores>) -> Result<Self> {
        let is_main = |key: &str| ["warehouse", "metastore"].contains(&key);
        for key in options.keys().filter(|key| !is_main(key) && !key.contains('.')) {
            if let Some(hint) = did_you_mean(key, ["warehouse", "metastore"]) {
                return Err(Error::usage(format!("`paimon_catalog` has no option `{key}`")).hint(hint));
            }
        }
        let implied = if options.contains_key("uri") { "rest" } else { "filesystem" };
        let rest = match options.get("metastore").map_or(implied.to_owned(), |it| it.to_lowercase()).as_str() {
            "filesystem" => None,
            "rest" if options.contains_key("uri") && options.contains_key("warehouse") => Some(Arc::default()),
            "rest" => return Err(Error::usage("a REST catalog needs `uri`, and its name as `warehouse`")),
            other => {
                return Err(Error::usage(format!("the metastore `{other}` is not supported"))
                    .hint("use `filesystem` or `rest`"));
            }
        };
        let catalog = Self { options: options.into(), stores, rest };
        if catalog.rest.is_none() {
            location::supported(&catalog.warehouse()).map_err(|error| error.at("`warehouse`"))?;
        }
        Ok(catalog)
    }

    pub fn of(build: &mut Build) -> Result<Self> {
        let catalog = build.shared.get_or(Option::<Self>::default);
        (*catalog).clone().ok_or_else(|| Error::usage("no table can be used until the catalog's options are right"))
    }

    pub(crate) fn in_folder(self, warehouse: &std::path::Path) -> Self {
        let options = [("warehouse".to_owned(), warehouse.to_string_lossy().into_owned())];
        Self { options: Arc::new(options.into()), rest: None, ..self }
    }

    fn warehouse(&self) -> std::path::PathBuf {
        storage::absolute(self.options.get("warehouse").map_or(DEFAULT_WAREHOUSE, String::as_str).as_ref())
    }

    /// The warehouse, if that is in a bucket.
    pub fn bucket_folder(&self) -> Option<std::path::PathBuf> {
        self.folder().filter(|path| storage::is_remote(path))
    }

    /// Its warehouse, unless a service says where the tables are.
    pub fn folder(&self) -> Option<std::path::PathBuf> {
        self.rest.is_none().then(|| self.warehouse())
    }

    /// Where it is, for messages.
    pub fn place(&self) -> String {
        match &self.rest {
            Some(_) => format!("the catalog `{}`", self.options["warehouse"]),
            None => format!("the warehouse {}", self.warehouse().display()),
        }
    }

    fn rest(&self) -> Result<Option<&Rest>> {
        let connect = || Rest::connect(&self.options, &self.stores);
        self.rest.as_ref().map(|rest| rest.get_or_init(connect).as_ref().map_err(Clone::clone)).transpose()
    }

    fn in_warehouse(&self, Name(name): &Name) -> Result<Arc<Files>> {
        // OpenDAL takes no `..` in a path.
        let inside = self.warehouse().join(format!("{}.db/{}", name.database(), name.object()));
        let real = StagedFile::destination(&inside.join("schema/none")).unwrap_or_default();
        let location = real.ancestors().nth(2).unwrap_or(&inside).to_string_lossy().into_owned();
        let is_alone = self.options.get(SINGLE_WRITER).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        Files::new(location, self.stores.clone(), self.stores.clone(), !is_alone)
    }

    pub(crate) fn find(&self, name: &Name) -> Result<Option<Found>> {
        match self.rest()? {
            Some(rest) => rest.find(name, None),
            None => {
                let files = self.in_warehouse(name)?;
                if storage::is_remote(files.location.as_ref()) {
                    // Unlike Paimon, this tells wrong keys from a store that is down.
                    self.stores.list(format!("{}/schema", files.location).as_ref(), false)?;
                }
                Self::load(name, files)
            }
        }
    }

    fn load(name: &Name, files: Arc<Files>) -> Result<Option<Found>> {
        let (io, location) = (files.io()?, files.location.clone());
        let schema = files.run(SchemaManager::new(io.clone(), location.clone()).latest())?;
        Ok(schema
            .map(|schema| Found { table: Table::new(io, name.0.clone(), location, (*schema).clone(), None), files }))
    }

    /// The table with its newest schema.
    pub(crate) fn reload(&self, found: &Found) -> Result<Found> {
        let name = Name(found.table.identifier().clone());
        let again = match self.rest()? {
            Some(rest) => rest.find(&name, Some(found))?,
            None => Self::load(&name, found.files.clone())?,
        };
        again.ok_or_else(|| Error::run("the table was dropped during the run"))
    }

    /// The error for a table that is not there.
    pub(crate) fn missing(&self, name: &Name) -> Error {
        let folder = self.warehouse().join(format!("{}.db", name.0.database()));
        let tables = match self.rest() {
            Ok(Some(rest)) => self.stores.block_on(rest.catalog.list_tables(name.0.database())).unwrap_or_default(),
            _ => {
                folder.read_dir().into_iter().flatten().flatten().flat_map(|it| it.file_name().into_string()).collect()
            }
        };
        let hint = did_you_mean(name.0.object(), tables.iter().map(String::as_str));
        Error::usage(format!("there is no table `{name}` in {}", self.place()))
            .hint(hint.as_deref().unwrap_or("check its name, and `warehouse` under `paimon_catalog`"))
    }

    /// Fails unless the table, which may be missing, could be written. Makes its database.
    pub(crate) fn try_writing(&self, name: &Name, found: Option<&Found>) -> Result<()> {
        match (self.rest()?, found) {
            (Some(_), Some(found)) => found.files.try_writing(true),
            (Some(rest), None) => rest.make_database(name),
            (None, _) => self.in_warehouse(name)?.try_writing(false),
        }
    }

    /// Of jobs that make one table at once, all get the first one's.
    pub(crate) fn create(&self, name: &Name, schema: Schema) -> Result<Found> {
        let made = match self.rest()? {
            Some(rest) => self.stores.block_on(rest.catalog.create_table(&name.0, schema, true)).map_err(explain),
            None => self.in_warehouse(name).and_then(|files| Self::save(&files, &TableSchema::new(0, &schema))),
        };
        self.find(name)?.ok_or_else(|| made.err().unwrap_or_else(|| self.missing(name)))
    }

    /// Fails if another job has altered the table since it was looked up in a warehouse.
    pub(crate) fn alter(&self, found: &Found, changes: Vec<SchemaChange>) -> Result<()> {
        match self.rest()? {
            Some(rest) => found.files.run(rest.catalog.alter_table(found.table.identifier(), changes, false)),
            None => Self::save(&found.files, &found.table.schema().apply_changes(changes).map_err(explain)?),
        }
    }

    fn save(files: &Arc<Files>, schema: &TableSchema) -> Result<()> {
        let (io, text) = (files.io()?, serde_json::to_vec_pretty(schema).map_err(Error::run)?);
        let path = SchemaManager::new(io.clone(), files.location.clone()).schema_path(schema.id());
        files.run(async { io.new_output(&path)?.write(text.into()).await })
    }
}
