"""No output holds a key that a SPEC holds, and a key goes only to the server whose key it is."""

import json
import re
import stat
from base64 import b64encode
from pathlib import Path

import pytest

from helpers import write
from mock_server import serving
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.formats.corpora.download import _from_http
from shortmt.study.schema.load import validate
from shortmt.systems.spec import checked_spec
from shortmt.translation import open_system

KEY = "Zq7marker0042x"
PAIRS = {"en-de": {"halves": {"file": "a.tsv"}}}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for kind in ("OPENAI", "LIBRETRANSLATE"):
        monkeypatch.delenv(f"{kind}_BASE_URL", raising=False)
        monkeypatch.delenv(f"{kind}_API_KEY", raising=False)


@pytest.fixture
def server():
    with serving() as running:
        yield running


def holding_the_key():
    files = filter(Path.is_file, Path().rglob("*"))
    return [str(file) for file in files if KEY.encode() in file.read_bytes()]


def refusal(spec, **options):
    with pytest.raises(UserError) as error:
        open_system(spec, "en-de", **options).translate(["a"])
    return str(error.value)


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (f"./bin/mt -k {KEY}", "mt"),
        (f'curl -H "Authorization: Token {KEY}" -d @-', "curl"),
        (f"K={KEY} mt", "mt"),
        (f"env A='x {KEY}' B=\"$HOME {KEY}\" mt|cat", "mt"),
        (f"export K={KEY}; cd model && mt", "mt"),
        (f"env -S {KEY}", "sh"),
        (f"K=$(echo {KEY} ) mt", "sh"),
        (f"K=`echo {KEY} ` mt", "sh"),
        (f"K=${{X:- {KEY} }} mt", "sh"),
        (f"K=a\\ {KEY} mt", "sh"),
        (f"K='a {KEY} mt", "sh"),
    ],
)
def test_a_command_is_named_by_its_program_and_a_hash(command, program):
    spec = checked_spec(f"command:{command}", {})
    assert re.fullmatch(f"command:{program}#[0-9a-f]{{12}}", spec.spec)
    assert KEY not in f"{spec!r} {spec.model_dump_json()}" and spec.target == command


def test_commands_that_differ_only_in_an_argument_have_their_own_names_and_answers():
    one, other = (open_system(f"command:tr a {to}", "en-de", revision="1") for to in "xy")
    assert one.settings["spec"] != other.settings["spec"]
    assert [*one.translate(["a"]), *other.translate(["a"])] == ["x", "y"]


def test_a_name_is_not_run_as_a_command():
    assert "only a name" in refusal("command:cat#0123456789ab")


def test_check_and_translate_write_no_key(server, capfd):
    write(Path("t.sh"), ["cat"])
    source = write(Path("in.txt"), ["Save file", "Open it now"])
    command = f"command:sh t.sh -k {KEY}"
    chat = f"openai:{server.url.replace('//', f'//{KEY}@')}/v1?code={KEY}"
    options = ["--request", json.dumps({"user": KEY, "more": {"h": [KEY]}, "top_p": 0.5})]
    options += ["--pair", "en-de", "--source", source, "--variants", "lower", "--resamples", "100"]
    assert main(["check", "--system", command, "--system", chat, *options, "--out", "out"]) == 0
    assert main(["check", "--system", chat, *options, "--json"]) == 0
    assert main(["translate", "--system", command, "--pair", "en-de", "--input", source]) == 0
    said = "".join(capfd.readouterr())
    assert KEY not in said and "command:sh#" in said and '"top_p": 0.5' in said
    assert list(Path("out").rglob("*.svg")) and not holding_the_key()
    assert server.posts[0].body.items() >= {"user": KEY, "more": {"h": [KEY]}}.items()


@pytest.mark.parametrize(
    "command",
    [
        f"set -x; false -k {KEY}",
        f"cat --pass={KEY}",
        f"sh echo.sh -k{KEY}",
        f"sh echo.sh -H 'X-Auth: {KEY}'",
        f"true; {KEY}",
        "sh variable.sh",
    ],
)
def test_a_failing_command_is_quoted_without_what_it_was_given(command, monkeypatch):
    write(Path("echo.sh"), ['echo "Refused: ${1#-k} $2" >&2; false'])
    write(Path("variable.sh"), ['echo "Refused: $DEEPL" >&2; false'])
    monkeypatch.setenv("DEEPL", KEY if command == "sh variable.sh" else "")
    said = refusal(f"command:{command}")
    assert KEY not in said and "***" in said


def test_a_servers_error_is_quoted_without_what_it_was_given(server):
    server.answer = lambda request: (400, {"error": f"No {request.path} for {request.body}"})
    said = refusal(f"openai:{server.url}/{KEY}a/v1", model="m", request={"user": f"{KEY}b"})
    assert KEY not in said and "No /***/v1/chat" in said


