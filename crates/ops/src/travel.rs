//! Media references on their way to another machine. Pixels stay behind; bytes without a lasting file are put in one.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tamis_core::{Error, Part, Result, Row, Settings, Value};
use tamis_io::{Blob, Place};
use tamis_media::{CutOptions, Edits, Source, Video};

use crate::made::{Made, Temporary, each_file, unreadable};
use crate::video::clip::{Clip, Span, stamp_of};
use crate::video::clip_file::ClipOutput;
use crate::video::column;
use crate::video::frame::{Frame, FrameOutput};

/// Puts bytes where other machines can read them.
pub type Attach<'a> = &'a mut dyn FnMut(&Blob) -> Result<Place>;

/// A number is that of an earlier item.
#[derive(Deserialize, Serialize)]
pub enum Item {
    Blob(Place),
    Bytes(Place),
    Made { name: OsString, is_folder: bool, files: Vec<(OsString, Place)> },
    Video(Vec<u8>),
    Clip { source: Origin, id: u64, row_mates: usize, video: Option<usize>, span: Option<Cutting> },
    Frame { clip: usize, number: usize, frame_dir: Option<OsString>, as_bytes: bool },
}

#[derive(Deserialize, Serialize)]
pub enum Origin {
    /// With its stamp, so that a reference to a changed file is another.
    File(OsString, Option<u64>),
    Item(usize),
}

#[derive(Deserialize, Serialize)]
pub struct Cutting {
    frames: Range<usize>,
    is_checked: bool,
    edits: Option<Edits>,
    save_dir: Option<OsString>,
    as_bytes: bool,
    options: CutOptions,
}

/// What several values share is packed once. They must outlive this.
pub struct Packer<'a> {
    pub items: Vec<Item>,
    by_address: HashMap<usize, usize>,
    attach: Attach<'a>,
}

impl<'a> Packer<'a> {
    pub fn new(attach: Attach<'a>) -> Self {
        Self { items: Vec::new(), by_address: HashMap::new(), attach }
    }

    fn once<T>(&mut self, it: *const T, pack: impl FnOnce(&mut Self) -> Result<Item>) -> Result<usize> {
        if let Some(known) = self.by_address.get(&it.addr()) {
            return Ok(*known);
        }
        let item = pack(self)?;
        self.by_address.insert(it.addr(), self.items.len());
        self.items.push(item);
        Ok(self.items.len() - 1)
    }

    fn blob(&mut self, blob: &Blob) -> Result<usize> {
        self.once(blob, |packer| blob.place().map_or_else(|| (packer.attach)(blob), Ok).map(Item::Blob))
    }

    fn made(&mut self, made: &Made) -> Result<usize> {
        self.once(made, |packer| {
            let (path, mut files) = (&made.0.path, Vec::new());
            // A URL has no folders to make.
            let root = Path::new("none://made");
            each_file(path, root, &mut |from, to| {
                let blob = Blob::of_temporary(File::open(from).map_err(unreadable(from))?)?;
                (packer.attach)(&blob).map(|place| files.push((to.strip_prefix(root).unwrap_or(to).into(), place)))
            })?;
            Ok(Item::Made { name: path.file_name().unwrap_or_default().into(), is_folder: path.is_dir(), files })
        })
    }

    fn clip(&mut self, clip: &Clip) -> Result<usize> {
        self.once(clip, |packer| {
            let source = match (&clip.made, clip.blob(), &clip.source) {
                (Some(made), ..) => Origin::Item(packer.made(made)?),
                (_, Some(blob), _) => Origin::Item(packer.blob(blob)?),
                (.., Source::File(path)) => Origin::File(path.into(), stamp_of(&clip.source)),
                (.., other) => {
                    let bytes = other.contents()?;
                    let attach = |packer: &mut Self| (packer.attach)(&Blob::of_bytes(bytes.clone())).map(Item::Bytes);
                    Origin::Item(packer.once(bytes.as_ptr(), attach)?)
                }
            };
            let index = |video: &Arc<Video>| {
                packer.once(&**video, |_| postcard::to_stdvec(&**video).map(Item::Video).map_err(Error::run))
            };
            let edited = clip.opened().and_then(|video| video.edits());
            let span = clip.span.as_ref().map(|Span { frames, is_checked, output }| Cutting {
                frames: frames.clone(),
                is_checked: *is_checked,
                edits: edited.map(|(edits, _)| (**edits).clone()),
                save_dir: output.save_dir.clone().map(Into::into),
                as_bytes: output.as_bytes,
                options: output.options.clone(),
            });
            let video = edited.map(|(_, stored)| stored).or(clip.opened()).map(index).transpose()?;
            Ok(Item::Clip { source, id: clip.id, row_mates: clip.row_mates, video, span })
        })
    }

