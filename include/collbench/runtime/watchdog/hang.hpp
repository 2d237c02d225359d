// Notices that a rank has stopped making progress, and explains a hang from all ranks' states.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collbench/runtime/watchdog/progress.hpp"

namespace collbench {

// The state of a rank's main thread.
struct Position {
  std::uint64_t checkpoints = 0;
  std::chrono::nanoseconds quiet{0};  // The time since it last made progress.
  Point point = Point::none;
  bool uses_cpu = false;  // Waiting in MPI or for a GPU uses the CPU, since both poll.
};

struct RankStatus {
  Position position;
  std::string phase;
};

// Watches the thread that constructed it. Another thread calls update() at least once a tick.
class ProgressMonitor {
 public:
  static constexpr std::chrono::milliseconds kTick{200};

  explicit ProgressMonitor(const Progress& progress);

  void update();
  RankStatus status() const { return {position_, progress_.phase()}; }
  std::chrono::nanoseconds quiet() const { return position_.quiet; }

 private:
  const Progress& progress_;
  clockid_t cpu_clock_ = CLOCK_PROCESS_CPUTIME_ID;
  Position position_;
  std::chrono::steady_clock::time_point updated_ = std::chrono::steady_clock::now();
  std::uint64_t activity_ = 0;
  std::chrono::nanoseconds cpu_used_{0};
  std::chrono::nanoseconds cpu_idle_{0};
};

// Indexed by rank, and empty for a rank that did not reply.
using Replies = std::vector<std::optional<RankStatus>>;

// "rank 1 (host-2) and rank 3 (host-4)". A long list is cut short, and names the other hosts.
std::string name_ranks(std::span<const int> ranks, std::span<const std::string> hosts);

// The ranks that a job hangs or fails on.
struct Holdup {
  std::vector<int> ranks;
  bool is_hang = false;
  bool is_their_own = false;  // They are stopped or blocked, and not just waiting for a peer.
};

// These two need at least one reply.
Holdup find_holdup(const Replies& replies, std::span<const std::string> hosts);
// Says where the job hangs, which ranks hold it up, and what to try.
std::string explain_hang(const Replies& replies, std::span<const std::string> hosts);

// The same after the run, when a rank that does not reply may simply have finished.
std::string explain_shutdown(const Replies& replies, std::span<const std::string> hosts);

// Whether all ranks reply and are busy, and even the last has begun a batch, which may just be
// slow.
bool may_be_a_slow_batch(const Replies& replies);

}  // namespace collbench
