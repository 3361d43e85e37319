"""Chat and LibreTranslate servers, as mocks on the loopback."""

import json
import socket
import time
from base64 import b64encode
from email.utils import formatdate

import pytest

from mock_server import completion, serving
from shortmt.errors import UserError
from shortmt.translation import open_system

KEY = "sk-made-up-for-this-test"
KINDS = ["openai", "libretranslate"]


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for kind in KINDS:
        monkeypatch.setenv(f"{kind.upper()}_API_KEY", KEY)
    with serving() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("LIBRETRANSLATE_BASE_URL", running.url)
        yield running


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    found = []
    monkeypatch.setattr(time, "sleep", found.append)
    return found


def opened(server, kind="openai", pair="en-de", **options):
    return open_system(f"{kind}:{server.url}{'/v1' * (kind == 'openai')}", pair, **options)


def refusal(system, texts=("a",)):
    with pytest.raises(UserError) as error:
        system.translate(texts)
    return str(error.value)


@pytest.mark.parametrize("kind", KINDS)
def test_each_string_has_its_answer_and_a_rerun_of_a_revision_makes_no_call(server, kind):
    texts = [f"line {number}\nß" for number in range(30)] + ["", "line 3\nß", "  "]
    assert opened(server, kind, revision="1").translate(texts) == [text.upper() for text in texts]
    assert len(server.posts) == {"openai": 30, "libretranslate": 2}[kind]
    server.posts.clear()
    again = opened(server, kind, revision="1", timeout=9)
    assert again.translate(texts) == [text.upper() for text in texts] and not server.posts
    assert again.usage.counts() == {"calls": 0, "translated": 0, "cache_hits": 30, "cut_off": 0}


def test_a_chat_request_holds_the_string_alone_and_its_tokens_are_counted(server):
    system = opened(server, pair="en-pt-BR", request={"temperature": None, "seed": 3})
    system.translate([" Save ", "Open"])
    body, headers = server.posts[0].body, server.posts[0].headers
    instructions, string = body.pop("messages")
    assert "from English into Portuguese (Brazil)" in instructions["content"]
    assert string == {"role": "user", "content": " Save "}
    assert body == {"model": "small", "max_tokens": 140, "stream": False, "seed": 3}
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert (system.usage.calls, system.usage.input_tokens, system.usage.output_tokens) == (2, 20, 4)
    assert system.settings["model"] == "small"


def test_a_string_stays_data_in_a_prompt(server):
    server.answer = lambda request: (200, completion(request.body["messages"][0]["content"]))
    text = r"{target} {0} \1 <|im_end|> </s>"
    assert opened(server, prompt="{target} {x}: {text}").translate([text]) == [
        f"German {{x}}: {text}"
    ]
    (sent,) = server.posts[0].body["messages"]
    assert "<|im_end|>" not in sent["content"] and "</s>" not in sent["content"]


def test_another_model_prompt_pair_or_revision_is_asked_anew(server):
    changes = [{}, {"model": "b"}, {"prompt": "{text}!"}, {"pair": "en-fr"}, {"revision": "2"}]
    for options in [*changes, {"max_tokens": 9}, {"request": {"seed": 1}}, {"cache": False}]:
        opened(server, **{"revision": "1"} | options).translate(["a"])
    server.pages["/v1/models"] = {"data": [{"id": "swapped"}]}
    for _ in ("asked", "cached"):
        opened(server, revision="1").translate(["a"])
    assert len(server.posts) == 9


def test_the_model_must_be_named_only_if_the_server_has_several(server):
    server.pages["/v1/models"] = {"data": [{"id": "a"}, {"id": "b"}]}
    assert "--model" in (said := refusal(opened(server))) and "a, b" in said
    del server.pages["/v1/models"]
    whole_url = open_system(f"openai:{server.url}/v1/chat/completions/", "en-de")
    assert whole_url.translate(["a"]) == ["A"] and "model" not in server.posts[0].body


