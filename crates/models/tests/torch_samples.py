"""Writes small `torch.save` files to the working directory, and the values of the readable tensors to expected.json."""

import json
import zipfile
from pathlib import Path

import torch


class Call:
    def __reduce__(self):
        return print, ("unpickled",)


def repack(name, changes, compression=zipfile.ZIP_STORED):
    """Copies a good file with some records replaced, or left out where the change is None."""
    with zipfile.ZipFile("protocol2.bin") as source, zipfile.ZipFile(name, "w", compression) as copy:
        for path in source.namelist():
            data = changes.get(path.split("/", 1)[1], source.read(path))
            if data is not None:
                copy.writestr(path, data)


def main():
    base = torch.arange(24.0)
    state = torch.nn.Module().state_dict()
    state.update(
        whole=base.view(2, 3, 4),
        tied=base.view(2, 3, 4),
        tail=base[9:].view(3, 5),
        scalar=base[7],
        row=base.view(4, 6)[2:3, 1:4],
        transposed=base[3:18].view(3, 5).T,
        half=base.half()[3:],
        bfloat=base.bfloat16().view(4, 6).T,
        parameter=torch.nn.Parameter(-base),
        empty=torch.zeros(0, 3),
    )
    expected = {name: (tensor.shape, tensor.flatten().tolist()) for name, tensor in state.items()}
    Path("expected.json").write_text(json.dumps(expected))
    state.update(position_ids=torch.arange(5).expand(1, -1), stepped=base[::2], expanded=base.expand(2**33, -1))
    for protocol in (2, 5):
        torch.save(state, f"protocol{protocol}.bin", pickle_protocol=protocol)

    torch.save(state, "legacy.bin", _use_new_zipfile_serialization=False)
    torch.save(torch.nn.Linear(2, 2), "module.bin")
    torch.save({"weight": Call()}, "call.bin")
    torch.save([base], "list.bin")
    torch.save(base, "tensor.bin")
    torch.save({"model": state}, "nested.bin")
    torch.save({"weight": base._neg_view()}, "negated.bin")
    repack("compressed.bin", {}, zipfile.ZIP_DEFLATED)
    repack("big-endian.bin", {"byteorder": b"big"})
    repack("short-storage.bin", {"data/0": bytes(base.nbytes - 1)})
    repack("no-storage.bin", {"data/0": None})


if __name__ == "__main__":
    main()
