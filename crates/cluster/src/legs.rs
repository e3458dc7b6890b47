//! Decides which of a plan's steps the workers run, and which stay on the driver.

use tamis_core::{Effects, Flow, Step};

/// So many cheap steps cost the driver no more than it does to send their rows and take them back.
const FEW: usize = 2;

/// Neighbouring members of the plan's outermost chain.
pub enum Leg {
    Driver(Vec<Flow>),
    /// Any worker can take any row.
    Spread(Vec<Flow>),
    /// The first member, which is this step, needs the rows of one key together.
    Shuffled(usize, Vec<Flow>),
}

impl Leg {
    pub fn members(&self) -> &[Flow] {
        let (Leg::Driver(members) | Leg::Spread(members) | Leg::Shuffled(_, members)) = self;
        members
    }
}

/// What `as_any` gives for an ordered step whose work on each row can be done elsewhere. A worker builds that half of
/// it, which ends a leg. The driver then runs the step on what comes back, and knows those rows from others.
pub struct Halved {
    pub is_costly: bool,
}

impl Halved {
    pub fn of(step: &Step) -> Option<&Self> {
        step.operator.as_any()?.downcast_ref()
    }
}

pub fn steps_of<'a>(members: &'a [Flow], steps: &'a [Step]) -> impl Iterator<Item = &'a Step> + Clone {
    members.iter().flat_map(Flow::uses).map(|(place, _)| &steps[place])
}

/// Whether it takes much longer over a row than sending that does.
pub fn is_costly(step: &Step) -> bool {
    let traits = step.operator.traits();
    let is_python = traits.effects == Effects::PYTHON || step.demand.is_python;
    traits.heavy || traits.concurrency.is_some() || is_python || Halved::of(step).is_some_and(|it| it.is_costly)
}

fn can_spread(step: &Step) -> bool {
    let traits = step.operator.traits();
    let is_forgetful = match traits.effects.has(Effects::STATE) {
        true => traits.resumes && traits.effects == Effects::PYTHON,
        false => traits.resumes || step.operator.ordered().is_none(),
    };
    is_forgetful && traits.output.is_none() && traits.sends_to.is_none() && !traits.confirms
}

/// Whether it only prepares for the Python step after it.
pub fn serves_next(member: &Flow, steps: &[Step]) -> bool {
    matches!(*member, Flow::Step(step) if steps[step].name.is_empty() && steps[step].demand.is_python)
}

/// The first leg and the last are the driver's, as is every second.
pub fn legs(flow: &Flow, steps: &[Step], shares_state: bool) -> Vec<Leg> {
    let members: Vec<_> = flow.members().into_iter().cloned().collect();
    // A step that looks at files must see those that were written for the rows before.
    let has = |step: &Step, some| {
        let effects = step.operator.traits().effects;
        effects != Effects::PYTHON && effects.has(some)
    };
    let writes_files = steps_of(&members, steps).any(|step| has(step, Effects::WRITES_FILES));
    let looks = |member: &[Flow]| writes_files && steps_of(member, steps).any(|step| has(step, Effects::READS_FILES));
    let mut stays: Vec<_> = members.chunks(1).map(|member| shares_state || looks(member)).collect();
    if let Some((first, last)) = stays.iter().position(|it| *it).zip(stays.iter().rposition(|it| *it)) {
        stays[first..last].fill(true);
    }
    let mut first_uses = vec![None; steps.len()];
    for (at, member) in members.iter().enumerate() {
        for (step, _) in member.uses() {
            // A step is told what follows it, so all its uses are in one leg.
            let first = *first_uses[step].get_or_insert(at);
            stays[first..=at].iter_mut().for_each(|stays| *stays |= first < at);
        }
    }
    let mut is_free = vec![false; members.len() + 1];
    for at in (0..members.len()).rev() {
        let is_bound = serves_next(&members[at], steps) && !is_free[at + 1];
        is_free[at] = !stays[at] && !is_bound && steps_of(&members[at..=at], steps).all(can_spread);
    }

    let is_halved = |at: usize| match members.get(at) {
        Some(&Flow::Step(step)) => !stays[at] && Halved::of(&steps[step]).is_some(),
        _ => false,
    };
    let is_shuffled = |at: usize| match members.get(at) {
        Some(&Flow::Step(step)) => !stays[at] && steps[step].operator.keyed().is_some(),
        _ => false,
    };
    let (mut legs, mut own, mut at) = (Vec::new(), Vec::new(), 0);
    while at < members.len() {
        let costs = |at: usize| steps_of(&members[at..=at], steps).any(is_costly);
        let end_of = |from: usize, holds: &dyn Fn(usize) -> bool| {
            (from..).find(|&at: &usize| !is_free[at] || !holds(at)).expect("last")
        };
        let leg = match members[at] {
            Flow::Step(step) if is_shuffled(at) => {
                Some(Leg::Shuffled(step, members[at..end_of(at + 1, &|at| !costs(at))].to_vec()))
            }
            _ if is_free[at] || is_halved(at) => {
                let end = end_of(at, &|_| true);
                let run = at..end + usize::from(is_halved(end));
                let named = steps_of(&members[run.clone()], steps).filter(|step| !is_only_bookkeeping(step));
                let is_slight = is_shuffled(end) && named.count() <= FEW;
                (legs.is_empty() && !is_slight || run.clone().any(costs)).then(|| Leg::Spread(members[run].to_vec()))
            }
            _ => None,
        };
        match leg.filter(|leg| steps_of(leg.members(), steps).any(|step| !is_only_bookkeeping(step))) {
            Some(leg) => {
                at += leg.members().len();
                legs.extend([Leg::Driver(std::mem::take(&mut own)), leg]);
                own.extend(is_halved(at - 1).then(|| members[at - 1].clone()));
            }
            None => (_, at) = (own.push(members[at].clone()), at + 1),
        }
    }
    legs.into_iter().chain([Leg::Driver(own)]).collect()
}

fn is_only_bookkeeping(step: &Step) -> bool {
    ["", "export"].contains(&&*step.name) && !is_costly(step)
}
