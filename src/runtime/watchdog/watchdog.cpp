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

#include "collbench/runtime/ranks/launcher.hpp"
#include "collbench/runtime/watchdog/termination.hpp"
#include "collbench/runtime/watchdog/udp_channel.hpp"

namespace collbench {
namespace {

using Kind = Datagram::Kind;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kReplyTime{2};
constexpr Seconds kSlowStart{5};
constexpr Seconds kSavingTime{30};
constexpr std::chrono::seconds kLongestShutdown{30};

}  // namespace

// The lowest rank that still responds reports for the whole job. Normally that is rank 0, which has
// the results. The thread holds the mutex except while it sleeps, so once it has begun to end the
// job, the main thread blocks at its next call into the watchdog.
class Watchdog::Thread {
 public:
  Thread(TimeLimit limit, const Progress& progress) : limit_(limit), monitor_(progress) {}

  ~Thread() {
    thread_.request_stop();
    wake();
  }

 private:
  friend class Watchdog;

  void wake() const { eventfd_write(wake_.get(), 1); }
  int ranks() const { return static_cast<int>(hosts_.size()); }

  // Higher ranks wait longer before they query the others, so that few ranks of a large job do so.
  Seconds backoff() const { return Seconds(std::log2(rank_ + 1) / 2); }

  std::string who() const { return channel_ ? name_ranks({&rank_, 1}, hosts_) : task_name(); }

  void watch(const std::stop_token& stop) {
    survive_broken_pipes();
    const std::lock_guard lock(mutex_);
    while (!stop.stop_requested()) {
      listen();
      if (pending_) {
        final_status_ ? exit_all(*final_status_) : end(*pending_);
      }
      if (now() < next_query_) {
        continue;
      }
      const Seconds quiet = monitor_.quiet() - backoff();
      if (limit_.quiet.count() > 0 && quiet >= limit_.quiet) {
        channel_ ? check_for_hang() : end_alone();
      } else if (is_starting_ && quiet >= kSlowStart &&
                 monitor_.status().position.checkpoints != noted_checkpoint_) {
        note_slow_start();
      }
    }
  }

  // Two ranks may print this note, since one alone might be stuck and all would flood the log.
  void note_slow_start() {
    const RankStatus own = monitor_.status();
    const bool reports =
        channel_ ? rank_ <= 1 && confirm_hang(kSlowStart) : is_first_task() || is_last_task();
    next_query_ = std::max(next_query_, now() + Seconds(1));
    if (reports) {
      noted_checkpoint_ = own.position.checkpoints;
      print_now("note", fmt::format("still waiting: the start-up has made no progress for {} s {}",
                                    kSlowStart.count(),
                                    channel_ ? explain_hang(replies_, hosts_)
                                             : fmt::format("in {} on {}", own.phase, who())));
    }
  }

  static Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

