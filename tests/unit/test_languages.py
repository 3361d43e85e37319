"""Languages' codes and names. A neighbouring language or script is never taken in silence."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from helpers import write
from shortmt.errors import UserError
from shortmt.formats.columns import column
from shortmt.formats.corpora.mtdata_sets import MtdataReader
from shortmt.formats.corpora.settings import MtdataSet, Wheel
from shortmt.formats.corpora.wheels import WheelReader
from shortmt.formats.streams import Input
from shortmt.study.new_study.sources import columns_of
from shortmt.study.schema.load import validate
from shortmt.systems.huggingface.languages import choose
from shortmt.text.languages import UNSPLIT, code_of, codes_of, differs, languages_of, name_of

# Some of the codes of each family.
CODES = {
    "nllb": "ace_Arab ace_Latn aka_Latn arb_Arab arz_Arab deu_Latn hrv_Latn kor_Hang nno_Latn "
    "nob_Latn pbt_Arab pes_Arab por_Latn prs_Arab srp_Cyrl swh_Latn tgl_Latn twi_Latn yue_Hant "
    "zho_Hans zho_Hant",
    "m2m": "ar de fa he hr no ns pt sr tl zh",
    "marian": "cmn cmn_Hans cmn_Hant pt pt_br srp_Cyrl srp_Latn yue",
}
RIGHT = {
    "nllb": "zh=zho_Hans cmn=zho_Hans zh_TW=zho_Hant zh_HK=zho_Hant zho_Hant=zho_Hant yue=yue_Hant "
    "de_CH=deu_Latn de_formal=deu_Latn ger=deu_Latn pt_BR=por_Latn nb=nob_Latn ar=arb_Arab "
    "ar_EG=arb_Arab arz=arz_Arab ko=kor_Hang fa=pes_Arab prs=prs_Arab fil=tgl_Latn sw=swh_Latn "
    "tw=twi_Latn ak=aka_Latn pbt=pbt_Arab sr_Cyrl=srp_Cyrl ace_Latn=ace_Latn",
    "m2m": "zh_CN=zh arb=ar deu_Latn=de iw=he ns=ns no=no pt_BR=pt sr=sr",
    "marian": "zh=cmn_Hans zh_TW=cmn_Hant pt=pt pt_BR=pt_br pt_PT=pt sr_Latn=srp_Latn",
}


@pytest.mark.parametrize("family", RIGHT)
def test_a_language_is_found_among_a_models_codes(family):
    wanted = dict(case.split("=") for case in RIGHT[family].split())
    assert {code: choose(code, CODES[family].split(), "key") for code in wanted} == wanted


@pytest.mark.parametrize(
    ("family", "code", "said"),
    [
        ("nllb", "sr_Latn", "If your text is 'srp_Cyrl', set `key`"),
        ("nllb", "sr", "'srp_Cyrl'"),
        ("nllb", "no", "'nno_Latn' or 'nob_Latn'"),
        ("nllb", "ace", "'ace_Arab' or 'ace_Latn'"),
        ("nllb", "yue_Hans", "'yue_Hant'"),
        ("nllb", "ps", "'pbt_Arab'"),
        ("nllb", "swc", "'swh_Latn'"),
        ("nllb", "bs", "has no language 'bs'"),
        *(("m2m", code, "'zh'") for code in ("zh_TW", "zho_Hant", "yue")),
        ("m2m", "sr_Latn", "'sr'"),
        ("m2m", "nb", "'no'"),
        ("m2m", "arz", "'ar'"),
        ("marian", "sr", "'srp_Cyrl' or 'srp_Latn'"),
    ],
)
def test_a_doubt_is_an_error_that_names_the_nearest_codes(family, code, said):
    with pytest.raises(UserError, match=said):
        choose(code, CODES[family].split(), "key")


def test_text_is_tokenised_under_the_codes_that_stored_studies_used():
    pairs = ["eng_Latn-zho_Hant", "yue-chi", "spa-ger", "iw-tl", "KOR-fra"]
    wanted = [("en", "zh"), ("zh", "zh"), ("spa", "ger"), ("iw", "tl"), ("ko", "fr")]
    assert list(map(languages_of, pairs)) == wanted
    assert [name_of(code) for code in UNSPLIT] == ["Tibetan", "Dzongkha", "Khmer", "Lao", "Burmese"]


def test_words_that_name_a_language():
    named = {"ger": "de", "deu_Latn": "de", "Greek": "el", "Bengali": "bn", "Farsi": "fa"}
    named |= {"tl": "tl", "cmn": "zh", "pt-BR": "pt"}
    named |= dict.fromkeys(["in", "src", "label", "Thailand", "French fries", "xx", ""])
    assert {word: code_of(word) for word in named} == named


@pytest.mark.parametrize("header", ["English,Hindi", "eng_Latn,hin_Deva", "text.eng,text.hin"])
def test_any_languages_name_or_code_makes_a_header(tmp_path, header):
    write(tmp_path / "a.csv", [header, "Yes,हाँ"])
    for chosen in (2, None):
        cells = column(Input(tmp_path / "a.csv", column=chosen), "reference", ("en", "hi"))
        assert [cell.text for cell in cells] == ["हाँ"]


def test_a_files_own_language_is_compared_under_any_of_its_codes():
    assert all(differs(*both) for both in [("fra", "de"), ("de-DE", "spa"), ("ms", "id")])
    same = [("iw-IL", "he"), ("deu", "de"), ("nor", "nb"), ("gmw", "de"), ("und", "de")]
    assert not any(differs(*both) for both in same)


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        *{"zh_TW": "zh_Hant", "zho": "zh_Hans", "spa": "es", "sr_Latn": "sr@latin"}.items(),
        *dict.fromkeys(["yue", "zh_HK", "pt", "es_MX", "de"]).items(),
    ],
)
def test_a_wheels_locale(code, wanted):
    locales = ["de_formal", "es", "pt_BR", "sr", "sr@latin", "zh_Hans", "zh_Hant"]
    members = [f"app/{locale}/LC_MESSAGES/main.po" for locale in locales]
    reader = WheelReader(Wheel(wheel="app==1", sha256="0" * 64), f"en-{code}")
    if wanted:
        assert reader._catalogues(members) == {"app/main": f"app/{wanted}/LC_MESSAGES/main.po"}
    else:
        with pytest.raises(UserError, match="set its `locale`"):
            reader._catalogues(members)


def test_a_catalogues_corpus_must_be_in_the_pairs_language_and_script():
    def is_reversed(pair, *languages):
        reader = MtdataReader(MtdataSet(mtdata="A-b-1-eng-zho"), pair)
        reader.entry = SimpleNamespace(did=SimpleNamespace(langs=languages))
        return reader._is_reversed()

    assert is_reversed("zh-en", "eng", "zho_CN") and not is_reversed("en-yue", "eng", "yue")
    for pair in ("en-yue", "en-zh_TW"):
        with pytest.raises(UserError, match=f"not a corpus of {pair}"):
            is_reversed(pair, "eng", "zho_CN")
        with pytest.raises(UserError, match=f"wmt22 has en-zh, which is not {pair}"):
            validate({"name": "s", "pairs": {pair: {"corpus": {"sacrebleu": "wmt22"}}}})


def test_a_study_of_plain_text_needs_no_names_of_languages(tmp_path):
    files = {side: write(tmp_path / side, ["Text"]) for side in ("source", "target")}
    script = f"""
