"""Build a channel on the `kolibri` package's own schema, for a real Kolibri server to import and serve.

    python scripts/make_kolibri_channel.py VIDEOS ARCHIVES OUT [SCHEMA]

It runs in an environment that has `kolibri`, and prints the channel's id. SCHEMA is 5, or an older one such as 1 or
unversioned. Videos and `.perseus` archives are dealt into lessons in turn, so the links mean nothing.
"""

import hashlib
import importlib
import json
import shutil
import sys
import uuid
import zipfile
from itertools import count
from pathlib import Path
from typing import Any

import kolibri.dist

sys.path.insert(0, str(Path(kolibri.dist.__file__).parent))  # Kolibri brings its own SQLAlchemy

NAMESPACE = uuid.uuid5(uuid.NAMESPACE_DNS, "khanacademy.org")
CHANNEL = uuid.uuid5(NAMESPACE, "KA (en/us-cc)").hex
LESSONS = 6


class Channel:
    """A channel's database and files, in the folder that Kolibri imports from."""

    def __init__(self, content: Path, schema: str) -> None:
        from sqlalchemy import create_engine

        module = importlib.import_module(f"kolibri.core.content.contentschema.versions.content_schema_{schema}")
        (content / "databases").mkdir(parents=True)
        self._content = content
        self._tables = module.Base.metadata.tables
        self._edges = count(1)
        self._database: Any = create_engine(f"sqlite:///{content}/databases/{CHANNEL}.sqlite3")
        module.Base.metadata.create_all(self._database)
        self._insert("language", id="en", lang_code="en", lang_name="English", lang_direction="ltr")
        self._insert("license", id=1, license_name="CC BY-NC-SA")
        self._insert(
            "channelmetadata",
            id=CHANNEL,
            name="Trial",
            version=1,
            min_schema_version=schema,
            root_id=CHANNEL,
            root_pk=CHANNEL,
        )

    def add(self, title: str, below: list[Any] | Path, parent_id: str | None = None, level: int = 0) -> None:
        content_id = uuid.uuid5(NAMESPACE, title).hex
        node_id = uuid.uuid5(uuid.UUID(parent_id), content_id).hex if parent_id else CHANNEL
        left = next(self._edges)
        kind = "topic"
        if isinstance(below, Path):
            kind = "exercise" if below.suffix == ".perseus" else "video"
            self._add_file(node_id, below, "exercise" if kind == "exercise" else "low_res_video")
        else:
            for child_title, below_child in below:
                self.add(child_title, below_child, node_id, level + 1)
        node = {"id": node_id, "parent_id": parent_id, "content_id": content_id, "channel_id": CHANNEL, "kind": kind}
        in_tree = {"lft": left, "rght": next(self._edges), "tree_id": 1, "level": level, "sort_order": left}
        rights = {"license_id": 1, "license_name": "CC BY-NC-SA", "license_owner": "Its publisher"}
        self._insert("contentnode", **node, **in_tree, **rights, title=title, lang_id="en", options="{}")

    def _add_file(self, node_id: str, path: Path, preset: str) -> None:
        md5 = hashlib.md5(path.read_bytes()).hexdigest()
        folder = self._content / "storage" / md5[0] / md5[1]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / f"{md5}{path.suffix}")
        stored = {"extension": path.suffix[1:], "file_size": path.stat().st_size}
        self._insert("localfile", id=md5, **stored)
        own = {"id": uuid.uuid4().hex, "contentnode_id": node_id}
        self._insert("file", **own, **stored, local_file_id=md5, checksum=md5, preset=preset, priority=1)
        if preset == "exercise":
            with zipfile.ZipFile(path) as archive:
                items = json.loads(archive.read("exercise.json"))["all_assessment_items"]
            questions = {"assessment_item_ids": json.dumps(items), "number_of_assessments": len(items)}
            self._insert("assessmentmetadata", **own, **questions, mastery_model="{}")

    def _insert(self, name: str, /, **values: Any) -> None:
        """Adds a row, with the columns that this schema has. A required one that is not given is left empty."""
        if (table := self._tables.get(f"content_{name}")) is not None:
            empty = {
                column.name: column.type.python_type()
                for column in table.columns
                if not column.nullable and column.name not in values
            }
            row = {**empty, **{name: value for name, value in values.items() if name in table.columns}}
            self._database.execute(table.insert().prefix_with("OR IGNORE"), row)


def main(videos: str, archives: str, out: str, schema: str = "5") -> None:
    files = sorted(path for path in Path(videos).iterdir() if path.suffix in (".mp4", ".webm"))
    leaves = [(path.stem, path) for path in (*files, *sorted(Path(archives).glob("*.perseus")))]
    lessons = [(f"Lesson {number + 1}", leaves[number::LESSONS]) for number in range(LESSONS)]
    courses = [("Pre-algebra", lessons), ("Review", lessons[:1])]
    Channel(Path(out) / "content", schema).add("Trial", [("Math", courses)])
    print(CHANNEL)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
