#include <fmt/format.h>

#include <unordered_map>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/result_field.hpp"
#include "collbench/results/result_json.hpp"

namespace collbench {
namespace {

void require_our_format(const Json& document) {
  if (find_member(document, "collbench") == nullptr) {
    throw InputError(fmt::format(
        "it is {}, and not a result file of collbench; give one from --benchmark_out or from "
        "collbench import",
        find_member(document, "benchmarks") != nullptr ? "another program's Google Benchmark output"
                                                       : "some other JSON"));
  }
  const ResultField format = ResultField(&document, "")["collbench"]["format"];
  if (format.required().amount() > kResultFormat) {
    throw InputError(fmt::format(
        "it is in format {}, and this collbench reads up to format {}; use a newer collbench",
        *format.amount(), kResultFormat));
  }
  if (format.amount() != kResultFormat) {
    format.refuse("is no format's number");
  }
}

std::vector<TensorSize> read_sizes(const ResultField& list) {
  std::vector<TensorSize> sizes;
  for (const ResultField& size : list.items()) {
    std::vector<std::uint64_t> shards;
    if (size.is_list()) {
      std::ranges::transform(size.items(), std::back_inserter(shards), &ResultField::count);
    }
    sizes.push_back(shards.empty() ? size.count() : TensorSize::uneven(shards));
  }
  return sizes;
}

CaseId read_id(const ResultField& entry, const std::string& name) {
  const ResultField layout = entry["layout"];
  if (!entry["settings"]) {
    std::optional<CaseId> id = migrate_name(name);
    if (!id) {
      refuse_damaged(fmt::format("{} is no case's name", quote(name)));
    }
    id->layout =
        std::make_shared<const Layout>(Layout{id->layout->name, read_sizes(layout["sizes"])});
    return std::move(*id);
  }
  const auto kind = static_cast<CaseKind>(entry["kind"].choice(kKindNames));
  return {
      kind,
      kind == CaseKind::link ? std::string(kLinksName) : entry["collective"].required().text(),
      std::make_shared<const Layout>(Layout{layout["name"].text(), read_sizes(layout["sizes"])}),
      entry["dtype"].text(),
      entry["strategy"].text(),
      entry["placement"].text(),
      std::max(1, entry["ranks"].required().small_count()),
      entry["settings"].strings()};
}

std::vector<StepShare> read_shares(const ResultField& list) {
  std::vector<StepShare> shares;
  for (const ResultField& item : list.items()) {
    shares.push_back({item["phase"].text(), item["group"].text(), item["collective"].text(),
                      item["dtype"].text(), item["size"].count(), item["collectives"].count(),
                      item["bytes"].count(), 0, item["time_us"].amount().value_or(0),
                      item["copy_us"].amount().value_or(0)});
  }
  return shares;
}

std::shared_ptr<const CaseDetails> read_details(const ResultField& entry) {
  CaseDetails details;
  details.failure.reason = entry["reason"].text();
  details.within_noise_of_best = entry["within_noise_of_best"].flag();
  details.phases = read_shares(entry["phases"]);
  details.group_kinds = read_shares(entry["group_kinds"]);
  details.breakdown = read_shares(entry["breakdown"]);
  if (const ResultField field = entry["per_rank"]) {
    details.straggler_verdict = field["verdict"].text();
    PerRank& per_rank = details.per_rank.emplace();
    for (const ResultField& rank : field["stragglers"].items()) {
      per_rank.stragglers.push_back({rank.small_count()});
    }
    for (const ResultField& rank : field["ranks"].items()) {
      per_rank.ranks.push_back({.rank = rank["rank"].required().small_count(),
                                .lateness_us = rank["lateness_us"].amount().value_or(0)});
    }
  }
  const bool has_any = !details.failure.reason.empty() || details.within_noise_of_best ||
                       details.per_rank || !details.phases.empty() || !details.breakdown.empty();
  return has_any ? std::make_shared<const CaseDetails>(std::move(details)) : nullptr;
}

// A row that no entry of `cases` belongs to stands in for that entry, with nothing but its name.
CaseRecord read_entry(const ResultField& entry, CaseStatus status) {
  const std::string name = entry["name"].required().text();
  CaseRecord record{.id = read_id(entry, name), .name = name, .status = status};
  if (const ResultField nodes = entry["nodes"]) {
    record.nodes = std::clamp(nodes.small_count(), 1, record.id.ranks);
  }
  const std::vector<ResultField> samples = entry["samples_us"].items();
  record.samples_us.resize(samples.size());
  std::ranges::transform(samples, record.samples_us.begin(),
                         [](const ResultField& each) { return each.amount().value_or(0); });
  record.rank_median_us = entry["rank_median_us"].amounts();
  record.rare = read_details(entry);
  return record;
}

void read_row(const ResultField& row, CaseRecord& record) {
  // No clock counts finer, and smaller times would overflow the rates.
  constexpr double kShortestTime = 1e-6;
  row["time_unit"].choice(std::array<std::string_view, 1>{"us"});
  const double time = *row["real_time"].required().amount();
  record.time_us = time < kShortestTime ? 0 : time;
  for (const ResultField& member : row.members()) {
    const auto* const metric = std::ranges::find(kMetrics, member.key(), &Metric::key);
    if (metric != kMetrics.end()) {
      record.metrics.set(*metric, member.amount());
    }
  }
  record.checked = record.metrics["wrong"].has_value();
}

// The n-th row with a name holds the times of the n-th measured entry with that name.
std::deque<CaseRecord> read_cases(const ResultField& rows, const ResultField& entries) {
  std::deque<CaseRecord> cases;
  // The keys point into the records, which a deque does not move.
  std::unordered_map<std::string_view, std::pair<std::vector<CaseRecord*>, std::size_t>> measured;
  for (const ResultField& entry : entries.required().items()) {
    CaseRecord& record = cases.emplace_back(
        read_entry(entry, static_cast<CaseStatus>(entry["status"].choice(kStatusNames))));
    if (record.is_ok()) {
      measured[record.name].first.push_back(&record);
    }
  }
  for (const ResultField& row : rows.required().items()) {
    if (row["run_type"].text() != "aggregate") {
      const auto found = measured.find(row["name"].required().text());
      const bool has_entry =
          found != measured.end() && found->second.second < found->second.first.size();
      read_row(row, has_entry ? *found->second.first[found->second.second++]
                              : cases.emplace_back(read_entry(row, CaseStatus::ok)));
    }
  }
  for (const auto& [name, records] : measured) {
    if (records.second < records.first.size()) {
      refuse_damaged(fmt::format("{} was measured, but has no row in 'benchmarks'", quote(name)));
    }
  }
  return cases;
}

LinkMatrix read_matrix(const ResultField& field, std::size_t ends) {
  LinkMatrix matrix;
  std::ranges::transform(field.items(), std::back_inserter(matrix), &ResultField::amounts);
  if (matrix.size() != ends ||
      std::ranges::any_of(matrix, [&](const auto& row) { return row.size() != ends; })) {
    field.refuse("does not have a row and a column for each name");
  }
  return matrix;
}

void read_links(const ResultField& field, Run& run) {
  for (const ResultField& name : field["names"].items()) {
    run.info.link_ends.push_back({.name = name.text()});
  }
  run.links = {.bandwidth = read_matrix(field["bandwidth_GBps"], run.info.link_ends.size()),
               .latency_us = read_matrix(field["latency_us"], run.info.link_ends.size()),
               .is_noisy = field["noisy"].flag()};
  for (const ResultField& slow : field["slow"].items()) {
    run.links.slow.push_back({.kind = slow["kind"].text(),
                              .rank = slow["rank"].small_count(),
                              .peer = slow["peer"].small_count(),
                              .message = slow["message"].text()});
  }
  if (const ResultField uneven = field["below_fastest"]) {
    run.links.unevenness = {uneven["links"].count(), uneven["ratio"].amount().value_or(0)};
  }
}

RunInfo read_info(const ResultField& context, const ResultField& ours) {
  RunInfo info{.context = context.strings()};
  std::ranges::sort(info.context);
  info.backend = value_of(info.context, "backend");
  if (info.backend.ends_with("-simulated")) {
    throw InputError(
        "its times are simulated by the test double, and mean nothing; give the result of a real "
        "run");
  }
  std::ranges::transform(ours["notes"].items(), std::back_inserter(info.notes), &ResultField::text);
  for (const ResultField& warning : ours["warnings"].items()) {
    info.timing_warnings.push_back({warning["kind"].text(), warning["message"].text()});
  }
  for (const ResultField& rank : ours["ranks"].items()) {
    info.ranks.push_back({rank["host"].text(), rank["device"].text()});
  }
  Partition partition;
  for (const ResultField& group : ours["groups"].items()) {
    std::ranges::transform(group.items(), std::back_inserter(partition.groups.emplace_back()),
                           &ResultField::small_count);
  }
  info.partition = std::make_shared<const Partition>(std::move(partition));
  return info;
}

}  // namespace

std::optional<CaseId> migrate_name(std::string_view name) {
  constexpr std::string_view kRanks = "ranks:";
  const std::vector<std::string_view> parts = split(name, '/');
  const bool is_step = parts.front() == kStepName;
  const std::size_t ranks_at = is_step ? 4 : 5;
  const std::uint64_t ranks = parts.size() > ranks_at && parts[ranks_at].starts_with(kRanks)
                                  ? parse_digits(parts[ranks_at].substr(kRanks.size())).value_or(0)
                                  : 0;
  if (ranks == 0 || ranks > kMaxRanks) {
    return std::nullopt;
  }
  CaseId id{is_step                  ? CaseKind::step
            : parts[0] == kLinksName ? CaseKind::link
                                     : CaseKind::batch,
            std::string(parts[0]),
            std::make_shared<const Layout>(Layout{std::string(parts[1])}),
            std::string(parts[2]),
            std::string(parts[3]),
            std::string(is_step ? "" : parts[4]),
            static_cast<int>(ranks)};
  for (const std::string_view setting : std::span(parts).subspan(ranks_at + 1)) {
    id.settings.emplace_back(setting.substr(0, setting.find(':')),
                             setting.substr(setting.find(':') + 1));
  }
  return id;
}

Run parse_result(std::string_view text) {
  if (!trim(text).starts_with('{') && !trim(text).starts_with('[')) {
    throw InputError(
        "it is not a result file; write one as JSON with --benchmark_out, or make one of a log "
        "with collbench import");
  }
  const JsonDocument document = parse_json(text);
  require_our_format(document);
  const ResultField top(&document, "");
  const ResultField ours = top["collbench"];
  Run run{.info = read_info(top["context"], ours), .ended_by = ours["ended_by"].text()};
  run.date = run.context("date");
  for (const ResultField& tuning : ours["tuning"].items()) {
    if (const ResultField pick = tuning["pick"]) {
      run.tunings.push_back({.pick = TunedLaunch{.name = pick["name"].text(),
                                                 .flags = pick["flags"].text(),
                                                 .speedup = pick["speedup"].amount(),
                                                 .within_noise = pick["within_noise"].flag()}});
    }
  }
  read_links(ours["links"], run);
  run.cases = read_cases(top["benchmarks"], ours["cases"]);
  // A failed case also leaves a run incomplete, and not every file says whether the others ran.
  const bool others_ran = ours["ran_to_end"] ? ours["ran_to_end"].flag()
                                             : std::ranges::any_of(run.cases, &CaseRecord::failed);
  run.ran_to_end = (ours["complete"].required().flag() || others_ran) && run.ended_by.empty();
  return run;
}

}  // namespace collbench
