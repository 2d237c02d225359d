#include "collbench/backends/nccl/observer.hpp"

#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/core/workload/dtype.hpp"

namespace collbench {
namespace {

constexpr int kCollectiveEvent = 2;

// NCCL's callbacks can reach nothing of ours but a static. They may come on a thread of CUDA's.
struct Observations {
  std::mutex mutex;
  int* wanted_events = nullptr;  // NCCL's own variable, which it reads at each call.
  std::set<LibraryUse> uses;

  static Observations& get() {
    static Observations instance;
    return instance;
  }

  void want(int events) const {
    if (wanted_events != nullptr) {
      std::atomic_ref(*wanted_events).store(events);
    }
  }
};

// The start of NCCL's descriptor, as a collective has it. NCCL installs no header for it.
template <typename Type>
struct EventDescriptor {
  Type type;
  void* parent;
  int rank;
  std::uint64_t sequence_number;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* dtype;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

int start_profiler_v4(void** context, int* wanted_events, const char* /*name*/,
                      std::uint64_t /*hash*/, int nodes, int ranks, int /*rank*/, void* /*log*/) {
  Observations::get().wanted_events = wanted_events;
  *context = new LibraryCall{"", ranks, nodes};
  return 0;
}

int start_profiler_v5(void** context, std::uint64_t hash, int* wanted_events, const char* name,
                      int nodes, int ranks, int rank, void* log) {
  return start_profiler_v4(context, wanted_events, name, hash, nodes, ranks, rank, log);
}

// NCCL names a type as in "ncclFloat16". It has no name for uint8.
std::uint64_t element_bytes(std::string_view dtype) {
  const auto found = find_dtype(dtype.substr(std::string_view("nccl").size()));
  return found ? info(*found).bytes : 1;
}

template <typename Type>
int start_event(void* context, void** handle, const EventDescriptor<Type>* event) {
  *handle = nullptr;
  if (event->type == kCollectiveEvent) {
    LibraryUse use{*static_cast<const LibraryCall*>(context),
                   event->count * element_bytes(event->dtype),
                   {lower_case(event->algorithm), lower_case(event->protocol),
                    std::to_string(event->channels)}};
    use.kind.function = lower_case(event->function);
    if (use.kind.function == "allgather" || use.kind.function == "reducescatter") {
      use.bytes *= static_cast<std::uint64_t>(use.kind.ranks);
    }
    const std::lock_guard lock(Observations::get().mutex);
    Observations::get().uses.insert(std::move(use));
  }
  return 0;
}

}  // namespace

template <typename Start, typename StartEvent>
struct ProfilerInterface {
  constexpr ProfilerInterface(Start* on_start, StartEvent* on_event)
      : init(on_start), start(on_event) {}

  const char* name = "collbench";
  Start* init;
  StartEvent* start;
  int (*stop)(void*) = [](void* /*handle*/) { return 0; };
  int (*record)(void*, int, void*) = [](void* /*handle*/, int /*state*/, void* /*of*/) {
    return 0;
  };
  int (*finalize)(void*) = [](void* context) {
    delete static_cast<LibraryCall*>(context);
    return 0;
  };
};

// Version 4 is NCCL 2.27's, and the first to tell the channels. Later releases all take version 5.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" constinit const ProfilerInterface ncclProfiler_v4(start_profiler_v4,
                                                             start_event<std::uint8_t>);
extern "C" constinit const ProfilerInterface ncclProfiler_v5(start_profiler_v5,
                                                             start_event<std::uint64_t>);
// NOLINTEND(readability-identifier-naming)

std::vector<LibraryUse> observe_nccl(const std::function<void()>& run) {
  Observations& observations = Observations::get();
  observations.want(kCollectiveEvent);
  run();
  observations.want(0);
  const std::lock_guard lock(observations.mutex);
  const std::set<LibraryUse> uses = std::exchange(observations.uses, {});
  return {uses.begin(), uses.end()};
}

}  // namespace collbench
