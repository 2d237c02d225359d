#pragma once

// The simulated GPU. CUDA's interface is global, so its double is too.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

namespace gpu_double {

using Work = std::function<void()>;

// What a capture recorded. Replay keeps the captured order, since EndCapture has checked the joins.
using Recording = std::vector<Work>;

struct Capture {
  cudaStream_t origin;
  std::shared_ptr<Recording> recording = std::make_shared<Recording>();
  std::set<cudaStream_t> unjoined;
};

// One recording of an event.
struct Marker {
  cudaStream_t stream = nullptr;
  std::optional<double> reached_us;
  std::shared_ptr<Capture> capture;
  std::uint64_t position = 0;  // How much the stream had been given.
};

struct Allocation {
  std::vector<std::byte> bytes;
  bool from_nccl = false;
  bool is_window = false;
  int registrations = 0;
  int graph_registrations = 0;
  bool has_multicast = false;
};

struct Device {
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();  // Reports leaks.

  std::optional<int> current;
  std::map<const std::byte*, Allocation> allocations;
  std::vector<cudaStream_t> streams;
  int other_handles = 0;
  std::size_t communicators = 0;
  std::size_t connected_peers = 0;
  bool barrier_since_broadcast = false;
  double skew_us = 0;  // What the next collective waits for.
  // The last collective that was given, for as long as it has not run, and its communicator.
  std::weak_ptr<const void*> last_collective;

  // Only collectives and the copy kernel take time, so a test knows what ran between two events.
  double clock_us = 0;
  bool stalled = false;
};

Device& device();

// The device, for a call that would create a context on it.
Device& current_device();

std::size_t free_bytes();

Allocation& allocation_at(const void* address);

// The memory behind a device address. Device addresses themselves cannot be read or written.
std::byte* backing(const void* address, std::size_t bytes);

// Queues work on a stream, or records it if the stream is capturing.
void enqueue(cudaStream_t stream, Work work);

// Runs a stream's queue, until it is empty or reaches the marker.
void drain(cudaStream_t stream, const Marker* until = nullptr);
void synchronize(cudaStream_t stream);

}  // namespace gpu_double

// CUDA's handles are pointers to these.
// NOLINTBEGIN(readability-identifier-naming)
struct CUstream_st {
  std::deque<gpu_double::Work> queue;
  std::shared_ptr<gpu_double::Capture> capture;
  std::uint64_t position = 0;
  int queries = 0;
  std::optional<double> own_clock_us;  // cuBLAS's stream runs beside the device's clock.

  double& clock_us() { return own_clock_us ? *own_clock_us : gpu_double::device().clock_us; }
};

struct CUevent_st {
  bool timing = true;
  std::shared_ptr<gpu_double::Marker> marker;
};

struct CUgraph_st {
  std::shared_ptr<gpu_double::Recording> recording;
};

struct CUgraphExec_st {
  std::shared_ptr<gpu_double::Recording> recording;
};
// NOLINTEND(readability-identifier-naming)
