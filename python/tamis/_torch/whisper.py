"""Speech to text."""

import numpy as np
import torch
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor
from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

from . import devices
from .captioner import exclusive_torch, load_model

_RATE = 16_000
# There is no speech if it thinks so, and is also unsure of its words. The usual -1 lets words for noise through.
_NO_SPEECH = {"no_speech_threshold": 0.6, "logprob_threshold": -0.5}


class Whisper:
    """Takes up to 30 seconds of sound, as 32-bit floats at 16 kHz, and gives the words. Calls run one at a time."""

    def __init__(self, name: str, language: str | None, translate: bool, threads: int, device: str) -> None:
        if language is not None and language.lower() not in {*LANGUAGES, *TO_LANGUAGE_CODE}:
            raise ValueError(f"it knows no language `{language}`; give a code such as `en` or `zh`")
        with exclusive_torch(threads), devices.current(device):
            if (kind := AutoConfig.from_pretrained(name, trust_remote_code=False).model_type) != "whisper":
                raise ValueError(f"its model_type is `{kind}`; choose a Whisper model")
            self._processor = WhisperProcessor.from_pretrained(name)
            self._model = load_model(WhisperForConditionalGeneration, name, False, device)
        self._threads, self._device = threads, device
        self._task = {"language": language, "task": "translate" if translate else "transcribe"}
        if not getattr(self._model.generation_config, "is_multilingual", True):
            if translate or (language or "en").lower() not in ("en", "english"):
                raise ValueError("it knows only English; choose a model without `.en` in its name")
            self._task = {}

    def __call__(self, samples: bytes) -> str:
        with exclusive_torch(self._threads), devices.current(self._device), torch.inference_mode():
            sound = np.frombuffer(samples, np.float32)
            features = self._processor.feature_extractor(sound, sampling_rate=_RATE, return_tensors="pt").input_features
            features = features.to(self._device, self._model.dtype)
            # Without timestamps it hears worse, and more often repeats a word without end.
            tokens = self._model.generate(features, temperature=0.0, return_timestamps=True, **self._task, **_NO_SPEECH)
            return str(self._processor.batch_decode(tokens, skip_special_tokens=True)[0])
