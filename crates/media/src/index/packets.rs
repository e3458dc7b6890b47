//! Lists a stream's packets without decoding them.

use ffmpeg_next::{self as av, codec::Id, format::context::Input, packet::side_data};
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Error, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::nal::Framing;
use crate::{demux, ffmpeg};

/// More than nine days at 60 frames a second.
const MAX_PACKETS: usize = 50_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Entry {
    None,
    /// Decoding can start here.
    Open,
    /// A new file can start here too.
    Closed,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PacketInfo {
    pub hash: u32,
    pub position: i64,
    pub pts: Option<i64>,
    pub dts: Option<i64>,
    pub duration: u32,
    /// The frame that it shows.
    pub frame: Option<u32>,
    pub key: bool,
    pub entry: Entry,
    /// An edit list hides it.
    pub edited_out: bool,
    /// It only serves as a reference for other frames.
    pub invisible: bool,
    /// The demuxer found it incomplete, or lost data just before it.
    pub damaged: bool,
}

impl PacketInfo {
    pub fn hash_of(packet: &av::Packet) -> u32 {
        xxh3_64(packet.data().unwrap_or_default()) as u32
    }
}

#[derive(Default)]
pub struct Table {
    pub packets: Vec<PacketInfo>,
    /// The stream has parameter sets that its header lacks.
    pub parameters_change: bool,
    /// Each palette, and the packet from which it holds.
    pub palettes: Vec<(usize, Vec<u8>)>,
    /// About one for each second of sound: how many video packets are stored before it, and its timestamp in seconds.
    pub sound_marks: Vec<(usize, f64)>,
    /// Takes in the data of all pictures and sound.
    pub contents: Xxh3,
}

/// From where `input` stands, and no more than `most`.
pub fn list(input: &mut Input, stream: usize, sound: Option<usize>, most: usize, cx: &Context) -> Result<Table> {
    let parameters = input.stream(stream).expect("chosen from the input").parameters().clone();
    let (codec, extradata) = (parameters.id(), ffmpeg::extradata(&parameters));
    let framing = Framing::of(codec, extradata);
    // Joined broadcast streams are marked corrupt at each joint; there the decoder is the judge.
    let trusts_flags = !demux::is_byte_stream(input);
    let is_matroska = input.format().name().starts_with("matroska");

    let mut table = Table::default();
    let mut lost_data = false;
    let sound_tick = sound.and_then(|sound| input.stream(sound)).map_or(0.0, |sound| sound.time_base().into());
    demux::keep_streams(input, &[stream, sound.unwrap_or(stream)]);
    while table.packets.len() < most {
        let packet = demux::read(input)?;
        lost_data |= ffmpeg::complained(input) && is_matroska;
        let Some(packet) = packet else { break };
        cx.check_stop()?;
        let data = packet.data().unwrap_or_default();
        if Some(packet.stream()) == sound {
            table.contents.update(data);
            let stamp = packet.pts().or(packet.dts()).map(|stamp| stamp as f64 * sound_tick);
            let is_news = |stamp: &f64| table.sound_marks.last().is_none_or(|(_, last)| (stamp - last).abs() >= 1.0);
            table.sound_marks.extend(stamp.filter(is_news).map(|stamp| (table.packets.len(), stamp)));
        }
        if packet.stream() != stream {
            continue;
        }
        if table.packets.len() == MAX_PACKETS {
            return Err(
                Error::row(format!("the video has more than the limit of {MAX_PACKETS} frames")).hint("split it")
            );
        }
        let palette = packet.side_data().find(|side| side.kind() == side_data::Type::Palette);
        table.palettes.extend(palette.map(|palette| (table.packets.len(), palette.data().to_vec())));
        let contents = framing.map(|framing| framing.contents(data));
        let sets = contents.as_ref().map_or(&[][..], |contents| &contents.parameter_sets);
        table.parameters_change |= sets.iter().any(|set| memchr::memmem::find(extradata, set).is_none())
            || packet.side_data().any(|side| side.kind() == side_data::Type::NewExtraData);
        let key = packet.is_key() && contents.as_ref().is_none_or(|contents| contents.intra);
        let entry = match &contents {
            // Once the parameters have changed, only a key frame that brings its own can be entered.
            _ if !key || table.parameters_change && sets.len() < 2 => Entry::None,
            Some(contents) if !contents.closed => Entry::Open,
            _ => Entry::Closed,
        };
        table.packets.push(PacketInfo {
            hash: PacketInfo::hash_of(&packet),
            position: packet.position() as i64,
            pts: packet.pts(),
            dts: packet.dts(),
            duration: packet.duration().try_into().unwrap_or(0),
            frame: None,
            key,
            entry,
            edited_out: demux::is_edited_out(&packet),
            invisible: codec == Id::VP8 && data[0] & 0x10 == 0,
            damaged: std::mem::take(&mut lost_data) || trusts_flags && packet.is_corrupt(),
        });
    }
    if table.packets.last().is_some_and(|last| lost_data || last.damaged) {
        let error = Error::row(format!("the file is truncated or corrupt after frame {}", table.packets.len() - 1));
        return Err(error.hint("copy or download it again"));
    }
    table.packets.iter().for_each(|packet| table.contents.update(&packet.hash.to_le_bytes()));
    Ok(table)
}
