#include "collbench/results/check_json.hpp"

namespace collbench {
namespace {

void write_finding(JsonWriter& json, const CheckFinding& finding) {
  json.field("kind", finding.kind);
  json.field("severity", kSeverityNames.at(static_cast<std::size_t>(finding.severity)));
  json.field("hosts", finding.hosts);
  json.field_if_any("local_ranks", finding.local_ranks);
  json.field("message", finding.message);
  json.field("advice", finding.advice);
  json.field_if_any("tests", finding.tests);
  json.field("ratio", finding.ratio);
  json.field_if_any("time", finding.time);
  json.field("seconds", finding.seconds);
  json.field("rank", finding.rank);
}

std::optional<int> optional_rank(const JsonField& field) {
  return field ? std::optional(field.small_count()) : std::nullopt;
}

CheckFinding read_finding(const JsonField& field) {
  return {field["kind"].text(),
          static_cast<Severity>(field["severity"].choice(kSeverityNames)),
          field["hosts"].each(&JsonField::text),
          field["message"].text(),
          field["advice"].text(),
          field["tests"].each(&JsonField::text),
          field["ratio"].amount(),
          field["local_ranks"].each(&JsonField::small_count),
          field["time"].text(),
          field["seconds"].amount(),
          optional_rank(field["rank"])};
}

void write_test(JsonWriter& json, const ClusterTest& test) {
  json.field("name", test.name);
  json.field("scope", kScopeNames.at(static_cast<std::size_t>(test.scope)));
  json.field("collective", test.collective);
  json.field("ranks", test.ranks);
  json.field("nodes", test.hosts);
  json.field("bytes", test.bytes);
  json.field("on_gpus", test.on_gpus);
  json.field("tolerance", test.tolerance.share);
  json.field("least_loss_us", test.tolerance.least_loss_us);
  json.field("least_tries", test.least_tries);
  json.field("unequal_paths", test.has_unequal_paths);
  json.field("typical_GBps", test.typical);
  json.field("expected_GBps", test.expected);
  json.field("reasoning", test.reasoning);
  json.objects("measurements", test.measurements, [&](const Measurement& each) {
    json.field("hosts", mapped(each.parts, &HostPart::host));
    json.field_if_any("local_ranks", present_in(each.parts, &HostPart::local_rank));
    json.field_if(each.failure.empty(), "busbw_GBps", each.busbw);
    json.field_if_any("failure", each.failure);
    json.field_if_any("reason", each.reason);
    json.field_if_any("source", each.source);
  });
}

Measurement read_measurement(const JsonField& field) {
  Measurement measurement{{},
                          field["busbw_GBps"].amount_or_zero(),
                          field["failure"].text(),
                          field["reason"].text(),
                          field["source"].text()};
  field["busbw_GBps"].require(measurement.failure.empty() == static_cast<bool>(field["busbw_GBps"]),
                              "there unless the run failed");
  const std::vector<JsonField> ranks = field["local_ranks"].items();
  for (const JsonField& host : field["hosts"].items()) {
    const std::size_t place = measurement.parts.size();
    measurement.parts.push_back(
        {host.text(), place < ranks.size() ? optional_rank(ranks[place]) : std::nullopt});
  }
  return measurement;
}

ClusterTest read_test(const JsonField& field) {
  const double tolerance = field["tolerance"].amount_or_zero();
  field["tolerance"].require(tolerance < 1, "below 1");
  return {field["name"].text(),          static_cast<TestScope>(field["scope"].choice(kScopeNames)),
          field["collective"].text(),    field["ranks"].small_count(),
          field["nodes"].small_count(),  field["bytes"].amount_or_zero(),
          field["on_gpus"].flag(),       {tolerance, field["least_loss_us"].amount_or_zero()},
          field["least_tries"].count(),  field["measurements"].each(read_measurement),
          field["unequal_paths"].flag(), field["expected_GBps"].amount(),
          field["reasoning"].text(),     field["typical_GBps"].amount()};
}

void write_window(JsonWriter& json, const BurnInWindow& window) {
  json.field("time", window.time);
  json.field("launches", window.launches);
  json.field("busbw_GBps", window.busbw);
  json.field("slowest_us", window.slowest_us);
  for (const auto& extreme : {std::pair("lowest_clock_mhz", window.clock_mhz),
                              std::pair("highest_celsius", window.celsius)}) {
    json.field_if(extreme.second.has_value(), extreme.first, [&] {
      json.field("value", extreme.second->value);
      json.field("rank", extreme.second->rank);
    });
  }
}

BurnInWindow read_window(const JsonField& field) {
  const auto read_extreme = [](const JsonField& extreme) {
    return extreme ? std::optional(GpuExtreme{extreme["value"].amount_or_zero(),
                                              extreme["rank"].small_count()})
                   : std::nullopt;
  };
  return {field["time"].text(),
          field["launches"].count(),
          field["busbw_GBps"].amount_or_zero(),
          field["slowest_us"].amount_or_zero(),
          read_extreme(field["lowest_clock_mhz"]),
          read_extreme(field["highest_celsius"])};
}

}  // namespace

void write_check(JsonWriter& json, const ClusterCheck& check) {
  json.field("verdict", std::string_view(check.passes() ? "pass" : "fail"));
  json.field("exclude", check.excluded());
  json.objects("findings", check.findings,
               [&](const CheckFinding& each) { write_finding(json, each); });
  json.field_if_any("model_cost", check.model_cost);
  json.field("hosts", check.hosts);
  json.objects("tests", check.tests, [&](const ClusterTest& each) { write_test(json, each); });
  json.objects("series", check.series, [&](const BurnInWindow& each) { write_window(json, each); });
}

ClusterCheck read_check(const JsonField& field) {
  const std::vector<std::string> hosts = field["hosts"].each(&JsonField::text);
  return {field["tests"].each(read_test),
          field["findings"].required().each(read_finding),
          field["series"].each(read_window),
          field["model_cost"].text(),
          {hosts.begin(), hosts.end()}};
}

}  // namespace collbench
