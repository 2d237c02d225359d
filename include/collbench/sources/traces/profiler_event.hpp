#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "collbench/sources/files/json_scan.hpp"
#include "collbench/sources/traces/calls.hpp"

namespace collbench {

// What is kept of one event of a PyTorch profiler trace. Its fields may come in any order.
class ProfilerEvent {
 public:
  enum class Kind : std::uint8_t {
    other,
    comms,    // record_param_comms.
    kernel,   // A GPU's, which repeats the arguments of that.
    c10d,     // The call of the process group, which is all that gloo has.
    backend,  // Such as `gloo:all_reduce`, which has the type that c10d's lists of tensors lack.
    step,
  };

  // The paths start within the event.
  void on_open(JsonPath path);
  void on_scalar(JsonPath path, const JsonScalar& value);
  void on_close(JsonPath path);

  Kind kind() const;
  std::size_t process() const { return process_; }
  double start_us() const { return start_us_; }
  double duration_us() const { return duration_us_; }

  const std::string& call_name() const { return kind() == Kind::c10d ? name_ : collective_; }
  TorchCall call(CollectiveId collective) const;

  // Of its first argument that is a tensor.
  std::uint64_t first_elements() const;
  std::optional<DType> first_dtype() const { return torch_dtype(first_type_); }

 private:
  void read_field(std::string_view key, const JsonScalar& value);
  void read_argument(std::string_view key, const JsonScalar& value);

  Kind named_kind_ = Kind::other;
  bool is_kernel_ = false;
  bool is_gpu_annotation_ = false;
  std::size_t process_ = 0;  // A hash, since it may be a name.
  double start_us_ = 0;
  double duration_us_ = 0;
  std::string name_;
  std::string collective_;
  std::string dtype_;
  std::string first_type_;
  TorchCall call_;
  std::array<ElementTally, 2> inputs_;  // The first two of `Input Dims`.
  std::size_t input_ = 0;
  bool input_is_list_ = false;
};

}  // namespace collbench
