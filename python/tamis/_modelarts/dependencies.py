"""Chooses among an operator's bundled packages, and installs them without a network."""

import os
import platform
import subprocess
import sys
import tempfile
import venv
import zipfile
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tamis._modelarts import requirements
from tamis._modelarts.archive import is_litter
from tamis._modelarts.cache import Cache, key_of
from tamis._worker.contract import Fault

# What ModelArts has, under each name that it is installed by.
PROVIDED = frozenset(
    {"daft", "getdaft", "modelarts-data-refiner", "numpy", "pandas", "pyarrow"}
    | {f"opencv{contrib}-python{headless}" for contrib in ("", "-contrib") for headless in ("", "-headless")}
)


@dataclass(frozen=True)
class Machine:
    """Where packages are to run."""

    name: str
    # What it can load, the most specific first.
    tags: list[Tag]
    # What its markers say, where it is not this machine.
    markers: dict[str, str] = field(default_factory=dict)

    def rank(self, file: Path) -> int | None:
        """Lower is better, and `None` will not do."""
        if file.suffix != ".whl":
            return len(self.tags)
        tags = parse_wheel_filename(file.name)[3]
        return next((place for place, tag in enumerate(self.tags) if tag in tags), None)

    def misfit(self, files: Iterable[Path]) -> str:
        return f"dependency/{', '.join(it.name for it in files)} is built for another Python or CPU than {self.name}"


@dataclass(frozen=True)
class Need:
    requirement: Requirement
    # The package that has it; `None` for the operator itself.
    by: str | None = None

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    def allows(self, version: Version | str) -> bool:
        return self.requirement.specifier.contains(version, prereleases=True)

    def __str__(self) -> str:
        why = f"{self.by} needs" if self.by else "requirements.txt lists"
        return f"`{self.requirement.name}{self.requirement.specifier}`, which {why}"


@dataclass(frozen=True)
class Gap:
    """A need that no bundled file meets."""

    need: Need
    problem: str


