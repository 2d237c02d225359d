#include "collbench/backends/mpi/steady_state.hpp"

#include <malloc.h>

#include <array>
#include <vector>

namespace collbench {
namespace {

// MPI takes the scratch space of a reduction from malloc on every call. Whether that means new
// pages each time depends on two thresholds that glibc raises as it sees large blocks freed, so a
// case can run three times faster after a larger one. These are the values where they come to rest.
void settle_malloc() {
#ifdef __GLIBC__
  constexpr int kMmapThreshold = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kMmapThreshold);
  mallopt(M_TRIM_THRESHOLD, 2 * kMmapThreshold);
#endif
}

// Within a host, small messages go round a ring of shared buffers, and a sender takes page faults
// on its first visit to each. That lasts for dozens of repeats, steadily enough to pass for the
// true latency. So every rank first sends every other one several laps of full buffers.
void touch_shared_buffers(const World& world) {
  constexpr int kMessages = 512;
  constexpr int kBytes = 8000;  // Just fits one of UCX's buffers.
  const int rank = world.local().rank;
  const int ranks = world.local().ranks;
  const std::vector<char> sent(kBytes);
  std::vector<char> received(kBytes);
  for (int distance = 1; distance < ranks; ++distance) {
    world.progress().beat();
    for (int message = 0; message < kMessages; ++message) {
      std::array<MPI_Request, 2> requests{};
      check_mpi(MPI_Irecv(received.data(), kBytes, MPI_CHAR, (rank + ranks - distance) % ranks, 0,
                          world.neighbours().communicator(), &requests.front()),
                "MPI_Irecv");
      check_mpi(MPI_Isend(sent.data(), kBytes, MPI_CHAR, (rank + distance) % ranks, 0,
                          world.neighbours().communicator(), &requests.back()),
                "MPI_Isend");
      wait_all(requests, world.oversubscribed());
    }
  }
}

}  // namespace

void reach_steady_state(const World& world) {
  settle_malloc();
  touch_shared_buffers(world);
}

}  // namespace collbench
