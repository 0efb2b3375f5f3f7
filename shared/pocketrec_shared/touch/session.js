// What the person has asked for and said, and the calls that follow from it.

const NOT_NOW_MS = 4 * 3600 * 1000;

export class Session {
  /** Called after anything that may change a list. */
  onChange = async () => {};
  history = [];
  /** False at a kiosk that nobody has touched, whose lists are then not counted as shown. */
  watched = true;
  /** The timer of a search that waits for a pause in the typing. The list is out of date until then. */
  typing = null;
  #onPage = [];
  #lastShown = [];

  constructor(backend, status) {
    this.backend = backend;
    this.status = status;
    this.reset();
  }

  /** Back to how the page opens. A kiosk keeps nothing in the browser. */
  reset() {
    /** Overrides of what is sensed. They end with the page, as the moment does. */
    this.at = undefined;
    this.context = {};
    this.interest = "";
    this.text = "";
    this.#lastShown = [];
    const saved = this.status.kiosk ? null : localStorage.getItem(this.#key);
    this.kept = { tilt: {}, radiusKm: null, openNow: true, notNow: [], started: false, ...JSON.parse(saved) };
  }

  get #key() {
    return `pocketrec.page.${this.status.user}`;
  }

  /** Drops what the browser holds of this person. */
  forget() {
    localStorage.removeItem(this.#key);
    this.reset();
  }

  keep(changes) {
    Object.assign(this.kept, changes);
    if (!this.status.kiosk) localStorage.setItem(this.#key, JSON.stringify(this.kept));
    return this.onChange();
  }

  get position() {
    return this.at ?? this.status.moment.at;
  }

  get notNow() {
    return this.kept.notNow.filter(({ untilMs }) => untilMs > Date.now());
  }

  get #overrides() {
    return { at: this.at, context: { ...this.context, ...(this.interest && { interest: this.interest }) } };
  }

  list(query) {
    const { tilt, radiusKm, openNow } = this.kept;
    return this.backend.list({
      ...this.#overrides,
      tilt,
      open_now: openNow,
      radius_km: (this.position && radiusKm) ?? undefined,
      exclude: this.notNow.map(({ item }) => item),
      ...query,
    });
  }

  /** Counts each item once for as long as it stays on the page. */
  shown(results) {
    this.#onPage = results;
    if (!this.watched || document.hidden) return;
    const items = results.map(({ item }) => item);
    const fresh = items.filter((item) => !this.#lastShown.includes(item));
    this.#lastShown = items;
    // A count that is lost is not worth a word to the person.
    if (fresh.length) this.backend.shown?.(fresh).catch(() => {});
  }

  /** A visitor has come, and sees what was on the page already. */
  watch() {
    this.watched = true;
    this.shown(this.#onPage);
  }

  likes(item) {
    return this.history.some((given) => given.item === item && given.action === "like");
  }

  async give(action, ...items) {
    for (const item of items) await this.backend.feedback({ item, action, ...this.#overrides });
    await this.refresh();
  }

  async undo(item, action) {
    await this.backend.undo(item, action);
    await this.refresh();
  }

  /** It says nothing of the person's taste, so the model never hears of it. */
  putOff({ item, title }) {
    return this.keep({ notNow: [...this.notNow, { item, title, untilMs: Date.now() + NOT_NOW_MS }] });
  }

  bringBack(item) {
    return this.keep({ notNow: this.notNow.filter((off) => off.item !== item) });
  }

  async load() {
    const before = this.status.user;
    [this.status, this.history] = await Promise.all([this.backend.status(), this.backend.history()]);
    if (this.status.user !== before) this.reset();
  }

  async refresh() {
    await this.load();
    await this.onChange();
  }
}
