#pragma once

#include <mpi.h>

#include <cstdint>
#include <string_view>

#include "collbench/plan/plan.hpp"
#include "collbench/plan/storage.hpp"

namespace collbench {

inline constexpr bool kHasMpi4 = MPI_VERSION >= 4;

enum class CallMode : std::uint8_t { blocking, nonblocking, persistent };

// Turns a plan's calls into MPI's. It owns the 16-bit sums: MPICH 4.0 aborts on MPI_SUM of its own
// half type, so those types travel as MPI_UINT16_T with an operation of ours.
class MpiCalls {
 public:
  MpiCalls();
  MpiCalls(const MpiCalls&) = delete;
  MpiCalls& operator=(const MpiCalls&) = delete;
  ~MpiCalls();

  // The request is unused in blocking mode.
  void issue(const Call& call, const Storage& storage, MPI_Comm comm, CallMode mode,
             MPI_Request& request) const;

 private:
  MPI_Op sum_of(DType dtype) const;

  MPI_Op float16_sum_;
  MPI_Op bfloat16_sum_;
};

// The instruction set that the 16-bit sums use on this processor.
std::string_view sum_instructions();

}  // namespace collbench
