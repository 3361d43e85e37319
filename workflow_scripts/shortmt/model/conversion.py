"""Keeps a copy of a run's model for CTranslate2, where one can be made."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from shortmt.files import checksum, read_json, whole_folder, write_json
from shortmt.progress import log

VERSION = 1
ABOUT = "shortmt.json"


def _convert(checkpoint: Path, folder: Path) -> dict[str, Any]:
    """CTranslate2's own converter loads by fairseq's command line, so only its parts are used."""
    import torch
    from ctranslate2.converters import fairseq as theirs

    from shortmt.model.translator import Translator

    reference = Translator(checkpoint, torch.get_num_threads())
    model = reference.model.cpu()
    try:
        spec = theirs._get_model_spec(reference.settings)
    except ValueError as error:
        return {"problem": " ".join(str(error).split())}
    with torch.no_grad():
        theirs.set_transformer_encoder(spec.encoder, model.encoder)
        theirs.set_transformer_decoder(spec.decoder, model.decoder)
    spec.register_source_vocabulary(reference.source.symbols)
    spec.register_target_vocabulary(reference.target.symbols)
    spec.config.decoder_start_token, spec.config.add_source_eos = spec.config.eos_token, True
    positions = min(len(half.position_encodings.encodings) for half in (spec.encoder, spec.decoder))
    spec.validate()
    spec.optimize(quantization=None)
    spec.save(str(folder))
    return {"banned": reference.banned, "positions": positions}


def converted(checkpoint: Path, folder: Path) -> dict[str, Any] | None:
    """What a search must know of the copy in `folder`; or None if only fairseq can run it."""
    made_from = f"{VERSION} {checksum(checkpoint)}"
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        about = read_json(folder / ABOUT) if (folder / ABOUT).exists() else {}
        if about.get("made_from") != made_from:
            with whole_folder(folder) as draft:
                about = _convert(checkpoint, draft) | {"made_from": made_from}
                write_json(draft / ABOUT, about)
            if "problem" in about:
                log.info("CTranslate2 cannot run this model, so fairseq will decode it")
    return None if "problem" in about else about
