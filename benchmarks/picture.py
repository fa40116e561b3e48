"""Draw the README's picture from the demo: the mail on a phone, and an experiment's page. Needs Chromium."""

import email
import email.policy
import shutil
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import pipeline
from pipeline import mail
from pipeline.commands import demo

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "report.png"
WIDTH, HEIGHT = 1540, 980
SCENE = """<!doctype html>
<style>
  body { display: flex; gap: 28px; margin: 28px 28px 0; background: #e9eaee; overflow: hidden; }
  iframe { height: 100vh; border: 1px solid #cfd2d9; border-radius: 12px; }
</style>
<iframe src="mail.html" width="375" scrolling="no"></iframe>
<iframe src="checkout.html" style="flex: 1" scrolling="no"></iframe>
"""


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        as_of = demo.write(Path(folder), date(2026, 3, 28))
        pipeline.run(Path(folder, "abreport.toml"), as_of)
        mail.send(Path(folder, "abreport.toml"), as_of, dry_run=True)
        preview = Path(folder, "reports", "mail", str(as_of), "preview-digest.eml").read_bytes()
        body = email.message_from_bytes(preview, policy=email.policy.default).get_body(["html"]).get_content()
        Path(folder, "reports", str(as_of), "mail.html").write_text(body, encoding="utf-8-sig")
        scene = Path(folder, "reports", str(as_of), "scene.html")
        scene.write_text(SCENE, encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(scene.as_uri())
        page.screenshot(path=PICTURE)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
