"""The digest's HTML in a real browser, at a phone's width."""

from playwright.sync_api import sync_playwright

from tests.nights.server import parse, text
from tests.nights.shop import FLAT, LOSES, WINS


def test_the_mail_fits_a_phone_and_loads_nothing(shop, serve, program):
    shop.add("checkout", WINS, f'title = "{"Unbroken" * 20}"\nbreak_even = "1%"')
    shop.add("search", LOSES, 'title = "<img src=x> & more"')
    shop.add("banner", FLAT, views=2000)
    serve()
    shop.run(5)
    html = text(parse(shop.send(5, dry_run=True).previews[0].read_bytes()), "html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_viewport_size({"width": 320, "height": 700})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(html)
        assert page.evaluate("document.documentElement.scrollWidth") == 320 and not requests
        assert "<img src=x> & more" in page.inner_text("body")
        cells = page.locator("td[height]").all()
        assert cells and all(min(cell.bounding_box()["width"], cell.bounding_box()["height"]) >= 2 for cell in cells)
