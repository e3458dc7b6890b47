"""`tamis pack`."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tamis._modelarts import archive
from tamis._modelarts.cache import Cache
from tamis._modelarts.pack import rules, sample, starter, tar
from tamis._worker.contract import Fault

_DONE, _BROKE, _MISTAKE, _INTERRUPTED = 0, 1, 2, 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tamis pack",
        description="Check a custom operator, try it on a sample, and write the tar that ModelArts accepts.",
        epilog="Exit status: 0 written; 1 the trial or the writing failed; 2 a mistake in the operator or command.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="the folder that holds process.py")
    parser.add_argument("--new", action="store_true", help="start an operator in DIR, and pack nothing")
    parser.add_argument("-o", "--output", metavar="TAR", type=Path, help="where to write; by default DIR.tar")
    sample_help = (
        f"a table, a video or a folder, whose first {sample.MOST_ROWS} rows are tried; by default built-in rows"
    )
    parser.add_argument("--sample", metavar="FILE", type=Path, help=sample_help)
    parser.add_argument("--op_args", metavar="MAP", help="its parameters for the trial, such as '{min_length: 20}'")
    parser.add_argument("--no_run", action="store_true", help="check only its files, if it cannot run on this machine")
    return parser


def _say(message: str) -> None:
    # File names may hold escape codes, which a terminal would obey.
    print("".join(it if it.isprintable() or it == "\n" else repr(it)[1:-1] for it in message), file=sys.stderr)


def _warn(message: str) -> None:
    _say(f"warning: {message}")


def main(arguments: list[str]) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.new and (given.output or given.sample or given.op_args or given.no_run):
        parser.error("--new takes only DIR")
    if given.no_run and (given.sample or given.op_args):
        parser.error("with --no_run there is no trial for --sample or --op_args")
    try:
        if given.new:
            starter.write(given.folder)
            _say(f"started {given.folder / archive.ENTRY}; edit it, then run `tamis pack {given.folder}`")
            return _DONE
        return _pack(given)
    except Fault as fault:
        _say(f"error: {given.folder}: {fault.message}" + (f"\nhint: {fault.hint}" if fault.hint else ""))
        return _MISTAKE
    except OSError as error:
        _say(f"error: {error}")
        return _BROKE
    except KeyboardInterrupt:
        _say("error: interrupted")
        return _INTERRUPTED


def _pack(given: argparse.Namespace) -> int:
    if given.folder.is_file():
        raise Fault("this is a file", f"name the folder that holds {archive.ENTRY}")
    folder = archive.root_of(given.folder)
    name = Path(os.path.abspath(given.folder))
    output: Path = given.output or name.with_name(f"{name.name}.tar")
    if output.is_dir():
        output /= f"{name.name}.tar"
    if output.suffix.lower() != ".tar":
        raise Fault(f"ModelArts takes only a .tar, not {output.name}", "give --output a name that ends in .tar")

    files, left_out = tar.listing(folder, output)
    if left_out:
        _say(f"leaving out {', '.join(left_out[:20])}{', …' if left_out[20:] else ''}")
    rules.check_files(files, _warn)
    output.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that the tar appears in one step, and large weights do not fill a small /tmp.
    with tempfile.TemporaryDirectory(prefix=".tamis-pack-", dir=output.parent.resolve()) as temporary:
        scratch = Path(temporary)
        cache, packed = Cache(scratch / sample.CACHE), scratch / f"{name.name}.tar"
        rules.check_packages(folder, cache, _warn)
        tar.write(files, packed)
        rules.check_size(packed.stat().st_size)
        if given.no_run:
            _warn("the operator was not run, so its classes were not checked")
        else:
            # The tar is what is tried, so that a file that was left out is missed here and not in the cloud.
            contents = rules.check_classes(packed, cache)
            if status := sample.trial(packed, contents, given.sample, given.op_args, _say):
                _say(f"{output} was not written")
                return status
        packed.replace(output)
    _say(f"wrote {output}: {len(files)} file{'s' * (len(files) > 1)}, {output.stat().st_size / 1e6:,.2f} MB")
    return _DONE
