//! The bytes of a media file, and a demuxer that reads nothing else.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use ffmpeg_next::{self as av, format::context::Input, format::context::StreamIo, media::Type};
use serde::{Deserialize, Serialize};
use tamis_core::stamp::{self, Stamp};
use tamis_core::storage::{self, Ranged};
use tamis_core::{Error, Result};

use crate::container;
use crate::ffmpeg::{self, Raw};

/// Formats that hold their own data. Playlists and scripts, which name other files, are not among them. The last
/// are those of sound.
const FORMATS: &str = "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,gif,apng,mxf,rm,nut,ivf,yuv4mpegpipe,h264,hevc,\
    m4v,mpegvideo,obu,av1,dv,wtv,mjpeg,jpeg_pipe,png_pipe,bmp_pipe,webp_pipe,tiff_pipe,mp3,wav,flac,aac,\
    ac3,eac3,aiff,amr,ape,au,caf,w64,wv";

const BLOCK_BYTES: usize = 128 << 10;

#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    Bytes(Bytes),
    /// An object, or a part of a file.
    Ranged(Arc<dyn Ranged>),
}

/// How far FFmpeg reads to learn what the streams hold. A stream that starts late needs the long one.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub(crate) enum Probe {
    Short,
    Long,
}

pub(crate) trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

pub(crate) fn unreadable(cause: io::Error) -> Error {
    let cause = match cause.downcast() {
        Ok(error) => return error,
        Err(cause) => cause,
    };
    let error = ffmpeg::failed("cannot read the file")(av::Error::Other { errno: cause.raw_os_error().unwrap_or(0) });
    let error = Error { message: format!("cannot read the file: {cause}"), ..error };
    match cause.kind() {
        io::ErrorKind::NotFound => {
            error.hint("a relative path starts at `media_root`, or else at the dataset's folder")
        }
        _ => error,
    }
}

impl Default for Source {
    fn default() -> Self {
        Self::Bytes(Bytes::new())
    }
}

impl Source {
    pub fn size(&self) -> Result<u64> {
        self.stream()?.seek(io::SeekFrom::End(0)).map_err(unreadable)
    }

    pub(crate) fn stream(&self) -> Result<Box<dyn Stream>> {
        match self {
            Source::File(path) if path.metadata().map_err(unreadable)?.is_file() => {
                Ok(Box::new(File::open(path).map_err(unreadable)?))
            }
            Source::File(_) => Err(Error::row("it is a folder or a device, not a file")),
            Source::Bytes(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            Source::Ranged(ranged) => Ok(Box::new(storage::Cursor::new(ranged.clone(), 0, BLOCK_BYTES)?)),
        }
    }

    /// Tells it from any other, and from itself once it has changed.
    pub fn stamp(&self) -> Option<Stamp> {
        match self {
            Source::File(path) => stamp::of_settled_file(path),
            Source::Bytes(_) => None,
            Source::Ranged(ranged) => ranged.stamp(),
        }
    }

    pub fn contents(&self) -> Result<Bytes> {
        let mut contents = Vec::new();
        self.stream()?.read_to_end(&mut contents).map_err(unreadable)?;
        Ok(contents.into())
    }

    pub(crate) fn is_mp4(&self) -> Result<bool> {
        container::peek(&mut self.stream()?, 0).map(|head| container::is_mp4(&head)).map_err(unreadable)
    }

    /// Fails if the file is empty, or shorter than its container says.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let mut stream = self.stream()?;
        let length = stream.seek(io::SeekFrom::End(0)).map_err(unreadable)?;
        let fault = match container::declared_length(&mut stream, length).map_err(unreadable)? {
            _ if length == 0 => "the file is empty".to_owned(),
            Some(declared) if declared > length => {
                format!("the file is truncated: it has {length} bytes of at least {declared}")
            }
            _ => return Ok(()),
        };
        Err(Error::row(fault).hint("copy or download it again"))
    }

    /// The format is known from the contents alone.
    pub(crate) fn open(&self, probe: Probe) -> Result<Input> {
        ffmpeg::init()?;
        let (mut stream, mut start) = (self.stream()?, Vec::new());
        (&mut stream).take(12).read_to_end(&mut start).and_then(|_| stream.rewind()).map_err(unreadable)?;
        let stream = StreamIo::from_read_seek(stream).map_err(ffmpeg::failed("cannot read the file"))?;
        let mut options = av::Dictionary::from_iter([("format_whitelist", FORMATS), ("protocol_whitelist", "none")]);
        if start.ends_with(b"WAVE") {
            // Looking through 32 packets for another format in disguise takes longer than reading a short sound.
            options.set("max_probe_packets", "4");
        }
        if probe == Probe::Long {
            options.set("probesize", "100M");
            options.set("analyzeduration", "3600M");
        }
        av::format::input_from_stream(stream, None, Some(options)).map_err(|cause| {
            ffmpeg::failed("the file is corrupt or not a video")(cause).hint("check that it plays, or copy it again")
        })
    }

    /// Opens it with the shortest probe that tells the most about its streams.
    pub(crate) fn probe(&self) -> Result<(Input, Probe)> {
        let unknown = |input: &Input| {
            let is_unknown = |stream: &av::Stream| match (stream.parameters().medium(), stream.parameters().raw()) {
                (Type::Video, raw) => raw.format < 0 || raw.width == 0,
                (Type::Audio, raw) => raw.sample_rate == 0 || raw.ch_layout.nb_channels == 0,
                _ => false,
            };
            input.streams().filter(is_unknown).count()
        };
        let short = self.open(Probe::Short)?;
        let long = (unknown(&short) > 0).then(|| self.open(Probe::Long)).transpose()?;
        Ok(long
            .filter(|long| unknown(long) < unknown(&short))
            .map_or((short, Probe::Short), |long| (long, Probe::Long)))
    }
}
