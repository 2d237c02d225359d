#include "collbench/results/nccl_tests_table.hpp"

#include <fmt/format.h>

namespace collbench {
namespace {

constexpr const char* kNone = "N/A";

// As many decimals as fit, up to two.
std::string fit(double value, std::size_t width) {
  for (const int decimals : {2, 1}) {
    if (std::string text = fmt::format("{:.{}f}", value, decimals); text.size() <= width) {
      return text;
    }
  }
  return fmt::format("{:.0f}", value);
}

std::string four_cells(const std::string& time, const std::string& algbw, const std::string& busbw,
                       const std::string& wrong) {
  // Under #wrong, nccl-tests ends N/A one column before the numbers end.
  return fmt::format("  {:>7}  {:>6}  {:>6}  {:>{}}", time, algbw, busbw, wrong,
                     wrong == kNone ? 5 : 6);
}

std::string half_row(const CaseRecord& result) {
  if (!result.is_ok()) {
    return four_cells(kNone, kNone, kNone,
                      result.failure.wrong > 0 ? std::to_string(result.failure.wrong) : kNone);
  }
  const NcclTestsFigures figures = nccl_tests_figures(result);
  return four_cells(fit(figures.time_us, 7), fit(figures.algbw, 6), fit(figures.busbw, 6),
                    result.checked ? "0" : kNone);
}

std::string device_lines(const RunInfo& info) {
  std::string text = "# Using devices\n";
  for (const auto& member : nccl_tests_groups(*info.partition)) {
    const RankInfo& rank = info.ranks.at(static_cast<std::size_t>(member.first));
    text += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}\n",
                        member.first, member.second, rank.process, rank.host, rank.device_number,
                        rank.bus_id.empty() ? "0000:00:00" : rank.bus_id, rank.device);
  }
  return text;
}

// In the words of nccl-tests, which parsers look for.
std::string blocking_line(Blocking blocking) {
  constexpr std::array kWords{
      "", "wait and barrier after each inner iteration (-m)",
      "wait after each inner iteration (-m), no barrier",
      "wait and barrier after each outer iteration (-n); time excludes barrier"};
  return blocking == Blocking::none ? ""
                                    : fmt::format("# Blocking Enabled: {} \n",
                                                  kWords.at(static_cast<std::size_t>(blocking)));
}

}  // namespace

NcclTestsKey nccl_tests_key(const CaseId& id) {
  const std::string_view reduction = id.setting("op");
  const auto root = id.number("root");
  return {id.bytes / id.tensors, id.layout->sizes.front().largest(),
          info(parse_dtype(id.dtype)).nccl_tests_name, reduction.empty() ? "none" : reduction,
          root ? static_cast<int>(*root) : -1};
}

// nccl-tests divides the time by the number of calls that -m groups, and gives one rank a busbw.
NcclTestsFigures nccl_tests_figures(const CaseRecord& record) {
  return {record.time_us / static_cast<double>(record.id.tensors),
          record.metrics["algbw_GBps"].value_or(0),
          bandwidth_of(record.id.bus_bytes, record.time_us).value_or(0)};
}

