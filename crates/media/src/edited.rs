//! A video with changed pictures. It shares its index and its readers with the stored one, and no file is written.

use std::sync::Arc;

use ffmpeg_next::Rational;
use tamis_core::{Context, Result, key_of};

use crate::ffmpeg::Raw;
use crate::filter::{Chain, Form, check_size};
use crate::{Decoded, Edits, Filter, Picture, Video};

pub enum Edit {
    /// To this width and height.
    Scale(usize, usize),
    /// Left, top, width and height.
    Crop([usize; 4]),
    /// One that gives a frame for each frame, whatever came before.
    Filter(Filter),
    /// To 8-bit 4:2:0 BT.709 with square pixels, and to an even size if one is given.
    Standard(Option<(Fit, (usize, usize))>),
}

/// How a picture gets another shape.
#[derive(Clone, Copy)]
pub enum Fit {
    Pad,
    Crop,
    Stretch,
}

fn standard(size: Option<(Fit, (usize, usize))>) -> Vec<Filter> {
    let even = |side: String| format!("max(2,2*round({side}/2))");
    let (w, h) = match size {
        None => (even("ih*dar".to_owned()), even("ih".to_owned())),
        Some((Fit::Stretch, (width, height))) => (width.to_string(), height.to_string()),
        Some((fit, (width, height))) => {
            let pick = if matches!(fit, Fit::Pad) { "min" } else { "max" };
            (even(format!("{pick}({width},{height}*dar)")), even(format!("{pick}({height},{width}/dar)")))
        }
    };
    let bt709 = &"bt709";
    let mut filters = vec![
        Filter::new("scale", &[("w", &w), ("h", &h), ("out_color_matrix", bt709), ("out_range", &"tv")]),
        Filter::new("format", &[("pix_fmts", &"yuv420p")]),
        Filter::new("setsar", &[("sar", &1)]),
        Filter::new("setparams", &[("colorspace", bt709), ("color_primaries", bt709), ("color_trc", bt709)]),
        Filter::new("setparams", &[("range", &"tv")]),
    ];
    filters.extend(size.and_then(|(fit, (w, h))| match fit {
        Fit::Pad => Some(Filter::new("pad", &[("w", &w), ("h", &h), ("x", &"(ow-iw)/2"), ("y", &"(oh-ih)/2")])),
        Fit::Crop => Some(Filter::new("crop", &[("w", &w), ("h", &h)])),
        Fit::Stretch => None,
    }));
    filters
}

impl Video {
    /// What is changed in its pictures, and the video that they are taken from.
    pub fn edits(&self) -> Option<(&Arc<Edits>, &Arc<Video>)> {
        self.edited.as_ref().map(|(edits, stored)| (edits, stored))
    }

    pub(crate) fn own_edits(&self) -> Edits {
        self.edits().map_or_else(|| Edits::none(&self.look), |(edits, _)| (**edits).clone())
    }

    /// The stored video with `edits`, in place of any that this has.
    pub fn with_edits(self: &Arc<Self>, edits: Arc<Edits>) -> Self {
        let stored = self.edits().map_or(self, |(_, stored)| stored);
        let contents = key_of(&(stored.contents, &*edits));
        Self { contents, edited: Some((edits, stored.clone())), ..Video::clone(stored) }
    }

    /// This with one more edit.
    pub fn edit(self: &Arc<Self>, edit: &Edit, cx: &Context) -> Result<Self> {
        let mut edits = self.own_edits();
        let (filters, size) = match *edit {
            Edit::Scale(width, height) => (vec![Filter::scale((width, height))], Some((width, height))),
            Edit::Crop([x, y, w, h]) => {
                let options: [(&str, &dyn ToString); 5] = [("x", &x), ("y", &y), ("w", &w), ("h", &h), ("exact", &1)];
                (vec![Filter::new("crop", &options)], Some((w, h)))
            }
            Edit::Filter(ref filter) => (vec![filter.clone()], None),
            Edit::Standard(size) => (standard(size), size.map(|(_, size)| size)),
        };
        edits.tone_maps |= matches!(edit, Edit::Standard(_));
        edits.filters.extend(filters);
        let key = key_of(&("size", self.contents, &edits));
        edits.size = size.map_or_else(|| cx.remembered(Some(key), || self.size_after(&edits)), Ok)?;
        check_size(edits.size).map(|()| self.with_edits(edits.into()))
    }

    fn size_after(&self, edits: &Edits) -> Result<(usize, usize)> {
        let (parameters, size, tick) = (self.parameters()?, self.look.stored_size(), Rational(1, 1));
        let colours = (parameters.raw().color_space as i32, parameters.raw().color_range as i32);
        let form = Form { size, format: parameters.raw().format, pixel_shape: self.pixel_shape, colours };
        Chain::new(form, tick, tick, &edits.chain(&self.look, size)).map(|chain| chain.size())
    }

    /// A frame of the same stored video, as this one shows it.
    pub fn adopt(&self, decoded: &Decoded) -> Decoded {
        match decoded {
            Decoded::Picture(picture) => Decoded::Picture(Picture::of(picture.frame().clone(), self)),
            other => other.clone(),
        }
    }
}
