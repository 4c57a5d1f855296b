"""From a source's listing to its rows, and from all sources' rows to the lake's tables."""
