#pragma once

#include <mpi.h>

#include <optional>

#include "collbench/workload/workload.hpp"

namespace collbench {

// Before 4.1.1, MPICH's recursive-doubling all-gather keeps a running count from one MPI_Start to
// the next, so a persistent request delivers the data only the first time. While this is alive,
// MPICH builds such a request with the algorithm it uses when the rank count is no power of two.
// It does nothing with other libraries, or if the user has chosen an algorithm.
class ReplayableAlgorithm {
 public:
  ReplayableAlgorithm(const Operation& operation, MPI_Comm comm);
  ReplayableAlgorithm(const ReplayableAlgorithm&) = delete;
  ReplayableAlgorithm& operator=(const ReplayableAlgorithm&) = delete;
  ~ReplayableAlgorithm();

 private:
  std::optional<int> override_;
};

}  // namespace collbench
