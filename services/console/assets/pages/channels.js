// The message service's load, and the channels that cause most of it.

import { empty, fill, h, heading, loading, meter, problem, refresh, section, table, tile } from "../dom.js";
import { bytes, number } from "../format.js";
import { live, watch } from "../live.js";

function load(service) {
  const hottest = service.hottest_channels;
  const rows = hottest.map((heat) => [
    h("code", heat.channel_id), number(heat.per_second), meter(`Channel ${heat.channel_id} against the hottest`, heat.per_second / hottest[0].per_second),
  ]);
  return [
    h("div.tiles",
      tile("Requests", number(service.requests)),
      tile("Store queries", number(service.store_queries)),
      tile("Requests for each query", service.store_queries ? number(service.requests / service.store_queries) : "–"),
      tile("Shards served", `${service.serving} of ${service.assigned}`),
      tile("Cache", bytes(service.cache_bytes))),
    section("Hottest channels, in the last 10 to 20 seconds",
      rows.length ? table("Hottest channels", ["Channel", { title: "Requests a second", right: true }, "Against the hottest"], rows) : empty("All channels are quiet")),
  ];
}

export default function channels(root, _, signal) {
  const body = h("div.stack", loading());
  fill(root, heading("Channels", h("span.muted", "The message service in this instance, since it started.")), body);
  watch(signal, () => {
    const part = live.parts.get("service:messages");
    if (!live.nodes.has("service:messages")) {
      const hint = ["Add ", h("code", "messages: {}"), " to sluice.yaml to run one."];
      refresh(body, h("div.card", empty("This project has no message service", hint)));
    } else if (part) {
      const trouble = part.state === "failing" && problem(part.detail);
      refresh(body, trouble, part.messages ? load(part.messages) : h("div.card", empty(`The message service is ${part.state}`, part.detail)));
    }
  });
}