import sys
sys.modules["language_data"] = None
from shortmt.formats.corpora.readers import reader_of
from shortmt.study.schema.load import validate
study = validate({{"name": "s", "pairs": {{"eng-de": {{"corpus": {files!r}}}}}}})
print(next(reader_of(study.pairs["eng-de"].corpus[0], "eng-de").segments()).target)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "Text\n", done.stderr


def test_a_pair_may_have_regions_and_scripts():
    wanted = dict.fromkeys(["en-pt-BR", "en-pt_BR", "en-pt-br", "EN-PT-BR"], "en pt_BR")
    wanted |= {"en-zh-Hant": "en zh_Hant", "eng_Latn-deu_Latn": "eng_Latn deu_Latn"}
    wanted |= {"pt-BR-en": "pt_BR en", "en-us-de": "en_US de", "en-US-de-DE": "en_US de_DE"}
    wanted |= {"zh-hans-cn-es-419": "zh_Hans_CN es_419", "en-fr-CA": "en fr_CA"}
    wanted |= {"es-ar": "es ar", "en-DE": "en de", "por-bre": "por bre", "fr-br": "fr br"}
    assert {pair: " ".join(codes_of(pair)) for pair in wanted} == wanted


@pytest.mark.parametrize("pair", ["pt-BR", "pt-br", "en-us", "zh-CN", "fr-CA", "es-AR", "de-DE"])
def test_one_locale_is_not_a_pair(pair):
    with pytest.raises(ValueError, match="is one language and its region"):
        codes_of(pair)


