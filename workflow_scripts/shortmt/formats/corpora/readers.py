"""The reader for each kind of source."""

from typing import Any

from shortmt.formats.corpora import settings
from shortmt.formats.corpora.base import Reader
from shortmt.formats.corpora.descriptions import DescriptionsReader
from shortmt.formats.corpora.files import AlignedReader, ParallelReader
from shortmt.formats.corpora.libreoffice import LibreOfficeReader
from shortmt.formats.corpora.mtdata_sets import MtdataReader
from shortmt.formats.corpora.sacrebleu_sets import SacrebleuReader
from shortmt.formats.corpora.wheels import WheelReader

READERS: dict[type[settings.SourceBase], type[Reader[Any]]] = {
    settings.AlignedFiles: AlignedReader,
    settings.ParallelFile: ParallelReader,
    settings.SacrebleuSet: SacrebleuReader,
    settings.MtdataSet: MtdataReader,
    settings.Wheel: WheelReader,
    settings.Descriptions: DescriptionsReader,
    settings.LibreOffice: LibreOfficeReader,
}


def reader_of(source: settings.SourceBase, pair: str, **state: Any) -> Reader[Any]:
    """`state` has any further fields of `Reader`."""
    return READERS[type(source)](source, pair, **state)
