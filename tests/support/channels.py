"""Kolibri channels of our own making, with ids made as Khan Academy's are."""

import hashlib
import io
import json
import sqlite3
import uuid
import zipfile
from contextlib import closing

from tasks.sources.khan.listing import channel_id
from tasks.sources.kolibri.database import content_id

CHANNEL = channel_id("en")
DATABASE = f"/content/databases/{CHANNEL}.sqlite3"
EXTENSIONS = {"video_subtitle": "vtt", "exercise": "perseus", "qti": "zip", "video_thumbnail": "png"}
SCHEMA = """
CREATE TABLE content_channelmetadata (id, name, root_id);
CREATE TABLE content_contentnode (
    id, parent_id, content_id, kind, title, lft, lang_id, license_name, license_description, license_owner, duration
);
CREATE TABLE content_file (contentnode_id, local_file_id, preset, lang_id);
CREATE TABLE content_localfile (id PRIMARY KEY, extension, file_size);
"""


def vtt(text):
    return f"WEBVTT\n\n00:00.000 --> 00:02.000\n{text}\n".encode()


def archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        for name, member in members.items():
            file.writestr(zipfile.ZipInfo(name), member if isinstance(member, str) else json.dumps(member))
    return content.getvalue()


def perseus(questions):
    items = {f"{item_id}.json": {"question": {"content": text}} for item_id, text in questions.items()}
    return archive({"exercise.json": {"all_assessment_items": list(questions)}, **items})


def topic(slug, title, *children):
    return {"kind": "topic", "name": slug, "title": title, "children": children}


def video(youtube_id, title, low=None, high=None, **subtitles):
    files = [("low_res_video", None, low), ("high_res_video", None, high)]
    files += [("video_subtitle", language.replace("_", "-"), content) for language, content in subtitles.items()]
    return {"kind": "video", "name": youtube_id, "title": title, "files": [file for file in files if file[2]]}


def exercise(slug, title, content):
    return {"kind": "exercise", "name": slug, "title": title, "files": [("exercise", None, content)]}


def stored(content, extension):
    md5 = hashlib.md5(content).hexdigest()
    return f"/content/storage/{md5[0]}/{md5[1]}/{md5}.{extension}"


def channel_files(*children, change=""):
    """Every file of the channel by its path on a server. `change` is SQL to run on the database."""
    files = {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA)
        database.execute("INSERT INTO content_channelmetadata VALUES (?, 'Our channel', ?)", [CHANNEL, CHANNEL])
        _add(database, files, topic("root", "Root", *children), None, 0)
        database.commit()
        database.executescript(change)
        return {**files, DATABASE: database.serialize()}


def _add(database, files, node, parent_id, position):
    content = content_id(node["name"])
    node_id = uuid.uuid5(uuid.UUID(parent_id), content).hex if parent_id else CHANNEL
    licence = ("Special Permissions", "Not for sale") if node["kind"] == "exercise" else ("CC BY-NC-SA", "Boilerplate")
    row = [node_id, parent_id, content, node["kind"], node["title"], position, "en", *licence, "Our school", 60]
    database.execute(f"INSERT INTO content_contentnode VALUES ({', '.join('?' * len(row))})", row)
    for preset, language, data in node.get("files", ()):
        extension, md5 = EXTENSIONS.get(preset, "mp4"), hashlib.md5(data).hexdigest()
        files[stored(data, extension)] = data
        database.execute("INSERT INTO content_file VALUES (?, ?, ?, ?)", [node_id, md5, preset, language])
        database.execute("INSERT OR IGNORE INTO content_localfile VALUES (?, ?, ?)", [md5, extension, len(data)])
    for position, child in enumerate(node.get("children", ())):
        _add(database, files, child, node_id, position)
