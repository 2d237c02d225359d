#include "collbench/sources/traces/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// `allgather` for `nccl:_all_gather_base` and `c10d::allgather_into_tensor_coalesced_`.
std::string bare_call_name(std::string_view name) {
  name = name.substr(0, name.find(' '));
  // `nccl:ALLGATHER_coalesced` only ends the calls that were coalesced before it.
  if (name.ends_with("R_coalesced") || name.ends_with("E_coalesced")) {
    return "coalesced";
  }
  std::string bare = lower_case(name.substr(name.rfind(':') + 1));
  std::erase(bare, '_');
  for (const std::string_view ending :
       {"coalesced", "intotensor", "tensor", "base", "single", "oop"}) {
    if (bare.size() > ending.size() && bare.ends_with(ending)) {
      bare.erase(bare.size() - ending.size());
    }
  }
  return bare == "alltoall" ? "alltoallv" : bare;
}

// The peer in `nccl:send 0->1` and `nccl:recv 1<-0`.
int peer_in_name(std::string_view name) {
  const auto arrow = name.find_last_of(">-");
  const auto peer = arrow == name.npos ? std::nullopt : parse_digits(name.substr(arrow + 1));
  return peer && *peer < kMaxRanks ? static_cast<int>(*peer) : kUnknownPeer;
}

bool splits_its_input(CollectiveId id) {
  return id == CollectiveId::reducescatter || id == CollectiveId::scatter;
}

// Turns the split sizes into elements. Returns false if they do not fit the tensor.
bool scale_to(std::vector<std::uint64_t>& splits, std::uint64_t elements) {
  const double rows = sum_of(splits, [](std::uint64_t each) { return static_cast<double>(each); });
  if (rows == 0 || rows > static_cast<double>(elements) ||
      elements % static_cast<std::uint64_t>(rows) != 0) {
    return false;
  }
  for (std::uint64_t& each : splits) {
    each *= elements / static_cast<std::uint64_t>(rows);
  }
  return true;
}

}  // namespace

std::optional<TracedCall> call_named(std::string_view name, LeftOut& left_out) {
  constexpr std::size_t kLongestShown = 40;
  const std::string bare = bare_call_name(name);
  for (const Collective& collective : calls_of_a_step()) {
    if (bare == collective.name || (bare == "recvanysource" && collective.name == "recv")) {
      return TracedCall{.root = collective.has_peer ? peer_in_name(name) : 0,
                        .collective = collective.id};
    }
  }
  if (bare.ends_with("barrier")) {
    return TracedCall{.is_barrier = true};
  }
  if (bare == "wait" || bare == "init" || bare == "coalesced") {
    left_out.add(fmt::format("`{}` entries, which move no data", bare), 0);
  } else {
    left_out.add(fmt::format("calls of {}, which is no known collective",
                             quote(name.substr(0, kLongestShown))),
                 std::nullopt);
  }
  return std::nullopt;
}

std::optional<TorchType> torch_type(std::string_view name) {
  constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, TorchType>>(
      {{"bool", {DType::uint8}},
       {"unsigned char", {DType::uint8}},
       {"signed char", {DType::int8}},
       {"long int", {DType::int64}},
       {"long long", {DType::int64}},
       {"short", {DType::uint8, 2}},
       {"short int", {DType::uint8, 2}},
       {"uint16", {DType::uint8, 2}},
       {"complexhalf", {DType::float16, 2}},
       {"complexfloat", {DType::float32, 2}},
       {"complex<float>", {DType::float32, 2}},
       {"complexdouble", {DType::float64, 2}},
       {"complex<double>", {DType::float64, 2}}});
  name = name.substr(0, name.find(')'));
  const std::string bare = lower_case(name.substr(name.find_last_of(":.(") + 1));
  const auto* const other =
      std::ranges::find(kOtherNames, bare, [](const auto& each) { return each.first; });
  if (other != kOtherNames.end()) {
    return other->second;
  }
  if (const auto dtype = find_dtype(bare)) {
    return TorchType{*dtype};
  }
  // PyTorch has more floats of a byte than NCCL, and packs two float4 into one.
  const bool is_one_byte = bare.starts_with("float8") || bare.starts_with("float4");
  return is_one_byte ? std::optional(TorchType{DType::uint8}) : std::nullopt;
}

std::optional<std::uint64_t> count_in(const Json& value) {
  return value.IsString() ? parse_digits(trim(string_of(value))) : whole_number(value);
}

