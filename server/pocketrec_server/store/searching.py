"""Finding rows by what an operator types."""

from sqlalchemy import ColumnElement, and_, or_, true

_MAX_WORDS = 6


def has_words(text: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether each word is somewhere in these columns, in any letter case."""

    def has(word: str) -> ColumnElement[bool]:
        # SQLite folds the case of ASCII alone.
        spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.title()}
        return or_(*(column.icontains(spelling, autoescape=True) for column in columns for spelling in spellings))

    return and_(true(), *map(has, text.split()[:_MAX_WORDS]))
