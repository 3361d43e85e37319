"""No sentence is lost, whatever the system, and a text is cut only between sentences."""

import random
import re

import pytest

import shortmt
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.remedies.registry import remedies_named
from shortmt.remedies.wrapping import remedied
from shortmt.systems.translator import Answer, Ranked, Segment, Spelt, Translator

FULL, DELETE = "The disk is full.", "Delete a file or two."


def first_sentence(text):
    return re.split(r"(?<=[.!?])\s+(?=\w)", text)[0]


class Recording:
    def __init__(self, translate):
        self.translate, self.asked = translate, []

    def __call__(self, texts):
        self.asked += texts
        return list(map(self.translate, texts))


class Model(Translator):
    """Stands for a translation model that shortmt runs itself."""

    searches = True

    def __init__(self, translate=str, pair="en-de"):
        self.pair, self.translate, self.asked = pair, translate, []

    def answers(self, segments):
        self.asked += segments
        return [Answer(self.translate(one.text)) for one in segments]


def through(model, segments, remedies=()):
    segments = [Segment(one) if isinstance(one, str) else one for one in segments]
    return remedied(model, remedies_named(remedies)).translations(segments)


@pytest.mark.parametrize("remedies", [[], ["none"], ["normalise", "guard"]])
def test_a_system_that_stops_after_one_sentence_is_asked_for_each(remedies):
    texts = [f"{FULL} {DELETE}", "Done. Go on.", "cannot open %s. try again", "One sentence."]
    keys = {name: {"encoder": "none"} if name == "guard" else None for name in remedies}
    system = Recording(first_sentence)
    assert shortmt.translate("en-de", system, texts, remedies=keys) == texts


def test_a_command_fills_a_catalogue_with_both_sentences(tmp_path):
    source, out = tmp_path / "in.po", tmp_path / "out.po"
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: de\\n"\n'
    source.write_text(f'{header}\nmsgid "{FULL} {DELETE}"\nmsgstr ""\n')
    system = r"command:sed -e 's/\. .*/./' -e s/disk/Platte/ -e s/file/Datei/"
    files = ["--input", str(source), "--output", str(out)]
    assert main(["translate", "--pair", "en-de", "--system", system, *files]) == 0
    assert 'msgstr "The Platte is full. Delete a Datei or two."' in out.read_text()


def test_a_system_that_loses_nothing_sees_the_whole_text_once():
    system = Recording(str.upper)
    assert shortmt.translate("en-de", system, [f"{FULL} {DELETE}"]) == [f"{FULL} {DELETE}".upper()]
    assert system.asked == [f"{FULL} {DELETE}"]


def test_two_sentences_that_a_system_runs_together_stay_so():
    merging = Recording(lambda text: text.replace(". D", ", so d"))
    found = shortmt.translate("en-de", merging, [f"{FULL} {DELETE}"])
    assert found == ["The disk is full, so delete a file or two."]


def test_an_initial_ends_a_sentence_only_if_much_is_lost():
    system = Recording(lambda text: text.replace("M.", "Mr"))
    assert shortmt.translate("fr-en", system, ["Merci, M. Adams."]) == ["Merci, Mr Adams."]
    assert len(system.asked) == 1
    text = "Use plan B. Then delete a file."
    assert shortmt.translate("en-de", Recording(first_sentence), [text]) == [text]


def test_the_answers_that_check_reads_stay_bare():
    system = shortmt.open_system(Recording(first_sentence), "en-de")
    assert [one.text for one in system.answers([f"{FULL} {DELETE}"])] == [FULL]


def test_an_answer_that_stops_early_in_a_long_sentence_is_left_out():
    long, short = " ".join(["word"] * 40), " ".join(["word"] * 12)
    found = shortmt.translate("en-de", Recording(lambda text: text[:19]), [long, short])
    assert found == ["", short[:19]] and "too short to be whole" in found.warnings[0]


