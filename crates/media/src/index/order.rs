//! The order in which packets are shown: from their timestamps where that is sure, else by decoding them.

use std::collections::HashSet;

use ffmpeg_next::{self as av, codec::Id, ffi, format::context::Input};
use tamis_core::{Context, Result};

use super::{Entry, PacketInfo};
use crate::ffmpeg::{self, Raw};
use crate::{decode, demux};

/// No codec shows a frame further than this from its place in the file.
pub const MAX_REORDERING: usize = 64;

/// AVI stores no presentation times; those that FFmpeg reports for it are guesses.
fn has_presentation_times(input: &Input) -> bool {
    input.format().name() != "avi"
}

pub fn is_interlaced(parameters: &av::codec::Parameters) -> bool {
    use ffi::AVFieldOrder::{AV_FIELD_PROGRESSIVE, AV_FIELD_UNKNOWN};
    !matches!(parameters.raw().field_order, AV_FIELD_PROGRESSIVE | AV_FIELD_UNKNOWN)
}

/// Whether each packet of the stream is one frame with a true timestamp.
pub fn is_predictable(input: &Input, stream: usize) -> bool {
    let parameters = input.stream(stream).expect("chosen from the input").parameters();
    // SAFETY: descriptors are static.
    let descriptor = unsafe { ffi::avcodec_descriptor_get(parameters.id().into()).as_ref() };
    has_presentation_times(input)
        && match parameters.id() {
            // A packet may be a single field.
            Id::H264 | Id::HEVC => !is_interlaced(&parameters),
            Id::VP8 | Id::VP9 | Id::AV1 => true,
            _ => descriptor.is_some_and(|descriptor| descriptor.props & ffi::AV_CODEC_PROP_INTRA_ONLY != 0),
        }
}

/// The packet of each frame, or `None` if the timestamps leave any doubt.
pub fn by_timestamp(packets: &[PacketInfo]) -> Option<Vec<u32>> {
    let shown = packets.iter().zip(0u32..).filter(|(packet, _)| !packet.edited_out && !packet.invisible);
    let mut shown: Vec<_> =
        shown.enumerate().map(|(place, (packet, number))| Some((packet.pts?, place, number))).collect::<Option<_>>()?;
    shown.sort_unstable();
    let first = &packets[0];
    // Frames that come before the first key frame may or may not be decodable.
    let starts_cleanly = first.key && (first.edited_out || shown.first()?.2 == 0);
    let distinct = shown.windows(2).all(|pair| pair[0].0 < pair[1].0);
    let near = shown.iter().enumerate().all(|(frame, (_, place, _))| frame.abs_diff(*place) <= MAX_REORDERING);
    (starts_cleanly && distinct && near).then(|| shown.into_iter().map(|(_, _, number)| number).collect())
}

/// The packet of each frame. A packet that is marked as key but gives no key frame loses the mark.
pub fn by_decoding(mut input: Input, stream: usize, packets: &mut [PacketInfo], cx: &Context) -> Result<Vec<u32>> {
    demux::keep_streams(&mut input, &[stream]);
    let mut decoder = ffmpeg::open_decoder(&input.stream(stream).expect("chosen from the input"))?;
    let (mut order, mut seen, mut frame) = (Vec::new(), HashSet::new(), av::frame::Video::empty());
    let mut sent = 0;
    let mut ended = false;
    while !ended {
        cx.check_stop()?;
        // A packet that cannot be decoded shows no frame. It is reported when the frames around it are read.
        let _ = match demux::read(&mut input)? {
            Some(packet) if packet.stream() != stream => continue,
            Some(packet) => {
                sent += 1;
                decoder.send_packet(&decode::numbered(packet, sent - 1))
            }
            None => {
                ended = true;
                decoder.send_eof()
            }
        };
        while decoder.receive_frame(&mut frame).is_ok() {
            let Some(packet) = frame.pts().and_then(|pts| u32::try_from(pts).ok()) else { continue };
            if let Some(info) = packets.get_mut(packet as usize).filter(|_| seen.insert(packet)) {
                order.push(packet);
                if !frame.is_key() {
                    (info.key, info.entry) = (false, Entry::None);
                }
            }
        }
    }
    Ok(order)
}

/// The timestamp of each frame.
pub fn timestamps(packets: &[PacketInfo], packet_of: &[u32], input: &Input) -> Vec<Option<i64>> {
    let shown: Vec<_> = packet_of.iter().map(|&packet| packets[packet as usize].pts).collect();
    let backward = shown.windows(2).filter(|pair| pair[1].is_none() || pair[1] < pair[0]).count();
    if has_presentation_times(input) && backward * 10 <= shown.len() {
        return shown;
    }
    // Without presentation times, frames take the decoding times in turn, moved to where the first one is shown.
    let turns: Vec<_> =
        packets.iter().filter(|it| it.frame.is_some()).map(|packet| packet.dts.or(packet.pts)).collect();
    let wait = || shown[0]?.checked_sub(turns[0]?).filter(|_| has_presentation_times(input));
    turns.iter().map(|turn| turn.map(|turn| turn.saturating_add(wait().unwrap_or(0)))).collect()
}
