// What one event says of a call.
#include "collbench/sources/traces/call_events.hpp"

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

const Json& item_at(std::span<const Json> items, std::size_t position) {
  static const Json missing;
  return position < items.size() ? items[position] : missing;
}

// The shapes of an argument, which is one tensor, a list of them, or a list of one such list.
std::span<const Json> shapes_at(const TorchArguments& arguments, std::size_t position) {
  if (items_of(item_at(arguments.shapes, position)).empty()) {
    return {};
  }
  std::span<const Json> shapes = arguments.shapes.subspan(position, 1);
  while (item_at(items_of(shapes.front()), 0).IsArray()) {
    shapes = items_of(shapes.front());
  }
  return shapes;
}

// The profiler gives a list of tensors no type.
std::optional<TorchType> type_at(const TorchArguments& arguments, std::size_t position) {
  return torch_type(string_of(item_at(arguments.types, position)));
}

// A tensor of no dimensions has no shape, but unlike one that was not recorded it has a type.
std::optional<std::uint64_t> elements_at(const TorchArguments& arguments, std::size_t position) {
  const std::span<const Json> shapes = shapes_at(arguments, position);
  return shapes.empty() && type_at(arguments, position) ? 1 : elements_in_shapes(shapes);
}

// all_to_all_single has its split sizes as values, and all_to_all has a list of tensors.
std::vector<std::uint64_t> splits_at(const TorchArguments& arguments, std::size_t position) {
  constexpr std::size_t kFirstSplits = 3;
  const std::span<const Json> shapes = shapes_at(arguments, position);
  if (shapes.size() < 2) {
    return numbers_in(item_at(arguments.values, kFirstSplits + position));
  }
  return mapped(shapes, [](const Json& each) {
    return elements_in_shapes({&each, 1}).value_or(0);
  });
}

// c10d's calls take their output first and then their input, unless one tensor is both. The root
// or the peer follows the group, and in a reduce the reduction.
void read_c10d_arguments(CallEvent& event, const TorchArguments& arguments, Trace& trace,
                         GroupTable& groups) {
  TracedCall& call = event.call;
  const Collective& collective = describe(call.collective);
  const std::size_t input = collective.sharded ? 1 : 0;
  const auto type = type_at(arguments, 0);
  event.tensors = {elements_at(arguments, input), elements_at(arguments, 0),
                   type ? type : type_at(arguments, input)};
  int ranks = event.tensors.ranks(call.collective);
  if (collective.takes_matrix) {
    std::vector<std::uint64_t> sent = splits_at(arguments, 1);
    ranks = rank_in(Json(sent.size())).value_or(0);
    set_splits(trace, call, std::move(sent), splits_at(arguments, 0));
  }
  call.group = groups.find("", ranks);
  if (collective.rooted || collective.has_peer) {
    const std::size_t position = collective.sharded || collective.reduces ? 3 : 2;
    call.root = rank_in(item_at(arguments.values, position)).value_or(kUnknownPeer);
  }
}

// A send or a receive has its peer within the group as its "Rank", and within the job beside it.
int recorded_root(const RecordedArguments& arguments, const TracedCall& call, const Trace& trace) {
  const auto peer =
      rank_in(arguments.other(call.collective == CollectiveId::send ? "Dst Rank" : "Src Rank"));
  const std::vector<int>& ranks = trace.group_of(call).ranks;
  if (const auto found = std::ranges::find(ranks, peer.value_or(kUnknownPeer));
      found != ranks.end()) {
    return static_cast<int>(found - ranks.begin());
  }
  return rank_in(arguments.other("Rank")).value_or(peer.value_or(kUnknownPeer));
}

}  // namespace

std::optional<EventKind> kind_of_event(std::string_view name) {
  return name == "record_param_comms" ? EventKind::record
         : name.starts_with("c10d::") ? EventKind::c10d
         : name.starts_with("nccl:")  ? EventKind::nccl
         : name.starts_with("gloo:")  ? std::optional(EventKind::gloo)
                                      : std::nullopt;
}

std::optional<CallEvent> operator_event(std::string_view name, const TorchArguments& arguments,
                                        Trace& trace, GroupTable& groups) {
  const std::optional<TracedCall> call = call_named(name, trace.left_out);
  if (!call) {
    return std::nullopt;
  }
  CallEvent event{.call = *call, .kind = kind_of_event(name).value_or(EventKind::c10d)};
  if (event.kind == EventKind::c10d) {
    read_c10d_arguments(event, arguments, trace, groups);
    // Where a receive has its peer, this one has its tag.
    event.call.root = name.starts_with("c10d::recv_any") ? kUnknownPeer : event.call.root;
  } else {
    event.tensors = {.input = elements_at(arguments, 0), .type = type_at(arguments, 0)};
    event.call.root = call->has_peer() ? call->root : kUnknownPeer;
  }
  return event;
}

std::optional<CallEvent> recorded_event(const RecordedArguments& arguments, Trace& trace,
                                        GroupTable& groups) {
  const std::string_view name = string_of(arguments.collective);
  std::optional<TracedCall> call = name.empty() ? std::nullopt : call_named(name, trace.left_out);
  if (!call) {
    return std::nullopt;
  }
  const TorchTensors tensors{count_in(arguments.input), count_in(arguments.output),
                             torch_type(string_of(arguments.dtype))};
  const Collective& collective = describe(call->collective);
  // Before groups had names, only their ranks told two of one size apart.
  const Json& group =
      arguments.group_name.IsNull() ? arguments.other("Process Group Ranks") : arguments.group_name;
  call->group = groups.find(string_of(group) == "[]" ? "" : string_of(group),
                            rank_in(arguments.group_size).value_or(tensors.ranks(collective.id)));
  if (trace.group_of(*call).ranks.empty()) {
    groups.set_ranks(call->group, arguments.other("Process Group Ranks"));
    groups.set_stride(call->group, arguments.other("Global rank start"),
                      arguments.other("Global rank stride"));
  }
  if (collective.takes_matrix) {
    set_splits(trace, *call, numbers_in(arguments.other("In split size")),
               numbers_in(arguments.other("Out split size")));
  }
  if (collective.rooted || collective.has_peer) {
    call->root = recorded_root(arguments, *call, trace);
  }
  return CallEvent{.call = *call, .tensors = tensors, .kind = EventKind::record};
}

std::optional<int> profiler_step_in(std::string_view name) {
  constexpr std::string_view kPrefix = "ProfilerStep#";
  const auto number =
      name.starts_with(kPrefix) ? parse_digits(name.substr(kPrefix.size())) : std::nullopt;
  return number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace collbench