double average_bus_bandwidth(const Run& run) {
  const double sum = run.dropped_bus_bandwidth + sum_of(run.cases, [](const CaseRecord& each) {
                       return nccl_tests_figures(each).busbw;
                     });
  const std::size_t count = run.dropped_cases + count_where(run.cases, &CaseRecord::is_ok);
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

std::ptrdiff_t cases_with_wrong_data(const Run& run) {
  return std::ranges::count_if(run.cases,
                               [](const CaseRecord& each) { return each.failure.wrong > 0; });
}

std::map<int, int> nccl_tests_groups(const Partition& partition) {
  std::map<int, int> groups;
  for (std::size_t group = 0; group < partition.groups.size(); ++group) {
    for (const int rank : partition.groups[group]) {
      groups[rank] = partition.colours.empty() ? static_cast<int>(group) : partition.colours[group];
    }
  }
  return groups;
}

std::string NcclTestsTable::header(const RunInfo& info) const {
  const Sweep& sweep = settings_.sweep;
  std::string text = fmt::format("# collbench {} --compat nccl-tests; back end {} ({}); {}\n",
                                 info.version, info.backend, info.backend_reason, info.libraries);
  for (const std::string& note : info.shown_notes()) {
    text += fmt::format("# note: {}\n", note);
  }
  text += fmt::format(
      "# Collective test starting: {}\n"
      "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} "
      "agg iters: {} validation: {} graph: {} unalign: 0\n{}#\n",
      program_, settings_.threads, settings_.gpus, sweep.min_bytes, sweep.max_bytes,
      sweep.factor > 1 ? sweep.factor : sweep.step_bytes, sweep.factor > 1 ? "factor" : "bytes",
      settings_.warmups, settings_.iterations, sweep.tensors, settings_.checks,
      settings_.graph_launches, blocking_line(settings_.blocking));
  text += device_lines(info);
  if (settings_.reduced_max_bytes) {
    text += fmt::format("#\n# Reducing maxBytes to {} due to memory limitation\n",
                        *settings_.reduced_max_bytes);
  }
  const std::string names = four_cells("time", "algbw", "busbw", "#wrong");
  const std::string units = four_cells("(us)", "(GB/s)", "(GB/s)", "");
  return text + fmt::format(
                    "#\n#{0:>74}{1:>31}{2:10}\n"
                    "# {3:>10}  {4:>12}  {5:>8}  {6:>6}  {7:>6}{8}{8} \n"
                    "# {9:>10}  {10:>12}{2:26}{11}{11} \n",
                    "out-of-place", "in-place", "", "size", "count", "type", "redop", "root", names,
                    "(B)", "(elements)", units);
}

std::string NcclTestsTable::rows(const Run& run, std::size_t index) const {
  const CaseRecord& last = run.cases.at(index);
  if (last.id.placement == name_of(Placement::out_of_place) || index == 0) {
    return "";
  }
  if (last.status == CaseStatus::skipped) {
    return fmt::format("# skipped {}: {}\n", last.name, last.failure.reason);
  }
  const NcclTestsKey key = nccl_tests_key(last.id);
  const auto& why = last.why_ordinary_kernels;
  const std::string uses =
      last.library_uses.empty()
          ? ""
          : fmt::format("# algo/proto/channels: out-of-place {}, in-place {}\n",
                        uses_text(run.cases[index - 1].library_uses), uses_text(last.library_uses));
  return fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}{}\n{}{}", key.size, key.count, key.type,
                     key.redop, key.root, half_row(run.cases[index - 1]), half_row(last), uses,
                     why ? fmt::format("# ordinary kernels: {}\n", *why) : "");
}

// A script that looks for OK must not accept a run with rows missing. With -N 0 an interruption
// is the usual end, so only a failure counts.
bool NcclTestsTable::is_right(const Run& run) const {
  return settings_.cycles == 0 ? run.cases.size() + run.dropped_cases > 0 &&
                                     std::ranges::none_of(run.cases, &CaseRecord::failed)
                               : run.is_complete();
}

void NcclTestsTable::drop_printed(Run& run) const {
  if (settings_.cycles == 1 || run.cases.empty() ||
      run.cases.back().id.placement == name_of(Placement::out_of_place)) {
    return;
  }
  for (const CaseRecord& each : run.cases) {
    run.dropped_bus_bandwidth += nccl_tests_figures(each).busbw;
    run.dropped_cases += each.is_ok() ? 1U : 0U;
  }
  std::erase_if(run.cases, std::not_fn(&CaseRecord::failed));
  run.rankings.clear();
}

std::string NcclTestsTable::footer(const Run& run) const {
  const char* const verdict = objection(run) ? "FAILED" : "OK";
  return fmt::format(
      "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n"
      "# Collective test concluded: {}\n#\n\n",
      cases_with_wrong_data(run), is_right(run) ? "OK" : "FAILED", average_bus_bandwidth(run),
      settings_.min_bus_bandwidth ? verdict : "", program_);
}

std::optional<std::string> NcclTestsTable::objection(const Run& run) const {
  constexpr double kTolerance = 0.9;
  if (average_bus_bandwidth(run) >= kTolerance * settings_.min_bus_bandwidth.value_or(0)) {
    return std::nullopt;
  }
  return "the average bus bandwidth is more than 10% below NCCL_TESTS_MIN_BW";
}

}  // namespace collbench
