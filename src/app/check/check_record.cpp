#include "collbench/app/check/check_record.hpp"

#include "collbench/base/text.hpp"
#include "collbench/core/check/judge.hpp"

namespace collbench {

CheckFinding unfinished(std::string_view why) {
  return {.kind = "incomplete",
          .message = fmt::format("the check did not run to its end: {}", why),
          .advice = "The findings so far hold. Run it again, without any hosts that they name."};
}

CheckRecord::CheckRecord(const World& world, Report* report, ClusterCheck start)
    : world_(world), report_(report), check_(std::move(start)), ending_(unfinished()) {
  if (report_ != nullptr) {
    world_.watchdog().on_ending([this](const Ending& ending) { end_early(ending); });
  }
}

void CheckRecord::change(const std::function<void(ClusterCheck&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(check_);
  if (report_ != nullptr) {
    ClusterCheck judged = check_;
    append(judged.findings, present_in(std::array{ending_}));
    judge(judged);
    report_->set_check(std::move(judged));
  }
}

void CheckRecord::complete() {
  change([&](ClusterCheck& /*check*/) { ending_.reset(); });
}

void CheckRecord::set_running(std::vector<std::vector<int>> groups) {
  const std::lock_guard lock(mutex_);
  running_ = std::move(groups);
}

std::optional<std::size_t> CheckRecord::group_of(int rank) const {
  const auto found = std::ranges::find_if(
      running_, [&](const std::vector<int>& ranks) { return std::ranges::count(ranks, rank) > 0; });
  return found == running_.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - running_.begin());
}

// A rank that waits or fails may be the victim of its partner, so its whole group is named.
void CheckRecord::end_early(const Ending& ending) {
  change([&](ClusterCheck& /*check*/) {
    CheckFinding& finding = ending_.emplace(unfinished(ending.reason));
    if (!ending.is_failure()) {
      return;
    }
    const Holdup& holdup = ending.holdup;
    std::set<std::string> hosts;
    for (const int rank : holdup.ranks) {
      const std::optional<std::size_t> group = holdup.is_their_own ? std::nullopt : group_of(rank);
      for (const int member : group ? running_[*group] : std::vector{rank}) {
        hosts.insert(world_.host(member));
      }
    }
    finding.kind = holdup.is_hang ? "hang" : "died";
    finding.severity =
        holdup.is_their_own && hosts.size() == 1 ? Severity::exclude : Severity::fail;
    append(finding.hosts, hosts);
    finding.message = fmt::format("{}: {}", first_few(mapped(hosts, readable), 4), finding.message);
    finding.advice = advice_on_failure(finding.kind);
  });
  // A round is no case, and must not be recorded as a failed one.
  report_->running(nullptr, 0, {});
  report_->cut_short(ending);
}

}  // namespace collbench
