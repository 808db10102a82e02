"""Loading a model.json of any format."""

from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from hushrules.base.documents import check_format, convert
from hushrules.base.errors import InputError
from hushrules.collaboration.kernel_model import KernelModel
from hushrules.collaboration.model import KIND
from hushrules.collaboration.scorecard import Scorecard

AnyModel: TypeAlias = KernelModel | Scorecard

_FORMATS: dict[int, type[AnyModel]] = {1: KernelModel, 2: Scorecard}


def model_from(document: dict[str, Any], path: Path) -> AnyModel:
    """The model in a `model.json`. Raises InputError if it is not one."""
    if document.get("kind") != KIND:
        raise InputError(f'{path}: kind is not "{KIND}". Give a model.json written by hushrules.')
    check_format(document, max(_FORMATS), path)
    restore = "Restore the file as hushrules wrote it."
    try:
        model = convert(document, _FORMATS[document["format"]], str(path))
        msgspec.json.encode(model)  # JSON can spell half a character, which nothing can print
    except InputError as error:
        raise InputError(f"{error} {restore}") from None
    except UnicodeError:
        raise InputError(f"{path} holds text that is not Unicode. {restore}") from None
    for problem in model.inconsistencies():
        raise InputError(f"{path}: {problem}. {restore}")
    return model
