//! Builds an operator in Data-Juicer's form, or leaves it to Data-Juicer.

use tamis_core::params::{Mistake, Params};
use tamis_core::{Build, Entry, Error, Flow, Result};
use tamis_lake::Usage;
use tamis_ops::Layout;

use super::Assembler;
use crate::foreign;
use crate::recipe::ends::are_columns_known;

impl Assembler<'_> {
    /// Its mistakes are added to those of `build`.
    pub fn configure(&self, entry: &Entry, params: &Params, build: &mut Build) -> Option<Flow> {
        if let Some(reason) = (entry.needs_juicer)(params) {
            let flow = self.left_to_juicer(entry.name, params, &reason, build);
            return flow.map_err(|error| build.mistakes.push(Mistake { key: None, error })).ok();
        }
        let is_of = |medium: &str| entry.name.trim_start_matches("ray_").starts_with(medium);
        self.has_media.update(|it| it || ["video_", "image_", "audio_"].into_iter().any(is_of));
        if !is_of("video_") {
            return entry.configure(params, build);
        }
        // Once each row is a clip, steps are about that clip, whichever column it was put in.
        let video_key = Layout::of(build.shared).lock().clip_column.clone();
        let outer = video_key.map(|key| std::mem::replace(&mut build.settings.video_key, key));
        let own = params.get("video_key").and_then(|key| key.as_str());
        let column = own.unwrap_or(&build.settings.video_key).to_owned();
        let is_made = Layout::of(build.shared).lock().columns.contains(&column);
        if !is_made && !params.contains_key("frame_field") && are_columns_known(build) {
            let checked = Usage::of(build).check_video_column(&column);
            build.mistakes.extend(checked.err().map(|error| Mistake { key: None, error }));
        }
        self.video_columns.borrow_mut().push(column);
        let flow = entry.configure(params, build);
        build.settings.video_key = outer.unwrap_or_else(|| build.settings.video_key.clone());
        flow
    }

    fn left_to_juicer(&self, name: &str, params: &Params, reason: &str, build: &mut Build) -> Result<Flow> {
        if self.names.installed().is_none() {
            return Err(Error::usage(format!("{reason}, so only Data-Juicer's own `{name}` gives this result"))
                .hint("install Tamis with its `datajuicer` extra: `pip install 'tamis[datajuicer]'`"));
        }
        self.has_media.set(true);
        let given = tamis_json::parse(serde_json::Value::from(params.clone()).to_string().as_bytes())?;
        let paths = self.operator_paths.borrow().iter().collect();
        foreign::juicer(name, given.resolved().as_map().cloned().unwrap_or_default(), paths, build)
    }
}
