//! Divides a leg into stages by what its steps need, and the cluster among the stages.

use serde::{Deserialize, Serialize};
use tamis_core::{Demand, Error, Flow, Result, Step, counted};

use crate::legs::{is_costly, serves_next, steps_of};

/// The workers of Ray's largest clusters.
const ENDLESS: usize = 100_000;
/// Shares such as 0.1 do not add up exactly.
const SLACK: f64 = 1e-6;

/// What a node has, or what a worker takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Resources {
    pub cpus: f64,
    pub gpus: f64,
    pub memory: f64,
}

/// Steps that run fused in one pool of workers.
#[derive(Clone, Default)]
pub struct Stage {
    pub members: Vec<Flow>,
    pub name: String,
    pub demand: Demand,
    /// Whether threads of one worker share its work well.
    pub is_native: bool,
    pub is_costly: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Pool {
    #[serde(flatten)]
    pub each: Resources,
    pub least: usize,
    /// To start with, or throughout if the engine does not scale its pools.
    pub usual: usize,
    pub most: usize,
}

fn is_explicit(demand: &Demand) -> bool {
    demand.cpus.is_some() || demand.gpus.is_some_and(|gpus| gpus > 0.0) || demand.memory > 0 || demand.workers.is_some()
}

impl Stage {
    /// Of one member, whose `on_device` is then decided.
    fn of(member: &Flow, steps: &[Step], has_gpus: bool) -> Self {
        let (members, mut demand) = (vec![member.clone()], Demand::default());
        for Demand { cpus, gpus, memory, workers, has_model, on_device, .. } in
            steps_of(&members, steps).map(|step| &step.demand)
        {
            let wants_device = gpus.map_or(*has_model && on_device.unwrap_or(has_gpus), |gpus| gpus > 0.0);
            (demand.cpus, demand.gpus) = (demand.cpus.or(*cpus), demand.gpus.or(gpus.filter(|_| wants_device)));
            (demand.memory, demand.workers) = (demand.memory + memory, demand.workers.or(*workers));
            demand.on_device = Some(wants_device || demand.on_device == Some(true));
        }
        let name = steps_of(&members, steps).map(|it| it.name.clone()).find(|it| !it.is_empty()).unwrap_or_default();
        let is_native = steps_of(&members, steps).all(|step| !step.demand.is_python);
        let is_costly = steps_of(&members, steps).any(is_costly);
        Self { members, name, demand, is_native, is_costly }
    }

    pub fn whole(members: &[Flow], steps: &[Step]) -> Self {
        Self { members: members.to_vec(), ..Self::of(&members[0], steps, false) }
    }

    /// Neighbours are fused unless one has demands of its own, or only one is for a GPU. Cheap steps go with any.
    pub fn all(members: &[Flow], steps: &[Step], has_gpus: bool) -> Vec<Self> {
        // With whether each has only cheap steps so far.
        let mut stages: Vec<(Self, bool)> = Vec::new();
        for member in members {
            let next = Self::of(member, steps, has_gpus);
            let is_cheap = !is_explicit(&next.demand) && !next.is_costly;
            let Some((last, was_cheap)) = stages.last_mut().filter(|(last, was_cheap)| {
                let is_alike = !is_explicit(&last.demand)
                    && !is_explicit(&next.demand)
                    && last.demand.on_device == next.demand.on_device;
                is_cheap || *was_cheap || is_alike || last.members.last().is_some_and(|it| serves_next(it, steps))
            }) else {
                stages.push((next, is_cheap));
                continue;
            };
            if *was_cheap && !is_cheap || last.name.is_empty() {
                (last.name, last.demand) = (next.name, next.demand);
            }
            last.members.extend(next.members);
            last.is_costly |= next.is_costly;
            (last.is_native, *was_cheap) = (last.is_native && next.is_native, *was_cheap && is_cheap);
        }
        stages.into_iter().map(|(stage, _)| stage).collect()
    }

    fn is_on_device(&self) -> bool {
        self.demand.on_device == Some(true)
    }

