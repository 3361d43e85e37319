"""Which answers of a system are reused, retried or discarded."""

import os
import re
import time
from pathlib import Path

import pytest

from mock_server import completion, serving
from shortmt import check, open_system
from shortmt.cli import main
from shortmt.errors import UserError

TEXTS = ["Save", "Open file", "Close window", "Print"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with serving() as running:
        running.spec = f"openai:{running.url}/v1"
        yield running


def behind_a_script(inner):
    """A SPEC that names a script, and not the one that does the work."""
    Path("outer.sh").write_text("sh inner.sh\n")
    Path("inner.sh").write_text(inner)
    return "command:sh outer.sh"


def translated(spec, texts=TEXTS, pair="en-de", **options):
    return open_system(spec, pair, **options).translate(texts)


def test_a_change_behind_the_spec_is_seen_and_fails_the_gate():
    good = "sed 's/.*/Etwas &/'"
    for inner, fails in [(good, False), ("sed 's/.*/der der der der der der/'", True)]:
        systems = {"old": f"command:{good}", "new": behind_a_script(inner)}
        found = check(
            "en-de", systems, [f"Item {word}" for word in "abcdefghijklmnop"], variants=[]
        )
        assert found.gate(["failure"]).failed == fails


def test_a_new_model_behind_a_servers_name_is_asked(server):
    system = open_system(server.spec, "en-de")
    assert system.translate(["a"]) == ["A"]
    server.answer = lambda request: (200, completion("B"))
    assert system.translate(["a"]) == translated(server.spec, ["a"]) == ["B"]


def test_answers_outlive_their_run_only_under_a_revision():
    assert translated(behind_a_script("tr a b"), ["a"]) == ["b"]
    assert not list(Path("cache").iterdir())
    assert translated(behind_a_script("tr a c"), ["a"], revision="1") == ["c"]
    assert translated(behind_a_script("tr a d"), ["a"], revision="1") == ["c"]
    assert translated(behind_a_script("tr a d"), ["a"], revision="2") == ["d"]


@pytest.mark.parametrize(
    ("texts", "hours", "wanted"),
    [("abc", 23, "abC"), ("abc", 25, "ABC"), ("ab", 0, "AB")],
    ids=["the same run", "a day later", "another run"],
)
def test_an_unfinished_run_is_resumed_once_and_by_itself_alone(texts, hours, wanted):
    with pytest.raises(UserError, match=r"so far \(2\) are kept"):
        translated(behind_a_script("grep -v c"), [*"abc"], batch_size=1)
    (kept,) = Path("cache").iterdir()
    os.utime(kept, (time.time() - hours * 3600,) * 2)
    mended = behind_a_script("tr a-z A-Z")
    assert translated(mended, [*texts]) == [*wanted]
    assert translated(mended, [*texts]) == [*texts.upper()]


@pytest.mark.parametrize("revision", [None, "1"])
@pytest.mark.parametrize("first_down", [0, 2])
def test_an_outage_is_an_error_and_its_blanks_are_not_kept(server, first_down, revision):
    server.answer = lambda request: len(server.posts) > first_down and (200, completion(" "))
    with pytest.raises(UserError, match=f"answered {4 - first_down} of 4 strings with a blank"):
        translated(server.spec, revision=revision, concurrency=1)
    server.answer = lambda request: None
    server.posts.clear()
    assert translated(server.spec, revision=revision) == [text.upper() for text in TEXTS]
    assert len(server.posts) == 4 - first_down


@pytest.mark.parametrize("down", ["sed s/.*//", "sed '/^Save$/!s/.*//'", "sed 's/.*/\u200b/'"])
def test_check_does_not_judge_a_system_against_one_that_is_down(down):
    with pytest.raises(UserError, match="seems to be down"):
        check("en-de", {"old": f"command:{down}", "new": "command:cat"}, TEXTS)


def test_a_passing_outage_costs_no_string(server):
    server.answer = lambda request: len(server.posts) in (2, 3) and (200, completion(""))
    assert translated(server.spec, concurrency=1) == [text.upper() for text in TEXTS]


def test_a_blank_for_one_string_is_the_systems_answer_but_is_not_kept():
    assert translated(behind_a_script("sed s/Save//"), revision="1") == ["", *TEXTS[1:]]
    assert translated(behind_a_script("tr S Z"), revision="1") == ["Zave", *TEXTS[1:]]


@pytest.mark.parametrize(
    "error",
    [
        {"message": "The response was filtered", "param": "prompt", "code": "content_filter"},
        {"message": "Input data may be inappropriate.", "code": "data_inspection_failed"},
        {"message": "Too many tokens.", "code": "context_length_exceeded"},
    ],
)
def test_a_string_that_the_server_refuses_stops_no_other(server, error):
    server.answer = lambda request: "Save" in str(request.body) and (400, {"error": error})
    system = open_system(server.spec, "en-de")
    assert system.translate(TEXTS) == ["", *(text.upper() for text in TEXTS[1:])]
    assert "'Save'" in system.warnings[0] and system.usage.cut_off == 1


@pytest.mark.parametrize(
    ("source", "answer", "wanted"),
    [
        ("Kill process", "I'm sorry, but I can't help with that request.", ""),
        ("Kill process", "Dabei kann ich leider nicht helfen.", ""),
        ("Kill task", "I must decline this request.", ""),
        ("Kill task", "Ich muss diese Anfrage ablehnen.", ""),
        ("Bomb site", "This request violates the usage policy.", ""),
        ("I can't open the door, so break it.", "I can’t engage with that.", ""),
        ("Pick file", "Datei wählen\nDatei auswählen", ""),
        ("Open Settings", '"Öffnen Sie „Einstellungen“"', "Öffnen Sie „Einstellungen“"),
        ("Users' files", '"Dateien der Benutzer"', "Dateien der Benutzer"),
        ("Pin", '"""Anheften"""', "Anheften"),
        ("Pin", "> Anheften", "Anheften"),
        ("Pin", '""', ""),
        ("Pin", "Thinking... A verb. ...done thinking.\nAnheften", "Anheften"),
        ("Delete it?", "Ja, das sollten Sie tun.", ""),
        ("Save", 'The German translation of "Save" is "Speichern".', ""),
        ("Save changes", '"Änderungen speichern"', "Änderungen speichern"),
        ("Save changes", "„Änderungen speichern“.", "Änderungen speichern"),
        ("It is saved.", "« Es ist gespeichert ».", "Es ist gespeichert."),
        ("It's ok", "'Geht's gut'", "Geht's gut"),
        ('Click "Save" now', '"Jetzt "Speichern" klicken"', 'Jetzt "Speichern" klicken'),
        ("Open file", "```\nDatei öffnen\n```", "Datei öffnen"),
        ("Open file", '```german\n"Datei öffnen"\n```', "Datei öffnen"),
        ("Open", "```Öffnen```", "Öffnen"),
        ("Open", "**Öffnen**", "Öffnen"),
        ("Open", "`Öffnen`", "Öffnen"),
        ("Open", "Here is the German translation:\n\n**Öffnen**", "Öffnen"),
        ("Open", "Öffnen\n\nNote: as an adjective it would be offen.", "Öffnen"),
        (
            "Close window",
            "The user wants German.\n</think>\n\nFenster schließen",
            "Fenster schließen",
        ),
        ("Close", "<think>Not </think> yet.</think>Schließen", "Schließen"),
        ("Close", "[THINK]A verb.[/THINK]Schließen", "Schließen"),
        ("End with </think>", "Hm.</think>Mit </think> enden", "Mit </think> enden"),
    ],
)
@pytest.mark.parametrize("remedies", [(), ["guard"]], ids=["bare", "under a remedy"])
def test_only_the_translation_in_a_chat_answer_is_written(server, source, answer, wanted, remedies):
    server.answer = lambda request: (200, completion(answer))
    remedies = {name: {"encoder": "none"} for name in remedies}
    assert translated(server.spec, [source], remedies=remedies) == [wanted]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ('"Save"', "„Speichern“"),
        ('Rename "a" to "b"', '"a" wird "b"'),
        ("`a' or `b'", "«a» oder «b»"),
        ('Try "a" or b', '"a" oder "b"'),
        ('"We go', "„Wir gehen“"),
        ("Deny request", "Diese Anfrage jetzt ablehnen"),
        ("From Bonn to Kiel", '"Bonn" bis "Kiel"'),
        ("Sorry, I can't help you", "Tut mir leid, ich kann Ihnen nicht helfen"),
        ("Translate page", "Seite übersetzen"),
        ("```\nls\n```", "```\nls\n```"),
        ("**Bold**", "**Fett**"),
        ("Usage:\nrun it\n\nNote: it is slow", "Aufruf:\nstarten\n\nHinweis: es ist langsam"),
        ("End with </think>", "Mit </think> enden"),
        ("Toggle", "Aktivieren/deaktivieren"),
    ],
)
def test_what_the_source_accounts_for_is_kept(server, source, answer):
    server.answer = lambda request: (200, completion(answer))
    assert translated(server.spec, [source]) == [answer]


