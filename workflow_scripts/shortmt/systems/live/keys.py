"""Decides which server may be sent a key. An address may come from a file that somebody sent."""

import os
from urllib.parse import urlsplit

from shortmt.errors import UserError
from shortmt.systems.spec import Spec

USUAL_VARIABLES = {"openai": "OPENAI_API_KEY", "libretranslate": "LIBRETRANSLATE_API_KEY"}
ISSUERS = {"OPENAI_API_KEY": "api.openai.com", "LIBRETRANSLATE_API_KEY": "libretranslate.com"}
PORTS = {"http": 80, "https": 443}


def address_variable(key_variable: str) -> str:
    """The variable in which the user says whose key it is, as OpenAI's own client has it."""
    return f"{key_variable.removesuffix('_API_KEY')}_BASE_URL"


def _place(address: str) -> tuple[str, str | None, int | None, str]:
    """The path counts, because the customers of a gateway share its host."""
    url = urlsplit(address.strip())
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/translate")
    return url.scheme, url.hostname, url.port or PORTS.get(url.scheme), path


def belongs_to(key_variable: str, address: str) -> bool:
    """Whether the address is that of the key's issuer, or the one that the user has set for it."""
    place, variable = _place(address), address_variable(key_variable)
    if place[:3] == ("https", ISSUERS.get(key_variable), PORTS["https"]):
        return True
    try:
        return place == _place(os.environ.get(variable, ""))
    except ValueError:
        raise UserError(f"{variable} holds no address. Correct it, or unset it.") from None


def variable_for(spec: Spec) -> str | None:
    """The variable whose key the server is sent, if any."""
    usual = USUAL_VARIABLES[spec.kind]
    return spec.key_variable or (usual if belongs_to(usual, spec.target) else None)


def check_written_in_a_file(spec: Spec) -> None:
    """A study or an export could name any of its reader's variables, beside any address."""
    if (variable := spec.key_variable) and not belongs_to(variable, spec.target):
        raise UserError(
            f"{spec.spec} would be sent the key in {variable}, and a file alone cannot allow that. "
            f"If the key is that server's, set {address_variable(variable)} to its URL."
        )
