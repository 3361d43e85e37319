"""SPECs and their options, commands, Python functions, and the letters of a language."""

import argparse
import sys
from pathlib import Path

import pytest

from shortmt.cli.system_options import OPTIONS, add_system_options, spec_from
from shortmt.errors import UserError
from shortmt.systems import vocabulary
from shortmt.systems.live.named_files import files_of
from shortmt.systems.spec import Spec
from shortmt.translation import open_system, translate


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))


def script(text, name="t.sh"):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return f"command:./{name}"


def refusal(spec, texts=("a", "b"), **options):
    with pytest.raises(UserError) as error:
        open_system(spec, "en-de", **options).translate(texts)
    return str(error.value)


def test_a_command_gets_each_line_once_and_only_as_data():
    texts = ["a\nb", "", " a ", "c\r\n\r\nd\u2028e\n", "\t", "$(touch x); `touch x`", "a", "ü\0"]
    system = open_system("command:tee -a seen | tr a-z A-Z", "en-de")
    assert system.translate(texts) == [text.upper().replace("Ü", "ü") for text in texts]
    sent = ["a", "b", " a ", "c", "d", "e", texts[5], "ü\0"]
    assert Path("seen").read_text("utf-8").splitlines() == sent and not Path("x").exists()
    assert system.usage.counts() == {"calls": 1, "translated": 8, "cache_hits": 0, "cut_off": 0}


@pytest.mark.parametrize("written", [r"A\n\nC\n", r"A\r\n\r\nC\r\n", r"\357\273\277A\n\nC"])
def test_a_commands_line_ends_do_not_matter(written):
    assert open_system(f"command:printf '{written}'", "en-de").translate([*"a-c"]) == ["A", "", "C"]


def test_a_command_is_told_the_pair():
    system = open_system("command:echo $SHORTMT_SOURCE $SHORTMT_TARGET", "en-pt-BR")
    assert system.translate(["a"]) == ["en pt_BR"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("head -n 1", "wrote 1 lines for 2"),
        ("echo Loading; cat", "wrote 3 lines for 2"),
        ("cat; echo No GPU >&2; exit 3", "status 3: No GPU"),
        ("./missing.sh", "not found"),
        (r"printf '\344\n\344\n'", "not UTF-8"),
        ("echo $MY_TOKEN >&2; false", "status 1: ***"),
    ],
)
def test_a_command_that_fails_is_explained(command, said, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "made-up-token")
    assert said in refusal(f"command:{command}")


def test_a_command_that_hangs_is_stopped():
    assert "did not finish in 0.1 s" in refusal("command:sleep 600 | cat", timeout=0.1)


def test_a_rerun_after_a_crash_asks_only_for_the_rest():
    spec, texts = script("grep -v c || cat mended"), [*"abcd"]
    assert "(2) are kept" in refusal(spec, texts, batch_size=1)
    Path("mended").write_text("C\n")
    system = open_system(spec, "en-de", batch_size=1)
    assert system.translate(texts) == [*"abCd"]
    assert (system.usage.calls, system.usage.cache_hits) == (2, 2)


def test_an_edit_to_a_script_or_to_a_variable_that_the_spec_names_is_noticed(monkeypatch):
    for code, wanted in [("cat", "a"), ("tr a b", "b")]:
        assert open_system(script(code), "en-de", revision="1").translate(["a"]) == [wanted]
    for letter in "xy":
        monkeypatch.setenv("LETTER", letter)
        system = open_system("command:tr a $LETTER", "en-de", revision="1")
        assert system.translate(["a"]) == [letter]


@pytest.mark.parametrize(
    ("spec", "files"),
    [
        ("command:sh 'my t.sh' --config=a.yml 2>err|cat", ["my t.sh", "a.yml"]),
        ("command:cat --log err a.log >>err", []),
        ("command:cd model && run -c a.yml", ["model/a.yml"]),
        ("command:run --model model", ["model/a.yml"]),
        ("command:run -m tool", ["tool.py"]),
        (f"command:run {'x' * 300} ~nobody-here 'open", []),
        ("python:tool:translate", ["tool.py"]),
        ("hf:model", ["model/a.yml"]),
    ],
)
def test_the_files_that_a_spec_reads(spec, files):
    Path("model").mkdir()
    for name in ("my t.sh", "a.yml", "err", "a.log", "model/a.yml", "tool.py"):
        Path(name).touch()
    assert [file.resolve() for file in files_of(Spec(spec=spec))] == [Path.cwd() / f for f in files]


