#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace collbench {

// While it lives, it ends the process with status 1 if the beats stop. Its thread calls no library,
// since the one that is stuck may hold a lock; the launcher then ends the other ranks.
class Watchdog {
 public:
  // A limit of zero is none.
  Watchdog(std::chrono::seconds limit, std::string last_words);

  void beat() {
    beats_.store(beats_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

 private:
  void watch(const std::stop_token& stop) const;

  std::chrono::seconds limit_;
  std::string last_words_;
  std::atomic<std::uint64_t> beats_ = 0;
  std::jthread thread_;
};

}  // namespace collbench
