"""Every model by name. One line here lets a model be evaluated, trained and shipped, and enrols it in the tests."""

import pkgutil
import runpy
from dataclasses import asdict
from typing import Any

from pocketrec_server.learning.models.base import Model, ModelError

#: Modules are named from `pocketrec_server.learning`, and imported only when asked for.
MODELS = {
    "default": "models.default:Default",
    "popularity": "models.popularity:Popularity",
    "biases": "models.biases:Biases",
    "own-counts": "models.own_counts:OwnCounts",
    "bayes": "ratings.model:BayesianRatings",
    "mf": "models.mf:MatrixFactorisation",
    "svdpp": "models.svdpp:SVDPlusPlus",
    "trustsvd": "models.trustsvd:TrustSVD",
    "trsvdpp": "models.trustsvd:TrustSVD",
    "tesvdpp": "models.tesvdpp:TrusteeSVD",
    "tsvdpp": "models.tsvdpp:TwoWayTrustSVD",
    "cp": "models.cp:CP",
    "tucker": "models.tucker:Tucker",
    "als": "models.implicit_als:ImplicitALS",
    "user-knn": "models.user_knn:UserKNN",
    "item-knn": "models.item_knn:ItemKNN",
    "fusion": "models.fusion:Fusion",
    "trust-k": "models.trust_k:TrustK",
    "tag-fusion": "models.tag_fusion:TagFusion",
    "location-trust": "models.location_trust:LocationTrust",
    "social-trust": "models.social_trust:SocialTrust",
    "content": "models.content:Content",
    "hybrid": "models.hybrid:Hybrid",
}
_TRUTHS = {"true": True, "false": False}


def model_class(name: str, from_file: bool = True) -> type[Model]:
    """The class of a registered name, or of `FILE.py:Class`."""
    path, _, attribute = name.rpartition(":")
    if from_file and path.endswith(".py"):
        try:
            found = runpy.run_path(path).get(attribute)
        except Exception as error:  # The user's own code.
            raise ModelError(f"cannot load {path}: {error}") from error
    elif (key := name.lower().replace("++", "pp").replace("_", "-")) in MODELS:
        found = pkgutil.resolve_name(f"pocketrec_server.learning.{MODELS[key]}")
    else:
        own = ", or give FILE.py:Class" if from_file else ""
        raise ModelError(f"there is no model {name!r}: choose from {', '.join(MODELS)}{own}")
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise ModelError(f"{path} has no subclass of Model named {attribute!r}")
    return found


def create(spec: str, seed: int = 0, from_file: bool = True) -> Model:
    """An unfitted model from its name and any settings, as in `mf,factors=20,biases=false`."""
    name, *pairs = (part.strip() for part in spec.split(","))
    kind = model_class(name, from_file)
    defaults = asdict(kind.settings)
    changes: dict[str, Any] = {}
    for key, _, text in (pair.partition("=") for pair in pairs):
        default = defaults.get(key, "")
        try:
            changes[key] = _TRUTHS[text.lower()] if isinstance(default, bool) else type(default)(text)
        except KeyError, TypeError, ValueError:
            raise ModelError(f"{key} of {name} takes a value like {str(default).lower()}, not {text!r}") from None
    return kind(seed=seed, **changes)


def is_built_in(model: Model) -> bool:
    kind = type(model)
    return f"{kind.__module__}:{kind.__name__}".removeprefix("pocketrec_server.learning.") in MODELS.values()
