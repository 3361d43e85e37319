"""No remedy loses a word or changes white space, and none prefers an output that has lost words."""

import re

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shortmt
from shortmt.formats.pieces import spelled
from shortmt.remedies.case import Case, CaseCopies
from shortmt.remedies.registry import remedies_named
from shortmt.remedies.wrapping import remedied
from shortmt.systems.translator import Answer, Segment, Translator

NBSP, THIN = "\u00a0", "\u202f"
WORDS = {"open": "öffne", "from": "von", "file": "akte", "quiet": "leise", "now": "jetzt"}


class System(Translator):
    def __init__(self, translate, pair="en-de"):
        self.translate, self.pair, self.searches, self.seen = translate, pair, True, []

    def answers(self, segments):
        self.seen += [one.text for one in segments]
        return [Answer(self.translate(one.text)) for one in segments]


def faithful(text):
    """Word for word, and in the same case. All else stays."""

    def word(found):
        new = WORDS[found[0].lower()]
        return new.upper() if found[0].isupper() else new.title() if found[0].istitle() else new

    return re.sub(rf"\b(?:{'|'.join(WORDS)})\b", word, text, flags=re.IGNORECASE)


def squeezing(text):
    return faithful(" ".join(text.split()))


def run(translate, remedies, text, context="", pair="en-de"):
    system = translate if isinstance(translate, System) else System(translate, pair)
    return remedied(system, remedies_named(remedies), scored=True).translations(
        [Segment(text, context)]
    )[0]


TOKENS = [*WORDS, "Open", "File", "%s", "%d", "{n}", "<b>now</b>", "(now)", "10", "--all", "now,"]
GAPS = [" ", " ", " ", " ", NBSP, THIN, "  ", "     ", "\t", "\n", " \n  "]
EDGES = st.sampled_from(["", "", "", " ", "  ", "\n", NBSP])
TEXTS = st.builds(
    lambda first, words, mark, last: first + "".join(sum(words, ())[:-1]) + mark + last,
    EDGES,
    st.lists(st.tuples(st.sampled_from(TOKENS), st.sampled_from(GAPS)), min_size=1, max_size=6),
    st.sampled_from(["", "", ".", ":", "?", "…", " ...", " :", f"{NBSP}:", f"{THIN}!"]),
    EDGES,
)
EVERY_FORM = {"forms": "lower,sentence,item,carrier"}
REMEDIES = [
    *([name] for name in ("protect", "normalise", "guard", "context", "contrastive")),
    {"normalise": EVERY_FORM},
    ["protect", "normalise", "guard", "context", "contrastive"],
]


@pytest.mark.parametrize("remedies", REMEDIES, ids=",".join)
@settings(max_examples=120, derandomize=True, deadline=None)
@given(TEXTS)
def test_around_a_faithful_system_only_case_may_change(remedies, text):
    found = run(faithful, remedies, text, "Open it now.")
    assert found.casefold() == faithful(text).casefold()


@settings(max_examples=120, derandomize=True, deadline=None)
@given(TEXTS.map(str.strip))
def test_added_training_pairs_keep_their_words_and_spaces(text):
    remedy = CaseCopies(case=True, settings=Case(lower=1, capitals=1, unpunctuated=1))
    stem = re.sub(r"\s*[.:…]+\Z", "", text)
    for source, target in remedy.added_to("en-de", [(text, faithful(text))]):
        assert source.casefold() in (text.casefold(), stem.casefold())
        assert target.casefold() == faithful(source).casefold()
    assert spelled(text.split(), text) == text


@pytest.mark.parametrize(
    "text",
    [
        "  -q, --all      quiet now",
        "  start  open now",
        "File:     %s",
        "Open  File",
        "Open now.  Open file.",
        f"Open 10{NBSP}MB now",
        f"%d{THIN}file",
        f"Open file{NBSP}10",
        f"Open John{NBSP}Smith",
    ],
)
def test_protect_keeps_the_spaces_that_a_system_squeezes(text):
    assert run(squeezing, ["protect", "normalise"], text) == faithful(text)


def test_a_slip_of_two_spaces_does_not_cut_a_sentence():
    run(system := System(faithful), ["protect"], "Open the  file now.")
    assert system.seen == ["Open the  file now."]


@pytest.mark.parametrize("shortcut", ["Ctrl+P", "Ctrl-Shift-P", "F5", "Alt+Enter"])
def test_a_shortcut_after_a_tab_is_not_translated(shortcut):
    system = System(faithful)
    assert run(system, ["protect", "normalise"], f"Open\t{shortcut}") == f"Öffne\t{shortcut}"
    assert system.seen == ["open"]