@pytest.mark.parametrize(
    ("pair", "said"), [("en-fr-ca", "'en-fr_CA' or 'en_FR-ca'"), ("zh-Hant", "not a language pair")]
)
def test_a_doubtful_pair_is_refused(pair, said):
    with pytest.raises(ValueError, match=said):
        codes_of(pair)


@pytest.mark.parametrize(
    ("pair", "header"),
    [
        ("en-pt-BR", "en,pt-PT,pt-BR"),
        ("en-pt_BR", "EN_US,pt,pt_br"),
        ("en-pt", "en,pt-BR,pt"),
        ("en-pt-BR", "English (US),Portuguese (Portugal),Portuguese (Brazil)"),
        ("en-pt-BR", "English,Portuguese,Brazilian Portuguese"),
        ("en-zh-Hant", "en,zh-CN,zh-TW"),
        ("en-zh-Hant", "en,zho_Hans,zho_Hant"),
        ("en-zh_TW", "English,Chinese (Simplified),Traditional Chinese"),
        ("en-sr-Latn", "en,sr,sr@latin"),
        ("eng_Latn-deu_Latn", "eng_Latn,nld_Latn,deu_Latn"),
        ("eng_Latn-deu_Latn", "English,notes,Deutsch"),
        ("en-de", "Source (en),French fries,Target (de)"),
        ("en-hi", "English text,notes,हिन्दी"),
        ("en-de", "Source Text,notes,target_string"),
        ("en-ast", "English,Spanish,Asturian"),
        ("en-yue", "en,zh,yue"),
    ],
)
def test_a_pair_finds_its_columns(tmp_path, pair, header):
    write(tmp_path / "a.csv", [header, "source,other,reference text"])
    for chosen, role in [(None, "source"), (None, "reference"), (3, "reference")]:
        (cell,) = column(Input(tmp_path / "a.csv", column=chosen), role, codes_of(pair))
        assert cell.text.split()[0] == role


def test_init_finds_the_column_of_the_pairs_region(tmp_path):
    write(tmp_path / "a.csv", ["en,pt-PT,pt-BR", "Screen,Ecrã,Tela"])
    found = columns_of(Input(tmp_path / "a.csv"), languages_of("en-pt"), codes_of("en-pt-BR"))
    assert found == ("en", "pt-BR")


def test_a_column_in_another_script_is_not_taken(tmp_path):
    write(tmp_path / "a.csv", ["en,zh-CN", "Yes,是"])
    with pytest.raises(UserError, match="Say which is the reference"):
        next(column(Input(tmp_path / "a.csv"), "reference", codes_of("en-zh-Hant")))
