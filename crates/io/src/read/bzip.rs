//! Unpacks the blocks of a bzip2 file on several threads.
//!
//! A block starts with a 48-bit mark at any bit. Each is cut out and made a stream of its own, whose checksum shows
//! whether the mark that ended it was one.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};
use std::thread::JoinHandle;

use super::input::Reader;

const BLOCK: u64 = 0x3141_5926_5359;
const END: u64 = 0x1772_4538_5090;
/// A smaller file has a block or two.
const LEAST_BYTES: u64 = 256 << 10;
/// No block is this long.
const MOST_BITS: usize = 8 * (4 << 20);

pub fn decoder(packed: impl BufRead + Send + 'static, size: Option<u64>) -> Reader {
    match rayon::current_num_threads() {
        threads @ 2.. if size > Some(LEAST_BYTES) => Box::new(Parallel::new(packed, threads)),
        _ => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
    }
}

/// Bits, the first in the top of its byte.
#[derive(Clone, Default)]
struct Bits {
    bytes: Vec<u8>,
    length: usize,
}

/// The 56 bits from `at`, in the top of a number.
fn peek(bytes: &[u8], at: usize) -> u64 {
    let (rest, mut word) = (bytes.get(at / 8..).unwrap_or_default(), [0; 8]);
    word[..rest.len().min(8)].copy_from_slice(&rest[..rest.len().min(8)]);
    u64::from_be_bytes(word) << (at % 8)
}

impl Bits {
    /// Adds the top `count` bits of `word`, at most 56.
    fn push(&mut self, word: u64, count: usize) {
        let (word, used) = (word & !(u64::MAX >> count), self.length % 8);
        let open = if used > 0 { self.bytes.pop().unwrap_or(0) } else { 0 };
        self.bytes
            .extend_from_slice(&(u64::from(open) << 56 | word >> used).to_be_bytes()[..(used + count).div_ceil(8)]);
        self.length += count;
    }

    fn extend(&mut self, bytes: &[u8], from: usize, to: usize) {
        (from..to).step_by(56).for_each(|at| self.push(peek(bytes, at), (to - at).min(56)));
    }

    fn is_block(&self) -> bool {
        peek(&self.bytes, 0) >> 16 == BLOCK
    }

    fn unpack(&self) -> io::Result<Vec<u8>> {
        let (mut stream, mut text) = (Bits { bytes: b"BZh9".to_vec(), length: 32 }, Vec::with_capacity(1 << 20));
        if !self.is_block() {
            // The end of a stream and its checksum, and perhaps the head of the next. More is a block without its mark.
            return if (80..80 + 8 + 32).contains(&self.length) { Ok(text) } else { Err(damaged()) };
        }
        stream.extend(&self.bytes, 0, self.length);
        stream.push(END << 16, 48);
        stream.push(peek(&self.bytes, 48), 32);
        bzip2::bufread::BzDecoder::new(&stream.bytes[..]).read_to_end(&mut text).map(|_| text)
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "bzip2: a block is damaged or missing")
}

struct Parallel<R> {
    packed: R,
    threads: usize,
    pending: Vec<u8>,
    /// The bit of `pending` at which the next piece starts, and the byte up to which it has no other mark.
    start: usize,
    searched: usize,
    /// For each pair of bytes, whether a mark that starts in the byte before may go on with them.
    may_be_mark: Vec<bool>,
    has_ended: bool,
    running: VecDeque<JoinHandle<(Bits, io::Result<Vec<u8>>)>>,
    text: Cursor<Vec<u8>>,
    /// Whether the pieces so far end with the end of a stream.
    is_whole: bool,
}

impl<R: BufRead> Parallel<R> {
    fn new(packed: R, threads: usize) -> Self {
        let mut may_be_mark = vec![false; 1 << 16];
        for (mark, shift) in [BLOCK, END].into_iter().flat_map(|mark| (0..8).map(move |shift| (mark, shift))) {
            may_be_mark[(mark >> (24 + shift)) as u16 as usize] = true;
        }
        let (pending, running, text) = Default::default();
        // The first piece starts after the head.
        let (start, searched) = (32, 5);
        Self {
            packed,
            threads,
            pending,
            start,
            searched,
            may_be_mark,
            has_ended: false,
            running,
            text,
            is_whole: false,
        }
    }

    fn find_mark(&mut self) -> Option<usize> {
        let (bytes, from) = (&self.pending, self.searched);
        self.searched = bytes.len().saturating_sub(7).max(from);
        let is_likely = |&at: &usize| self.may_be_mark[usize::from(u16::from_be_bytes([bytes[at + 1], bytes[at + 2]]))];
        let mut places = (from..self.searched).filter(is_likely).flat_map(|at| 8 * at..8 * at + 8);
        places.find(|&at| matches!(peek(bytes, at) >> 16, BLOCK | END))
    }

    /// From one mark to the next.
    fn cut(&mut self) -> io::Result<Option<Bits>> {
        let end = loop {
            if let Some(mark) = self.find_mark() {
                break mark;
            }
            let more = self.packed.fill_buf()?;
            let length = more.len();
            self.pending.extend_from_slice(more);
            self.packed.consume(length);
            if length == 0 || 8 * self.pending.len() > MOST_BITS {
                self.has_ended = true;
                break 8 * self.pending.len();
            }
        };
        let mut piece = Bits::default();
        piece.extend(&self.pending, self.start, end);
        self.pending.drain(..end / 8);
        (self.start, self.searched) = (end % 8, 1);
        Ok((piece.length > 0).then_some(piece))
    }

    fn next(&mut self) -> io::Result<Option<(Bits, io::Result<Vec<u8>>)>> {
        while !self.has_ended && self.running.len() <= self.threads {
            let Some(piece) = self.cut()? else { break };
            self.running.push_back(std::thread::Builder::new().spawn(move || {
                let text = piece.unpack();
                (piece, text)
            })?);
        }
        self.running.pop_front().map(|thread| thread.join().map_err(|_| damaged())).transpose()
    }
}

impl<R: BufRead> Read for Parallel<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 {
            let Some((mut piece, mut text)) = self.next()? else {
                return if self.is_whole { Ok(0) } else { Err(io::ErrorKind::UnexpectedEof.into()) };
            };
            // A mark's bits occur by chance about once in 30 TB.
            if text.is_err()
                && piece.is_block()
                && let Some((rest, _)) = self.next()?
            {
                piece.extend(&rest.bytes, 0, rest.length);
                text = piece.unpack();
            }
            // The last piece may end in a byte's spare bits, but not in the head of another stream.
            self.is_whole = !piece.is_block() && piece.length < 80 + 8;
            self.text = Cursor::new(text?);
        }
        self.text.read(out)
    }
}
