"""Why a file of a folder is not used, and what would make it count."""

from pathlib import PurePosixPath

from tasks.sources.folder.media_files import MEDIA_SUFFIXES, PICTURE_SUFFIXES
from tasks.sources.folder.notices import Remark
from tasks.sources.folder.other_media import WORKING_SUFFIXES
from tasks.sources.folder.table_files import TABLE_SUFFIXES, UNREAD_TABLE_SUFFIXES
from tasks.sources.folder.tables import SOURCE_TABLES, table_name
from venet.captions.reader import CAPTION_SUFFIXES

_NOT_THE_COURSES = ("thumbs.db", "desktop.ini", "icon\r", "venet.toml")
_TABLE_NAMES = ", ".join(SOURCE_TABLES)

_TABLE_BELOW = Remark(
    "these tables are not used, since they are not at the top of the folder",
    "Move each there, or give its own folder as a source",
)
_UNREAD_FORMAT = Remark(
    "these tables are not used, since their format is not read",
    f"Save each as .xlsx or .csv, named for one of: {_TABLE_NAMES}",
)
_UNNAMED_TABLE = Remark(
    "these files are not used, since their names say neither a table nor a video",
    f"Name a table for one of: {_TABLE_NAMES}. Give timed captions the name of their video",
)
_LONE_CAPTIONS = Remark(
    "these files are not used, since they are not the captions or transcript of any video",
    "Give a transcript the name of its video, as in name.en.srt or name.transcript.txt, or name it in the column "
    "captions of the table videos",
)
_LONE_PICTURE = Remark(
    "these pictures are not used",
    "Give a thumbnail the name of its video, or name it in the column thumbnail of the table videos",
)
_LONE_DETAILS = Remark("these details are not used, since no video has their name", "Put each beside its video")
_SECOND_MEDIA = Remark(
    "these recordings are not used, since the table videos names another file of the same name",
    "Rename each that is a video of its own",
)
_WORKING_FILE = Remark(
    "these files are not used, since they are unfinished downloads, backups or pieces",
    "Give a whole recording the extension of its format",
)
_OTHER = Remark(
    "these files are not used, since they are not recordings, captions, tables or course packages",
    "Put questions in exercises.csv, and a transcript in a .txt file with the name of its video",
)


def why_unused(file: PurePosixPath) -> Remark | None:
    """None for what an operating system or an open spreadsheet leaves in a folder."""
    name, suffix = file.name.lower(), file.suffix.lower()
    if name in _NOT_THE_COURSES or name.startswith("~$"):
        return None
    if name.endswith(".info.json"):
        return _LONE_DETAILS
    if suffix in TABLE_SUFFIXES:
        return _TABLE_BELOW if table_name(file) and len(file.parts) > 1 else _UNNAMED_TABLE
    for suffixes, remark in (
        (UNREAD_TABLE_SUFFIXES, _UNREAD_FORMAT),
        (CAPTION_SUFFIXES, _LONE_CAPTIONS),
        (PICTURE_SUFFIXES, _LONE_PICTURE),
        (MEDIA_SUFFIXES, _SECOND_MEDIA),
        (WORKING_SUFFIXES, _WORKING_FILE),
    ):
        if suffix in suffixes:
            return remark
    return _OTHER
