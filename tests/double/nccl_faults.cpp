#include "nccl_faults.hpp"

#include <utility>

#include "device.hpp"
#include "scenario.hpp"

namespace gpu_double {

// Communicators on one stream cannot run at once. On several, before 2.26 there is no remedy, and
// the programs warn.
std::shared_ptr<const void*> take_launch_order(ncclComm_t comm, cudaStream_t stream) {
  const auto pending = device().last_collective.lock();
  require(pending == nullptr || *pending == stream || comm->ranks == 1 ||
              comm->knows_launch_order || nccl_version() < NCCL_VERSION(2, 26, 0),
          "two communicators ran at once without NCCL_LAUNCH_ORDER_IMPLICIT, and may deadlock");
  auto order = std::make_shared<const void*>(stream);
  device().last_collective = order;
  return order;
}

void require_matched_self_sends(std::span<const Transfer> transfers) {
  int self_sends = 0;
  int lone = 0;
  for (const Transfer& each : transfers) {
    if (each.peer == each.comm->rank) {
      self_sends += each.sends ? 1 : 0;
    } else {
      lone += each.sends ? 1 : -1;
    }
  }
  require(nccl_version() >= NCCL_VERSION(2, 19, 4) || self_sends <= 1 || lone == 0,
          "before 2.19.4, NCCL mismatches sends to oneself among lone sends or receives");
}

void require_sound_symmetric_kernel(const void* input, std::size_t block_bytes,
                                    std::size_t calls_in_group) {
  const bool is_faulty =
      nccl_version() >= NCCL_VERSION(2, 28, 0) && nccl_version() < NCCL_VERSION(2, 28, 7);
  require(!is_faulty || !allocation_at(input).is_window ||
              (calls_in_group == 1 && block_bytes % 8 == 0),
          "the symmetric kernels of NCCL 2.28.3 corrupt a group, or an odd size");
}

// NCCL makes a multicast object for each side, and keeps one for each registration.
void bind_multicast(const void* send, const void* receive, cudaStream_t stream) {
  Allocation& allocation = allocation_at(send);
  const bool is_new = allocation.registrations > 0 ? !std::exchange(allocation.has_multicast, true)
                                                   : allocation.from_nccl && stream->capture;
  if (is_new && &allocation == &allocation_at(receive)) {
    trace("a multicast object was leaked");
  }
}

void connect_peer(ncclComm_t comm, int peer) {
  if (peer != comm->rank && comm->peers.insert(peer).second) {
    ++device().connected_peers;
    require(setting("DOUBLE_PEER_MIB") == 0 || free_bytes() > 0,
            "NCCL ran out of memory as it connected to a peer");
  }
}

// It launches a kernel of no blocks.
bool fails_on_empty_call(ncclComm_t comm, std::optional<ncclRedOp_t> op) {
  return nccl_version() / 100 == NCCL_VERSION(2, 19, 0) / 100 && comm->ranks == 1 && op == ncclAvg;
}

}  // namespace gpu_double