def test_the_systems_own_no_break_spaces_stay():
    said = f"Vraiment «{NBSP}supprimer{NBSP}»{THIN}?"
    assert run(lambda _: said, ["protect", "normalise"], "Really delete?", pair="en-fr") == said
    assert run(lambda _: f"salut{THIN}!", ["normalise"], "Hello", pair="en-fr") == "Salut"


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("Enter <b>%s</b>.", "Gib X1 ein.", "Gib <b>%s</b> ein."),
        ("Enter <b>%s</b>.", "Nimm X1 .", "Nimm <b>%s</b>."),
        ("Why not <a>add</a>?", "Nun X1 eins X2 zufügen?", "Nun <a>eins</a> zufügen?"),
        ("Wait %dms now", "Warte X1 ms", "Warte %dms"),
        (
            "请访问https://a.org/help了解详情",
            "Visit X1 for more",
            "Visit https://a.org/help for more",
        ),
        ("请写信给ann@a.org联系", "Write to X1 now", "Write to ann@a.org now"),
        ("%s을 엽니다", "Open X1 now", "Open %s now"),
    ],
)
def test_the_space_beside_a_stand_in_goes_only_where_it_does_not_belong(source, answer, expected):
    assert run(lambda _: answer, ["protect"], source) == expected


def swallowing(text):
    """Loses the word before a placeholder or a stand-in."""
    return faithful(re.sub(r"(?i)\bfrom (?=X\d|\d|%s)", "", text))


@pytest.mark.parametrize("remedies", [["protect"], ["protect", "normalise", "guard", "context"]])
def test_protect_takes_no_answer_that_keeps_the_code_and_loses_the_word(remedies):
    assert run(swallowing, remedies, "from %s", "Open it.") == "von %s"


def test_protect_takes_no_answer_that_empties_an_element():
    def emptying(text):
        return faithful(text.replace("X1 file X2", "X1 X2"))

    assert run(emptying, ["protect"], "Open <a>file</a> now") == "Öffne <a>akte</a> jetzt"


def test_a_count_is_not_taken_for_a_name():
    table = {"X1 files": "X1-Dateien", "101 files": "101 Dateien"}
    assert run(table.get, ["protect"], "%d files") == "%d Dateien"
    assert run(table.get, ["protect"], "{format} files") == "{format}-Dateien"


def test_an_option_is_not_joined_to_its_argument():
    assert run(lambda text: faithful(text).replace(" ", "-"), ["protect"], "-f file") == "-f akte"


@pytest.mark.parametrize("text", ["Open rock&roll now", "Open case _config.yml now"])
def test_a_sign_that_looks_like_an_access_key_stays_in_its_word(text):
    assert run(faithful, ["protect"], text) == faithful(text)


def test_an_apostrophe_that_the_model_lacks_does_not_split_its_word():
    system = System(faithful)
    system.lacking = lambda characters, _: [one for one in characters if one == "’"]
    run(system, ["protect"], "don’t open ’em")
    assert system.seen == ["don’t open X1 em"]


def test_normalise_takes_no_form_that_loses_a_word():
    table = {"from django": "Django", "From Django": "Von Django"}
    assert run(table.get, ["normalise"], "From Django") == "Von Django"


def test_guard_is_not_rid_of_a_flag_by_striking_out_words():
    def striking(text):
        return text if text == "From %s" else "%s"

    assert run(striking, ["guard"], "From %s") == "From %s"
    table = {"Django admin site": "Django admin site"}
    found = run(lambda text: table.get(text, "Django"), ["guard"], "Django admin site")
    assert found == "Django admin site"


@pytest.mark.parametrize(
    ("title", "joined"),
    [("from Django", "Django. Es geht."), ("open my file", "Öffne pers. Akte. Es geht.")],
)
def test_context_takes_no_title_that_has_lost_words(title, joined):
    def system(text):
        return faithful(text) if text == title else joined

    assert run(system, ["context"], title, "It works.") == faithful(title)


@pytest.mark.parametrize("remedies", [(), ["normalise", "guard"], ["none"]], ids=",".join)
def test_files_keep_their_white_space(remedies, tmp_path):
    texts = ["  -q, --all      quiet now", "Open\tCtrl+P", f"Open 10{NBSP}MB", "Open now?"]

    def french(text):
        return faithful(text).replace("?", f"{THIN}?")

    (tmp_path / "in.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
    catalogue = polib.POFile()
    catalogue.extend(polib.POEntry(msgid=text) for text in texts)
    catalogue.save(tmp_path / "in.po")
    for suffix in ("txt", "po"):
        files = (tmp_path / f"{name}.{suffix}" for name in ("in", "out"))
        shortmt.translate_file(
            "en-fr", lambda some: list(map(french, some)), *files, remedies=remedies
        )
    expected = list(map(french, texts))
    assert (tmp_path / "out.txt").read_text("utf-8").splitlines() == expected
    assert [entry.msgstr for entry in polib.pofile(tmp_path / "out.po")] == expected
