//! Runs a program's instructions on a packet.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use tamis_core::{Effects, Result, Row, Turn, Whole};

use crate::packet::Packet;
use crate::program::{Instruction, Program};
use crate::step::{Mode, Running};

/// Why a packet went no further, at some instruction.
pub enum Pause<'a> {
    /// It has too many rows for the instruction.
    Divide(usize),
    /// The instruction has left some of its rows for later.
    Unfinished,
    /// The instruction needs its turn or a lane. An ordered step has been prepared, and the packet was this large.
    Wait(Option<Turn<'a>>, usize),
}

pub struct Machine<'a> {
    pub program: &'a Program,
    pub steps: Vec<Running<'a>>,
}

impl<'a> Machine<'a> {
    /// The step that instruction `at` applies.
    pub fn step_at(&self, at: usize) -> Option<&Running<'a>> {
        match self.program.code.get(at)? {
            Instruction::Step(step) | Instruction::If(step) => Some(&self.steps[*step]),
            _ => None,
        }
    }

    /// Whether all of instruction `at` must see the packets in order.
    fn is_sequential(&self, at: usize) -> bool {
        matches!(self.program.code[at], Instruction::Serial { .. })
            || self.step_at(at).is_some_and(|step| step.traits.effects.has(Effects::STATE))
    }

    /// How many packets may be in instruction `at`, if it waits for a server and not for its turn.
    pub fn concurrency(&self, at: usize) -> Option<usize> {
        if let Instruction::Await(step) = *self.program.code.get(at)? {
            return self.steps[step].traits.concurrency;
        }
        let step = self.step_at(at)?;
        step.traits.concurrency.filter(|_| !self.is_sequential(at) && step.operator.ordered().is_none())
    }

    /// Runs from `at` for as long as the packet needs no other, and returns where it stopped. The end is a wait too.
    pub fn advance(&self, mut at: usize, packet: &mut Packet) -> Result<(usize, Pause<'a>)> {
        while at < self.program.code.len() {
            let most = self.program.packet_rows[at];
            if packet.rows.len() > most && packet.can_divide() {
                return Ok((at, Pause::Divide(most)));
            }
            if !packet.rows.is_empty() {
                if self.is_sequential(at) || self.concurrency(at).is_some() {
                    return Ok((at, Pause::Wait(None, packet.size())));
                }
                if let Some((step, ordered)) = self.step_at(at).and_then(|it| Some((it, it.operator.ordered()?))) {
                    let size = packet.size();
                    return Ok((at, Pause::Wait(Some(step.prepare(ordered, packet)?), size)));
                }
            }
            let next = self.execute(at, packet, Mode::Pausing)?;
            if packet.rest.is_some() {
                return Ok((at, Pause::Unfinished));
            }
            at = next;
        }
        Ok((at, Pause::Wait(None, 0)))
    }

    /// The turn of the last step, if that takes `records` and those before let them pass. There are only steps.
    pub fn advance_whole(&self, records: &Whole, packet: &mut Packet) -> Option<Turn<'a>> {
        let mut steps = (0..self.program.code.len()).filter_map(|at| self.step_at(at));
        let (all, last) = (steps.clone(), steps.next_back()?);
        let ordered = last.operator.ordered().filter(|_| steps.all(|step| step.operator.lets_pass(records)))?;
        let turn = last.tally.cx.timed(|| ordered.prepare_whole(records))?;
        packet.whole = records.count();
        all.for_each(|step| step.tally.pass(packet));
        Some(turn)
    }

    /// Runs instruction `at` here and now, and returns the next.
    pub fn execute(&self, at: usize, packet: &mut Packet, mode: Mode) -> Result<usize> {
        match self.program.code[at] {
            Instruction::Step(_) if packet.rows.is_empty() => {}
            Instruction::Step(step) => {
                let step = &self.steps[step];
                match step.operator.ordered() {
                    Some(ordered) => step.take_turn(step.prepare(ordered, packet)?, packet)?,
                    None => step.process(packet, mode)?,
                }
            }
            Instruction::Await(step) => self.steps[step].wait(packet, mode)?,
            Instruction::If(test) => {
                packet.enter();
                self.steps[test].process(packet, Mode::Test)?;
            }
            Instruction::Else => packet.change_places(),
            Instruction::EndIf => packet.leave(),
            Instruction::Fork => packet.fork(),
            Instruction::Branch { share_edits, is_last } => packet.branch(share_edits, is_last),
            Instruction::EndFork => packet.end_fork(),
            Instruction::While { test, limit, length } => {
                packet.enter();
                let mut rounds = 0;
                while !packet.rows.is_empty() && limit.is_none_or(|limit| rounds < limit) {
                    self.steps[test].process(packet, Mode::Test)?;
                    self.execute_all(at + 1..at + 1 + length, packet)?;
                    rounds += 1;
                }
                packet.leave();
                return Ok(at + 1 + length);
            }
            Instruction::Each { length } => {
                self.in_runs(at + 1..at + 1 + length, packet, |_, _| false)?;
                return Ok(at + 1 + length);
            }
            Instruction::Serial { length } => {
                self.record_by_record(at + 1..at + 1 + length, packet)?;
                return Ok(at + 1 + length);
            }
        }
        Ok(at + 1)
    }

    fn execute_all(&self, Range { start: mut at, end }: Range<usize>, packet: &mut Packet) -> Result<()> {
        while at < end {
            at = self.execute(at, packet, Mode::Whole)?;
        }
        Ok(())
    }

    /// The rows that came from one input record go through `range` together, and before the next record's.
    pub fn record_by_record(&self, range: Range<usize>, packet: &mut Packet) -> Result<()> {
        let are_kin = |a: &Row, b: &Row| a.id.ordinal == b.id.ordinal && Arc::ptr_eq(&a.id.split, &b.id.split);
        self.in_runs(range, packet, are_kin)
    }

    /// Takes each run of rows that belong `together` through `range` before the next.
    fn in_runs(&self, range: Range<usize>, packet: &mut Packet, together: fn(&Row, &Row) -> bool) -> Result<()> {
        let (mut rows, mut done) = (take(&mut packet.rows).into_iter().peekable(), Vec::new());
        while let Some(first) = rows.next() {
            packet.rows.push(first);
            while let Some(next) = rows.next_if(|next| together(&packet.rows[0], next)) {
                packet.rows.push(next);
            }
            self.execute_all(range.clone(), packet)?;
            done.append(&mut packet.rows);
        }
        packet.rows = done;
        Ok(())
    }
}
