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

CaseRecord LinkRound::result_for(const Case& transfer, Pairs::value_type pair) const {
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
  outcome.results.emplace_back(result_for(transfer, *failed)).fail(failure);
  outcome.left.erase(failed);
  return outcome;
}

LinkRound::Outcome LinkRound::measure(const Case& transfer, const Schedule& schedule) {
  const World& world = group().world();
  Candidate sent(&transfer);
  runner().take_turn(sent, schedule, true);
  runner().release_memory();
  if (sent.record.failed()) {
    return blame(transfer, sent.record.failure);
  }
  const CaseRecord echoed = runner().run(round_trip_of(transfer), schedule);
  if (echoed.failed()) {
    return blame(transfer, echoed.failure);
  }

  std::vector<double> own_us = mapped(sent.timings, &Timing::elapsed_us);
  group().max_each(own_us);
  const std::vector<double> samples_us = world.collect(own_us);
  const auto slower_of_pair = [&](double us) {
    return world.collect(std::vector{group().max(us)});
  };
  const auto launch_us = slower_of_pair(median(mapped(sent.timings, &Timing::launch_us)));
  const auto first_us = slower_of_pair(sent.own_first_us);
  Outcome outcome;
  for (const auto& pair : world.is_root() ? pairs_ : Pairs()) {
    const auto sender = static_cast<std::size_t>(ends_[pair.first].rank);
    const double* const samples = &samples_us.at(sender * own_us.size());
    CaseRecord& record = outcome.results.emplace_back(result_for(transfer, pair));
    record.samples_us.assign(samples, samples + own_us.size());
    record.launch_us = launch_us[sender];
    record.checked = sent.record.checked;
    record.metrics.set("first_us", first_us[sender]);
    // The longer of the two ranks' round trips includes the wait for the other rank to start.
    const auto receiver = static_cast<std::size_t>(ends_[pair.second].rank);
    record.metrics.set(
        "latency_us",
        std::min(echoed.rank_median_us[sender], echoed.rank_median_us[receiver]).value() / 2);
    summarize_samples(record);
  }
  return outcome;
}

}  // namespace collbench
