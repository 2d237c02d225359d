#include "collbench/runtime/watchdog/watchdog.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <mutex>
#include <thread>

#include "collbench/base/errors.hpp"
#include "collbench/runtime/ranks/launcher.hpp"
#include "collbench/runtime/watchdog/last_resort.hpp"
#include "collbench/runtime/watchdog/pulse.hpp"
#include "collbench/runtime/watchdog/side_channel.hpp"
#include "collbench/runtime/watchdog/signals.hpp"

namespace collbench {
namespace {

using Kind = Datagram::Kind;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kAnswerTime{2};
constexpr Seconds kSlowStart{5};
constexpr Seconds kSavingTime{30};
constexpr std::chrono::seconds kLongestShutdown{30};

}  // namespace

bool Ending::is_failure() const {
  return status == kExitFailed;
}

// The lowest rank that answers speaks for the job; that is rank 0, with the results, if it can be.
// The thread holds the mutex except while it sleeps, so once it is ending the job, the main thread
// stops at its next call.
class Watchdog::Thread {
 public:
  Thread(TimeLimit limit, const Progress& progress) : limit_(limit), pulse_(progress) {}

  ~Thread() {
    thread_.request_stop();
    wake();
  }

 private:
  friend class Watchdog;

  void wake() const { eventfd_write(wake_.get(), 1); }
  int ranks() const { return static_cast<int>(hosts_.size()); }

  // Higher ranks wait longer, so that a large job has few callers.
  Seconds turn() const { return Seconds(std::log2(rank_ + 1) / 2); }

  std::string who() const { return channel_ ? name_ranks({&rank_, 1}, hosts_) : task_name(); }

  void watch(const std::stop_token& stop) {
    survive_broken_pipes();
    const std::lock_guard lock(mutex_);
    while (!stop.stop_requested()) {
      listen();
      if (pending_) {
        outcome_ ? leave(*outcome_) : end(*pending_);
      }
      const Seconds quiet(pulse_.quiet_seconds());
      if (limit_.quiet.count() > 0 && quiet >= limit_.quiet + turn() && now() >= next_roll_call_) {
        channel_ ? investigate() : end_alone();
      } else if (is_starting_ && quiet >= kSlowStart + turn() && now() >= next_roll_call_ &&
                 pulse_.answer().position.steps != told_of_step_) {
        tell_of_slow_start();
      }
    }
  }

  // Two ranks keep watch, so that a large job prints few lines, and one of them may be missing.
  void tell_of_slow_start() {
    const Answer own = pulse_.answer();
    const bool speaks =
        channel_ ? rank_ <= 1 && call_the_roll(kSlowStart) : is_first_task() || is_last_task();
    next_roll_call_ = std::max(next_roll_call_, now() + Seconds(1));
    if (speaks) {
      told_of_step_ = own.position.steps;
      last_words("note", fmt::format("still waiting: the start-up has made no progress for {} s {}",
                                     kSlowStart.count(),
                                     channel_ ? explain_stall(answers_, hosts_)
                                              : fmt::format("in {} on {}", own.phase, who())));
    }
  }

  static Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

  // For one tick at most.
  void listen() {
    std::array sources{pollfd{wake_.get(), POLLIN}, pollfd{interruptions_.descriptor(), POLLIN},
                       pollfd{channel_ ? channel_->descriptor() : -1, POLLIN}};
    mutex_.unlock();
    poll(sources.data(), sources.size(), Pulse::kTick.count());
    mutex_.lock();
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    pulse_.update();
    if (const auto signal = interruptions_.take(); signal && !pending_) {
      pending_ = {kExitBySignal + *signal, fmt::format("{} was interrupted by {}", who(),
                                                       *signal == SIGINT ? "SIGINT" : "SIGTERM")};
    }
    while (const auto datagram = channel_ ? channel_->receive() : std::nullopt) {
      handle(*datagram);
    }
  }

  void listen_for(Seconds time) {
    for (const Seconds until = now() + time; now() < until;) {
      listen();
    }
  }

  void handle(const Datagram& datagram) {
    const Datagram::Fields& fields = datagram.fields;
    if (datagram.sender < rank_) {
      next_roll_call_ = now() + 2 * kAnswerTime;
    }
    if (fields.kind == Kind::ask) {
      const Answer own = pulse_.answer();
      channel_->send(datagram.sender, {{Kind::answer, 0, own.position}, own.phase});
    } else if (fields.kind == Kind::answer) {
      answers_.at(static_cast<std::size_t>(datagram.sender)) = {fields.position, datagram.text};
    } else if (fields.kind == Kind::notice && !pending_) {
      pending_ = {fields.status, datagram.text};
    } else if (fields.kind == Kind::ending) {
      taken_over_ = true;
      next_roll_call_ = now() + 2 * kSavingTime;
    } else if (fields.kind == Kind::exit) {
      // The launcher gets the first chance.
      std::this_thread::sleep_for(Seconds(1));
      end_job(fields.status);
    }
  }

  // Whether the job has stalled for that long, and this rank is the one to say so.
  bool call_the_roll(Seconds stall) {
    answers_.assign(hosts_.size(), std::nullopt);
    for (const Seconds until = now() + kAnswerTime;; listen_for(Pulse::kTick / 2)) {
      answers_[static_cast<std::size_t>(rank_)] = pulse_.answer();
      bool complete = true;
      for (int rank = 0; rank < ranks(); ++rank) {
        const std::optional<Answer>& answer = answers_[static_cast<std::size_t>(rank)];
        if (answer && (rank < rank_ || Seconds(answer->position.quiet_seconds) < stall)) {
          return false;
        }
        if (!answer) {
          complete = false;
          channel_->send(rank, {{Kind::ask}});
        }
      }
      if (complete || now() >= until) {
        return true;
      }
    }
  }