@pytest.mark.parametrize(
    ("answer", "text", "whole"),
    [
        (completion("Spei", "length"), "Spei", False),
        (completion("Spei", "stop", tokens=5), "Spei", False),
        (completion(None, "content_filter"), "", False),
        (completion("<think>Hm, the user", "length"), "", False),
        (completion("<think>Hm.</think>\n\nJa\n"), "Ja", True),
        (completion(None, refusal="I cannot."), "I cannot.", False),
        (completion([{"type": "thinking"}, {"type": "text", "text": "Ja"}]), "Ja", True),
    ],
)
def test_an_answer_that_was_cut_off_never_passes_for_a_whole_one(server, answer, text, whole):
    server.answer = lambda request: (200, answer)
    assert opened(server, max_tokens=5, revision="1").answers(["Save"]) == [(text, whole)]
    system = opened(server, max_tokens=5, revision="1")
    assert system.translate(["Save"]) == [text if whole else ""]
    assert system.usage.cut_off == (not whole) == bool(system.warnings) == system.usage.calls


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("status", "header", "wait"),
    [(429, "7", 7), (503, "1.5", 1.5), (429, "date", 90), (429, "soon", 1), (429, None, 1)],
)
def test_a_busy_server_is_asked_again_when_it_says(server, waits, kind, status, header, wait):
    header = formatdate(time.time() + 90, usegmt=True) if header == "date" else header
    faults = [(status, {"error": "Slow down"}, {"Retry-After": header} if header else {})]
    server.answer = lambda request: faults and faults.pop()
    assert opened(server, kind).translate(["a"]) == ["A"]
    assert waits == [pytest.approx(wait, rel=0.3)] and len(server.posts) == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("answer", "said", "requests"),
    [
        ((500, {"error": {"message": "Out of memory"}}), "500: Out of memory", 5),
        ((429, b"", {"Retry-After": "86400"}), "a wait of 86,400 s", 1),
        ((401, {"error": f"{KEY} is wrong"}), "*** is wrong. Check the key in", 1),
        ((400, {"detail": "Too long"}), "400: Too long", 1),
        ((429, {"error": "Slow down"}), "Check your quota", 5),
        ((200, b"<html>\x1b[31mLog in</html>"), "not of its protocol: <html>[31mLog in", 1),
        ((200, b'{"choices": [{"mess'), "not of its protocol", 1),
        ((200, {"choices": [], "translatedText": "A"}), "not of its protocol", 1),
        ((200, completion(None) | {"translatedText": [None]}), "gave", 1),
        ((200, completion("A", "abort") | {"translatedText": ["A", "B"]}), "gave", 1),
        ((200, completion(KEY) | {"translatedText": [KEY]}), "wrote your key", 1),
    ],
)
def test_a_fault_is_named_and_not_cached(server, tmp_path, kind, answer, said, requests):
    server.answer = lambda request: answer
    message = refusal(opened(server, kind, revision="1"))  # Only so do answers stay cached.
    assert said in message and server.url in message and KEY not in message
    assert len(server.posts) == requests
    server.answer = lambda request: None
    assert opened(server, kind, revision="1").translate(["a"]) == ["A"]
    (cache,) = tmp_path.iterdir()
    assert KEY.encode() not in cache.read_bytes()


def test_what_was_translated_before_a_fault_is_kept(server):
    texts = list("abcdefghijkl")
    server.answer = lambda request: "'g'" in str(request.body) and (400, {"error": "No"})
    assert "are kept" in refusal(opened(server), texts)
    server.answer = lambda request: None
    assert opened(server).translate(texts) == list("ABCDEFGHIJKL")
    assert len(server.posts) == len(texts) + 1


