#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/runtime/host/cores.hpp"
#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/watchdog.hpp"

namespace collbench {

// Initialises and finalises MPI.
struct MpiRuntime {
  explicit MpiRuntime(Watchdog& watchdog);
  MpiRuntime(const MpiRuntime&) = delete;
  MpiRuntime& operator=(const MpiRuntime&) = delete;
  ~MpiRuntime();

  Watchdog& watched_by;
};

// All the ranks of the job. MpiRuntime is the first base, so that MPI outlives the communicators.
class World : private MpiRuntime, public Peers {
 public:
  explicit World(Watchdog& watchdog);
  ~World();

  Watchdog& watchdog() const { return watched_by; }
  Progress& progress() const { return watched_by.progress(); }

  // The ranks on this host, and this rank's place among them.
  const Peers& neighbours() const { return neighbours_; }
  Member local() const { return neighbours_.member(); }
  // The ranks that share cores and memory with this one. These can be more than its neighbours,
  // because MPI takes each container for a host.
  const Peers& machine() const { return machine_; }
  const CoreUse& cores() const { return cores_; }
  const std::vector<std::string>& hosts() const { return hosts_; }
  const std::string& host(int rank) const { return hosts_.at(static_cast<std::size_t>(rank)); }
  // For each rank, the lowest rank that it shares memory with.
  const std::vector<int>& nodes() const { return nodes_; }
  // "rank 1 (host-2)".
  std::string who(int rank) const;

  // Collective. Runs `check`, which must not communicate. If it throws an InputError on any rank,
  // every rank throws that error, so that none is left waiting.
  template <typename Check>
  void refuse_together(Check check) const {
    std::optional<std::string> problem;
    try {
      check();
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
