// The JSON of PyTorch's flight recorder.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"
#include "collbench/sources/traces/groups.hpp"

namespace collbench {
namespace {

struct FlightCall {
  std::uint64_t number = 0;
  std::uint64_t launch = 0;  // Equal for calls that were coalesced, and 0 if it is not known.
  TracedCall call;
  TorchTensors tensors;
};

class FlightRecorderReader final : public JsonTraceReader {
 public:
  JsonItemReader reader_for(std::string_view key) override {
    if (key == "entries") {
      has_entries_ = true;
      return [this](std::string_view /*key*/, const Json& entry) { add_entry(entry); };
    }
    if (key == "pg_config") {
      return [this](auto name, const Json& group) { add_group(name, member_of(group, "ranks")); };
    }
    return {};
  }

  std::optional<Trace> finish() override {
    if (!has_entries_) {
      return std::nullopt;
    }
    // gloo lists only its latest group, and without a name.
    if (trace_.groups.size() == 2) {
      groups_.find(trace_.groups.back().name, unnamed_ranks_);
    }
    trace_.job_ranks = default_group_ ? trace_.groups[*default_group_].size : 0;
    add_calls();
    trace_.lacks_its_start = first_number_.value_or(0) > 0;
    if (trace_.lacks_its_start) {
      trace_.notes.push_back(fmt::format(
          "the recorder had dropped its first {} entries, so the trace may start within a step",
          first_number_.value_or(0)));
    }
    if (has_gloo_all_reduce_) {
      trace_.notes.emplace_back(
          "gloo records a reduce-scatter as an all-reduce of the whole tensor; a profiler trace "
          "tells them apart");
    }
    return std::move(trace_);
  }

 private:
  void add_group(std::string_view name, const Json& ranks) {
    if (name.empty()) {
      unnamed_ranks_ = rank_in(Json(numbers_in(ranks).size())).value_or(0);
    } else {
      groups_.set_ranks(groups_.find(name, 0), ranks);
    }
  }

  // The recorder has a kernel's duration, but its start only as a watchdog polled it. A kernel can
  // start once it is issued and the group's previous one has ended, which stands for that.
  void add_calls() {
    std::ranges::stable_sort(calls_, {}, &FlightCall::number);
    std::map<std::uint32_t, Span> previous;
    std::pair<std::uint32_t, std::uint64_t> last_launch;
    for (; !calls_.empty(); calls_.pop_front()) {
      TracedCall& call = calls_.front().call;
      const std::pair launch(call.group, calls_.front().launch);
      call.with_previous = std::exchange(last_launch, launch) == launch && launch.second != 0;
      if (const auto shared = coalesced_.find(launch); shared != coalesced_.end()) {
        call.duration_us = shared->second;
        call.is_timed = true;
      }
      if (call.is_timed) {
        Span& before = previous[call.group];
        call.start_us =
            std::max(call.start_us, call.with_previous ? before.start_us : before.end_us);
        before = call.span();
      }
      add_call(trace_, call, calls_.front().tensors);
    }
  }

  std::uint32_t group_of(const Json& entry, int size) {
    const Json& group = member_of(entry, "process_group");  // Its name, then its description.
    const auto words = items_of(group);
    const std::uint32_t place = groups_.find(string_of(words.empty() ? group : words[0]), size);
    if (words.size() > 1 && string_of(words[1]) == "default_pg") {
      default_group_ = place;
    }
    return place;
  }

  void add_entry(const Json& entry) {
    constexpr double kLongestMilliseconds = 1e12;
    const auto number_at = [&](std::string_view key) {
      return whole_number(member_of(entry, key));
    };
    const auto number = number_at("record_id");
    if (number) {
      first_number_ = std::min(first_number_.value_or(UINT64_MAX), *number);
    }
    const auto sequence = static_cast<std::uint32_t>(number_at("collective_seq_id").value_or(0));
    const std::uint64_t launch = (number_at("p2p_seq_id").value_or(0) << 32U) | sequence;
    const Json& duration = member_of(entry, "duration_ms");
    const double milliseconds = duration.IsNumber() ? duration.GetDouble() : -1;
    const bool is_timed = milliseconds >= 0 && milliseconds < kLongestMilliseconds;
    const auto duration_us = static_cast<float>(is_timed ? 1e3 * milliseconds : 0);
    const std::string_view name = string_of(member_of(entry, "profiling_name"));
    std::optional<TracedCall> call = call_named(name, trace_.left_out);
    if (!call) {
      if (name.ends_with("coalesced") && is_timed) {
        coalesced_[{group_of(entry, 0), launch}] = duration_us;
      }
      return;
    }
    require_room_for_one_more(calls_.size());
    has_gloo_all_reduce_ = has_gloo_all_reduce_ || name == "gloo:all_reduce";
    trace_.uses_gloo = name.starts_with("gloo:");
    const auto type = torch_type(first_string_in(member_of(entry, "input_dtypes")));
    const TorchTensors tensors{
        elements_in_shapes(items_of(member_of(entry, "input_sizes"))),
        elements_in_shapes(items_of(member_of(entry, "output_sizes"))),
        type ? type : torch_type(first_string_in(member_of(entry, "output_dtypes")))};
    call->group = group_of(entry, tensors.ranks(call->collective));
    call->sequence = sequence;
    call->start_us = static_cast<double>(number_at("time_created_ns").value_or(0)) / 1e3;
    call->duration_us = duration_us;
    call->is_timed = is_timed;
    calls_.push_back({number.value_or(0), launch, *call, tensors});
  }

  Trace trace_{.format = TraceFormat::flight_recorder};
  GroupTable groups_{trace_};
  std::deque<FlightCall> calls_;
  // Calls that are coalesced have no duration, and an entry after them has that of all.
  std::map<std::pair<std::uint32_t, std::uint64_t>, float> coalesced_;
  std::optional<std::uint32_t> default_group_;
  std::optional<std::uint64_t> first_number_;
  int unnamed_ranks_ = 0;
  bool has_entries_ = false;
  bool has_gloo_all_reduce_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_flight_recorder_reader() {
  return std::make_unique<FlightRecorderReader>();
}

}  // namespace collbench
