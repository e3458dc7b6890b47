//! Changes to each frame of a video, such as a resize or a crop, which are made when its pixels are needed.

use std::cell::RefCell;

use ffmpeg_next::{Rational, color, format::Pixel, frame::Video as Frame};
use serde::{Deserialize, Serialize};
use tamis_core::{Error, Result};

use super::{Look, fields, hdr};
use crate::ffmpeg::{self, Raw};
use crate::filter::{Chain, Filter, Form};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Edits {
    /// They see the picture upright. Each gives one frame for a frame, whatever came before.
    pub(crate) filters: Vec<Filter>,
    pub(crate) size: (usize, usize),
    /// Whether HDR is made an ordinary picture first.
    pub(crate) tone_maps: bool,
}

thread_local! {
    static LAST: RefCell<Option<(Form, Vec<Filter>, Chain)>> = const { RefCell::new(None) };
}

impl Edits {
    pub(crate) fn none(look: &Look) -> Self {
        Self { filters: Vec::new(), size: look.shown_size(), tone_maps: false }
    }

    /// All that is done to a stored frame of `size`.
    pub(crate) fn chain(&self, look: &Look, size: (usize, usize)) -> Vec<Filter> {
        let fit = (size != look.stored_size()).then(|| Filter::scale(look.stored_size()));
        fit.into_iter().chain(look.filters()).chain(self.filters.iter().cloned()).collect()
    }

    /// `frame` without combing, and tone-mapped if that is asked for.
    fn prepared(&self, frame: &Frame) -> Result<Frame> {
        let mut whole = frame.is_interlaced().then(|| fields::deinterlaced(frame));
        if self.tone_maps && hdr::Transfer::of(frame.color_transfer_characteristic()).is_some() {
            let image = super::rgb(whole.as_ref().unwrap_or(frame), Form::of(frame).size)?;
            let mapped = whole.insert(Frame::new(Pixel::RGB24, frame.width(), frame.height()));
            let stride = mapped.stride(0);
            for (to, from) in mapped.data_mut(0).chunks_mut(stride).zip(image.rgb.chunks(3 * image.width)) {
                to[..from.len()].copy_from_slice(from);
            }
            mapped.set_color_space(color::Space::RGB);
        }
        whole.iter_mut().for_each(ffmpeg::set_progressive);
        whole.map_or_else(|| ffmpeg::shared(frame), Ok)
    }

    pub(crate) fn apply(&self, frame: &Frame, look: &Look, pixel_shape: (i32, i32)) -> Result<Frame> {
        let mut frame = self.prepared(frame)?;
        frame.raw_mut().sample_aspect_ratio = Rational::from(pixel_shape).into();
        let (form, tick) = (Form::of(&frame), Rational(1, 1));
        let filters = self.chain(look, form.size);
        let cached = LAST.take().filter(|last| last.0 == form && last.1 == filters);
        let mut chain = cached.map_or_else(|| Chain::new(form, tick, tick, &filters), |last| Ok(last.2))?;
        chain.send(&frame, 0)?;
        let edited = chain.receive()?.ok_or_else(|| Error::row("the filter gave no frame"))?;
        LAST.set(Some((form, filters, chain)));
        Ok(edited)
    }
}
