"""The languages that each multilingual model was trained on, as its model card lists them."""

from collections.abc import Iterable
from functools import lru_cache

from shortmt.text.languages import fits

# A code stands for a language in its usual script. Every model also reads these.
ALL_KNOW = "nb no sr_Latn zh zh_Hant"
LABSE = f"""{ALL_KNOW} af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi
    fr fy ga gd gl gu ha haw he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo
    lt lv mg mi mk ml mn mr ms mt my ne nl ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv
    sw ta te tg th tk tl tr tt ug uk ur uz vi wo xh yi yo zu"""
MINILM = f"""{ALL_KNOW} ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko
    ku lt lv mk mn mr ms my nl pl pt ro ru sk sl sq sr sv th tr uk ur vi"""
# The card lacks the romanised languages, which the paper and COMET's README list.
XLM_R = f"""{ALL_KNOW} af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy
    ga gd gl gu ha he hi hr hu hy id is it ja jv ka kk km kn ko ku ky la lo lt lv mg mk ml mn mr ms
    my ne nl om or pa pl ps pt ro ru sa sd si sk sl so sq sr su sv sw ta te th tl tr ug uk ur uz vi
    xh yi bn_Latn hi_Latn ta_Latn te_Latn ur_Latn"""


@lru_cache(1024)
def _knows(known: str, code: str) -> bool:
    return any(fits(code, one) for one in known.split())


def unknown_to(known: str, codes: Iterable[str]) -> list[str]:
    """Those of `codes`, such as `pt_BR`, whose language or script is not among `known`."""
    return [code for code in dict.fromkeys(codes) if not _knows(known, code)]
