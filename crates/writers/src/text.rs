//! `WriteText` and `WriteJson`.

use std::path::PathBuf;

use tamis_core::{Build, Flow, Processor, Result, Value, parameters};
use tamis_json::Style;

use crate::packet::Packet;
use crate::record::Record;
use crate::target::Target;
use crate::writer::{self, Lines};

macro_rules! line_writer {
    ($(#[doc = $doc:literal])* $name:ident, $write:expr) => {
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
                writer::step(target, Lines($write), build)
            }
        }
    };
}

line_writer! {
    /// Writes each record as a line of text, as Python's `str` gives it, and passes it on.
    WriteText, text_line
}

line_writer! {
    /// Writes each record as a line of JSON, and passes it on. Bytes are written as empty text.
    WriteJson, json_line
}

fn text_line(record: &Record, packet: &mut Packet) -> Result<()> {
    record.write_text(packet)
}

#[inline]
pub fn json_line(record: &Record, packet: &mut Packet) -> Result<()> {
    if record.long {
        record.write_json(packet)
    } else {
        tamis_json::write(&mut packet.bytes, &record.value, &Style::PYTHON)
    }
}
