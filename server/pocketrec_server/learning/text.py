"""Items as TF-IDF vectors: weight(term, item) = (1 + ln tf) ln(N / df), scaled to unit length."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, Array, Dataset
from pocketrec_server.learning.sparse import matrix, unit_rows, with_values
from pocketrec_shared.release.strings import terms


@dataclass(frozen=True)
class TextIndex:
    terms: list[str]
    idf: Array
    #: [items, terms]
    vectors: sparse.csr_array


def index_text(dataset: Dataset) -> TextIndex:
    """Indexes title, category, tags and description, and each tag that at least three people have used."""
    vocabulary: dict[str, int] = {}

    def count(texts: list[str]) -> tuple[Array, Array]:
        found = [[vocabulary.setdefault(term, len(vocabulary)) for term in terms(text)] for text in texts]
        rows = np.repeat(np.arange(len(found)), [len(row) for row in found])
        return rows, np.array([term for row in found for term in row], np.int32)

    items, withheld = dataset.items, np.array([item.withheld for item in dataset.items], bool)
    tags = dataset.tags.take(~withheld[dataset.tags.item])
    names = dataset.tag_names
    people = np.diff(matrix(tags.tag, tags.user, 1, (len(names), len(dataset.users))).indptr)
    own = count(
        [
            "" if item.withheld else " ".join(filter(None, [item.title, item.category, *item.tags, item.description]))
            for item in items
        ]
    )
    given = count([name if users >= MIN_CONTRIBUTORS else "" for name, users in zip(names, people, strict=True)])
    tagged = matrix(tags.item, tags.tag, 1, (len(items), len(names))) @ matrix(*given, 1, (len(names), len(vocabulary)))
    counts = (matrix(*own, 1, (len(items), len(vocabulary))) + tagged).tocsr()
    documents = np.bincount(counts.indices, minlength=len(vocabulary))
    # ln(N / df) is 0 for a term that every item has. A trace of weight lets a search still find it.
    idf = np.maximum(np.log(max(len(items), 1) / np.maximum(documents, 1)), 1e-3).astype(np.float32)
    return TextIndex(
        list(vocabulary), idf, unit_rows(with_values(counts, (1 + np.log(counts.data)) * idf[counts.indices]))
    )
