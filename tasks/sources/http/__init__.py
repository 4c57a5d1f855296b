"""What every crawled source shares: the HTTP client, and the lake's store of downloads."""