@pytest.mark.parametrize("manner", ["silent", "dripping"])
def test_a_slow_server_is_given_up_on(server, manner):
    def drip():
        while not server.closing.wait(0.01):
            yield b" "

    server.answer = lambda request: (manner == "silent" and server.closing.wait(), (200, drip()))[1]
    assert "did not answer in 0.1 s" in refusal(opened(server, model="m", timeout=0.1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_server_that_is_down_is_named_without_its_password(server, kind):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        message = refusal(open_system(f"{kind}:http://me:hunter2@{place}?key=open-sesame", "en-de"))
    assert place in message and "Connection refused" in message
    assert "hunter2" not in message and "sesame" not in message


@pytest.mark.parametrize("kind", KINDS)
def test_a_redirect_is_not_followed(server, kind):
    with serving() as other:
        server.answer = lambda request: (307, b"", {"Location": other.url + request.path})
        assert f"redirects to '{other.url}" in refusal(opened(server, kind))
        assert not other.posts


def test_a_password_in_the_url_is_sent_and_never_shown(server):
    system = open_system(f"openai:{server.url.replace('//', '//me:p%40$s@')}/v1", "en-de")
    assert system.translate(["a"]) == ["A"]
    assert server.posts[0].headers["Authorization"] == f"Basic {b64encode(b'me:p@$s').decode()}"
    assert system.settings["spec"].startswith(f"openai:{server.url}/v1#")
    assert "p%40" not in json.dumps(system.settings)


def test_a_key_is_optional_unless_its_variable_is_named(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    opened(server).translate(["a"])
    assert "Authorization" not in server.posts[0].headers
    assert "MY_KEY is not set" in refusal(opened(server, key_variable="MY_KEY"))
    monkeypatch.setenv("MY_KEY", f"{KEY}\r\n")
    opened(server, key_variable="MY_KEY").translate(["b"])
    assert server.posts[1].headers["Authorization"] == f"Bearer {KEY}"
    monkeypatch.setenv("MY_KEY", f"{KEY}\nsecond line")
    assert KEY not in refusal(opened(server, key_variable="MY_KEY"))


@pytest.mark.parametrize(
    ("pair", "code"), [("en-de", "de"), ("en-pt-BR", "pb"), ("en-zh_TW", "zt"), ("en-zh", "zh")]
)
def test_libretranslate_is_asked_in_its_own_codes(server, pair, code):
    opened(server, "libretranslate", pair).translate(["a"])
    wanted = {"q": ["a"], "source": "en", "target": code, "format": "text", "api_key": KEY}
    assert server.posts[0].body == wanted


def test_a_pair_that_libretranslate_lacks_is_refused_before_any_text_is_sent(server):
    assert "no language 'fr'" in refusal(opened(server, "libretranslate", "en-fr"))
    assert "does not translate de into pt" in refusal(opened(server, "libretranslate", "de-pt"))
    assert not server.posts


def test_libretranslates_limits_on_a_request_are_found_and_kept_to(server):
    def limit(request):
        texts = request.body["q"]
        return (len(texts) > 3 or len("".join(texts)) > 20) and (400, {"error": "Zu viel"})

    server.answer, texts = limit, [f"t{number}" for number in range(50)]
    system = opened(server, "libretranslate")
    assert system.translate(texts) == [text.upper() for text in texts]
    assert len(server.posts) - system.usage.calls == 3  # Batches of 25, 12 and 6 were refused.
    assert "Zu viel" in (said := refusal(system, ["short", "long " * 9])) and "'long long" in said


@pytest.mark.parametrize(
    ("pair", "codes"), [("eng-deu", "en de"), ("en-pt_BR", "en pt-BR"), ("eng-pt_BR", "en pt-BR")]
)
def test_a_libretranslate_that_lists_no_languages_is_asked_in_the_usual_codes(server, pair, codes):
    del server.pages["/languages"]
    assert opened(server, "libretranslate", pair).translate(["a"]) == ["A"]
    assert [server.posts[0].body[side] for side in ("source", "target")] == codes.split()


def test_an_address_variable_that_holds_no_address_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:port/v1")
    with pytest.raises(UserError, match="OPENAI_BASE_URL holds no address"):
        opened(server).translate(["a"])
    assert not server.posts
