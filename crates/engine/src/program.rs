//! Lays a flow out as a list of instructions, and finds the stretches that must run record by record.

use std::ops::Range;

use tamis_core::{Effects, Flow, Operator, Step, Traits};

/// Rows in a packet, where no step is heavy.
const LIGHT_ROWS: usize = 8192;

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Step(usize),
    /// Waits for what the turn of that step has begun.
    Await(usize),
    /// Sets aside the rows that the step would drop.
    If(usize),
    /// Changes places with the rows set aside.
    Else,
    /// Joins both, in their order.
    EndIf,
    /// Sets all rows aside.
    Fork,
    /// Starts again from the rows set aside.
    Branch {
        share_edits: bool,
        is_last: bool,
    },
    EndFork,
    /// Loops over the next `length` instructions.
    While {
        test: usize,
        limit: Option<u64>,
        length: usize,
    },
    /// Takes one row at a time through the next `length` instructions.
    Each {
        length: usize,
    },
    /// Takes one input record at a time through the next `length` instructions.
    Serial {
        length: usize,
    },
}

pub struct Program {
    pub code: Vec<Instruction>,
    /// The most rows that a packet may have when it comes to each instruction.
    pub packet_rows: Vec<usize>,
    /// The steps that it uses, in the order of their first use.
    pub steps: Vec<usize>,
}

/// As [`Flow::members`], but chains stay whole once rows may have multiplied, since each then takes them one by one.
fn outer_members<'a>(flow: &'a Flow, traits: &[Traits]) -> Vec<&'a Flow> {
    let (mut found, mut pending) = (Vec::new(), vec![flow]);
    let mut has_multiplied = false;
    while let Some(flow) = pending.pop() {
        match flow {
            Flow::Chain(flows) if !has_multiplied => pending.extend(flows.iter().rev()),
            _ => {
                has_multiplied |= flow.uses().iter().any(|(step, _)| traits[*step].fans_out);
                found.push(flow);
            }
        }
    }
    found
}

/// The ranges of `members` in which a step could notice that others have run ahead of it.
fn serial_stretches(members: &[&Flow], steps: &[Step], traits: &[Traits]) -> Vec<Range<usize>> {
    let has_state = |step: usize| traits[step].effects.has(Effects::STATE) || steps[step].operator.ordered().is_some();
    let placed = members.iter().enumerate().flat_map(|(at, flow)| flow.uses().into_iter().map(move |it| (at, it)));
    let placed: Vec<_> =
        placed.filter(|(_, (step, _))| has_state(*step) || traits[*step].effects != Effects::NONE).collect();
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (number, &(at, (step, loops))) in placed.iter().enumerate() {
        let meets =
            |other: usize| other == step && has_state(step) || traits[step].effects.meets(traits[other].effects);
        let last = placed[number + 1..].iter().rfind(|(_, (other, _))| meets(*other)).map(|(last, _)| *last);
        let Some(last) = last.or((loops && has_state(step)).then_some(at)) else { continue };
        match stretches.last_mut() {
            Some(open) if at < open.end => open.end = open.end.max(last + 1),
            _ => stretches.push(at..last + 1),
        }
    }
    stretches
}

/// Shows each step those that follow it in a straight line.
fn introduce(flow: &Flow, steps: &mut [Step], use_counts: &[usize]) {
    struct Absent;
    impl Operator for Absent {}

    let members = flow.members();
    let single = |flow: &&Flow| match **flow {
        Flow::Step(step) if use_counts[step] == 1 => Some::<usize>(step),
        _ => None,
    };
    for (at, member) in members.iter().enumerate() {
        if let Some(step) = single(member) {
            let mut operator = std::mem::replace(&mut steps[step].operator, Box::new(Absent));
            let following = members[at + 1..].iter().map_while(single).map(|next| &*steps[next].operator);
            operator.precedes(&following.collect::<Vec<_>>());
            steps[step].operator = operator;
        }
        member.branches().into_iter().for_each(|branch| introduce(branch, steps, use_counts));
    }
}

