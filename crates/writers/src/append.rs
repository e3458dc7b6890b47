//! Adds records to a file in its place, where other writers and runs may add theirs too.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use tamis_core::{Error, Result};

use crate::compress;
use crate::target::Target;

pub struct Appender {
    path: PathBuf,
    /// A length that the file had, and what must come between that much of it and the next record.
    known: Option<(u64, Vec<u8>)>,
    /// Whether what the file holds is an earlier result that has yet to make way.
    replaces: bool,
}

impl Appender {
    /// Checks that records can be added at `path`, and leaves the file as it is. In a job that `is_taken_up` it
    /// may end in part of an addition, so its contents are checked only after `has_all`.
    pub fn new(path: PathBuf, target: &Target, is_taken_up: bool) -> Result<Self> {
        let mut appender = Self { path, known: None, replaces: !target.append };
        fs::create_dir_all(appender.path.with_file_name("")).map_err(Error::writing(&target.path))?;
        if appender.path.exists() {
            let file = appender.open().map_err(Error::writing(&target.path))?;
            if target.append && !is_taken_up {
                appender.known = Some(appender.inspect(&file, target)?);
            }
        }
        Ok(appender)
    }

    /// Opens the file for this writer alone. It is opened anew each time, since it may have been moved away.
    fn open(&self) -> io::Result<File> {
        let file = File::options().read(true).append(true).create(true).open(&self.path)?;
        // Some network file systems have no locks.
        let _ = file.lock();
        Ok(file)
    }

    fn inspect(&mut self, file: &File, target: &Target) -> Result<(u64, Vec<u8>)> {
        let length = file.metadata().map_err(Error::writing(&target.path))?.len();
        if let Some(known) = self.known.take().filter(|known| known.0 == length) {
            return Ok(known);
        }
        let refuse = |cause: &str| Error::run(format!("cannot add to {}: {cause}", target.path.display()));
        let (head, tail) = if length == 0 { Ok(Default::default()) } else { ends(file, length, target) }
            .map_err(|cause| refuse(&cause.to_string()).hint("mend the file or move it away"))?;
        let marks = [target.charset.mark, b"\xEF\xBB\xBF"];
        let text = marks.iter().filter(|mark| !mark.is_empty()).find_map(|mark| head.strip_prefix(*mark));
        let joint = match text.unwrap_or(&head) {
            [] if head.is_empty() => target.beginning(),
            [] => target.header.clone(),
            text if !starts_with_header(text, target) => {
                return Err(refuse("its first line does not name these columns in this order")
                    .hint("give the file's own columns, separator and encoding, or write another file"));
            }
            _ if tail.ends_with(&target.line_end) => Vec::new(),
            _ => target.line_end.clone(),
        };
        Ok((length, joint))
    }

    /// Whether a run that began at one of the lengths `tried` has added all of `added`. If it was killed after only a
    /// part, that is taken back.
    pub fn has_all(&self, added: &mut File, tried: &[u64], target: &Target) -> io::Result<bool> {
        let joints = [Vec::new(), target.line_end.clone(), target.beginning(), target.header.clone()];
        for (&length, joint) in tried.iter().flat_map(|length| joints.iter().map(move |joint| (length, joint))) {
            let (mut file, mut found) = (self.open()?, Vec::new());
            let joint = if length > 0 && joint.is_empty() {
                joint.into()
            } else {
                compress::member(target.compression, joint)?
            };
            file.seek(SeekFrom::Start(length)).and(added.rewind())?;
            let (mut is_same, mut is_whole) = (true, true);
            compress::pieces(joint.chain(&mut *added), |piece| {
                found.clear();
                Read::take(&mut file, piece.len() as u64).read_to_end(&mut found)?;
                (is_same, is_whole) = (is_same && piece.starts_with(&found), found.len() == piece.len());
                Ok(())
            })?;
            if is_same && file.metadata()?.len() > length {
                return if is_whole { Ok(true) } else { file.set_len(length).map(|()| false) };
            }
        }
        Ok(false)
    }

    /// Adds all that `write` writes. If that fails, it adds nothing.
    pub fn add(&mut self, target: &Target, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<File> {
        let mut file = self.open().map_err(Error::writing(&target.path))?;
        if std::mem::take(&mut self.replaces) {
            file.set_len(0).map_err(Error::writing(&target.path))?;
        }
        let (length, joint) = self.inspect(&file, target)?;
        let add = || {
            if length == 0 || !joint.is_empty() {
                file.write_all(&compress::member(target.compression, &joint)?)?;
            }
            write(&mut file)?;
            file.metadata()
        };
        let added = add().inspect_err(|_| drop(file.set_len(length))).map_err(Error::writing(&target.path))?;
        self.known = (added.len() > 0).then(|| (added.len(), Vec::new()));
        Ok(file)
    }
}

/// Enough of the start of a file's text to hold the header, and enough of its end to hold a line end. A compressed
/// file is read through, which also finds one that was cut short: nothing added to that could be read.
fn ends(mut file: &File, length: u64, target: &Target) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut reader = compress::reader(target.compression, file)?;
    let mut head = Vec::new();
    reader.by_ref().take(target.header.len() as u64 + 16).read_to_end(&mut head)?;
    let (mut tail, wanted) = (head.clone(), target.line_end.len());
    if target.compression.is_none() {
        file.seek(SeekFrom::Start(length.saturating_sub(wanted as u64)))?;
        reader = Box::new(file);
    }
    compress::pieces(reader, |piece| {
        tail.drain(..tail.len().saturating_sub(wanted));
        tail.extend_from_slice(piece);
        Ok(())
    })?;
    Ok((head, tail))
}

fn starts_with_header(text: &[u8], target: &Target) -> bool {
    let Some(names) = target.header.strip_suffix(&target.line_end[..]).filter(|names| !names.is_empty()) else {
        return true;
    };
    let next = text.strip_prefix(names).map(|rest| rest.iter().find(|&&byte| byte != 0));
    matches!(next, Some(None | Some(b'\r' | b'\n')))
}
