//! A table that a plan writes, and what may be done to it.

use std::sync::{Arc, OnceLock, Weak};

use arrow_schema::DataType;
use paimon::arrow::paimon_type_to_arrow;
use paimon::spec::{DataField, Snapshot};
use tamis_core::{Error, Form, Result};

use super::Elsewhere;
use super::layout::INFERRED;
use crate::catalog::Found;
use crate::errors::explain;
use crate::fit::could_fit;
use crate::history::{Commit, Deed, History, Signature};
use crate::read::no_column;
use crate::usage::Input;
use crate::{Catalog, Identity, Mode, Name, Sources, Writing};

/// The option by which an overwrite leaves alone the partitions that it has no rows for.
const BY_PARTITION: &str = "dynamic-partition-overwrite";

pub struct Target {
    pub name: Name,
    pub writing: Writing,
    pub catalog: Catalog,
    /// As it was before the run.
    pub found: Option<Found>,
    pub base: Option<Snapshot>,
    pub decision: OnceLock<Decision>,
    /// Its place among the plan's, and who writes its BLOBs.
    pub elsewhere: OnceLock<(usize, Weak<dyn Elsewhere>)>,
}

pub struct Decision {
    pub signature: Signature,
    pub sources: Option<Arc<Sources>>,
    pub unmarked: Vec<(i64, Signature)>,
}

/// The error for a column that the rows have and the table lacks.
pub fn surplus(name: &str, fields: &[DataField]) -> Error {
    let error = no_column(name, fields);
    let known = error.hint.clone().unwrap_or_default();
    error.hint(format!("{known}; choose the columns with `export_columns`, or allow new ones with `add_columns`"))
}

impl Target {
    pub fn new(name: Name, writing: Writing, catalog: Catalog) -> Result<Self> {
        if writing.incremental && writing.mode.is_some_and(|mode| mode != Mode::Append) {
            return Err(Error::usage("an `incremental` run appends, so it cannot overwrite or update")
                .hint("leave the mode out; `--rebuild` starts the table afresh"));
        }
        if writing.rebuild && !writing.incremental {
            return Err(Error::usage("`rebuild` is for `incremental` runs").hint("use the mode `overwrite`"));
        }
        let found = catalog.find(&name)?;
        let base = found.as_ref().map(Found::latest).transpose()?.flatten();
        let target =
            Self { name, writing, catalog, found, base, decision: OnceLock::new(), elsewhere: OnceLock::new() };
        let options = tamis_store::text_options(&target.writing.creation.options.clone().unwrap_or_default())?;
        if let Some(schema) = target.found.as_ref().map(|found| found.table.schema()) {
            let had = [("partition", schema.partition_keys()), ("primary", schema.primary_keys())];
            for ((kind, had), given) in had.into_iter().zip(target.writing.creation.keys()) {
                if !given.is_empty() && given != had {
                    return Err(Error::usage(format!("its {kind} keys are {had:?}, not {given:?}"))
                        .hint("a table keeps its keys; write another table"));
                }
            }
            let differs = |(key, value): &(&String, &String)| {
                *key != BY_PARTITION && !schema.options().get(*key).is_some_and(|had| had.eq_ignore_ascii_case(value))
            };
            if let Some((key, value)) = options.iter().find(differs).filter(|_| target.fixed().is_some()) {
                return Err(Error::usage(format!("its option `{key}` is not `{value}`"))
                    .hint("`options` are for a new table; leave it out, or alter the table"));
            }
            if schema.core_options().is_format_table() {
                return Err(Error::usage("it is a format table, which has no snapshots").hint("write a Paimon table"));
            }
        }
        Ok(target)
    }

    /// The table, unless its columns are still for this run to choose.
    pub fn fixed(&self) -> Option<&Found> {
        let is_draft = |found: &Found| self.base.is_none() && found.table.schema().options().contains_key(INFERRED);
        self.found.as_ref().filter(|found| !is_draft(found))
    }

    /// The column of that name, if the table had it before the run.
    pub fn column(&self, name: &str) -> Option<&DataField> {
        self.fixed()?.table.schema().fields().iter().find(|field| field.name() == name)
    }

    pub fn is_update(&self) -> bool {
        self.writing.mode == Some(Mode::Update)
    }

    pub fn adds_columns(&self) -> bool {
        self.writing.creation.add_columns || self.is_update()
    }

    pub fn has_rows(&self) -> bool {
        self.base.as_ref().is_some_and(|base| base.total_record_count() != Some(0))
    }

    /// Whether the run that signs so had made its commit when this one began.
    pub fn has_commit(&self, signature: &str) -> Result<bool> {
        let Some((found, base)) = self.found.as_ref().zip(self.base.as_ref()) else { return Ok(false) };
        let is_it = |commit: &Commit| Some(*commit) == Signature::parse(signature).map(Commit::Ours);
        let history = History::of(found, base, is_it)?;
        Ok(history.commits.iter().any(is_it) || history.files.iter().any(|name| name.ends_with(signature)))
    }

