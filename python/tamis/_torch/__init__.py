"""Models that run on PyTorch and transformers. The engine imports this package only when a recipe needs it."""

import os

# Read once, when transformers and the hub's client are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Otherwise, loading pickled weights from the hub asks a service there to convert them and open a pull request.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")
