#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

constexpr std::size_t kLengthBytes = 8;

std::uint64_t header_length(std::string_view start) {
  std::uint64_t length = 0;
  for (std::size_t byte = kLengthBytes; byte-- > 0;) {
    length = (length << 8U) | static_cast<unsigned char>(start[byte]);
  }
  return length;
}

Shape shape_of_entry(const Json::Member& tensor) {
  const Json& dimensions = member_of(tensor.value, "shape");
  Shape shape = present_in(items_of(dimensions), whole_number);
  if (!dimensions.IsArray() || shape.size() != dimensions.Size() || shape.size() > kMaxDimensions) {
    throw InputError("its header gives {} no shape of up to {} whole numbers; download it again",
                     quote(string_of(tensor.name)), kMaxDimensions);
  }
  return shape;
}

std::string read_header(const std::string& path, std::uint64_t file_bytes) {
  constexpr std::size_t kEnoughToRecognise = 64;
  std::ifstream file(path, std::ios::binary);
  std::string text(std::min<std::uint64_t>(file_bytes, kEnoughToRecognise), '\0');
  if (!file.read(text.data(), std::ssize(text))) {
    throw InputError(std::strerror(errno));
  }
  if (!looks_like_safetensors(text)) {
    require_content(text);
  }
  if (text.size() < kLengthBytes) {
    throw InputError("it is truncated before its header; download it again");
  }
  const std::uint64_t length = header_length(text);
  if (length > kMaxSafetensorsHeaderBytes) {
    throw InputError(
        "its header claims a length of {} bytes, past the limit of {} MB; it is damaged "
        "or is not safetensors, so download it again",
        length, kMaxSafetensorsHeaderBytes / 1'000'000);
  }
  if (length > file_bytes - kLengthBytes) {
    throw InputError(
        "it is truncated: its header claims a length of {} bytes, and {} follow; download it again",
        length, file_bytes - kLengthBytes);
  }
  text.resize(length);
  if (!file.seekg(kLengthBytes).read(text.data(), std::ssize(text))) {
    throw InputError(std::strerror(errno));
  }
  return text;
}

// State that checkpoints hold beside the parameters, and that is neither sharded nor trained.
bool is_buffer(std::string_view name, const Shape& shape) {
  constexpr std::array<std::string_view, 6> kBuffers{
      "running_mean", "running_var", "num_batches_tracked",
      "position_ids", "inv_freq",    "masked_bias"};
  const std::string_view last = name.substr(name.rfind('.') + 1);
  const bool is_causal_mask =
      last == "bias" && shape.size() == 4 && shape[0] == 1 && shape[1] == 1 && shape[2] == shape[3];
  return is_causal_mask || std::ranges::count(kBuffers, last) > 0;
}

// Puts the length of each number before it, so that `layers.2` sorts before `layers.10`.
std::string natural_key(std::string_view name) {
  constexpr std::string_view kNumerals = "0123456789";
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of(kNumerals, at), name.size()) - at;
    key += digits == 0 ? "" : fmt::format("{:04}", digits);
    key += name.substr(at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

}  // namespace

bool looks_like_safetensors(std::string_view start) {
  return start.size() > kLengthBytes && start[kLengthBytes] == '{' &&
         start.substr(4, 4) == std::string_view("\0\0\0\0", 4);
}

void Checkpoint::add_file(const std::string& path) {
  std::error_code error;
  const std::uint64_t file_bytes = std::filesystem::file_size(path, error);
  if (error) {
    throw InputError(error.message());
  }
  const std::string text = read_header(path, file_bytes);
  const std::uint64_t present = file_bytes - kLengthBytes - text.size();
  const JsonDocument header = parse_json(text);
  std::uint64_t data_bytes = 0;
  for (const Json::Member& tensor : members_of(header)) {
    const std::string name(string_of(tensor.name));
    if (name == "__metadata__") {
      continue;
    }
    for (const Json& offset : items_of(member_of(tensor.value, "data_offsets"))) {
      data_bytes = std::max(data_bytes, whole_number(offset).value_or(0));
    }
    if (const Shape shape = shape_of_entry(tensor); is_buffer(name, shape)) {
      buffers_.push_back(name);
    } else {
      stored_.add(name, shape);
      const std::string dtype(string_of(member_of(tensor.value, "dtype")));
      elements_by_type_[dtype] += stored_.tensors.back().elements;
    }
  }
  // A file with no weights at all is accepted, so that users need download only the header.
  if (present > 0 && present < data_bytes) {
    throw InputError(
        "it is truncated: it has {} of its {} bytes of weights; download it again, or keep only "
        "its header, the first {} bytes",
        present, data_bytes, file_bytes - present);
  }
}

Model Checkpoint::model() const {
  std::vector<std::pair<std::string, const ModelTensor*>> order;
  for (const ModelTensor& tensor : stored_.tensors) {
    order.emplace_back(natural_key(tensor.name), &tensor);
  }
  std::ranges::sort(order);
  Model model{.notes = {"safetensors keep no order, so the tensors are sorted by name; gradient "
                        "buckets depend on the order, which a config or a CSV gives"}};
  for (const auto& entry : order) {
    model.add(entry.second->name, entry.second->shape);
  }
  if (!buffers_.empty()) {
    model.notes.push_back(fmt::format("left out {}, such as {}: they are not parameters",
                                      count_of(buffers_.size(), "buffer"),
                                      quote(buffers_.front())));
  }
  const auto commonest =
      std::ranges::max_element(elements_by_type_, {}, [](const auto& type) { return type.second; });
  if (commonest != elements_by_type_.end()) {
    model.dtype = find_dtype(commonest->first);
    if (!model.dtype || !info(*model.dtype).is_float()) {
      model.dtype.reset();
      model.notes.push_back(fmt::format(
          "most weights are stored as {}; if they are quantized, their shapes and scales count as "
          "they are stored",
          quote(commonest->first)));
    }
  }
  return model;
}

}  // namespace collbench
