"""One reader for each kind of source."""

from typing import Any

from shortmt.corpus.sources.base import Reader
from shortmt.corpus.sources.descriptions import DescriptionsReader
from shortmt.corpus.sources.files import AlignedReader, ParallelReader
from shortmt.corpus.sources.libreoffice import LibreOfficeReader
from shortmt.corpus.sources.mtdata_sets import MtdataReader
from shortmt.corpus.sources.sacrebleu_sets import SacrebleuReader
from shortmt.corpus.sources.wheels import WheelReader
from shortmt.study import sources

READERS: dict[type[sources.SourceBase], type[Reader[Any]]] = {
    sources.AlignedFiles: AlignedReader,
    sources.ParallelFile: ParallelReader,
    sources.SacrebleuSet: SacrebleuReader,
    sources.MtdataSet: MtdataReader,
    sources.Wheel: WheelReader,
    sources.Descriptions: DescriptionsReader,
    sources.LibreOffice: LibreOfficeReader,
}


def reader_of(
    source: sources.SourceBase, pair: str, for_training: bool = False, key: str = "corpus"
) -> Reader[Any]:
    return READERS[type(source)](source, pair, for_training, key)
