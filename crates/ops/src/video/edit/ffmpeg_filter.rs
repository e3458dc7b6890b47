use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tamis_core::params::{NoEffect, Params};
use tamis_core::{Build, Config, Context, Error, Operator, Result, key_of};
use tamis_media::{Cut, CutOptions, Edit, Filter};

use super::{Change, Draft, EditOptions};
use crate::made::{Made, Temporary};
use crate::video::clip::{Clip, Span};

// None of these opens a file, an address or a library, except by an option that `opens_file` knows.
/// They make a frame from that frame alone.
const OF_ONE_FRAME: &str = "avgblur bilateral boxblur cas chromahold chromanr chromashift colorbalance \
    colorchannelmixer colorcontrast colorcorrect colorhold colorize colorlevels colormatrix colorspace \
    colortemperature convolution copy crop curves dblur dctdnoiz deband deblock deflate delogo dilation drawbox \
    drawgrid edgedetect eq erosion exposure fillborders format gblur geq gradfun grayworld hflip histeq hqx hue \
    huesaturation inflate kirsch lenscorrection limiter lut lutrgb lutyuv median monochrome negate nlmeans null pad \
    perspective pixelize prewitt pseudocolor removegrain rgbashift roberts rotate scale scharr setdar setparams \
    setrange setsar shear smartblur sobel swapuv tonemap transpose unsharp v360 vaguedenoiser vflip vibrance xbr \
    yaepblur zscale";
/// They look at other frames, or at time, and leave what happens when as it is.
const OF_MANY_FRAMES: &str = "amplify atadenoise bwdif deflicker deshake estdif fade fftdnoiz fps framerate framestep \
    hqdn3d lagfun minterpolate noise normalize scroll tblend tmedian tmix vignette w3fdif yadif";
/// They may move frames in time, so the sound no longer fits.
const OF_TIME: &str = "mpdecimate reverse select setpts thumbnail trim zoompan";
/// What an expression may use that differs from frame to frame.
const CHANGING: [&str; 9] = ["n", "t", "pos", "pts", "in", "on", "random", "randomi", "st"];
/// Arguments that change nothing in the result, and those of them that take a value.
const HARMLESS: [&str; 5] = ["-y", "-nostdin", "-hide_banner", "-nostats", "-stats"];
const HARMLESS_WITH_VALUE: [&str; 4] = ["-v", "-loglevel", "-threads", "-filter_threads"];
/// `reverse` holds every frame.
const MOST_REVERSED_PIXELS: usize = 1 << 30;

/// Passes clips through one of FFmpeg's video filters.
///
/// A filter that works on each frame alone, such as `scale` or `hflip`, stays with the clip until the export encodes
/// it. One that looks at time, such as `fps` or `fade`, is applied at once. The sound is kept, except by a filter that
/// moves frames in time, such as `trim`. Filters that could open files or addresses do not run natively.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FfmpegFilter {
    /// The filter; without one, clips stay as they are.
    filter_name: Option<String>,
    /// Its options, as `ffmpeg -h filter=NAME` lists them.
    filter_kwargs: Option<Params>,
    /// Arguments of the `ffmpeg` command. Only those that do not change the result, such as `-y`, are taken.
    global_args: Option<Vec<String>>,
    capture_stderr: NoEffect,
    overwrite_output: NoEffect,
    #[serde(flatten)]
    options: EditOptions,
}

fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

fn opens_file(option: &str) -> bool {
    option.contains("file") || option == "plot"
}

impl FfmpegFilter {
    /// The parameter that asks for what is not built, and what that is.
    fn unsupported(&self) -> Option<(&'static str, String)> {
        let mut arguments = self.global_args.iter().flatten();
        while let Some(flag) = arguments.next() {
            if !(HARMLESS.contains(&&**flag) || HARMLESS_WITH_VALUE.contains(&&**flag) && arguments.next().is_some()) {
                return Some(("global_args", format!("`{flag}` needs the `ffmpeg` command")));
            }
        }
        let name = self.filter_name.as_deref()?;
        if ![OF_ONE_FRAME, OF_MANY_FRAMES, OF_TIME].iter().any(|list| is_among(name, list)) {
            return Some(("filter_name", format!("`{name}` is not among the filters that run natively")));
        }
        let option = self.filter_kwargs.iter().flat_map(Params::keys).find(|key| opens_file(key))?;
        Some(("filter_kwargs", format!("the option `{option}` opens a file")))
    }
}

impl Config for FfmpegFilter {
    fn needs_juicer(&self) -> Option<String> {
        self.unsupported().map(|(_, why)| why)
    }

    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let unsupported = self.unsupported();
        let text = |(key, value): (String, Json)| match value {
            Json::String(text) => (key, text),
            Json::Bool(flag) => (key, u8::from(flag).to_string()),
            other => (key, other.to_string()),
        };
        let options = self.filter_kwargs.into_iter().flatten().map(text).collect();
        let filter = self.filter_name.map(|name| Filter { name, options });
        if let Some((key, why)) = unsupported {
            build.refuse(key, Error::usage(why));
        } else if let Some(Err(error)) = filter.as_ref().map(Filter::check) {
            build.refuse("filter_kwargs", error);
        }
        self.options.build(Pass { filter, scratch: build.settings.memory.spill_folder.clone() }, build)
    }
}

struct Pass {
    filter: Option<Filter>,
    scratch: PathBuf,
}

fn is_of_one_frame(filter: &Filter) -> bool {
    let mut words =
        filter.options.iter().flat_map(|(_, value)| value.split(|c: char| !c.is_alphanumeric() && c != '_'));
    is_among(&filter.name, OF_ONE_FRAME) && !words.any(|word| CHANGING.contains(&&*word.to_lowercase()))
}

impl Pass {
    /// The clip as a temporary file, whose packets the export copies.
    fn written(&self, filter: &Filter, draft: Draft, cx: &Context) -> Result<Clip> {
        let Draft { clip, video, frames, mut output } = draft;
        if filter.name == "reverse" && frames.len() * video.size().0 * video.size().1 > MOST_REVERSED_PIXELS {
            return Err(Error::row(format!("`reverse` takes clips of at most {MOST_REVERSED_PIXELS} pixels in all"))
                .hint("split or resize the video first"));
        }
        let mute = output.options.mute || is_among(&filter.name, OF_TIME);
        let options = CutOptions { mute, encode: output.options.encode.take() };
        let write = |folder: &Path| {
            let path = folder.join(clip.path().and_then(Path::file_stem).unwrap_or("clip".as_ref()));
            let path = path.with_added_extension("mp4");
            let file = File::create(&path).map_err(Error::writing(&path))?;
            Cut::plan(video, frames.clone(), &options)?.through(filter).write(file, cx).map(|()| path)
        };
        fs::create_dir_all(&self.scratch).map_err(Error::writing(&self.scratch))?;
        let made = Arc::new(Made(Temporary::new(&self.scratch, write)?));
        cx.count("frames_filtered", frames.len());
        let id = key_of(&(clip.id_of_part(video, &frames), filter, &options)) as u64;
        let mut whole = Clip::whole(made.source(), id, clip.row_mates);
        whole.made = Some(made);
        let (video, frames) = whole.open(cx)?;
        Ok(whole.part(video, id, clip.row_mates, Span { frames, is_checked: true, output: output.into() }))
    }
}

impl Change for Pass {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        match &self.filter {
            Some(filter) if is_of_one_frame(filter) => draft.edited(&Edit::Filter(filter.clone()), cx).map(Some),
            Some(filter) => self.written(filter, draft, cx).map(Some),
            None => Ok(None),
        }
    }
}
