//! The size and length of a large MP4 or MOV, from its sample table and the packets at its two ends.

use ffmpeg_next::{self as av, ffi};
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Result, key_of};

use crate::Source;
use crate::ffmpeg::{self, Raw};
use crate::index::{MAX_REORDERING, by_timestamp, is_predictable, list};
use crate::picture::Look;
use crate::timeline::{Hints, Timeline};
use crate::video::{stored_size, video_streams};

/// To read a smaller file through costs less than to open it again for a later step.
const LEAST_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Outline {
    /// Width and height as shown.
    pub size: (usize, usize),
    pub seconds: f64,
}

impl Outline {
    /// What the whole index would give, or `None` if only that can tell. It is the index too that reports faults.
    pub fn of(source: &Source, cx: &Context) -> Result<Option<Self>> {
        if !source.size().is_ok_and(|size| size >= LEAST_BYTES) {
            return Ok(None);
        }
        ffmpeg::init()?;
        let key = source.stamp().map(|stamp| key_of(&("outline", stamp, av::format::version())));
        cx.remembered(key, || {
            let outline = Self::read(source, cx);
            cx.check_stop().map(|()| outline)
        })
    }

    fn read(source: &Source, cx: &Context) -> Option<Self> {
        source.is_mp4().ok().filter(|&is| is)?;
        source.check_whole().ok()?;
        let (mut input, _) = source.probe().ok()?;
        let stream = *video_streams(&input).ok()?.first().filter(|&&stream| is_predictable(&input, stream))?;
        let header = input.stream(stream)?;
        let (width, height) = stored_size(&header.parameters()).ok().flatten()?;
        let size = Look::new(width, height, ffmpeg::display_matrix(&header)).shown_size();

        let entries = sample_table(&header)?;
        let is_shown = |entry: &ffi::AVIndexEntry| entry.flags() & ffi::AVINDEX_DISCARD_FRAME == 0;
        let turns: Vec<_> = entries.iter().filter(|entry| is_shown(entry)).map(|entry| entry.timestamp).collect();
        // The first and the last frame to be shown are stored near the ends.
        let near_start = entries.iter().position(is_shown)? + MAX_REORDERING + 1;
        let near_end = turns[turns.len().checked_sub(MAX_REORDERING + 1)?];

        let start = list(&mut input, stream, None, near_start, cx).ok()?.packets;
        let first = start.first().and_then(|_| start[*by_timestamp(&start)?.first()? as usize].pts)?;
        // SAFETY: the context is open, and the stream is one of its own.
        unsafe { ffi::av_seek_frame(input.raw_mut(), stream as i32, near_end, ffi::AVSEEK_FLAG_BACKWARD) };
        let mut end = list(&mut input, stream, None, usize::MAX, cx).ok()?.packets;
        end.retain(|packet| !packet.edited_out);
        // Fragments may follow that the table does not list.
        let is_all = end.len() > MAX_REORDERING && end.last()?.dts == turns.last().copied();
        let last = end.iter().max_by_key(|packet| packet.pts).filter(|_| is_all)?;

        let hints = Hints::of(&input, stream, turns.len(), last.duration.into());
        Some(Self { size, seconds: Timeline::length(last.pts?.checked_sub(first)?, &turns, &hints) })
    }
}

/// `None` if the file is in fragments, if a sample is empty, or if an edit list goes back in time.
fn sample_table(stream: &av::Stream) -> Option<Vec<ffi::AVIndexEntry>> {
    // SAFETY: the stream is alive, and each entry is copied before the next call. There is none past the end.
    let entry = |place| unsafe { ffi::avformat_index_get_entry(stream.as_ptr().cast_mut(), place).as_ref().copied() };
    let entries: Vec<_> = (0..).map_while(entry).collect();
    let is_plain = entries.len() as i64 <= stream.frames()
        && entries.iter().all(|entry| entry.size() > 0)
        && entries.is_sorted_by(|a, b| a.timestamp < b.timestamp);
    is_plain.then_some(entries)
}
