// PyTorch's execution traces, which Chakra takes as its input. They have each operator's arguments
// and its parent, and no times. An operator is numbered as it starts, so numbers stand for times.
#include <unordered_map>

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/call_events.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

// Before version 1.0.2 of the schema, attributes were members of the node.
const Json& attribute_of(const Json& node, std::string_view name) {
  for (const Json& attribute : items_of(member_of(node, "attrs"))) {
    if (string_of(member_of(attribute, "name")) == name) {
      return member_of(attribute, "value");
    }
  }
  return member_of(node, name);
}

TorchArguments arguments_of(const Json& node) {
  const Json& inputs = member_of(node, "inputs");
  if (inputs.IsArray()) {
    return {items_of(member_of(node, "input_shapes")), items_of(member_of(node, "input_types")),
            items_of(inputs)};
  }
  return {items_of(member_of(inputs, "shapes")), items_of(member_of(inputs, "types")),
          items_of(member_of(inputs, "values"))};
}

// "In split size" is in_split_size here. The root or peer is the argument before the call's name.
const Json& recorded_argument(const Json& node, std::string_view profilers_name) {
  const std::span<const Json> values = arguments_of(node).values;
  const auto name =
      std::ranges::find(values, string_of(attribute_of(node, "collective_name")), string_of);
  if (profilers_name == "Rank" && name != values.begin() && name != values.end()) {
    return *std::prev(name);
  }
  std::string key = lower_case(profilers_name);
  replace_all(key, " ", "_");
  return attribute_of(node, key);
}

class ExecutionTraceReader final : public JsonTraceReader {
 public:
  JsonItemReader reader_for(std::string_view key) override {
    if (key != "nodes") {
      return {};
    }
    has_nodes_ = true;
    return [this](std::string_view /*key*/, const Json& node) { add_node(node); };
  }

  std::optional<Trace> finish() override {
    if (!has_nodes_) {
      return std::nullopt;
    }
    // An event is made to last until its last child has ended.
    std::unordered_map<std::uint32_t, std::uint32_t> last_within;
    for (const auto& [id, parent] : parents_) {
      const std::uint32_t last = std::max(id, last_within[id]);
      last_within[parent] = std::max(last_within[parent], last);
    }
    for (CallEvent& event : events_) {
      event.span.end_us = std::max(event.id, last_within[event.id]) + 0.5;
    }
    join_events(std::move(events_), trace_, groups_);
    return std::move(trace_);
  }

 private:
  std::optional<CallEvent> event_in(const Json& node, std::string_view name) {
    if (kind_of_event(name) != EventKind::record) {
      return operator_event(name, arguments_of(node), trace_, groups_);
    }
    const auto at = [&](std::string_view key) -> const Json& { return attribute_of(node, key); };
    return recorded_event(
        {at("collective_name"), at("dtype"), at("in_msg_nelems"), at("out_msg_nelems"),
         at("pg_name"), at("pg_size"),
         [&](std::string_view key) -> const Json& { return recorded_argument(node, key); }},
        trace_, groups_);
  }

  void add_node(const Json& node) {
    const auto number_in = [](const Json& value) {
      return static_cast<std::uint32_t>(count_in(value).value_or(0));
    };
    const std::string_view name = string_of(member_of(node, "name"));
    const std::uint32_t id = number_in(member_of(node, "id"));
    const auto start = static_cast<double>(id);
    if (const auto step = profiler_step_in(name)) {
      trace_.steps[*step] = {start, UINT32_MAX};
    } else if (name == "## process_group:init ##" && !arguments_of(node).values.empty()) {
      groups_.list_groups(parse_json(string_of(arguments_of(node).values.front())));
    } else if (kind_of_event(name)) {
      const Json* const parent = find_member(node, "ctrl_deps");
      parents_[id] = number_in(parent != nullptr ? *parent : member_of(node, "parent"));
      if (std::optional<CallEvent> event = event_in(node, name)) {
        event->span = {start};
        event->thread = number_in(attribute_of(node, "tid"));
        event->id = id;
        events_.push_back(*event);
      }
    }
  }

  Trace trace_{.format = TraceFormat::execution};
  GroupTable groups_{trace_};
  std::deque<CallEvent> events_;
  std::map<std::uint32_t, std::uint32_t, std::greater<>> parents_;  // Children come first.
  bool has_nodes_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_execution_trace_reader() {
  return std::make_unique<ExecutionTraceReader>();
}

}  // namespace collbench
