//! A reference to a video or to a span of its frames, with the frames that steps have asked for.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tamis_core::stamp::{self, Stamp};
use tamis_core::{Context, Exporting, Form, Media, Result, Value};
use tamis_io::Blob;
use tamis_media::{Decoded, Outline, Picture, Source, Video};

use super::clip_file::ClipOutput;
use super::sampling::Wishes;
use crate::made::{Made, Temporary, export_file};

/// Decoded frames that one row's clips keep for later steps, in pixels. The quality filters' nine of 4K fit.
const KEPT_PIXELS: usize = 80_000_000;

/// What a splitter, or a step that changes clips, made of a video. It needs a file of its own.
pub struct Span {
    pub frames: Range<usize>,
    /// Whether each of the frames is known to decode.
    pub is_checked: bool,
    pub output: Arc<ClipOutput>,
}

pub struct Clip {
    pub source: Source,
    /// Stable across runs.
    pub id: u64,
    pub span: Option<Span>,
    /// How many clips its row holds, itself included.
    pub row_mates: usize,
    /// Its source, if that is a temporary file from users' code.
    pub made: Option<Arc<Made>>,
    video: OnceLock<Result<Arc<Video>>>,
    outline: OnceLock<Result<Option<Outline>>>,
    kept: Mutex<BTreeMap<usize, Decoded>>,
    written: Mutex<Option<PathBuf>>,
    /// Its file, if users' code wanted one.
    cut: Mutex<Option<Temporary>>,
}

impl Clip {
    /// A whole video, which is opened when it is first needed.
    pub fn whole(source: Source, id: u64, row_mates: usize) -> Self {
        Self {
            source,
            id,
            row_mates,
            span: None,
            made: None,
            video: OnceLock::new(),
            outline: OnceLock::new(),
            kept: Mutex::default(),
            written: Mutex::default(),
            cut: Mutex::default(),
        }
    }

    pub fn part(&self, video: &Arc<Video>, id: u64, row_mates: usize, span: Span) -> Self {
        let whole = Self::whole(video.source().clone(), id, row_mates);
        Self { span: Some(span), video: Ok(video.clone()).into(), made: self.made.clone(), ..whole }
    }

    /// The id of a clip of these frames of it.
    pub fn id_of_part(&self, video: &Video, frames: &Range<usize>) -> u64 {
        xxhash_rust::xxh3::xxh3_64(format!("{} {} {frames:?}", self.id, video.fingerprint()).as_bytes())
    }

    /// Whether a splitter has found that each of its frames decodes.
    pub fn is_checked(&self) -> bool {
        self.span.as_ref().is_some_and(|span| span.is_checked)
    }

    /// Its video, if that has been opened.
    pub fn opened(&self) -> Option<&Arc<Video>> {
        self.video.get()?.as_ref().ok()
    }

    pub fn with_video(self, video: Arc<Video>) -> Self {
        Self { video: Ok(video).into(), ..self }
    }

    /// The file lasts as long as the clip, and the export copies it.
    pub fn cut_for_code(&self, span: &Span, scratch: &Path, cx: &Context) -> Result<PathBuf> {
        let mut cut = self.cut.lock();
        let file = match cut.take().filter(|file| file.path.is_file()) {
            Some(file) => file,
            None => Temporary::new(scratch, |folder| span.output.write(self, folder, cx))?,
        };
        Ok(cut.insert(file).path.clone())
    }

    /// The video, and the frames of it that are this clip.
    pub fn open(&self, cx: &Context) -> Result<(&Arc<Video>, Range<usize>)> {
        let video = self.video.get_or_init(|| Video::recall(self.source.clone(), cx).map(Arc::new));
        let video = video.as_ref().map_err(Clone::clone)?;
        let frames = self.span.as_ref().map_or(0..video.timeline().frames(), |span| span.frames.clone());
        cx.has_media_of(video.timeline().duration(&frames));
        Ok((video, frames))
    }

    /// A whole video is not read through for this, where that can be avoided.
    pub fn outline(&self, cx: &Context) -> Result<Outline> {
        if self.video.get().is_none()
            && let Some(outline) = self.outline.get_or_init(|| Outline::of(&self.source, cx)).clone()?
        {
            return Ok(outline);
        }
        let (video, frames) = self.open(cx)?;
        Ok(Outline { size: video.size(), seconds: video.timeline().duration(&frames) })
    }

    pub fn blob(&self) -> Option<&Blob> {
        if let Source::Ranged(ranged) = &self.source { (&**ranged as &dyn Any).downcast_ref() } else { None }
    }

    /// The file or object that is its whole source.
    pub fn path(&self) -> Option<&Path> {
        if let Source::File(path) = &self.source { Some(path) } else { self.blob()?.whole_file() }
    }

    /// The start of the name of any file made from it.
    pub fn file_stem(&self) -> String {
        let stem = self.path().and_then(Path::file_stem).map_or("clip".into(), |stem| stem.to_string_lossy());
        format!("{}_{:016x}", stem[..stem.floor_char_boundary(120)].trim_start_matches('.'), self.id)
    }

