#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/workload/collective.hpp"
#include "collbench/world/communicator.hpp"

namespace collbench {

// MPI, from start to finish, and the control plane. Its traffic has a communicator of its own and
// uses rooted collectives only, so every all-gather or all-reduce in a trace is a measured one.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  int rank() const { return member_.rank; }
  int size() const { return member_.ranks; }
  bool is_root() const { return member_.rank == 0; }
  Member member() const { return member_; }
  // This rank's place on its host.
  Member local() const { return local_; }
  // The ranks on this host.
  MPI_Comm neighbours() const { return neighbours_.get(); }
  // Whether ranks outnumber their cores on any host. The same on every rank.
  bool crowded() const { return crowded_; }
  const std::string& host(int rank) const { return hosts_.at(static_cast<std::size_t>(rank)); }
  // "rank 1 (host-2)".
  std::string who(int rank) const;

  // Ends every rank with status 1. No destructor runs: a collective one would wait for ever.
  [[noreturn]] void abort() const;

  // The rest are collective, and give every rank the same answer.
  Communicator duplicate() const { return Communicator::duplicate(control_.get()); }
  void barrier() const;
  void broadcast(std::span<std::byte> bytes, int root) const;
  void max_each(std::span<double> values) const;
  double max(double value) const;
  bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }
  std::uint64_t sum(std::uint64_t value) const;
  std::vector<double> gather(double value) const;
  std::vector<std::string> gather(const std::string& text) const;
  // The message of the lowest rank that has one.
  std::optional<std::string> first_message(const std::optional<std::string>& message) const;

 private:
  struct Runtime {
    Runtime();
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime();
  };

  template <typename Start>
  void run(std::string_view call, Start start) const;
  template <typename T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const;

  Runtime runtime_;
  Communicator control_;
  Communicator neighbours_;
  Member member_;
  Member local_;
  bool crowded_ = true;
  std::vector<std::string> hosts_;
};

}  // namespace collbench