@pytest.mark.parametrize(
    "systems",
    [
        [f"command:mt -k {KEY}"],
        {"name": "a", "system": f"command:mt -k {KEY}"},
        [{"name": f"command:mt -k {KEY}", "system": "command:cat"}],
        [{"name": "a", "system": [f"command:mt -k {KEY}"]}],
        [{"name": "a", "system": f"comand:mt -k {KEY}"}],
        [{"name": "a", "system": f"mt -k {KEY}"}],
        [{"name": "a", "system": f"openai:{KEY}"}],
    ],
)
def test_a_misplaced_spec_is_not_quoted(systems):
    with pytest.raises(UserError, match="`systems") as error:
        validate({"name": "s", "pairs": PAIRS, "systems": systems})
    assert KEY not in str(error.value)


def test_a_command_without_its_quotation_marks_is_not_quoted(capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["check", "--system", "command:mt", "-k", KEY])
    said = capsys.readouterr().err
    assert KEY not in said and "quotation marks" in said


def test_init_puts_a_command_only_in_a_study_file_that_others_cannot_read(capsys):
    for code in ("en", "de"):
        write(Path(f"strings.{code}"), [f"{code} line {number}" for number in range(300)])
    assert main(["init", "--system", f"command:mt -k {KEY}"]) == 0
    assert KEY not in "".join(capsys.readouterr()) and holding_the_key() == ["study.yaml"]
    assert stat.S_IMODE(Path("study.yaml").stat().st_mode) == 0o600


@pytest.mark.parametrize(("kind", "path"), [("openai", "/v1"), ("libretranslate", "")])
def test_the_usual_key_goes_only_where_the_user_has_said(server, monkeypatch, kind, path):
    spec, name = f"{kind}:{server.url}{path}", kind.upper()
    monkeypatch.setenv(f"{name}_API_KEY", KEY)
    server.answer = lambda one: KEY not in f"{one.headers} {one.body}" and (401, {"error": "No"})
    for address in ("", f"{server.url}/another{path}", f"http://127.0.0.1:1{path}"):
        monkeypatch.setenv(f"{name}_BASE_URL", address)
        assert re.search(f"401.*{name}_BASE_URL.*--key-variable", refusal(spec))
    assert open_system(spec, "en-de", key_variable=f"{name}_API_KEY").translate(["a"]) == ["A"]
    monkeypatch.setenv(f"{name}_BASE_URL", f"{server.url}{path}/")
    assert open_system(spec, "en-de").translate(["b"]) == ["B"]


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("openai:https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai:https://API.openai.com:443/v1/chat/completions", "OPENAI_API_KEY"),
        ("libretranslate:https://libretranslate.com", "LIBRETRANSLATE_API_KEY"),
        ("openai:http://api.openai.com/v1", None),
        ("openai:https://api.openai.com:8443/v1", None),
        ("openai:https://api.openai.com.example/v1", None),
        ("openai:https://api.openai.com@other.example/v1", None),
        ("openai:https://other.example/api.openai.com", None),
        ("libretranslate:https://api.openai.com", None),
    ],
)
def test_only_the_issuers_own_address_gets_a_key_unasked(spec, variable):
    from shortmt.systems.live.keys import variable_for  # It only decides, and sends nothing.

    assert variable_for(checked_spec(spec, {})) == variable


@pytest.mark.parametrize("entry", ["default", "machine 127.0.0.1"])
def test_a_password_in_netrc_goes_only_to_its_own_host(server, entry):
    write(Path("netrc"), [f"{entry} login me password {KEY}"])
    open_system(f"openai:{server.url}/v1", "en-de").translate(["a"])
    sent = [server.posts[0].headers["Authorization"]]

    class Redirecting(server.RequestHandlerClass):
        def _usual(self, request):
            sent.append(request.headers["Authorization"])
            return (302, b"", {"Location": "/b"}) if request.path == "/a" else (200, b"text")

    server.RequestHandlerClass = Redirecting
    _from_http(f"{server.url}/a", Path("corpus"))
    login = None if entry == "default" else f"Basic {b64encode(f'me:{KEY}'.encode()).decode()}"
    assert sent == [login] * 3 and Path("corpus").read_text() == "text"


def test_a_login_in_a_debian_archive_is_refused_and_not_shown():
    source = {"debian": "bookworm", "archive": "https://me:hunter2@localhost/debian"}
    with pytest.raises(UserError, match="netrc") as error:
        validate({"name": "s", "pairs": {"en-de": {"dev": source, "test": source}}})
    assert "hunter2" not in str(error.value)
