#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "collbench/core/measure/side_by_side.hpp"
#include "collbench/core/workload/pairing.hpp"

namespace collbench {

// The ranks of these pairs as groups of two. The sender is always rank 0 of its group: within a
// host, MPICH broadcasts from any other root by way of rank 0, and so sends the data twice.
Partition partition_of(const Pairs& pairs, std::span<const LinkEnd> ends, int job_ranks);

// The same transfer, named for the link between those two ends.
Case link_case(Case transfer, std::size_t from, std::size_t to, std::span<const LinkEnd> ends);

// A round of bench_links, whose groups are pairs.
class LinkRound : public SideBySide {
 public:
  LinkRound(Pairs pairs, std::span<const LinkEnd> ends, const World& world)
      : SideBySide(world, partition_of(pairs, ends, world.size())),
        pairs_(std::move(pairs)),
        ends_(ends) {}

  struct Outcome {
    std::vector<CaseRecord> results;  // On rank 0.
    Pairs left;  // A pair that fails stops the round, and these are then still to be measured.
  };

  Outcome measure(const Case& transfer, const Schedule& schedule);

 private:
  CaseRecord result_for(const Case& transfer, Pairs::value_type pair) const;
  Outcome blame(const Case& transfer, const Failure& failure) const;

  Pairs pairs_;
  std::span<const LinkEnd> ends_;
};

}  // namespace collbench
