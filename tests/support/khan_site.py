"""Khan Academy's GraphQL and TSV export on a loopback server, in the shapes that the site is known to send."""

import csv
import io
import json

API = "/api/internal/graphql"
COURSE, VIDEO, QUESTION = (
    f"{API}/{name}" for name in ("ContentForPath", "ContentRouteLessonAndContentData", "getAssessmentItem")
)
EXPORT = "/en-export-recent.tsv"


def export(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), dialect="excel-tab")
    writer.writeheader()
    writer.writerows(
        {name: json.dumps(cell) if isinstance(cell, list) else cell for name, cell in row.items()} for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def course(*units):
    """A unit is a list of lessons, and a lesson is a list of leaves such as "v/adding"."""

    def node(url, **more):
        slug = url.rpartition("/")[2]
        return {"id": f"x{slug}", "slug": slug, "relativeUrl": url, "translatedTitle": slug.title(), **more}

    def leaf(url, name):
        kind = {"v": "Video", "e": "Exercise", "a": "Article"}[name[0]]
        return node(name, contentKind=kind, canonicalUrl=f"/math/other/{name}", urlWithinCurationNode=f"{url}/{name}")

    def unit(url, lessons):
        places = [(f"{url}/{url.rpartition('/')[2]}-{number}", names) for number, names in enumerate(lessons, 1)]
        children = [
            node(at, __typename="Lesson", curatedChildren=[leaf(at, each) for each in names]) for at, names in places
        ]
        return node(url, allOrderedChildren=[*children, {"__typename": "TopicQuiz", "id": "quiz"}])

    return node("/math/basics", unitChildren=[unit(f"/math/basics/unit{n}", each) for n, each in enumerate(units, 1)])


def route(path, is_listed=True, **data):
    listed, unlisted = (data, None) if is_listed else (None, data)
    found = {"resolvedPath": f"/{path}", "listedPathData": listed, "unlistedPathData": unlisted}
    return json.dumps({"data": {"contentRoute": found}})


def serve(server, tree, videos, questions, is_listed=True):
    """`videos` gives a slug's content. `questions` maps a skill's id to its questions' texts by id."""

    def answer_course(query):
        path = json.loads(query["variables"])["path"]
        return route(path, is_listed, course=tree if f"/{path}".startswith(tree["relativeUrl"]) else None)

    def answer_video(query):
        path = json.loads(query["variables"])["path"]
        return route(path, is_listed, content=videos(path.rpartition("/")[2]))

    def answer_question(query):
        asked = json.loads(query["variables"])["input"]
        pool = questions[asked["exerciseId"]]
        item_id = asked.get("itemId") or list(pool)[(asked["problemNumber"] - 1) % len(pool)]
        if item_id not in pool:
            return json.dumps({"data": {"assessmentItem": {"item": None, "error": {"code": "NOT_FOUND"}}}})
        item = {"id": item_id, "itemData": json.dumps({"question": {"content": pool[item_id]}})}
        return json.dumps({"data": {"assessmentItem": {"item": item, "error": None}}})

    server.files.update({COURSE: answer_course, VIDEO: answer_video, QUESTION: answer_question})
