"""The `tamis` command."""

import _signal as signal  # The public module imports `enum`, which is a third of the start-up.
import os
import sys

from tamis import _native, _openvino, _supervisor

_INTERRUPTED = 130
# The module of each command that is written in Python.
IN_PYTHON = {
    "completion": "tamis._commands.completion",
    "examples": "tamis._commands.examples",
    "pack": "tamis._modelarts.pack",
    "schema": "tamis._commands.schema",
    "view": "tamis._view.command",
}


def main() -> None:
    # A scheduler's request to stop is honoured like Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    command = "".join(sys.argv[1:2])
    if command in IN_PYTHON:
        from importlib import import_module

        ended = import_module(IN_PYTHON[command]).main(sys.argv[2:])
        if command == "view":
            # A thread may still be cutting a clip.
            sys.stdout.flush()
            os._exit(ended)
        sys.exit(ended)
    supervised = _supervisor.supervise() if command == "run" else None
    # The engine imports it in any case, which must not pass for a call of Python.
    import threading  # noqa: F401

    libs, modules = _openvino.libs(), set(sys.modules)
    status = _native.main(sys.argv[1:], libs, supervised)
    # After an interruption a thread may still be inside a model, where the interpreter's shutdown would crash it.
    # Where the engine has not called Python, the shutdown would only take time.
    if status == _INTERRUPTED or (supervised and sys.modules.keys() == modules):
        sys.stdout.flush()
        os._exit(status)
    # The shutdown closes the files that users' functions left open.
    sys.exit(status)


if __name__ == "__main__":
    main()
