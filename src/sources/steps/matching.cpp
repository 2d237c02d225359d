// Pairs up the calls of a step file's ranks, and proves that their order can run.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/steps/step_file.hpp"

namespace collbench {
namespace {

// The MPI back end has no more than this in flight at once.
constexpr std::size_t kMostCallsInALaunch = 1024;

struct CallSite {
  int rank = 0;
  std::size_t number = 0;
};

// The calls that are one collective, or a send and its receive, in the order of their group.
using Match = std::vector<CallSite>;

// Calls that a rank launches together. It goes on only when all of them have ended.
struct CallRange {
  std::size_t first = 0;
  std::size_t end = 0;
};

bool is_send(const FileCall& call) {
  return call.operation.collective == CollectiveId::send;
}

// Pipelines post their sends together with the receives that follow them, as batch_isend_irecv
// does, since one at a time they would deadlock. A second message to or from a peer starts anew.
bool joins_launch(std::span<const FileCall> launch, const FileCall& call) {
  const auto is_like = [&](const FileCall& other) {
    return is_send(other) == is_send(call) && other.operation.root == call.operation.root;
  };
  return describe(call.operation.collective).has_peer &&
         describe(launch.front().operation.collective).has_peer &&
         launch.size() < kMostCallsInALaunch &&
         call.with_previous.value_or(is_send(is_send(call) ? launch.back() : launch.front()) &&
                                     std::ranges::none_of(launch, is_like));
}

std::vector<CallRange> launches_of(std::span<const FileCall> calls) {
  std::vector<CallRange> launches;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    if (number == 0 ||
        !joins_launch(calls.first(number).subspan(launches.back().first), calls[number])) {
      launches.push_back({number});
    }
    launches.back().end = number + 1;
  }
  return launches;
}

// Groups of one shape, such as every pair of neighbours, are usually one kind of parallelism.
std::string kind_of(const FileCall& call, int ranks) {
  const Operation& operation = call.operation;
  if (!call.kind.empty() || describe(operation.collective).has_peer) {
    return call.kind.empty() ? "send/recv" : call.kind;
  }
  const std::string size = count_of(operation.group_size(ranks), "rank");
  if (!operation.group || operation.group->size() == 1) {
    return operation.group || ranks == 1 ? size : "all " + size;
  }
  std::vector<int> strides(operation.group->size());
  std::adjacent_difference(operation.group->begin(), operation.group->end(), strides.begin());
  const std::set distinct(strides.begin() + 1, strides.end());
  return distinct.size() == 1 ? fmt::format("{}, stride {}", size, strides.back()) : size;
}

class Matcher {
 public:
  explicit Matcher(const StepFile& file) : ranks_(static_cast<std::size_t>(file.ranks)) {
    std::vector<int> missing;
    for (int rank = 0; rank < file.ranks; ++rank) {
      if (const auto found = file.calls.find(rank); found == file.calls.end()) {
        missing.push_back(rank);
      } else {
        state_of(rank) = {found->second, launches_of(found->second),
                          std::vector<std::size_t>(found->second.size())};
      }
    }
    if (!missing.empty()) {
      throw InputError(
          "it has no calls for {}; list every rank, with [] for one that makes none, "
          "and write it without --rank",
          list_ranks(missing));
    }
  }

  // The Nth call of one rank on a group meets the Nth of each other member, and the Nth send from
  // one rank to another meets the Nth receive there.
  void match() {
    // A group, or for sends a sender and a receiver; and then its calls by rank.
    std::map<std::pair<std::vector<int>, bool>, std::map<int, std::vector<std::size_t>>> channels;
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
      for (std::size_t number = 0; number < state_of(rank).calls.size(); ++number) {
        const Operation& operation = call_at({rank, number}).operation;
        const bool has_peer = describe(operation.collective).has_peer;
        std::vector<int> members = operation.group ? *operation.group : std::vector<int>();
        if (has_peer) {
          members = operation.collective == CollectiveId::send ? std::vector{rank, operation.root}
                                                               : std::vector{operation.root, rank};
        }
        channels[{std::move(members), has_peer}][rank].push_back(number);
      }
    }
    const std::vector<int> everyone = numbers_below(static_cast<int>(ranks_.size()));
    for (auto& channel : channels) {
      match_channel(channel.first.first.empty() ? everyone : channel.first.first, channel.second);
    }
  }

