#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/hang.hpp"

namespace collbench {

struct TimeLimit {
  // The job is ended when no rank has made progress for this long. Zero means never.
  std::chrono::seconds quiet{300};
  // While all ranks are busy inside one launch, the limit is multiplied by this.
  int batches_in_a_launch = 1;
};

// Why a job stops before its end.
struct Ending {
  int status = 0;
  std::string reason;
  Holdup holdup;

  // An interruption is not a failure, since the running case is not to blame for it.
  bool is_failure() const { return status == kExitFailed; }
};

// Ends a job early after a hang, a signal or an error; nothing else may do so. It prints the reason
// once, lets rank 0 save the results, and ends every rank with the same status. Its thread never
// waits for MPI or NCCL. Construct it before MPI starts, and destroy it after MPI has ended.
class Watchdog {
 public:
  explicit Watchdog(TimeLimit limit = {});
  ~Watchdog();

  Progress& progress() { return progress_; }

  // Collective. From here on, it can ask the other ranks where they are.
  void meet(const Peers& ranks, std::vector<std::string> hosts);
  // Until this call, a few seconds without progress get a note that says where the job is.
  void end_start_up();
  // Names the running case in messages. Pass an empty name between cases.
  void set_case(std::string name);
  // `save` runs on the watchdog's thread before the job is ended.
  void on_ending(std::function<void(const Ending&)> save);
  // Call this once the results are saved. A later hang or signal ends the job with `status`.
  void wind_down(int status);

  // Ends the job with status 1. No destructor runs, because a collective one would wait for ever.
  [[noreturn]] void fail(const std::string& reason);

 private:
  class Thread;

  Progress progress_;
  std::unique_ptr<Thread> thread_;
};

}  // namespace collbench
