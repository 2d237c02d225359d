#include "collbench/backends/mpi/types.hpp"

#include "collbench/backends/mpi/host_arithmetic.hpp"
#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {
namespace {

template <DType kDType, Reduction kReduction, typename Count>
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's.
void user_function(void* in, void* inout, Count* count, MPI_Datatype* /*type*/) {
  combine_elements(kDType, kReduction, in, inout, static_cast<std::size_t>(*count));
}

template <DType kDType, Reduction kReduction>
MPI_Op create_op() {
  constexpr int kCommutes = 1;
  MPI_Op op = MPI_OP_NULL;
#if MPI_VERSION >= 4
  check_mpi(MPI_Op_create_c(user_function<kDType, kReduction, MPI_Count>, kCommutes, &op),
            "MPI_Op_create_c");
#else
  check_mpi(MPI_Op_create(user_function<kDType, kReduction, int>, kCommutes, &op), "MPI_Op_create");
#endif
  return op;
}

// Debian's MPICH 4.0 compares unsigned integers as signed ones.
bool compares_as_signed(DType dtype) {
  constexpr std::uint64_t kAllBits = ~std::uint64_t{0};
  std::uint64_t larger = 0;
  check_mpi(MPI_Reduce_local(&kAllBits, &larger, 1, MpiTypes::type(dtype), MPI_MAX),
            "MPI_Reduce_local");
  return larger == 0;
}

}  // namespace

template <DType kDType, Reduction... kReduction>
void MpiTypes::add_own_ops() {
  auto& ops = ops_.at(static_cast<std::size_t>(kDType));
  ((ops.at(static_cast<std::size_t>(kReduction)) =
        owned_.emplace_back(create_op<kDType, kReduction>())),
   ...);
}

MpiTypes::MpiTypes() {
  using enum Reduction;
  ops_.fill({MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_SUM});
  add_own_ops<DType::float16, sum, prod, min, max, avg>();
  add_own_ops<DType::bfloat16, sum, prod, min, max, avg>();
  add_own_ops<DType::float8e4m3, sum, prod, min, max, avg>();
  add_own_ops<DType::float8e5m2, sum, prod, min, max, avg>();
  if (compares_as_signed(DType::uint8)) {
    add_own_ops<DType::uint8, min, max>();
  }
  if (compares_as_signed(DType::uint32)) {
    add_own_ops<DType::uint32, min, max>();
  }
  if (compares_as_signed(DType::uint64)) {
    add_own_ops<DType::uint64, min, max>();
  }
}

MpiTypes::~MpiTypes() {
  for (MPI_Op& op : owned_) {
    MPI_Op_free(&op);
  }
}

MPI_Datatype MpiTypes::type(DType dtype) {
  // In the order of DType.
  static const std::array<MPI_Datatype, kDTypes.size()> types{
      MPI_UINT16_T, MPI_UINT16_T, MPI_FLOAT,   MPI_DOUBLE,   MPI_UINT8_T, MPI_UINT8_T,
      MPI_INT8_T,   MPI_UINT8_T,  MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T};
  return types[static_cast<std::size_t>(dtype)];
}

}  // namespace collbench
