//! `WriteText` and `WriteJson`.

use std::path::PathBuf;

use tamis_core::{Build, Context, Flow, Processor, Rejects, Result, Row, Sheet, Turn, Value, parameters};
use tamis_json::{SheetWriter, Style};

use crate::packet::Packet;
use crate::record::Record;
use crate::target::Target;
use crate::writer::{self, Format, Lines, OutputFile};

macro_rules! line_writer {
    ($(#[doc = $doc:literal])* $name:ident, $format:expr) => {
        parameters! {
            $(#[doc = $doc])*
            ///
            /// The file appears when the run has finished, and an earlier one stays until then. If the input never
            /// ends, records reach the file as they come.
            pub struct $name {
                /// The file. A name that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
                output_file: PathBuf,
                /// Whether to add to the file instead of replacing it.
                append: bool = false,
                /// Such as `gbk`. A record with a character that the encoding lacks fails.
                encoding: String = "utf8",
                buffer_size: Option<Value>,
                /// What follows each record.
                sep: String = "\n",
                /// `gzip` compresses the file, and adds `.gz` to a name without it.
                mode: Option<String>,
            }
        }

        impl Processor for $name {
            fn build(self, build: &mut Build) -> Result<Flow> {
                let target = Target::new(self.output_file, self.mode.as_deref(), build)?;
                let target = Target { append: self.append, ..target }.with_text(&self.encoding, "", &self.sep)?;
                writer::step(target, $format, build)
            }
        }
    };
}

line_writer! {
    /// Writes each record as a line of text, as Python's `str` gives it, and passes it on.
    WriteText, Lines(text_line)
}

line_writer! {
    /// Writes each record as a line of JSON, and passes it on. Bytes are written as empty text.
    WriteJson, JsonLines
}

pub fn text_lines(path: PathBuf, build: &mut Build) -> Result<Flow> {
    writer::step(Target::new(path, None, build)?, Lines(text_line), build)
}

/// Lines as an export has them, which keep bytes.
pub fn strict_json(path: PathBuf, build: &mut Build) -> Result<Flow> {
    let line = |record: &Record, packet: &mut Packet| tamis_json::write_to(packet, record.value, &Style::COMPACT);
    writer::step(Target::new(path, None, build)?, Lines(line), build)
}

fn text_line(record: &Record, packet: &mut Packet) -> Result<()> {
    record.write_text(packet)
}

struct JsonLines;

impl Format for JsonLines {
    fn prepare<'a>(
        &'a self,
        file: &'a OutputFile,
        rows: Vec<Row>,
        rejects: &mut dyn Rejects,
        cx: &'a Context,
    ) -> Result<Turn<'a>> {
        // The writer looks at the whole sheet, which does not pay for a small part of it.
        let sheet = Sheet::of(&rows).filter(|(sheet, _)| rows.len() >= sheet.records / 8);
        let writer = sheet.as_ref().and_then(|(sheet, _)| SheetWriter::new(sheet, const { &Style::PYTHON }));
        file.prepare(rows, rejects, cx, |record, packet| match (&writer, record.value) {
            (Some(writer), Value::Lazy(lazy)) => writer.write(&mut packet.bytes, lazy.place),
            _ => json_line(record, packet),
        })
    }
}

#[inline]
pub fn json_line(record: &Record, packet: &mut Packet) -> Result<()> {
    if record.long {
        record.write_json(packet)
    } else {
        tamis_json::write(&mut packet.bytes, record.value, &Style::PYTHON)
    }
}
