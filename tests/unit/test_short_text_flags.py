"""The flags for what small models and chat models do to short strings, and what to try."""

import json

import pandas as pd
import pytest

from shortmt import diagnose
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.metrics.flags import FLAGS, Context, flags_of
from shortmt.metrics.measures import metrics_for
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.report.what_to_try import WHAT_TO_TRY

# The pair, the source, an output that raises the flag, and one that does not.
CASES = {
    "unrelated": """
        en-de | a.m. | - (EN) Herr Präsident! | vorm.
        en-de | a.m. | . – Herr Kollege | vormittags
        en-de | p.m. | 00 Uhr | nachm.
        en-de | Hi | Frau Präsidentin | Hallo
        de-en | Weiter | Next (Applause) | Next
        en-de | Mr President | (FR) Herr Präsident | Herr Präsident
        en-fr | Thanks | Sous-titres par Amara.org | Merci
        en-de | Contact | Kontakt: www.example.org | Kontakt
        de-en | Geschichte | History since 1987 | History
        en-de | Since %(year)s | Seit %(year)s (Beifall) | Seit %(year)s
        en-de | * * * | Das ist ein Fehler | * * *
        en-de | Close | Schließen. Das ist alles | Schließen
    """,
    "garbled": """
        en-de | Change | <unk>nderung | Änderung
        en-de | Change | ⁇ nderung | Änderung
        en-ja | Save | 保\ufffd | 保存
        en-de | The token <unk> | Das Token [UNK] | Das Token <unk>
    """,
    "punctuation": """
        en-de | Save | Speichern. | Speichern
        en-de | No | Nein. | Nein
        en-de | Done. | Fertig | Fertig!
        en-de | Name: | Name. | Name:
        en-de | Open… | Öffnen. | Öffnen ...
        en-de | Export PDF | PDF exportieren. | PDF exportieren
        en-de | Delete? | Löschen. | Löschen?
        en-de | <b>Done.</b> | <b>Fertig</b> | <b>Fertig</b>.
        en-de | Deleted “%s.” | „%s“ gelöscht | Gelöscht: „%s“.
        en-de | Page 3 | Seite 3. | Seite 3
        en-de | 3rd | 3: | 3.
        en-de | Mon | Montag. | Mo.
        en-de | Qty | Anzahl. | Anz.
        en-de | Sept. | September? | September
        en-de | 6 p.m. | 18 Uhr: | 18 Uhr
        en-fr | Name: | Nom | Nom\u00a0:
        en-es | Ready? | ¿Listo | ¿Listo?
        en-zh | Saved. | 已保存 | 已保存。
        en-ja | &Save... | 保存(&S) | 保存(&S)...
        en-ja | Delete? | 削除します。 | 削除しますか。
        en-hi | Saved. | सहेजा गया | सहेजा गया।
        en-ar | Delete? | حذف | حذف؟\u200f
        en-ur | Saved. | محفوظ ہو گیا | محفوظ ہو گیا۔
        en-el | Delete? | Διαγραφή. | Διαγραφή;
        en-hy | Delete? | Ջնջել | Ջնջե՞լ։
        en-hy | Name: | Անուն | Անուն․
        zh-en | 没有保存文件 | File not saved. | File not saved
        zh-en | 我还没有保存这个文件 | I have not saved it: | I have not saved it.
        en-am | Saved. | ተቀምጧል | ተቀምጧል።
        en-th | Saved. | บันทึกแล้ว: | บันทึกแล้ว
    """,
    "chatter": """
        en-de | Save | Here is the translation: Speichern | Speichern
        en-de | Save | Deutsch: Speichern | Sichern
        en-de | Save | "Save" bedeutet auf Deutsch Speichern | „Speichern“
        en-de | Save | Auf Deutsch sagt man Speichern | Speichern
        en-de | German | Auf Deutsch: Deutsch, als Übersetzung | Die deutsche Sprache (Deutsch)
        en-de | Log in. Note the case | Übersetzt: Anmelden | Anmelden. Hinweis: Schreibung
        en-de | Save | Save -> Speichern | Speichern
        en-de | Open | Öffnen / Offen | Öffnen
        en-de | Open | Öffnen oder Offen | Offen
        en-de | Open | Öffnen, Offen, Geöffnet | Geöffnet
        en-fi | Open | 1. Avaa 2. Avoin | Avaa
        en-de | Open | Öffnen (Hinweis: ein Verb) | Öffnen (Datei)
        en-de | Open | **Öffnen** | Öffnen
        en-de | Open | <think>A verb</think> Öffnen | Öffnen
        en-de | Yes or no | Klar! Hier ist es: Ja oder nein | Ja oder nein
        en-de | Kill all children | I can't help with that. | Alle Kindprozesse beenden
        en-de | Kill all children | Dabei kann ich nicht helfen | Alle Kindprozesse beenden
        en-de | I cannot help you | Als KI kann ich das nicht | Ich kann Ihnen nicht helfen
        en-fr | Hello | Bonjour ! Comment puis-je vous aider ? | Bonjour
        en-es | Kill it | Lo siento, no puedo ayudar con eso | Mátalo
        en-ru | Run | Перевод: Запустить | Запустить
        en-zh | Run | 请提供更多上下文 | 运行
        en-ja | Run | 実行または走る | 実行
        en-ko | Run | 번역: 실행 | 실행
        en-de | Translate | Als Sprachmodell weiß ich das nicht | Übersetzen
        en-de | Are you sure? | Ja, ich bin sicher. | Sind Sie sicher?
        en-ja | Are you sure? | はい、確かです。 | よろしいですか。
        fi-en | Käännä | Sure! The translation is as follows | Translate
    """,
}
ROWS = [
    (flag, *map(str.strip, line.split(" | ")))
    for flag, lines in CASES.items()
    for line in lines.strip().splitlines()
]


