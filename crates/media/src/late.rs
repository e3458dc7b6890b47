//! Loads FFmpeg when the first video is opened, not with the program.
//!
//! A distribution's FFmpeg brings over a hundred libraries, and loading them takes longer than a small flow does. Each
//! function is defined here as a jump through a slot that [`load`] fills, so the linker needs nothing from FFmpeg. A
//! function that is missing from the list still works: its library is then loaded at the start again.

use std::sync::atomic::{AtomicPtr, Ordering::Release};

use ffmpeg_next::ffi;
use libloading::Library;

macro_rules! late {
    ($load:ident: $($library:literal $major:ident: $($function:ident)*;)*) => {
        $($(
            mod $function {
                pub static SLOT: super::AtomicPtr<()> = super::AtomicPtr::new(super::missing as *mut ());

                std::arch::global_asm!(
                    concat!(".globl ", stringify!($function)),
                    concat!(".hidden ", stringify!($function)),
                    concat!(stringify!($function), ": jmp qword ptr [rip + {}]"),
                    sym SLOT,
                );
            }
        )*)*

        pub fn $load() -> Result<(), libloading::Error> {
            $(
                // SAFETY: these are the libraries, in the versions, that the bindings were made for. They stay loaded.
                unsafe {
                    let library = Library::new(format!("lib{}.so.{}", $library, ffi::$major))?;
                    // Each version of FFmpeg lacks a few that the others have.
                    $(if let Ok(found) = library.get::<*mut ()>(stringify!($function).as_bytes()) {
                        $function::SLOT.store(*found, Release);
                    })*
                    std::mem::forget(library);
                }
            )*
            Ok(())
        }
    };
}

extern "C" fn missing() {
    panic!("FFmpeg was called before it was loaded");
}

late! {
    load:
    "avutil" LIBAVUTIL_VERSION_MAJOR:
        av_channel_layout_default av_d2q av_dict_free av_dict_get av_dict_set av_frame_alloc av_frame_copy av_frame_copy_props
        av_frame_free av_frame_get_buffer av_frame_ref av_free av_freep av_log_set_callback av_log_set_level av_mallocz
        av_malloc av_memdup av_pix_fmt_desc_get av_sample_fmt_is_planar av_strerror;
    "swscale" LIBSWSCALE_VERSION_MAJOR:
        sws_freeContext sws_getCoefficients sws_getContext sws_scale sws_setColorspaceDetails;
    "swresample" LIBSWRESAMPLE_VERSION_MAJOR:
        swr_alloc swr_close swr_convert_frame swr_free;
    "avcodec" LIBAVCODEC_VERSION_MAJOR:
        av_codec_is_decoder av_init_packet av_new_packet av_packet_new_side_data av_packet_rescale_ts
        av_packet_side_data_get av_packet_side_data_new av_packet_unref avcodec_alloc_context3 avcodec_close
        avcodec_descriptor_get avcodec_descriptor_get_by_name avcodec_find_decoder avcodec_find_encoder
        avcodec_find_encoder_by_name
        avcodec_flush_buffers avcodec_free_context avcodec_get_name avcodec_open2 avcodec_parameters_alloc
        avcodec_parameters_copy avcodec_parameters_free avcodec_parameters_from_context avcodec_parameters_to_context
        avcodec_receive_frame avcodec_receive_packet avcodec_send_frame avcodec_send_packet;
    "avformat" LIBAVFORMAT_VERSION_MAJOR:
        av_find_best_stream av_interleaved_write_frame av_read_frame av_seek_frame av_stream_get_side_data
        av_stream_new_side_data av_write_trailer avformat_alloc_context avformat_alloc_output_context2
        avformat_close_input avformat_find_stream_info avformat_free_context avformat_index_get_entry
        avformat_new_stream avformat_open_input avformat_version avformat_write_header avio_alloc_context avio_close
        avio_context_free avio_flush;
}

// It brings many more libraries, which only a step that changes pictures waits for.
late! {
    load_filters:
    "avfilter" LIBAVFILTER_VERSION_MAJOR:
        av_buffersink_get_frame av_buffersink_get_frame_rate av_buffersink_get_h av_buffersink_get_time_base
        av_buffersink_get_w av_buffersrc_add_frame av_buffersrc_close avfilter_get_by_name avfilter_graph_alloc
        avfilter_graph_alloc_filter avfilter_graph_config avfilter_graph_free avfilter_init_dict avfilter_link;
}
