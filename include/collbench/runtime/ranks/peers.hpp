#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/collective.hpp"
#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {

// The ranks whose entries in `by_rank` pass the test.
template <typename Entry, typename Test>
std::vector<int> ranks_matching(const std::vector<Entry>& by_rank, Test test) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
    if (test(by_rank[rank])) {
      ranks.push_back(static_cast<int>(rank));
    }
  }
  return ranks;
}

// The control plane of a set of ranks. Its traffic has a communicator of its own.
class Peers {
 public:
  Peers(Communicator communicator, bool oversubscribed);

  int rank() const { return member_.rank; }
  int size() const { return member_.ranks; }
  bool is_root() const { return member_.rank == 0; }
  Member member() const { return member_; }
  MPI_Comm communicator() const { return control_.get(); }
  // Whether ranks outnumber their cores on any host. The same on every rank.
  bool oversubscribed() const { return oversubscribed_; }

  // The rest are collective, and give every rank the same answer.
  Communicator duplicate() const { return Communicator::duplicate(control_.get()); }
  void barrier() const;
  void broadcast(std::span<std::byte> bytes, int root) const;
  void broadcast(std::string& text, int root) const;
  void max_each(std::span<double> values) const;
  void sum_each(std::span<double> values) const;
  double max(double value) const;
  double min(double value) const { return -max(-value); }
  bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }
  std::uint64_t sum(std::uint64_t value) const;
  std::vector<double> gather(double value) const;
  std::vector<std::string> gather(const std::string& text) const;
  template <typename Value>
  std::vector<std::vector<Value>> gather_each(const std::vector<Value>& values) const {
    std::vector<std::vector<Value>> all;
    for (const std::string& bytes : gather(std::string(reinterpret_cast<const char*>(values.data()),
                                                       values.size() * sizeof(Value)))) {
      bytes.copy(reinterpret_cast<char*>(all.emplace_back(bytes.size() / sizeof(Value)).data()),
                 bytes.size());
    }
    return all;
  }
  // The lowest rank for which it holds, or the number of ranks.
  int first_rank(bool holds) const;
  // The ranks for which it holds.
  std::vector<int> ranks_with(bool holds) const;
  // The message of the lowest rank that has one.
  std::optional<std::string> first_message(const std::optional<std::string>& message) const;

  // Collective. Concatenates all ranks' values on rank 0. Every rank must give the same number.
  std::vector<double> collect(std::span<const double> values) const;

 protected:
  void set_oversubscribed(bool oversubscribed) { oversubscribed_ = oversubscribed; }

 private:
  template <typename Start>
  void run(std::string_view call, Start start) const;
  template <typename T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const;

  Communicator control_;
  Member member_;
  bool oversubscribed_;
};

}  // namespace collbench
