"""The readers of each file format. They give rows whose columns are not yet typed."""
