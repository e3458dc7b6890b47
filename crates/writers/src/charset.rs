//! Text to bytes, in the encodings that Python names.

use encoding_rs::{EncoderResult, GBK, UTF_8, UTF_16BE, UTF_16LE};
use tamis_core::{Error, Result};
use tamis_io::Encoding;

#[derive(Clone, Copy)]
enum Form {
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
    /// A byte for each of the code points up to this one.
    UpTo(u8),
    Legacy(&'static encoding_rs::Encoding),
}

#[derive(Clone, Copy)]
pub struct Charset {
    form: Form,
    /// The byte order mark that starts a file, if any.
    pub mark: &'static [u8],
}

impl Charset {
    pub const UTF8: Self = Self { form: Form::Utf8, mark: b"" };

    pub fn named(name: &str) -> Result<Self> {
        // A reader may take these names for the same encoding, but a writer may not.
        let plain = name.trim().to_lowercase().replace(['-', '_', ' '], "");
        let (form, mark): (_, &[u8]) = match (plain.as_str(), Encoding::named(name)?) {
            ("ascii" | "usascii", _) => (Form::UpTo(0x7F), b""),
            ("utf8sig", _) => (Form::Utf8, b"\xEF\xBB\xBF"),
            ("utf16" | "u16", _) => (Form::Utf16(u16::to_le_bytes), b"\xFF\xFE"),
            (_, Encoding::Latin1) => (Form::UpTo(0xFF), b""),
            (_, Encoding::Standard(it)) if it == UTF_8 => (Form::Utf8, b""),
            (_, Encoding::Standard(it)) if it == UTF_16LE => (Form::Utf16(u16::to_le_bytes), b""),
            (_, Encoding::Standard(it)) if it == UTF_16BE => (Form::Utf16(u16::to_be_bytes), b""),
            (_, Encoding::Standard(it)) if it.is_ascii_compatible() => (Form::Legacy(it), b""),
            _ => return Err(Error::usage(format!("`{name}` can be read but not written")).hint("write `utf8`")),
        };
        Ok(Self { form, mark })
    }

    pub fn is_utf8(self) -> bool {
        matches!(self.form, Form::Utf8)
    }

    /// Appends `text`. After an error part of it may have been written.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        let lacking = |letter: char| {
            Error::row(format!("the file's encoding has no {letter:?} (U+{:04X})", u32::from(letter)))
                .hint("write it with `encoding='utf8'`")
        };
        match self.form {
            Form::Utf8 => out.extend_from_slice(text.as_bytes()),
            Form::Utf16(bytes) => out.extend(text.encode_utf16().flat_map(bytes)),
            Form::UpTo(last) => {
                for letter in text.chars() {
                    out.push(u8::try_from(letter).ok().filter(|&byte| byte <= last).ok_or_else(|| lacking(letter))?);
                }
            }
            // The web gives it a byte that Python and iconv refuse to read.
            Form::Legacy(encoding) if encoding == GBK && text.contains('€') => return Err(lacking('€')),
            Form::Legacy(encoding) => {
                let (mut encoder, start) = (encoding.new_encoder(), out.len());
                let room = encoder.max_buffer_length_from_utf8_without_replacement(text.len());
                out.resize(start + room.expect("the text is in memory"), 0);
                match encoder.encode_from_utf8_without_replacement(text, &mut out[start..], true) {
                    (EncoderResult::Unmappable(letter), ..) => return Err(lacking(letter)),
                    (_, _, written) => out.truncate(start + written),
                }
            }
        }
        Ok(())
    }
}