    /// `on_devices` stages share the GPUs.
    fn each(&self, nodes: &[Resources], on_devices: usize) -> Resources {
        let least =
            |of: &dyn Fn(&Resources) -> f64| nodes.iter().map(of).filter(|it| *it > 0.0).fold(f64::MAX, f64::min);
        let share = (100 / on_devices.max(1)).max(1) as f64 / 100.0;
        let gpus = if self.is_on_device() { self.demand.gpus.unwrap_or(share) } else { 0.0 };
        // Threads share one copy of a model, and the parts of a long video.
        let cpus = match () {
            () if !self.is_native || self.demand.workers.is_some() && gpus == 0.0 => 1.0,
            () if gpus > 0.0 => (least(&|node| node.cpus / node.gpus) * gpus / 4.0).floor().clamp(1.0, 8.0),
            () => (least(&|node| node.cpus) / 8.0).floor().clamp(1.0, 4.0),
        };
        // Many small models on one GPU mostly wait for it.
        let cpus = if gpus > 0.0 { cpus.min(least(&|node| node.cpus / node.gpus) * gpus / 2.0) } else { cpus };
        let cpus = self.demand.cpus.unwrap_or(((cpus * 100.0).floor() / 100.0).max(0.01));
        Resources { cpus, gpus, memory: self.demand.memory as f64 }
    }
}

/// Takes room for up to `count` workers from the nodes, and says how many found some.
fn place(nodes: &mut [Resources], each: Resources, count: usize) -> usize {
    let mut placed = 0;
    for node in nodes {
        let shares = [(node.cpus, each.cpus), (node.gpus, each.gpus), (node.memory, each.memory)];
        let room = shares.iter().filter(|(_, takes)| *takes > 0.0).map(|(has, takes)| (has / takes + SLACK) as usize);
        let here = room.fold(count - placed, usize::min);
        let left = |has: f64, takes: f64| has - takes * here as f64;
        (node.cpus, node.gpus) = (left(node.cpus, each.cpus), left(node.gpus, each.gpus));
        (node.memory, placed) = (left(node.memory, each.memory), placed + here);
    }
    placed
}

fn shown(Resources { cpus, gpus, memory }: Resources) -> String {
    let memory = if memory > 0.0 { format!(", {:.1} GB", memory / 1e9) } else { String::new() };
    format!("{cpus} CPU, {gpus} GPU{memory}")
}

/// The pools of stages that run at the same time, or `None` if the cluster holds them only one by one.
pub fn pools(stages: &[Stage], nodes: &[Resources]) -> Result<Option<Vec<Pool>>> {
    let on_devices = stages.iter().filter(|stage| stage.is_on_device()).count();
    let pool = |stage: &Stage| {
        let (each, [least, most]) = (stage.each(nodes, on_devices), stage.demand.workers.unwrap_or([1, ENDLESS]));
        let room = place(&mut nodes.to_vec(), each, ENDLESS);
        if room >= least {
            return Ok(Pool { each, least, usual: least, most: most.min(room) });
        }
        let sum = |of: fn(&Resources) -> f64| nodes.iter().map(of).sum();
        let all = shown(Resources { cpus: sum(|it| it.cpus), gpus: sum(|it| it.gpus), memory: sum(|it| it.memory) });
        let (workers, each, nodes) = (counted(least, "worker"), shown(each), counted(nodes.len(), "node"));
        Err(Error::usage(format!(
            "`{}` needs {workers} with {each} each, but the cluster has room for {room}: it has {all} on {nodes}",
            stage.name
        ))
        .hint("add nodes, or lower its `num_proc`, `num_cpus`, `num_gpus` or `memory`, or change `accelerator`"))
    };
    let mut pools = stages.iter().map(pool).collect::<Result<Vec<_>>>()?;
    let (mut free, mut order) = (nodes.to_vec(), Vec::from_iter(0..pools.len()));
    order.sort_by_key(|&at| !stages[at].is_on_device());
    if !order.iter().all(|&at| place(&mut free, pools[at].each, pools[at].least) == pools[at].least) {
        return Ok(None);
    }
    // GPUs are filled first. Of the stages on cores, the first decodes the whole input and so gets most.
    let (devices, cores) = order.split_at(on_devices);
    let turns = [devices.to_vec(), cores.iter().take(1).chain(cores.iter().take(1)).chain(cores).copied().collect()];
    for (turns, are_on_cores) in turns.into_iter().zip([false, true]) {
        for &at in turns.iter().filter(|_| are_on_cores) {
            let Pool { each, least, most, .. } = pools[at];
            pools[at].most = most.min(least + place(&mut free.clone(), each, ENDLESS));
        }
        let mut grow = |&at: &usize| {
            let more = usize::from(pools[at].usual < pools[at].most);
            let added = place(&mut free, pools[at].each, more);
            pools[at].usual += added;
            added
        };
        while turns.iter().map(&mut grow).sum::<usize>() > 0 {}
    }
    devices.iter().for_each(|&at| pools[at].most = pools[at].usual);
    Ok(Some(pools))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage(on_device: bool, demand: Demand) -> Stage {
        Stage { demand: Demand { on_device: Some(on_device), ..demand }, is_native: true, ..Stage::default() }
    }

    #[test]
    fn each_gpu_gets_a_worker_and_the_cores_that_are_left_decode() {
        let nodes = [Resources { cpus: 180.0, gpus: 8.0, memory: 1e12 }; 45];
        let stages = [false, true, false].map(|on_device| stage(on_device, Demand::default()));
        let pools = pools(&stages, &nodes).unwrap().unwrap();
        assert_eq!((pools[1].usual, pools[1].each), (360, Resources { cpus: 5.0, gpus: 1.0, memory: 0.0 }));
        assert_eq!((pools[0].usual + pools[2].usual, pools[0].each.cpus), (45 * 35, 4.0));
    }

    #[test]
    fn what_starts_at_once_always_fits() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let node = |_| Resources { cpus: random.u8(1..40).into(), gpus: random.u8(..3).into(), memory: 8e9 };
            let nodes: Vec<_> = (0..3).map(node).collect();
            let mut made = |_| {
                let (cpus, memory) = (random.bool().then(|| random.u8(1..6).into()), random.u64(..3) << 30);
                stage(random.bool(), Demand { cpus, memory, ..Demand::default() })
            };
            let Ok(Some(pools)) = pools(&[0; 3].map(&mut made), &nodes) else { continue };
            for of in [|it: &Resources| it.cpus, |it: &Resources| it.gpus, |it: &Resources| it.memory] {
                let taken: f64 = pools.iter().map(|pool| of(&pool.each) * pool.usual as f64).sum();
                assert!(taken <= nodes.iter().map(of).sum::<f64>() + 0.001);
            }
            assert!(pools.iter().all(|pool| 1 <= pool.least && pool.least <= pool.usual && pool.usual <= pool.most));
        }
    }
}
