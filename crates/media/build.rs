fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(ffmpeg_7)");
    if std::env::var("DEP_FFMPEG_FFMPEG_7_0").is_ok_and(|found| found == "true") {
        println!("cargo::rustc-cfg=ffmpeg_7");
    }
}
