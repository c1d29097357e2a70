"""`gaussderiv serve`, in a real browser and over plain HTTP."""

import asyncio
import http.client
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from gaussderiv.cli.serving import answers
from gaussderiv.cli.serving.forms import EXAMPLES, Form
from gaussderiv.cli.serving.workers import Stopped, Workers

expect.set_options(timeout=60_000)
SLOW = Form("document", "".join(rf"\[ (A+{k}B)^T C = A^T C + {k} B^T C \]" for k in range(1500)))
SLOW = Form("document", r"\def\a{" + SLOW.text + r"}" + r"\a" * 12)


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "gaussderiv", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "secret.tex").write_text(r"\def\hidden{q_{777}} \[ q_{777} = 2 q_{777} \]")
    (folder / "secret.sty").write_text(r"\def\hidden{q_{777}}")
    (folder / "term.tex").write_text("q_{777}")
    (folder / "pyproject.toml").write_text('[tool.gaussderiv]\ntranspose = "q777"')
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as address:
        yield address


@pytest.fixture
def browser(need):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"))


@pytest.fixture
def page(browser, address):
    page, faults = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
    page.goto(address)
    yield page
    assert not faults


def get(address, path, **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def copied(page, button):
    page.get_by_role("link", name=button, exact=True).press("Enter")
    expect(page.locator("#copied")).to_contain_text(f"Copied {button}.")
    return page.evaluate("navigator.clipboard.readText()")


def typed(page, **fields):
    for name, text in fields.items():
        page.fill(f"[name={name}]", text)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def test_typing_changing_a_shape_and_reloading(page):
    expect(page.locator("#answer .result")).to_be_visible()
    typed(page, text="x' A x")
    assert copied(page, "the result") == r"(\mathbf{A} + \mathbf{A}^{\mathsf{T}}) \mathbf{x}"
    page.get_by_label("A:").select_option("symmetric(n)")
    typed(page)
    page.reload()
    expect(page.locator("[name=let]")).to_have_value("A: symmetric(n)")
    assert copied(page, "the result") == r"2 \mathbf{A} \mathbf{x}"
    assert "import torch" in copied(page, "PyTorch")
    module = {}
    exec(copied(page, "NumPy"), module)
    assert module["derivative"](x=[1, 2], A=[[1, 0], [0, 3]]).tolist() == [2, 12]


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [("text", "x + * y", "column 5"), ("let", "A: matrx(n)", "matrix"), ("wrt", "q", "q")],
)
def test_an_error_marks_its_field_and_keeps_the_input(page, field, text, message):
    typed(page, **{field: text})
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator("[aria-invalid]")).to_have_value(text)
    expect(page.locator(".result")).to_have_count(0)


def test_a_shape_is_chosen_by_keyboard_and_each_view_keeps_its_input(page):
    typed(page, text="x' A x")
    for key in ("ArrowDown", "ArrowDown", "End", "ArrowUp", "ArrowUp", "ArrowUp", "Tab"):
        page.get_by_label("A:").press(key)
    expect(page.locator("[name=let]")).to_have_value("A: spd(n)")
    typed(page)
    page.get_by_role("link", name="Claim").click()
    typed(page, text="a = a\na = 2 a")
    expect(page.get_by_role("alert")).to_contain_text("give one claim")
    page.get_by_role("link", name="Formula").click()
    expect(page.locator("[name=text]")).to_have_value("x' A x")