std::optional<int> rank_in(const Json& value) {
  const auto count = count_in(value);
  if (count > kMaxRanks) {
    throw InputError("it is past the limit of {} ranks; the file is damaged", kMaxRanks);
  }
  return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

std::vector<std::uint64_t> numbers_in(const Json& value) {
  const std::string_view list = trim(string_of(value));
  const auto numbers = list.size() > 2 && list.starts_with('[')
                           ? mapped(split(list.substr(1, list.size() - 2), ','),
                                    [](std::string_view each) { return parse_digits(trim(each)); })
                           : mapped(items_of(value), count_in);
  return std::ranges::count(numbers, std::optional<std::uint64_t>()) == 0
             ? present_in(numbers)
             : std::vector<std::uint64_t>();
}

std::string_view first_string_in(const Json& value) {
  const auto items = items_of(value);
  const auto found = std::ranges::find_if(items, [](auto& item) { return string_of(item) != ""; });
  return string_of(found == items.end() ? value : *found);
}

std::optional<std::uint64_t> elements_in_shapes(std::span<const Json> shapes) {
  // A double is exact up to the limit on elements, and cannot wrap around beyond it.
  double total = 0;
  for (const Json& shape : shapes) {
    double product = 1;
    for (const Json& dimension : items_of(shape)) {
      const auto count = count_in(dimension);
      if (!count) {
        return std::nullopt;
      }
      product = std::min(product * static_cast<double>(*count), 2.0 * kMaxLayoutBytes);
    }
    total = std::min(total + product, 2.0 * kMaxLayoutBytes);
  }
  const bool are_lists = !shapes.empty() && std::ranges::all_of(shapes, &Json::IsArray);
  return are_lists ? std::optional(static_cast<std::uint64_t>(total)) : std::nullopt;
}

int TorchTensors::ranks(CollectiveId collective) const {
  const bool scatters = splits_its_input(collective);
  const std::uint64_t part = (scatters ? output : input).value_or(0);
  const std::uint64_t whole = (scatters ? input : output).value_or(0);
  const bool tells = describe(collective).sharded && !describe(collective).exchanges && part > 0 &&
                     whole > part && whole % part == 0 && whole / part <= kMaxRanks;
  return tells ? static_cast<int>(whole / part) : 0;
}

void set_splits(Trace& trace, TracedCall& call, std::vector<std::uint64_t> sent,
                const std::vector<std::uint64_t>& received) {
  const auto differ = [](const std::vector<std::uint64_t>& splits) {
    return std::ranges::adjacent_find(splits, std::not_equal_to()) != splits.end();
  };
  call.is_uneven = differ(sent) || differ(received);
  if (differ(sent)) {
    call.parts = static_cast<std::uint32_t>(trace.parts.size());
    trace.parts.push_back(std::move(sent));
  }
}

void add_call(Trace& trace, TracedCall call, const TorchTensors& tensors) {
  std::optional<std::uint64_t> count =
      splits_its_input(call.collective) ? tensors.output : tensors.input;
  // NCCL's process group has recorded a scatter's input and output both ways round.
  if (call.collective == CollectiveId::scatter && tensors.input > 0U &&
      (count == 0U || tensors.input < count)) {
    count = tensors.input;
  }
  const int size = trace.group_of(call).size;
  if (const auto ranks = static_cast<std::uint64_t>(size > 0 ? size : trace.job_ranks);
      !count && call.collective == CollectiveId::reducescatter && tensors.input && ranks > 0) {
    count = *tensors.input / ranks;
  }
  call.has_count = count.has_value();
  call.count = std::min(count.value_or(0), kMaxLayoutBytes + 1);
  if (tensors.type) {
    call.dtype = tensors.type->dtype;
    call.count *= tensors.type->elements;
  }
  if (call.collective == CollectiveId::alltoallv) {
    call.is_uneven = call.is_uneven || (tensors.output && tensors.output != tensors.input);
    call.parts = scale_to(trace.parts[call.parts], call.count) ? call.parts : 0;
  }
  add_call(trace, call);
}

void add_call(Trace& trace, const TracedCall& call) {
  require_room_for_one_more(trace.calls.size());
  if (call.count > kMaxLayoutBytes) {
    throw InputError("collective {} is past the limit of 2^53 elements; the file is damaged",
                     trace.calls.size() + 1);
  }
  trace.calls.push_back(call);
}

void require_room_for_one_more(std::size_t calls) {
  if (calls >= kMaxTensors) {
    throw InputError("it is past the limit of {} operations; trace fewer steps", kMaxTensors);
  }
}

void guess_launches(Trace& trace) {
  std::set<std::pair<CollectiveId, int>> launch;
  std::uint32_t group = 0;
  for (TracedCall& call : trace.calls) {
    const std::pair message(call.collective, call.root);
    if (std::exchange(group, call.group) != call.group || !call.has_peer() ||
        launch.contains(message)) {
      launch.clear();
    }
    call.with_previous = !launch.empty();
    if (call.has_peer()) {
      launch.insert(message);
    }
  }
}

}  // namespace collbench