    /// The frames that steps will ask for and that are not kept yet, as far as there is room for them.
    pub fn wished(&self, wishes: &Wishes, cx: &Context) -> Result<Vec<usize>> {
        let (video, frames) = self.open(cx)?;
        let kept = self.kept.lock();
        let room =
            ((KEPT_PIXELS / (video.size().0 * video.size().1)).max(3) / self.row_mates).saturating_sub(kept.len());
        let mut wished = wishes.frames(video, &frames, room + kept.len());
        wished.retain(|frame| !kept.contains_key(frame));
        wished.truncate(room);
        Ok(wished)
    }

    pub fn keep(&self, frame: usize, decoded: &Decoded) {
        self.kept.lock().insert(frame, decoded.clone());
    }

    /// Takes over the decoded frames of the clip that this was made from, if it has the same ones.
    pub fn keep_frames_of(&self, older: &Self) {
        let (Some(video), Some(span)) = (self.opened(), &self.span) else { return };
        if span.frames == older.span.as_ref().map_or(0..video.timeline().frames(), |span| span.frames.clone()) {
            *self.kept.lock() = older.kept.lock().iter().map(|(frame, it)| (*frame, video.adopt(it))).collect();
        }
    }

    /// Shows `visit` each of `frames`, which must rise, with its picture unless it is damaged. If any must be
    /// decoded, the frames that later steps wish for are decoded in the same pass.
    pub fn visit(
        &self,
        frames: &[usize],
        wishes: &Wishes,
        cx: &Context,
        mut visit: impl FnMut(usize, Option<Picture>) -> Result<()>,
    ) -> Result<()> {
        let kept = self.kept.lock().clone();
        let mut wanted: Vec<_> = frames.iter().copied().filter(|frame| !kept.contains_key(frame)).collect();
        let wished = if wanted.is_empty() { Vec::new() } else { self.wished(wishes, cx)? };
        wanted.extend(&wished);
        wanted.sort_unstable();
        wanted.dedup();

        let mut decoding = self.open(cx)?.0.decode(&wanted, cx).inspect(|decoded| match decoded {
            Ok((frame, decoded)) if wished.binary_search(frame).is_ok() => self.keep(*frame, decoded),
            _ => {}
        });
        for &frame in frames {
            let is_it = |decoded: &Result<(usize, Decoded)>| !matches!(decoded, Ok((other, _)) if *other != frame);
            let decoded = match kept.get(&frame) {
                Some(decoded) => decoded.clone(),
                None => decoding.find(is_it).expect("it is among the wanted")?.1,
            };
            visit(frame, decoded.picture())?;
        }
        decoding.try_for_each(|decoded| decoded.map(drop))
    }
}

/// Changes when `source` does.
pub fn stamp_of(source: &Source) -> Option<Stamp> {
    match source {
        Source::File(path) => stamp::of_file(path),
        Source::Bytes(bytes) => Some(xxhash_rust::xxh3::xxh3_64(bytes)),
        Source::Ranged(ranged) => ranged.stamp(),
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::File(path) => write!(f, "{}", path.display())?,
            Source::Ranged(blob) => blob.fmt(f)?,
            Source::Bytes(_) => f.write_str("video bytes")?,
        }
        self.span.iter().try_for_each(|span| write!(f, ", frames {}..{}", span.frames.start, span.frames.end))
    }
}

impl Media for Clip {
    fn label(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }

    /// A splitter's clip has an id that follows from its contents.
    fn identity(&self) -> String {
        let stamp = self.span.is_none().then(|| stamp_of(&self.source));
        let edited = self.opened().filter(|video| video.edits().is_some()).map(|video| video.fingerprint());
        format!("{self:?} {} {stamp:?}{}", self.id, edited.map_or(String::new(), |it| format!(" {it}")))
    }

    fn exported_by_default(&self) -> bool {
        true
    }

    fn export(&self, to: &Exporting, cx: &Context) -> Result<Value> {
        let Some(span) = &self.span else {
            return match (&self.made, &self.source) {
                (Some(made), _) => made.export(to, cx),
                _ if let Some(blob) = self.blob() => blob.export(to, cx),
                (_, Source::File(path)) if to.form != Form::Bytes => export_file(path, to, cx),
                _ => Blob::of_bytes(self.source.contents()?).export(&to.or_bytes(true), cx),
            };
        };
        let (cut, to) = (self.cut.lock(), &to.or_bytes(span.output.as_bytes));
        let cut = cut.as_ref().filter(|file| file.path.is_file());
        if matches!(to.form, Form::Bytes | Form::Blob) {
            return cut.map_or_else(|| span.output.blob(self, cx), Temporary::blob)?.export(to, cx);
        }
        let folder = span.output.save_dir.as_deref().unwrap_or(to.folder);
        let write =
            || cut.map_or_else(|| span.output.write_once(self, folder, cx), |file| file.publish(folder, to.store));
        // Several rows may hold one clip, as with a row for each caption. Python code may have had a file elsewhere.
        let mut written = self.written.lock();
        let path = written.take().filter(|path| path.starts_with(folder)).map_or_else(write, Ok)?;
        export_file(written.insert(path), to, cx)
    }
}
