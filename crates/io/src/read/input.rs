//! The bytes of a file, an object, a pipe or a member of an archive.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tamis_core::storage::{Ranged, Store};
use tamis_core::{Error, Part, Result, Split};

use super::expansion::{Allowance, Metered};
use super::feed::{self, Piped, Stop};
use super::{BLOCK_BYTES, Reading};
use crate::Compression;

/// The most bytes of a file that is read at once.
const MAX_WHOLE_BYTES: u64 = 1 << 30;
/// The most memory that an xz stream or a 7z archive may ask for. The strongest presets need a quarter of it.
pub const MAX_WINDOW_KB: u32 = 1 << 20;
/// What zstd's `--long=30` needs.
const MAX_WINDOW_LOG: u32 = 30;

pub type Reader = Box<dyn Read + Send>;

pub struct Input {
    pub path: PathBuf,
    name: String,
    pub reader: Reader,
    /// What `reader` is still to be decompressed with.
    compression: Option<Compression>,
    /// Before decompression; unknown for a pipe.
    pub size: Option<u64>,
    /// The regular file below `reader`.
    file: Option<Arc<File>>,
    /// The store of an object, and how many of its bytes are read.
    remote: Option<(Arc<dyn Store>, Arc<AtomicU64>)>,
    /// Whether `reader` is that file itself, and it has several blocks.
    is_direct: bool,
    /// Set inside an archive.
    allowance: Option<Allowance>,
    /// How many archives it lies in.
    pub depth: usize,
    pub stop: Stop,
}

/// Recovers an error of ours that had to pass through a reader.
pub fn read_error(cause: io::Error) -> Error {
    match cause.downcast::<Error>() {
        Ok(error) => error,
        Err(cause) if cause.raw_os_error().is_some() => Error::row(cause),
        Err(cause) => Error::row(format!("the file is damaged or cut short ({cause})"))
            .hint("get it again, and check that its suffix names its format"),
    }
}

impl Input {
    pub fn open(path: PathBuf, name: String, reading: &Reading, stop: &Stop) -> Result<Self> {
        let remote = reading.store_of(&path).map(|store| (store.clone(), Arc::<AtomicU64>::default()));
        let (reader, file, size): (Reader, _, _) = if let Some((store, count)) = &remote {
            let (size, reader) = store.stream(&path)?;
            (Box::new(Counted(reader, count.clone())), None, Some(size))
        } else if let Some(metadata) = Some(path.metadata().map_err(Error::row)?).filter(|it| it.is_file()) {
            reading.rely_on(&path);
            let file = Arc::new(File::open(&path).map_err(Error::row)?);
            (Box::new(file.clone()), Some(file), Some(metadata.len()))
        } else {
            (Box::new(pipe(path.clone(), stop)?), None, None)
        };
        let (compression, is_direct) = (Compression::of(&path), size > Some(BLOCK_BYTES as u64));
        Ok(Self {
            path,
            name,
            reader,
            compression,
            size,
            file,
            remote,
            is_direct,
            allowance: None,
            depth: 0,
            stop: stop.clone(),
        })
    }

    /// A member of this archive. Its path is only ever shown.
    pub fn member(&mut self, name: &str, size: u64, reader: Reader) -> Self {
        let mut path = self.path.clone().into_os_string();
        path.extend(["/".as_ref(), std::ffi::OsStr::new(name)]);
        Self {
            compression: Compression::of(name.as_ref()),
            path: path.into(),
            name: format!("{}/{name}", self.name),
            reader,
            size: Some(size),
            file: None,
            remote: None,
            is_direct: false,
            allowance: Some(self.allowance()),
            depth: self.depth + 1,
            stop: self.stop.clone(),
        }
    }

    pub fn split(&self, part: Part) -> Split {
        Split { path: self.path.clone(), name: self.name.clone(), part, input: 0, weight: self.size.unwrap_or(0) + 1 }
    }

    /// From now on, what is unpacked from it counts towards the limit.
    pub fn allowance(&mut self) -> Allowance {
        self.allowance.get_or_insert_with(|| Allowance::of(self.size)).clone()
    }

    /// Tells how much of the file is read, from 0 to 1.
    pub fn progress(&self) -> impl Fn() -> f64 + Send + use<> {
        let file = self.file.clone().zip(self.size.filter(|&size| size > BLOCK_BYTES as u64));
        // A file of one block is read at once.
        let otherwise = if self.size.is_some_and(|size| size <= BLOCK_BYTES as u64) { 1.0 } else { 0.0 };
        let counted = self.remote.as_ref().map(|(_, count)| count.clone()).zip(self.size.filter(|&size| size > 0));
        move || {
            let otherwise =
                counted.as_ref().map_or(otherwise, |(count, size)| count.load(Relaxed) as f64 / *size as f64);
            let share = |(file, size): &(Arc<File>, u64)| Some((&**file).stream_position().ok()? as f64 / *size as f64);
            file.as_ref().and_then(share).unwrap_or(otherwise).min(1.0)
        }
    }

    /// How many bytes are read, if they come straight from a file.
    pub fn position(&self) -> Option<u64> {
        (&**self.file.as_ref().filter(|_| self.is_direct)?).stream_position().ok()
    }

    pub fn go_to(&mut self, position: u64) -> Result<()> {
        let file = self.file.as_ref().filter(|_| self.is_direct).ok_or_else(|| Error::row("the file has changed"))?;
        (&**file).seek(io::SeekFrom::Start(position)).map(drop).map_err(read_error)
    }

