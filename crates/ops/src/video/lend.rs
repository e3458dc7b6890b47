//! Videos and frames for users' Python code: their files, facts and pictures, and the files that it gives back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::stamp::Stamp;
use tamis_core::{Build, Context, Error, Map, Media, Result, Row, STATS, Settings, Value, storage};
use tamis_io::Blob;
use tamis_media::Source;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use super::clip::{Clip, stamp_of};
use super::column;
use super::frame::Frame;
use super::frame_source::FrameSet;
use super::sampling::{Method, Sampling, Wishes};
use super::split::{CLIP_FIELDS, inherited};
use crate::Layout;
use crate::made::{Made, Temporary};

/// The most that one call may ask for, in bytes of RGB.
const MAX_PICTURE_BYTES: usize = 2 << 30;

/// One media value of a row.
pub struct Lent {
    pub value: Value,
    /// What it names, if it is not a clip or a frame.
    source: Option<Source>,
    /// That source, while it is in use.
    opened: Mutex<Option<Arc<Clip>>>,
    file: Mutex<Option<Temporary>>,
}

impl Lent {
    pub fn new(value: Value) -> Self {
        let source = value.as_media::<Made>().map(|made| made.source());
        let source = source.or_else(|| Some(Source::Ranged(value.as_media::<Blob>()?)));
        Self { value, source, opened: Mutex::default(), file: Mutex::default() }
    }

    /// The file that holds just this, if there is one already. Text that names no file stays as it is.
    pub fn own_file(&self) -> Option<PathBuf> {
        match (&self.source, self.value.as_str()) {
            (Some(Source::File(path)), Some(text)) if !path.exists() => Some(text.into()),
            (Some(Source::File(path)), _) => Some(path.clone()),
            _ if self.value.as_media::<Frame>().is_some() => None,
            _ => {
                let clip = Some(self.clip()).filter(|clip| clip.span.is_none())?;
                let is_remote = clip.blob().and_then(|blob| blob.path.as_deref()).is_some_and(storage::is_remote);
                (!is_remote).then(|| clip.path().map(Path::to_owned))?
            }
        }
    }

    /// Its class in `tamis.clip`, and how that shows it.
    pub fn kind(&self) -> (&'static str, String) {
        match (self.own_file(), self.value.as_media::<Frame>()) {
            (Some(path), _) => ("VideoFile", path.display().to_string()),
            (_, Some(frame)) => ("Frame", format!("{} of {:?}", frame.number, frame.clip)),
            _ => ("Clip", self.value.first_media().and_then(Media::label).unwrap_or("video bytes".to_owned())),
        }
    }

    fn clip(&self) -> Arc<Clip> {
        let whole = |source: &Source| Arc::new(Clip::whole(source.clone(), 0, 1));
        match (&self.source, self.value.as_media::<Frame>()) {
            (Some(source), _) => self.opened.lock().get_or_insert_with(|| whole(source)).clone(),
            (_, Some(frame)) => frame.clip.clone(),
            _ => self.value.as_media().expect("the only other media"),
        }
    }

    pub fn close(&self) {
        self.opened.lock().take();
    }

    pub fn facts(&self, cx: &Context) -> Result<Value> {
        let clip = self.clip();
        let (video, frames) = clip.open(cx)?;
        Ok(Value::from(Map::from([
            ("frame_count", Value::from(frames.len())),
            ("width", video.size().0.into()),
            ("height", video.size().1.into()),
            ("start_s", video.timeline().seconds(frames.start).into()),
            ("end_s", video.timeline().seconds(frames.end).into()),
        ])))
    }
}

pub struct Lender {
    settings: Settings,
    wishes: Arc<Wishes>,
    layout: Arc<Mutex<Layout>>,
    scratch: Arc<TempDir>,
    /// What the paths in the run's temporary folder start with.
    pub prefix: String,
}

impl Lender {
    pub fn new(video_key: String, scratch: Arc<TempDir>, build: &mut Build) -> Self {
        let (settings, prefix) =
            (Settings { video_key, ..build.settings.clone() }, format!("{}/", scratch.path().display()));
        Self { settings, wishes: Wishes::of(build), layout: Layout::of(build.shared), scratch, prefix }
    }

