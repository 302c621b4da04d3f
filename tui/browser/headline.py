"""The answer, above the pane."""

from ...analysis.names import printable
from ..text.lines import Line, clip, text_width, width_of
from ..text.styles import BOLD, DIM, PLAIN
from ..text.wording import Sentence


def headline(sentence: Sentence, width: int) -> Line:
    """A long name gives way, so that its cost stays on the screen."""
    lead, name = (sentence.lead, DIM), (printable(sentence.name), BOLD)
    cost = printable(f"  {sentence.cost}" if sentence.name else sentence.cost)
    line = [lead, name, (cost + printable(sentence.rest), PLAIN), (printable(sentence.aside), DIM)]
    room = width - text_width(sentence.lead + cost)
    if width_of(line) <= width or not sentence.name or text_width(name[0]) < room:
        return clip(line, width)
    return clip([lead, *clip([name], max(room, 10)), (cost, PLAIN)], width)
