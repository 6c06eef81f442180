/** Work that asks the API: what is said while it runs and when it fails, and the models that it waits for. */

import { ask, isProblem, nextPoll } from "./api.js";
import { button, byId, say } from "./dom.js";
import { noteAccepted } from "./key.js";
import { announce, watch } from "./state.js";

const [TRAINING_POLL_MS, IDLE_POLL_MS] = [2000, 10_000]; // a poll also notices a key that was revoked
const USES = {
  traffic: "routes and anomalies",
  forecaster: "forecasts",
  arrival: "arrival times",
  encoder: "embeddings",
};

export let models = { live: {}, training: false };

/**
 * Like `watch`, for work that asks the API. A newer run aborts the signal of the one before.
 * `status` shows that it is running, and then what it returns or why it failed.
 */
export function watchAsync(names, status, work, doing = "Loading…") {
  let [latest, lacksModel] = [null, false];
  async function run() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    lacksModel = false;
    say(status, doing, { isBusy: true });
    try {
      const message = await work(signal);
      if (!signal.aborted) say(status, message || "");
    } catch (error) {
      if (signal.aborted) return;
      lacksModel = isProblem(error, "no-model");
      if (lacksModel && models.training)
        return say(status, "This needs a model that is being trained. It will show by itself.");
      say(status, error.message, { isProblem: true });
      status.append(button("Try again", run));
    }
  }
  watch(["models"], () => lacksModel && run());
  watch(names, run);
}

/** Returns once the first answer is in, and goes on asking. */
export async function followModels() {
  const latest = await ask({ path: "models" }).catch(() => null); // the next request will say what is wrong
  if (latest) noteAccepted();
  if (latest && JSON.stringify(latest) !== JSON.stringify(models)) {
    models = latest;
    const waiting = Object.keys(USES).filter((kind) => models.live[kind] === null);
    const uses = new Intl.ListFormat("en-GB").format(waiting.map((kind) => USES[kind]));
    const message = `The models are being trained. Still to come: ${uses}.`;
    say(byId("training"), models.training && uses ? message : "", { isBusy: true });
    announce("models");
  }
  nextPoll(models.training ? TRAINING_POLL_MS : IDLE_POLL_MS).then(followModels);
}
