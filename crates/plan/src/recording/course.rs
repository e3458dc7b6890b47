//! Tells the recorder what a plan's steps are.

use std::collections::HashSet;

use serde_json::{Value as Json, json};
use tamis_cluster::Leg;
use tamis_core::params::Params;
use tamis_core::{Bounds, Effects, Family, Flow, Operator, Step};

use super::Recorder;
use super::layout::{Layout, Stage, Statistic};
use crate::options::Checked;
use crate::plan::EXPORT_STEP;
use crate::recipe::keys::step_name;
use crate::{Sampled, names, secrets};

/// How many rows get a card where there are thresholds to choose or a row takes long anyway, and otherwise.
const MANY_CARDS: u64 = 5_000_000;
const FEW_CARDS: u64 = 2_000;
/// A recipe that the viewer gives back must not repeat them.
const SWITCHES: [&str; 3] = ["keep_all", "restart", "retry_failed"];

/// The step at which a row is as good as kept. That is the export, unless a cluster's workers run it.
pub fn result_step(steps: &mut Vec<Step>, flow: &mut Flow, legs: Option<&mut [Leg]>) -> Option<usize> {
    struct Pass;
    impl Operator for Pass {}

    let export = |flow: &Flow| flow.uses().iter().map(|it| it.0).rfind(|&step| steps[step].name == EXPORT_STEP);
    let Some([.., Leg::Driver(last)]) = legs else { return export(flow) };
    last.iter().rev().find_map(export).or_else(|| {
        let added = Flow::Step(steps.len());
        last.insert(0, added.clone());
        *flow = Flow::Chain(vec![flow.clone(), added]);
        steps.push(Step::new("", Pass, false));
        Some(steps.len() - 1)
    })
}

pub struct Course<'a> {
    pub steps: &'a [Step],
    pub flow: &'a Flow,
    pub result_at: Option<usize>,
    pub lists_every_drop: bool,
    /// Whether a cluster runs it.
    pub is_spread: bool,
}

fn is_about_safety(name: &str) -> bool {
    ["nsfw", "safety"].iter().any(|word| name.to_lowercase().contains(word))
}

impl Course<'_> {
    /// The entry of `process` that the step at `place` was built from. Steps are built in the entries' order.
    fn entry(&self, place: usize, recipe: &Json) -> Option<usize> {
        let name = &self.steps[place].name;
        let is_it = |entry: &Json| names::entry(step_name(entry), Family::Operator).is_some_and(|it| it.name == name);
        let entries: Vec<_> = (0..).zip(recipe["process"].as_array()?).filter(|(_, entry)| is_it(entry)).collect();
        let places: Vec<_> = (0..self.steps.len()).filter(|&other| self.steps[other].name == *name).collect();
        let rank = places.iter().position(|&other| other == place).filter(|_| places.len() == entries.len())?;
        Some(entries[rank].0)
    }

    fn layout(&self, recipe: &Json) -> Layout {
        // In a branch, a filter's verdict is not the row's.
        let is_straight = self.flow.members().iter().all(|member| matches!(member, Flow::Step(_)));
        let is_tunable = is_straight && self.lists_every_drop && self.result_at.is_some();
        let mut layout =
            Layout { stages: vec![Stage { name: "read".to_owned(), ..Stage::default() }], ..Layout::default() };
        layout.stage_of = vec![0; self.steps.len() + 1];
        let (mut seen, mut is_past_result) = (HashSet::new(), false);
        for (place, _) in self.flow.uses().into_iter().filter(|it| seen.insert(it.0)) {
            let Step { name, operator, .. } = &self.steps[place];
            // A step without a name serves the next.
            layout.stage_of[place] = layout.stages.len();
            is_past_result |= Some(place) == self.result_at;
            if name.is_empty() {
                continue;
            }
            let (traits, stage) = (operator.traits(), layout.stages.len());
            let has_state = operator.ordered().is_some() || traits.effects.has(Effects::STATE);
            let compares =
                has_state && traits.output.is_none() && traits.sends_to.is_none() && traits.concurrency.is_none();
            layout.stages.push(Stage {
                name: name.clone(),
                place: Some(place),
                is_safety: is_about_safety(name) || traits.bounds.iter().any(|it| is_about_safety(&it.statistic)),
                is_filter: traits.filter_rank.is_some() || !traits.bounds.is_empty() || name.ends_with("_filter"),
                fans_out: traits.fans_out || traits.regroups,
                compares: compares && !is_past_result,
            });
            let statistic = |bounds: Bounds| Statistic { stage, entry: self.entry(place, recipe), bounds };
            layout.statistics.extend(traits.bounds.into_iter().filter(|_| is_tunable).map(statistic));
        }
        let last = layout.stages.len() - 1;
        layout.stage_of.iter_mut().for_each(|stage| *stage = last.min(*stage));
        let is_slow =
            self.steps.iter().map(|step| step.operator.traits()).any(|it| it.heavy || it.concurrency.is_some());
        layout.most_cards = if is_slow || !layout.statistics.is_empty() { MANY_CARDS } else { FEW_CARDS };
        layout
    }

    pub fn recorder(&self, recipe: Option<Params>, options: &Checked, sampled: Option<Sampled>) -> Recorder {
        let mut recipe = recipe.map_or(Json::Null, Json::from);
        recipe.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, _| !SWITCHES.contains(&key.as_str())));
        let layout = Layout { keeps_all: options.settings.keep_all, ..self.layout(&recipe) };
        let left_out = secrets::leave_out(&mut recipe);
        let folder = std::env::current_dir().unwrap_or_default();
        let about = json!({
            "recipe": recipe,
            "left_out": left_out,
            "folder": folder.to_string_lossy(),
            "sampled": sampled,
            "lists_kept": self.result_at.is_some(),
        });
        Recorder::new(layout, about, self.result_at, self.is_spread, &options.work_dir, options.settings.clone())
    }
}
