#pragma once

// Moves the double's bytes between ranks. It shares no code with the MPI back end: a collective is
// a broadcast from each rank.

#include <mpi.h>

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "scenario.hpp"

namespace gpu_double {

using Bytes = std::vector<std::byte>;

// Every rank's bytes, in rank order. All must give the same number.
Bytes exchange(MPI_Comm comm, const void* own, std::size_t bytes);

void complete(std::span<MPI_Request> requests, MPI_Status* statuses = MPI_STATUSES_IGNORE);

// Joins ranks that know only their own number, and the job rank of one of them.
MPI_Comm rendezvous(int host, int serial, int rank, int ranks);

template <typename Value>
std::vector<Value> of_each_rank(MPI_Comm comm, const Value& own) {
  const Bytes bytes = exchange(comm, &own, sizeof own);
  std::vector<Value> values(bytes.size() / sizeof own);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <typename Value>
void require_agreement(MPI_Comm comm, const Value& own, const char* what) {
  for (const Value& other : of_each_rank(comm, own)) {
    require(std::memcmp(&own, &other, sizeof own) == 0, what);
  }
}

}  // namespace gpu_double