  // Waits for one tick at most, and handles any signal and datagrams that have arrived.
  void listen() {
    std::array sources{pollfd{wake_.get(), POLLIN}, pollfd{signals_.get(), POLLIN},
                       pollfd{channel_ ? channel_->descriptor() : -1, POLLIN}};
    mutex_.unlock();
    poll(sources.data(), sources.size(), ProgressMonitor::kTick.count());
    mutex_.lock();
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    monitor_.update();
    if (const auto signal = take_signal(signals_); signal && !pending_) {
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
    if (datagram.sender < rank_) {  // A lower rank is already looking into it.
      next_query_ = now() + 2 * kReplyTime;
    }
    if (fields.kind == Kind::query) {
      const RankStatus own = monitor_.status();
      channel_->send(datagram.sender, {{Kind::reply, 0, own.position}, own.phase});
    } else if (fields.kind == Kind::reply) {
      replies_.at(static_cast<std::size_t>(datagram.sender)) = {fields.position, datagram.text};
    } else if (fields.kind == Kind::end_request && !pending_) {
      pending_ = {fields.status, datagram.text, {{datagram.sender}}};
    } else if (fields.kind == Kind::saving) {
      another_is_saving_ = true;
      next_query_ = now() + 2 * kSavingTime;
    } else if (fields.kind == Kind::exit) {
      // This is only for launchers that do not end the other ranks, so wait for those that do.
      std::this_thread::sleep_for(Seconds(1));
      end_job(fields.status);
    }
  }

  // Queries all ranks. True if none has made progress for `limit`, and no lower rank replied.
  bool confirm_hang(Seconds limit) {
    replies_.assign(hosts_.size(), std::nullopt);
    for (const Seconds until = now() + kReplyTime;; listen_for(ProgressMonitor::kTick / 2)) {
      replies_[static_cast<std::size_t>(rank_)] = monitor_.status();
      bool complete = true;
      for (int rank = 0; rank < ranks(); ++rank) {
        const std::optional<RankStatus>& reply = replies_[static_cast<std::size_t>(rank)];
        if (reply && (rank < rank_ || reply->position.quiet < limit)) {
          return false;
        }
        if (!reply) {
          complete = false;
          channel_->send(rank, {{Kind::query}});
        }
      }
      if (complete || now() >= until) {
        return true;
      }
    }
  }

  void check_for_hang() {
    const bool hangs = confirm_hang(limit_.quiet);
    next_query_ = std::max(next_query_, now() + Seconds(1));
    if (!hangs) {
      return;
    }
    if (final_status_) {
      print_now("warning", fmt::format("the results are not affected, but the shut-down made no "
                                       "progress for {} s {}",
                                       limit_.quiet.count(), explain_shutdown(replies_, hosts_)));
      exit_all(*final_status_);
    }
    const std::string reason = fmt::format("the job made no progress for {} s {}",
                                           limit_.quiet.count(), explain_hang(replies_, hosts_));
    if (monitor_.quiet() >= limit_.quiet * limit_.batches_in_a_launch ||
        !may_be_a_slow_batch(replies_)) {
      report_and_exit({kExitFailed, "timed out: " + reason, find_holdup(replies_, hosts_)});
    }
    print_now("warning", in_case(reason + "; still waiting, since --timeout was not given"));
    next_query_ = now() + limit_.quiet;
  }

  // The ranks cannot reach each other yet, so each one reports its own time-out.
  [[noreturn]] void end_alone() const {
    const std::string reason = fmt::format(
        "timed out: {} made no progress for {} s in {}; suspect a rank that prints no such line, "
        "or the network between the hosts, or raise --timeout",
        who(), limit_.quiet.count(), monitor_.status().phase);
    print_now("error", reason);
    end_job_within(kSavingTime, kExitFailed);
    if (save_) {
      save_({kExitFailed, reason});
    }
    std::this_thread::sleep_for(Seconds(1));
    end_job(kExitFailed);
  }

  // Asks rank 0 to end the job, and does so itself only if rank 0 does not respond.
  [[noreturn]] void end(Ending ending) {
    if (channel_ ? rank_ != 0 : !is_first_task()) {
      for (const Seconds until = now() + kReplyTime + backoff();
           !another_is_saving_ && now() < until;) {
        if (channel_) {
          channel_->send(0, {{Kind::end_request, ending.status}, ending.reason});
        }
        listen_for(ProgressMonitor::kTick / 2);
      }
      listen_for(another_is_saving_ ? 2 * kSavingTime : Seconds(0));
    }
    report_and_exit(ending);
  }

  [[noreturn]] void report_and_exit(const Ending& ending) const {
    end_job_within(kSavingTime, ending.status);
    send_to_all({{Kind::saving}});
    print_now("error", in_case(ending.reason));
    if (save_) {
      save_(ending);
    }
    exit_all(ending.status);
  }

  [[noreturn]] void exit_all(int status) const {
    send_to_all({{Kind::exit, status}});
    end_job(status);
  }

  void send_to_all(const Datagram& datagram) const {
    for (int rank = 0; rank < ranks(); ++rank) {
      if (rank != rank_) {
        channel_->send(rank, datagram);
      }
    }
  }

  std::string in_case(const std::string& text) const {
    return case_.empty() ? text : fmt::format("{}: {}", case_, text);
  }

  Descriptor signals_ = divert_signals();
  Descriptor wake_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::mutex mutex_;
  TimeLimit limit_;
  ProgressMonitor monitor_;
  std::optional<UdpChannel> channel_;
  int rank_ = 0;
  std::vector<std::string> hosts_;
  std::string case_;
  std::function<void(const Ending&)> save_;
  std::optional<Ending> pending_;
  std::optional<int> final_status_;
  Replies replies_;
  Seconds next_query_{0};
  bool another_is_saving_ = false;
  bool is_starting_ = true;
  std::optional<std::uint64_t> noted_checkpoint_;
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

Watchdog::Watchdog(TimeLimit limit) : thread_(std::make_unique<Thread>(limit, progress_)) {}

Watchdog::~Watchdog() = default;

void Watchdog::meet(const Peers& ranks, std::vector<std::string> hosts) {
  UdpChannel channel(ranks);
  const std::lock_guard lock(thread_->mutex_);
  thread_->channel_.emplace(std::move(channel));
  thread_->rank_ = ranks.rank();
  thread_->replies_.resize(hosts.size());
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
  thread_->final_status_ = status;
  thread_->is_starting_ = false;
  thread_->limit_.quiet = std::min(thread_->limit_.quiet, kLongestShutdown);
}

void Watchdog::fail(const std::string& reason) {
  {
    const std::lock_guard lock(thread_->mutex_);
    thread_->pending_ = {
        kExitFailed, fmt::format("{}: {}", thread_->who(), reason), {{thread_->rank_}}};
  }
  thread_->wake();
  while (true) {
    pause();
  }
}

}  // namespace collbench
