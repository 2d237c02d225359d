#include "collbench/app/check/burn_in.hpp"

#include <fstream>

#include "collbench/base/text.hpp"
#include "collbench/core/workload/collective.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/result_json.hpp"

namespace collbench {
namespace {

constexpr double kMostWindows = 600;
constexpr std::size_t kMostStalls = 100;
constexpr std::size_t kWindowsOfATrend = 3;

// The time for which this thread has run or waited for a core. A busy host must not make a rank
// look stopped.
double runnable_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  double running_ns = 0;
  double waiting_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> waiting_ns;
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) + waiting_ns) / 1e9;
}

// Ranks that have no reading give 0.
template <typename Order>
std::optional<GpuExtreme> extreme_of(const std::vector<double>& by_rank, Order is_worse) {
  std::optional<GpuExtreme> worst;
  for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
    if (by_rank[rank] > 0 && (!worst || is_worse(by_rank[rank], worst->value))) {
      worst = {by_rank[rank], static_cast<int>(rank)};
    }
  }
  return worst;
}

}  // namespace

BurnIn::BurnIn(const World& world, const std::string& gpu_uuid, ClusterTest test, double seconds,
               Observer observer)
    : world_(world),
      gpu_(gpu_uuid),
      test_(std::move(test)),
      seconds_(seconds),
      observer_(std::move(observer)) {}

// A freeze can strike between launches as well, so stalls are judged by rank 0's wall clock.
bool BurnIn::goes_on_after(const Timing& timing) {
  constexpr double kShortestStall = 0.5;
  const double launch_us = world_.max(timing.elapsed_us);
  const double own_seconds = since_launch_.elapsed_seconds() - std::exchange(saving_seconds_, 0);
  since_launch_.restart();
  const auto [launch_seconds, now] =
      world_.value_on(0, std::array{own_seconds, since_start_.elapsed_seconds()});
  const double busy_before = std::exchange(busy_seconds_, runnable_seconds());
  const double own_busy = busy_seconds_ - busy_before;
  const double earlier_busy = std::exchange(last_busy_seconds_, own_busy);
  const double window_seconds = std::max(1.0, seconds_ / kMostWindows);
  if (!usual_seconds_) {
    // The first launch also allocates and connects, so the second sets what is usual.
    usual_seconds_ = 0;
    window_end_ = now + window_seconds;
    stalls_in_a_row_ = kWindowsOfATrend;
    seconds_ += now;
    return true;
  }
  ++window_.launches;
  window_.slowest_us = std::max(window_.slowest_us, launch_us);
  const double lost = launch_seconds - *usual_seconds_;
  // A slowdown that lasts is drift, and becomes the usual.
  const bool is_stall =
      lost > std::max(kShortestStall, *usual_seconds_) && stalls_in_a_row_ < kWindowsOfATrend;
  stalls_in_a_row_ = is_stall ? stalls_in_a_row_ + 1 : 0;
  if (is_stall) {
    // If rank 0 froze during the last broadcast, the others waited for it in the launch before.
    add_stall(lost, earlier_busy + std::exchange(last_busy_seconds_, 0));
  } else {
    sums_ = {sums_.launches + 1, sums_.launch_us + launch_us, sums_.seconds + launch_seconds,
             sums_.own_busy_seconds + own_busy};
    usual_seconds_ = sums_.seconds / sums_.launches;
  }
  // A stall ends its window early, so that it is saved at once.
  if (now >= std::min(window_end_, seconds_) || (is_stall && stalls_ <= kMostStalls)) {
    if (sums_.launches == 0) {
      sums_ = {1, launch_us, launch_seconds, own_busy};
    }
    end_window();
    window_end_ = now + window_seconds;
  }
  return now < seconds_;
}

// A rank that waits for another polls, and one that is stopped or blocked is not runnable. It
// is named if that accounts for half of the lost time.
std::optional<int> BurnIn::idlest_rank(double own_busy_seconds, double lost_seconds) const {
  const std::vector<double> busy = world_.gather(own_busy_seconds);
  const auto least = std::ranges::min_element(busy);
  return std::ranges::max(busy) - *least > lost_seconds / 2
             ? std::optional(static_cast<int>(least - busy.begin()))
             : std::nullopt;
}

CheckFinding& BurnIn::add_event(const char* kind, std::optional<int> rank, std::string time) {
  return findings_.emplace_back(
      CheckFinding{.kind = kind,
                   .hosts = rank ? std::vector{world_.host(*rank)} : std::vector<std::string>(),
                   .time = std::move(time),
                   .rank = rank});
}

