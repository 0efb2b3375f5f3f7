"""What a person tells their device: feedback, undo and sharing. It needs neither a server nor a release."""

from collections.abc import Iterable

from pocketrec_agent.clock import Stamp
from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.moments import Context, Position, Time, stated_moment
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.sensing.current import situation_in
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.impressions import count_shown
from pocketrec_agent.store.journal import Journal
from pocketrec_agent.store.outbox import Outbox
from pocketrec_shared.actions import Action
from pocketrec_shared.context import normal
from pocketrec_shared.errors import QueryError, ReleaseError
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.sync.events import MAX_AHEAD_S, MAX_ITEM_CHARS, text

ACTIONS = {action.name.lower(): action for action in Action if action != Action.VISIT} | {"rating": Action.RATE}
_USUAL_SPAN = 4.0


class Recorder:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._outbox = Outbox(database, settings.sync.max_events)
        self._journal = Journal(self._outbox)

    def feedback(
        self,
        item: str,
        action: str | None,
        rating: float | None,
        at: Position | None,
        time: Time | None,
        context: Context | None,
    ) -> Feedback:
        settings, now = self._settings, Stamp.now()
        situation = situation_in(settings.data_dir, settings.sensing)
        moment = stated_moment(situation, at, time, context)
        stamp = now if time is None or moment.time_s is None else Stamp(moment.time_s)
        if stamp.time_s > now.time_s + MAX_AHEAD_S:
            raise QueryError("that time is in the future: feedback tells of what has happened")
        item = text(item, "the item", MAX_ITEM_CHARS).strip()
        feedback = Feedback(item, _action(action, rating), None if rating is None else float(rating), moment)
        if feedback.rating is not None:
            self._check_rating(feedback.rating)
        kiosk = is_kiosk(settings.data_dir)
        outgoing = situation.outgoing(moment, kiosk=kiosk)
        with self._database.write_promptly():
            if kiosk:
                self._journal.forget_if_idle(now.time_s, settings.kiosk_idle_s)
            self._journal.record(feedback, outgoing, stamp, now.time_s)
        return feedback

    def undo(self, item: str | None, action: str | None = None) -> Feedback:
        now = Stamp.now()
        if is_kiosk(self._settings.data_dir):
            self._journal.forget_if_idle(now.time_s, self._settings.kiosk_idle_s)
        return self._journal.undo(item and item.strip(), now, None if action is None else _action(action, None))

    def shown(self, items: Iterable[str]) -> None:
        """A list tells where it was made, so it counts only where the position itself may leave, and not in a pause."""
        data_dir = self._settings.data_dir
        situation = situation_in(data_dir, self._settings.sensing)
        named = [text(item, "an item", MAX_ITEM_CHARS) for item in dict.fromkeys(items)]
        moment = stated_moment(situation)
        hidden = moment.at and not situation.outgoing(moment, kiosk=is_kiosk(data_dir)).at
        if not hidden and not situation.choices.paused:
            count_shown(self._outbox, named)

    def share(self, on: bool) -> None:
        if is_kiosk(self._settings.data_dir):
            raise AgentError("a kiosk is anonymous, so it has nothing to share")
        self._journal.share(on, Stamp.now())

    def _check_rating(self, rating: float) -> None:
        """A slip such as 45 for 4.5 would stretch everybody's scale. The ratings so far may not span all of it."""
        try:
            *_, lowest, highest = Installed(self._settings.data_dir).open()["model"].arrays["rating_scale"]
        except (KeyError, ReleaseError):
            lowest, highest = 1, 5
        margin = max(highest - lowest, _USUAL_SPAN)
        if not lowest - margin <= rating <= highest + margin:
            raise QueryError(f"ratings here run from {lowest:g} to {highest:g}, so {rating:g} was not recorded")


def _action(name: str | None, rating: float | None) -> Action:
    if name is None:
        return Action.CHOOSE if rating is None else Action.RATE
    if normal(name) not in ACTIONS:
        raise QueryError(f"there is no action {name!r}: choose from {', '.join(ACTIONS)}")
    return ACTIONS[normal(name)]
