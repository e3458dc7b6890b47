//! Text in any encoding as UTF-8. What cannot be decoded becomes invalid UTF-8, so that only its record fails.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult};
use tamis_core::{Error, Result};

use super::input::{Input, Reader};

/// How files start that are not text, and what they are.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x1f\x8b", "compressed with gzip, and its name must end in `.gz`"),
    (b"BZh91AY&", "compressed with bzip2, and its name must end in `.bz2`"),
    (b"\xfd7zXZ", "compressed with xz, and its name must end in `.xz`"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd, and its name must end in `.zst`"),
    (b"PK\x03\x04", "a zip archive or an Excel workbook, which `ar.Zip` and `xls.ExcelStream` read"),
    (b"\xd0\xcf\x11\xe0", "an Office file; `xls.ExcelStream` reads workbooks"),
    (b"PAR1\x15", "Parquet, which `parquet.Parquet` reads"),
    (b"\xff\xfe\0\0", "UTF-32, which must be saved as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32, which must be saved as UTF-8"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Standard(&'static encoding_rs::Encoding),
    /// The web takes this name for Windows-1252, and Python does not.
    Latin1,
}

impl Encoding {
    pub const UTF_8: Self = Self::Standard(encoding_rs::UTF_8);

    /// By Python's name for it.
    pub fn named(given: &str) -> Result<Self> {
        let name = given.trim().to_lowercase().replace(['_', ' '], "-");
        let label = match name.replace('-', "").as_str() {
            "latin" | "latin1" | "l1" | "iso88591" => return Ok(Self::Latin1),
            "utf8" | "utf8sig" | "u8" | "cp65001" | "ascii" | "usascii" => "utf-8",
            "utf16" | "utf16le" | "u16" => "utf-16le",
            "utf16be" => "utf-16be",
            "cp936" | "ms936" | "euccn" => "gbk",
            "cp950" | "big5hkscs" => "big5",
            "cp932" | "shiftjis" => "shift_jis",
            "cp949" | "euckr" => "euc-kr",
            "cp874" => "windows-874",
            "eucjp" => "euc-jp",
            "iso2022jp" => "iso-2022-jp",
            "macroman" => "macintosh",
            "latin9" => "iso-8859-15",
            _ => &name,
        };
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self::Standard).ok_or_else(|| {
            Error::usage(format!("the encoding `{given}` is not supported")).hint(
                "give one such as `utf-8`, `utf-16`, `gbk`, `gb18030`, `big5`, `shift_jis`, `cp1252` or `latin-1`",
            )
        })
    }

    /// The failure of a record that is not in this encoding.
    pub fn misfit(self) -> Error {
        let name = if let Self::Standard(encoding) = self { encoding.name() } else { "Latin-1" };
        Error::row(format!("the text is not {name}"))
            .hint("give the file's `encoding`, such as `gbk` or `cp1252`, or save it as UTF-8")
    }

    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Standard(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes),
            Self::Latin1 => Some(encoding_rs::mem::decode_latin1(bytes)),
        }
        .map(Into::into)
    }

    /// Makes `input` give decompressed UTF-8 without a byte-order mark. Returns the encoding that it is read in.
    pub fn apply(self, input: &mut Input) -> Result<Self> {
        input.decompress()?;
        let head = input.peek(8)?;
        if let Some((_, what)) = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            return Err(Error::row(format!("the file is {what}")));
        }
        let (encoding, mark) =
            encoding_rs::Encoding::for_bom(&head).map_or((self, 0), |(it, n)| (Self::Standard(it), n));
        // Such text is also valid UTF-8, with a NUL beside each letter.
        if encoding == Self::UTF_8 && matches!(head[..], [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]) {
            let name = if head[0] == 0 { "utf-16-be" } else { "utf-16" };
            return Err(Error::row("the file looks like UTF-16").hint(format!("give `{name}` as its `encoding`")));
        }
        input.reader.read_exact(&mut [0; 3][..mark]).expect("it was peeked");
        if encoding != Self::UTF_8 {
            let decoder =
                if let Self::Standard(it) = encoding { Some(it.new_decoder_without_bom_handling()) } else { None };
            let source = BufReader::with_capacity(32 << 10, input.take_reader());
            input.reader = Box::new(Decoded { source, decoder, text: Cursor::default(), ended: false });
        }
        Ok(encoding)
    }
}

struct Decoded {
    source: BufReader<Reader>,
    /// Latin-1 needs none.
    decoder: Option<Decoder>,
    text: Cursor<Vec<u8>>,
    ended: bool,
}

impl Read for Decoded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 && !self.ended {
            let mut bytes = self.source.fill_buf()?;
            let (length, mut written) = (bytes.len(), 0);
            // No byte gives more than three, and a few may be held over from before.
            let mut text = vec![0; 4 * length + 64];
            self.ended = length == 0;
            match &mut self.decoder {
                None => written = encoding_rs::mem::convert_latin1_to_utf8(bytes, &mut text),
                Some(decoder) => loop {
                    let (result, read, wrote) =
                        decoder.decode_to_utf8_without_replacement(bytes, &mut text[written..], self.ended);
                    (bytes, written) = (&bytes[read..], written + wrote);
                    if result == DecoderResult::InputEmpty {
                        break;
                    }
                    text[written] = 0xff;
                    written += 1;
                },
            }
            self.source.consume(length);
            text.truncate(written);
            self.text = Cursor::new(text);
        }
        self.text.read(out)
    }
}