void BurnIn::add_stall(double lost_seconds, double own_busy_seconds) {
  const std::optional<int> rank = idlest_rank(own_busy_seconds, lost_seconds);
  if (++stalls_ > kMostStalls + 1) {
    std::ranges::find(findings_, "stalls", &CheckFinding::kind)->message = fmt::format(
        "the job froze {} times, of which the first {} are listed", stalls_, kMostStalls);
    return;
  }
  CheckFinding& stall =
      add_event(stalls_ > kMostStalls ? "stalls" : "stall", rank, clock_time(lost_seconds));
  stall.seconds = lost_seconds;
  stall.message = fmt::format("at {} the job froze for {:.1f} s{}", stall.time, lost_seconds,
                              rank ? fmt::format(", while {} did not run", world_.who(*rank)) : "");
  stall.advice =
      rank ? "Its process was stopped or blocked; look at that time in the host's dmesg "
             "and journal, for swapping, a stuck file system, a CPU quota or a daemon."
           : "No one rank stood still, so suspect a link that flaps, a GPU, or a pause of "
             "all hosts; look at that time in the switches' logs and in dmesg.";
  const auto on_this_host = [&](const CheckFinding& each) {
    return each.kind == stall.kind && each.hosts == stall.hosts;
  };
  if (rank && count_where(findings_, on_this_host) > 1) {
    stall.severity = Severity::exclude;
  }
}

void BurnIn::end_window() {
  window_.time = clock_time();
  const double bus_bytes = test_.bytes * describe(CollectiveId::allreduce).bus_factor(test_.ranks);
  window_.busbw = bandwidth_of(bus_bytes * sums_.launches, sums_.launch_us).value_or(0);
  const std::vector<double> clocks = world_.gather(gpu_.clock_mhz());
  window_.clock_mhz = extreme_of(clocks, std::less());
  window_.celsius = extreme_of(world_.gather(gpu_.celsius()), std::greater());
  const std::optional<int> idlest = idlest_rank(sums_.own_busy_seconds, sums_.seconds);
  const bool has_low_clock =
      window_.clock_mhz && window_.clock_mhz->value < 0.9 * std::ranges::max(clocks);
  watch_drift(window_, has_low_clock ? window_.clock_mhz->rank : idlest);
  watch_throttling(window_);
  // The time that rank 0 takes to save is no stall of the cluster's.
  const double unsaved_seconds = since_launch_.elapsed_seconds();
  observer_(window_, findings_);
  saving_seconds_ = since_launch_.elapsed_seconds() - unsaved_seconds;
  window_ = {};
  sums_ = {};
}

void BurnIn::watch_drift(const BurnInWindow& window, std::optional<int> suspect) {
  if (first_rates_.size() < kWindowsOfATrend) {
    return first_rates_.push_back(window.busbw);
  }
  const double first = median(first_rates_);
  if (window.busbw >= test_.slow_below(first)) {
    return slow_windows_.clear();
  }
  if (has_drifted_) {
    return;
  }
  slow_windows_.push_back(window);
  if (slow_windows_.size() == kWindowsOfATrend) {
    has_drifted_ = true;
    CheckFinding& drift = add_event("drift", suspect, slow_windows_.front().time);
    drift.ratio = median(mapped(slow_windows_, &BurnInWindow::busbw)) / first;
    drift.message =
        fmt::format("by {} the all-reduce had slowed from {} to {} GB/s{}", drift.time,
                    figure(first), figure(*drift.ratio * first),
                    suspect ? fmt::format(", with {} lagging", world_.who(*suspect)) : "");
    drift.advice =
        "Suspect heat, a link that retrained, or another job on the fabric; see the clocks "
        "and temperatures in the series, and the tests that followed the burn-in.";
  }
}

void BurnIn::watch_throttling(const BurnInWindow& window) {
  const std::vector<int> ranks = world_.ranks_with(gpu_.is_throttled());
  if (!ranks.empty() && !std::exchange(has_throttled_, true)) {
    CheckFinding& finding = add_event("throttled", ranks.front(), window.time);
    finding.severity = Severity::warning;
    finding.message = fmt::format("by {} heat or the power supply had slowed the GPU of {}",
                                  window.time, name_ranks(ranks, world_.hosts()));
    finding.advice =
        "Check the host's cooling and power; see nvidia-smi -q -d PERFORMANCE,TEMPERATURE.";
  }
}

}  // namespace collbench
