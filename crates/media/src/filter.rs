//! A chain of FFmpeg's filters. Options are set one by one, so no text is ever read as a graph.

use std::ffi::CString;

use ffmpeg_next::{self as av, Rational, ffi, frame::Video as Frame};
use serde::{Deserialize, Serialize};
use tamis_core::{Error, Result};

use crate::ffmpeg::{self, AGAIN, Raw};
use crate::video::MAX_PIXELS;

const DOING: &str = "cannot filter the frames";

/// A filter with one video input and one video output. Whoever names it answers for the files that it opens.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Filter {
    pub name: String,
    pub options: Vec<(String, String)>,
}

impl Filter {
    pub fn new(name: &str, options: &[(&str, &dyn ToString)]) -> Self {
        let options = options.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Self { name: name.to_owned(), options }
    }

    pub fn scale((width, height): (usize, usize)) -> Self {
        Self::new("scale", &[("w", &width), ("h", &height)])
    }

    /// How many frames too early it stamps its pictures: these give the middle of a window the time of its start.
    pub(crate) fn frames_early(&self) -> usize {
        let option = |name: &str| self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let radius = |default| option("radius").map_or(default, |radius| radius.parse::<f64>().unwrap_or(0.0) as usize);
        match &*self.name {
            // While it is not enabled, it passes on the window's start.
            _ if option("enable").is_some() => 0,
            "tmedian" => radius(1),
            "amplify" => radius(2),
            _ => 0,
        }
    }

    /// Whether FFmpeg has it and takes its options.
    pub fn check(&self) -> Result<()> {
        self.add_to(&mut graph()?).map(drop)
    }

    fn add_to(&self, graph: &mut av::filter::Graph) -> Result<*mut ffi::AVFilterContext> {
        let refused = |why: String| Error::usage(format!("FFmpeg's filter `{}` {why}", self.name));
        let hint = format!("`ffmpeg -h filter={}` lists its options", self.name);
        let has_nul = self.options.iter().any(|(key, value)| key.contains('\0') || value.contains('\0'));
        let name = CString::new(&*self.name).ok().filter(|_| !has_nul);
        let name = name.ok_or_else(|| refused("is given a NUL character".to_owned()))?;
        // SAFETY: filters are static, the graph owns the context, and the dictionary is taken back after the call.
        unsafe {
            let kind = ffi::avfilter_get_by_name(name.as_ptr());
            if kind.is_null() {
                return Err(refused("is not in this FFmpeg".to_owned()).hint("`ffmpeg -filters` lists those that are"));
            }
            let context = ffi::avfilter_graph_alloc_filter(graph.as_mut_ptr(), kind, name.as_ptr());
            if context.is_null() {
                return Err(Error::run(format!("{DOING}: out of memory")));
            }
            let mut options = av::Dictionary::from_iter(&self.options).disown();
            let code = ffi::avfilter_init_dict(context, &raw mut options);
            match av::Dictionary::own(options).iter().next() {
                _ if code < 0 => Err(refused(format!("refuses its options: {}", av::Error::from(code))).hint(hint)),
                Some((key, _)) => Err(refused(format!("has no option `{key}`")).hint(hint)),
                None => Ok(context),
            }
        }
    }
}

fn graph() -> Result<av::filter::Graph> {
    ffmpeg::init_filters()?;
    let mut graph = av::filter::Graph::new();
    // SAFETY: the graph is new.
    unsafe { (*graph.as_mut_ptr()).nb_threads = 1 };
    Ok(graph)
}

/// What a chain must know of the frames that it will be given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Form {
    pub size: (usize, usize),
    pub format: i32,
    pub pixel_shape: (i32, i32),
    pub colours: (i32, i32),
}

impl Form {
    pub fn of(frame: &Frame) -> Self {
        let raw = frame.raw();
        Self {
            size: (raw.width as usize, raw.height as usize),
            format: raw.format,
            pixel_shape: (raw.sample_aspect_ratio.num, raw.sample_aspect_ratio.den.max(1)),
            colours: (raw.colorspace as i32, raw.color_range as i32),
        }
    }
}