def test_every_example_fits_a_phone(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    for title, form in EXAMPLES.items():
        page.goto(f"{address}?{form.query}")
        expect(page.locator("#answer h2").first).to_be_visible()
        assert not page.locator(".fault").count()
        assert bool(page.locator("#answer .refuted").count()) == ("slip" in title)
        assert not page.locator("#answer .unchecked").count()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_typed_text_stays_text(page, address):
    markup = "</textarea><img src=x id=planted>"
    forms = [Form(view, markup, f'">{markup}', markup) for view in ("derive", "claim", "model")]
    forms += [Form("document", rf"\[ x = \text{{{markup}}} + \{markup} \]")]
    forms += [Form("model", f"# {markup}\n{EXAMPLES['A coin'].text}")]
    for form in forms:
        page.goto(f"{address}?{form.query}&whole")
        expect(page.locator("[name=text]")).to_have_value(form.text)
        expect(page.locator(".fault, #answer h2").first).to_be_visible()
        assert not page.locator("#planted").count()


def test_a_slow_request_is_overtaken(page, address):
    page.goto(f"{address}?view=document")
    page.fill("[name=text]", SLOW.text)
    expect(page.locator("#status")).to_have_text("Working…")
    typed(page, text=r"\[ (A B)^T = B^T A^T \]")
    expect(page.locator("#answer h2")).to_contain_text("1 claim: 1 checked")


def test_it_works_without_scripts(browser, address):
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"{address}?view=claim")
    page.get_by_role("button").click()
    expect(page.locator(".verdict")).to_contain_text("true if A is symmetric")


def test_a_request_is_stopped_at_the_limit_and_the_next_is_answered():
    async def never():
        return False

    async def run():
        with closing(Workers(seconds=0.2)) as workers:
            for _ in range(2):
                with pytest.raises(Stopped, match=r"limit of 0\.2 seconds"):
                    await workers.ask("answer", SLOW, never)
            workers.seconds = 60
            return await workers.ask("result", Form("derive", "a' x", "x"), never)

    assert asyncio.run(run()).body == r"\mathbf{a}"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_other_hosts_and_origins_are_refused(address, headers):
    assert get(address, "/answer", **headers)[0] == 403
    assert get(address, "/answer", Origin=address.rstrip("/"))[0] == 200


def test_no_file_is_read(address, folder):
    forms = [Form("derive", r"\input{term} + x^T A x", "x"), Form("claim", r"\input{term} = x")]
    for command in (r"\input{secret}", rf"\import{{{folder}/}}{{secret}}", r"\usepackage{secret}"):
        forms.append(Form("document", command + r"\[ \hidden + x = x + \hidden \]"))
    forms += [Form("document", "{% include secret.tex %}", format="md"), Form("derive", "A'")]
    forms += [Form("document", ".. include:: secret.tex", format="rst")]
    for form in forms:
        for part in ("reading", "answer", "latex"):
            assert "777" not in get(address, f"/{part}?{form.query}")[1]
    assert get(address, "/../pyproject.toml")[0] == 404


def test_long_input_is_refused(address):
    status, body = get(address, f"/answer?{Form('document', 'x' * 100_001).query}")
    assert (status, "limit of 100,000 characters" in body) == (422, True)


def test_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "--port", taken.getsockname()[1], "--no-browser")
    assert (run.status, "is in use" in run.err) == (2, True)


def test_a_variable_may_be_an_entry_or_several():
    let = "X: matrix(m, n); a: vector(m); b: vector(n)"
    assert (
        answers.reply("result", Form("derive", "a' X b", "a, X[1, 2]", let)).body.count("\n") == 1
    )


def test_a_menu_that_is_left_applies_its_shape(page):
    typed(page, text="x' A x")
    for key in ("End", "ArrowUp", "ArrowUp", "ArrowUp"):
        page.get_by_label("A:").press(key)
    page.locator("[name=text]").click()
    expect(page.locator("[name=let]")).to_have_value("A: spd(n)")


def test_going_back_within_the_page_keeps_the_input_in_the_address(page):
    typed(page, text="x' x")
    page.evaluate("location.hash = 'answer'")
    typed(page, text="7 x' x")
    page.go_back()
    expect(page).to_have_url(re.compile("text=7"))


def test_a_variable_that_the_claim_lacks_is_marked():
    reply = answers.reply("answer", Form("claim", "exp(a + t) ∝ exp(t)", wrt="q"))
    assert 'data-field="wrt"' in reply.body
