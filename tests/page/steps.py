"""What a user does on the page."""

import pytest
from playwright.sync_api import expect

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}
on_each_screen = pytest.mark.parametrize("screen", SCREENS)
_TRANSFER = """([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
}"""


def drop(page, name, text, place="body"):
    transfer = page.evaluate_handle(_TRANSFER, [name, text])
    page.dispatch_event(place, "drop", {"dataTransfer": transfer})


def drag_in(page, path):
    """From the disk, where it may be a folder."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 20, "y": 20, "data": data})


def pick(page, path):
    """As the browser's dialog does, which tells of no change if the file is the same."""
    page.get_by_label("File", exact=True).check()
    browser = page.context.new_cdp_session(page)
    found = browser.send("Runtime.evaluate", {"expression": "document.querySelector('#file')"})
    control = found["result"]["objectId"]
    browser.send("DOM.setFileInputFiles", {"files": [str(path)], "objectId": control})
    sees(page, "#file-name", path.name)


def paste_on_grid(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    cell(page, 0).press("ControlOrMeta+v")


def check_text(page, text):
    page.get_by_label("Paste", exact=True).check()
    page.fill("#text", text)
    page.click("#check")


def choose(page, **values):
    page.evaluate("document.querySelector('#more').open = true")
    for name, value in values.items():
        (page.select_option if name == "size" else page.fill)(f"[name={name}]", value)


def cell(page, at):
    return page.locator("#editor .cell").nth(at)


def type_at(page, at, keys):
    cell(page, at).click()
    page.keyboard.type(keys)


def check_typed(page, at, keys):
    type_at(page, at, keys)
    page.click("#check")


def typed(page):
    return page.locator("#editor .cell").evaluate_all("cells => cells.map(cell => cell.value)")


def sees(page, selector, text):
    expect(page.locator(selector)).to_be_visible()
    expect(page.locator(selector)).to_contain_text(text)


def sees_current(page, headline):
    expect(page.locator("#job:not(.old) #headline")).to_contain_text(headline)
    expect(page.locator("#headline")).to_be_visible()
    expect(page.locator("#earlier")).to_be_hidden()


def sees_earlier(page):
    sees(page, "#earlier", "Earlier result")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def hold(page, pattern):
    """Keep these requests waiting. Gives the list that they arrive in."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def open_invalid_cards(page, count):
    page.select_option("#filter", "invalid")
    page.click("#show-more")
    expect(page.locator("#findings > li")).to_have_count(count)
    page.click("#findings summary")


def sees_invalid_cards_open(page, count):
    expect(page.locator("#findings > li")).to_have_count(count)
    expect(page.locator("#findings details")).to_have_attribute("open", "")
    expect(page.locator("#filter")).to_have_value("invalid")
