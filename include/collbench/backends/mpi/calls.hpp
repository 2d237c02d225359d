#pragma once

#include <mpi.h>

#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "collbench/backends/mpi/call_form.hpp"
#include "collbench/backends/mpi/types.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

std::string_view mpi_call_name(const Operation& operation);
BufferRule mpi_buffer_rule(const Operation& operation);
bool needs_large_counts(const Call& call);

inline std::size_t requests_needed(const Call& call) {
  return call.operation.collective == CollectiveId::sendrecv ? 2 : 1;
}

// Turns a plan's calls into MPI's, on one communicator.
class MpiCalls {
 public:
  MpiCalls(const Storage& storage, const MpiTypes& types, MPI_Comm comm)
      : storage_(storage), types_(types), comm_(comm) {}

  // Call this once for each call, before timing. Calls are known by address, so they must not move.
  void prepare(const Call& call);

  // The requests are unused in blocking mode. Calls that are in flight together need their own
  // tags.
  void issue(const Call& call, CallMode mode, MPI_Request* requests, int tag) const;

 private:
  // The blocks of an uneven call: those of its whole tensor, or for an all-to-all those that this
  // rank sends and then those that it receives. MPI reads them for as long as a request lives.
  template <typename Count, typename Offset>
  struct Shards {
    std::vector<Count> counts;
    std::vector<Offset> starts;
  };
  using ShardTables = std::tuple<Shards<int, int>, Shards<MPI_Count, MPI_Aint>>;

  void issue_collective(const Call& call, const CallForm& form) const;
  void issue_uneven(const Call& call, const CallForm& form) const;
  void send_or_receive(const Call& call, const CallForm& form, int tag) const;

  const Storage& storage_;
  const MpiTypes& types_;
  MPI_Comm comm_;
  std::unordered_map<const Call*, ShardTables> shards_;
};

}  // namespace collbench
