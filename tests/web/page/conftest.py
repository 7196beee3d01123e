from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from earmark.storage.examples import EXAMPLES
from earmark.storage.ratings import RATINGS
from tests.sounds import write
from tests.web.page.driving import LISTEN, installed
from tests.web.page.studio import JINGLE, TOKEN, build, copy_of, serving

PATIENCE_MS = 120_000  # the first search compiles its kernels, perhaps on a busy machine
expect.set_options(timeout=PATIENCE_MS)
AT_HOME = "127.0.0.1", None  # a file has no host


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("studio"))


@pytest.fixture(scope="package")
def address(original):
    with serving(original) as address:
        yield address


@pytest.fixture
def studio(original):
    """The shared library, with no ratings and no examples. Its recordings must not be changed."""
    for name in (RATINGS, EXAMPLES):
        (original.path / name).unlink(missing_ok=True)
    return original


@pytest.fixture
def files(studio):
    """The folder of the recordings, and of the clips `jingle.au` and `bark.wav`."""
    return studio.path.parent


@pytest.fixture(scope="package")  # Playwright runs an event loop, which must not outlast these tests
def browser(tmp_path_factory):
    microphone = write(tmp_path_factory.mktemp("microphone") / "jingle.wav", JINGLE)
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"]
    flags += ["--use-fake-ui-for-media-stream", "--disable-gpu"]
    program = installed("chromium-headless-shell", "chromium", "chromium-browser")  # the first is the lightest
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """A page of the server at an address. It must end with no error in a script or in the server, and stay at home."""
    faults = []

    def visit(address, **options):
        context = browser.new_context(base_url=address, **{"viewport": {"width": 1280, "height": 900}, **options})
        stack.enter_context(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(LISTEN)
        context.request.get("/", params={"token": TOKEN})  # trades the token for a cookie
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda asked: urlsplit(asked.url).hostname in AT_HOME or faults.append(asked.url))
        context.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
        return context.new_page()

    with ExitStack() as stack:
        yield visit
    assert faults == []


@pytest.fixture
def page(visit, address, studio):
    return visit(address)


@pytest.fixture
def own(studio, tmp_path):
    """A copy of the library and of its recordings, which a test may change."""
    return copy_of(studio, tmp_path / "own")


@pytest.fixture
def own_page(visit, own):
    with serving(own) as address:
        yield (page := visit(address))
        page.close()
