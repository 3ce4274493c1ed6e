"""The built-in datasets' class names, in whole words. These spell a name out, and add nothing to it."""

from fsqs.data.class_names import readable
from fsqs.tracks import DataRequest

_WORDS = {
    "addcontact": "add contact",
    "commandstop": "command stop",
    "createoradd": "create or add",
    "datetime": "date time",
    "dontcare": "don't care",
    "hearteyes": "heart eyes",
    "iot": "smart home",
    "lightchange": "light change",
    "lightdim": "light dim",
    "lightoff": "light off",
    "lighton": "light on",
    "lightup": "light up",
    "mpg": "miles per gallon",
    "oos": "out of scope",
    "pto": "paid time off",
    "qa": "question",
    "querycontact": "query contact",
    "sendemail": "send email",
}


def describe(request: DataRequest, label: str) -> str:
    """Return the words for one of a dataset's classes."""
    if request.label_column == "stars":
        return f"{label} out of 5 stars"
    return " ".join(_WORDS.get(word, word) for word in readable(label).split())
