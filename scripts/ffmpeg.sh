# shellcheck shell=bash
# Builds the FFmpeg that a wheel bundles: shared, under the LGPL, and with only what Tamis can ask of it.

FFMPEG_DECODERS=(
    apng bmp cfhd cinepak dnxhd dvvideo ffv1 ffvhuff flashsv flv gif h263 h263p h264 hevc huffyuv jpeg2000 libdav1d
    mjpeg mjpegb mpeg1video mpeg2video mpeg4 'msmpeg4v[123]' msvideo1 png prores qtrle rawvideo 'rv[1234]0' svq1 svq3
    theora tiff tscc utvideo v210 vc1 vp3 vp6 vp6a vp6f vp8 vp9 webp 'wmv[123]'
    aac aac_latm ac3 adpcm_ima_qt adpcm_ima_wav adpcm_ms adpcm_swf alac amrnb amrwb ape cook dca eac3 flac gsm_ms
    'mp[123]float' nellymoser opus 'pcm_*' speex truehd vorbis wavpack wmapro wmav1 wmav2
)

# Prints the words in the Rust constants whose names start with $1, in the file $2.
words_of() {
    sed -n "/^const $1/{:more; /\";\$/!{N; b more}; s/^[^\"]*//; p}" "$2" | grep -oE '[a-z0-9_]+' ||
        fail "$2 has no constant $1" "tell scripts/ffmpeg.sh where that list is now"
}

# Prints the options for FFmpeg's `configure`, one a line. It leaves out the filters that are under the GPL.
ffmpeg_options() {
    printf -- '--disable-%s\n' autodetect avdevice debug doc everything network postproc programs static
    printf -- '--enable-%s\n' libdav1d libopenh264 libopus libzimg parsers pthreads shared zlib
    printf -- '--enable-decoder=%s\n' "${FFMPEG_DECODERS[@]}"
    printf -- '--enable-%s\n' encoder={aac,libopenh264,libopus} muxer={mp4,webm} bsf=extract_extradata
    # FFmpeg 5.1 cannot compile `tmedian` without it.
    echo --enable-filter=xmedian
    words_of FORMATS crates/media/src/source.rs | sed 's/^mpeg$/mpegps/; s/.*_pipe/image_&/; s/^/--enable-demuxer=/'
    words_of OF_ crates/ops/src/video/edit/ffmpeg_filter.rs | sed 's/^/--enable-filter=/'
}

# Unpacks, into $1/source, the source of the system's FFmpeg, whose headers the extension is built against.
fetch_ffmpeg() {
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/lists" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$1/lists/partial"
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' \
        "Origin: $(dpkg-vendor --query vendor)" | sort -u >"$1/sources.list"
    "${apt[@]}" update
    (cd "$1" && "${apt[@]}" source --download-only "ffmpeg=$2") ||
        fail "the source of FFmpeg $2 could not be downloaded" "run \`apt-get update\` and upgrade libavcodec-dev"
    # apt has checked the files against the signed index.
    dpkg-source --no-check --extract "$1"/*.dsc "$1/source" >/dev/null
}

# build_ffmpeg DIR: leaves the libraries in DIR/lib, and what they were made from in DIR/source and DIR/recipe.
build_ffmpeg() {
    local version options
    version=$(dpkg-query -W -f '${source:Version}' libavcodec-dev)
    options=$(ffmpeg_options)
    [[ -f $1/recipe && $(<"$1/recipe") == "$version"$'\n'"$options" ]] && return
    echo "Building FFmpeg $version" >&2
    rm -rf "$1"
    fetch_ffmpeg "$1" "$version"
    (
        set -f
        cd "$1/source"
        # shellcheck disable=SC2086
        ./configure --prefix=/ $options
        make -j "$(nproc)" install-libs DESTDIR="$1"
    ) >"$1/log" 2>&1 || fail "FFmpeg did not build" "see $1/log"
    printf '%s\n' "$version" "$options" >"$1/recipe"
}