  // Runs the step on paper. A call ends once all of its ranks have reached it: a library may buffer
  // a short send, but none promises to.
  void require_no_deadlock() {
    arrivals_.assign(matches_.size(), 0);
    std::vector<int> ready = numbers_below(static_cast<int>(ranks_.size()));
    while (!ready.empty()) {
      const int rank = ready.back();
      ready.pop_back();
      start_next_launch(rank, ready);
    }
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
      if (state_of(rank).unfinished > 0) {
        refuse_deadlock(rank);
      }
    }
  }

  TrainingStep build() {
    StepBuilder builder;
    int number_of_rank = 0;
    for (RankState& rank : ranks_) {
      for (std::size_t number = 0; number < rank.launches.size(); ++number) {
        const CallRange launch = rank.launches[number];
        const auto calls = std::span(rank.calls).first(launch.end).subspan(launch.first);
        builder.spread_compute(number, rank.launches.size());
        builder.issue(StepPhase::replay, mapped(calls, &FileCall::operation), Copies::none,
                      kind_of(calls.front(), static_cast<int>(ranks_.size())));
      }
      builder.finish_rank(number_of_rank++);
    }
    TrainingStep step = builder.build(number_of_rank);
    const auto is_alike = [&](const auto& rank) { return rank.second == step.transfers; };
    if (std::ranges::all_of(step.transfers_by_rank, is_alike)) {
      step.transfers_by_rank.clear();
    }
    return step;
  }

 private:
  struct RankState {
    std::vector<FileCall> calls;
    std::vector<CallRange> launches;
    std::vector<std::size_t> match_of_call;
    std::size_t started = 0;     // Launches.
    std::size_t unfinished = 0;  // Calls of the last of those.
  };

  RankState& state_of(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }
  FileCall& call_at(CallSite site) { return state_of(site.rank).calls[site.number]; }

  // Such as "call 3 of rank 0 (float32 send 8 to rank 1)".
  std::string text_of(CallSite site) {
    const Operation& operation = call_at(site).operation;
    const Collective& collective = describe(operation.collective);
    std::string more =
        operation.size.is_uneven()
            ? fmt::format(", counts {:.80}", fmt::format("{}", operation.size.shards()))
            : "";
    more += collective.reduces ? fmt::format(", op {}", name_of(operation.reduction)) : "";
    if (collective.rooted) {
      more += fmt::format(", root {}",
                          operation.group
                              ? operation.group->at(static_cast<std::size_t>(operation.root))
                              : operation.root);
    }
    return fmt::format("call {} of rank {} ({} {}{})", site.number + 1, site.rank,
                       info(operation.dtype).name, short_text(operation), more);
  }

  void match_channel(const std::vector<int>& members,
                     std::map<int, std::vector<std::size_t>>& calls) {
    const auto& longest =
        *std::ranges::max_element(calls, {}, [](const auto& each) { return each.second.size(); });
    for (std::size_t turn = 0; turn < longest.second.size(); ++turn) {
      Match& match = matches_.emplace_back();
      for (const int member : members) {
        if (turn >= calls[member].size()) {
          throw InputError(
              "rank {} has no call to match {}; add one, or correct that call's group or peer",
              member, text_of({longest.first, longest.second[turn]}));
        }
        match.push_back({member, calls[member][turn]});
        state_of(member).match_of_call[match.back().number] = matches_.size() - 1;
        require_agreement(match.front(), match.back());
      }
      if (describe(call_at(match.front()).operation.collective).takes_matrix) {
        join_rows(match);
      }
    }
  }

  void require_agreement(CallSite first, CallSite other) {
    const Operation& one = call_at(first).operation;
    const Operation& two = call_at(other).operation;
    const Collective& collective = describe(one.collective);
    if (one.dtype != two.dtype || (one.size != two.size && !collective.takes_matrix) ||
        (!collective.has_peer && (one.collective != two.collective ||
                                  one.reduction != two.reduction || one.root != two.root))) {
      throw InputError("ranks {} and {} disagree: {} meets {}; correct one of them", first.rank,
                       other.rank, text_of(first), text_of(other));
    }
  }

  // Each rank of an alltoallv lists what it sends, and must also know what it receives.
  void join_rows(const Match& match) {
    std::vector<std::uint64_t> counts;
    for (const CallSite site : match) {
      append(counts, call_at(site).operation.size.shards());
    }
    const TensorSize matrix = TensorSize::matrix(std::move(counts));
    for (const CallSite site : match) {
      call_at(site).operation.size = matrix;
    }
  }

  // Adds to `ready` the ranks whose launches end as a result.
  void start_next_launch(int rank, std::vector<int>& ready) {
    RankState& state = state_of(rank);
    if (state.started == state.launches.size()) {
      return;
    }
    const CallRange launch = state.launches[state.started++];
    state.unfinished = launch.end - launch.first;
    for (std::size_t call = launch.first; call < launch.end; ++call) {
      const std::size_t number = state.match_of_call[call];
      if (++arrivals_[number] < matches_[number].size()) {
        continue;
      }
      for (const CallSite site : matches_[number]) {
        if (--state_of(site.rank).unfinished == 0) {
          ready.push_back(site.rank);
        }
      }
    }
  }

  // For a rank that is stuck: the call that it is in, and a peer that has not reached that call.
  std::pair<CallSite, int> awaited_by(int rank) {
    const RankState& state = state_of(rank);
    for (std::size_t call = state.launches[state.started - 1].first;; ++call) {
      for (const CallSite site : matches_[state.match_of_call[call]]) {
        const RankState& peer = state_of(site.rank);
        if (site.number >= peer.launches[peer.started - 1].end) {
          return {{rank, call}, site.rank};
        }
      }
    }
  }

  // Every stuck rank waits for another, so following the waits leads into a cycle.
  [[noreturn]] void refuse_deadlock(int rank) {
    constexpr std::size_t kMostShown = 6;
    for (std::set<int> seen; seen.insert(rank).second;) {
      rank = awaited_by(rank).second;
    }
    std::vector<std::string> waits;
    for (int next = rank; waits.size() < kMostShown && (waits.empty() || next != rank);) {
      const auto wait = awaited_by(next);
      waits.push_back(fmt::format("{} waits for rank {}", text_of(wait.first), next = wait.second));
    }
    throw InputError(
        R"(its order must deadlock: {}; reorder these calls, or launch a send or receive together with the one before it by "with_previous": true)",
        fmt::join(waits, ", while "));
  }

  std::vector<RankState> ranks_;
  std::vector<Match> matches_;
  std::vector<std::size_t> arrivals_;  // For each match, the ranks that have reached it.
};

}  // namespace

TrainingStep match_calls(const StepFile& file) {
  if (const auto alike = file.calls.find(kEveryRank); alike != file.calls.end()) {
    StepBuilder builder;
    for (std::size_t number = 0; number < alike->second.size(); ++number) {
      builder.spread_compute(number, alike->second.size());
      builder.issue(StepPhase::replay, {alike->second[number].operation}, Copies::none);
    }
    return builder.build();
  }
  Matcher matcher(file);
  matcher.match();
  matcher.require_no_deadlock();
  TrainingStep step = matcher.build();
  if (step.transfers.empty()) {
    throw InputError("it has no calls; add at least one");
  }
  return step;
}

}  // namespace collbench