@pytest.mark.parametrize("module", ["own_translator", "own_translator.py"])
def test_a_function_is_found_by_name_and_an_edit_is_noticed(module, capsys):
    for method, wanted, calls in [("upper", "A\nB", 1), ("upper", "A\nB", 0), ("strip", "a\nb", 1)]:
        code = f"def go(texts):\n    print('chatter')\n    return map(str.{method}, texts)"
        Path("own_translator.py").write_text(code + "#" * len(set(method)))
        system = open_system(f"python:{module}:go", "en-de", revision="1")
        assert system.translate(["a\nb"]) == [wanted] and system.usage.calls == calls
        sys.modules.pop("own_translator", None)
    assert capsys.readouterr().out == ""
    assert "has no" in refusal(f"python:{module}:gone")
    sys.modules.pop("own_translator", None)


def test_a_given_function_is_cached_only_under_a_revision():
    def adding(end):
        return lambda texts: [text + end for text in texts]

    assert [open_system(adding(end), "en-de").translate(["a"]) for end in "12"] == [["a1"], ["a2"]]
    labelled = (open_system(adding(end), "en-de", revision="one") for end in "12")
    assert [system.translate(["a"]) for system in labelled] == [["a1"], ["a1"]]


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda texts: texts[:1], "1 answers for 2 strings"),
        (lambda texts: "ab", "returned 'ab'"),
        (lambda texts: dict.fromkeys(texts, "x"), "returned {"),
        (lambda texts: ["x", None], "gave None for 'b'"),
        (lambda texts: ["x", "\ud800"], "not valid Unicode"),
        (lambda text: text.upper(), "must take a list of strings"),
    ],
)
def test_a_function_that_breaks_the_contract_is_explained(function, said):
    assert said in refusal(function)


@pytest.mark.parametrize(
    ("spec", "options", "said"),
    [
        ("t5-small", {}, "hf:google-t5/t5-small"),
        ("opnai:http://localhost", {}, "Did you mean 'openai'?"),
        ("http://localhost:5000", {}, "Put `openai:` or"),
        ("openai:localhost:8080", {}, "not a whole SPEC"),
        ("python:module", {}, "not a whole SPEC"),
        ("command: ", {}, "not a whole SPEC"),
        ("command:cat", {"model": "m"}, "`model`: this is for `openai:`"),
        ("command:cat", {"batchsize": 2}, "Did you mean 'batch_size'?"),
        ("command:cat", {"timeout": 0}, "`timeout`"),
        ("hf:m", {"prompt": "Translate:"}, "has no {text}"),
        ("openai:http://localhost", {"request": {"stream": True}}, "sets `stream` itself"),
        ("openai:http://localhost", {"key_variable": "sk-hunter2"}, "not the key"),
        ("openai:http://me:hunter2/x@localhost", {}, "not a whole SPEC"),
    ],
)
def test_a_wrong_spec_or_option_is_explained(spec, options, said):
    with pytest.raises(UserError) as error:
        open_system(spec, "en-de", **options)
    assert said in str(error.value) and "hunter2" not in str(error.value)


def test_one_string_in_place_of_a_list_is_refused():
    assert "a list of strings" in refusal("command:cat", "Save")
    assert "String 2 is not text" in refusal("command:cat", ["Save", float("nan")])


def test_every_option_has_a_flag():
    assert {*OPTIONS, "spec", "cache", "trust"} == set(Spec.model_fields)
    parser = argparse.ArgumentParser()
    parser.add_argument("--system")
    add_system_options(parser)
    Path("prompt.txt").write_bytes("Übersetze:\r\n{text}\r\n".encode("utf-8-sig"))
    given = "--system hf:m --prompt-file prompt.txt --no-cache --beam 2"
    wanted = {"spec": "hf:m", "prompt": "Übersetze:\n{text}", "beam": 2, "cache": False}
    assert spec_from(parser.parse_args(["--system", "export:mine", "--trust"])).trust
    assert spec_from(parser.parse_args(given.split())).as_written() == wanted
    with pytest.raises(UserError, match="--key-variable: this is for"):
        spec_from(parser.parse_args(["--system", "hf:m", "--key-variable", "K"]))


@pytest.mark.parametrize(
    ("language", "letters"), [("de", "äÄöÖüÜß"), ("en", ""), ("ro", "ăĂâÂîÎșȘțȚ"), ("xx", "")]
)
def test_a_languages_letters_beyond_ascii(language, letters):
    assert {one for one in vocabulary.alphabet(language) if not one.isascii()} == set(letters)


def test_a_wrong_pair_or_number_of_contexts_is_refused():
    with pytest.raises(UserError, match="not a language pair"):
        open_system("command:cat", "ende")
    with pytest.raises(UserError, match="1 contexts for 2 strings"):
        translate("en-de", "command:cat", ["a", "b"], contexts=["c"])
