#include "collbench/mpi/mpich_workaround.hpp"

#include <bit>

#include "collbench/world/communicator.hpp"

namespace collbench {
namespace {

// MPICH's own thresholds, and its numbers for the algorithms.
constexpr std::uint64_t kDoublingBelowBytes = 524'288;
constexpr std::uint64_t kBruckBelowBytes = 81'920;
constexpr int kAutomatic = 0;
constexpr int kRing = 2;
constexpr int kBruck = 3;

// Asked at run time, because MPICH's releases can stand in for each other.
bool library_has_the_fault() {
  static const std::string version = mpi_library_version();
  return version.starts_with("MPICH 4.0") || version == "MPICH 4.1";
}

// Returns whether the setting was `from`, and is now `to`.
bool switch_algorithm(int from, int to) {
  // Started once, and left running as long as MPI is.
  static const int index = [] {
    int provided = 0;
    int found = 0;
    check_mpi(MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided), "MPI_T_init_thread");
    check_mpi(MPI_T_cvar_get_index("MPIR_CVAR_IALLGATHER_INTRA_ALGORITHM", &found),
              "MPI_T_cvar_get_index");
    return found;
  }();
  MPI_T_cvar_handle setting = MPI_T_CVAR_HANDLE_NULL;
  int elements = 0;
  int current = -1;
  MPI_T_cvar_handle_alloc(index, nullptr, &setting, &elements);
  const bool switched = MPI_T_cvar_read(setting, &current) == MPI_SUCCESS && current == from &&
                        MPI_T_cvar_write(setting, &to) == MPI_SUCCESS;
  MPI_T_cvar_handle_free(&setting);
  return switched;
}

}  // namespace

ReplayableAlgorithm::ReplayableAlgorithm(const Operation& operation, MPI_Comm comm) {
  if (operation.collective != CollectiveId::allgather || !library_has_the_fault()) {
    return;
  }
  int ranks = 0;
  check_mpi(MPI_Comm_size(comm, &ranks), "MPI_Comm_size");
  const std::uint64_t bytes = message_bytes({operation}, ranks);
  if (std::has_single_bit(static_cast<unsigned>(ranks)) && bytes < kDoublingBelowBytes) {
    // On two ranks a ring makes the very same exchange as recursive doubling.
    const int algorithm = ranks > 2 && bytes < kBruckBelowBytes ? kBruck : kRing;
    if (switch_algorithm(kAutomatic, algorithm)) {
      override_ = algorithm;
    }
  }
}

ReplayableAlgorithm::~ReplayableAlgorithm() {
  if (override_) {
    switch_algorithm(*override_, kAutomatic);
  }
}

}  // namespace collbench