    /// The number of its item.
    pub fn pack(&mut self, media: &Value) -> Result<usize> {
        match (media.as_media::<Clip>(), media.as_media::<Blob>(), media.as_media::<Made>(), media.as_media::<Frame>())
        {
            (Some(clip), ..) => self.clip(&clip),
            (_, Some(blob), ..) => self.blob(&blob),
            (_, _, Some(made), _) => self.made(&made),
            (.., Some(frame)) => self.once(&*frame, |packer| {
                let (frame_dir, as_bytes) = (frame.output.frame_dir.clone().map(Into::into), frame.output.as_bytes);
                Ok(Item::Frame { clip: packer.clip(&frame.clip)?, number: frame.number, frame_dir, as_bytes })
            }),
            _ => Err(Error::run("internal error: unknown media")),
        }
    }
}

fn made(name: &Path, is_folder: bool, files: &[(OsString, Place)], open: &Open, scratch: &Path) -> Result<Made> {
    let fill = |folder: &Path| {
        let root = folder.join(name);
        is_folder.then(|| fs::create_dir(&root)).transpose().map_err(Error::writing(&root))?;
        for (inside, place) in files {
            let path = if is_folder { root.join(inside) } else { root.clone() };
            let file = fs::create_dir_all(path.with_file_name("")).and_then(|()| File::create(&path));
            open(place)?.copy_to(&mut file.map_err(Error::writing(&path))?, &path)?;
        }
        Ok(root)
    };
    Temporary::new(scratch, fill).map(Made)
}

pub type Open<'a> = dyn Fn(&Place) -> Result<Blob> + 'a;

/// A value for each item.
pub fn unpack(items: &[Item], open: &Open, settings: &Settings) -> Result<Vec<Value>> {
    let (mut values, mut videos) = (Vec::<Value>::new(), HashMap::new());
    for item in items {
        values.push(match item {
            Item::Blob(place) => Value::Media(Arc::new(open(place)?)),
            Item::Bytes(place) => open(place)?.contents()?.into(),
            Item::Made { name, is_folder, files } => {
                Value::Media(Arc::new(made(name.as_ref(), *is_folder, files, open, &settings.memory.spill_folder)?))
            }
            Item::Video(_) => Value::Null,
            Item::Clip { source, id, row_mates, video, span } => {
                let (source, made) = match source {
                    Origin::File(path, _) => (Source::File(path.into()), None),
                    Origin::Item(number) => {
                        (column::held(&values[*number]).expect("packed so"), values[*number].as_media())
                    }
                };
                let mut clip = Clip::whole(source.clone(), *id, *row_mates);
                clip.made = made;
                clip.span = span.as_ref().map(|Cutting { frames, is_checked, save_dir, as_bytes, options, .. }| {
                    let (save_dir, store) = (save_dir.clone().map(Into::into), settings.store.clone());
                    let output = ClipOutput { save_dir, as_bytes: *as_bytes, options: options.clone(), store };
                    Span { frames: frames.clone(), is_checked: *is_checked, output: output.into() }
                });
                if let Some((number, Item::Video(index))) = video.map(|number| (number, &items[number])) {
                    let read = || postcard::from_bytes::<Video>(index).map_err(Error::run)?.with_source(source);
                    let stored = videos.entry(number).or_insert_with(|| read().map(Arc::new)).clone()?;
                    let edits = span.as_ref().and_then(|span| span.edits.clone());
                    clip = clip.with_video(edits.map_or(stored.clone(), |it| stored.with_edits(it.into()).into()));
                }
                Value::Media(Arc::new(clip))
            }
            Item::Frame { clip, number, frame_dir, as_bytes } => {
                let output = FrameOutput { frame_dir: frame_dir.clone().map(Into::into), as_bytes: *as_bytes }.into();
                Value::Media(Arc::new(Frame {
                    clip: values[*clip].as_media().expect("packed so"),
                    number: *number,
                    output,
                }))
            }
        });
    }
    Ok(values)
}

/// The bytes of the row's media as far as they are known without asking a store, and one of its files on this machine.
pub fn weigh(row: &Row, settings: &Settings) -> (u64, Option<PathBuf>) {
    let record = row.value.parsed();
    let fields = record.as_map().into_iter().flatten();
    let media = fields.filter(|(key, value)| key.as_str() == Some(&settings.video_key) || value.holds_media());
    let (mut bytes, mut file) = (0, None);
    for item in media.flat_map(|(_, column)| column::items(&column.resolved()).to_vec()) {
        let source = match item.as_media::<Clip>() {
            Some(clip) => Ok(clip.source.clone()),
            None => column::source(&item, "", row, settings),
        };
        let clip = source.map(|source| Clip::whole(source, 0, 1));
        let Ok(clip) = clip else { continue };
        let path = clip.blob().map_or(clip.path(), |blob| blob.path.as_deref());
        let found = path.and_then(|path| path.metadata().ok()).filter(|_| item.as_media::<Made>().is_none());
        bytes += clip.blob().and_then(|blob| blob.length).or(found.as_ref().map(|it| it.len())).unwrap_or(0);
        let is_lasting = item.as_media::<Clip>().is_none_or(|clip| clip.made.is_none());
        file = file.or(found.and(path).filter(|_| is_lasting).map(Path::to_owned));
    }
    (if row.id.split.part == Part::Media { row.id.split.weight } else { bytes }, file)
}
