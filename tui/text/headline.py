"""The answer, above the pane."""

from ...model.text import printable
from .labels import fit
from .lines import Line, clip, text_width, width_of
from .sentence import Sentence
from .styles import BOLD, DIM, FIGURE, PLAIN


def headline(sentence: Sentence, width: int) -> Line:
    """The cost comes first, so no width can cut it. A long name gives way to the first thing said of it."""
    if sentence.figure:
        start = [(" ".join(filter(None, sentence.figure)), FIGURE), ("  ", DIM)]
    elif sentence.name:
        start = [(sentence.lead, DIM), (printable(sentence.cost), FIGURE), ("  ", PLAIN)]
    else:
        return _ended(
            [(sentence.lead, BOLD), (printable(sentence.cost), PLAIN)], sentence, width, may_drop_all=True
        )
    room = width - width_of(start)
    name = sentence.name or sentence.title.lower()
    first_said = ", ".join(sentence.rest.split(", ")[:2])
    name = fit(name, max(room - text_width(first_said or sentence.aside), room // 2))
    return _ended([*start, (name, BOLD)], sentence, width)


def _ended(start: Line, sentence: Sentence, width: int, may_drop_all: bool = False) -> Line:
    """Of a list that is too long, whole items are left out, since half a number would mislead."""
    rest, room = printable(sentence.rest), width - width_of(start)
    kept = 0 if may_drop_all else 1
    while text_width(rest) > room and (last := rest.rfind(", ", kept)) >= 0:
        rest = rest[:last]
    aside = "" if rest and text_width(rest + sentence.aside) > room else printable(sentence.aside)
    return clip([*start, (rest, PLAIN), (aside, DIM)], width)
