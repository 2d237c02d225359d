#include "collbench/core/measure/link_round.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

// The two ranks leave the barrier at different moments. Many round trips amortize that skew.
constexpr std::uint64_t kRoundTrips = 50;

// A ping-pong of eight bytes.
Case round_trip_of(Case spec) {
  auto& link = std::get<LinkCase>(spec.kind);
  link.transfer.dtype = DType::uint8;
  link.transfer.layout = std::make_shared<const Layout>(Layout{"round-trip", {8, 8}});
  link.transfer.strategy = kEach;
  link.is_round_trip = true;
  spec.pacing = {TimingMethod::pipelined, kRoundTrips};
  return spec;
}

}  // namespace

Partition partition_of(const Pairs& pairs, std::span<const LinkEnd> ends, int job_ranks) {
  Partition partition{.job_ranks = job_ranks};
  for (const auto& pair : pairs) {
    partition.groups.push_back({ends[pair.first].rank, ends[pair.second].rank});
  }
  return partition;
}

Case link_case(Case transfer, std::size_t from, std::size_t to, std::span<const LinkEnd> ends) {
  std::get<LinkCase>(transfer.kind).link = {
      fmt::format("from:{}/to:{}", ends[from].name, ends[to].name), from, to};
  return transfer;
}

void LinkRound::connect(const Backend& model, const Timeline& timeline, Runner::Observer observer) {
  backend_ = model.for_group(group_);
  runner_.emplace(*backend_, group_, timeline, std::move(observer));
}

Candidate LinkRound::take_turn(const Case& spec, const Schedule& schedule) {
  Candidate candidate{&spec};
  runner_->take_turn(candidate, schedule, true);
  runner_->release_memory();
  return candidate;
}

CaseResult LinkRound::result_for(const Case& transfer, Pairs::value_type pair) const {
  return {.id = identify(link_case(transfer, pair.first, pair.second, ends_)),
          .number = pair.first * ends_.size() + pair.second};
}

LinkRound::Outcome LinkRound::blame(const Case& transfer, const Failure& failure) const {
  const auto is_at_fault = [&](const Pairs::value_type& pair) {
    return ends_[pair.first].rank == failure.rank || ends_[pair.second].rank == failure.rank;
  };
  const auto found = std::ranges::find_if(pairs_, is_at_fault);
  Outcome outcome{.left = pairs_};
  const auto failed = outcome.left.begin() + (found == pairs_.end() ? 0 : found - pairs_.begin());
  outcome.results.push_back(result_for(transfer, *failed));
  outcome.results.back().failure = failure;
  outcome.left.erase(failed);
  return outcome;
}

LinkRound::Outcome LinkRound::measure(const Case& transfer, const Schedule& schedule) {
  const World& world = group_.world();
  Candidate sent = take_turn(transfer, schedule);
  if (sent.failure) {
    return blame(transfer, *sent.failure);
  }
  const Case round_trip = round_trip_of(transfer);
  const Candidate echoed = take_turn(round_trip, schedule);
  if (echoed.failure) {
    return blame(transfer, *echoed.failure);
  }

  // Each pair's samples, then its first launch, its launch time and its latency. Of the two ranks'
  // round trips the shorter counts, since the other includes the wait for it to start.
  std::vector<double> own = std::move(sent.own_us);
  const std::size_t repeats = own.size();
  own.insert(own.end(), {sent.own_first_us, median(sent.launch_us)});
  group_.max_each(own);
  own.push_back(group_.min(median(echoed.own_us)) / 2);
  const std::vector<double> all = world.collect(own);

  Outcome outcome;
  for (const auto& pair : world.is_root() ? pairs_ : Pairs()) {
    const double* const theirs =
        &all.at(static_cast<std::size_t>(ends_[pair.first].rank) * own.size());
    outcome.results.emplace_back(result_for(transfer, pair)).measurement = {
        .samples_us = {theirs, theirs + repeats},
        .launch_us = theirs[repeats + 1],
        .first_us = theirs[repeats],
        .checked = sent.measurement.checked,
        .link_latency_us = theirs[repeats + 2]};
  }
  return outcome;
}

}  // namespace collbench
