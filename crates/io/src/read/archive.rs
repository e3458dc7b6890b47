//! Zip, tar and 7z. Members are read as streams, in the archive's order, and never written under their names.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use tamis_core::{Chunk, Chunks, Error, Part, Result, did_you_mean};
use zip::result::ZipError;

use super::expansion::Allowance;
use super::feed::{self, Feed, Feeder, Piped, Stop};
use super::input::{Input, MAX_WINDOW_KB, Reader, read_error};
use super::selection::Selection;
use super::{BLOCK_BYTES, Note, Reading, failing_alone, gathered, in_turn, labelled};
use crate::Format;
use crate::listing::{is_hidden, table_rank};

/// How many archives may lie inside one another.
const MAX_DEPTH: usize = 4;

type Unpack = Box<dyn FnOnce(&mut Walk) -> Result<()> + Send>;

struct Member {
    name: String,
    size: u64,
    bytes: Feed<Vec<u8>>,
}

pub fn chunks(format: Format, mut input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    if input.depth >= MAX_DEPTH {
        return Err(Error::row(format!("archives are nested more than {MAX_DEPTH} deep")).hint("unpack the outer ones"));
    }
    let unpack: Unpack = if format == Format::Tar {
        input.allowance();
        input.decompress()?;
        let reader = input.take_reader();
        Box::new(|walk| walk.tar(reader))
    } else {
        let file = BufReader::new(input.seekable()?);
        Box::new(move |walk| if format == Format::Zip { walk.zip(file) } else { walk.seven_zip(file) })
    };
    let selection = if input.depth == 0 { reading.members.clone() } else { reading.members.inside() };
    let (allowance, stop, place) = (input.allowance(), input.stop.clone(), input.path.display().to_string());
    let (reading, shared, progress) = (reading.clone(), reading.clone(), input.progress());
    let members = feed::spawn(&input.stop, move |feeder| {
        let (passed, found) = (Vec::new(), false);
        let mut walk = Walk { feeder, reading: &shared, selection, allowance, stop, place, passed, found };
        unpack(&mut walk).and_then(|()| walk.finish())
    })?;

    let chunks = gathered(in_turn(members.map(move |member| {
        let Member { name, size, bytes } = member?;
        let member = input.member(&name, size, Box::new(Piped::new(bytes)));
        let split = member.split(Part::Whole);
        let chunks = reading.members.format(name.as_ref()).and_then(|format| super::chunks(format, member, &reading));
        let chunks = failing_alone(chunks, split);
        Ok(if reading.text_key.is_some() { chunks } else { labelled(chunks, name.into()) })
    })));
    Ok(Box::new(chunks.map(move |chunk| Ok(Chunk { done: progress(), ..chunk? }))))
}

struct Walk<'a> {
    feeder: &'a Feeder<Member>,
    reading: &'a Reading,
    selection: Selection,
    allowance: Allowance,
    stop: Stop,
    place: String,
    /// The first members that are not read.
    passed: Vec<String>,
    found: bool,
}

fn locked(given: bool) -> Error {
    match given {
        true => Error::row("the password is wrong, or the archive is damaged").hint("check `password`"),
        false => Error::row("it is encrypted").hint("give its `password`"),
    }
}

