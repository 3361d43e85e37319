"""Opens a run's model with the back end that it belongs to."""

from shortmt.files import read_json
from shortmt.study.jobs import ModelJob
from shortmt.study.place import Place
from shortmt.systems.fairseq.trained import TrainedModel
from shortmt.systems.neural.model import TranslationModel


def open_model(job: ModelJob, place: Place, owner: str | None = None) -> TranslationModel:
    files = place.layout.run(job.pair, owner or getattr(job, "owner", None) or job.system, job.seed)
    where = job.pair, place.data(job), files, place.threads
    if not job.pretrained:
        return TrainedModel(*where, job.view)
    if "huggingface" in read_json(files.pretrained)["model"]:
        from shortmt.systems.huggingface.model import HuggingFaceModel

        return HuggingFaceModel(*where)
    from shortmt.systems.fairseq.pretrained import FairseqModel

    return FairseqModel(*where)
