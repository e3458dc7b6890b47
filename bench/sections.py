"""The benchmark's sections. Each measures its contenders one after the other and returns a table."""

from collections.abc import Callable
from pathlib import Path

import footage
from contenders import HERE, Contenders, run_pinned
from measure import BenchError, Usage, measure
from report import Cell, Table, compared

FLOW_SIZES = [(640, 360), (1280, 720)]
FLOW_PAIRS = 20
GROWTH = 10


def _whole_process(usage: Usage) -> dict[str, Cell]:
    return {"Process CPU s": usage.cpu_s, "Process wall s": usage.wall_s, "Peak RSS MB": usage.peak_mb}


def _peaks(tamis: Usage, peer: Usage) -> dict[str, Cell]:
    return {"Tamis MB": round(tamis.peak_mb), "Peer MB": round(peer.peak_mb)}


def _largest(folder: Path) -> Path:
    return max(footage.find_videos(folder), key=lambda video: video.stat().st_size)


def pipeline(contenders: Contenders, folder: Path) -> Table:
    videos = footage.find_videos(folder)
    tamis = contenders.run_tamis("scene.yaml", folder, contenders.model_overrides())
    if (read := tamis.operators["video_split_by_scene_mapper"]["rows_in"]) != len(videos):
        raise BenchError(f"Tamis read {read} files and the peers would read {len(videos)}; use a folder of videos only")
    arguments = [HERE / "scene.yaml", contenders.models, contenders.new_folder(), *videos]
    peers = {"Data-Juicer": contenders.run_peer("juicer_pipeline.py", *arguments)}
    peers |= {name: contenders.run_other_peer(name, videos) for name in contenders.other_peers}

    rows = [
        compared("Split, filter and score", tamis.usage.cpu_s, name, usage.result()["cpu_s"])
        | {"Clips kept": f"{len(tamis.rows)} and {usage.result()['kept']}", **_peaks(tamis.usage, usage)}
        for name, usage in peers.items()
    ]
    method = (
        "`bench/scene.yaml`, by CPU time. Tamis is timed as a whole process. A peer times itself: Data-Juicer leaves "
        "out imports and model loading, and writes clips with x264 veryfast CRF 22."
    )
    return Table("The pipeline on one core", method, rows)


def cores(contenders: Contenders, folder: Path) -> Table:
    parts = footage.make_alike(footage.find_videos(folder), 854, 480, contenders.new_folder())
    rows: list[dict[str, Cell]] = []
    for name, dataset in {"The folder": folder, "One long video": footage.join(parts, contenders.new_folder())}.items():
        runs = {n: contenders.run_tamis("scene.yaml", dataset, contenders.model_overrides(), n) for n in (1, 2)}
        for count, run in runs.items():
            speed = runs[1].usage.wall_s / run.usage.wall_s
            figures = {"Cores": count, "Speed-up": speed, "Clips kept": len(run.rows)}
            rows.append({"Input": name, **figures, **_whole_process(run.usage)})
    method = "`bench/scene.yaml`, by wall time. The long video is the folder's videos joined, silent, at 854x480."
    return Table("Two cores against one", method, rows)


def memory(contenders: Contenders, folder: Path) -> Table:
    small = contenders.new_folder()
    parts = footage.make_alike(footage.find_videos(folder), 320, 180, small)
    growths = [
        {
            "One video": footage.join(parts, contenders.new_folder()),
            f"{GROWTH} times as long": footage.join(parts * GROWTH, contenders.new_folder()),
        },
        {"The folder": small, f"{GROWTH} times as many files": footage.repeat(parts, GROWTH, contenders.new_folder())},
    ]
    rows: list[dict[str, Cell]] = []
    for datasets in growths:
        runs = [contenders.run_tamis("model-free.yaml", dataset) for dataset in datasets.values()]
        for name, run in zip(datasets, runs, strict=True):
            figures = {"Memory growth": run.usage.peak_mb / runs[0].usage.peak_mb, "Clips kept": len(run.rows)}
            rows.append({"Input": name, **figures, **_whole_process(run.usage)})
    return Table("Memory as the input grows", "`bench/model-free.yaml` on one core, on silent 320x180 copies.", rows)


def flow(contenders: Contenders, folder: Path) -> Table:
    example = [
        "--release",
        "--manifest-path",
        str(HERE.parent / "Cargo.toml"),
        "-p",
        "tamis-kernels",
        "--example",
        "flow",
    ]
    measure(["cargo", "build", *example])
    frames = contenders.new_folder() / "frames.grey"
    rows: list[dict[str, Cell]] = []
    for width, height in FLOW_SIZES:
        footage.write_grey_frames(_largest(folder), width, height, FLOW_PAIRS + 1, frames)
        ours = run_pinned(["cargo", "run", *example, "--", width, height, frames]).result()
        theirs = contenders.run_peer("opencv_flow.py", width, height, frames).result()
        means: dict[str, Cell] = {"Mean flow, pixels": f"{ours['mean']:.3f} and {theirs['mean']:.3f}"}
        rows.append(compared(f"Optical flow, {width}x{height}", ours["seconds"], "OpenCV", theirs["seconds"]) | means)
    method = f"Farneback with the motion filter's settings on {FLOW_PAIRS} pairs from the largest file, by wall time."
    return Table("Optical flow on one core", method, rows)


def caption(contenders: Contenders, folder: Path) -> Table:
    dataset = contenders.new_folder()
    clips = {first_second: dataset / f"{first_second}.mp4" for first_second in (1, 4)}
    for first_second, clip in clips.items():
        footage.write_three_stills(_largest(folder), first_second, clip)
    # The peers go first, so that the model is in the hub's cache before Tamis is timed.
    peers = {
        dtype: contenders.run_peer("transformers_caption.py", HERE / "caption.yaml", dtype, *clips.values())
        for dtype in ("bfloat16", "float32")
    }
    tamis = contenders.run_tamis("caption.yaml", dataset)
    tamis_seconds = tamis.operators["video_captioning_from_vlm_mapper"]["seconds"]
    captions = [row["caption"] for row in tamis.rows if row.get("caption")]
    if len(captions) != len(clips):
        raise BenchError(f"Tamis wrote {len(captions)} captions for {len(clips)} clips")

    rows = [
        compared(
            "A caption", tamis_seconds / len(clips), f"transformers, {dtype}", usage.result()["seconds"] / len(clips)
        )
        | _peaks(tamis.usage, usage)
        | {"Tamis's first": captions[0], "The peer's first": usage.result()["captions"][0]}
        for dtype, usage in peers.items()
    ]
    method = (
        f"`bench/caption.yaml` on {len(clips)} clips, one tile per frame. Tamis's time is the operator's in the run's "
        "summary; that of transformers is preprocessing and `generate`, by wall time."
    )
    return Table("Captions on one core", method, rows)


SECTIONS: dict[str, Callable[[Contenders, Path], Table]] = {
    section.__name__: section for section in (pipeline, cores, memory, flow, caption)
}
