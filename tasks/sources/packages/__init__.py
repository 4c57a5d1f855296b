"""Files that hold many items, such as a question bank."""
