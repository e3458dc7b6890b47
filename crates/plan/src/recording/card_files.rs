//! The two files of cards: one has the entries, and the other the faces in the same order.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::card::{Entry, halves};

pub const ENTRIES: &str = "entries";
pub const FACES: &str = "faces";
const BUFFER_BYTES: usize = 256 << 10;

/// The lengths of the two files up to some card.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub entries: u64,
    pub faces: u64,
}

/// Shows `takes` each whole card from `at` on, with the place of its face, until it refuses one.
pub fn read(folder: &Path, at: &mut Position, mut takes: impl FnMut(Entry, u64) -> bool) -> io::Result<()> {
    let (mut file, mut bytes) = (File::open(folder.join(ENTRIES))?, Vec::new());
    file.seek(SeekFrom::Start(at.entries))?;
    file.read_to_end(&mut bytes)?;
    let (mut rest, faces) = (&bytes[..], fs::metadata(folder.join(FACES))?.len());
    while let Ok((entry, after)) = postcard::take_from_bytes::<Entry>(rest) {
        let end = at.faces + u64::from(entry.face_bytes);
        if end > faces || entry.face_bytes == 0 || !takes(entry, at.faces) {
            break;
        }
        *at = Position { entries: at.entries + (rest.len() - after.len()) as u64, faces: end };
        rest = after;
    }
    Ok(())
}

pub struct CardFiles {
    entries: BufWriter<File>,
    faces: BufWriter<File>,
}

impl CardFiles {
    /// Goes on after the cards up to `end`.
    pub fn open(folder: &Path, end: Position) -> io::Result<Self> {
        let open = |name, length| {
            let file = File::options().append(true).create(true).open(folder.join(name))?;
            file.set_len(length).map(|()| BufWriter::with_capacity(BUFFER_BYTES, file))
        };
        Ok(Self { entries: open(ENTRIES, end.entries)?, faces: open(FACES, end.faces)? })
    }

    pub fn add(&mut self, card: &[u8]) -> io::Result<()> {
        let (face, entry) = halves(card).ok_or(io::ErrorKind::InvalidData)?;
        self.faces.write_all(face).and_then(|()| self.entries.write_all(entry))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.faces.flush().and_then(|()| self.entries.flush())
    }
}
