#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace collbench {

// Shares the numbers below `count` among the calling thread and others, as each becomes free. Every
// thread first calls `make_worker(is_calling_thread)`, and then gives its numbers to the result.
template <typename MakeWorker>
void share_among_threads(std::size_t count, unsigned most_threads, const MakeWorker& make_worker) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&](bool is_calling_thread) {
    auto worker = make_worker(is_calling_thread);
    for (std::size_t number = next++; number < count; number = next++) {
      worker(number);
    }
  };
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, most_threads);
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(threads, count)) {
    others.push_back(std::async(std::launch::async, work, false));
  }
  work(true);
  std::ranges::for_each(others, &std::future<void>::get);
}

}  // namespace collbench
