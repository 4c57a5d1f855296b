"""Telling which format a package has, and handing it to that format's reader.

A new kind of export needs an entry in `_EXPORTS`, and a new kind of question bank a test in `bank_reader`.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote

from tasks.sources.packages.aiken import is_aiken, read_aiken
from tasks.sources.packages.archive import Archive, tidy
from tasks.sources.packages.cartridge import MANIFEST, QTI_ROOTS, read_cartridge, read_qti_file
from tasks.sources.packages.gift import is_gift, read_gift
from tasks.sources.packages.h5p import read_h5p
from tasks.sources.packages.markup import root_tag
from tasks.sources.packages.moodle_backup import read_moodle_backup
from tasks.sources.packages.moodle_xml import read_moodle_xml
from tasks.sources.packages.olx import read_olx
from tasks.sources.packages.olx_library import LIBRARY_INDEX, read_library
from tasks.sources.packages.package import Package

EXPORT_SUFFIXES = (".imscc", ".mbz", ".h5p")
ARCHIVE_SUFFIXES = (*EXPORT_SUFFIXES, ".zip", ".tar.gz", ".tgz", ".tar")
_XML_SUFFIXES = (".xml", ".qti")
_OLX_ROOT = re.compile(r"<(?:course|library)\b[^<>]*\b(?:url_name|org)=|<chapter\b")
_REFERENCE = re.compile(r"""\shref=(?:"([^"]*)"|'([^']*)')""")

BankReader = Callable[[Archive, str, Package], None]
ReadText = Callable[[str], str]
"""Gives a file's text, or the start of it, by its name."""


class _Export(NamedTuple):
    """A format of many files, which has an index file at its top."""

    read: Callable[[Archive, Package], None]
    own_files: re.Pattern[str]
    """The paths that only the export itself would have."""
    is_own_document: Callable[[str, str], bool]
    """Whether any other XML file is the export's, by its path and its outermost tag."""


_OLX = _Export(
    read_olx,
    re.compile(r"(?:about|assets|drafts|html|info|policies|static|tabs|custom_tags)/.*"),
    lambda name, tag: name.startswith(f"{tag}/"),  # each block lies in the folder of its type
)
_EXPORTS = {
    "course.xml": _OLX,
    "library.xml": _OLX,
    LIBRARY_INDEX: _Export(read_library, re.compile(r"(?:entities|collections)/.*"), lambda name, tag: False),
    MANIFEST: _Export(
        read_cartridge,
        re.compile(r"(?:non_cc_assessments|course_settings|web_resources|wiki_content)/.*|.*\.(?:xsd|dat)"),
        lambda name, tag: tag in QTI_ROOTS or name.endswith("assessment_meta.xml"),  # whose root is Moodle's too
    ),
    "moodle_backup.xml": _Export(
        read_moodle_backup,
        re.compile(r"(?:activities|sections|course|files)/.*|moodle_backup\.log"),
        lambda name, tag: "/" not in name and tag not in ("quiz", *QTI_ROOTS),
    ),
    "h5p.json": _Export(
        read_h5p,
        re.compile(r"content/.*|content\.json|[\w.-]+-\d+\.\d+/.*"),
        lambda name, tag: False,
    ),
}
"""By the name of the index file."""


def find_packages(names: Collection[str], head: ReadText, text: ReadText) -> tuple[list[str], set[str]]:
    """The packages among these files, each export by its index file, and all the files that belong to them."""
    exports: list[str] = []
    taken: set[str] = set()
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        if name not in taken and is_index(name, head):
            exports.append(name)
            taken |= {name, *_files_of(name, names, head, text)}
    single_files = [name for name in names if name not in taken and (is_archive(name) or bank_reader(name, head))]
    return [*exports, *single_files], taken.union(single_files)


def read_packages(archive: Archive, name: str, shown_name: str) -> list[Package]:
    """An archive may hold several packages, or none."""
    package = Package(shown_name)
    folder, own_name = posixpath.split(name)
    with package.reading(""):
        if is_archive(name):
            with archive.unpacked(name) as inner:
                return _read_archive(inner, shown_name)
        if is_index(name, archive.head):
            _EXPORTS[own_name].read(archive.under(folder), package)
        elif read_bank := bank_reader(name, archive.head):
            read_bank(archive, name, package)
    return [package]


def is_archive(name: str) -> bool:
    """A browser saves a second download as `course.tar (1).gz`."""
    return re.sub(r" ?\(\d+\)(?=\.gz$)", "", name.lower()).endswith(ARCHIVE_SUFFIXES)


def is_index(name: str, head: ReadText) -> bool:
    """Whether the file is the index of an export. Other files may have the names that Open edX uses."""
    export = _EXPORTS.get(posixpath.basename(name))
    if export is _OLX:
        return bool(_OLX_ROOT.search(head(name))) and root_tag(head(name)) in ("course", "library")
    if posixpath.basename(name) == LIBRARY_INDEX:
        return "[learning_package]" in head(name)
    return export is not None


def bank_reader(name: str, head: ReadText) -> BankReader | None:
    """The reader of a file that is a question bank by itself. None for any other file."""
    suffix = posixpath.splitext(name.lower())[1]
    if name.lower().endswith((".gift", ".gift.txt")):
        return read_gift
    if suffix == ".aiken":
        return read_aiken
    if suffix == ".txt":
        start = head(name)
        return read_gift if is_gift(start) else read_aiken if is_aiken(start) else None
    tag = root_tag(head(name)) if suffix in _XML_SUFFIXES else ""
    if tag == "quiz":
        return read_moodle_xml
    return read_qti_file if tag in QTI_ROOTS else None


def _files_of(index: str, names: Collection[str], head: ReadText, text: ReadText) -> Iterator[str]:
    """The files of an unpacked export. People put their own tables and recordings beside it, and those are not."""
    folder, index_name = posixpath.split(index)
    export = _EXPORTS[index_name]
    references = _REFERENCE.findall(text(index)) if index_name == MANIFEST else []
    listed = {tidy(spelled(unescape("".join(each)))) for each in references for spelled in (str, unquote)}
    prefix = f"{folder}/" if folder else ""
    for name in (name for name in names if name.startswith(prefix)):
        inner = name.removeprefix(prefix)
        is_known = tidy(inner) in listed or export.own_files.fullmatch(inner)
        if is_known or (name.endswith(_XML_SUFFIXES) and export.is_own_document(inner, root_tag(head(name)))):
            yield name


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
