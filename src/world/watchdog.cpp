#include "collbench/world/watchdog.hpp"

#include <unistd.h>

#include <cstdlib>

#include "collbench/workload/errors.hpp"

namespace collbench {

Watchdog::Watchdog(std::chrono::seconds limit, std::string last_words)
    : limit_(limit), last_words_(std::move(last_words)) {
  if (limit.count() > 0) {
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }
}

void Watchdog::watch(const std::stop_token& stop) const {
  constexpr std::chrono::seconds kTick{1};
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  std::uint64_t seen = 0;
  // One tick more than the limit lets a back end with a deadline of its own speak first.
  for (std::chrono::seconds quiet{0}; quiet <= limit_; quiet += kTick) {
    if (never.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
      return;
    }
    if (const std::uint64_t beats = beats_.load(std::memory_order_relaxed); beats != seen) {
      seen = beats;
      quiet = -kTick;
    }
  }
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, last_words_.data(), last_words_.size());
  // The launcher drops output that it has not yet forwarded.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::_Exit(kExitFailed);
}

}  // namespace collbench
