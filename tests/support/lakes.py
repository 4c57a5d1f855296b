"""Quicker lakes, for tests that refresh many times."""

import shutil


class FirstNight:
    """A course and its lake, which are made once. A lake knows its source by its path, so the course stays there."""

    def __init__(self, folder, make_course, refresh):
        self.course = make_course(folder / "course")
        self._course_as_made = shutil.copytree(self.course, folder / "as-made")
        self._lake = folder / "lake"
        refresh(self._lake, self.course)

    def copy_to(self, lake):
        """Returns the course, as it was on that night."""
        shutil.copytree(self._lake, lake)
        shutil.rmtree(self.course, ignore_errors=True)
        return shutil.copytree(self._course_as_made, self.course)
