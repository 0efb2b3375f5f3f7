// Runs a release. The graphs do the ranking; this only feeds them. It mirrors pocketrec_shared/ranking/ranker.py.

import { Catalogue } from "./catalogue.js";
import { BUILT_IN, CLOCK_VALUES, contextToken, fullContext, normal } from "./context.js";
import { history } from "./history.js";
import { AXES, limitInputs, momentInputs, pageInputs, SKYLINE } from "./inputs.js";
import { ReleaseError, scalar, tensor } from "./part.js";
import { Graphs } from "./runtime.js";
import * as wording from "./wording.js";

/** A model with a catalogue. `close` it when it is replaced. */
export class Ranker {
  #shipped;
  #loaded;

  constructor(model, catalogue) {
    this.meta = model.meta;
    this.catalogue = new Catalogue(catalogue);
    if (
      this.catalogue.length < this.meta.items ||
      this.catalogue.fingerprint(this.meta.probes) !== this.meta.fingerprint
    ) {
      throw new ReleaseError("this catalogue does not hold the items that the model was trained on");
    }
    this.knownContext = new Set(this.meta.context_tokens);
    this.contextWeights = new Map(Object.entries(this.meta.context_weights));
    this.graphs = new Graphs(model.arrays);
    this.#shipped = { ...model.arrays, ...catalogue.arrays };
  }

  /**
   * Somebody to rank for. No profile means a stranger. `fresh` has the events that the profile does not include yet,
   * oldest first, and `undone` those that it includes and that were taken back. An event is `{item, action, moment}`.
   */
  async person(profile, fresh = [], undone = []) {
    if (profile && profile.meta.model !== this.meta.id)
      throw new ReleaseError("this profile was not made with this model");
    this.#loaded ??= await this.graphs.run("load", this.#shipped);
    const own = history(profile, fresh, undone, this.catalogue);
    const weights = own.names.map((name) => this.contextWeights.get(name) ?? this.contextWeights.get(""));
    const arrays = { ...this.#shipped, ...this.#loaded, ...profile?.arrays, ...own.arrays };
    arrays.context_weight = tensor("float32", weights);
    Object.assign(arrays, await this.graphs.run("fold_in", arrays));
    return new Person(this, arrays, own.names, Boolean(own.length || profile?.meta.trusts));
  }

  /** Runs every graph that a list may need, and throws a ReleaseError unless all of them give numbers. */
  async selfTest(profile) {
    const person = await this.person(profile);
    const queries = [{}, { offset: this.meta.head }, { view: "tradeoffs" }, { view: "search", text: "a" }];
    for (const index of this.meta.probes.slice(0, 1)) queries.push({ view: "similar", item: this.catalogue.id(index) });
    for (const query of queries) {
      const { results } = await person.list({ at: [0, 0], time_s: 0 }, query);
      if (!results.every(({ score }) => Number.isFinite(score))) {
        throw new ReleaseError("the release gives scores that are not numbers");
      }
    }
  }

  close() {
    return this.graphs.close();
  }
}

class Person {
  #ranker;
  #arrays;
  #names;
  #known;

  constructor(ranker, arrays, names, known) {
    [this.#ranker, this.#arrays, this.#names, this.#known] = [ranker, arrays, names, known];
  }

  /** Everything that a list's graph may read. */
  inputs(moment, query) {
    const { catalogue, meta } = this.#ranker;
    const context = fullContext(moment);
    return {
      ...this.#arrays,
      ...momentInputs(moment, context, this.#names),
      ...limitInputs(query, catalogue, meta),
      ...pageInputs(query, catalogue.length),
      interest_term: catalogue.termIndices(context.get("interest") ?? ""),
    };
  }

  /** Gives `{results, notes}`. The moment has the fields of Python's `Moment`, and the query is the touch page's. */
  async list(moment, { k = 10, offset = 0, ...query }) {
    const { catalogue, graphs, meta } = this.#ranker;
    if (query.radius_km != null && !moment.at) throw new Error("a radius needs a position, and none is known");
    const inputs = this.inputs(moment, { k, offset, ...query });
    const { graph, axes = SKYLINE, relation = "" } = await this.#prepare(query, offset + k, inputs);
    const found = await graphs.run(graph, inputs);

    const notes = this.#known ? [] : [wording.STRANGER];
    notes.push(...this.#unknownContext(moment, inputs).map(wording.unknownContext));
    const results = wording.lines(found, fullContext(moment), axes, this.#names, catalogue, meta, notes.length > 0);
    if (graph === "tradeoffs" && results.length) {
      notes.push(...wording.aboutTradeoffs(results, ...wording.numbers(found.skyline_size)));
    } else if (results.length < k) {
      inputs.relevance ??= tensor("float32", Array(catalogue.length).fill(1));
      notes.push(wording.shortfall(await graphs.run("limits", inputs), relation, offset, meta));
    }
    const unknown = (query.categories ?? []).filter((name) => !catalogue.categoryIndex.has(normal(name)));
    return { results, notes: [...notes, ...unknown.map(wording.unknownCategory)] };
  }

  /** Adds to `inputs` what the view needs, and names its graph. */
  async #prepare({ view = "recommend", text, item, criteria = SKYLINE }, end, inputs) {
    const { catalogue, graphs, meta } = this.#ranker;
    if (view === "recommend") return { graph: end <= meta.head ? "rank" : "rank_all" };
    if (view === "tradeoffs") {
      inputs.axes = tensor(
        "int64",
        criteria.map((name) => AXES.indexOf(name)),
      );
      return { graph: view, axes: criteria };
    }
    if (view === "search") {
      inputs.search_term = catalogue.termIndices(text);
    } else {
      const index = catalogue.index(item);
      if (index === null) throw new Error(`the catalogue has no item ${wording.quoted(item)}`);
      inputs.item = scalar("int64", index);
    }
    Object.assign(inputs, await graphs.run(view, inputs));
    const relation =
      view === "search" ? `matches ${wording.quoted(text)}` : `is known to be like ${wording.quoted(item)}`;
    return { graph: "rank_related", relation };
  }

  /** Devices sense the built-in names whether or not a model has data on them, so that alone is no fallback. */
  #unknownContext({ context }, inputs) {
    const { contextWeights, knownContext } = this.#ranker;
    const met = ([name, value]) => {
      const token = contextToken(name, value);
      const understood =
        name === "interest"
          ? inputs.interest_term.size > 0
          : (CLOCK_VALUES.get(name)?.includes(value) ?? (BUILT_IN.includes(name) && !contextWeights.has(name)));
      return understood || knownContext.has(token) || inputs.history_context.data.includes(BigInt(token));
    };
    return [...fullContext({ context })].filter((pair) => !met(pair)).map((pair) => pair.join("="));
  }
}
