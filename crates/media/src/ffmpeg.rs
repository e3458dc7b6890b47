//! What the bindings lack: raw fields, the log, and the calls that differ between FFmpeg's versions.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

use ffmpeg_next::{self as av, ffi};
use tamis_core::{Error, Result};

pub const AGAIN: av::Error = av::Error::Other { errno: av::error::EAGAIN };
/// glibc keeps free memory up to twice the largest block that it has taken back. Without one such block, the memory of
/// each small video would go back to the system and be faulted in again.
const HEAP_SLACK_BYTES: usize = 4 << 20;

thread_local! {
    /// The FFmpeg object that last logged an error on this thread.
    static COMPLAINED: Cell<*const c_void> = const { Cell::new(std::ptr::null()) };
}

extern "C" fn log(object: *mut c_void, level: c_int, _format: *const c_char, _arguments: *mut c_void) {
    if level <= ffi::AV_LOG_ERROR {
        COMPLAINED.set(object);
    }
}

/// Loads FFmpeg, and silences it, since its messages name no file. Must come before any other call to it.
pub fn init() -> Result<()> {
    static LOADED: LazyLock<Result<()>> = LazyLock::new(|| {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        crate::late::load().map_err(unloadable)?;
        // SAFETY: `log` never reads its `va_list`, which is passed as a pointer on the supported targets.
        #[allow(clippy::missing_transmute_annotations)]
        unsafe {
            ffi::av_log_set_level(ffi::AV_LOG_QUIET);
            ffi::av_log_set_callback(Some(std::mem::transmute(log as *const ())));
        }
        // SAFETY: the block is only freed.
        unsafe { ffi::av_free(ffi::av_malloc(HEAP_SLACK_BYTES)) };
        av::init().map_err(Error::run)
    });
    LOADED.clone()
}