    pub fn form(&self) -> Form {
        let is_binary =
            |it: &DataField| paimon_type_to_arrow(it.data_type()).is_ok_and(|it| could_fit(&DataType::Binary, &it));
        let usual = match self.fixed().map(|found| found.table.schema()) {
            Some(schema) if !schema.core_options().blob_descriptor_fields().is_empty() => Form::Descriptor,
            Some(schema) if !schema.fields().iter().any(is_binary) && !self.adds_columns() => Form::Path,
            _ => Form::Blob,
        };
        self.writing.media.map_or(usual, Form::from)
    }

    pub fn decided(&self) -> &Decision {
        self.decision.get().expect("settled with the plan")
    }

    pub fn check_columns(&self, columns: &[(String, Option<DataType>)], are_all: bool) -> Result<()> {
        let is_lacking = |name: &str| are_all && !self.is_update() && !columns.iter().any(|(known, _)| known == name);
        let refuse = |error: Error| Err(error.at(format!("the table `{}`", self.name)));
        let Some(fields) = self.fixed().map(|found| found.table.schema().fields()) else {
            let lacking = self.writing.creation.keys().concat().into_iter().find(|key| is_lacking(key));
            return lacking.map_or(Ok(()), |key| refuse(Error::usage(format!("no row will have its key `{key}`"))));
        };
        for (name, given) in columns {
            let Some(field) = fields.iter().find(|field| field.name() == name) else {
                if self.adds_columns() {
                    continue;
                }
                return refuse(surplus(name, fields));
            };
            let had = paimon_type_to_arrow(field.data_type()).map_err(explain)?;
            if let Some(given) = given.as_ref().filter(|given| !could_fit(given, &had)) {
                let (given, hint) = match given {
                    DataType::LargeBinary => ("media".to_owned(), "with `export_media: path` it gets their paths"),
                    _ => (super::layout::paimon_type(given, false)?.to_string(), "check `export_columns`"),
                };
                let message = format!("the column `{name}` is {}, which cannot hold {given}", field.data_type());
                return refuse(Error::usage(message).hint(hint));
            }
        }
        match fields.iter().find(|field| !field.data_type().is_nullable() && is_lacking(field.name())) {
            Some(field) => {
                refuse(Error::usage(format!("its column `{}` cannot be null, and no row has it", field.name())))
            }
            None => Ok(()),
        }
    }

    fn check_update(&self, input: Option<&Input>) -> Result<()> {
        let found =
            self.found.as_ref().filter(|_| input.is_some_and(|input| input.name == self.name && input.is_latest));
        let found =
            found.ok_or_else(|| Error::usage("to update it, the run must read this table, at its newest snapshot"))?;
        let options = found.table.schema().core_options();
        if !options.data_evolution_enabled() || !options.row_tracking_enabled() {
            return Err(Error::usage("it was made without `data-evolution.enabled`, so its rows cannot be updated")
                .hint("use the mode `overwrite` with `add_columns`"));
        }
        Ok(())
    }

    /// Decides what the commit does. Returns the sources, if they are recorded.
    pub fn settle(
        &self,
        identity: Identity,
        has_media: bool,
        is_alone: bool,
        input: Option<&Input>,
    ) -> Result<Option<Arc<Sources>>> {
        let Writing { mode, incremental, rebuild, .. } = self.writing;
        if incremental && !is_alone {
            return Err(Error::usage("an `incremental` run can write only one table").hint("give each a run"));
        }
        let given = tamis_store::text_options(&self.writing.creation.options.clone().unwrap_or_default())?;
        let by_partition = |found: &Found| {
            let option = given.get(BY_PARTITION).or(found.table.schema().options().get(BY_PARTITION));
            option.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) && !incremental
        };
        let deed = match mode {
            Some(Mode::Update) => self.check_update(input).map(|()| Deed::Update)?,
            _ if (incremental || mode == Some(Mode::Append)) && !rebuild => Deed::Append,
            _ if self.found.as_ref().is_some_and(by_partition) => Deed::Replace,
            _ => Deed::Overwrite,
        };
        let (past, mut history) = (self.found.as_ref().zip(self.base.as_ref()), History::default());
        let records = incremental || has_media && is_alone && deed != Deed::Update;
        let mut sources = records.then(|| Sources::new(input));
        if let Some((found, base)) = past.filter(|_| incremental && !rebuild) {
            history = History::of(found, base, |_| false)?;
            sources = Some(Sources::after(&history, found, identity.recipe, input)?);
        }
        if let Some((found, base)) = past.filter(|_| mode.is_none() && !rebuild && self.has_rows()) {
            let is_other = |commit: &Commit| !matches!(commit, Commit::Ours(ours) if ours.identity == identity);
            if incremental && history.commits.iter().any(|commit| matches!(commit, Commit::Foreign { .. })) {
                return Err(Error::usage("it holds rows that another program wrote")
                    .hint("to add to them, set the mode `append`; `rebuild` replaces them"));
            }
            if !incremental && History::of(found, base, is_other)?.commits.iter().any(is_other) {
                return Err(Error::usage("it holds rows that this recipe did not write from this input").hint(
                    "say what becomes of them: set `export_mode` (in a flow, `mode`) to `overwrite` or `append`",
                ));
            }
        }
        let (signature, sources) = (Signature { deed, identity, run: fastrand::u64(..) }, sources.map(Arc::new));
        self.decision.get_or_init(|| Decision { signature, sources: sources.clone(), unmarked: history.unmarked });
        Ok(sources)
    }
}
