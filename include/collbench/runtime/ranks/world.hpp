#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/runtime/host/cores.hpp"
#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/watchdog.hpp"

namespace collbench {

// MPI, from start to finish.
struct MpiRuntime {
  explicit MpiRuntime(Watchdog& watchdog);
  MpiRuntime(const MpiRuntime&) = delete;
  MpiRuntime& operator=(const MpiRuntime&) = delete;
  ~MpiRuntime();

  Watchdog& watched_by;
};

// All the ranks of the job. The runtime is a base so that it starts first and ends last.
class World : private MpiRuntime, public Peers {
 public:
  explicit World(Watchdog& watchdog);
  ~World();

  Watchdog& watchdog() const { return watched_by; }
  Progress& progress() const { return watched_by.progress(); }

  // This rank's place on its host.
  Member local() const { return neighbours_.member(); }
  // The ranks on this host.
  const Peers& neighbours() const { return neighbours_; }
  // The ranks that share its cores and memory. To MPI, each container there is a host of its own.
  const Peers& machine() const { return machine_; }
  const CoreUse& cores() const { return cores_; }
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

 private:
  std::vector<std::string> hosts_;
  Peers neighbours_;
  Peers machine_;
  CoreUse cores_;
  std::vector<int> nodes_;
};

}  // namespace collbench