pub(crate) struct Chain {
    _graph: av::filter::Graph,
    source: *mut ffi::AVFilterContext,
    sink: *mut ffi::AVFilterContext,
    /// Whether it will give no more frames, whatever it is sent.
    pub has_ended: bool,
}

impl Chain {
    pub fn new(form: Form, time_base: Rational, rate: Rational, filters: &[Filter]) -> Result<Self> {
        let (Form { size: (width, height), format, pixel_shape, colours }, mut graph) = (form, graph()?);
        let options: [(&str, &dyn ToString); 8] = [
            ("width", &width),
            ("height", &height),
            ("pix_fmt", &format),
            ("pixel_aspect", &Rational::from(pixel_shape)),
            ("time_base", &time_base),
            ("frame_rate", &rate),
            ("colorspace", &colours.0),
            ("range", &colours.1),
        ];
        let source = Filter::new("buffer", &options[..if cfg!(ffmpeg_7) { 8 } else { 6 }]).add_to(&mut graph);
        let source = source.map_err(|error| Error::row(error.message))?;
        let unfit = || {
            let names: Vec<_> = filters.iter().map(|filter| format!("`{}`", filter.name)).collect();
            Error::row(format!("FFmpeg cannot apply {} to frames of {width}x{height}", names.join(", ")))
                .hint("check the filter's options against the video's size")
        };
        let mut sink = source;
        for filter in filters.iter().chain([&Filter::new("buffersink", &[])]) {
            let next = filter.add_to(&mut graph)?;
            // SAFETY: both belong to the graph. A missing pad is an error.
            (unsafe { ffi::avfilter_link(sink, 0, next, 0) } >= 0).then_some(()).ok_or_else(unfit)?;
            sink = next;
        }
        graph.validate().map_err(|_| unfit())?;
        let chain = Self { _graph: graph, source, sink, has_ended: false };
        check_size(chain.size()).map(|()| chain)
    }

    /// That of the frames that come out.
    pub fn size(&self) -> (usize, usize) {
        // SAFETY: the graph is configured.
        unsafe { (ffi::av_buffersink_get_w(self.sink) as usize, ffi::av_buffersink_get_h(self.sink) as usize) }
    }

    /// The time base and the rate, which may be 0, of the frames that come out.
    pub fn pace(&self) -> (Rational, Rational) {
        // SAFETY: the graph is configured.
        unsafe {
            (ffi::av_buffersink_get_time_base(self.sink).into(), ffi::av_buffersink_get_frame_rate(self.sink).into())
        }
    }

    pub fn send(&mut self, frame: &Frame, pts: i64) -> Result<()> {
        let mut shared = ffmpeg::shared(frame)?;
        shared.set_pts(Some(pts));
        // SAFETY: the source takes the reference out of `shared`.
        ffmpeg::checked(unsafe { ffi::av_buffersrc_add_frame(self.source, shared.raw_mut()) }, DOING).map(drop)
    }

    /// No frame follows, and the last one ends at `pts`.
    pub fn close(&mut self, pts: i64) -> Result<()> {
        // SAFETY: the graph is configured.
        ffmpeg::checked(unsafe { ffi::av_buffersrc_close(self.source, pts, 0) }, DOING).map(drop)
    }

    /// The next frame, if one is ready.
    pub fn receive(&mut self) -> Result<Option<Frame>> {
        let mut frame = Frame::empty();
        // SAFETY: the frame is empty.
        let code = unsafe { ffi::av_buffersink_get_frame(self.sink, frame.raw_mut()) };
        self.has_ended = code == ffi::AVERROR_EOF;
        if self.has_ended || code < 0 && av::Error::from(code) == AGAIN {
            return Ok(None);
        }
        ffmpeg::checked(code, DOING).map(|_| Some(frame))
    }
}

pub(crate) fn check_size((width, height): (usize, usize)) -> Result<()> {
    match width.checked_mul(height) {
        Some(1..=MAX_PIXELS) => Ok(()),
        _ => Err(Error::row(format!("frames would be {width}x{height}, and must have from 1 to {MAX_PIXELS} pixels"))),
    }
}
