import json
from pathlib import Path

import pytest

from shortmt.metrics.flags import FLAGS, Context, flags_of
from shortmt.text.locales import number_locale


@pytest.mark.parametrize(
    ("source", "output", "flags"),
    [
        ("Save", "Speichern", ""),
        ("", "", ""),
        ("Save 3 %s", "", "empty"),
        ("", "Vielen Dank.", "invented"),
        ("More and more people", "cada vez cada vez cada vez", "repetition"),
        ("Not at all good", "Nein, nein, nein.", "repetition punctuation"),
        ("Thank you very much indeed", "谢谢你谢谢你谢谢你", "repetition"),
        ("That is really funny", "Hahahahahaha", "repetition"),
        ("No, no, no!", "Nein, nein, nein!", ""),
        ("Those who ask", "Die, die fragen", ""),
        ("OK", "Gut, und dann gingen wir alle nach Hause.", "runaway punctuation"),
        ("请保存文件", "Please save the file", ""),
        ("Save file", "save file.", "copy punctuation"),
        ("保存", "保存", "copy"),
        ("42", "42", ""),
        ("https://example.org %s", "https://example.org %s", ""),
        ("15 files", "Dateien", "number"),
        ("15 files", "51 Dateien", "number"),
        ("100 files", "1000 Dateien", "number"),
        ("1,500.25 kg", "1.500,25 Kilo", ""),
        ("1500 kg", "1 500 kg", ""),
        ("1,500 kg", "1500 kg", ""),
        ("3 files", "Drei Dateien", ""),
        ("3 files", "Vier Dateien", "number"),
        ("1 item", "7 Einträge", "number"),
        ("8 items", "Achtung", "number"),
        ("1.5 litres", "5,1 Liter", "number"),
        ("-5 degrees", "5 Grad", "number"),
        ("10 of 10", "10 von 100", "number"),
        ("5 cats", "cinco gatos", ""),
        ("at 10:00", "um 10 Uhr", ""),
        ("at 10:30", "um 10.30 Uhr", ""),
        ("on 2024-03-01", "am 1.3.2024", ""),
        ("at 5 pm", "um 17 Uhr", ""),
        ("3月有150万人", "1.5 million in March", ""),
        ("Page 12", "صفحة ١٢", ""),
        ("Hello %(name)s", "Hallo", "placeholder"),
        ("Hello {name}", "Hallo {Name}", "placeholder"),
        ("<b>New</b>", "<b>Neu", "placeholder"),
        ("%1$s of %2$s", "%2$s von %1$s", ""),
        ('<a title="Home">Go</a>', '<a title="Start">Los</a>', ""),
        ("100% sure", "100%sicher", ""),
    ],
)
def test_flags(source, output, flags):
    assert [name for name, raised in flags_of(source, output).items() if raised] == flags.split()


