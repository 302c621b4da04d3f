"""Fuzzy search over frames. Every term must match the name or its location.

Matches rank in tiers: substring, then abbreviation, then typo. Within a tier, cost decides. A costly
function whose initials are the query ranks with the substrings.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from itertools import islice, pairwise
from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np

from ..model.arrays import Floats, Ints, Mask
from ..model.frames import Frame
from .frames.names import location

SUBSTRING, ABBREVIATION, TYPO = range(3)
_TYPO_SCORE, _TYPO_LETTERS = 80, 5
_LONGEST_TERM, _LONGEST_ABBREVIATION, _LONGEST_TEXT = 200, 24, 1000
_BLOCK = 2048
_COSTLY, _MOST_COSTLY = 0.001, 2000  # of the largest cost, and frames
# A bit for each letter and digit, and one for all other characters.
_BIT_OF = np.array([1 << (ascii_letters + digits).find(chr(code)) + 1 for code in range(256)], np.uint64)
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]|(?<=[a-z\d])[A-Z]|(?<=[A-Z])[A-Z](?=[a-z])|(?<=[a-zA-Z])\d")


class Match(NamedTuple):
    item: int  # into the frames that the index was made from
    tier: int


def searched_text(frame: Frame) -> str:
    return "  ".join(filter(None, (frame.name, location(frame), frame.detail)))[:_LONGEST_TEXT]


class _Term:
    def __init__(self, text: str) -> None:
        self.text = text
        self.letters = [letter for letter in text if letter.isalnum()]
        # "model.py:386" means that line, and not one that is nearly it.
        self.is_exact = bool(re.search(r":\d|^\d+$|[\[\],]", text))

    def abbreviates(self, text: str) -> list[int] | None:
        """Positions of the letters, if each one starts a word or follows the one before it."""
        if not self.allows_abbreviation:
            return None
        lower = text.lower()
        starts = [found.start() for found in _WORD_START.finditer(text)]
        paths = {at: [at] for at in starts if lower[at] == self.letters[0]}
        for letter in self.letters[1:]:
            if not paths:
                return None
            first = min(paths)
            jumps = {at: [*paths[first], at] for at in starts if at > first and lower[at] == letter}
            paths = jumps | {
                at + 1: [*path, at + 1] for at, path in paths.items() if lower[at + 1 : at + 2] == letter
            }
        return paths[min(paths)] if paths else None

    def abbreviation_in(self, frame: Frame) -> list[int] | None:
        """An abbreviation lies within the name or within the file's name."""
        if found := self.abbreviates(frame.name[:_LONGEST_TEXT]):
            return found
        file = re.split(r"[/\\]", frame.file or "")[-1]
        found = self.abbreviates(file)
        return found and [at + len(frame.name) + 2 + len(frame.file or "") - len(file) for at in found]

    @property
    def allows_abbreviation(self) -> bool:
        return 2 <= len(self.letters) <= _LONGEST_ABBREVIATION and not self.is_exact

    @property
    def allows_typos(self) -> bool:
        return len(self.text) >= _TYPO_LETTERS and not self.is_exact


def _terms(query: str) -> list[_Term]:
    return [_Term(text[:_LONGEST_TERM]) for text in dict.fromkeys(query.lower().split())]


