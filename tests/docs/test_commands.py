"""The examples of docs/commands.md and docs/results.md run in order, on a smaller copy of the demo's shop."""

from functools import partial

import pipeline
from pipeline.commands import demo
from tests.docs.pages import follow, page


def test_the_examples_run_on_the_demo(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "simulate", partial(demo.simulate, visitors=8000))
    folder = tmp_path / "demo"
    # Where the demo finds a folder of reports, it runs one night and not four.
    demo.write(folder, "2026-03-28")
    (folder / "reports").mkdir()
    follow(page("commands"), tmp_path)
    assert (folder / "history/results.parquet").exists() and list(folder.glob("reports/mail/*/preview-digest.eml"))

    follow(page("results"), folder)
    pipeline.run(folder / "abreport.toml", "2026-03-28", only="checkout", formats="html", out=tmp_path / "own")
    digest = (tmp_path / "own/2026-03-28/index.html").read_text(encoding="utf-8")
    assert "Questions go to the data team." in digest and "#0b7285" in digest
