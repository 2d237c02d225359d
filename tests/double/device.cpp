#include "device.hpp"

#include <algorithm>

#include "scenario.hpp"

namespace gpu_double {

Device::~Device() {
  require(allocations.empty(), "device memory was leaked");
  require(streams.empty(), "a stream was leaked");
  require(other_handles == 0 && communicators == 0, "an event, graph or communicator was leaked");
}

Device& device() {
  static Device instance;
  return instance;
}

Device& current_device() {
  require(device().current.has_value(), "a call before cudaSetDevice made a context on GPU 0");
  return device();
}

std::size_t free_bytes() {
  constexpr std::size_t kCommunicatorsThatFit = 256;
  const std::size_t for_a_peer = static_cast<std::size_t>(setting("DOUBLE_PEER_MIB")) << 20U;
  std::size_t taken = taken_memory_bytes() + for_a_peer * device().connected_peers +
                      gpu_memory_bytes() / kCommunicatorsThatFit * current_device().communicators;
  for (const auto& allocation : device().allocations) {
    taken += allocation.second.bytes.size();
  }
  return gpu_memory_bytes() - std::min(taken, gpu_memory_bytes());
}

namespace {

auto find_allocation(const void* address) {
  auto found = device().allocations.upper_bound(static_cast<const std::byte*>(address));
  require(found != device().allocations.begin(), "an address is not in device memory");
  return --found;
}

}  // namespace

Allocation& allocation_at(const void* address) {
  return find_allocation(address)->second;
}

std::byte* backing(const void* address, std::size_t bytes) {
  const auto* const start = static_cast<const std::byte*>(address);
  const auto found = find_allocation(address);
  const auto offset = static_cast<std::size_t>(start - found->first);
  require(offset + bytes <= found->second.bytes.size(), "an access is out of bounds, or was freed");
  return found->second.bytes.data() + offset;
}

void enqueue(cudaStream_t stream, Work work) {
  require(stream != nullptr, "work was put on the default stream");
  ++stream->position;
  if (stream->capture) {
    stream->capture->recording->push_back(std::move(work));
    stream->capture->unjoined.insert(stream);
  } else {
    stream->queue.push_back(std::move(work));
  }
}

void drain(cudaStream_t stream, const Marker* until) {
  while (!stream->queue.empty() && !device().stalled && (until == nullptr || !until->reached_us)) {
    const Work work = std::move(stream->queue.front());
    stream->queue.pop_front();
    work();
  }
}

void synchronize(cudaStream_t stream) {
  if (side_streams_first()) {
    for (cudaStream_t other : device().streams) {
      if (other != stream) {
        drain(other);
      }
    }
  }
  drain(stream);
}

}  // namespace gpu_double