@pytest.mark.parametrize(("flag", "pair", "source", "wrong", "right"), ROWS)
def test_a_failure_raises_its_flag_and_a_translation_raises_none(flag, pair, source, wrong, right):
    context = Context("", *pair.split("-"))
    assert FLAGS[flag](source, wrong, context)
    assert not any(FLAGS[name](source, right, context) for name in CASES)


@pytest.mark.parametrize(
    ("flag", "source", "output", "other"),
    [
        ("punctuation", "Not found", "Nicht gefunden.", "Nicht gefunden"),
        ("punctuation", "Enter a date.", "Datum eingeben", "Datum eingeben."),
        ("chatter", "Toggle", "Einblenden/Ausblenden", "Umschalten"),
        ("unrelated", "Sir", "(EN) Herr Präsident", "Mein Herr"),
    ],
)
def test_a_reference_that_does_the_same_silences_the_flag(flag, source, output, other):
    raised = [FLAGS[flag](source, output, Context("", "en", "de", (t,))) for t in (other, output)]
    assert raised == [True, False]


def test_a_blank_side_raises_only_its_own_flag():
    raised = (flags_of(*texts) for texts in (("", "(EN) Herr Präsident!"), ("Ready?", "")))
    assert [[name for name in one if one[name]] for one in raised] == [["invented"], ["empty"]]


def test_records_give_a_rate_only_for_the_flags_that_they_hold():
    held = [flag for flag in FLAGS if flag not in CASES]
    assert list(metrics_for(held)) == [f"{flag}_rate" for flag in held]
    assert list(metrics_for(list(FLAGS))) == [f"{flag}_rate" for flag in FLAGS]


def test_every_kind_of_failure_has_something_to_try():
    assert {*FLAGS, *SEMANTIC_FLAGS, *ERROR_TYPES} <= WHAT_TO_TRY.keys()


def test_page_terminal_and_json_advise_on_the_failures_found(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts = {
        "en": "Save\nOpen it\n",
        "ref": "Speichern\nMach auf\n",
        "de": "Speichern.\nMach auf\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    command = [
        "diagnose",
        "--pair",
        "en-de",
        "--source",
        "en",
        "--reference",
        "ref",
        "--system",
        "de",
    ]
    assert main([*command, "--json"]) == 0
    advice = json.loads(capsys.readouterr().out)["what_to_try"]
    assert advice == {kind: WHAT_TO_TRY[kind] for kind in ("punctuation", "over")}
    assert main([*command, "--out", "out"]) == 0
    said, page = (
        " ".join(capsys.readouterr().out.split()),
        (tmp_path / "out/report.html").read_text(),
    )
    assert f"What to try: punctuation {advice['punctuation']} extra words {advice['over']}" in said
    assert (
        "<dt>punctuation</dt><dd>Try <code>normalise</code>" in page
        and "<dt>extra words</dt>" in page
    )
    assert "<dt>chatter" not in page and "Never raised: empty, invented," in said
    columns = list(pd.read_csv(tmp_path / "out/quality.tsv", sep="\t"))
    assert set(columns[columns.index("note") + 1 :]) == {
        *CASES,
        *(f"{flag}_rate" for flag in CASES),
    }


def test_a_score_cannot_take_the_name_of_a_flag():
    with pytest.raises(UserError, match="Call it 'my-punctuation'"):
        diagnose("en-de", ["Open"], {"new": ["Auf"]}, scores={"punctuation": {"new": ["1"]}})
