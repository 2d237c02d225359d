// Adds up the calls' times, for each rank and for each kind of call.
#include <bit>

#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

struct SharedTime {
  double all_us = 0;
  double exposed_us = 0;
};

// Divides each moment equally among the spans that cover it.
std::vector<SharedTime> shared_times(const std::vector<Span>& spans, const Spans& compute) {
  std::vector<std::tuple<double, bool, std::size_t>> edges;  // Time, whether it is an end, span.
  for (std::size_t span = 0; span < spans.size(); ++span) {
    edges.insert(edges.end(),
                 {{spans[span].start_us, false, span}, {spans[span].end_us, true, span}});
  }
  std::ranges::sort(edges);
  std::vector<SharedTime> shares(spans.size());
  SharedTime so_far;  // The share of a span that had covered every moment.
  double running = 0;
  double last_us = 0;
  for (const auto& [time_us, is_end, span] : edges) {
    if (const Span stretch{std::exchange(last_us, time_us), time_us}; running > 0) {
      so_far.all_us += stretch.length() / running;
      so_far.exposed_us += (stretch.length() - compute.length_within(stretch)) / running;
    }
    running += is_end ? -1 : 1;
    shares[span] = {so_far.all_us - shares[span].all_us,
                    so_far.exposed_us - shares[span].exposed_us};
  }
  return shares;
}

// The same among the calls on the same ranks only.
std::vector<double> times_shared_within_groups(const Trace& trace, const std::vector<Span>& spans) {
  std::map<std::vector<int>, std::vector<std::size_t>> calls_by_ranks;
  const auto lists =
      mapped(trace.groups, [&](const TracedGroup& group) { return &calls_by_ranks[group.ranks]; });
  for (std::size_t call = 0; call < spans.size(); ++call) {
    lists[trace.calls[call].group]->push_back(call);
  }
  std::vector<double> times(spans.size());
  for (const auto& each : calls_by_ranks) {
    const std::vector<std::size_t>& calls = each.second;
    const auto shares =
        shared_times(mapped(calls, [&](std::size_t call) { return spans[call]; }), {});
    for (std::size_t place = 0; place < calls.size(); ++place) {
      times[calls[place]] = shares[place].all_us;
    }
  }
  return times;
}

// A GPU can run on after the CPU has ended its last step.
double traced_time(const Trace& trace, const Spans& calls) {
  const Span extent =
      trace.span_of_steps().value_or(trace.activity ? trace.activity->extent : Span{});
  return std::max(extent.length(), calls.extent().length());
}

class UsageCounter {
 public:
  UsageCounter(const MatchedJob& matched, std::size_t steps)
      : matched_(&matched), steps_(static_cast<double>(std::max<std::size_t>(steps, 1))) {}

  RankUsage add_rank(std::size_t number) {
    const Trace& trace = matched_->job.traces[number];
    const std::vector<Span> transfers =
        mapped(numbers_below(trace.calls.size()),
               [&](std::size_t call) { return matched_->transfer_of(number, call); });
    const Spans& compute = compute_of(trace);
    add_kinds(number, transfers);
    const Spans calls(mapped(trace.calls, &TracedCall::span));
    const Spans moving(transfers);
    const Spans split(mapped(numbers_below(transfers.size()), [&](std::size_t call) {
      return matched_->waits[number][call].is_split ? transfers[call] : Span{};
    }));
    const double traced = traced_time(trace, calls);
    const double exposed = calls.length_outside(compute);
    // A CPU's work need not be in operators, so all its time outside calls is taken for compute.
    const double free_compute = trace.activity && trace.activity->is_on_gpu
                                    ? compute.length_outside(calls)
                                    : traced - calls.length();
    return {.rank = trace.rank.value_or(0),
            .host = trace.host,
            .path = trace.path,
            .calls = trace.calls.size(),
            .step_us = traced / steps_,
            .comm_us = calls.length() / steps_,
            .wait_us = calls.length_outside(moving) / steps_,
            .transfer_us = split.length() / steps_,
            .exposed_us = exposed / steps_,
            .exposed_wait_us = std::max(0.0, exposed - moving.length_outside(compute)) / steps_,
            .free_compute_us = free_compute / steps_};
  }

  std::vector<CallKind> kinds() {
    std::vector<CallKind> kinds = mapped(kinds_, [&](auto& each) {
      CallKind& kind = each.second;
      const double calls = steps_ * sum_of(kind.on_ranks, &CallKind::OnRank::calls);
      kind.time_us /= calls;
      kind.wait_us /= calls;
      kind.bytes = kind.bytes ? std::optional(*kind.bytes / calls) : std::nullopt;
      return std::move(kind);
    });
    std::ranges::stable_sort(kinds, std::greater(), [](const CallKind& kind) {
      return std::pair(kind.per_step() * kind.time_us, kind.per_step() * kind.bytes.value_or(0));
    });
    return kinds;
  }

