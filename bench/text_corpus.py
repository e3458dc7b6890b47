"""Make a corpus of real English and Chinese text from Debian's documentation packages: text_corpus.py FOLDER

It writes `en.jsonl` and `zh.jsonl`. Each package has its own authors and licence; see its `copyright` file.
"""

import gzip
import html
import json
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

PACKAGES = """
debian-reference-zh-cn debian-reference-zh-tw dict-gcide dict-wn fortunes-zh gimp-help-zh-cn kicad-doc-zh
libreoffice-help-en-us libreoffice-help-zh-cn libreoffice-help-zh-tw lilypond-doc-html-zh linux-doc-6.1
linuxcnc-doc-zh-cn manpages-zh perl-doc postgresql-doc-15 python-django-doc python3.11-doc
""".split()  # noqa: SIM905
TEXT_FILE = re.compile(r"(\.(html|rst|txt|pod|dict)|/man\d/[^/]+|/fortunes/(chinese|tang300|song100))(\.[gd]z)?$")
UNSEEN = re.compile(r"<(script|style|head|nav)\b.*?</\1>", re.DOTALL)
BLOCK_END = re.compile(r"</(p|h\d|pre|li|tr|div)>")
CHINESE = re.compile("[\u4e00-\u9fff]+")
ROW_CHARACTERS = 3000


def documents(package: Path) -> Iterator[tuple[str, str]]:
    with (
        subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as unpack,
        tarfile.open(fileobj=unpack.stdout, mode="r|") as files,
    ):
        for member in files:
            if member.isfile() and TEXT_FILE.search(member.name) and (file := files.extractfile(member)):
                data = gzip.decompress(file.read()) if member.name.endswith("z") else file.read()
                text = data.decode(errors="replace")
                yield member.name, shown(text) if ".html" in member.name else text


def shown(page: str) -> str:
    text = re.sub(r"<[^>]*>", "", BLOCK_END.sub("\n\n", UNSEEN.sub("", page)))
    return html.unescape(re.sub(r"\n\s*\n", "\n\n", text))


def passages(text: str) -> Iterator[str]:
    """Cuts at the first line end after `ROW_CHARACTERS`."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + ROW_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def build(folder: Path) -> None:
    packages = folder / "debs"
    if not any(packages.glob("*.deb")):
        packages.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=packages, check=True)
    with (folder / "en.part").open("w") as english, (folder / "zh.part").open("w") as chinese:
        for package in sorted(it for it in packages.glob("*.deb") if it.name.split("_")[0] in PACKAGES):
            for name, text in documents(package):
                for passage in passages(text):
                    is_chinese = sum(map(len, CHINESE.findall(passage))) * 20 > len(passage)
                    row = json.dumps({"text": passage, "source": name.removeprefix("./usr/share/")}, ensure_ascii=False)
                    print(row, file=chinese if is_chinese else english)
    for language in ("en", "zh"):
        (folder / f"{language}.part").rename(folder / f"{language}.jsonl")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
