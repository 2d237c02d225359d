#include "collbench/sources/traces/profiler_event.hpp"

#include <charconv>
#include <cmath>

namespace collbench {
namespace {

// Older traces write it as a string.
double time_in(const JsonScalar& value) {
  double time = value.number;
  std::from_chars(value.text.data(), value.text.data() + value.text.size(), time);
  return std::isfinite(time) ? time : 0;
}

bool is_within_dimensions(JsonPath path) {
  return path.size() > 2 && std::string_view(path[1]) == "Input Dims";
}

ProfilerEvent::Kind kind_named(std::string_view name) {
  using Kind = ProfilerEvent::Kind;
  if (name == "record_param_comms") {
    return Kind::comms;
  }
  if (name.starts_with("c10d::")) {
    return Kind::c10d;
  }
  if (name.starts_with("gloo:") || name.starts_with("nccl:")) {
    return Kind::backend;
  }
  return name.starts_with("ProfilerStep#") ? Kind::step : Kind::other;
}

}  // namespace

// An input is one tensor's dimensions, or a list of such lists.
void ProfilerEvent::on_open(JsonPath path) {
  input_is_list_ = input_is_list_ || (path.size() == 4 && is_within_dimensions(path));
}

void ProfilerEvent::on_close(JsonPath path) {
  if (!is_within_dimensions(path)) {
    return;
  }
  const bool ends_input = path.size() == 3;
  if (input_ < inputs_.size() && !(ends_input && input_is_list_)) {
    inputs_.at(input_).end_tensor(input_is_list_);
  }
  if (ends_input) {
    ++input_;
    input_is_list_ = false;
  }
}

void ProfilerEvent::on_scalar(JsonPath path, const JsonScalar& value) {
  if (path.size() == 1) {
    read_field(path[0], value);
  } else if (path.size() > 1 && std::string_view(path[0]) == "args") {
    read_argument(path[1], value);
  }
}

void ProfilerEvent::read_field(std::string_view key, const JsonScalar& value) {
  if (key == "ts") {
    start_us_ = time_in(value);
  } else if (key == "dur") {
    duration_us_ = time_in(value);
  } else if (key == "pid") {
    process_ = value.whole ? *value.whole : std::hash<std::string_view>()(value.text);
  } else if (key == "cat") {
    is_kernel_ = value.text == "kernel" || value.text == "Kernel";
    is_gpu_annotation_ = value.text.starts_with("gpu_");
  } else if (key == "name") {
    named_kind_ = kind_named(value.text);
    name_ = named_kind_ == Kind::c10d ? value.text : "";
  }
}

void ProfilerEvent::read_argument(std::string_view key, const JsonScalar& value) {
  if (key == "Input Dims" && input_ < inputs_.size()) {
    inputs_.at(input_).add_dimension(value);
  } else if (key == "Input type" && first_type_.empty()) {
    first_type_ = value.text;
  } else if (key == "Collective name") {
    collective_ = value.text;
  } else if (key == "dtype") {
    dtype_ = value.text;
  } else if (key == "In msg nelems") {
    call_.input = count_in(value);
  } else if (key == "Out msg nelems") {
    call_.output = count_in(value);
  } else if (key == "Group size") {
    call_.ranks = count_in(value).value_or(0);
  } else if (value.text.starts_with('[') &&
             (key.ends_with("split size") || key == "Concrete Inputs")) {
    call_.has_uneven_splits = call_.has_uneven_splits || has_uneven_splits(value.text);
  }
}

ProfilerEvent::Kind ProfilerEvent::kind() const {
  if (is_kernel_) {
    return collective_.empty() ? Kind::other : Kind::kernel;
  }
  const bool is_blank = named_kind_ == Kind::comms && collective_.empty();
  return is_gpu_annotation_ || is_blank ? Kind::other : named_kind_;
}

// c10d's calls take their output first, unless it is also their input.
TorchCall ProfilerEvent::call(CollectiveId collective) const {
  TorchCall call = call_;
  call.collective = collective;
  if (kind() != Kind::c10d) {
    call.dtype = torch_dtype(dtype_);
    return call;
  }
  call.dtype = first_dtype();
  // Only a lone tensor has a type here, so without dimensions it is a scalar.
  const auto elements_of = [&](const ElementTally& input) {
    return call.dtype ? std::optional(input.total().value_or(1)) : input.total();
  };
  call.output = elements_of(inputs_[0]);
  call.input = elements_of(inputs_[describe(collective).sharded ? 1 : 0]);
  return call;
}

std::uint64_t ProfilerEvent::first_elements() const {
  return inputs_[inputs_[0].total() ? 0 : 1].first();
}

}  // namespace collbench
