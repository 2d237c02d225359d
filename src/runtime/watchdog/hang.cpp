#include "collbench/runtime/watchdog/hang.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/runtime/ranks/peers.hpp"

namespace collbench {
namespace {

std::vector<int> silent_in(const Replies& replies) {
  return ranks_matching(replies, [](const auto& each) { return !each; });
}

const RankStatus& furthest_behind(const Replies& replies) {
  const auto passed = [](const auto& each) {
    return each ? each->position.checkpoints : UINT64_MAX;
  };
  return std::ranges::min_element(replies, {}, passed)->value();
}

std::vector<int> ranks_level_with(const RankStatus& one, const Replies& replies) {
  return ranks_matching(replies, [&](const auto& each) {
    return each && each->position.checkpoints == one.position.checkpoints;
  });
}

std::string place_of(const RankStatus& reply) {
  constexpr std::array kPoints{"", ", at the barrier", ", launching the batch",
                               ", waiting for the batch"};
  return reply.phase + kPoints.at(static_cast<std::size_t>(reply.position.point));
}

// If only one host answers, the others may be fine behind a firewall.
bool may_be_firewalled(int silent, const Replies& replies, std::span<const std::string> hosts) {
  std::set<std::string_view> heard;
  for (const int rank :
       ranks_matching(replies, [](const auto& each) { return each.has_value(); })) {
    heard.insert(hosts[static_cast<std::size_t>(rank)]);
  }
  return heard.size() == 1 && !heard.contains(hosts[static_cast<std::size_t>(silent)]);
}

}  // namespace

ProgressMonitor::ProgressMonitor(const Progress& progress) : progress_(progress) {
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
}

void ProgressMonitor::update() {
  using namespace std::chrono_literals;
  // A longer gap means that the whole process was suspended, which must not count as a hang.
  const auto now = std::chrono::steady_clock::now();
  const auto passed =
      std::min<std::chrono::nanoseconds>(now - std::exchange(updated_, now), 2 * kTick);
  timespec time{};
  clock_gettime(cpu_clock_, &time);
  const auto used = time.tv_sec * 1s + time.tv_nsec * 1ns;
  cpu_idle_ = std::exchange(cpu_used_, used) < used ? 0ns : cpu_idle_ + passed;
  const std::uint64_t activity = progress_.activity();
  position_ = {.checkpoints = progress_.checkpoints(),
               .quiet = std::exchange(activity_, activity) == activity ? quiet() + passed : 0ns,
               .point = progress_.point(),
               .uses_cpu = cpu_idle_ < 500ms};
}

std::string name_ranks(std::span<const int> ranks, std::span<const std::string> hosts) {
  constexpr std::size_t kMostRanks = 8;
  constexpr std::size_t kMostHosts = 16;
  std::vector<std::string> named;
  std::set<std::string_view> other_hosts;
  for (const int rank : ranks) {
    const std::string& host = hosts[static_cast<std::size_t>(rank)];
    if (named.size() < kMostRanks) {
      named.push_back(fmt::format("rank {} ({})", rank, host));
    } else {
      other_hosts.insert(host);
    }
  }
  if (!other_hosts.empty()) {
    named.push_back(fmt::format("{} more on {}", ranks.size() - kMostRanks,
                                other_hosts.size() > kMostHosts
                                    ? count_of(other_hosts.size(), "host")
                                    : joined(other_hosts)));
  }
  return named.size() == 1
             ? named.front()
             : fmt::format("{} and {}", fmt::join(named.begin(), named.end() - 1, ", "),
                           named.back());
}

Holdup find_holdup(const Replies& replies, std::span<const std::string> hosts) {
  if (const auto silent = silent_in(replies); !silent.empty()) {
    return {silent, true, !may_be_firewalled(silent.front(), replies, hosts)};
  }
  const std::vector<int> behind = ranks_level_with(furthest_behind(replies), replies);
  const std::vector<int> blocked = filtered(behind, [&](int rank) {
    return !replies[static_cast<std::size_t>(rank)]->position.uses_cpu;
  });
  return {blocked.empty() ? behind : blocked, true, !blocked.empty()};
}

std::string explain_hang(const Replies& replies, std::span<const std::string> hosts) {
  const std::string place = "in " + place_of(furthest_behind(replies));
  const Holdup holdup = find_holdup(replies, hosts);
  const std::vector<int>& behind = holdup.ranks;
  if (!replies[static_cast<std::size_t>(behind.front())]) {
    return fmt::format(
        "{}: {} {} not answer; look there for a process that is stopped or dead, or a host that is "
        "cut off{}",
        place, name_ranks(behind, hosts), behind.size() == 1 ? "does" : "do",
        holdup.is_their_own
            ? ""
            : " (no other host answered, so a firewall against UDP would look the same)");
  }
  if (holdup.is_their_own) {
    return fmt::format(
        "{}: {} fell behind, blocked and using no CPU; look there for a stuck driver, file system "
        "or pipe",
        place, name_ranks(behind, hosts));
  }
  if (behind.size() < replies.size()) {
    return fmt::format(
        "{}: {} fell behind, and the other ranks are further on; check the devices and links "
        "there, or raise --timeout",
        place, name_ranks(behind, hosts));
  }
  return fmt::format(
      "{}: no rank is behind, and {} {} there; check the network and the devices (NCCL_DEBUG=INFO "
      "shows the transports), or raise --timeout",
      place, name_ranks(behind, hosts), behind.size() == 1 ? "waits" : "wait");
}

std::string explain_shutdown(const Replies& replies, std::span<const std::string> hosts) {
  const RankStatus& last = furthest_behind(replies);
  const std::vector<int> waiting = ranks_level_with(last, replies);
  std::string text = fmt::format("in {}: {} {} still there", last.phase, name_ranks(waiting, hosts),
                                 waiting.size() == 1 ? "is" : "are");
  if (const auto silent = silent_in(replies); !silent.empty()) {
    text += fmt::format(", perhaps waiting for {}, which finished, stopped or died",
                        name_ranks(silent, hosts));
  }
  return text;
}

bool may_be_a_slow_batch(const Replies& replies) {
  return std::ranges::all_of(replies,
                             [](const auto& each) { return each && each->position.uses_cpu; }) &&
         furthest_behind(replies).position.point >= Point::launch;
}

}  // namespace collbench
