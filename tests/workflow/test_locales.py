"""Folders of locales, and texts that come from Python."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shortmt
from shortmt.cli import main
from shortmt.formats.locale_folders import LocaleFolder

SOURCE = {"open": "Open the file", "greet": "Hello, %s", "later": "Not now"}
TRANSLATED = {
    "de": {"open": "Datei öffnen", "greet": "Hallo, %s"},
    "pt_BR": {"greet": "Olá <script>", "open": "Abrir o arquivo", "later": "Agora não"},
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def lines(pattern, texts):
    return "".join(pattern.format(*pair) + "\n" for pair in texts.items())


def gettext_tree(root, translated=TRANSLATED):
    for locale, texts in translated.items():
        pairs = {text: texts.get(key, "") for key, text in SOURCE.items()}
        save(f"{root}/{locale}/LC_MESSAGES/app.po", lines('msgid "{}"\nmsgstr "{}"', pairs))


def android(texts):
    strings = lines('<string name="{}"><![CDATA[{}]]></string>', texts)
    return f"<resources>{strings}</resources>"


LAYOUTS = {
    "values/s.xml values-de/s.xml values-pt-rBR/s.xml": android,
    "Base.lproj/L.strings de.lproj/L.strings pt-BR.lproj/L.strings": '"{}" = "{}";',
    "app.properties app_de.properties app_pt_BR.properties": "{}={}",
    "en-US/app.ftl de/app.ftl pt-BR/app.ftl": "{} = {}",
    "en.json de.json pt-br.json": json.dumps,
    "io/en/id.json io/de/id.json io/pt_BR/id.json": json.dumps,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_of_one_language_in_each_file(layout):
    writer, code = LAYOUTS[layout], "{ $name }" if ".ftl" in layout else "%s"
    for name, texts in zip(layout.split(), [SOURCE, *TRANSLATED.values()], strict=True):
        content = lines(writer, texts) if isinstance(writer, str) else writer(texts)
        save(f"app/{name}", content.replace("%s", code))
    save("app/package.json", "not even JSON")
    found = shortmt.diagnose_locales("app", resamples=100)
    counts = found.overview[["locale", "segments", "untranslated", "placeholder"]]
    assert counts.to_numpy().tolist() == [["de", 2, 1, 0], ["pt_BR", 3, 0, 1]]
    place = found.flagged[["file", "line", "source"]].to_numpy().tolist()
    assert place == [[f"app/{layout.split()[2]}", 1, f"Hello, {code}"]]


def test_a_file_without_messages_counts_as_missing():
    for root in ("old", "new"):
        save(f"{root}/values-de/colours.xml", "<resources><color>#fff</color></resources>")
    save("s.xml", android(SOURCE))
    save("old/values-de/s.xml", android(TRANSLATED["de"]))
    save("new/values-de/s.xml", android({}))
    found = shortmt.diagnose_locales(["old", "new"], source="s.xml", resamples=100)
    assert (found.overview["empty"].tolist(), found.warnings) == ([0, 2], [])


def test_a_string_catalogue_is_a_folder_of_locales():
    strings = {
        text: {
            "localizations": {
                locale.replace("_", "-"): {"stringUnit": {"value": texts[key]}}
                for locale, texts in TRANSLATED.items()
                if key in texts
            }
        }
        for key, text in SOURCE.items()
    }
    save("a.xcstrings", json.dumps({"sourceLanguage": "en", "strings": strings}))
    found = shortmt.diagnose_locales("a.xcstrings", resamples=100)
    assert found.untranslated == {"de": 1, "pt_BR": 0}
    assert found.gate(forbid=["placeholder"]).forbidden["locale"].tolist() == ["pt_BR"]


def test_a_locale_is_told_from_other_parts_of_a_path():
    wanted = {
        "sr@latin/LC_MESSAGES/a.po": "sr_Latn",
        "res/values-b+zh+Hant/s.xml": "zh_Hant",
        "res/values-de-land/s.xml": "de",
        "res/values-night/s.xml": "",
        "res/values-car/s.xml": "",
        "src/app/lib.json": "",
        "l10n/app_fil.arb": "fil",
        "messages.es-419.xlf": "es_419",
    }
    for name in [*wanted, "sr@latin/LC_MESSAGES/a.mo", "node_modules/de.json", ".git/fr.json"]:
        save(name, "")
    locales = LocaleFolder(Path()).locales
    assert {str(path): name for name in locales for path in locales[name].values()} == wanted


def command(options):
    return main(["diagnose", "--resamples", "100", *options.split()])


def test_one_command_gives_one_report_and_one_verdict(capsys):
    gettext_tree("locale")
    assert command("--system locale --out out --forbid placeholder") == 1
    said = capsys.readouterr().out
    assert "locale/pt_BR/LC_MESSAGES/app.po:4" in said and "2 locale(s) have 5 segments" in said
    page = Path("out/report.html").read_text()
    assert "Portuguese (Brazil)" in page and "Olá &lt;script&gt;" in page and "<script" not in page
    for name in ("locales", "quality", "summary", "segments"):
        assert set(pd.read_csv(f"out/{name}.tsv", sep="\t")["locale"]) == {"de", "pt_BR"}
    assert command("--system locale --pair en --locales de --forbid placeholder") == 0
    assert command("--system locale --locales de --forbid empty") == 1


def test_systems_are_scored_against_a_folder_of_references(capsys):
    gettext_tree("human", TRANSLATED | {"fr": {"open": "Ouvrir"}})
    gettext_tree("old")
    gettext_tree("new", {"de": {"open": "Datei auf", "greet": "Hallo, %s", "later": "Später"}})
    assert command("--reference human --system old new --json") == 0
    found = json.loads(capsys.readouterr().out)
    ter = {(row["locale"], row["system"]): row["ter_short"] for row in found["locales"]}
    # German has five reference words. A locale that a system lacks is wholly wrong.
    assert ter == {("de", "old"): 0, ("de", "new"): 20, ("pt_BR", "old"): 0, ("pt_BR", "new"): 100}
    assert found["warnings"][0] == "No system has these locales of the reference: fr."


def test_a_pair_takes_one_locale_from_a_folder():
    gettext_tree("locale")
    found = shortmt.diagnose("en-pt-BR", "locale", "locale", resamples=100)
    assert found.scored.runs[0].texts == ["Abrir o arquivo", "Olá <script>", "Agora não"]


def test_a_pair_is_told_which_locale_and_messages_it_got():
    gettext_tree("locale", {"pt_BR": {"open": "Abrir o arquivo", "later": "Agora não"}})
    said = " ".join(shortmt.diagnose("en-pt", "locale", "locale", resamples=100).warnings)
    assert "1 messages that are not translated" in said and "pt_BR is read for pt" in said


def test_two_files_for_one_locale_are_refused():
    for name in ("en", "pt-BR", "pt_BR"):
        save(f"app/{name}.json", json.dumps(SOURCE))
    with pytest.raises(shortmt.UserError, match="are both for pt_BR"):
        shortmt.diagnose_locales("app")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--system locale --pair en-fr", "has no locale 'fr'"),
        ("--system locale --weights a.txt", "--weights cannot be given"),
        ("--system locale --reference a.txt", "a.txt is not a folder of locales"),
        ("--system empty", "holds no catalogues"),
        ("--system locle", "There is no file locle"),
        ("--system a.txt --source a.txt", "Give the languages"),
        ("--system a.txt --pair en-de", "--source FILE"),
        ("--system a.txt --source a.txt --pair pt-BR", "as in 'en-pt-BR'"),
        ("--system keys", "no file has its source texts in en"),
        ("--system broken", "broken/pt_BR/LC_MESSAGES/app.po, line 1"),
        ("--system no1 no2 --source a.txt --pair en-de", "There is no file no1"),
        ("--system locale --pair en-de --weights a.txt", "go line by line"),
        ("--system blank --pair en-de", "No message is translated into de"),
    ],
)
def test_a_mistake_exits_with_2(capsys, options, message):
    gettext_tree("locale")
    shutil.copytree("locale", "broken")
    gettext_tree("blank", {"de": {}})
    for name in ("a.txt", "empty/a.txt", "keys/de.ftl", "broken/pt_BR/LC_MESSAGES/app.po"):
        save(name, "a = b\nc = d\n")
    assert command(options) == 2
    assert message in capsys.readouterr().err


EN, DE, MT = ["Open", "Line\nbreak", "."], ["Öffnen", "Umbruch", "."], ["Auf", None, "."]
FRAME = pd.DataFrame({"source": EN, "reference": DE, "mt": MT})


@pytest.mark.parametrize(
    ("source", "systems", "references", "names"),
    [
        (EN, MT, DE, ["system"]),
        (tuple(EN), {"a": MT, "b": [MT, np.array(MT)]}, [DE, DE], ["a", "b", "b"]),
        (EN, [MT, MT], Path("de"), ["system 1", "system 2"]),
        ("en", {"a": ["Auf", "", "."]}, DE, ["a"]),
        (FRAME, FRAME, FRAME, ["system"]),
        (FRAME["source"], FRAME["mt"], ["de"], ["mt"]),
        (EN, pd.DataFrame({"old": MT, "new": MT}), FRAME, ["old", "new"]),
    ],
    ids=range(7),
)
def test_texts_from_python(source, systems, references, names):
    save("en", "Open\nLine break\n.\n")
    save("de", "\n".join(DE))
    scored = shortmt.diagnose("en-de", source, systems, references, resamples=100).scored
    assert scored.test_set.sources == ["Open", "Line break", "."]
    assert scored.test_set.references[0] == DE
    assert [(run.system, run.texts) for run in scored.runs] == [
        (n, ["Auf", "", "."]) for n in names
    ]


def test_numbers_from_python():
    numbers = [1.125, 2, 12.5]
    extras = {
        "weights": numbers,
        "scores": {"mine": {"a": np.array(numbers)}},
        "labels": list("xxy"),
    }
    scored = shortmt.diagnose("en-de", EN, {"a": MT}, DE, resamples=100, **extras).scored
    assert scored.weights.tolist() == scored.runs[0].scores["mine"] == numbers
    assert scored.labels == ["x", "x", "y"]


@pytest.mark.parametrize(
    ("source", "systems", "message"),
    [
        (EN, {"mine": DE[:2]}, "the source has 3, mine has 2"),
        (["a", "b"], ["x", "y"], "could be texts or files"),
        (FRAME["source"], FRAME["mt"][::-1], "index of the source in another order"),
        ([["Open", "it"]], ["Auf"], "the source holds a list"),
        ("x", ["Guten Tag", "Hallo"], "give one for each segment"),
        (EN, {}, "no system to diagnose"),
        (EN, {"a\n": MT}, "needs a printable name"),
        (EN, pd.concat([FRAME["mt"]] * 2, axis=1), "two columns of one name"),
        (EN, [FRAME["mt"], FRAME["mt"].fillna("a")], "Two systems would be called 'mt'"),
    ],
    ids=range(9),
)
def test_a_doubt_about_texts_is_refused(source, systems, message):
    for name in "xy":
        save(name, "text\n")
    with pytest.raises(shortmt.UserError, match=message):
        shortmt.diagnose("en-de", source, systems)