@pytest.mark.parametrize(
    ("pair", "pieces"),
    [
        ("en-de", ["Dr. Smith runs v2.0.1, e.g. Firefox.", "See http://a.org/b?C=1.", "Done!"]),
        ("en-de", ["Call System.IO.File for it.", "Run `make all. Then` now."]),
        ("en-de", ['<a title="The first one. The second">Open it now</a>.', "<b>Then</b> go."]),
        ("en-de", ["<b>The disk is full.</b>", "%s was deleted."]),
        ("en-de", ["{n, plural, one {There is one file. Delete it.} other {# files. Go.}} Do so."]),
        ("en-de", ['He said: "The disk is full.', "Delete a file or two.", 'Then go."']),
        ("en-de", ["1. Open the file that you want. 😀"]),
        ("en-de", ["Max. Size"]),
        ("en-de", ["The download takes approx. five minutes."]),
        ("de-en", ["Am 3. Oktober z. B. in Berlin.", "Das ist gut so."]),
        ("de-en", ["Das Haus wurde erst im 19. Jahrhundert gebaut.", "Es steht noch."]),
        ("en-de", ['"It is a bit late," Ms. Doe said to J. Smith.', "Then she left."]),
        ("fr-en", ["Il a dit : « Bonjour à tous. »", "Puis il est parti !"]),
    ],
)
def test_a_model_is_given_single_sentences(pair, pieces):
    model, text = Model(pair=pair), " ".join(pieces)
    assert through(model, [text]) == [text]
    assert [one.text for one in model.asked[: len(pieces)]] == pieces


def test_cutting_and_joining_loses_no_character():
    chance = random.Random(1)
    bits = [
        FULL,
        DELETE,
        "磁盘已满。",
        "Mr.",
        "%s",
        "<b>",
        '"',
        ")",
        "!",
        "…",
        "😀",
        "é",
        "{",
        "3.",
    ]
    bits += [" ", " ", "  ", "\n", "\n\n", "\t", "\u00a0"]
    texts = ["".join(chance.choices(bits, k=chance.randrange(12))) for _ in range(500)]
    assert through(Model(), texts) == texts


def test_the_space_between_sentences_follows_the_script():
    english, chinese = [FULL, DELETE], ["磁盘已经满了。", "请删除一两个文件。"]
    into = Model(dict(zip(english, chinese, strict=True)).get, "en-zh")
    assert through(into, [" ".join(english)]) == ["".join(chinese)]
    assert through(into, ["\n".join(english)]) == ["\n".join(chinese)]
    out_of = Model(dict(zip(chinese, english, strict=True)).get, "zh-en")
    assert through(out_of, ["".join(chinese)]) == [" ".join(english)]


def test_a_text_is_empty_if_one_of_its_sentences_has_no_translation():
    model = Model(lambda text: "" if text == DELETE else text)
    assert through(model, [f"{FULL} {DELETE}", FULL]) == ["", FULL]


def test_a_long_sentence_that_a_model_cannot_manage_is_cut_at_its_clauses():
    clauses = [f"clause {n} has {'some ' * 6}words," for n in range(4)]
    model, text = Model(lambda text: text if len(text) < 100 else "Lost."), " ".join(clauses)
    assert through(model, [text]) == [text]
    assert [one.text for one in model.asked[1:]] == [" ".join(clauses[:2]), " ".join(clauses[2:])]


def test_each_sentence_gets_the_search_that_a_remedy_asks_for():
    model, search = Model(), Ranked(4, 2)
    through(model, [Segment(f"{FULL} {DELETE}", search=search)])
    assert model.asked == [Segment(FULL, search=search), Segment(DELETE, search=search)]


def test_a_title_is_not_cut_off_from_its_context():
    model, title = Model(), Segment("Bank closes its last branch", FULL)
    assert through(model, [title], ["context"]) == [title.text]
    assert [one.text for one in model.asked] == [f"{title.text}. {FULL}"]


def test_a_sentence_that_no_model_can_take_is_refused_before_any_is_translated():
    model = Model()
    assert through(model, [" ".join([FULL] * 300)]) and len(model.asked) == 300
    with pytest.raises(UserError, match="has 201 words, and a translation model can take 200"):
        through(model, [FULL, " ".join(["word"] * 201)])
    assert len(model.asked) == 300


def test_a_model_respells_only_the_answers_that_may_lack_a_letter():
    class Lacking(Model):
        def lacking(self, characters, side):
            return [one for one in characters if one == "Ä"]

        def answers(self, segments):
            self.asked += segments
            own = {"Change": Answer("nderung"), "Save": Spelt("Speichern")}
            return [Answer("Änderung") if one.search else own[one.text] for one in segments]

    model = Lacking()
    assert through(model, ["Change", "Save"]) == ["Änderung", "Speichern"]
    assert [one.text for one in model.asked if one.search] == ["Change"]
