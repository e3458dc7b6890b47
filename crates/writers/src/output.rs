//! An open file of records, from its first packet until it is published.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use tamis_core::{Context, Error, Result, storage};
use tamis_io::{StagedFile, StagedPart};

use crate::append::Appender;
use crate::compress::{self, GATHERED_BYTES};
use crate::packet::Encoded;
use crate::target::Target;

enum Way {
    /// A file that takes the target's place.
    Staged(StagedFile),
    /// A nameless file that is added to the target.
    Added(BufWriter<File>, Appender),
    /// Each packet is added to the target at once.
    Live(Appender),
    /// A pipe or a device.
    Direct(StagedFile),
}

pub struct Output {
    target: Target,
    way: Way,
    /// Bytes that wait to be compressed with more.
    gathered: Vec<u8>,
    is_empty: bool,
}

fn write_members(target: &Target, encoded: Encoded, file: &mut dyn Write) -> io::Result<()> {
    let mut write = |plain: &[u8]| file.write_all(&compress::member(target.compression, plain)?);
    match encoded {
        Encoded::Plain(plain) => write(&plain),
        Encoded::Spilled(plain) => compress::pieces(plain, write),
        Encoded::Member(member) => file.write_all(&member),
    }
}

impl Output {
    pub fn open(target: &Target, cx: &Context) -> Result<Self> {
        let way = match StagedFile::destination(&target.path) {
            None => Way::Direct(StagedFile::create(&target.path)?),
            Some(path) if target.endless => Way::Live(Appender::new(path, target, false)?),
            Some(path) if target.append => {
                let (folder, appender) = (path.with_file_name(""), Appender::new(path, target, cx.past.is_taken_up)?);
                let file = tempfile::tempfile_in(folder).map_err(Error::writing(&target.path))?;
                Way::Added(BufWriter::new(file), appender)
            }
            Some(_) => Way::Staged(StagedFile::at(&target.path, &target.store)?),
        };
        let mut output = Self { target: target.clone(), way, gathered: Vec::new(), is_empty: true };
        if let Way::Staged(_) | Way::Direct(_) = output.way {
            output.write(Encoded::Plain(target.beginning()))?;
        }
        Ok(output)
    }

    /// Goes on from a part of a staged file.
    pub fn after(part: StagedPart, target: &Target) -> Result<Self> {
        let file = StagedFile::after(part, &target.path)?;
        Ok(Self { target: target.clone(), is_empty: file.length == 0, way: Way::Staged(file), gathered: Vec::new() })
    }

    /// Of the staged file, unless records wait to be written to it.
    pub fn length(&self) -> Option<u64> {
        if let Way::Staged(file) = &self.way { self.gathered.is_empty().then_some(file.length) } else { None }
    }

    pub fn staged(&mut self) -> Option<&mut StagedFile> {
        if let Way::Staged(file) = &mut self.way { Some(file) } else { None }
    }

    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        match encoded {
            Encoded::Plain(plain) if plain.is_empty() => Ok(()),
            Encoded::Plain(plain) if self.target.compression.is_some() && !self.target.endless => {
                self.gathered.extend_from_slice(&plain);
                if self.gathered.len() >= GATHERED_BYTES { self.put_gathered() } else { Ok(()) }
            }
            _ => self.put_gathered().and_then(|()| self.put(encoded)),
        }
    }

    fn put_gathered(&mut self) -> Result<()> {
        let gathered = std::mem::take(&mut self.gathered);
        if gathered.is_empty() { Ok(()) } else { self.put(Encoded::Plain(gathered)) }
    }

    fn put(&mut self, encoded: Encoded) -> Result<()> {
        self.is_empty = false;
        let target = &self.target;
        let written = match &mut self.way {
            Way::Staged(file) => write_members(target, encoded, file),
            Way::Added(file, _) => write_members(target, encoded, file),
            Way::Live(appender) => return appender.add(target, |file| write_members(target, encoded, file)).map(drop),
            Way::Direct(file) => write_members(target, encoded, file).and_then(|()| file.flush()),
        };
        written.map_err(Error::writing(&target.path))
    }

    /// Takes back all that was written, to be written again. `None` if it has left already.
    pub fn take_back(&mut self) -> Result<Option<impl Read + use<>>> {
        self.put_gathered()?;
        let path = &self.target.path;
        let file = match &mut self.way {
            Way::Staged(file) => file.flush().and(Ok(file.handle()?)),
            Way::Added(file, _) => file.flush().and_then(|()| file.get_ref().try_clone()),
            Way::Live(_) | Way::Direct(_) => return Ok(None),
        };
        let take = |mut file: File| {
            let beside = StagedFile::destination(path).filter(|path| !storage::is_remote(path));
            let folder = beside.map_or(self.target.spill_folder.clone(), |path| path.with_file_name(""));
            let mut copy = tempfile::tempfile_in(folder)?;
            file.rewind()?;
            io::copy(&mut file, &mut copy)?;
            file.set_len(0).and(file.rewind()).and(copy.rewind())?;
            compress::reader(self.target.compression, copy)
        };
        file.and_then(take).map(Some).map_err(Error::writing(path))
    }

    pub fn close(&mut self) -> Result<()> {
        self.put_gathered()?;
        // No bytes at all are not a compressed file.
        if self.is_empty && matches!(self.way, Way::Staged(_) | Way::Direct(_)) {
            self.put(Encoded::Plain(Vec::new()))?;
        }
        match &mut self.way {
            Way::Staged(file) | Way::Direct(file) => return file.sync(),
            Way::Added(file, _) => file.flush(),
            Way::Live(appender) => appender.add(&self.target, |_| Ok(()))?.sync_data(),
        }
        .map_err(Error::writing(&self.target.path))
    }

    /// `tried` are the lengths of the file at which earlier runs began to add the same.
    pub fn publish(self, tried: &[u64]) -> Result<()> {
        match self.way {
            Way::Staged(file) | Way::Direct(file) => file.publish(),
            Way::Added(mut added, mut appender) => {
                let added = added.get_mut();
                if appender.has_all(added, tried, &self.target).map_err(Error::writing(&self.target.path))? {
                    return Ok(());
                }
                let copy = |file: &mut File| {
                    added.rewind()?;
                    compress::pieces(added, |piece| file.write_all(piece))?;
                    file.sync_data()
                };
                appender.add(&self.target, copy).map(drop)
            }
            Way::Live(_) => Ok(()),
        }
    }
}
