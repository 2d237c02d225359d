#pragma once

#include <mpi.h>

#include <array>
#include <vector>

#include "collbench/core/workload/reduction.hpp"

namespace collbench {

// MPI's names for our types and reductions. It has no 8-bit floats, and MPICH 4.0 aborts on MPI_SUM
// of its own half type, so the small floats travel as integers, with operations that this owns.
class MpiTypes {
 public:
  MpiTypes();
  MpiTypes(const MpiTypes&) = delete;
  MpiTypes& operator=(const MpiTypes&) = delete;
  ~MpiTypes();

  static MPI_Datatype type(DType dtype);

  // For an average it is the sum.
  MPI_Op op(DType dtype, Reduction reduction) const {
    return ops_[static_cast<std::size_t>(dtype)][static_cast<std::size_t>(reduction)];
  }

 private:
  template <DType kDType, Reduction... kReduction>
  void add_own_ops();

  std::array<std::array<MPI_Op, kReductions.size()>, kDTypes.size()> ops_{};
  std::vector<MPI_Op> owned_;
};

}  // namespace collbench
