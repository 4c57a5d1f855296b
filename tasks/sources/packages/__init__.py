"""Course packages and question banks. `reading` is the way in, and `formats` picks the module for each format."""
