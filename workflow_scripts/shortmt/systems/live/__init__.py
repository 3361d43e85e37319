"""The systems that a SPEC names: commands, servers, hub models and functions."""

from importlib.util import find_spec

from shortmt.errors import UserError
from shortmt.registry import load
from shortmt.systems.huggingface.files import CHAT_FILES, hub_files, read_settings
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Translator

# Each is imported when it is needed, since some bring requests with them.
CLIENTS = {
    "command": "systems.live.command:Command",
    "openai": "systems.live.chat:Chat",
    "libretranslate": "systems.live.libretranslate:LibreTranslate",
    "python": "systems.live.function:NamedFunction",
}
HUB_LIBRARIES = ("torch", "transformers", "ctranslate2", "sentencepiece")


def _hub_client(spec: Spec, pair: str, threads: int) -> Translator:
    """The model's files tell whether it translates by itself, or must be prompted."""
    if missing := [name for name in HUB_LIBRARIES if find_spec(name) is None]:
        raise UserError(
            f"`hf:` needs {', '.join(missing)}. Install shortmt again with its "
            "extra `hf`: in a clone, pip install '.[hf]'"
        )
    files = hub_files(spec.hub_model, CHAT_FILES)
    config = read_settings(files["config.json"])
    from shortmt.systems.huggingface.model import is_translation_model
    from shortmt.systems.live.hub import EncoderDecoder

    if spec.prompt is None and is_translation_model(config, spec.hub_model):
        return EncoderDecoder(spec, pair, threads, files)
    if config.get("quantization_config"):  # Running it would take code from elsewhere.
        raise UserError(
            f"{spec.target} is quantised. Serve it, and name the server with `openai:`."
        )
    from shortmt.systems.live.language_model import LanguageModel  # It loads torch.

    return LanguageModel(spec, pair, threads, files)


def open_client(spec: Spec, pair: str, threads: int) -> Translator:
    """The bare system that a SPEC names, unless that is an exported folder, which has remedies."""
    opener = _hub_client if spec.kind == "hf" else load(CLIENTS[spec.kind])
    return opener(spec, pair, threads)