class _Sieve:
    """Tells which texts may hold a character or a pair of them. Each keystroke asks about one or two more."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._data = np.frombuffer("\n".join([*texts, ""]).encode("ascii", "replace"), np.uint8)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
        self._text_at = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
        self._count = len(texts)
        self._characters = np.bitwise_or.reduceat(_BIT_OF[self._data], np.cumsum(lengths) - lengths)
        self._known: dict[str, Mask] = {}

    def having(self, piece: str) -> Mask:
        if piece not in self._known:
            first, *second = piece.encode("ascii", "replace")
            if second:
                at = np.flatnonzero((self._data[:-1] == first) & (self._data[1:] == second[0]))
                found = np.zeros(self._count, bool)
                found[self._text_at[at]] = True
            else:
                found = self._characters & _BIT_OF[first] != 0
            self._known[piece] = found
        return self._known[piece]

    def count(self, pieces: Sequence[str]) -> Ints:
        counts = np.zeros(self._count, np.int16)
        for piece in pieces:
            counts += self.having(piece)
        return counts


class SearchIndex:
    """Frames, ready to be searched. Those with a negative cost come after all others of their tier."""

    def __init__(self, frames: Sequence[Frame], cost: Floats) -> None:
        # In order of cost, a search can stop as soon as it has enough.
        self._order: list[int] = np.argsort(-cost, kind="stable").tolist()
        self._frames = [frames[index] for index in self._order]
        self._costly = min(int((cost > _COSTLY * cost.max(initial=0)).sum()), _MOST_COSTLY)

    def __len__(self) -> int:
        return len(self._frames)

    @cached_property
    def _texts(self) -> list[str]:
        return [searched_text(frame).lower() for frame in self._frames]

    @cached_property
    def _sieve(self) -> _Sieve:
        return _Sieve(self._texts)

    @cached_property
    def _initial_sieve(self) -> _Sieve:
        return _Sieve(self._initials)

    @cached_property
    def _initials(self) -> list[str]:
        """Each name and file name in lower case, with the first letter of each word in upper case."""
        texts = [
            f"{f.name[:_LONGEST_TEXT]}\t{(f.file or '').rpartition('/')[2]}".replace("\n", " ")
            for f in self._frames
        ]
        marked: list[str] = []
        for start in range(0, len(texts), _BLOCK):
            data = np.frombuffer(
                "\n".join(texts[start : start + _BLOCK]).encode("ascii", "replace"), np.uint8
            ).copy()
            lower = (data >= ord("a")) & (data <= ord("z"))
            upper = (data >= ord("A")) & (data <= ord("Z"))
            in_word = np.roll(lower | upper | ((data >= ord("0")) & (data <= ord("9"))), 1)
            in_word[0] = False
            data[upper & in_word & np.roll(upper, 1) & ~np.roll(lower, -1)] += 32
            data[lower & ~in_word] -= 32
            marked += data.tobytes().decode().split("\n")
        return marked

    @cached_property
    def _acronyms(self) -> list[str]:
        """The first letters of the words in each costly name."""
        names = (frame.name[:_LONGEST_TEXT] for frame in self._frames[: self._costly])
        return ["".join(_WORD_START.findall(name)).lower() for name in names]

    def _with_acronym(self, term: _Term) -> list[int]:
        if len(term.text) < 3 or not term.allows_abbreviation:
            return []
        return [row for row, acronym in enumerate(self._acronyms) if term.text in acronym]

    def prepare(self) -> None:
        """Do now what the first search would have to."""
        _ = self._sieve, self._initial_sieve, self._acronyms
        import_module("rapidfuzz.process")

    def search(
        self, query: str, limit: int | None = None, cancelled: Callable[[], bool] = lambda: False
    ) -> list[Match]:
        terms = _terms(query)
        return list(islice(self._matches(terms, cancelled), limit)) if terms else []

    def _matches(self, terms: list[_Term], cancelled: Callable[[], bool]) -> Iterator[Match]:
        unseen = np.ones(len(self), bool)
        for tier in (SUBSTRING, ABBREVIATION, TYPO):
            possible = [self._possible(term, tier) for term in terms]
            # What is new in a tier has at least one term that matches only in this tier's way.
            wanted = unseen & np.any([masks[tier] for masks in possible], axis=0)
            candidates = np.flatnonzero(wanted & np.all([np.any(masks, axis=0) for masks in possible], axis=0))
            for start in range(0, len(candidates), _BLOCK):
                if cancelled():
                    return
                rows = candidates[start : start + _BLOCK]
                for term, masks in zip(terms, possible, strict=True):
                    rows = self._matching(term, rows, masks)
                unseen[rows] = False
                yield from (Match(self._order[row], tier) for row in rows.tolist())

    def _possible(self, term: _Term, tier: int) -> list[Mask]:
        """For each tier up to `tier`, the texts that might match in that way."""
        sieve, text, letters = self._sieve, term.text, term.letters
        pairs = [a + b for a, b in pairwise(text)] or [text]
        shared = sieve.count(pairs)
        masks = [shared == len(pairs), *[np.zeros(len(self), bool)] * tier]
        masks[0][self._with_acronym(term)] = True
        if tier >= ABBREVIATION and term.allows_abbreviation:
            masks[1] = self._initial_sieve.having(letters[0].upper()).copy()
            for before, letter in pairwise(letters):
                masks[1] &= sieve.having(before + letter) | self._initial_sieve.having(letter.upper())
        if tier == TYPO and term.allows_typos:
            # A score of 80 allows one wrong letter in five, and each breaks up to three pairs.
            wrong = len(text) // 5
            masks[2] = (shared >= max(len(pairs) - 3 * wrong, 1)) & (sieve.count(text) >= len(text) - wrong)
        return masks

    def _matching(self, term: _Term, rows: Ints, possible: list[Mask]) -> Ints:
        matched = np.zeros(len(self), bool)
        for find, mask in zip((self._containing, self._abbreviated, self._misspelled), possible, strict=False):
            if candidates := rows[mask[rows] & ~matched[rows]].tolist():
                matched[find(term, candidates)] = True
        return rows[matched[rows]]

    def _containing(self, term: _Term, rows: list[int]) -> list[int]:
        texts = self._texts
        return [row for row in rows if term.text in texts[row]] + self._with_acronym(term)

    def _abbreviated(self, term: _Term, rows: list[int]) -> list[int]:
        from rapidfuzz import process
        from rapidfuzz.distance import LCSseq

        letters, initials = "".join(term.letters), self._initials
        if len(letters) > 3:
            common = process.cdist([letters], [self._texts[row] for row in rows], scorer=LCSseq.similarity)[0]
            rows = [rows[at] for at in np.flatnonzero(common == len(letters)).tolist()]
        if not letters.isascii():
            return [row for row in rows if term.abbreviation_in(self._frames[row])]
        steps = (
            f"(?:{c}|[^{c.upper()}\t]*{c.upper()})" if c.isalpha() else rf"(?:[^\d\t]*){c}" for c in letters[1:]
        )
        search = re.compile(letters[0].upper() + "".join(steps)).search
        return [row for row in rows if search(initials[row])]

    def _misspelled(self, term: _Term, rows: list[int]) -> list[int]:
        from rapidfuzz import fuzz, process

        texts, needle = self._texts, term.text
        scores = process.cdist(
            [needle], [texts[row] for row in rows], scorer=fuzz.partial_ratio, score_cutoff=_TYPO_SCORE
        )
        # partial_ratio also finds a short text inside a long term, which is no typo.
        return [rows[at] for at in np.flatnonzero(scores[0]).tolist() if len(texts[rows[at]]) >= 0.8 * len(needle)]


def matched_letters(frame: Frame, query: str) -> set[int]:
    """Positions in `searched_text(frame)` to mark."""
    from rapidfuzz import fuzz
    from rapidfuzz.distance import LCSseq

    text = searched_text(frame).lower()
    marked: set[int] = set()
    for term in _terms(query):
        if (at := text.find(term.text)) >= 0:
            marked.update(range(at, at + len(term.text)))
        elif positions := term.abbreviation_in(frame):
            marked.update(positions)
        elif near := fuzz.partial_ratio_alignment(term.text, text, score_cutoff=_TYPO_SCORE):
            for block in LCSseq.editops(term.text, text[near.dest_start : near.dest_end]).as_matching_blocks():
                marked.update(range(near.dest_start + block.b, near.dest_start + block.b + block.size))
    return marked


def shows_match(text: str, query: str) -> bool:
    """Whether each term can be seen in a text, such as a name that was shortened."""
    return all(matched_letters(Frame(text), term.text) for term in _terms(query))