  void investigate() {
    const bool stalled = call_the_roll(limit_.quiet);
    next_roll_call_ = std::max(next_roll_call_, now() + Seconds(1));
    if (!stalled) {
      return;
    }
    if (outcome_) {
      last_words("warning", fmt::format("the results are not affected, but the shut-down made no "
                                        "progress for {} s {}",
                                        limit_.quiet.count(), explain_shutdown(answers_, hosts_)));
      leave(*outcome_);
    }
    const std::string reason = fmt::format("the job made no progress for {} s {}",
                                           limit_.quiet.count(), explain_stall(answers_, hosts_));
    if (Seconds(pulse_.quiet_seconds()) >= limit_.quiet * limit_.batches_in_a_launch ||
        !may_be_a_slow_batch(answers_)) {
      speak({kExitFailed, "timed out: " + reason});
    }
    last_words("warning", in_case(reason + "; still waiting, since --timeout was not given"));
    next_roll_call_ = now() + limit_.quiet;
  }

  // The ranks do not know each other yet, so each speaks for itself.
  [[noreturn]] void end_alone() const {
    const std::string reason = fmt::format(
        "timed out: {} made no progress for {} s in {}; suspect a rank that prints no such line, "
        "or the network between the hosts, or raise --timeout",
        who(), limit_.quiet.count(), pulse_.answer().phase);
    last_words("error", reason);
    end_job_within(kSavingTime, kExitFailed);
    if (save_) {
      save_({kExitFailed, reason});
    }
    std::this_thread::sleep_for(Seconds(1));
    end_job(kExitFailed);
  }

  // Leaves it to rank 0, unless that does not respond.
  [[noreturn]] void end(Ending ending) {
    if (channel_ ? rank_ != 0 : !is_first_task()) {
      for (const Seconds until = now() + kAnswerTime + turn(); !taken_over_ && now() < until;) {
        if (channel_) {
          channel_->send(0, {{Kind::notice, ending.status}, ending.reason});
        }
        listen_for(Pulse::kTick / 2);
      }
      listen_for(taken_over_ ? 2 * kSavingTime : Seconds(0));
    }
    speak(ending);
  }

  [[noreturn]] void speak(const Ending& ending) const {
    end_job_within(kSavingTime, ending.status);
    tell_all({{Kind::ending}});
    last_words("error", in_case(ending.reason));
    if (save_) {
      save_(ending);
    }
    leave(ending.status);
  }

  [[noreturn]] void leave(int status) const {
    // Not every launcher ends the other ranks.
    tell_all({{Kind::exit, status}});
    end_job(status);
  }

  void tell_all(const Datagram& datagram) const {
    for (int rank = 0; rank < ranks(); ++rank) {
      if (rank != rank_) {
        channel_->send(rank, datagram);
      }
    }
  }

  std::string in_case(const std::string& text) const {
    return case_.empty() ? text : fmt::format("{}: {}", case_, text);
  }

  Interruptions interruptions_;
  Descriptor wake_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  TimeLimit limit_;
  Pulse pulse_;
  std::optional<SideChannel> channel_;
  int rank_ = 0;
  std::vector<std::string> hosts_;
  std::string case_;
  std::function<void(const Ending&)> save_;
  std::optional<Ending> pending_;
  std::optional<int> outcome_;
  RollCall answers_;
  Seconds next_roll_call_{0};
  bool taken_over_ = false;
  bool is_starting_ = true;
  std::optional<std::uint64_t> told_of_step_;
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

Watchdog::Watchdog(TimeLimit limit) : thread_(std::make_unique<Thread>(limit, progress_)) {}

Watchdog::~Watchdog() = default;

void Watchdog::meet(const Peers& ranks, std::vector<std::string> hosts) {
  SideChannel channel(ranks);
  const std::lock_guard lock(thread_->mutex_);
  thread_->channel_.emplace(std::move(channel));
  thread_->rank_ = ranks.rank();
  thread_->answers_.resize(hosts.size());
  thread_->hosts_ = std::move(hosts);
  thread_->wake();
}

void Watchdog::end_start_up() {
  const std::lock_guard lock(thread_->mutex_);
  thread_->is_starting_ = false;
}

void Watchdog::set_case(std::string name) {
  const std::lock_guard lock(thread_->mutex_);
  thread_->case_ = std::move(name);
}

void Watchdog::on_ending(std::function<void(const Ending&)> save) {
  const std::lock_guard lock(thread_->mutex_);
  thread_->save_ = std::move(save);
}

void Watchdog::wind_down(int status) {
  const std::lock_guard lock(thread_->mutex_);
  thread_->save_ = nullptr;
  thread_->outcome_ = status;
  thread_->is_starting_ = false;
  thread_->limit_.quiet = std::min(thread_->limit_.quiet, kLongestShutdown);
}

void Watchdog::fail(const std::string& reason) {
  {
    const std::lock_guard lock(thread_->mutex_);
    thread_->pending_ = {kExitFailed, fmt::format("{}: {}", thread_->who(), reason)};
  }
  thread_->wake();
  while (true) {
    pause();
  }
}

}  // namespace collbench
