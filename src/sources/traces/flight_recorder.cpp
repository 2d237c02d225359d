// The JSON of PyTorch's flight recorder.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

struct FlightCall {
  std::uint64_t number = 0;
  // This points into the reader's map, since the file may list the groups after the entries.
  const std::uint64_t* group_ranks = nullptr;
  TorchCall call;
};

// The ranks are a list, or a list that is written as a string.
std::uint64_t ranks_in_group(const Json& group) {
  const Json& ranks = member_of(group, "ranks");
  const bool is_written = string_of(ranks).find_first_of("0123456789") != std::string_view::npos;
  return is_written ? split(string_of(ranks), ',').size() : items_of(ranks).size();
}

class FlightRecorderReader final : public JsonTraceReader {
 public:
  JsonItemReader reader_for(std::string_view key) override {
    if (key == "entries") {
      has_entries_ = true;
      return [this](std::string_view /*key*/, const Json& entry) { add_entry(entry); };
    }
    if (key == "pg_config") {
      return [this](auto name, const Json& group) { ranks_of(name) = ranks_in_group(group); };
    }
    return {};
  }

  std::optional<Trace> finish() override {
    if (!has_entries_) {
      return std::nullopt;
    }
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
  std::uint64_t& ranks_of(std::string_view group) {
    constexpr std::size_t kMostGroups = 100'000;
    constexpr std::size_t kLongestName = 200;
    if (groups_.size() > kMostGroups) {
      throw InputError("it is past the limit of {} process groups; it is damaged", kMostGroups);
    }
    return groups_[std::string(group.substr(0, kLongestName))];
  }

  void add_entry(const Json& entry) {
    const auto number = whole_number(member_of(entry, "record_id"));
    if (number) {
      first_number_ = std::min(first_number_.value_or(UINT64_MAX), *number);
    }
    const std::string_view name = string_of(member_of(entry, "profiling_name"));
    if (const auto collective = collective_called(name, trace_.left_out)) {
      require_room_for_one_more(calls_.size());
      has_gloo_all_reduce_ = has_gloo_all_reduce_ || name == "gloo:all_reduce";
      const Json& group = member_of(entry, "process_group");  // Its name, then its description.
      const auto dtype = torch_dtype(first_string_in(member_of(entry, "input_dtypes")));
      calls_.push_back(
          {number.value_or(0),
           &ranks_of(string_of(items_of(group).empty() ? group : items_of(group).front())),
           {.input = elements_in_shapes(items_of(member_of(entry, "input_sizes"))),
            .output = elements_in_shapes(items_of(member_of(entry, "output_sizes"))),
            .collective = *collective,
            .dtype =
                dtype ? dtype : torch_dtype(first_string_in(member_of(entry, "output_dtypes")))}});
    }
  }

  Trace trace_{.kind = "a flight recorder's dump"};
  std::deque<FlightCall> calls_;
  std::map<std::string, std::uint64_t> groups_;
  std::optional<std::uint64_t> first_number_;
  bool has_entries_ = false;
  bool has_gloo_all_reduce_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_flight_recorder_reader() {
  return std::make_unique<FlightRecorderReader>();
}

}  // namespace collbench