impl Walk<'_> {
    fn wants(&mut self, name: &str) -> bool {
        if self.selection.only.is_none() && Path::new(name).ancestors().any(is_hidden) {
            return false;
        }
        let is_table = self.reading.text_key.is_some();
        let wanted = if is_table { table_rank(name.as_ref()).is_some() } else { self.selection.matches(name) };
        if !wanted && self.passed.len() < 10_000 {
            self.passed.push(name.to_owned());
        }
        self.found |= wanted;
        wanted
    }

    /// UTF-8 if it is that, and otherwise in the encoding that was given.
    fn name(&self, raw: &[u8]) -> Option<String> {
        str::from_utf8(raw).map(str::to_owned).ok().or_else(|| self.reading.encoding.decode(raw))
    }

    fn finish(self) -> Result<()> {
        match (&self.selection.only, self.passed.first()) {
            (Some(only), _) if !self.found => {
                let hint = did_you_mean(only, self.passed.iter().map(String::as_str));
                let error = Error::row(format!("it has no member `{only}`"));
                return Err(error.hint(hint.as_deref().unwrap_or("give its whole name as `inner_file`")));
            }
            _ if self.reading.text_key.is_none() && self.found => {}
            _ if self.reading.text_key.is_none() => {
                self.reading.note(Note::Ignored, self.place, self.selection.mismatch())
            }
            _ if !self.found => {
                return Err(Error::row("it holds no table").hint("unpack videos, and give their folder"));
            }
            (_, Some(first)) => {
                self.reading.note(Note::Ignored, self.place, format!("ignoring what is not a table, such as {first}"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Hands on a member, and then its bytes for as long as they are wanted.
    fn send(&self, name: String, size: u64, reader: Result<impl Read>) -> Result<()> {
        let (feeder, bytes) = feed::pair(&self.stop);
        let (mut reader, mut left) = (reader, size);
        // Most wrong passwords show only as bytes that make no sense.
        let explain = |cause: io::Error| match self.reading.options.password {
            Some(_) => cause.downcast().unwrap_or_else(|_| locked(true)),
            None => read_error(cause),
        };
        let mut pump = || -> Result<bool> {
            let mut block = Vec::with_capacity(left.min(BLOCK_BYTES as u64) as usize);
            let reader = reader.as_mut().map_err(|error| error.clone())?;
            let read = reader.take(BLOCK_BYTES as u64).read_to_end(&mut block);
            let length = block.len();
            left = left.saturating_sub(length as u64);
            feeder.send(block, length)?;
            match read.map_err(explain)? {
                BLOCK_BYTES => Ok(true),
                _ if left > 0 => Err(read_error(io::ErrorKind::UnexpectedEof.into())),
                _ => Ok(false),
            }
        };
        // A small member is whole before it is handed on, which spares the two threads a turn each.
        let mut more = || match pump() {
            Ok(true) => true,
            end => {
                feeder.finish(end.map(drop));
                false
            }
        };
        let mut has_more = more();
        self.feeder.send(Member { name, size, bytes }, size.min(BLOCK_BYTES as u64) as usize)?;
        while has_more {
            has_more = more();
        }
        Ok(())
    }

    fn zip(&mut self, file: BufReader<File>) -> Result<()> {
        let password = self.reading.options.password.as_deref().map(str::as_bytes);
        let explain = |cause: ZipError| match cause {
            ZipError::InvalidPassword | ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
                locked(password.is_some())
            }
            ZipError::Io(cause) => read_error(cause),
            cause => Error::row(cause).hint("check that it is a whole zip archive, or pack it again"),
        };
        let (mut archive, mut wanted) = (zip::ZipArchive::new(file).map_err(explain)?, Vec::new());
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(explain)?;
            let name = self.name(entry.name_raw()).map_or_else(|| entry.name().map(Into::into), Ok).map_err(explain)?;
            if entry.is_file() && self.wants(&name) {
                wanted.push((index, name, entry.size()));
            }
        }
        self.allowance.spend_all(wanted.iter().map(|(_, _, size)| *size))?;
        for (index, name, size) in wanted {
            self.allowance.check(0)?;
            let member = archive.by_index_with_options(index, zip::ZipReadOptions::new().password(password));
            self.send(name, size, member.map_err(explain))?;
        }
        Ok(())
    }

    fn tar(&mut self, reader: Reader) -> Result<()> {
        let explain = |cause: io::Error| match cause.kind() {
            // The library's message would quote the bytes that it took for a header.
            io::ErrorKind::Other if cause.get_ref().is_some_and(|it| !it.is::<Error>()) => {
                read_error(io::Error::other("no tar header is where one must be"))
            }
            _ => read_error(cause),
        };
        let mut archive = tar::Archive::new(BufReader::with_capacity(64 << 10, reader));
        for entry in archive.entries().map_err(explain)? {
            let entry = entry.map_err(explain)?;
            let (kind, size, raw) = (entry.header().entry_type(), entry.size(), entry.path_bytes());
            let name = self.name(&raw).unwrap_or_else(|| raw.escape_ascii().to_string());
            // The holes of a sparse member are not in the stream, where all else is counted.
            if kind.is_gnu_sparse() { self.allowance.spend(size) } else { self.allowance.check(size) }?;
            if (kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()) && self.wants(&name) {
                self.send(name, size, Ok(entry))?;
            }
        }
        // A compressed stream has its checksum at its end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(read_error)
    }

    fn seven_zip(&mut self, file: BufReader<File>) -> Result<()> {
        use sevenz_rust2::{ArchiveReader, Error as Cause, Password};
        let password = self.reading.options.password.as_deref();
        let explain = |cause: Cause| match cause {
            Cause::PasswordRequired | Cause::MaybeBadPassword(_) => locked(password.is_some()),
            Cause::Io(cause, _) => read_error(cause),
            cause => Error::row(format!("not a 7z archive that can be read ({cause})")).hint("pack it again"),
        };
        let key = password.map_or_else(Password::empty, Password::from);
        let mut archive = ArchiveReader::new_with_memory_limit(file, key, MAX_WINDOW_KB as usize).map_err(explain)?;
        archive.set_thread_count(1);
        self.allowance.spend_all(archive.archive().files.iter().map(|file| file.size))?;
        let walked = archive.for_each_entries(|entry, reader| {
            if !entry.is_directory && !entry.is_anti_item && self.wants(&entry.name) {
                let sent = self.allowance.check(0).and_then(|()| self.send(entry.name.clone(), entry.size, Ok(reader)));
                sent.map_err(io::Error::other)?;
            }
            Ok(true)
        });
        walked.map_err(explain)
    }
}
