#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/workload/errors.hpp"
#include "collbench/world/peers.hpp"

namespace collbench {

// MPI, from start to finish.
struct MpiRuntime {
  MpiRuntime();
  MpiRuntime(const MpiRuntime&) = delete;
  MpiRuntime& operator=(const MpiRuntime&) = delete;
  ~MpiRuntime();
};

// All the ranks of the job. The runtime is a base so that it starts first and ends last.
class World : private MpiRuntime, public Peers {
 public:
  World();
  ~World();

  // This rank's place on its host.
  Member local() const { return neighbours_.member(); }
  // The ranks on this host.
  MPI_Comm neighbours() const { return neighbours_.communicator(); }
  const std::string& host(int rank) const { return hosts_.at(static_cast<std::size_t>(rank)); }
  // For each rank, the lowest rank that it shares memory with.
  const std::vector<int>& nodes() const { return nodes_; }
  // "rank 1 (host-2)".
  std::string who(int rank) const;

  // Collective. Runs a step that talks to no other rank. If any finds the input bad, all throw.
  template <typename Step>
  void refuse_together(Step step) const {
    std::optional<std::string> problem;
    try {
      step();
    } catch (const InputError& error) {
      problem = is_root() ? error.what() : who(rank()) + ": " + error.what();
    }
    if (const auto first = first_message(problem)) {
      throw InputError(*first);
    }
  }

  // Ends every rank with status 1. No destructor runs: a collective one would wait for ever.
  [[noreturn]] void abort() const;

 private:
  Peers neighbours_;
  std::vector<std::string> hosts_;
  std::vector<int> nodes_;
};

}  // namespace collbench
