//! The bytes of a packet's records, made ready for the file on any thread.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use tamis_core::{Context, Error, Rejects, Result, Row};

use crate::compress::{self, LEAST_MEMBER_BYTES};
use crate::record::Record;
use crate::target::Target;

/// A packet that grows past this goes on in a temporary file.
const HELD_BYTES: usize = 8 << 20;

pub struct Packet<'a> {
    target: &'a Target,
    /// What came before `bytes`, and its length.
    spilled: Option<(File, u64)>,
    /// Text is added here as UTF-8.
    pub bytes: Vec<u8>,
    /// How much of `bytes` is in the target's encoding already.
    converted: usize,
    /// Why a record that is being streamed cannot be converted.
    fault: Option<Error>,
}

pub enum Encoded {
    /// Not yet compressed.
    Plain(Vec<u8>),
    Spilled(io::Take<File>),
    Member(Vec<u8>),
}

impl<'a> Packet<'a> {
    /// Puts each row through `write`, and takes out those that fail.
    pub fn of(
        target: &'a Target,
        rows: &mut Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &Context,
        mut write: impl FnMut(&Record, &mut Packet) -> Result<()>,
    ) -> Result<Self> {
        cx.check_stop()?;
        let mut packet = Self { target, spilled: None, bytes: Vec::new(), converted: 0, fault: None };
        let (count, mut seen, mut broke) = (rows.len(), 0, Ok(()));
        rows.retain(|row| {
            if broke.is_err() {
                return true;
            }
            seen += 1;
            if seen == 16 {
                packet.bytes.reserve((packet.bytes.len() / 12 * count).min(HELD_BYTES));
            }
            let added = packet.add(|packet| write(&Record::new(&row.value), packet));
            let Err(error) = added else { return true };
            broke = rejects.fail(row, error);
            false
        });
        broke.map(|()| packet)
    }

    fn spilled_bytes(&self) -> u64 {
        self.spilled.as_ref().map_or(0, |spilled| spilled.1)
    }

    /// Adds a record whole or not at all.
    #[inline]
    fn add(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.spilled_bytes() + self.bytes.len() as u64;
        let written = write(self).and_then(|()| self.convert());
        if let Err(error) = written {
            self.bytes.truncate(start.saturating_sub(self.spilled_bytes()) as usize);
            self.spilled.iter_mut().for_each(|(_, length)| *length = start.min(*length));
            self.converted = self.bytes.len();
            return Err(self.fault.take().unwrap_or(error));
        }
        match self.target.line_end[..] {
            [one] => self.bytes.push(one),
            ref line_end => self.bytes.extend_from_slice(line_end),
        }
        self.converted = self.bytes.len();
        if self.bytes.len() < HELD_BYTES { Ok(()) } else { self.spill() }
    }

    #[inline]
    fn convert(&mut self) -> Result<()> {
        if !self.target.charset.is_utf8() {
            let text = self.bytes.split_off(self.converted);
            self.target.charset.encode(&String::from_utf8_lossy(&text), &mut self.bytes)?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let folder = &self.target.spill_folder;
        let mut spill = || {
            let (file, length) = match &mut self.spilled {
                Some(spilled) => spilled,
                none => none.insert((fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder))?, 0)),
            };
            file.write_all_at(&self.bytes, *length).map(|()| *length += self.bytes.len() as u64)
        };
        spill().map_err(Error::writing(folder))?;
        self.bytes.clear();
        self.converted = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Encoded> {
        let target = self.target;
        if self.spilled.is_some() {
            self.spill()?;
        }
        let encoded = match self.spilled {
            Some((mut file, length)) => file.rewind().map(|()| Encoded::Spilled(file.take(length))),
            None if target.compression.is_some() && self.bytes.len() >= LEAST_MEMBER_BYTES => {
                compress::member(target.compression, &self.bytes).map(|member| Encoded::Member(member.into_owned()))
            }
            None => Ok(Encoded::Plain(self.bytes)),
        };
        encoded.map_err(Error::writing(&target.path))
    }
}

/// Each write must end with a whole character.
impl Write for Packet<'_> {
    #[inline]
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.bytes.extend_from_slice(text);
        if self.bytes.len() >= HELD_BYTES
            && let Err(error) = self.convert().and_then(|()| self.spill())
        {
            return Err(io::Error::other(self.fault.insert(error).clone()));
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