 private:
  using Key = std::tuple<CollectiveId, std::optional<DType>, std::uint64_t, int, int, unsigned>;

  int stride_of(const Trace& trace, const TracedCall& call) const {
    const std::vector<int>& ranks = trace.group_of(call).ranks;
    const int own = trace.rank.value_or(0);
    if (call.has_peer()) {
      return std::abs(trace.peer_of(call).value_or(own) - own);
    }
    return ranks.size() > 1 && std::ssize(ranks) < matched_->job.ranks ? ranks[1] - ranks[0] : 0;
  }

  // Uneven all-to-alls seldom have one size twice, so those within a factor of two are alike.
  Key key_of(const Trace& trace, const TracedCall& call, bool is_split) const {
    const bool is_uneven = call.collective == CollectiveId::alltoallv;
    return {call.collective,
            call.dtype,
            is_uneven ? std::bit_floor(call.count) : call.count,
            trace.group_of(call).size,
            stride_of(trace, call),
            (is_split ? 1U : 0U) + (call.is_timed ? 2U : 0U) + (call.is_barrier ? 4U : 0U) +
                (call.has_count ? 8U : 0U)};
  }

  void add_kinds(std::size_t number, const std::vector<Span>& transfers) {
    const Trace& trace = matched_->job.traces[number];
    const std::vector<SharedTime> shares = shared_times(transfers, compute_of(trace));
    const std::vector<double> alone = times_shared_within_groups(trace, transfers);
    std::map<CallKind*, std::vector<std::size_t>> calls_of_kind;
    for (std::size_t place = 0; place < shares.size(); ++place) {
      const TracedCall& call = trace.calls[place];
      const CallWait wait = matched_->waits[number][place];
      CallKind& kind = kinds_[key_of(trace, call, wait.is_split)];
      if (kind.on_ranks.empty()) {
        kind = {.example = call,
                .example_rank = trace.rank.value_or(0),
                .group = call.has_peer() ? present_in(std::array{trace.peer_of(call)})
                                         : trace.group_of(call).ranks,
                .ranks = call.has_peer() ? 2 : trace.group_of(call).size,
                .stride = stride_of(trace, call),
                .is_split = wait.is_split};
      }
      if (kind.on_ranks.empty() || kind.on_ranks.back().trace != number) {
        kind.on_ranks.push_back({number});
      }
      if (const auto bytes = trace.bytes_of(call)) {
        kind.bytes = kind.bytes.value_or(0) + *bytes;
      }
      kind.time_us += call.duration_us;
      kind.wait_us += wait.wait_us;
      kind.on_ranks.back().calls += 1 / steps_;
      kind.on_ranks.back().exposed_us += shares[place].exposed_us / steps_;
      calls_of_kind[&kind].push_back(place);
    }
    for (const auto& [kind, calls] : calls_of_kind) {
      CallKind::OnRank& own = kind->on_ranks.back();
      own.alone_us = median(mapped(calls, [&](std::size_t call) { return alone[call]; }));
      own.least_us = median(mapped(calls, [&](std::size_t call) { return shares[call].all_us; }));
    }
  }

  const MatchedJob* matched_;
  double steps_;
  std::map<Key, CallKind> kinds_;
};

}  // namespace

std::string CallKind::text() const {
  std::string text(example.name());
  if (bytes && !example.is_barrier) {
    const DTypeInfo& type = info(example.dtype.value());
    text += example.collective == CollectiveId::alltoallv
                ? fmt::format(" {} of about {:.0f}", type.name, *bytes / type.bytes)
                : fmt::format(" {} {}", type.name, example.count);
  }
  text += ranks == 0 || example.has_peer() ? "" : " on " + count_of(ranks, "rank");
  return stride > 1 ? fmt::format("{}, stride {}", text, stride) : text;
}

double CallKind::per_step() const {
  return sum_of(on_ranks, &OnRank::calls) / static_cast<double>(on_ranks.size());
}

double CallKind::alone_us() const {
  return median(mapped(on_ranks, &OnRank::alone_us));
}

// The root of a broadcast, or a sender, may be done before its data has arrived, so the shortest
// duration of such a call is too short to give a bandwidth.
std::optional<double> CallKind::busbw() const {
  if (!is_split || !holds_all_ranks(example) || ranks < 2 || bytes.value_or(0) == 0 ||
      alone_us() <= 0) {
    return std::nullopt;
  }
  return *bytes * describe(example.collective).bus_factor(ranks) / alone_us() / 1e3;
}

void add_usage(const MatchedJob& matched, Diagnosis& diagnosis) {
  UsageCounter counter(matched, diagnosis.steps);
  diagnosis.ranks = mapped(numbers_below(matched.job.traces.size()),
                           [&](std::size_t trace) { return counter.add_rank(trace); });
  diagnosis.kinds = counter.kinds();
  diagnosis.step_us = std::ranges::max(mapped(diagnosis.ranks, &RankUsage::step_us));
}

}  // namespace collbench