impl Program {
    /// With `serial`, all of it runs record by record.
    pub fn new(flow: &Flow, steps: &mut [Step], serial: bool) -> Self {
        let (mut used, mut use_counts) = (Vec::new(), vec![0; steps.len()]);
        for (step, _) in flow.uses() {
            used.extend((use_counts[step] == 0).then_some(step));
            use_counts[step] += 1;
        }
        introduce(flow, steps, &use_counts);

        let traits: Vec<_> = steps.iter().map(|step| step.operator.traits()).collect();
        let members = outer_members(flow, &traits);
        let whole = || std::iter::once(0..members.len()).collect();
        let stretches: Vec<_> = if serial { whole() } else { serial_stretches(&members, steps, &traits) };
        let program = Self { code: Vec::new(), packet_rows: Vec::new(), steps: used };
        let awaits = |(step, traits): (&Step, &Traits)| traits.concurrency.and(step.operator.ordered()).is_some();
        let awaits = steps.iter().zip(&traits).map(awaits).collect();
        let (mut layout, mut done) = (Layout { program, traits: &traits, awaits, is_serial: false }, 0);
        for stretch in stretches {
            members[done..stretch.start].iter().for_each(|member| layout.add(member));
            done = stretch.end;
            let chain = Flow::Chain(members[stretch].iter().copied().cloned().collect());
            layout.is_serial = true;
            layout.block(&chain, |length| Instruction::Serial { length }, |layout| layout.add(&chain));
            layout.is_serial = false;
        }
        members[done..].iter().for_each(|member| layout.add(member));
        layout.program
    }

    /// The end of the serial stretch that instruction `at` lies in.
    pub fn serial_end(&self, at: usize) -> Option<usize> {
        let end = |(start, instruction): (usize, &Instruction)| match instruction {
            Instruction::Serial { length } => Some(start + 1 + length),
            _ => None,
        };
        self.code[..at].iter().enumerate().rev().find_map(end).filter(|&end| at < end)
    }
}

struct Layout<'a> {
    program: Program,
    traits: &'a [Traits],
    awaits: Vec<bool>,
    is_serial: bool,
}

impl Layout<'_> {
    /// A packet cannot be divided inside a branch, so it must be small enough for all of the flow that it `opens`.
    fn push(&mut self, instruction: Instruction, opens: &Flow) {
        let rows = |traits: &Traits| if traits.heavy { 1 } else { traits.batch.unwrap_or(LIGHT_ROWS) };
        let fewest = opens.uses().iter().map(|(step, _)| rows(&self.traits[*step])).min();
        self.program.code.push(instruction);
        self.program.packet_rows.push(fewest.unwrap_or(LIGHT_ROWS));
    }

    /// An instruction that is told how many `fill` adds after it.
    fn block(&mut self, opens: &Flow, head: impl Fn(usize) -> Instruction, fill: impl FnOnce(&mut Self)) {
        let start = self.program.code.len();
        self.push(head(0), opens);
        fill(self);
        self.program.code[start] = head(self.program.code.len() - start - 1);
    }

    /// Where order shows, a node made of others finishes each row before it takes the next.
    fn add_node(&mut self, flow: &Flow) {
        if self.is_serial && !matches!(flow, Flow::Step(_)) {
            self.block(flow, |length| Instruction::Each { length }, |layout| layout.add(flow));
        } else {
            self.add(flow);
        }
    }

    fn add(&mut self, flow: &Flow) {
        let nothing = &Flow::Chain(Vec::new());
        match flow {
            Flow::Step(step) => {
                self.push(Instruction::Step(*step), flow);
                if self.awaits[*step] {
                    self.push(Instruction::Await(*step), nothing);
                }
            }
            Flow::Chain(flows) => flows.iter().for_each(|flow| self.add_node(flow)),
            Flow::Fork { branches, share_edits } => {
                self.push(Instruction::Fork, flow);
                for (place, branch) in (1..).zip(branches) {
                    let is_last = place == branches.len();
                    self.push(Instruction::Branch { share_edits: *share_edits, is_last }, nothing);
                    self.add(branch);
                }
                self.push(Instruction::EndFork, nothing);
            }
            Flow::If { test, then, otherwise } => {
                self.push(Instruction::If(*test), flow);
                self.add(then);
                self.push(Instruction::Else, nothing);
                self.add(otherwise);
                self.push(Instruction::EndIf, nothing);
            }
            &Flow::While { test, ref body, limit } => {
                self.block(flow, |length| Instruction::While { test, limit, length }, |layout| layout.add_node(body));
            }
        }
    }
}