    pub fn video_key(&self) -> &str {
        &self.settings.video_key
    }

    /// Whether native steps of the plan take frames, which one decode could then serve too.
    pub fn has_native_takers(&self) -> bool {
        self.wishes.are_declared()
    }

    pub fn has_splitter(&self) -> bool {
        self.layout.lock().row_per_clip.is_some()
    }

    pub fn open_in_place(&self, row: &mut Row, key: &str) -> Result<()> {
        if column::names_files(row, key, |_| true) {
            column::clips_in(row, key, &self.settings)?;
        }
        Ok(())
    }

    /// Of the files and objects that column `key` names.
    pub fn stamps(&self, row: &Row, key: &str) -> Vec<Option<Stamp>> {
        let column = row.get(key).unwrap_or_default();
        let names = column.items().iter().filter(|item| item.as_str().is_some());
        names.map(|name| stamp_of(&column::source(name, key, row, &self.settings).ok()?)).collect()
    }

    /// `item` of column `key`, if it is a path, an object's URL or a video's bytes.
    pub fn named(&self, item: &Value, key: &str, is_video: bool, row: &Row) -> Option<Lent> {
        let is_name = item.as_str().is_some_and(|text| !text.is_empty()) || is_video && matches!(item, Value::Bytes(_));
        let source = is_name.then(|| column::source(item, key, row, &self.settings).ok())??;
        Some(Lent { source: Some(source), ..Lent::new(item.clone()) })
    }

    /// A local file with just `lent` in it.
    pub fn file(&self, lent: &Lent, cx: &Context) -> Result<PathBuf> {
        if let Some(path) = lent.own_file() {
            return Ok(path);
        }
        let (clip, frame) = (lent.clip(), lent.value.as_media::<Frame>());
        if let Some(span) = clip.span.as_ref().filter(|_| frame.is_none()) {
            return clip.cut_for_code(span, self.scratch.path(), cx);
        }
        let write = |folder: &Path| {
            if let Some(blob) = clip.blob().filter(|_| frame.is_none()) {
                let name = blob.whole_file().and_then(Path::file_name).map(PathBuf::from);
                let path = folder.join(name.unwrap_or(format!("media.{}", blob.suffix()?).into()));
                let mut file = std::fs::File::create(&path).map_err(Error::writing(&path))?;
                return blob.copy_to(&mut file, &path).map(|()| path);
            }
            let (path, contents) = match &frame {
                Some(frame) => (folder.join(format!("frame_{:06}.jpg", frame.number)), frame.jpeg(cx)?.into()),
                None => (folder.join("video.mp4"), clip.source.contents()?),
            };
            std::fs::write(&path, contents).map_err(Error::writing(&path)).map(|()| path)
        };
        let mut file = lent.file.lock();
        let written = file.take().map_or_else(|| Temporary::new(self.scratch.path(), write), Ok)?;
        Ok(file.insert(written).path.clone())
    }

    /// `(width, height, RGB)` for each frame of `choice`: so many, those of a rising list, the key frames or all.
    /// If it `keeps`, the frames that other steps take are decoded too.
    pub fn pictures(&self, lent: &Lent, choice: &Value, keeps: bool, cx: &Context) -> Result<Value> {
        let wishes = if keeps { &*self.wishes } else { &Wishes::default() };
        let clip = lent.clip();
        let (video, span) = clip.open(cx)?;
        let sample = |method, count| {
            let sampling = Sampling { method, count, window: 0.0 };
            wishes.learn(sampling);
            sampling.frames(video, &span)
        };
        let frames: Vec<_> = match (lent.value.as_media::<Frame>(), choice) {
            (Some(frame), _) => vec![frame.number],
            (_, Value::Int(count)) => sample(Method::Uniform, *count as usize),
            (_, Value::List(numbers)) => {
                numbers.iter().filter_map(|it| span.clone().nth(it.as_f64()? as usize)).collect()
            }
            _ if choice.as_str() == Some("all_keyframes") => sample(Method::AllKeyframes, 0),
            _ => span.clone().collect(),
        };
        let (count, (width, height)) = (frames.len(), video.size());
        if count * width * height * 3 > MAX_PICTURE_BYTES {
            let error = Error::row(format!("{count} frames of {width}x{height} are over the limit of 2 GiB at once"));
            return Err(error.hint("ask for fewer, with `count` or `numbers`"));
        }
        let mut pictures = Vec::new();
        FrameSet::Of(clip.clone(), frames).visit(wishes, cx, |picture| {
            let image = picture.to_image()?;
            pictures.push(Value::tuple(vec![
                image.width.into(),
                image.height.into(),
                Value::Bytes(Arc::new(image.rgb.into())),
            ]));
            Ok(())
        })?;
        if matches!(choice, Value::List(_)) && pictures.len() < count {
            return Err(Error::row("the video is corrupt: a frame that was asked for is damaged"));
        }
        Ok(pictures.into())
    }

