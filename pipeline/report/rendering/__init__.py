"""Turns views into HTML, Markdown and SVG: the Jinja environment, escaping, CSS pruning and the theme."""
