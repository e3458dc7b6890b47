//! SIMD kernels on plain buffers: no I/O, no FFmpeg and no model files.

mod bilinear;
pub mod cpu;
pub mod encoder;
pub mod flow;
pub mod quality;
pub mod scene;
mod simd;
