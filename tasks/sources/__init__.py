"""Sources: where courses come from. Each kind gives a `Listing`, and `dispatch` picks the kind.

Each kind has a folder, and what several kinds share lies beside the folders.
"""
