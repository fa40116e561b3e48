"""The pages as Chromium shows them."""

import re

import pytest

import pipeline
from pipeline.config import load
from pipeline.report.pages import archive_page, experiment_files, night_files

sync_api = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")

UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
PAST_THE_EDGE = """() => {
    const edge = document.documentElement.clientWidth;
    const past = [...document.querySelectorAll('main *:not(thead *)')].filter(each => {
        const box = each.getBoundingClientRect();
        return box.width && (box.left < 0 || box.right > edge);
    });
    const scrolls = document.documentElement.scrollWidth > edge;
    return past.map(each => each.outerHTML.slice(0, 100)).concat(scrolls ? 'page' : []);
}"""
COLLIDING_LABELS = """() => [...document.querySelectorAll('svg.drawing')].flatMap(drawing => {
    const texts = [...drawing.querySelectorAll('text')].map(each => [each.textContent, each.getBoundingClientRect()]);
    return texts.flatMap(([first, a], index) => texts.slice(index + 1)
        .filter(([, b]) => a.left < b.right && b.left < a.right && a.top + 4 < b.bottom && b.top + 4 < a.bottom)
        .map(([second]) => first + ' / ' + second));
})"""
COVERED_LINES = """() => [...document.querySelectorAll('figure svg.drawing')].flatMap(drawing => {
    const points = [...drawing.querySelectorAll('path.curve, line.mark, .zero, line.span')].flatMap(line =>
        Array.from({length: 201}, (_, step) =>
            line.getPointAtLength(line.getTotalLength() * step / 200).matrixTransform(line.getScreenCTM())));
    return [...drawing.querySelectorAll('text')].filter(text => {
        const box = text.getBoundingClientRect();
        return points.some(({x, y}) => x > box.left && x < box.right && y > box.top + 2 && y < box.bottom - 2);
    }).map(text => text.textContent);
})"""
COMPUTED_STYLES = """() => [...document.querySelectorAll('body, body *, svg, svg *')].map(each => {
    const style = getComputedStyle(each);
    return ['color', 'background-color', 'fill', 'stroke', 'stroke-width', 'stroke-dasharray', 'opacity', 'font',
        'text-anchor', 'text-align', 'border', 'border-left', 'border-top', 'display', 'break-inside']
        .map(name => style.getPropertyValue(name)).join() + JSON.stringify(each.getBoundingClientRect());
})"""
SMALLEST_LABEL = "Math.min(99, ...[...document.querySelectorAll('text')].map(t => t.getBoundingClientRect().height))"


@pytest.fixture(scope="module")
def browser(program):
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def pages(shop, awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    typed = {
        "against": pipeline.compare("camera=30.14~0.48/10", against=30),
        "billions": pipeline.compare("a=100000000/1000000000", "b=100200000/1000000000", break_even="0.1%"),
        "large_values": pipeline.compare("a=1000000000~3/50", "b=1000000002~3/50", better="lower"),
    }
    for name, result in typed.items():
        (folder / f"{name}.html").write_bytes(experiment_files(result, ["html"])["compare.html"])
    odd = [awkward.folder / f"{name}.html" for name in ("index", "long", "lone", "gone", "counts")]
    return [shop.root / "index.html", awkward.root / "index.html", *shop.folder.glob("*.html"), *odd, *folder.iterdir()]


@pytest.mark.parametrize("width", [375, 1440])
def test_nothing_overflows_collides_or_is_loaded_from_outside(page, pages, width):
    noise = []
    page.on("console", lambda message: noise.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    for path in pages:
        page.goto(path.as_uri())
        page.evaluate(UNFOLD)
        assert (page.evaluate(PAST_THE_EDGE), page.evaluate(COLLIDING_LABELS), noise) == ([], [], []), path.name
        assert page.evaluate(COVERED_LINES) == [], path.name
        assert page.evaluate(SMALLEST_LABEL) >= 12


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [375, 1440])
def test_axe_finds_no_violation(page, shop, awkward, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    # Between them, these hold every block, verdict and colour.
    paths = [shop.folder / f"{name}.html" for name in ("index", "video_hero", "search")]
    for path in [shop.root / "index.html", *paths, awkward.folder / "gone.html"]:
        page.goto(path.as_uri())
        page.evaluate(UNFOLD)
        found = axe.Axe().run(page)
        assert not found.violations_count, f"{path.name}: {found.generate_report()}"


@pytest.mark.parametrize(("width", "scheme", "media"), [(375, "dark", "screen"), (1440, "light", "print")])
def test_a_page_looks_the_same_as_with_all_the_styles(page, shop, project, tmp_path, width, scheme, media):
    keys = ('colour = "#3b5bdb"', 'templates = "mine"')
    configs = [load(project(f"[report]\n{key}", {"mine/unused.txt": ""})) for key in keys]
    slim, whole = (
        night_files(shop.night, ["html", "md"], config) | {"archive.html": archive_page([shop.night], config)}
        for config in configs
    )
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme, media=media)
    drawings = [f"charts/checkout/{name}.svg" for name in ("lead-1", "densities", "evidence-1")]
    for name in ("index.html", "archive.html", "checkout.html", "search.html", *drawings):
        looks = []
        for number, files in enumerate((slim, whole)):
            path = tmp_path / f"{number}-{name.rpartition('/')[2]}"
            path.write_bytes(files[name])
            page.goto(path.as_uri())
            page.evaluate(UNFOLD)
            looks.append(page.evaluate(COMPUTED_STYLES))
        assert len(slim[name]) < len(whole[name]) and looks[0] == looks[1], name


def test_under_a_thousand_words_are_open_and_the_rest_prints(page, shop):
    for path in shop.folder.glob("*.html"):
        page.goto(path.as_uri())
        assert len(page.inner_text("main").split()) < 1000, path.name
    page.goto((shop.folder / "checkout.html").as_uri())
    assert "The Bayes factor for Conversion" in page.inner_text("main") and "Prior odds" not in page.inner_text("main")
    page.emulate_media(media="print")
    assert page.evaluate(
        "[...document.querySelectorAll('main table, main dl, figure')].every(e => e.checkVisibility())"
    )


def test_the_page_is_dark_on_a_dark_screen_and_light_on_paper(page, shop):
    page.goto((shop.folder / "checkout.html").as_uri())
    background = "getComputedStyle(document.documentElement).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert max(map(int, re.findall(r"\d+", page.evaluate(background)))) < 40
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.evaluate("document.querySelector('#health details table').checkVisibility()")


def test_a_notebook_shows_the_report_whole_and_keeps_its_own_styles(page, shop, tmp_path):
    cell = tmp_path / "cell.html"
    cell.write_text(f"<meta charset=utf-8><h1>Notebook</h1>{shop.night['checkout']._repr_html_()}", encoding="utf-8")
    page.goto(cell.as_uri())
    report = page.frame_locator("iframe")
    report.get_by_role("link", name="Health").click()
    assert report.locator("h1").inner_text() == "One-page checkout"
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    page.wait_for_function("document.querySelector('iframe').offsetHeight > 3000")
    page.set_content(shop.night._repr_html_())
    assert "to ship" in page.frames[1].inner_text("h1")
    assert len(page.frames) == 2 + len(shop.night.experiments)
