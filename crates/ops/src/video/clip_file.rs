//! How clips are written, once they reach the export.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::Store;
use tamis_core::{Context, Error, ErrorKind, Result, key_of};
use tamis_io::{Blob, StagedFile, location};
use tamis_media::{Cut, CutOptions, Quality};

use super::clip::Clip;

pub const PRESETS: [&str; 10] =
    ["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow", "placebo"];

pub struct ClipOutput {
    pub save_dir: Option<PathBuf>,
    pub as_bytes: bool,
    pub options: CutOptions,
    pub store: Arc<dyn Store>,
}

impl ClipOutput {
    /// This, with what earlier steps have chosen for `clip` where this chooses nothing.
    pub fn after(&self, clip: &Clip) -> Self {
        let older = clip.span.as_ref().map_or(self, |span| &span.output);
        let encode = self.options.encode.clone().or_else(|| older.options.encode.clone());
        Self {
            save_dir: self.save_dir.clone().or_else(|| older.save_dir.clone()),
            as_bytes: self.as_bytes || older.as_bytes,
            options: CutOptions { mute: self.options.mute || older.options.mute, encode },
            store: self.store.clone(),
        }
    }

    fn plan<'a>(&'a self, clip: &'a Clip, cx: &Context) -> Result<Cut<'a>> {
        let (video, frames) = clip.open(cx)?;
        let cut = Cut::plan(video, frames.clone(), &self.options)?;
        cx.count("frames_copied", cut.copied_frames());
        cx.count("frames_encoded", frames.len() - cut.copied_frames());
        Ok(cut)
    }

    pub fn write(&self, clip: &Clip, folder: &Path, cx: &Context) -> Result<PathBuf> {
        let file = self.stage(clip, folder, cx)?;
        let path = file.target().to_owned();
        file.publish_soon(self.store.backlog(), || Ok(())).map(|()| path)
    }

    fn stage(&self, clip: &Clip, folder: &Path, cx: &Context) -> Result<StagedFile> {
        let cut = self.plan(clip, cx)?;
        let mut name = clip.file_stem();
        // Other edits or options make another file, so that one that an earlier export names stays as it is.
        if let Some(edited) = clip.opened().filter(|video| video.edits().is_some()) {
            name += &format!("_{:08x}", edited.fingerprint() as u32);
        }
        if self.options.mute || self.options.encode.is_some() {
            let mut hash = xxhash_rust::xxh3::Xxh3::new();
            self.options.hash(&mut hash);
            name += &format!("_{:04x}", hash.finish() as u16);
        }
        let path = folder.join(format!("{name}.{}", cut.suffix()));
        let file = StagedFile::at(&path, &self.store)?;
        let placed = |error: Error| if error.kind == ErrorKind::Run { Error::writing(&path)(error) } else { error };
        cut.write(file.handle()?, cx).map_err(placed).map(|_| file)
    }

    /// As `write`, unless the file that an earlier run cut is still there.
    pub fn write_once(&self, clip: &Clip, folder: &Path, cx: &Context) -> Result<PathBuf> {
        let size = |path: &Path| location::open(path, &*self.store).and_then(|file| file.size()).ok();
        let (contents, options) = (clip.open(cx)?.0.contents, format!("{:?}", self.options));
        let key = key_of(&("clip", contents, options, folder.as_os_str(), clip.file_stem()));
        let earlier = cx.recall::<(OsString, Option<u64>)>(key)?;
        if let Some((path, length)) = &earlier
            && size(path.as_ref()) == *length
        {
            cx.count("results_remembered", 1);
            return Ok(path.into());
        }
        let file = self.stage(clip, folder, cx)?;
        let (path, mut later) = (file.target().to_owned(), Context::default());
        let length = file.handle()?.metadata().map_err(Error::writing(&path))?.len();
        let made = (path.clone().into_os_string(), Some(length));
        later.past = cx.past.clone();
        let remember = move || later.remember(key, &made);
        // Until it is on disk a power cut could leave it with the right size and other contents, so it is not
        // remembered before that, or named if it already is.
        match earlier {
            Some(_) => file.publish().and_then(|()| remember())?,
            None => file.publish_soon(self.store.backlog(), remember)?,
        }
        Ok(path)
    }

    pub fn blob(&self, clip: &Clip, cx: &Context) -> Result<Blob> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile().map_err(Error::writing(&folder))?;
        self.plan(clip, cx)?.write(file.try_clone().map_err(Error::writing(&folder))?, cx)?;
        Blob::of_temporary(file)
    }
}

/// The options that a line of FFmpeg arguments stands for. Arguments that only lay the file out change nothing.
pub fn cut_options(arguments: &str) -> Result<CutOptions> {
    let words = shlex::split(arguments).ok_or_else(|| Error::usage("`ffmpeg_extra_args` has an unclosed quote"))?;
    let (mut words, mut options) = (words.iter().map(String::as_str), CutOptions::default());
    while let Some(flag) = words.next() {
        let value = if matches!(flag, "-an" | "-sn" | "-dn" | "-y" | "-nostdin") { None } else { words.next() };
        match (flag, value) {
            ("-an", _) => options.mute = true,
            ("-c:v" | "-codec:v" | "-vcodec", Some("libx264" | "h264")) => drop(options.encode.get_or_insert_default()),
            ("-preset", Some(preset)) if PRESETS.contains(&preset) => {
                options.encode.get_or_insert_with(Quality::default).preset = preset.to_owned();
            }
            ("-crf", Some(crf)) if crf.parse().is_ok_and(|crf: f64| (0.0..=51.0).contains(&crf)) => {
                options.encode.get_or_insert_with(Quality::default).crf = crf.to_owned();
            }
            ("-sn" | "-dn" | "-y" | "-nostdin", _)
            | ("-movflags" | "-threads" | "-loglevel" | "-v" | "-avoid_negative_ts", Some(_))
            | ("-c" | "-codec" | "-c:v" | "-vcodec", Some("copy"))
            | ("-c:a" | "-codec:a" | "-acodec", Some("aac" | "copy"))
            | ("-f", Some("mp4")) => {}
            _ => {
                let given = format!("{flag} {}", value.unwrap_or_default());
                return Err(Error::usage(format!("`{}` in `ffmpeg_extra_args` is not supported", given.trim_end()))
                    .hint("it takes `-an`, `-c:v libx264`, `-preset NAME`, `-crf 0..51`, `-c:a aac` and `-movflags`"));
            }
        }
    }
    Ok(options)
}