/// As `init`, with FFmpeg's filters.
pub fn init_filters() -> Result<()> {
    static LOADED: LazyLock<Result<()>> = LazyLock::new(|| {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        crate::late::load_filters().map_err(unloadable)?;
        init()
    });
    LOADED.clone()
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn unloadable(cause: libloading::Error) -> Error {
    Error::run(format!("cannot load FFmpeg: {cause}"))
        .hint("install the version that Tamis was built with; on Debian or Ubuntu, `sudo apt-get install ffmpeg`")
}

/// Whether `input` logged an error since the last call. Some demuxers skip damage with no other sign.
pub fn complained(input: &av::format::context::Input) -> bool {
    // SAFETY: the pointer is only compared.
    COMPLAINED.take() == unsafe { input.as_ptr() }.cast()
}

/// For `map_err`: an FFmpeg error that fails the row, unless the machine is at fault.
pub fn failed(doing: &'static str) -> impl Fn(av::Error) -> Error {
    use av::error::{EFBIG, EMFILE, ENFILE, ENOSPC, EROFS};
    move |cause| match cause {
        av::Error::Other { errno: ENOSPC | EFBIG | EROFS | EMFILE | ENFILE } => Error::run(format!("{doing}: {cause}")),
        _ => Error::row(format!("{doing}: {cause}")),
    }
}

/// Turns a C return code into a result.
pub fn checked(code: c_int, doing: &'static str) -> Result<c_int> {
    if code < 0 { Err(failed(doing)(code.into())) } else { Ok(code) }
}

/// The C struct behind a wrapper.
pub trait Raw {
    type Struct;
    fn raw(&self) -> &Self::Struct;
    fn raw_mut(&mut self) -> &mut Self::Struct;
}

macro_rules! raw {
    ($($wrapper:ty => $struct:ty),*) => {$(
        impl Raw for $wrapper {
            type Struct = $struct;
            fn raw(&self) -> &$struct {
                // SAFETY: the wrapper keeps the struct alive.
                unsafe { &*self.as_ptr() }
            }
            fn raw_mut(&mut self) -> &mut $struct {
                // SAFETY: the wrapper keeps the struct alive, and is borrowed mutably.
                unsafe { &mut *self.as_mut_ptr() }
            }
        }
    )*};
}

raw! {
    av::Frame => ffi::AVFrame,
    av::codec::Context => ffi::AVCodecContext,
    av::codec::Parameters => ffi::AVCodecParameters,
    av::format::context::Input => ffi::AVFormatContext,
    av::StreamMut<'_> => ffi::AVStream
}

pub fn extradata(parameters: &av::codec::Parameters) -> &[u8] {
    match parameters.raw() {
        raw if raw.extradata.is_null() => &[],
        // SAFETY: FFmpeg keeps `extradata_size` bytes there.
        raw => unsafe { std::slice::from_raw_parts(raw.extradata, raw.extradata_size as usize) },
    }
}

pub fn set_extradata(parameters: &mut av::codec::Parameters, data: &[u8]) {
    let padded = [data, &[0; ffi::AV_INPUT_BUFFER_PADDING_SIZE as usize]].concat();
    let raw = parameters.raw_mut();
    // SAFETY: the old block came from FFmpeg's allocator, and so does the new one, which has the required padding.
    unsafe {
        ffi::av_free(raw.extradata.cast());
        raw.extradata = ffi::av_memdup(padded.as_ptr().cast(), padded.len()).cast();
    }
    raw.extradata_size = if raw.extradata.is_null() { 0 } else { data.len() as c_int };
}

pub fn set_palette(packet: &mut av::Packet, palette: &[u8]) {
    // SAFETY: the packet is alive, and FFmpeg returns null or a block of the size asked for.
    unsafe {
        let kind = ffi::AVPacketSideDataType::AV_PKT_DATA_PALETTE;
        let data = ffi::av_packet_new_side_data(av::packet::Mut::as_mut_ptr(packet), kind, palette.len());
        if !data.is_null() {
            data.copy_from_nonoverlapping(palette.as_ptr(), palette.len());
        }
    }
}

/// Another frame with the same pixels.
pub fn shared(frame: &av::frame::Video) -> Result<av::frame::Video> {
    let mut other = av::frame::Video::empty();
    // SAFETY: both frames are alive, and `other` is empty.
    checked(unsafe { ffi::av_frame_ref(other.raw_mut(), frame.raw()) }, "cannot hold the frame").map(|_| other)
}

/// The container's word counts over the codec's.
pub fn pixel_shape(stream: &av::Stream) -> (i32, i32) {
    // SAFETY: the stream is alive.
    let shapes = [unsafe { (*stream.as_ptr()).sample_aspect_ratio }, stream.parameters().raw().sample_aspect_ratio];
    shapes.iter().find(|shape| shape.num > 0 && shape.den > 0).map_or((0, 1), |shape| (shape.num, shape.den))
}

pub fn set_progressive(frame: &mut av::frame::Video) {
    #[cfg(ffmpeg_7)]
    (frame.raw_mut().flags &= !ffi::AV_FRAME_FLAG_INTERLACED);
    #[cfg(not(ffmpeg_7))]
    (frame.raw_mut().interlaced_frame = 0);
}

pub type DisplayMatrix = [i32; 9];
const MATRIX: ffi::AVPacketSideDataType = ffi::AVPacketSideDataType::AV_PKT_DATA_DISPLAYMATRIX;

pub fn display_matrix(stream: &av::Stream) -> Option<DisplayMatrix> {
    // SAFETY: the stream is alive, and the data is read only if it is as large as a matrix.
    unsafe {
        #[cfg(ffmpeg_7)]
        let (data, size) = {
            let parameters = &*(*stream.as_ptr()).codecpar;
            let found = ffi::av_packet_side_data_get(parameters.coded_side_data, parameters.nb_coded_side_data, MATRIX);
            found.as_ref().map(|found| (found.data, found.size))?
        };
        #[cfg(not(ffmpeg_7))]
        let (data, size) = {
            let mut size = 0;
            (ffi::av_stream_get_side_data(stream.as_ptr(), MATRIX, &mut size), size)
        };
        (size >= size_of::<DisplayMatrix>()).then(|| data.cast::<DisplayMatrix>().read_unaligned())
    }
}

pub fn set_display_matrix(stream: &mut av::StreamMut, matrix: DisplayMatrix) {
    let size = size_of::<DisplayMatrix>();
    // SAFETY: the stream is alive, and FFmpeg returns null or a block of `size` bytes.
    unsafe {
        #[cfg(ffmpeg_7)]
        let data = {
            let parameters = &mut *stream.raw_mut().codecpar;
            let (list, count) = (&mut parameters.coded_side_data, &mut parameters.nb_coded_side_data);
            ffi::av_packet_side_data_new(list, count, MATRIX, size, 0)
                .as_ref()
                .map_or(std::ptr::null_mut(), |it| it.data)
        };
        #[cfg(not(ffmpeg_7))]
        let data = ffi::av_stream_new_side_data(stream.raw_mut(), MATRIX, size);
        if !data.is_null() {
            data.cast::<DisplayMatrix>().write_unaligned(matrix);
        }
    }
}

/// Opens a single-threaded decoder: the engine's threads are the only ones.
pub fn open_decoder(stream: &av::Stream) -> Result<av::decoder::Opened> {
    let id = stream.parameters().id();
    let codec = av::decoder::find(id).ok_or_else(|| {
        Error::row(format!("this FFmpeg has no decoder for `{}`", id.name())).hint("convert the file to H.264 and AAC")
    })?;
    let mut context = av::codec::Context::from_parameters(stream.parameters()).map_err(failed("cannot decode"))?;
    let raw = context.raw_mut();
    raw.thread_count = 1;
    raw.max_pixels = crate::video::MAX_PIXELS as i64;
    raw.pkt_timebase = stream.time_base().into();
    // HEVC's decoder reports a broken slice in no other way.
    if id == av::codec::Id::HEVC {
        raw.err_recognition |= ffi::AV_EF_EXPLODE;
    }
    context.decoder().open_as(codec).map_err(failed("cannot decode"))
}

/// Hands on every packet that `encoder` has ready.
pub fn drain(encoder: &mut av::encoder::Encoder, mut take: impl FnMut(av::Packet) -> Result<()>) -> Result<()> {
    loop {
        let mut packet = av::Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Ok(()) => take(packet)?,
            Err(AGAIN | av::Error::Eof) => return Ok(()),
            Err(cause) => return Err(failed("cannot encode the clip")(cause)),
        }
    }
}
