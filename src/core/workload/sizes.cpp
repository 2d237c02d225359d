#include "collbench/core/workload/sizes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr std::string_view kForms =
    "write whole elements (4096, 4K), bytes (8MiB), a shape (2560x7680) or a run of tensors "
    "(256@320), with commas between sizes";

[[noreturn]] void refuse(std::string_view item, std::string_view why) {
  throw InputError("bad size {}: {}", quote(item), why);
}

[[noreturn]] void refuse_too_large(std::string_view item) {
  refuse(item, "it is past the limit of 2^53 bytes in a layout");
}

std::uint64_t multiply(std::uint64_t left, std::uint64_t right, std::string_view item) {
  if (right != 0 && left > kMaxLayoutBytes / right) {
    refuse_too_large(item);
  }
  return left * right;
}

// Digits and an optional k, m or g, already in lower case.
std::uint64_t parse_scaled(std::string_view text, std::string_view item) {
  const auto [digits, unit] = split_quantity(text, false);
  const auto power = unit.empty() ? 0 : std::string_view(" kmg").find(unit.front());
  if (digits.empty() || power == std::string_view::npos ||
      (unit.size() > 1 && unit.substr(1) != "i")) {
    refuse(item, kForms);
  }
  if (digits.size() > 1 && digits.front() == '0') {
    refuse(item, "it has a leading zero; commas separate tensors, so write 1000 and not 1,000");
  }
  const auto number = parse_digits(digits);
  if (!number) {
    refuse_too_large(item);
  }
  return multiply(*number, std::uint64_t{1} << (10 * power), item);
}

Amount parse_amount(std::string_view size, std::string_view item) {
  if (size.starts_with("0x")) {
    refuse(item, "it could be hexadecimal or an empty shape; write the count in decimal");
  }
  if (size.ends_with('b')) {
    return {parse_scaled(size.substr(0, size.size() - 1), item), true};
  }
  Amount amount{1, false};
  for (const std::string_view dimension : split(size, 'x')) {
    amount.value = multiply(amount.value, parse_scaled(dimension, item), item);
  }
  return amount;
}

}  // namespace

SizeItem parse_size(std::string_view written) {
  SizeItem item{.text = std::string(written)};
  const std::string lower = lower_case(written);
  std::string_view size = lower;
  if (const auto at = size.find('@'); at != std::string_view::npos) {
    item.tensors = parse_scaled(size.substr(0, at), written);
    if (item.tensors == 0) {
      refuse(written, "it makes no tensors; the number before @ must be 1 or more");
    }
    size = size.substr(at + 1);
  }
  std::uint64_t total = 0;
  for (const std::string_view shard : split(size, '/')) {
    total += item.amounts.emplace_back(parse_amount(trim(shard), written)).value;
    if (total > kMaxLayoutBytes) {
      refuse_too_large(written);
    }
  }
  return item;
}

std::vector<SizeItem> parse_sizes(std::string_view list) {
  std::vector<SizeItem> items;
  std::uint64_t tensors = 0;
  for (const std::string_view piece : split(list, ',')) {
    if (trim(piece).empty()) {
      throw InputError("size {} of {} is empty: {}", items.size() + 1, quote(list), kForms);
    }
    count_tensors(tensors, items.emplace_back(parse_size(trim(piece))));
  }
  return items;
}

void count_tensors(std::uint64_t& tensors, const SizeItem& item) {
  tensors += item.tensors;
  if (tensors > kMaxTensors) {
    refuse(item.text, fmt::format("it takes the layout past the limit of {} tensors; "
                                  "split it into several layouts",
                                  kMaxTensors));
  }
}

TensorSize in_elements(const SizeItem& item, DType dtype) {
  const std::uint64_t element = info(dtype).bytes;
  std::vector<std::uint64_t> counts;
  for (const Amount& amount : item.amounts) {
    if (amount.in_bytes && amount.value % element != 0) {
      refuse(item.text, fmt::format("it is not a whole number of {} elements; use a multiple of {} "
                                    "bytes",
                                    info(dtype).name, element));
    }
    counts.push_back(amount.in_bytes ? amount.value / element : amount.value);
  }
  if (item.matrix_rows > 0) {
    return TensorSize::matrix(std::move(counts));
  }
  return counts.size() == 1 ? TensorSize(counts.front()) : TensorSize::uneven(counts);
}

std::string format_sizes(const std::vector<TensorSize>& sizes) {
  std::string list;
  for (auto run = sizes.begin(); run != sizes.end();) {
    const auto end = std::find_if(run, sizes.end(), [&](const auto& size) { return size != *run; });
    list += list.empty() ? "" : ",";
    list += end - run > 1 ? fmt::format("{}@", end - run) : "";
    list += run->is_uneven() ? joined(run->shards(), "/") : std::to_string(run->largest());
    run = end;
  }
  return list;
}

std::string format_bytes(std::uint64_t bytes) {
  std::string_view unit;
  for (const std::string_view larger : {"K", "M", "G"}) {
    if (bytes == 0 || bytes % 1024 != 0) {
      break;
    }
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{}{}", bytes, unit);
}

}  // namespace collbench
