#pragma once

#include <mpi.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "collbench/core/workload/collective.hpp"

namespace collbench {

[[noreturn]] void throw_mpi_error(int code, std::string_view call);

inline void check_mpi(int code, std::string_view call) {
  if (code != MPI_SUCCESS) {
    throw_mpi_error(code, call);
  }
}

// The requests from the first incomplete one on. MPI makes progress only inside such calls.
std::span<MPI_Request> still_pending(std::span<MPI_Request> requests);

// MPI's own waits spin, which takes a thousand times longer once ranks outnumber cores; `yield`
// gives the core away between tests instead.
void wait_all(std::span<MPI_Request> requests, bool yield);

// Such as "MPICH 4.0.2".
std::string mpi_library_version();

// Owns a communicator. Making and destroying one are both collective.
class Communicator {
 public:
  static Communicator duplicate(MPI_Comm parent);
  // The ranks of `parent` that share this rank's host.
  static Communicator on_this_host(MPI_Comm parent);
  // The ranks of `parent` that give the same colour, in the order of their keys.
  static Communicator split(MPI_Comm parent, int colour, int key);
  // Those ranks of `parent`, in that order. Only they call this, so groups may overlap.
  static Communicator of_ranks(MPI_Comm parent, std::span<const int> ranks);

  Communicator(Communicator&& other) noexcept
      : handle_(std::exchange(other.handle_, MPI_COMM_NULL)) {}
  ~Communicator();

  MPI_Comm get() const { return handle_; }
  Member member() const;

 private:
  Communicator() = default;

  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace collbench
