"""Starts a run again when FFmpeg or a model has crashed it. The engine then finds the row to blame."""

import _signal as signal  # The public module imports `enum`, which is a third of the start-up.
import os
import sys

from tamis import _native

# The start of the shared file, where the engine lists the rows that are in flight.
_SLOT_BYTES = 1 << 16
_CRASHES = {getattr(signal, name): name for name in ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE", "SIGKILL")}
_STOPS = {signal.SIGINT, signal.SIGTERM}


def _wait(child: int) -> tuple[int, bool]:
    """Its exit code, and whether it was asked to stop."""
    was_stopped = False
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        received = signal.sigwaitinfo({*_STOPS, signal.SIGCHLD})
        was_stopped |= received.si_signo in _STOPS
        # The terminal, which is no process, has told the child too.
        if received.si_signo in _STOPS and received.si_pid:
            os.kill(child, received.si_signo)
    return os.waitstatus_to_exitcode(ended[1]), was_stopped


def has_rows_in_flight(shared: int) -> bool:
    return any(os.pread(shared, _SLOT_BYTES, 0))


def supervise() -> tuple[int, str | None]:
    """Returns only in a child: the shared file, and how the child before ended. This process ends as the last does."""
    shared, crash, parent = os.memfd_create("tamis"), None, os.getpid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*_STOPS, signal.SIGCHLD})
    while child := os.fork():
        code, was_stopped = _wait(child)
        if code >= 0:
            os._exit(code)
        crash = _CRASHES.get(-code)
        if was_stopped or not crash or not has_rows_in_flight(shared):
            if -code != signal.SIGKILL:
                signal.signal(-code, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            os.kill(parent, -code)
        print(f"the engine hung or crashed ({crash}); going on, to find the row that is to blame", file=sys.stderr)
    _native._end_with_parent()
    if os.getppid() != parent:
        os._exit(1)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    return shared, crash
