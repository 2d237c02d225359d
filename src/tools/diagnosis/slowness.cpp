#include "collbench/tools/diagnosis/slowness.hpp"

#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

// Without a benchmark, a group is held against the others that make the same call.
double due_time(const CallKind& kind) {
  std::vector<double> times = mapped(kind.on_ranks, &CallKind::OnRank::alone_us);
  std::ranges::sort(times);
  const bool has_peers = holds_all_ranks(kind.example) && std::ssize(times) > kind.ranks;
  return kind.expected_us.value_or(has_peers ? times[(times.size() - 1) / 4] : times.back());
}

std::string slow_text(const CallKind& kind, const Diagnosis& diagnosis) {
  constexpr std::size_t kMostHosts = 4;
  const std::vector<CallKind::OnRank> slow = slow_ranks_of(kind);
  std::vector<int> ranks;
  std::vector<std::string> hosts;
  for (const CallKind::OnRank& own : slow) {
    ranks.push_back(diagnosis.ranks[own.trace].rank);
    add_once(hosts, diagnosis.ranks[own.trace].host);
  }
  std::erase(hosts, "");
  return fmt::format("once all have arrived, {} takes {} on {}{}, where {} {}.", kind.text(),
                     duration_text(median(mapped(slow, &CallKind::OnRank::alone_us))),
                     list_ranks(ranks),
                     hosts.empty() ? "" : fmt::format(" ({})", first_few(hosts, kMostHosts)),
                     kind.expected_us ? "the benchmark gives" : "other groups take",
                     duration_text(due_time(kind)));
}

}  // namespace

bool is_large(const CallKind& kind) {
  return kind.bytes >= kSmallCallBytes && kind.ranks != 1;
}

std::vector<CallKind::OnRank> slow_ranks_of(const CallKind& kind) {
  // A transfer beside compute, or in another library, can be this much slower than a benchmark's.
  constexpr double kSlowRatio = 1.5;
  const double limit_us = std::max(kSlowRatio * due_time(kind), kind.expected_most_us.value_or(0));
  return filtered(kind.on_ranks, [&](const CallKind::OnRank& own) {
    return kind.is_split && is_large(kind) && own.least_us > limit_us;
  });
}

Slowness::Slowness(const Diagnosis& diagnosis,
                   const std::function<bool(const CallKind&)>& is_wanted) {
  std::map<std::size_t, double> by_trace;
  for (const CallKind& kind : diagnosis.kinds) {
    const double due_us = due_time(kind);
    for (const CallKind::OnRank& own :
         is_wanted(kind) ? slow_ranks_of(kind) : std::vector<CallKind::OnRank>()) {
      const double excess_us = own.exposed_us * (1 - due_us / own.least_us);
      cost_us = std::max(cost_us, by_trace[own.trace] += excess_us);
      by_kind[&kind] += excess_us;
    }
  }
  if (!by_kind.empty()) {
    const auto worst =
        std::ranges::max_element(by_kind, {}, [](const auto& each) { return each.second; });
    text = slow_text(*worst->first, diagnosis);
  }
}

}  // namespace collbench
