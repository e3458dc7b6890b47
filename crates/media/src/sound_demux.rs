//! A demuxer that stands before some moment of a video's sound.

use std::ops::{Deref, DerefMut};

use tamis_core::Result;

use crate::Video;
use crate::demux::Demuxer;

/// Opening a file reads its whole table of packets, which for each clip of a longer video takes more than cutting it.
const MOST_REOPENED_PACKETS: usize = 2000;
const IDLE_DEMUXERS: usize = 3;

/// Reads video and sound. It then waits in the video for the next clip.
pub struct SoundDemuxer<'a> {
    video: &'a Video,
    /// Until it is dropped.
    demuxer: Option<Demuxer>,
}

impl<'a> SoundDemuxer<'a> {
    /// One that reads `sound` from before `seconds` on the timeline, and about the time that it has reached.
    pub fn before(video: &'a Video, sound: usize, seconds: f64) -> Result<(Self, f64)> {
        let (index, timeline) = (&video.index, video.timeline());
        let early = index.sound_marks.iter().take_while(|(_, time)| *time <= seconds).last();
        let (stored_after, reached) = early.or(index.sound_marks.first()).copied().unwrap_or_default();
        // Some containers are entered by a place in the file, and others by a time. Both must lie before the sound.
        let by_place = index.seek_points.iter().map(|point| point.packet).take_while(|it| *it < stored_after).last();
        let by_time = timeline.first_at(&(0..timeline.frames()), reached.min(seconds) - 1.0).saturating_sub(1);
        let target = by_place.unwrap_or(0).min(index.seek_point(by_time).packet);

        let idle = video.idle_sound.lock().pop();
        let mut demuxer = idle.map_or_else(|| Demuxer::open(video, vec![video.stream, sound]), Ok)?;
        demuxer.enter(video, target)?;
        Ok((Self { video, demuxer: Some(demuxer) }, reached))
    }
}

impl Deref for SoundDemuxer<'_> {
    type Target = Demuxer;

    fn deref(&self) -> &Demuxer {
        self.demuxer.as_ref().expect("not dropped")
    }
}

impl DerefMut for SoundDemuxer<'_> {
    fn deref_mut(&mut self) -> &mut Demuxer {
        self.demuxer.as_mut().expect("not dropped")
    }
}

impl Drop for SoundDemuxer<'_> {
    fn drop(&mut self) {
        let is_costly = self.video.index.packets.len() > MOST_REOPENED_PACKETS && !self.is_byte_stream();
        let mut idle = self.video.idle_sound.lock();
        if is_costly && idle.len() < IDLE_DEMUXERS {
            idle.extend(self.demuxer.take());
        }
    }
}
