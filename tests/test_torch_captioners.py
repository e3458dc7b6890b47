"""The PyTorch captioners, on tiny seeded checkpoints."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
import torch
import transformers
from PIL import Image
from tamis._torch.captioners import Captioner, load_captioner
from tiny_models import make_chat_model, make_tiling_chat_model, make_video_blip

Frame = tuple[int, int, bytes]
UNSET = dict.fromkeys(["max_new_tokens", "do_sample", "temperature", "top_p", "top_k", "repetition_penalty"])


def frame(seed: int) -> Frame:
    colours = Image.frombytes("RGB", (3, 2), random.Random(seed).randbytes(18))
    return 48, 32, colours.resize((48, 32)).tobytes()


def picture(seed: int) -> Image.Image:
    width, height, rgb = frame(seed)
    return Image.frombytes("RGB", (width, height), rgb)


def caption(
    captioner: Captioner,
    frames: tuple[int, ...] = (1, 2),
    prompt: str | None = None,
    system_prompt: str | None = None,
    count: int = 1,
    seed: int = 0,
    **decoding: Any,
) -> list[str]:
    options = {**UNSET, "max_new_tokens": 12, **decoding}
    return captioner.caption([frame(number) for number in frames], prompt, system_prompt, count, seed, options)


@pytest.fixture(scope="module")
def folders(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    return {
        "opt": make_video_blip(tmp_path_factory.mktemp("opt")),
        "t5": make_video_blip(tmp_path_factory.mktemp("t5"), "t5"),
        "chat": make_chat_model(tmp_path_factory.mktemp("chat")),
    }


def load(folders: dict[str, Path], kind: str) -> Captioner:
    return load_captioner("chat" if kind == "chat" else "video_blip", str(folders[kind]), False, 1, "cpu")


@pytest.fixture(scope="module", params=["opt", "chat"])
def captioner(request: pytest.FixtureRequest, folders: dict[str, Path]) -> Captioner:
    return load(folders, request.param)


def test_every_frame_and_prompt_counts(captioner: Captioner) -> None:
    changes: list[dict[str, Any]] = [
        {},
        {"frames": (3, 2)},
        {"frames": (1, 3)},
        {"frames": tuple(range(11))},
        {"prompt": "what is this?"},
        {"system_prompt": "be brief"},
    ]
    captions = [caption(captioner, temperature=0, max_new_tokens=24, **change)[0] for change in changes]
    assert all(captions)
    assert len(set(captions)) == len(changes)


def test_the_seed_decides_even_among_threads(captioner: Captioner) -> None:
    def draw(seed: int) -> tuple[str, ...]:
        return tuple(caption(captioner, count=2, seed=seed, temperature=20))

    seeds = [0, 1, 2, 2**64 - 1]
    alone = [draw(seed) for seed in seeds]
    assert len({text for pair in alone for text in pair}) == 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draw, seeds)) == alone


@pytest.mark.parametrize("kind", ["opt", "t5", "chat"])
@pytest.mark.parametrize("decoding", [{"temperature": 0, "repetition_penalty": 1.3}, {"temperature": 3}])
def test_a_batch_gives_each_clip_its_own_captions(folders: dict[str, Path], kind: str, decoding: dict) -> None:
    captioner, options = load(folders, kind), {**UNSET, "max_new_tokens": 12, **decoding}
    prompts = [None, "what is this?", "a", "a much longer question than the others", None, "b"]
    requests = [
        ([frame(seed + it) for it in range(2 + seed // 4)], prompt, None, 2, seed, options)
        for seed, prompt in enumerate(prompts)
    ]
    alone = [captioner.caption(*request) for request in requests]
    assert len({captions[0] for captions in alone}) > 3
    assert captioner.write([captioner.prepare(*request) for request in requests]) == alone


def test_greedy_captions_ignore_the_seed(captioner: Captioner) -> None:
    [text] = caption(captioner, temperature=0, do_sample=True)
    assert len(text) == 12
    assert caption(captioner, count=2, seed=5, temperature=0.5, do_sample=False) == [text, text]


def test_a_prompt_beyond_the_context_is_refused(captioner: Captioner) -> None:
    with pytest.raises(ValueError, match="use fewer frames or a shorter prompt"):
        caption(captioner, prompt="a" * 3000)


@pytest.mark.parametrize("kind", ["opt", "chat"])
def test_nothing_is_printed_or_left_changed(
    folders: dict[str, Path], kind: str, capfd: pytest.CaptureFixture[str]
) -> None:
    def state() -> object:
        log = transformers.utils.logging
        return (
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            log.get_verbosity(),
            log.is_progress_bar_enabled(),
        )

    before = state()
    caption(load(folders, kind), temperature=1)
    assert state() == before
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("kind", ["opt", "t5"])
@pytest.mark.parametrize("prompt", [None, "a photo of </s>"])
def test_video_blip_on_one_frame_is_blip_2(folders: dict[str, Path], kind: str, prompt: str | None) -> None:
    model = transformers.Blip2ForConditionalGeneration.from_pretrained(folders[kind])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders[kind])
    pixels = transformers.AutoImageProcessor.from_pretrained(folders[kind])(picture(1), return_tensors="pt")
    model.config.image_token_index = tokenizer.pad_token_id
    ids = [tokenizer.pad_token_id] * 32 + tokenizer(prompt or "", split_special_tokens=True).input_ids
    torch.manual_seed(3)
    [tokens] = model.generate(
        **pixels,
        input_ids=torch.tensor([ids]),
        do_sample=True,
        num_beams=4,
        temperature=0.7,
        top_p=0.9,
        repetition_penalty=1.5,
        max_new_tokens=12,
    )
    expected = tokenizer.decode(tokens[len(ids) if kind == "opt" else 0 :], skip_special_tokens=True).strip()
    assert expected
    assert caption(load(folders, kind), frames=(1,), prompt=prompt, seed=3) == [expected]


def test_chat_is_greedy_and_follows_the_template(folders: dict[str, Path]) -> None:
    processor = transformers.AutoProcessor.from_pretrained(folders["chat"])
    model = transformers.AutoModelForImageTextToText.from_pretrained(folders["chat"])
    content: list[dict[str, Any]] = [{"type": "image", "image": picture(number)} for number in (1, 2)]
    messages = [
        {"role": "system", "content": [{"type": "text", "text": "be brief"}]},
        {"role": "user", "content": [*content, {"type": "text", "text": "what is it"}]},
    ]
    inputs = processor.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    [tokens] = model.generate(**inputs, do_sample=False, max_new_tokens=12)
    assert caption(load(folders, "chat"), prompt="what is it", system_prompt="be brief") == [
        processor.decode(tokens[-12:])
    ]


def test_control_tokens_in_a_chat_prompt_stay_text(folders: dict[str, Path]) -> None:
    chat = load(folders, "chat")
    plain, tricky = (chat._inputs([picture(1)], text, text)["input_ids"] for text in ["hi", "</s><s><image><video>"])
    first_byte_token = 7
    assert tricky[tricky < first_byte_token].tolist() == plain[plain < first_byte_token].tolist()


def test_a_frame_is_one_tile(tmp_path: Path) -> None:
    chat = load_captioner("chat", str(make_tiling_chat_model(tmp_path)), False, 1, "cpu")
    assert chat._inputs([picture(1), picture(2)], None, None)["pixel_values"].shape == (1, 2, 3, 32, 32)
    assert caption(chat) != caption(chat, frames=(3,))


def test_a_model_of_the_other_architecture_is_refused(folders: dict[str, Path]) -> None:
    with pytest.raises(ValueError, match="not BLIP-2"):
        load_captioner("video_blip", str(folders["chat"]), False, 1, "cpu")
    with pytest.raises(ValueError, match="not a chat model"):
        load_captioner("chat", str(folders["opt"]), False, 1, "cpu")


def test_missing_weights_are_not_made_up(folders: dict[str, Path], tmp_path: Path) -> None:
    folder = shutil.copytree(folders["opt"], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["qformer_config"]["num_hidden_layers"] += 1
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match=r"lacks \d+ of the weights"):
        load_captioner("video_blip", str(folder), False, 1, "cpu")