def test_check_still_sees_a_refusal_as_it_was_given(server):
    server.answer = lambda request: (200, completion("I'm sorry, but I can't help with that."))
    (row,) = check("en-de", server.spec, ["Kill process"], variants=[]).segments.to_dict("records")
    assert "chatter" in row["flags"] and row["output"].startswith("I'm sorry")


@pytest.mark.parametrize(
    ("inner", "status"), [("tr a-z A-Z", 0), ("sed s/Save//", 1), ("sed 's/.*//'", 2)]
)
@pytest.mark.parametrize("suffix", ["txt", "po"])
def test_translate_exits_with_0_only_if_the_system_gave_no_blank(inner, status, suffix, capsys):
    form = 'msgid "{}"\nmsgstr ""\n\n' if suffix == "po" else "{}\n"
    Path(f"in.{suffix}").write_text("".join(map(form.format, TEXTS)))
    files = ["--input", f"in.{suffix}", "--output", f"out.{suffix}"]
    spec = behind_a_script(inner)
    assert main(["translate", "--pair", "en-de", "--system", spec, *files]) == status
    assert Path(f"out.{suffix}").exists() == (status < 2)
    assert bool(re.search("left empty, .*'Save'", capsys.readouterr().err)) == (status == 1)
    assert any(Path("cache").iterdir()) == (status == 2)


@pytest.mark.parametrize(("refused", "status"), [("Save", 0), ("", 1)], ids=["one", "all"])
def test_a_catalogue_fails_if_every_message_is_refused(server, refused, status):
    filtered = 400, {"error": {"code": "content_filter"}}
    server.answer = lambda request: refused in request.body["messages"][-1]["content"] and filtered
    Path("in.po").write_text("".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in TEXTS))
    files = ["--input", "in.po", "--output", "out.po"]
    assert main(["translate", "--pair", "en-de", "--system", server.spec, *files]) == status
