#include "collbench/results/json_writer.hpp"
#include "collbench/results/library_tuning.hpp"

namespace collbench {
namespace {

void write_choice(JsonWriter& json, const LibraryChoice& choice, const char* ctas_key = "ctas") {
  json.field_if_any("algorithm", choice.algorithm);
  json.field_if_any("protocol", choice.protocol);
  json.field(ctas_key, parse_digits(choice.ctas));
}

void write_kind(JsonWriter& json, const LibraryCall& kind) {
  json.field_if_any("function", kind.function);
  json.field_if(kind.ranks > 0, "ranks", kind.ranks);
  json.field_if(kind.nodes > 0, "nodes", kind.nodes);
}

void write_speedup(JsonWriter& json, const std::optional<Speedup>& speedup) {
  if (speedup) {
    json.field("speedup", speedup->factor);
  }
  if (speedup && speedup->interval) {
    json.field("speedup_low", speedup->interval->low);
    json.field("speedup_high", speedup->interval->high);
  }
}

}  // namespace

void write_uses(JsonWriter& json, std::span<const LibraryUse> uses) {
  if (!uses.empty()) {
    json.objects("library_choices", uses, [&](const LibraryUse& use) {
      write_kind(json, use.kind);
      json.field("bytes", use.bytes);
      write_choice(json, use.choice, "channels");
    });
  }
}

void write_library_tuning(JsonWriter& json, const LibraryTuning& tuning) {
  json.field("advice", !tuning.advises_change() ? "defaults"
                       : tuning.is_by_size      ? "by_size"
                                                : "one_setting");
  json.field("use", use_text(tuning));
  json.field("verdict", verdict_text(tuning));
  json.field("env_file", tuning.env_file);
  json.field("variables", tuning.variables);
  json.field("cautions", tuning.cautions);
  json.field_if(tuning.gain.has_value(), "default_us", tuning.default_us);
  json.field_if(tuning.gain.has_value(), "tuned_us", tuning.tuned_us);
  write_speedup(json, tuning.gain);
  json.field_if(tuning.gain_where_changed.has_value(), "where_changed",
                [&] { write_speedup(json, tuning.gain_where_changed); });
  json.objects("rules", tuning.rules, [&](const LibraryRule& rule) {
    write_kind(json, rule.kind);
    json.field_if(tuning.is_by_size, "min_bytes", rule.min_bytes);
    json.field_if(tuning.is_by_size, "max_bytes", rule.max_bytes);
    write_choice(json, rule.choice);
  });
  json.objects("sizes", tuning.sizes, [&](const TunedSize& size) {
    json.field("name", size.label);
    write_kind(json, size.kind);
    json.field("bytes", size.bytes);
    json.field("calls", size.calls);
    json.field("default_us", size.default_us);
    write_uses(json, size.default_uses);
    json.field("fastest", [&] { write_choice(json, size.fastest); });
    json.field("fastest_us", size.fastest_us);
    write_speedup(json, size.speedup);
  });
  json.field("candidates", tuning.candidates);
  json.objects("left_out", tuning.left_out, [&](const LeftOutChoice& each) {
    write_choice(json, each.choice);
    json.field("reason", each.reason);
  });
}

}  // namespace collbench
