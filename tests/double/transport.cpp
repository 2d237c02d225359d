#include "transport.hpp"

#include <array>
#include <thread>

namespace gpu_double {

void complete(std::span<MPI_Request> requests, MPI_Status* statuses) {
  while (true) {
    int done = 0;
    require(PMPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, statuses) ==
                MPI_SUCCESS,
            "a transfer failed");
    if (done != 0) {
      return;
    }
    // Tests run more ranks than there are cores.
    std::this_thread::yield();
  }
}

Bytes exchange(MPI_Comm comm, const void* own, std::size_t bytes) {
  int rank = 0;
  int ranks = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &ranks);
  Bytes all(bytes * static_cast<std::size_t>(ranks));
  std::memcpy(all.data() + bytes * static_cast<std::size_t>(rank), own, bytes);
  std::vector<MPI_Request> requests(static_cast<std::size_t>(ranks));
  for (std::size_t root = 0; root < requests.size(); ++root) {
    PMPI_Ibcast(all.data() + bytes * root, static_cast<int>(bytes), MPI_BYTE,
                static_cast<int>(root), comm, &requests[root]);
  }
  complete(requests);
  return all;
}

MPI_Comm rendezvous(int host, int serial, int rank, int ranks) {
  std::vector<int> members(static_cast<std::size_t>(ranks), -1);
  if (world_rank() == host) {
    members.at(static_cast<std::size_t>(rank)) = host;
    for (int joined = 1; joined < ranks; ++joined) {
      std::array<int, 2> claim{};
      MPI_Status status{};
      PMPI_Recv(claim.data(), 2, MPI_INT, MPI_ANY_SOURCE, serial, MPI_COMM_WORLD, &status);
      int& member = members.at(static_cast<std::size_t>(claim[0]));
      require(claim[1] == ranks && member == -1,
              "ranks disagree on a communicator's size or order");
      member = status.MPI_SOURCE;
    }
    for (const int member : members) {
      if (member != host) {
        PMPI_Send(members.data(), ranks, MPI_INT, member, serial, MPI_COMM_WORLD);
      }
    }
  } else {
    const std::array claim{rank, ranks};
    PMPI_Sendrecv(claim.data(), 2, MPI_INT, host, serial, members.data(), ranks, MPI_INT, host,
                  serial, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  PMPI_Comm_group(MPI_COMM_WORLD, &everyone);
  PMPI_Group_incl(everyone, ranks, members.data(), &group);
  PMPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm);
  PMPI_Group_free(&group);
  PMPI_Group_free(&everyone);
  return comm;
}

}  // namespace gpu_double
