//! A reference to one frame of a clip.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Context, Error, Exporting, Form, Media, Result, Value};
use tamis_io::{Blob, StagedFile};

use super::clip::Clip;
use super::sampling::Wishes;
use crate::made::export_file;

const JPEG_QUALITY: u8 = 75;

#[derive(Debug)]
pub struct FrameOutput {
    pub frame_dir: Option<PathBuf>,
    pub as_bytes: bool,
}

#[derive(Debug)]
pub struct Frame {
    pub clip: Arc<Clip>,
    /// Its number in the source video.
    pub number: usize,
    pub output: Arc<FrameOutput>,
}

impl Frame {
    pub fn jpeg(&self, cx: &Context) -> Result<Vec<u8>> {
        let mut jpeg = Vec::new();
        self.clip.visit(&[self.number], &Wishes::default(), cx, |number, picture| {
            let picture = picture.ok_or_else(|| Error::row(format!("frame {number} is damaged")))?;
            picture.to_image()?.to_jpeg(JPEG_QUALITY).map(|encoded| jpeg = encoded)
        })?;
        Ok(jpeg)
    }
}

impl Media for Frame {
    fn label(&self) -> Option<String> {
        None
    }

    fn identity(&self) -> String {
        format!("{} {}", self.clip.identity(), self.number)
    }

    fn exported_by_default(&self) -> bool {
        self.output.frame_dir.is_some()
    }

    fn export(&self, to: &Exporting, cx: &Context) -> Result<Value> {
        let (jpeg, to) = (self.jpeg(cx)?, &to.or_bytes(self.output.as_bytes));
        if matches!(to.form, Form::Bytes | Form::Blob) {
            return Blob::of_bytes(jpeg.into()).export(to, cx);
        }
        // The name follows from the video's contents and the frame, so it never stands for another picture.
        let folder = self.output.frame_dir.as_deref().unwrap_or(to.folder);
        let contents = self.clip.open(cx)?.0.fingerprint() as u16;
        let path = folder.join(format!("{}_{contents:04x}/frame_{:06}.jpg", self.clip.file_stem(), self.number));
        let mut file = StagedFile::at(&path, to.store)?;
        file.write_all(&jpeg).map_err(Error::writing(&path))?;
        file.publish_soon(to.store.backlog(), || Ok(())).and_then(|()| export_file(&path, to, cx))
    }
}
