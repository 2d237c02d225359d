#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/progress.hpp"

namespace collbench {

struct TimeLimit {
  // The longest time in which no rank progresses. Zero is none.
  std::chrono::seconds quiet{300};
  // A launch in which all ranks are alive gets that long for each of this many batches.
  int batches_in_a_launch = 1;
};

// Why a job stops before its end.
struct Ending {
  int status = 0;
  std::string reason;

  // As opposed to an interruption, which is no fault of the running case.
  bool is_failure() const;
};

// The one way in which a job ends early: on a stall, a signal or an error. It says why, once, lets
// rank 0 save, and ends every rank with one status. Its thread waits on no library.
//
// It must be made before MPI starts, and outlive it.
class Watchdog {
 public:
  explicit Watchdog(TimeLimit limit = {});
  ~Watchdog();

  Progress& progress() { return progress_; }

  // Collective. From here on, it can ask the other ranks where they are.
  void meet(const Peers& ranks, std::vector<std::string> hosts);
  // Until this call, a few seconds without progress get a note that says where the job is.
  void end_start_up();
  // For messages. Empty between cases.
  void set_case(std::string name);
  // Runs on the watchdog's thread, before the job is ended.
  void on_ending(std::function<void(const Ending&)> save);
  // The outcome is settled and saved: a stall or a signal now ends the job with this status.
  void wind_down(int status);

  // Ends the job with status 1. No destructor runs: a collective one would wait for ever.
  [[noreturn]] void fail(const std::string& reason);

 private:
  class Thread;

  Progress progress_;
  std::unique_ptr<Thread> thread_;
};

}  // namespace collbench
