//! Pictures and clips, made from their sources when the page asks. No file is ever handed on as it is.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tamis_core::{Context, Error, Image, Result, storage};
use tamis_io::Blob;
use tamis_media::{Cut, CutOptions, Quality, Source, Video};
use tamis_models::{Filter, resize};
use tamis_ops::image::Still;

use crate::Medium;

const OPEN_VIDEOS: usize = 6;
/// Of a longer clip, only the start is played.
const MOST_SECONDS: f64 = 30.0;

type Key = (OsString, Option<(u64, Option<u64>)>, Option<SystemTime>);

#[derive(Default)]
pub struct Screen {
    /// The last that were used.
    videos: Mutex<VecDeque<(Key, Arc<Video>)>>,
}

/// The key changes when the file does.
fn source(medium: &Medium) -> Result<(Key, Source)> {
    let Some(path) = medium.path.as_ref().map(Path::new) else {
        return Err(Error::row("it is not in a file of its own, so it cannot be shown"));
    };
    if storage::is_remote(path) {
        return Err(Error::row(format!("the viewer reads no object store, and this is {}", path.display())));
    }
    let Some(file) = path.metadata().ok().filter(|it| it.is_file()) else {
        return Err(Error::row(format!("the source was moved or deleted: {}", path.display())));
    };
    let source = match medium.bytes {
        Some((offset, length)) => {
            let whole = Blob::of_temporary(File::open(path).map_err(Error::row)?)?;
            Source::Ranged(Arc::new(whole.part(offset, length)))
        }
        None => Source::File(path.to_owned()),
    };
    Ok(((path.into(), medium.bytes, file.modified().ok()), source))
}

impl Screen {
    fn video(&self, medium: &Medium) -> Result<Arc<Video>> {
        let (key, source) = source(medium)?;
        if let Some((_, video)) = self.videos.lock().iter().find(|(known, _)| *known == key) {
            return Ok(video.clone());
        }
        let video = Arc::new(Video::open(source, &Context::default())?);
        let mut videos = self.videos.lock();
        videos.push_front((key, video.clone()));
        videos.truncate(OPEN_VIDEOS);
        Ok(video)
    }

    fn open(&self, medium: &Medium) -> Result<(Arc<Video>, Range<usize>)> {
        let video = self.video(medium)?;
        let frames = medium.frames.clone().unwrap_or(0..video.timeline().frames());
        if frames.is_empty() || frames.end > video.timeline().frames() {
            return Err(Error::row("the source no longer has these frames; it has changed since the run"));
        }
        Ok((video, frames))
    }

    fn middle_frame(&self, medium: &Medium) -> Result<Image> {
        let ((video, frames), cx) = (self.open(medium)?, Context::default());
        let middle = [frames.start + frames.len() / 2];
        let picture = video.decode(&middle, &cx).next().transpose()?.and_then(|(_, decoded)| decoded.picture());
        picture.ok_or_else(|| Error::row("the picture is damaged"))?.to_image()
    }

    /// A JPEG of an image or of a clip's middle frame, with sides of at most `side`.
    pub fn picture(&self, medium: &Medium, side: usize) -> Result<Vec<u8>> {
        let image =
            if medium.is_video { self.middle_frame(medium)? } else { Still::open(&source(medium)?.1)?.decode()? };
        let longer = image.width.max(image.height).max(side);
        let [width, height] = [image.width, image.height].map(|it| (it * side / longer).max(1));
        resize(&image, width, height, Filter::Bilinear).to_jpeg(82)
    }

    /// An MP4 of H.264, which browsers play whatever the source holds.
    pub fn clip(&self, medium: &Medium) -> Result<Vec<u8>> {
        let (video, frames) = self.open(medium)?;
        let is_shown = |&frame: &usize| video.timeline().duration(&(frames.start..frame + 1)) <= MOST_SECONDS;
        let end = frames.start + frames.clone().take_while(is_shown).count().max(1);
        let quality = Quality { preset: "ultrafast".to_owned(), crf: "25".to_owned() };
        let options = CutOptions { mute: false, encode: Some(quality) };
        let (mut file, mut bytes) = (tempfile::tempfile().map_err(Error::run)?, Vec::new());
        Cut::plan(&video, frames.start..end, &options)?
            .write(file.try_clone().map_err(Error::run)?, &Context::default())?;
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(Error::run)?;
        Ok(bytes)
    }
}
