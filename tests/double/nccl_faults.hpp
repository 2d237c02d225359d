// What particular releases of NCCL hang on or get wrong.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "communicator.hpp"

namespace gpu_double {

struct Transfer {
  bool sends;
  void* buffer;
  std::size_t bytes;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
};

// A collective holds this until it has run.
std::shared_ptr<const void*> take_launch_order(ncclComm_t comm, cudaStream_t stream);

void require_matched_self_sends(std::span<const Transfer> transfers);

// For an all-gather, an all-reduce or a reduce-scatter.
void require_sound_symmetric_kernel(const void* input, std::size_t block_bytes,
                                    std::size_t calls_in_group);

void bind_multicast(const void* send, const void* receive, cudaStream_t stream);
void connect_peer(ncclComm_t comm, int peer);

bool fails_on_empty_call(ncclComm_t comm, std::optional<ncclRedOp_t> op);

}  // namespace gpu_double
