// The job of bench_links: it times one transfer between every two ranks, in rounds of pairs.

#include <fmt/format.h>

#include <set>

#include "collbench/app/jobs/job.hpp"
#include "collbench/app/main.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/core/measure/link_round.hpp"
#include "collbench/results/link_table.hpp"

namespace collbench {
namespace {

// The ranks of --groups, or else the first rank of each host. If there is only one host, all ranks.
std::vector<int> ranks_to_pair(const GroupSpec& groups, const World& world) {
  const std::vector<int> listed = make_partition(groups, world.nodes()).groups.front();
  const std::set<int> firsts(world.nodes().begin(), world.nodes().end());
  std::vector<int> ranks = groups.kind == GroupSpec::Kind::list || firsts.size() == 1
                               ? listed
                               : std::vector(firsts.begin(), firsts.end());
  if (ranks.size() < 2) {
    throw InputError(
        "a link has two ends; start at least two ranks, and with --groups list at least two");
  }
  if (const std::size_t links = ranks.size() * (ranks.size() - 1); links > kMaxCases) {
    throw InputError(
        "{} links are past the limit of {} cases; list fewer ranks at a time with --groups", links,
        kMaxCases);
  }
  return ranks;
}

std::vector<LinkEnd> link_ends(const std::vector<int>& ranks, const World& world) {
  const auto host_of = [&](int rank) { return world.host(rank); };
  const std::size_t hosts = grouped_by(ranks, host_of).size();
  return mapped(ranks, [&](int rank) {
    return hosts == ranks.size() ? LinkEnd{rank, host_of(rank), host_of(rank)}
                                 : LinkEnd{rank, std::to_string(rank),
                                           hosts == 1 ? list_ranks({rank}) : world.who(rank)};
  });
}

class LinksJob final : public Job {
 public:
  using Job::Job;

  int run() override {
    world().refuse_together(
        [&] { ends_ = link_ends(ranks_to_pair(request().groups, world()), world()); });
    rounds_ = rounds_of_pairs(ends_.size());
    if (!request().list_cases) {
      open_result_files();
    }
    const auto partition =
        std::make_shared<const Partition>(partition_of(rounds_.front(), ends_, world().size()));
    start_backend(*partition);
    const bool on_gpus = !backend().describe().device_id.empty();
    list_cases([&] { return transfer_case(request(), partition, on_gpus); });
    fit_cases_to_backend();
    transfer_ = list().cases.front();
    // If the job fails, a whole round is reported as one case. This sorts it after the links.
    transfer_.number = ends_.size() * ends_.size();
    if (request().list_cases) {
      return reply(link_names());
    }
    RunInfo info = describe();
    info.timing = fmt::format(
        "bandwidth: one transfer after a barrier; latency: half a round trip of 8 bytes; medians "
        "by {}",
        backend().describe().clock);
    info.link_ends = ends_;
    start_report(std::move(info), std::make_unique<LinkTable>(identify(transfer_)));
    for (std::size_t round = 0; round < rounds_.size(); ++round) {
      for (Pairs pairs = rounds_[round]; !pairs.empty();) {
        pairs = measure(pairs, round);
      }
    }
    return finish();
  }

 private:
  std::string link_names() const {
    std::string text;
    for (std::size_t from = 0; from < ends_.size(); ++from) {
      for (std::size_t to = 0; to < ends_.size(); ++to) {
        text += from == to ? "" : name_of(link_case(transfer_, from, to, ends_)) + "\n";
      }
    }
    return text;
  }

  // Returns the pairs that are still to be measured.
  Pairs measure(const Pairs& pairs, std::size_t round) {
    world().progress().enter("the making of a round's communicators");
    round_.emplace(pairs, ends_, world());
    round_->connect(backend(), timeline(), [this, round](const CaseRecord* record) {
      announce(record, 0, {round + 1, rounds_.size()});
    });
    std::get<LinkCase>(transfer_.kind).link = {fmt::format("round:{}", round + 1)};
    LinkRound::Outcome outcome = round_->measure(transfer_, request().schedule);
    world().progress().enter("the writing of results");
    if (report() != nullptr) {
      report()->add(std::move(outcome.results));
    }
    return outcome.left;
  }

  std::vector<LinkEnd> ends_;
  std::vector<Pairs> rounds_;
  Case transfer_;
  std::optional<LinkRound> round_;
};

}  // namespace

int links_main(int argc, const char* const* argv) {
  return run_job(Program::links(), {argv, argv + argc}, make_job<LinksJob>);
}

}  // namespace collbench
