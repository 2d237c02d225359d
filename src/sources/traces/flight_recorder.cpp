// The JSON of PyTorch's flight recorder.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

struct FlightEntry {
  std::string name;
  std::optional<std::string> dtype;
  std::optional<std::string> group;
  std::optional<std::uint64_t> number;
  ElementTally input;
  ElementTally output;
};

struct FlightCall {
  std::uint64_t number = 0;
  const std::uint64_t* group_ranks = nullptr;  // The groups may come after the entries.
  TorchCall call;
};

class FlightRecorderReader final : public JsonTraceReader {
 public:
  bool has_found_its_list() const override { return has_entries_; }

  void on_open(JsonPath path) override {
    if (path.size() == 1) {
      is_in_entries_ = path[0] == "entries";
      is_in_groups_ = path[0] == "pg_config";
      has_entries_ = has_entries_ || is_in_entries_;
    }
  }

  void on_scalar(JsonPath path, const JsonScalar& value) override {
    if (is_in_entries_ && path.size() > 2) {
      read_field(path[2], value);
    } else if (is_in_groups_ && path.size() > 2 && path[2] == "ranks") {
      // A list, or one that is written as a string.
      const std::string_view list = value.text;
      const bool is_empty = path.size() == 3 && list.find_first_of("0123456789") == list.npos;
      ranks_of(path[1]) +=
          is_empty ? 0 : 1 + static_cast<std::uint64_t>(std::ranges::count(list, ','));
    }
  }

  void on_close(JsonPath path) override {
    if (is_in_entries_ && path.size() == 2) {
      add_entry(std::exchange(entry_, {}));
    } else if (is_in_entries_ && path.size() == 4 && path[2] == "input_sizes") {
      entry_.input.end_tensor(true);
    } else if (is_in_entries_ && path.size() == 4 && path[2] == "output_sizes") {
      entry_.output.end_tensor(true);
    }
  }

  Trace finish() override {
    std::ranges::stable_sort(calls_, {}, &FlightCall::number);
    // gloo lists its one group without a name.
    const std::uint64_t unnamed_ranks = ranks_of("");
    for (FlightCall& each : calls_) {
      each.call.ranks = *each.group_ranks;
      add_call(trace_, each.call, unnamed_ranks);
    }
    if (first_number_.value_or(0) > 0) {
      trace_.notes.push_back(fmt::format(
          "the recorder had dropped its first {} entries, so the trace may start within a step",
          *first_number_));
    }
    if (has_gloo_all_reduce_) {
      trace_.notes.emplace_back(
          "gloo records a reduce-scatter as an all-reduce of the whole tensor; a profiler trace "
          "tells them apart");
    }
    return std::move(trace_);
  }

 private:
  std::uint64_t& ranks_of(const std::string& group) {
    constexpr std::size_t kMostGroups = 100'000;
    constexpr std::size_t kLongestName = 200;
    if (groups_.size() > kMostGroups) {
      throw InputError(
          fmt::format("it is past the limit of {} process groups; it is damaged", kMostGroups));
    }
    return groups_[group.substr(0, kLongestName)];
  }

  void read_field(std::string_view key, const JsonScalar& value) {
    if (key == "profiling_name") {
      entry_.name = value.text;
    } else if (key == "input_sizes") {
      entry_.input.add_dimension(value);
    } else if (key == "output_sizes") {
      entry_.output.add_dimension(value);
    } else if ((key == "input_dtypes" || key == "output_dtypes") && !entry_.dtype) {
      entry_.dtype = value.text;
    } else if (key == "process_group" && !entry_.group) {
      entry_.group = value.text;
    } else if (key == "record_id") {
      entry_.number = value.whole;
    }
  }

  void add_entry(const FlightEntry& entry) {
    if (entry.number) {
      first_number_ = std::min(first_number_.value_or(UINT64_MAX), *entry.number);
    }
    if (const auto collective = collective_called(entry.name, trace_.left_out)) {
      require_room_for_one_more(calls_.size());
      has_gloo_all_reduce_ = has_gloo_all_reduce_ || entry.name == "gloo:all_reduce";
      calls_.push_back({entry.number.value_or(0),
                        &ranks_of(entry.group.value_or("")),
                        {.input = entry.input.total(),
                         .output = entry.output.total(),
                         .collective = *collective,
                         .dtype = torch_dtype(entry.dtype.value_or(""))}});
    }
  }

  Trace trace_{.kind = "a flight recorder's dump"};
  FlightEntry entry_;
  std::deque<FlightCall> calls_;
  std::map<std::string, std::uint64_t> groups_;
  std::optional<std::uint64_t> first_number_;
  bool has_entries_ = false;
  bool is_in_entries_ = false;
  bool is_in_groups_ = false;
  bool has_gloo_all_reduce_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_flight_recorder_reader() {
  return std::make_unique<FlightRecorderReader>();
}

}  // namespace collbench
