#include <fmt/format.h>

#include <unordered_map>

#include "collbench/base/json_field.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/check_json.hpp"
#include "collbench/results/result_json.hpp"

namespace collbench {
namespace {

void require_our_format(const Json& document) {
  if (find_member(document, "collbench") == nullptr) {
    throw InputError(
        "it is {}, and not a result file of collbench; give one from --benchmark_out or from "
        "collbench import",
        find_member(document, "benchmarks") != nullptr ? "another program's Google Benchmark output"
                                                       : "some other JSON");
  }
  if (const auto format = whole_number(member_of(member_of(document, "collbench"), "format"));
      format > std::uint64_t{kResultFormat}) {
    throw InputError(
        "it is in format {}, and this collbench reads up to format {}; use a newer collbench",
        *format, kResultFormat);
  }
}

// The members of an object that are text.
KeyValues read_strings(const JsonField& object) {
  return mapped(filtered(object.members(), &JsonField::is_text), [](const JsonField& member) {
    return std::pair(readable(member.key()), member.text());
  });
}

std::vector<TensorSize> read_sizes(const JsonField& list) {
  return list.each([](const JsonField& size) {
    const bool is_uneven = size.is_list() && !size.items().empty();
    return is_uneven ? TensorSize::uneven(size.each(&JsonField::count)) : size.count();
  });
}

CaseId read_id(const JsonField& entry, const std::string& name) {
  const JsonField layout = entry["layout"];
  if (!entry["settings"]) {
    std::optional<CaseId> id = migrate_name(name);
    entry["name"].require(id.has_value(), "a case's name");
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
      read_strings(entry["settings"])};
}

StepShare read_share(const JsonField& item) {
  return {item["phase"].text(),
          item["group"].text(),
          item["collective"].text(),
          item["dtype"].text(),
          item["size"].count(),
          item["collectives"].count(),
          item["bytes"].count(),
          0,
          item["time_us"].amount_or_zero(),
          item["copy_us"].amount_or_zero(),
          item["hosts"].small_count()};
}

PerRank read_per_rank(const JsonField& field) {
  const auto read_times = [](const JsonField& rank) {
    return RankTimes{.rank = rank["rank"].required().small_count(),
                     .lateness_us = rank["lateness_us"].amount_or_zero()};
  };
  const auto read_straggler = [](const JsonField& rank) { return Straggler{rank.small_count()}; };
  return {.ranks = field["ranks"].each(read_times),
          .stragglers = field["stragglers"].each(read_straggler),
          .verdict = field["verdict"].text()};
}

// A row that no entry of `cases` belongs to stands in for that entry, with nothing but its name.
CaseRecord read_entry(const JsonField& entry, CaseStatus status) {
  const std::string name = entry["name"].required().text();
  CaseRecord record{.id = read_id(entry, name), .name = name, .status = status};
  if (const JsonField nodes = entry["nodes"]) {
    record.nodes = std::clamp(nodes.small_count(), 1, record.id.ranks);
  }
  record.samples_us = entry["samples_us"].each(&JsonField::amount_or_zero);
  record.rank_median_us = entry["rank_median_us"].each(&JsonField::amount);
  record.failure.reason = entry["reason"].text();
  record.within_noise_of_best = entry["within_noise_of_best"].flag();
  record.phases = entry["phases"].each(read_share);
  record.group_kinds = entry["group_kinds"].each(read_share);
  record.breakdown = entry["breakdown"].each(read_share);
  if (const JsonField per_rank = entry["per_rank"]) {
    record.per_rank = std::make_shared<const PerRank>(read_per_rank(per_rank));
  }
  return record;
}

void read_row(const JsonField& row, CaseRecord& record) {
  // No clock counts finer, and smaller times would overflow the rates.
  constexpr double kShortestTime = 1e-6;
  row["time_unit"].choice(std::array<std::string_view, 1>{"us"});
  const double time = *row["real_time"].required().amount();
  record.time_us = time < kShortestTime ? 0 : time;
  for (const JsonField& member : row.members()) {
    const auto* const metric = std::ranges::find(kMetrics, member.key(), &Metric::key);
    if (metric != kMetrics.end()) {
      record.metrics.set(*metric, member.amount());
    }
  }
  record.checked = record.metrics["wrong"].has_value();
}

// The n-th row with a name holds the times of the n-th measured entry with that name.
std::deque<CaseRecord> read_cases(const JsonField& rows, const JsonField& entries) {
  std::deque<CaseRecord> cases;
  // The keys point into the records, which a deque does not move.
  std::unordered_map<std::string_view, std::pair<std::vector<CaseRecord*>, std::size_t>> measured;
  for (const JsonField& entry : entries.required().items()) {
    CaseRecord& record = cases.emplace_back(
        read_entry(entry, static_cast<CaseStatus>(entry["status"].choice(kStatusNames))));
    if (record.is_ok()) {
      measured[record.name].first.push_back(&record);
    }
  }
  for (const JsonField& row : rows.required().items()) {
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
      throw InputError("{} was measured, but has no row in 'benchmarks'", quote(name));
    }
  }
  return cases;
}

LinkMatrix read_matrix(const JsonField& field, std::size_t ends) {
  LinkMatrix matrix = field.each([](const JsonField& row) { return row.each(&JsonField::amount); });
  const auto is_full = [&](const auto& row) { return row.size() == ends; };
  field.require(is_full(matrix) && std::ranges::all_of(matrix, is_full),
                "a matrix with a row and a column for each name");
  return matrix;
}

void read_links(const JsonField& field, Run& run) {
  for (const JsonField& name : field["names"].items()) {
    run.info.link_ends.push_back({.name = name.text()});
  }
  run.links = {.bandwidth = read_matrix(field["bandwidth_GBps"], run.info.link_ends.size()),
               .latency_us = read_matrix(field["latency_us"], run.info.link_ends.size()),
               .is_noisy = field["noisy"].flag()};
  for (const JsonField& slow : field["slow"].items()) {
    run.links.slow.push_back({.kind = slow["kind"].text(),
                              .rank = slow["rank"].small_count(),
                              .peer = slow["peer"].small_count(),
                              .message = slow["message"].text()});
  }
  if (const JsonField uneven = field["below_fastest"]) {
    run.links.unevenness = {uneven["links"].count(), uneven["ratio"].amount_or_zero()};
  }
}

RunInfo read_info(const JsonField& context, const JsonField& ours) {
  RunInfo info{.context = read_strings(context)};
  std::ranges::sort(info.context);
  info.backend = value_of(info.context, "backend");
  info.notes = ours["notes"].each(&JsonField::text);
  for (const JsonField& warning : ours["warnings"].items()) {
    info.timing_warnings.push_back({warning["kind"].text(), warning["message"].text()});
  }
  for (const JsonField& rank : ours["ranks"].items()) {
    info.ranks.push_back({rank["host"].text(), rank["device"].text()});
  }
  const auto ranks_in = [](const JsonField& group) { return group.each(&JsonField::small_count); };
  info.partition = std::make_shared<const Partition>(Partition{"", ours["groups"].each(ranks_in)});
  return info;
}

Run read_run(const JsonField& top) try {
  const JsonField ours = top["collbench"];
  ours["format"].whole_number(kResultFormat, kResultFormat);
  Run run{.info = read_info(top["context"], ours), .ended_by = ours["ended_by"].text()};
  run.date = run.context("date");
  for (const JsonField& tuning : ours["tuning"].items()) {
    if (const JsonField pick = tuning["pick"]) {
      run.tunings.push_back({.pick = TunedLaunch{.name = pick["name"].text(),
                                                 .flags = pick["flags"].text(),
                                                 .speedup = pick["speedup"].amount(),
                                                 .within_noise = pick["within_noise"].flag()}});
    }
  }
  if (const JsonField tuning = ours["library_tuning"]) {
    const auto variables = tuning["variables"].each(&JsonField::text);
    run.library_advice = fmt::format(
        "{}. Gain: {}.{}", tuning["use"].text(), tuning["verdict"].text(),
        variables.empty()
            ? ""
            : fmt::format(" {} sets {}.", tuning["env_file"].text(), joined(variables, " ")));
  }
  read_links(ours["links"], run);
  if (const JsonField check = ours["check"]) {
    run.check = read_check(check);
  }
  run.cases = read_cases(top["benchmarks"], ours["cases"]);
  // A failed case also leaves a run incomplete, and not every file says whether the others ran.
  const bool others_ran = ours["ran_to_end"] ? ours["ran_to_end"].flag()
                                             : std::ranges::any_of(run.cases, &CaseRecord::failed);
  run.ran_to_end = (ours["complete"].required().flag() || others_ran) && run.ended_by.empty();
  return run;
} catch (const InputError& fault) {
  throw InputError("it is damaged: {}; copy it again, or rerun the benchmark", fault.what());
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
  Run run = read_run(JsonField(document));
  if (run.info.backend.ends_with("-simulated")) {
    throw InputError(
        "its times are simulated by the test double, and mean nothing; give the result of a real "
        "run");
  }
  return run;
}

}  // namespace collbench
