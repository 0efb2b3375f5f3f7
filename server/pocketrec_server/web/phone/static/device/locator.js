// Follows the position while the app is on screen, and notes the places that may be home.

import { nowS } from "./journal.js";
import { ACTIVITIES, distanceM, HIDDEN_RADIUS_M, hideSpot } from "./privacy.js";
import { change } from "./storage.js";

const LONG_STAY_S = 30 * 60;
/** How long a fix is good for once the watch has stopped. */
const FIX_LIFE_S = 5 * 60;
const NEWS_M = 30;

export class Locator {
  /** `{at, accuracy_m, activity}`, or null. */
  fix = null;
  refused = false;
  #onNews;
  #watch = null;
  #stoppedS = 0;
  #told = null;
  /** Where the person has been since `sinceS`, give or take the hidden radius. Null until a watch's first fix. */
  #stay = null;

  constructor(onNews) {
    this.#onNews = onNews;
  }

  start() {
    if (this.#watch !== null) return;
    if (nowS() - this.#stoppedS > FIX_LIFE_S) this.forget();
    const options = { enableHighAccuracy: true };
    this.#watch = navigator.geolocation.watchPosition(
      ({ coords }) => this.#take(coords),
      (error) => this.#fail(error),
      options,
    );
  }

  stop() {
    if (this.#watch === null) return;
    navigator.geolocation.clearWatch(this.#watch);
    [this.#watch, this.#stay, this.#stoppedS] = [null, null, nowS()];
  }

  forget() {
    this.fix = this.#told = null;
  }

  /** Call it before anything leaves: a browser reports no fixes of somebody who stays put. */
  async noteLongStay() {
    if (!this.#stay || nowS() - this.#stay.sinceS < LONG_STAY_S) return;
    this.#stay.sinceS = nowS();
    await this.#hide(this.fix);
  }

  async #take({ latitude, longitude, accuracy, speed }) {
    const activity = speed === null ? undefined : Object.keys(ACTIVITIES).find((name) => speed < ACTIVITIES[name]);
    const [fix, watch] = [{ at: [latitude, longitude], accuracy_m: accuracy, activity }, this.#watch];
    // Nobody saw the person arrive where the app was opened, so it may well be home.
    await (this.#stay ? this.noteLongStay() : this.#hide(fix));
    if (watch !== this.#watch) return;
    if (!this.#stay || distanceM(fix.at, this.#stay.at) > HIDDEN_RADIUS_M) this.#stay = { at: fix.at, sinceS: nowS() };
    [this.fix, this.refused] = [fix, false];
    if (this.#told && distanceM(fix.at, this.#told) < NEWS_M) return;
    this.#told = fix.at;
    this.#onNews();
  }

  #hide(fix) {
    return change("choices", (choices) => hideSpot(choices, fix));
  }

  #fail(error) {
    if (error.code !== error.PERMISSION_DENIED) return;
    this.stop();
    this.forget();
    this.refused = true;
    this.#onNews();
  }
}
