#include "collbench/sources/logs/import.hpp"

#include <filesystem>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/logs/inference.hpp"
#include "collbench/sources/logs/logged_cases.hpp"

namespace collbench {
namespace {

// Empty if it can be imported.
std::string why_useless(const LogTable& table) {
  if (!table.is_supported()) {
    return fmt::format("{} is not a latency test of one of our collectives", quote(table.title));
  }
  if (table.rows.empty()) {
    return table.failure.empty()
               ? "the run ended before its first row"
               : fmt::format("the run failed before its first row: {}", table.failure);
  }
  return "";
}

// The first test that began and has no row, which may be one of several in a job script.
std::string first_death(const BenchmarkLog& log) {
  const auto dead = std::ranges::find_if(log.tables, [](const LogTable& table) {
    return table.is_supported() && table.rows.empty() && table.is_cut_short;
  });
  return dead == log.tables.end()
             ? ""
             : fmt::format("in the table at line {}, {}", dead->line, why_useless(*dead));
}

void drop_useless_tables(BenchmarkLog& log) {
  if (log.tables.empty()) {
    throw InputError(
        "it has no table of nccl-tests or OSU; give that test's text output, with its "
        "header lines");
  }
  const auto is_useless = [](const LogTable& table) { return !why_useless(table).empty(); };
  if (std::ranges::all_of(log.tables, is_useless)) {
    throw InputError(
        log.timing_warnings.empty()
            ? fmt::format("{}; there is no time to import, so give another log",
                          why_useless(log.tables.front()))
            : fmt::format(
                  "it has no row that can be read: {}; give the test's output as it was printed",
                  log.timing_warnings.front().message));
  }
  for (const LogTable& table : log.tables) {
    if (is_useless(table)) {
      log.timing_warnings.push_back({"left_out", fmt::format("the table at line {} is left out: {}",
                                                             table.line, why_useless(table))});
    }
  }
  std::erase_if(log.tables, is_useless);
  for (const LogTable& table : log.tables) {
    if (table.backend.ends_with("-simulated")) {
      throw InputError("its times are simulated by the test double; give the log of a real run");
    }
    if (table.method != log.tables.front().method || table.backend != log.tables.front().backend) {
      throw InputError(
          "the tables at lines {} and {} are of different tools or back ends; put them "
          "in separate files",
          log.tables.front().line, table.line);
    }
  }
}

std::optional<int> settle_nodes(const LogTable& table, int ranks, std::optional<int> given) {
  const std::vector<RankInfo> listed = listed_ranks(table);
  if (given > ranks) {
    throw InputError("--nodes {} is more than its {} ranks; check both", *given, ranks);
  }
  // Containers often share a host name, so --nodes overrides the hosts in the log.
  return given || std::ssize(listed) != ranks ? given : static_cast<int>(hosts_of(listed).size());
}

std::string names_of(const std::vector<CollectiveId>& ids) {
  return joined(mapped(ids, [](CollectiveId id) { return describe(id).name; }), " or ");
}

// --collective names the collective of ambiguous tables. If none is ambiguous, it is a filter.
std::vector<std::optional<LoggedJob>> settle_jobs(const BenchmarkLog& log,
                                                  const ImportHints& hints) {
  std::vector<std::optional<LoggedJob>> jobs;
  std::vector<CollectiveId> found;
  bool settles_one = false;
  for (const LogTable& table : log.tables) {
    const int ranks = settle_ranks(table, hints.ranks);
    const std::vector<CollectiveId> ids = possible_collectives(table, ranks);
    const auto is_possible = [&](std::optional<CollectiveId> id) {
      return id && std::ranges::count(ids, *id) > 0;
    };
    std::optional<CollectiveId> id = ids.size() == 1 ? ids.front() : table.mentioned;
    // Among several tables, the flag must not rename those that a command names.
    if (ids.size() > 1 && is_possible(hints.collective) &&
        (log.tables.size() == 1 || !is_possible(id))) {
      settles_one = true;
      id = hints.collective;
    }
    if (!is_possible(id)) {
      throw MissingHint(fmt::format("the table at line {} could be {}", table.line, names_of(ids)),
                        "--collective NAME");
    }
    jobs.emplace_back(LoggedJob{*id, ranks, settle_nodes(table, ranks, hints.nodes)});
    if (std::ranges::count(found, *id) == 0) {
      found.push_back(*id);
    }
  }
  if (hints.collective && !settles_one) {
    if (std::ranges::count(found, *hints.collective) == 0) {
      throw InputError("it is a log of {}, and not of {}; drop --collective", names_of(found),
                       describe(*hints.collective).name);
    }
    std::ranges::replace_if(
        jobs, [&](const auto& job) { return job->collective != hints.collective; }, std::nullopt);
  }
  return jobs;
}

void add_table(Run& run, const LogTable& table, const LoggedJob& job) {
  std::vector<CaseRecord> cases = cases_of(table, job);
  const std::size_t failed = count_where(cases, &CaseRecord::failed);
  if (failed > 0) {
    run.info.notes.push_back(
        fmt::format("{} of the table at line {} failed, and stay marked as failed",
                    count_of(failed, "case"), table.line));
  }
  if (run.ended_by.empty() && table.is_cut_short) {
    run.ended_by = fmt::format(
        "the table at line {} breaks off{}", table.line,
        table.failure.empty() ? " before its summary" : fmt::format(": {}", table.failure));
  } else if (run.ended_by.empty() && failed == 0 && table.passed == false) {
    run.ended_by =
        fmt::format("the table at line {} ends in FAILED, but no row shows why", table.line);
  }
  if (!job.nodes && !table.devices.empty()) {
    run.info.notes.push_back(
        fmt::format("the table at line {} lists too few of its {} to show their hosts; for "
                    "predict, give --nodes",
                    table.line, count_of(job.ranks, "rank")));
  }
  std::ranges::move(cases, std::back_inserter(run.cases));
  if (std::vector<RankInfo> ranks = listed_ranks(table);
      std::ssize(ranks) == job.ranks && ranks.size() > run.info.ranks.size()) {
    run.info.ranks = std::move(ranks);
  }
}

void warn_of_other_hosts(const BenchmarkLog& log, Run& run) {
  const auto hosts_in = [](const LogTable& table) {
    return hosts_of(mapped(table.devices, [](const auto& device) { return device.second.info; }));
  };
  const auto first = hosts_in(log.tables.front());
  const auto other = std::ranges::find_if(log.tables, [&](const LogTable& table) {
    return !first.empty() && !table.devices.empty() && hosts_in(table) != first;
  });
  if (other != log.tables.end()) {
    run.info.timing_warnings.push_back(
        {"hosts",
         fmt::format("the tables at lines {} and {} ran on different hosts, and the result "
                     "lists only those of the largest; to tell them apart, split the log",
                     log.tables.front().line, other->line)});
  }
}

void number_repetitions(Run& run) {
  std::map<std::string_view, std::pair<std::size_t, std::size_t>> seen;
  for (CaseRecord& each : run.cases) {
    auto& [number, count] = seen.try_emplace(each.name, seen.size(), 0).first->second;
    each.number = number;
    each.repetition = count++;
    run.info.repetitions = std::max(run.info.repetitions, count);
  }
  if (seen.size() < run.cases.size()) {
    run.info.notes.emplace_back(
        "some cases come more than once, and count as repetitions of one launch; if their settings "
        "differ, or for compare to count launches, import each from a file of its own");
  }
}

}  // namespace

std::string early_death(const BenchmarkLog& log) {
  const auto has_times = [](const LogTable& table) { return why_useless(table).empty(); };
  return std::ranges::any_of(log.tables, has_times) ? "" : first_death(log);
}

Run import_log(BenchmarkLog log, const ImportHints& hints) {
  const std::string death = first_death(log);
  drop_useless_tables(log);
  const std::vector<std::optional<LoggedJob>> jobs = settle_jobs(log, hints);
  const bool is_osu = log.tables.front().method == TimingMethod::osu;
  Run run{
      .info = {
          .backend = log.tables.front().backend,
          .backend_reason = "imported from a log",
          .timing =
              is_osu
                  ? "osu: one call after a barrier, by host clock; mean of the ranks and of repeats"
                  : "nccl-tests: a share of calls back to back, by host clock; mean of the ranks "
                    "unless it ran with -a, once",
          .timing_warnings = log.timing_warnings}};
  for (std::size_t number = 0; number < jobs.size(); ++number) {
    if (jobs[number]) {
      add_table(run, log.tables[number], *jobs[number]);
      log.record("imported_from", log.tables[number].tool);
    }
  }
  if (const auto others = std::ranges::count_if(jobs, [](const auto& job) { return !job; });
      others > 0) {
    run.info.notes.push_back(
        fmt::format("--collective leaves out {}", count_of(others, "other table")));
  }
  warn_of_other_hosts(log, run);
  number_repetitions(run);
  // With --collective, the test that died may be one that was not asked for.
  if (run.ended_by.empty() && !hints.collective) {
    run.ended_by = death;
  }
  run.ran_to_end = run.ended_by.empty();
  run.info.context = std::move(log.context);
  return run;
}

Run import_log(BenchmarkLog log, const ImportHints& hints, const std::string& path) {
  Run run = import_log(std::move(log), hints);
  run.info.context.emplace_back("source_file", std::filesystem::path(path).filename().string());
  return run;
}

}  // namespace collbench