    pub fn take_reader(&mut self) -> Reader {
        self.is_direct = false;
        std::mem::replace(&mut self.reader, Box::new(io::empty()))
    }

    pub fn decompress(&mut self) -> Result<()> {
        let Some(compression) = self.compression.take() else { return Ok(()) };
        let capacity = self.size.map_or(64 << 10, |size| size.clamp(1, 64 << 10) as usize);
        let packed = BufReader::with_capacity(capacity, self.take_reader());
        let reader: Reader = match compression {
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Compression::Bzip2 => super::bzip::decoder(packed, self.size),
            Compression::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, MAX_WINDOW_KB)),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed).map_err(read_error)?;
                decoder.window_log_max(MAX_WINDOW_LOG).map_err(read_error)?;
                Box::new(decoder)
            }
        };
        self.reader = match self.allowance.clone() {
            Some(allowance) => Box::new(Metered(reader, allowance)),
            None => reader,
        };
        Ok(())
    }

    /// Appends up to `wanted` bytes, but from a pipe only those that have come. Returns whether the input has ended.
    /// What was read before an error is kept.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool> {
        let Some(size) = self.size else {
            let mut block = vec![0; wanted.min(BLOCK_BYTES)];
            let length = self.reader.read(&mut block).map_err(read_error)?;
            buffer.extend_from_slice(&block[..length]);
            return Ok(length == 0);
        };
        buffer.reserve_exact(wanted.min(size as usize + 1));
        if let Some(file) = self.file.as_ref().filter(|_| self.is_direct && wanted >= BLOCK_BYTES) {
            // One call for the block, where `read_to_end` would feel its way with six.
            let length = rustix::io::retry_on_intr(|| rustix::io::read(file, rustix::buffer::spare_capacity(buffer)));
            return Ok(length.map_err(|cause| read_error(cause.into()))? == 0);
        }
        Ok(self.reader.by_ref().take(wanted as u64).read_to_end(buffer).map_err(read_error)? < wanted)
    }

    /// The first bytes, which are then read again.
    pub fn peek(&mut self, wanted: usize) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let filled = self.fill(&mut head, wanted);
        if let Some(file) = self.file.as_ref().filter(|_| self.is_direct && filled.is_ok()) {
            return (&**file).seek_relative(-(head.len() as i64)).map(|()| head).map_err(read_error);
        }
        let rest: Reader = match filled {
            Ok(true) => Box::new(io::empty()),
            Ok(false) => self.take_reader(),
            Err(error) if head.is_empty() => return Err(error),
            Err(error) => Box::new(Failing(error)),
        };
        self.reader = Box::new(Cursor::new(head.clone()).chain(rest));
        Ok(head)
    }

    /// All that is left.
    pub fn whole(&mut self) -> Result<Vec<u8>> {
        let (mut bytes, size) = (Vec::new(), self.size.unwrap_or(0));
        if size <= MAX_WHOLE_BYTES {
            bytes.reserve_exact(size as usize);
            self.reader.by_ref().take(MAX_WHOLE_BYTES + 1).read_to_end(&mut bytes).map_err(read_error)?;
        }
        if size.max(bytes.len() as u64) > MAX_WHOLE_BYTES {
            return Err(Error::row("the file is over the limit of 1 GiB for one that is read whole")
                .hint("read it in parts, with `Text`, `JsonLine` or `JsonArray`"));
        }
        Ok(bytes)
    }

    /// The object that it is, if that can be read by range.
    pub fn object(&self) -> Result<Option<Arc<dyn Ranged>>> {
        self.remote.as_ref().filter(|_| self.compression.is_none()).map(|(store, _)| store.open(&self.path)).transpose()
    }

    /// The decompressed bytes as a file. Unless they are one already, it is a temporary file without a name.
    pub fn seekable(&mut self) -> Result<File> {
        if let (Some(file), None) = (&self.file, self.compression) {
            return file.try_clone().map_err(Error::row);
        }
        if self.compression.is_some() {
            self.allowance();
        }
        self.decompress()?;
        let (folder, mut block) = (std::env::temp_dir(), Vec::new());
        let mut file = tempfile::tempfile_in(&folder).map_err(Error::writing(&folder))?;
        loop {
            block.clear();
            let ended = self.fill(&mut block, BLOCK_BYTES)?;
            io::Write::write_all(&mut file, &block).map_err(Error::writing(&folder))?;
            if ended {
                self.size = self.size.or(file.stream_position().ok());
                return file.rewind().map(|()| file).map_err(Error::writing(&folder));
            }
        }
    }
}

/// Opening and reading a pipe may block for ever, so another thread does both.
fn pipe(path: PathBuf, stop: &Stop) -> Result<Piped> {
    let feed = feed::spawn(stop, move |feeder| {
        let (mut file, mut block) = (File::open(path).map_err(Error::row)?, vec![0; BLOCK_BYTES]);
        loop {
            match file.read(&mut block) {
                Ok(0) => return Ok(()),
                Ok(length) => feeder.send(block[..length].to_vec(), length)?,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::row(cause)),
            }
        }
    });
    feed.map(Piped::new)
}

struct Counted(Reader, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&length| _ = self.1.fetch_add(length as u64, Relaxed))
    }
}

struct Failing(Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.clone()))
    }
}
