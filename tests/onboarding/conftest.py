from pathlib import Path

import pandas as pd
import pytest

import pipeline
from pipeline.commands.init import init
from pipeline.commands.init.answers import InitAnswers
from pipeline.config import load
from tests.onboarding import exports


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Write the files, run init on them and then the night. Gives the config, its text and the night."""
    monkeypatch.chdir(tmp_path)

    def call(files, paths=None, **options):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pd.DataFrame):
                content = content.to_parquet() if name.endswith(".parquet") else content.to_csv(index=False)
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        init([Path(path) for path in paths or files], Path("abreport.toml"), InitAnswers(**options))
        night = pipeline.run("abreport.toml", exports.LAST_DAY, formats=["json"])
        assert [each.reason for each in night.experiments if each.verdict == "error"] == []
        text = Path("abreport.toml").read_text("utf-8")
        return load("abreport.toml"), " ".join(text.replace("\n#  ", "").split()), night

    return call
