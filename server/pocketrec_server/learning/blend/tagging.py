"""Tags as evidence of what a person knows and cares for."""

from dataclasses import fields, replace

import numpy as np

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Dataset, Events, pair_keys
from pocketrec_server.learning.models.feedback import among
from pocketrec_shared.actions import Action


def with_tags_as_views(dataset: Dataset) -> Dataset:
    """Adds a view, after the real events, for each item that a person tagged and has no event on."""
    events, tags = dataset.events, dataset.tags
    if not len(tags):
        return dataset
    pairs, first = np.unique(pair_keys(tags.user, tags.item), return_index=True)
    tags = tags.take(first[~among(pairs, pair_keys(events.user, events.item))])
    usual_count = np.median(events.count) if len(events) else 1
    views = (tags.user, tags.item, Action.VIEW, np.nan, usual_count, NO_TIME, 0, np.nan, np.nan, MISSING)
    columns = [getattr(events, field.name) for field in fields(Events)]
    joined = [
        np.concatenate([column, np.full((len(tags), *column.shape[1:]), value, column.dtype)])
        for column, value in zip(columns, views, strict=True)
    ]
    return replace(dataset, events=Events(*joined))