class Bundle:
    """The folder `dependency/`."""

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.cache = cache
        self.files: dict[str, dict[Path, Version]] = defaultdict(dict)
        for file in sorted(folder.rglob("*")):
            if file.name.endswith(requirements.SUFFIXES) and not is_litter(file.name):
                try:
                    name, version = requirements.name_and_version(file.name)
                except ValueError:
                    hint = "give it back the name that it was published under"
                    raise Fault(f"dependency/{file.name} is not named as a package's file is", hint) from None
                self.files[name][file] = version
        listing = folder / "requirements.txt"
        self.listed = requirements.read(listing) if listing.is_file() else []

    def unlisted(self) -> list[str]:
        return sorted(self.files.keys() - {canonicalize_name(it.name) for it in self.listed})

    def choose(self, machine: Machine, wanted: Iterable[Requirement]) -> tuple[dict[str, Path], list[Gap]]:
        """A file for each package that is wanted, or needed in turn."""
        limits: dict[str, list[Need]] = defaultdict(list)
        first = [Need(it) for it in wanted if not it.marker or it.marker.evaluate(machine.markers)]
        while True:
            if result := self._walk(machine, deque(first), limits):
                return result

    def _walk(
        self, machine: Machine, needs: deque[Need], limits: dict[str, list[Need]]
    ) -> tuple[dict[str, Path], list[Gap]] | None:
        """Gives `None` when a need rules out an earlier choice, having added it to `limits`."""
        chosen: dict[str, Path] = {}
        gaps, followed = [], set()
        while needs:
            need = needs.popleft()
            versions, others = self.files.get(need.name, {}), limits[need.name]
            allowed = [file for file, version in versions.items() if all(it.allows(version) for it in [need, *others])]
            ranks = {file: rank for file in allowed if (rank := machine.rank(file)) is not None}
            if not ranks:
                if others or need.name in chosen:
                    rival = others[-1] if others else f"dependency/{chosen[need.name].name}"
                    raise Fault(f"{need}, clashes with {rival}", "bundle one version that suits all")
                has = f"; it has {', '.join(it.name for it in versions)}" if versions else ""
                problem = machine.misfit(allowed) if allowed else f"dependency/ has no .whl or .tar.gz for {need}{has}"
                gaps.append(Gap(need, problem))
                continue
            file = chosen.setdefault(need.name, max(ranks, key=lambda it: (versions[it], -ranks[it])))
            if file not in ranks:
                others.append(need)
                return None
            for extra in ("", *need.requirement.extras):
                if (file, extra) not in followed:
                    followed.add((file, extra))
                    needs.extend(self._needs_of(file, machine, extra))
        return chosen, gaps

    def _needs_of(self, file: Path, machine: Machine, extra: str) -> list[Need]:
        if machine.markers and file.suffix != ".whl":
            # Only that machine can build it and so tell.
            return []
        try:
            with zipfile.ZipFile(self.wheel(file)) as wheel:
                (info,) = (it for it in zipfile.Path(wheel).iterdir() if it.name.endswith(".dist-info"))
                package = metadata.PathDistribution(info)
                needed = [Requirement(text) for text in package.requires or []]
                (python,) = map(SpecifierSet, package.metadata.get_all("Requires-Python") or [""])
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, FileNotFoundError) as error:
            raise Fault(f"dependency/{file.name} is damaged ({error})", "download it again") from None
        if not python.contains(machine.markers.get("python_full_version", platform.python_version()), True):
            raise Fault(f"dependency/{file.name} needs Python {python}, not {machine.name}", "bundle another version")
        markers = {**machine.markers, "extra": extra}
        return [Need(it, file.name) for it in needed if not it.marker or it.marker.evaluate(markers)]

    def wheel(self, file: Path) -> Path:
        if file.suffix == ".whl":
            return file
        # Build tools that are bundled can be imported from their wheels as they are.
        tools = [it for files in self.files.values() for it in files if it.name.endswith("-none-any.whl")]
        return next(self.cache.folder("wheels", self._key([file]), partial(_build, file, tools)).glob("*.whl"))

    def _key(self, files: Iterable[Path]) -> str:
        return key_of(str(next(iter(sys_tags()))), sorted(map(self.cache.digest, files)))

    def install(self, warn: Callable[[str], None]) -> Path | None:
        """The folder that holds the packages for this machine, if there are any."""
        python = ".".join(platform.python_version_tuple()[:2])
        here = Machine(f"this machine's (Python {python}, {platform.machine()})", list(sys_tags()))
        # Without a list, every package is meant. Beside one, a file for another machine may be a leftover.
        unlisted = [
            name
            for name in self.unlisted()
            if not self.listed or any(here.rank(file) is not None for file in self.files[name])
        ]
        chosen, gaps = self.choose(here, [*self.listed, *map(Requirement, unlisted)])

        problems = []
        for gap in gaps:
            version = _installed(gap.need.name)
            fits = version is not None and gap.need.allows(version)
            if not (fits or gap.need.name in PROVIDED):
                problems.append(gap.problem)
            elif gap.need.name in self.files or not (gap.need.by or gap.need.name in PROVIDED):
                warn(gap.problem + (f"; the installed {gap.need.name} {version} is used" if version else ""))
            elif version and not fits:
                warn(f"{gap.need}, is not bundled; the installed {version} is used")
        reported = {gap.need.name for gap in gaps}
        for name, files in self.files.items():
            if name not in reported and (misfits := [it for it in files if here.rank(it) is None]):
                warn(f"{here.misfit(misfits)}, and is not used")
        if problems:
            hint = "`pip download --dest dependency -r dependency/requirements.txt` adds the files for this machine"
            raise Fault("\n".join(dict.fromkeys(problems)), hint)
        if not chosen:
            return None
        wheels = [self.wheel(file) for file in chosen.values()]
        return self.cache.folder("environments", key_of(sys.executable, self._key(wheels)), partial(_install, wheels))


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _install(wheels: list[Path], folder: Path) -> None:
    _pip("dependency/ cannot be installed", ["install", *wheels, "--target", folder], folder)


def _build(source: Path, tools: list[Path], folder: Path) -> None:
    # In an environment of its own, since setuptools would load the plug-ins of whatever else is installed.
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        venv.create(scratch / "venv", symlinks=True)
        (lent := scratch / "lent").mkdir()
        for package in map(metadata.distribution, filter(_installed, ("setuptools", "numpy"))):
            for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
                (lent / top).symlink_to(os.path.abspath(str(package.locate_file(top))))
        arguments: list[str | Path] = ["--python", scratch / "venv", "wheel", source, "--wheel-dir", folder]
        path = os.pathsep.join(map(str, [*tools, lent]))
        _pip(f"dependency/{source.name} cannot be built", arguments, folder, PYTHONPATH=path)


def _pip(failure: str, arguments: list[str | Path], folder: Path, **variables: str) -> None:
    # The user's settings could name an index or another target.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | variables
    environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--quiet"]
    command = [sys.executable, "-m", "pip", *arguments, *options]
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = "\n".join(done.stderr.decode(errors="replace").strip().splitlines()[-25:])
        raise Fault(f"{failure}:\n{said}", "bundle a wheel of the package that suits this machine")
