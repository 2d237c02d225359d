#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {

// The ranks whose entries in `by_rank` pass the test.
template <typename Entry, typename Test>
std::vector<int> ranks_matching(const std::vector<Entry>& by_rank, Test test) {
  return filtered(numbers_below(static_cast<int>(by_rank.size())),
                  [&](int rank) { return test(by_rank[static_cast<std::size_t>(rank)]); });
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
  std::vector<std::string> gather(const std::string& text) const;

  // These take values that can be copied as bytes, since all ranks run the same build.
  template <typename Value>
  Value value_on(int root, Value value) const {
    broadcast(std::as_writable_bytes(std::span(&value, 1)), root);
    return value;
  }
  template <typename Value>
  std::vector<Value> gather(Value value) const {
    std::vector<Value> values = collect(std::vector{value});
    values.resize(static_cast<std::size_t>(size()));
    broadcast(std::as_writable_bytes(std::span(values)), 0);
    return values;
  }
  template <typename Value>
  std::vector<std::vector<Value>> gather_each(const std::vector<Value>& own) const {
    const std::string text(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Value));
    return mapped(gather(text), [](const std::string& bytes) {
      std::vector<Value> values(bytes.size() / sizeof(Value));
      bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
      return values;
    });
  }
  // The lowest rank for which it holds, or the number of ranks.
  int first_rank(bool holds) const;
  // The ranks for which it holds.
  std::vector<int> ranks_with(bool holds) const;
  // The message of the lowest rank that has one.
  std::optional<std::string> first_message(const std::optional<std::string>& message) const;

  // Concatenates all ranks' values, on rank 0 only. Every rank must give the same number.
  template <typename Value>
  std::vector<Value> collect(const std::vector<Value>& own) const {
    static_assert(std::is_trivially_copyable_v<Value>);
    std::vector<Value> all(is_root() ? own.size() * static_cast<std::size_t>(size()) : 0);
    collect_bytes(std::as_bytes(std::span(own)), all.data());
    return all;
  }

 protected:
  void set_oversubscribed(bool oversubscribed) { oversubscribed_ = oversubscribed; }

 private:
  void collect_bytes(std::span<const std::byte> own, void* all) const;
  template <typename Start>
  void run(std::string_view call, Start start) const;
  template <typename T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const;

  Communicator control_;
  Member member_;
  bool oversubscribed_;
};

}  // namespace collbench