    /// What stands for a temporary `path` that code returned, perhaps in a media column.
    pub fn adopt(&self, path: &Path, media_key: Option<&str>) -> Result<Option<Value>> {
        match media_key {
            _ if path.exists() => Ok(Some(Value::Media(Arc::new(Made::copy_of(path, self.scratch.path())?)))),
            Some(key) => Err(Error::row(format!("`{key}` names {}, which is not there", path.display()))
                .hint("a file that the code returns must outlast its call")),
            None => Ok(None),
        }
    }

    /// What stands for `path` in a media column, if it names a file from the `folder` in which the code runs.
    pub fn adopt_relative(&self, path: &Path, folder: &Path) -> Result<Option<Value>> {
        let full: PathBuf = folder.join(path).components().collect();
        match path.is_relative() && full.is_file() {
            true if std::env::current_dir().is_ok_and(|own| own == folder) => Ok(Some(full.as_path().into())),
            true => self.adopt(&full, None),
            false => Ok(None),
        }
    }

    /// How each video in column `key` is known.
    fn videos(&self, row: &Row, key: &str) -> Vec<String> {
        let name = |item: &Value| match (item, column::source(item, key, row, &self.settings)) {
            (_, Ok(Source::File(path))) => path.display().to_string(),
            (_, Ok(Source::Ranged(blob))) => format!("{blob:?}"),
            (Value::Bytes(bytes), _) => xxh3_64(bytes).to_string(),
            _ => item.to_string(),
        };
        row.get(key).map_or_else(Vec::new, |column| column::items(&column).iter().map(name).collect())
    }

    /// Makes `child` a clip of `parent`, if it has a video. `keys` are their video columns. What the code has set
    /// stays, but not what was only true of the parent's video.
    pub fn make_clip(&self, child: &mut Row, parent: &Row, keys: [&str; 2], is_alone: bool) -> Result<()> {
        let (videos, parents) = (self.videos(child, keys[0]), self.videos(parent, keys[1]));
        let (is_new, parent_id) = (videos.iter().any(|video| !parents.contains(video)), parent.get("clip_id"));
        if videos.is_empty() || !is_new && is_alone && parent_id.is_some() {
            return Ok(());
        }
        let kept = if is_new { inherited(parent, &self.layout.lock()).ok() } else { None };
        child.fields()?.retain(|key, value| {
            let Some(key) = key.as_str().filter(|key| parent.get(key).is_some_and(|old| *old == *value)) else {
                return true;
            };
            match kept.as_ref().map(|kept| kept.get(key)) {
                Some(Some(stats)) if key == STATS => *value = stats.into_owned(),
                Some(field) => return field.is_some() && !CLIP_FIELDS.contains(&key),
                None => return key != "clip_id",
            }
            true
        });
        let id = xxh3_64(format!("{} {}", child.id.stable(), parent_id.unwrap_or_default()).as_bytes());
        let file = parents.first().filter(|name| name.starts_with('/') || storage::is_remote(name.as_ref()));
        let file = file.filter(|name| !name.starts_with(&self.prefix));
        let source = parent.get("clip_source").map(|it| it.into_owned()).or(file.map(Value::from));
        for (key, value) in [
            ("clip_id", format!("{id:016x}").into()),
            ("clip_source", source.unwrap_or_else(|| parent.id.place().into())),
        ] {
            if child.get(key).is_none_or(|own| own.is_null()) {
                child.set(key, value)?;
            }
        }
        Ok(())
    }
}
