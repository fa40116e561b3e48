"""Adds a "not the latest night" notice to the pages of earlier nights.

A page loads nothing, so it cannot detect that it is out of date. The notice is written into it once, when a later night
has pages too, and links to the permanent address of the latest page.
"""

from collections.abc import Collection
from datetime import date
from urllib.parse import quote

from pipeline.history import outline
from pipeline.history.store import Store
from pipeline.model.page_names import ADDRESSES

_NOTICE = (
    '<main>\n<p style="margin-bottom:1.5rem;padding:.6rem 1rem;border:2px solid #b7791f;border-radius:8px">'
    'This is not the latest night. Open {own}<a href="../{folder}/index.html">the latest digest</a>.</p>'
)
_UNMARKED = b"<!--latest night-->"
"""templates/parts/links.html writes this. A page without it, such as one of an earlier release, stays as it is."""


def mark_superseded(store: Store, with_pages: list[date], just_run: Collection[date]) -> None:
    """Mark all but the last of `with_pages`, which are the nights that have HTML, oldest first."""
    is_caught_up = False
    for day in reversed(with_pages[:-1]):
        if day in just_run or not is_caught_up:
            is_caught_up |= not _mark(store, day)


def _mark(store: Store, day: date) -> bool:
    """Mark a night, and return whether it was unmarked. The digest comes last, so a killed run is resumed."""
    folder = store.folder(day)
    if _UNMARKED not in (folder / "index.html").read_bytes():
        return False
    pages = {name for name in outline.files(folder) if name.endswith(".html") and (folder / name).is_file()}
    for name in [*sorted(pages - {"index.html"}), "index.html"]:
        if _UNMARKED in (page := (folder / name).read_bytes()):
            own = f'<a href="../{ADDRESSES}/{quote(name)}">this experiment’s latest page</a>, or '
            notice = _NOTICE.format(own="" if name == "index.html" else own, folder=ADDRESSES).encode()
            store.disk.put_file(folder / name, page.replace(b"<main>", notice, 1).replace(_UNMARKED, b""))
    return True
