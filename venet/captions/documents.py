"""The text of a Word document, which is how Teams and Meet save a transcript."""

import zipfile
from pathlib import Path

from venet.errors import InputError

_MAX_UNPACKED_BYTES = 100_000_000


def document_text(path: Path) -> str:
    """A line for each paragraph, and for each row of a table."""
    from docx import Document
    from docx.table import Table

    with path.open("rb") as file:
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > _MAX_UNPACKED_BYTES:
                limit = f"{_MAX_UNPACKED_BYTES / 1e6:.0f} MB"
                raise InputError(f"it unpacks to more than the limit of {limit}. Save it as plain text")
            lines = []
            for part in Document(file).iter_inner_content():
                if isinstance(part, Table):
                    lines += ["\t".join(cell.text for cell in row.cells) for row in part.rows]
                else:
                    lines.append(part.text)
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:  # python-docx passes on whatever its parsers raise
            raise InputError(f"it is not a sound Word document ({error}). Save it again, without a password") from None
    return "\n".join(lines).replace("\xa0", " ")
