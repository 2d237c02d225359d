#include "collbench/app/jobs/dry_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/measure/memory_budget.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

constexpr double kMebibyte = 1 << 20;

std::string show_bytes(double bytes) {
  return bytes < kMebibyte ? fmt::format("{:.0f} bytes", bytes)
                           : fmt::format("{:.0f} bytes ({})", bytes, short_bytes(bytes));
}

// The start and the end of a long list.
std::string abridged(const std::string& list) {
  constexpr std::size_t kEachEnd = 400;
  const std::size_t head = list.find(',', kEachEnd);
  const std::size_t tail =
      list.size() > kEachEnd ? list.rfind(',', list.size() - kEachEnd) : std::string::npos;
  return head < tail && tail != std::string::npos
             ? fmt::format("{},...{}", list.substr(0, head), list.substr(tail))
             : list;
}

std::string placement_text(const RunInfo& info) {
  std::string text =
      fmt::format("  groups    {}\n", abridged(joined(mapped(info.partition->groups, list_ranks))));
  if (info.ranks.front().device_id.empty()) {
    return text;
  }
  const auto gpu_of = [&](const RankInfo& rank) {
    return fmt::format("rank {} on {} device {}", &rank - info.ranks.data(), rank.host,
                       rank.device_number);
  };
  return text + fmt::format("  GPUs      {}\n", abridged(joined(mapped(info.ranks, gpu_of))));
}

// Collective. All groups run the same plans, so only the first group is described.
std::string case_text(const Case& each, const Backend& backend, const Group& group) {
  const Workload workload = workload_of(each);
  const auto plan_for = [&](int rank) {
    return plan_of(each, workload, {rank, each.ranks()}, backend.buffer_rules());
  };
  const World& world = group.world();
  world.progress().beat();
  MemoryNeed own;
  if (!group.is_idle()) {
    const Plan plan = plan_for(group.rank());
    own = {memory_bytes(plan), backend.scratch_bytes(plan)};
  }
  const std::vector<double> by_job_rank = world.gather(static_cast<double>(own.buffers));
  const double scratch = world.max(static_cast<double>(own.scratch));
  const bool fits = !world.any(!share_memory(world, backend, own).fits());
  if (!world.is_root()) {
    return "";
  }
  const std::vector<Operation> operations = operations_on_wire(each);
  const std::vector<int>& ranks = group.partition().groups.front();
  const auto need_of = [&](int rank) { return by_job_rank[static_cast<std::size_t>(rank)]; };
  const auto neediest = std::ranges::max_element(ranks, {}, need_of);
  const double most = need_of(*neediest);
  const double least = need_of(std::ranges::min(ranks, {}, need_of));
  return fmt::format(
      "  {} of {} in all, by {}\n  sizes: {}\n  memory a rank needs: {}{}{}{}\n  plan of rank {}, "
      "with addresses as buffer+offset:\n{}",
      count_of(operations.size(), std::holds_alternative<StepCase>(each.kind) ? "call" : "tensor"),
      show_bytes(static_cast<double>(message_bytes(operations, each.ranks()))),
      fmt::join(each.calls, ", "), abridged(sizes_text(operations)), show_bytes(most),
      least < most ? fmt::format(" at most, {} at least", show_bytes(least)) : "",
      scratch >= kMebibyte ? fmt::format("; and up to {} of scratch space", short_bytes(scratch))
                           : "",
      fits ? "" : "; it does not fit", *neediest,
      plan_text(plan_for(static_cast<int>(neediest - ranks.begin()))));
}

}  // namespace

std::string dry_run_text(const std::vector<Case>& cases, const RunInfo& info,
                         const Backend& backend, const Group& group) {
  const auto available = static_cast<double>(free_for_each_rank(group.world(), backend));
  std::string text = fmt::format(
      "collbench {}: dry run of {}; nothing is measured\n  back end  {} ({})\n  free      {} for "
      "each rank\n",
      info.version, count_of(cases.size(), "case"), info.backend, info.backend_reason,
      show_bytes(available));
  text += placement_text(info);
  for (const std::string& note : info.shown_notes()) {
    text += fmt::format("  note      {}\n", note);
  }
  for (const Case& each : cases) {
    text += fmt::format("\n{}\n{}", name_of(each),
                        each.skip_reason ? fmt::format("  skipped: {}\n", *each.skip_reason)
                                         : case_text(each, backend, group));
  }
  return group.world().is_root() ? text : "";
}

}  // namespace collbench
