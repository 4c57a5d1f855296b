"""Telling which format a package has, and handing it to that format's reader."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from html import unescape
from urllib.parse import unquote

from tasks.sources.packages import gift as _gift
from tasks.sources.packages.archive import Archive, tidy
from tasks.sources.packages.cartridge import MANIFEST, QTI_ROOTS, read_cartridge, read_qti_file
from tasks.sources.packages.h5p import read_h5p
from tasks.sources.packages.moodle_backup import read_moodle_backup
from tasks.sources.packages.moodle_xml import read_moodle_xml
from tasks.sources.packages.olx import read_olx
from tasks.sources.packages.outline import Package
from tasks.sources.packages.xml import root_tag

EXPORT_SUFFIXES = (".imscc", ".mbz", ".h5p")
ARCHIVE_SUFFIXES = (*EXPORT_SUFFIXES, ".zip", ".tar.gz", ".tgz", ".tar")
_EXPORT_READERS: dict[str, Callable[[Archive, Package], None]] = {
    "course.xml": read_olx,
    "library.xml": read_olx,
    MANIFEST: read_cartridge,
    "moodle_backup.xml": read_moodle_backup,
    "h5p.json": read_h5p,
}
"""By the index file that such an export has at its top."""
_OLX_ROOT = re.compile(r"<(?:course|library)\b[^<>]*\b(?:url_name|org)=|<chapter\b")
_OLX_PARTS = r"(?:about|assets|drafts|html|info|policies|static|tabs|custom_tags)/.*"
_OWN_FILES = {
    "course.xml": re.compile(_OLX_PARTS),
    "library.xml": re.compile(_OLX_PARTS),
    MANIFEST: re.compile(r"(?:non_cc_assessments|course_settings|web_resources|wiki_content)/.*|.*\.(?:xsd|dat)"),
    "moodle_backup.xml": re.compile(r"(?:activities|sections|course|files)/.*|moodle_backup\.log"),
    "h5p.json": re.compile(r"content/.*|content\.json|[\w.-]+-\d+\.\d+/.*"),
}
_REFERENCE = re.compile(r"""\shref=(?:"([^"]*)"|'([^']*)')""")

BankReader = Callable[[Archive, str, Package], None]
ReadText = Callable[[str], str]


def is_archive(name: str) -> bool:
    """A browser saves a second download as `course.tar (1).gz`."""
    return re.sub(r" ?\(\d+\)(?=\.gz$)", "", name.lower()).endswith(ARCHIVE_SUFFIXES)


def is_index(name: str, head: ReadText) -> bool:
    own_name = posixpath.basename(name)
    if own_name in ("course.xml", "library.xml"):
        return bool(_OLX_ROOT.search(head(name))) and root_tag(head(name)) in ("course", "library")
    return own_name in _EXPORT_READERS


def bank_reader(name: str, head: ReadText) -> BankReader | None:
    """None unless the file is a question bank by itself."""
    suffix = posixpath.splitext(name.lower())[1]
    if suffix == ".gift" or name.lower().endswith(".gift.txt") or (suffix == ".txt" and _gift.SIGNS.search(head(name))):
        return _gift.read_gift
    tag = root_tag(head(name)) if suffix in (".xml", ".qti") else ""
    return read_moodle_xml if tag == "quiz" else read_qti_file if tag in QTI_ROOTS else None


def find_packages(names: Collection[str], head: ReadText, text: ReadText) -> tuple[list[str], set[str]]:
    """The packages among these files, each export by its index file, and all the files that belong to them."""
    packages: list[str] = []
    taken: set[str] = set()
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        if posixpath.basename(name) in _EXPORT_READERS and name not in taken and is_index(name, head):
            packages.append(name)
            taken |= {name, *_files_of(name, names, head, text)}
    single_files = [name for name in names if name not in taken and (is_archive(name) or bank_reader(name, head))]
    return [*packages, *single_files], taken.union(single_files)


def _files_of(index: str, names: Collection[str], head: ReadText, text: ReadText) -> Iterator[str]:
    """People put their own tables and recordings beside an unpacked export, and those are not the export's."""
    folder, own_name = posixpath.split(index)
    references = _REFERENCE.findall(text(index)) if own_name == MANIFEST else []
    listed = {tidy(spelled(unescape("".join(each)))) for each in references for spelled in (str, unquote)}
    prefix = f"{folder}/" if folder else ""
    for name in (name for name in names if name.startswith(prefix)):
        inner = name.removeprefix(prefix)
        is_known = tidy(inner) in listed or _OWN_FILES[own_name].fullmatch(inner)
        if is_known or (name.endswith((".xml", ".qti")) and _is_own_document(own_name, inner, root_tag(head(name)))):
            yield name


def _is_own_document(index_name: str, name: str, tag: str) -> bool:
    if index_name == MANIFEST:
        return tag in QTI_ROOTS
    if index_name == "moodle_backup.xml":
        return "/" not in name and tag not in ("quiz", *QTI_ROOTS)
    return name.startswith(f"{tag}/")  # OLX keeps each block in the folder of its type


def read_packages(archive: Archive, name: str, shown_name: str) -> list[Package]:
    """An archive may hold several packages, or none."""
    package = Package(shown_name)
    folder, own_name = posixpath.split(name)
    with package.reading(""):
        if is_archive(name):
            with archive.unpacked(name) as inner:
                return _read_archive(inner, shown_name)
        if is_index(name, archive.head):
            _EXPORT_READERS[own_name](archive.under(folder), package)
        elif read_bank := bank_reader(name, archive.head):
            read_bank(archive, name, package)
    return [package]


def _read_archive(archive: Archive, shown_name: str) -> list[Package]:
    names, taken = find_packages(archive.members, archive.head, archive.text)
    packages = []
    for name in names:
        is_whole_archive = len(names) == 1 and is_index(name, archive.head)
        packages += read_packages(archive, name, shown_name if is_whole_archive else f"{shown_name}/{name}")
    if packages:
        others = [
            name for name in archive.members if name not in taken and not posixpath.basename(name).startswith(".")
        ]
        packages[0].leave_out("other files", len(others))
    return packages
