#include "collbench/tools/analysis/evidence.hpp"

#include <filesystem>
#include <limits>

#include "collbench/core/check/expectation.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/logs/import.hpp"
#include "collbench/sources/logs/inference.hpp"
#include "collbench/sources/logs/log_file.hpp"
#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {
namespace {

// One measurement, and the test that it belongs to. A run that died has no size, and perhaps no
// collective or ranks either.
struct Clue {
  ClusterTest test;
  std::string device;
  Measurement measurement;
};

Clue clue_of(std::string collective, int ranks, std::span<const RankInfo> listed,
             const std::string& backend, const std::string& path) {
  const std::set<std::string> hosts = hosts_of(listed);
  Clue clue{{.scope = hosts.size() == 1 ? TestScope::host : TestScope::hosts,
             .collective = std::move(collective),
             .ranks = ranks,
             .hosts = static_cast<int>(hosts.size()),
             .on_gpus = backend == "nccl",
             .least_tries = 1},
            listed.empty() ? "" : listed.front().device,
            {mapped(hosts, [](const std::string& host) { return HostPart{host}; })}};
  clue.measurement.source = path;
  return clue;
}

void mark_failed(Clue& clue, const std::string& reason) {
  const auto says = [&](const char* words) { return reason.find(words) != std::string::npos; };
  clue.measurement.failure =
      says("wrong data") || says("failed validation") || says("ends in FAILED") ? "wrong_data"
      : says("does not fit in memory")                                          ? "no_memory"
      : says("timed out")                                                       ? "hang"
                                                                                : "died";
  // A line's number means nothing among hundreds of logs.
  clue.measurement.reason =
      says("line ")
          ? fmt::format("in {}, {}",
                        quote(std::filesystem::path(clue.measurement.source).filename().string()),
                        reason)
          : reason;
}

// A link's ends are named by host, or by rank where a host has several.
Clue clue_of_link(const CaseRecord& link, const Run& run) {
  Clue clue = clue_of("broadcast", 2, run.info.ranks, run.info.backend, run.path);
  clue.measurement.parts.clear();
  for (const char* const end : {"from", "to"}) {
    const std::string name(value_of(link.id.settings, end));
    const auto rank = parse_digits(name);
    if (rank && *rank < run.info.ranks.size()) {
      const std::string& host = run.info.ranks[*rank].host;
      const auto earlier =
          std::ranges::count(std::span(run.info.ranks).first(*rank), host, &RankInfo::host);
      clue.measurement.parts.push_back({host, static_cast<int>(earlier)});
    } else if (!name.empty()) {
      clue.measurement.parts.push_back({name, 0});
    }
  }
  const std::vector<HostPart>& ends = clue.measurement.parts;
  const bool is_inside = ends.size() == 2 && ends[0].host == ends[1].host;
  clue.test.scope = is_inside ? TestScope::gpus : TestScope::rail;
  clue.test.hosts = is_inside ? 1 : 2;
  clue.test.has_unequal_paths = is_inside;
  return clue;
}

// Only a collective's largest size shows the hardware's rate.
std::vector<Clue> clues_in(const Run& run) {
  std::vector<Clue> clues;
  std::map<std::pair<std::string, int>, Clue> largest;
  std::set<std::pair<std::string, int>> failed;
  for (const CaseRecord& each : run.cases) {
    const bool is_link = each.id.kind == CaseKind::link;
    Clue clue = is_link ? clue_of_link(each, run)
                        : clue_of(each.id.collective, each.id.ranks, run.info.ranks,
                                  run.info.backend, run.path);
    clue.test.bytes = each.bytes();
    clue.measurement.busbw = each.metrics["busbw_GBps"].value_or(0);
    const auto merit = [](const Clue& one) {
      return std::pair(one.test.bytes, one.measurement.busbw);
    };
    if (each.failed()) {
      mark_failed(clue, each.failure.reason);
      // However many of a sweep's sizes fail, it is one run.
      if (is_link || failed.emplace(each.id.collective, each.id.ranks).second) {
        clues.push_back(clue);
      }
    } else if (is_link && clue.measurement.busbw > 0) {
      clues.push_back(clue);
    } else if (each.id.kind == CaseKind::batch && clue.measurement.busbw > 0 &&
               (run.info.ranks.empty() || std::ssize(run.info.ranks) == each.id.ranks)) {
      clue.test.hosts = each.nodes.value_or(clue.test.hosts);
      clue.test.scope = clue.test.hosts == 1 ? TestScope::host : TestScope::hosts;
      Clue& top = largest.try_emplace({each.id.collective, each.id.ranks}, clue).first->second;
      top = merit(clue) > merit(top) ? clue : top;
    }
  }
  const auto has_failed = [](const Clue& each) { return !each.measurement.failure.empty(); };
  if (!run.ran_to_end && std::ranges::none_of(clues, has_failed)) {
    clues.push_back(clue_of(largest.size() == 1 ? largest.begin()->first.first : "",
                            static_cast<int>(run.info.ranks.size()), run.info.ranks,
                            run.info.backend, run.path));
    mark_failed(clues.back(), run.ended_by.empty() ? "it did not run to its end" : run.ended_by);
  }
  // A sweep that broke off did not reach its largest size.
  if (run.ran_to_end) {
    std::erase_if(largest, [&](const auto& entry) { return failed.contains(entry.first); });
    append(clues, mapped(largest, [](const auto& entry) { return entry.second; }));
  }
  return clues;
}

// The tables of one log may be of different hosts, so each is imported on its own.
std::vector<Clue> clues_in(const BenchmarkLog& log, const std::string& path,
                           std::vector<std::string>& warnings) {
  const auto tables = filtered(log.tables, &LogTable::is_supported);
  if (tables.empty()) {
    import_log(log, {});  // It says why nothing can be read.
  }
  std::vector<Clue> clues;
  for (const LogTable& table : tables) {
    const auto listed =
        mapped(table.devices, [](const auto& device) { return device.second.info; });
    if (table.rows.empty() && table.is_cut_short) {
      clues.push_back(clue_of(std::string(table.collective ? describe(*table.collective).name : ""),
                              least_job_ranks(table), listed, table.backend, path));
      mark_failed(clues.back(),
                  table.failure.empty() ? "it ended before its first row" : table.failure);
      continue;
    }
    Run run = import_log({.tables = {table}}, {});
    run.path = path;
    append(clues, clues_in(run));
  }
  for (const Warning& warning : log.timing_warnings) {
    warnings.push_back(fmt::format("{}: {}", quote(path), warning.message));
  }
  return clues;
}

ClusterTest named_test(const Clue& clue) {
  ClusterTest test = clue.test;
  test.name = test.is_directed()
                  ? "links"
                  : fmt::format("{}{}{}", test.collective.empty() ? "a run" : test.collective,
                                test.ranks > 0 ? " of " + count_of(test.ranks, "rank") : "",
                                test.hosts > 0 ? " on " + count_of(test.hosts, "host") : "");
  // Small sizes vary from launch to launch as much as host memory does.
  constexpr double kSteadyBytes = 32 << 20;
  const bool is_steady = test.on_gpus && test.bytes >= kSteadyBytes;
  test.tolerance = usual_tolerance(is_steady, test.is_directed() && test.hosts > 1, false);
  return test;
}

// A failed run has no size, so it comes last, and joins the largest test that it could be of.
void add_clues(std::vector<Clue> clues, std::vector<ClusterTest>& tests) {
  std::ranges::stable_sort(clues, std::greater(), [](const Clue& each) { return each.test.bytes; });
  std::vector<Clue> kinds;
  for (const Clue& clue : clues) {
    const ClusterTest& own = clue.test;
    const bool has_failed = !clue.measurement.failure.empty();
    auto kind = std::ranges::find_if(kinds, [&](const Clue& other) {
      const ClusterTest& test = other.test;
      return std::tie(test.scope, test.ranks, test.hosts, test.on_gpus, other.device) ==
                 std::tie(own.scope, own.ranks, own.hosts, own.on_gpus, clue.device) &&
             (test.collective == own.collective || own.collective.empty()) &&
             (test.bytes == own.bytes || has_failed);
    });
    kind = kind == kinds.end() ? kinds.insert(kind, {named_test(clue), clue.device}) : kind;
    kind->test.measurements.push_back(clue.measurement);
  }
  append(tests, mapped(kinds, &Clue::test));
}

// Checks that ran the same test pool their measurements.
void add_check(const ClusterCheck& other, ClusterCheck& check) {
  for (const ClusterTest& test : other.tests) {
    const auto same = std::ranges::find_if(check.tests, [&](const ClusterTest& known) {
      return std::tie(known.name, known.ranks, known.bytes, known.on_gpus) ==
             std::tie(test.name, test.ranks, test.bytes, test.on_gpus);
    });
    same == check.tests.end() ? check.tests.push_back(test)
                              : append(same->measurements, test.measurements);
  }
  append(check.findings, other.findings);
  check.hosts.insert(other.hosts.begin(), other.hosts.end());
  append(check.series, other.series);
  check.model_cost = check.model_cost.empty() ? other.model_cost : check.model_cost;
}

// Tests of different sizes or GPUs would otherwise share a name.
void number_namesakes(std::vector<ClusterTest>& tests) {
  std::map<std::string, int> seen;
  for (ClusterTest& test : tests) {
    const int number = ++seen[test.name];
    test.name += number > 1 ? fmt::format(" #{}", number) : "";
  }
}

std::vector<Clue> read_clues(const std::string& path, Evidence& evidence) try {
  InputStream stream(path, {});
  if (!is_result_file(path, stream.start())) {
    return clues_in(read_log(stream), path, evidence.warnings);
  }
  Run run = parse_result(stream.read_all(std::numeric_limits<std::uint64_t>::max()));
  if (run.is_predicted()) {
    throw InputError("its times are predicted; give a run that was measured");
  }
  run.path = path;
  if (run.check) {
    add_check(*run.check, evidence.check);
    return {};
  }
  return clues_in(merge_repetitions(std::move(run)));
} catch (const MissingHint& missing) {
  throw InputError(missing.import_advice(path));
}

}  // namespace

Evidence read_evidence(const std::vector<std::string>& paths) {
  Evidence evidence;
  std::vector<RunWarning> passed_over;
  std::vector<Clue> clues;
  for (const std::string& path : paths) {
    for (const std::string& file : files_at(path, &passed_over)) {
      append(clues, naming_file(file, [&] { return read_clues(file, evidence); }));
    }
  }
  for (const RunWarning& warning : passed_over) {
    evidence.warnings.push_back(fmt::format("{}: {}", quote(warning.path), warning.message));
  }
  for (const Clue& clue : clues) {
    for (const HostPart& part : clue.measurement.parts) {
      evidence.check.hosts.insert(part.host);
    }
  }
  add_clues(std::move(clues), evidence.check.tests);
  number_namesakes(evidence.check.tests);
  const auto is_empty = [](const ClusterTest& test) { return test.measurements.empty(); };
  if (std::ranges::all_of(evidence.check.tests, is_empty) && evidence.check.findings.empty()) {
    throw InputError(
        "there is no bandwidth to judge; give runs of a collective on two or more ranks, "
        "without --groups");
  }
  return evidence;
}

}  // namespace collbench
