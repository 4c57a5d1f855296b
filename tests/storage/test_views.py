"""The SQL files of the views, and the steps that they share."""

from pathlib import Path

import duckdb
import pytest

from storage import views
from storage.views import VIEWS, as_subqueries, with_steps

QUERY = """WITH
doubled AS (
    SELECT video_id, 2 AS number FROM linked_pairs
)
SELECT first.video_id, first.number + doubled.number FROM doubled AS first JOIN doubled USING (video_id)"""


def test_every_file_is_a_view_of_its_name():
    files = {file.stem: file.read_text() for file in Path(views.__file__).parent.glob("*.sql")}
    assert files.keys() == {"url_at", *(view.name for view in VIEWS)}
    for view in VIEWS:
        assert f"CREATE {'MACRO' if view.parameter else 'VIEW'} {view.name}" in files[view.name]


@pytest.mark.parametrize("complete", [with_steps, as_subqueries])
def test_a_query_gets_the_shared_steps_that_its_own_steps_read(complete):
    with duckdb.connect() as database:
        database.execute("CREATE TABLE links AS SELECT 'v' AS video_id, 's' AS skill_id, NULL::TEXT AS exercise_id")
        database.execute("CREATE TABLE exercises AS SELECT 'e' AS exercise_id, 's' AS skill_id")
        assert database.execute(complete(QUERY)).fetchall() == [("v", 4)]


def test_the_catalog_has_no_with_clause_that_duckdb_1_4_1_cannot_load():
    """It loads one only at the very start of a view."""
    for view in VIEWS:
        query = as_subqueries(view.query) if view.parameter else with_steps(view.query).removeprefix("WITH")
        assert "WITH" not in query, view.name