CASES = Path(__file__).with_name("flags.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["why"])
def test_reported_faults_with_and_without_the_languages(case):
    flag, texts = FLAGS[case["flag"]], (case["source"], case["output"])
    assert flag(*texts) == flag(*texts, Context("", *case["pair"].split("-"))) == case["raised"]


@pytest.mark.parametrize(
    ("pair", "source", "right", "wrong"),
    [
        ("en-de", "1,500 kg", "1.500 kg", "1,500 kg"),
        ("en-de", "1.125 s", "1,125 s", "1125 s"),
        ("en-de", "Scale .5", "Maßstab 0,5", "Maßstab 5"),
        ("en-de", "Version 3.5", "Version 3.5", "Version 35"),
        ("en-de_CH", "12,500.5", "12’500.5", "12’505"),
        ("en-es_MX", "1,500", "1,500", "1.500"),
        ("en-fr", "1,234,567.8", "1\u202f234\u202f567,8", "1\u202f234,5678"),
        ("en-de", "5 billion", "5 Milliarden", "5 Billionen"),
        ("en-de", "2.5 million", "2.500.000", "2,5"),
        ("en-de", "$3m", "3 Mio. $", "30 Mio. $"),
        ("en-de", "5 m", "5 Meter", "50 Meter"),
        ("en-mi", "5 million", "5 miriona", "50 miriona"),
        ("en-es", "2 billion", "2 mil millones", "2 millones"),
        ("en-ru", "10K users", "10 тыс. человек", "10 млн человек"),
        ("en-ru", "2 files", "две папки", "три папки"),
        ("en-fi", "20 files", "kaksikymmentä tiedostoa", "tiedostoa"),
        ("en-hi", "10 million", "1 करोड़", "10 करोड़"),
        ("en-hi", "250,000", "२.५ लाख", "२५ लाख"),
        ("en-en_IN", "12,000,000", "1.2 crore", "12 crore"),
        ("en-bn", "12,345,678", "১,২৩,৪৫,৬৭৮", "১,২৩,৪৫,৬৭৯"),
        ("en-fa", "1,250.5", "۱٬۲۵۰٫۵", "۱۲۵٫۰۵"),
        ("en-he", "-5 degrees", "\u200e-5 מעלות", "5 מעלות"),
        ("en-th", "25 in 2024", "๒๕ ในปี 2567", "๒๖ ในปี 2567"),
        ("en-ja", "120 million", "1億2000万", "1億200万"),
        ("en-ja", "12,500 users", "1万2500人", "1万250人"),
        ("en-ja", "1,500.5 yen", "１，５００．５円", "１，５００円"),
        ("en-ja", "20 files", "二十個", "十二個"),
        ("en-ko", "35 million", "3천5백만", "3천5백"),
        ("en-ko", "120 million", "1억 2천만", "1억 2천"),
        ("en-zh", "5 to 6 million", "500万至600万", "5万至6万"),
        ("en-zh", "5 km", "5千米", "50千米"),
        ("zh-en", "2510亿美元", "$251 billion", "$25.1 billion"),
        ("en-de", "20 m2", "20 m²", "2 m²"),
        ("en-fr", "2024-03-01", "1 mars 2024", "1 mai 2024"),
        ("en-tr", "5% off", "%5 indirim", "%6 indirim"),
        ("en-de", "%1$s has 15", "15 hat %1$s", "%1$s hat"),
    ],
)
def test_numbers_follow_the_locale(pair, source, right, wrong):
    context = Context("", *pair.split("-"))
    assert [FLAGS["number"](source, text, context) for text in (right, wrong)] == [False, True]


SIX_FORMS = " ".join(f"{key} {{# ملف}}" for key in ("zero", "one", "two", "few", "many", "other"))


@pytest.mark.parametrize(
    ("pair", "source", "output", "flags"),
    [
        ("en-ja", "yes, no", "はい、いいえ", ""),
        ("en-ja", "Thank you so much", "ありがとうありがとうありがとう", "repetition"),
        ("en-th", "Save the document", "บันทึกบันทึกบันทึก", "repetition"),
        ("en-hi", "Cookie policy", "नीति नीति नीति", "repetition"),
        ("en-ta", "Delete this", "இதை நீக்கு", ""),
        ("en-ja", "Settings", "アプリケーションのせってい", ""),
        ("en-ar", "{n, plural, other {# files}}", f"{{n, plural, {SIX_FORMS}}}", ""),
        ("en-he", "Save", "\u200f", "empty"),
        ("en-de", "_File", "F_ile", "copy"),
        ("en-zh", "&Open", "Open(&O)", "copy"),
        ("fr-de", "l’été", "l'e\u0301\u00adte\u0301", "copy"),
        ("hi-en", "नीति", "नीति", "copy"),
        ("en-de", "{n, plural, other {#}}", "{n, plural, other {#}}", ""),
        ("en-de", "April", "April", ""),
        ("en-de", "May", "May", "copy"),
        ("en-en_GB", "Save", "Save", ""),
    ],
)
def test_flags_in_any_script(pair, source, output, flags):
    raised = flags_of(source, output, Context("", *pair.split("-")))
    assert [name for name in raised if raised[name]] == flags.split()


def test_a_plural_form_may_have_a_placeholder_for_the_sources_one():
    assert not FLAGS["number"]("1 file", "%d файл", Context("c-format plural", "en", "ru"))
    assert FLAGS["number"]("1 file", "%d файл", Context("c-format", "en", "ru"))


@pytest.mark.parametrize(
    ("code", "name"),
    [("zh_TW", "德文"), ("zh_CN", "德语"), ("sr_ME", "nemački"), ("sr", "немачки")],
)
def test_a_region_implies_its_script(code, name):
    assert number_locale(code).cldr.languages["de"] == name
