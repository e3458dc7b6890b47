from pathlib import Path

__version__: str

def main(arguments: list[str], openvino_libs: Path | None) -> int: ...
