#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/plan/library_controls.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/pattern.hpp"

namespace collbench {

class Group;

// Memory that holds, or should hold, the first `count` elements of a pattern.
struct Region {
  Address address;
  std::uint64_t count = 0;
  Pattern pattern;
};

struct Mismatch {
  std::size_t region = 0;
  std::uint64_t index = 0;
  std::uint64_t actual_bits = 0;
};

struct CheckResult {
  std::uint64_t wrong = 0;
  std::optional<Mismatch> first;
};

struct Timing {
  double elapsed_us = 0;  // From the start of the launch to the end of its last batch on this rank.
  double launch_us = 0;   // Host time spent launching.
  double computing_us = 0;  // From the start to the end of each Compute, added up.
};

// A batch and the part of it that went into copies, on this rank.
struct CopyTiming {
  double batch_us = 0;
  double copy_us = 0;
};

// A plan that is ready to run. It must not outlive its plan or its arena.
class Executable {
 public:
  virtual ~Executable() = default;

  // Collective, and called once: readies the lanes, and records the plan if it asks for that.
  virtual void construct() = 0;

  // Both run where the data lives, and are finished when they return. Regions do not overlap.
  virtual void fill(std::span<const Region> regions) = 0;
  virtual CheckResult check(std::span<const Region> regions) = 0;

  // For a plan in symmetric windows, after construct: why NCCL will use its ordinary kernels.
  virtual std::optional<std::string> why_ordinary_kernels() const { return std::nullopt; }

  // After a launch: why the library has refused a call under the plan's rules. All the ranks of a
  // call refuse it alike, and they go on with the other calls.
  virtual std::optional<std::string> why_refused() const { return std::nullopt; }

  // Collective. Runs the calls once more if the library can tell how it runs them.
  virtual std::vector<LibraryUse> observe_library() { return {}; }

  // Gives back what the last launch allocated. Called before each launch, off the clock.
  virtual void reset() = 0;
  // Collective. Called after the barrier before a launch, if devices have a clock of their own.
  virtual void line_up() {}
  // Collective. Starts the clock, and that many batches back to back.
  virtual void launch(std::uint64_t batches) = 0;
  virtual Timing wait() = 0;
  // After wait. The time from the start of the last launch to each of its marks.
  virtual std::vector<double> mark_times() const = 0;

  // Collective. Runs only that part of the plan, and returns when it is done.
  virtual void run_part(std::size_t part) = 0;

  // Collective, in place of launch(1). Returns whether it came back without waiting for any peer.
  virtual bool post() {
    launch(1);
    return true;
  }

  // Collective. One more batch, in place of launch and wait. It may spoil the outputs.
  virtual CopyTiming time_copies() = 0;
};

// Memory that is allocated once and runs one plan at a time. It must not outlive its back end.
class Arena {
 public:
  virtual ~Arena() = default;

  // Like Backend::allocate, it talks to no other rank and may throw OutOfMemory.
  virtual std::unique_ptr<Executable> prepare(const Plan& plan) = 0;
};

// Memory that a rank draws on, or a limit on what it may take.
struct MemoryPool {
  std::string name;  // Messages put it after the word "in".
  std::string id;    // The same for the ranks of a machine that share it. Empty if it is private.
  std::uint64_t free_bytes = 0;
  bool counts_untouched = false;  // Pages count as soon as they have an address.
};

struct BackendInfo {
  struct Version {
    std::string key;    // In a result file's context.
    std::string label;  // For people.
    std::string value;
  };

  std::string name;
  std::string device;     // This rank's.
  std::string device_id;  // A GPU's UUID; empty on the host.
  int device_number = 0;
  std::string bus_id;
  std::string clock;
  std::vector<Version> versions;
  std::uint64_t bytes_taken_at_start = 0;  // GPU memory in use before NCCL started.
  bool orders_launches = false;            // For several streams, at a cost to every launch.
  std::vector<std::string> notes;          // How the library was configured.
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual BackendInfo describe() const = 0;

  virtual const LibraryControls& controls() const = 0;
  // Whether Executable::observe_library tells anything. The same on every rank.
  virtual bool observes_library() const { return false; }

  // The size of a GPU's L2 cache.
  virtual std::uint64_t cache_bytes() const { return 0; }

  // Whether the library keeps hold of the plan's memory, so that it is costly to replace.
  virtual bool registers_memory(const Plan& /*plan*/) const { return false; }

  // The library's call that does the operation, such as "ncclAlltoAll".
  virtual std::string_view call_name(const Operation& operation) const = 0;

  // Where the library's calls need their buffers; make_plan takes this.
  virtual BufferRules buffer_rules() const { return nullptr; }

  // The cause and the fix if this back end cannot run the plan. The same on every rank.
  virtual std::optional<std::string> why_unsupported(const Plan& plan) const = 0;

  // Warnings if the plan will run, but at a risk, or not in the way that its name suggests.
  virtual std::vector<std::string> caveats(const Plan& /*plan*/) const { return {}; }

  // Collective over the world. The same library and device, for other groups.
  virtual std::unique_ptr<Backend> for_group(const Group& group) const = 0;

  // Whether memory should be given back first, since a library cannot recover from a lack of it.
  virtual bool needs_room_to_connect(const Plan& /*plan*/) const { return false; }
  // Whether even that leaves too little, so that the communicators made for rules should go too.
  virtual bool is_crowded() const { return false; }
  // Collective, while there is no arena.
  virtual void close_tuned_lanes() {}
  // Collective. Makes the plan's communicators, whose memory is then no longer free. They may be
  // lost with an arena.
  virtual void connect(const Plan& plan) = 0;

  // An allocation must fit in every one of these pools.
  virtual std::vector<MemoryPool> memory_pools() const = 0;

  // What to leave free beside the plan's buffers, for the library.
  virtual std::uint64_t scratch_bytes(const Plan& plan) const = 0;

  // Allocates and touches the memory. It talks to no other rank, so that all can agree on an
  // OutOfMemory before any of them starts a collective.
  virtual std::unique_ptr<Arena> allocate(std::uint64_t bytes, Registration registration) = 0;

  virtual void start_profiler() {}
  virtual void stop_profiler() {}
};

}  // namespace collbench
