"""The sentences of pages and digests, a module for each subject."""
