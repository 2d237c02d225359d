#include "collbench/tools/analysis/case_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <unordered_map>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// A clock counts no finer, and smaller times would overflow rates.
constexpr double kShortestTime = 1e-6;

struct CaseFields {
  std::string name;
  std::vector<ResultField> rows;
  std::vector<ResultField> entries;
};

std::vector<CaseFields> fields_by_name(const ResultField& rows, const ResultField& entries) {
  std::vector<CaseFields> cases;
  std::unordered_map<std::string, std::size_t> places;
  const auto case_of = [&](const ResultField& item) -> CaseFields& {
    const auto place = places.try_emplace(item["name"].required().text(), cases.size());
    return place.second ? cases.emplace_back(CaseFields{place.first->first})
                        : cases[place.first->second];
  };
  for (const ResultField& entry : entries.required().items()) {
    case_of(entry).entries.push_back(entry);
  }
  for (const ResultField& row : rows.required().items()) {
    if (row["run_type"].text() != "aggregate") {
      case_of(row).rows.push_back(row);
    }
  }
  return cases;
}

SavedStatus status_in(const ResultField& entry) {
  const std::string status = entry["status"].required().text();
  if (status != "ok" && status != "failed" && status != "skipped") {
    entry["status"].refuse("is not ok, failed or skipped");
  }
  return status == "ok"       ? SavedStatus::ok
         : status == "failed" ? SavedStatus::failed
                              : SavedStatus::skipped;
}

std::vector<SavedShare> shares_in(const ResultField& list) {
  std::vector<SavedShare> shares;
  for (const ResultField& item : list.items()) {
    const auto amount = [&](const char* key) { return item[key].amount().value_or(0); };
    shares.push_back({item["phase"].text(),
                      item["size"] ? fmt::format("{} {} {:.0f}", item["collective"].text(),
                                                 item["dtype"].text(), amount("size"))
                                   : "",
                      amount("collectives"), amount("bytes"), amount("time_us"),
                      amount("copy_us")});
  }
  return shares;
}

void read_details(const ResultField& entry, SavedCase& saved) {
  saved.sizes_hash = entry["layout"]["sizes"].digest();
  if (const auto nodes = entry["nodes"].amount()) {
    saved.nodes = static_cast<int>(std::clamp<double>(*nodes, 1, saved.parts.ranks));
  }
  saved.within_noise_of_best = entry["within_noise_of_best"].flag();
  saved.rank_median_us = entry["rank_median_us"].amounts();
  saved.phases = shares_in(entry["phases"]);
  saved.breakdown = shares_in(entry["breakdown"]);
  const ResultField per_rank = entry["per_rank"];
  if (!per_rank["stragglers"].items().empty()) {
    saved.straggler_verdict = per_rank["verdict"].text();
  }
  for (const ResultField& rank : per_rank["ranks"].items()) {
    const auto number = static_cast<std::size_t>(*rank["rank"].required().amount());
    saved.rank_lateness_us.resize(saved.rank_median_us.size());
    if (number < saved.rank_lateness_us.size()) {
      saved.rank_lateness_us[number] = rank["lateness_us"].amount();
    }
  }
}

double time_in(const ResultField& row) {
  if (row["time_unit"].required().text() != "us") {
    row["time_unit"].refuse("is not us");
  }
  const double time = *row["real_time"].required().amount();
  return time < kShortestTime ? 0 : time;
}

// Returns the middle repetition.
std::size_t read_times(const std::vector<ResultField>& rows, SavedCase& saved) {
  std::vector<double> times(rows.size());
  std::ranges::transform(rows, times.begin(), time_in);
  saved.time_us = median(times);
  const auto middle = std::ranges::min_element(
      times, {}, [&](double time) { return std::abs(time - saved.time_us); });
  const ResultField& row = rows[static_cast<std::size_t>(middle - times.begin())];
  saved.counters = row.numbers();
  saved.counters["bytes"] = row["bytes"].amount().value_or(0);
  for (const char* rate : {"algbw_GBps", "busbw_GBps"}) {
    if (row[rate].amount() && saved.time_us > 0) {
      saved.counters[rate] *= *middle / saved.time_us;
    }
  }
  Interval span{std::ranges::min(times), std::ranges::max(times)};
  for (const ResultField& each : rows) {
    span.low = std::min(span.low, each["ci_low_us"].amount().value_or(span.low));
    span.high = std::max(span.high, each["ci_high_us"].amount().value_or(span.high));
  }
  if ((rows.size() > 1 || row["ci_low_us"]) && span.low >= kShortestTime) {
    saved.interval = span;
  }
  return static_cast<std::size_t>(middle - times.begin());
}

SavedCase read_case(const CaseFields& fields) {
  const auto parts = parse_case_name(fields.name);
  if (!parts) {
    refuse_damaged(fmt::format("{} is no case's name", quote(fields.name)));
  }
  SavedCase saved{.name = fields.name, .parts = *parts, .status = SavedStatus::skipped};
  std::vector<ResultField> measured;
  for (const ResultField& entry : fields.entries) {
    const SavedStatus status = status_in(entry);
    if (status >= saved.status) {
      saved.status = status;
      saved.reason = entry["reason"].text();
    }
    if (status == SavedStatus::ok) {
      measured.push_back(entry);
    }
    for (const std::optional<double> sample : entry["samples_us"].amounts()) {
      saved.samples_us.push_back(sample.value_or(0));
    }
  }
  if (saved.status == SavedStatus::failed || (measured.empty() && !fields.entries.empty())) {
    return saved;
  }
  if (fields.rows.empty()) {
    refuse_damaged(
        fmt::format("{} was measured, but has no row in 'benchmarks'", quote(fields.name)));
  }
  saved.status = SavedStatus::ok;
  const std::size_t middle = read_times(fields.rows, saved);
  if (middle < measured.size()) {
    read_details(measured[middle], saved);
  }
  return saved;
}

}  // namespace

std::vector<SavedCase> read_cases(const ResultField& rows, const ResultField& entries) {
  std::vector<SavedCase> cases;
  for (const CaseFields& fields : fields_by_name(rows, entries)) {
    cases.push_back(read_case(fields));
  }
  return cases;
}

}  // namespace collbench
