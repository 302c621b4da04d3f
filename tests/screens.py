"""A screen as the tests see it."""

from itertools import groupby

_TITLE_AND_TABS = 2


class Screen:
    """Made from lines of (text, style) spans. `requests` is what the terminal had been asked to do by then."""

    def __init__(self, lines, requests=()):
        self.spans = [_joined(line) for line in lines]
        self.lines = ["".join(text for text, _ in line).rstrip() for line in self.spans]
        self.text = "\n".join(self.lines)
        self.requests = list(requests)

    def styled(self, word):
        """The pieces of text below the tabs whose style has this word, such as `underline`."""
        return [text for line in self.spans[_TITLE_AND_TABS:] for text, style in line if word in style.split()]

    @property
    def cursor(self):
        """The line that holds the cursor."""
        for y in range(_TITLE_AND_TABS, len(self.lines)):
            if any("reverse" in style for _, style in self.spans[y]):
                return self.lines[y]
        return ""

    @property
    def tab(self):
        """The name of the pane on show."""
        return next(text for text, style in self.spans[1] if "reverse" in style).split()[-1]

    def line_with(self, text):
        """The first line that holds a text."""
        assert text in self
        return next(line for line in self.lines if text in line)

    def with_styles(self):
        """The text, and then each line again with its styles, as `<bold|text>`."""
        styled = [
            f"{y:>2} " + "".join(f"<{style}|{text}>" if style else text for text, style in line).rstrip()
            for y, line in enumerate(self.spans)
            if any(style for _, style in line)
        ]
        return "\n".join([*self.lines, "~~~ styles ~~~", *styled])

    def __contains__(self, text):
        return text in self.text

    def __eq__(self, other):
        return isinstance(other, Screen) and self.spans == other.spans

    def __repr__(self):
        return self.text


def _joined(line):
    """Where a line was cut into spans cannot be seen, so it is not kept."""
    runs = groupby((span for span in line if span[0]), key=lambda span: span[1])
    return [("".join(text for text, _ in run), style) for style, run in runs]
