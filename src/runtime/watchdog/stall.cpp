#include "collbench/runtime/watchdog/stall.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

template <typename Test>
std::vector<int> ranks_where(const RollCall& answers, Test test) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < answers.size(); ++rank) {
    if (test(answers[rank])) {
      ranks.push_back(static_cast<int>(rank));
    }
  }
  return ranks;
}

std::vector<int> silent_in(const RollCall& answers) {
  return ranks_where(answers, [](const auto& each) { return !each; });
}

const Answer& rearmost(const RollCall& answers) {
  return std::ranges::min_element(answers, {},
                                  [](const std::optional<Answer>& answer) {
                                    return answer ? answer->position.steps : UINT64_MAX;
                                  })
      ->value();
}

std::vector<int> ranks_level_with(const Answer& one, const RollCall& answers) {
  return ranks_where(answers, [&](const auto& each) {
    return each && each->position.steps == one.position.steps;
  });
}

std::string place_of(const Answer& answer) {
  constexpr std::array kPoints{"", ", at the barrier", ", launching the batch",
                               ", waiting for the batch"};
  return answer.phase + kPoints.at(static_cast<std::size_t>(answer.position.point));
}

std::string blame_silence(const std::vector<int>& silent, const RollCall& answers,
                          std::span<const std::string> hosts) {
  std::set<std::string_view> heard;
  for (const int rank : ranks_where(answers, [](const auto& each) { return each.has_value(); })) {
    heard.insert(hosts[static_cast<std::size_t>(rank)]);
  }
  const bool may_be_blocked =
      heard.size() == 1 && !heard.contains(hosts[static_cast<std::size_t>(silent.front())]);
  return fmt::format(
      "{} {} not answer; look there for a process that is stopped or dead, or a host that is cut "
      "off{}",
      name_ranks(silent, hosts), silent.size() == 1 ? "does" : "do",
      may_be_blocked ? " (no other host answered, so a firewall against UDP would look the same)"
                     : "");
}

}  // namespace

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
                                    : fmt::format("{}", fmt::join(other_hosts, ", "))));
  }
  return named.size() == 1
             ? named.front()
             : fmt::format("{} and {}", fmt::join(named.begin(), named.end() - 1, ", "),
                           named.back());
}

std::string explain_stall(const RollCall& answers, std::span<const std::string> hosts) {
  const Answer& last = rearmost(answers);
  const std::string place = "in " + place_of(last);
  if (const auto silent = silent_in(answers); !silent.empty()) {
    return fmt::format("{}: {}", place, blame_silence(silent, answers, hosts));
  }
  const std::vector<int> behind = ranks_level_with(last, answers);
  std::vector<int> blocked = behind;
  std::erase_if(blocked, [&](int rank) {
    return answers[static_cast<std::size_t>(rank)]->position.uses_cpu;
  });
  if (!blocked.empty()) {
    return fmt::format(
        "{}: {} fell behind, blocked and using no CPU; look there for a stuck driver, file system "
        "or pipe",
        place, name_ranks(blocked, hosts));
  }
  if (behind.size() < answers.size()) {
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

std::string explain_shutdown(const RollCall& answers, std::span<const std::string> hosts) {
  const Answer& last = rearmost(answers);
  const std::vector<int> waiting = ranks_level_with(last, answers);
  std::string text = fmt::format("in {}: {} {} still there", last.phase, name_ranks(waiting, hosts),
                                 waiting.size() == 1 ? "is" : "are");
  if (const auto silent = silent_in(answers); !silent.empty()) {
    text += fmt::format(", perhaps waiting for {}, which finished, stopped or died",
                        name_ranks(silent, hosts));
  }
  return text;
}

bool may_be_a_slow_batch(const RollCall& answers) {
  return std::ranges::all_of(answers,
                             [](const auto& each) { return each && each->position.uses_cpu; }) &&
         rearmost(answers).position.point >= Point::launch;
}

}  // namespace collbench
