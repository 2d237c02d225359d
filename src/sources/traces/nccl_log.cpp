// What NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=COLL prints:
//
//   HOST:PID:TID [GPU] NCCL INFO AllGather: opCount 1f ... count 8 datatype 7 op 0 root 0 comm ...
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

constexpr std::string_view kLevelMark = " NCCL INFO ";
constexpr std::string_view kCallMark = ": opCount ";

// These two are indexed by the values of ncclDataType_t and ncclRedOp_t.
constexpr std::array kLoggedTypes{DType::int8,     DType::uint8,      DType::int32,
                                  DType::uint32,   DType::int64,      DType::uint64,
                                  DType::float16,  DType::float32,    DType::float64,
                                  DType::bfloat16, DType::float8e4m3, DType::float8e5m2};
constexpr std::array kLoggedReductions{Reduction::sum, Reduction::prod, Reduction::max,
                                       Reduction::min, Reduction::avg};

// A number at the very end of the text is not trusted, since the line may have been cut within it.
std::optional<std::uint64_t> number_after(std::string_view key, std::string_view text) {
  const auto at = text.find(key);
  text = text.substr(at == std::string_view::npos ? text.size() : at + key.size());
  const auto end = text.find_first_of(" ]");
  return end == std::string_view::npos ? std::nullopt : parse_digits(text.substr(0, end));
}

// Names a rank as `HOST:PID [GPU]`, without a launcher's prefix. The thread is left out, since
// PyTorch's backward pass runs on a thread of its own.
std::string rank_before(std::string_view text) {
  constexpr std::size_t kLongestRank = 100;
  const auto gpu = std::min(text.rfind(" ["), text.size());
  const std::string_view process = text.substr(0, std::min(text.rfind(':', gpu), gpu));
  const std::string_view host = process.substr(0, process.rfind(':'));
  const std::size_t start = host.find_last_of(" \t:]>\"") + 1;
  return fmt::format("{}{}", process.substr(start, kLongestRank), text.substr(gpu, kLongestRank));
}

// Output that has no newline, such as a progress bar's, sticks to the front of the host's name.
bool is_same_rank(std::string_view one, std::string_view other) {
  const auto ends_with_host_of = [](std::string_view longer, std::string_view rank) {
    return longer.ends_with(rank) && rank.find(':') > 0 && rank.find(':') != std::string_view::npos;
  };
  return one == other || ends_with_host_of(one, other) || ends_with_host_of(other, one);
}

class NcclLogReader {
 public:
  explicit NcclLogReader(std::string_view process) : process_(process) {}

  // Ranks that share a file can write into each other's lines.
  void read_line(std::string_view line) {
    auto level = line.find(kLevelMark);
    if (level != std::string_view::npos) {
      has_info_ = true;
      has_merged_lines_ = has_merged_lines_ || line.find("x across cluster]") != line.npos;
    }
    while (level != std::string_view::npos) {
      const std::string_view before = line.substr(0, level);
      line.remove_prefix(level + kLevelMark.size());
      level = line.find(kLevelMark);
      const std::string_view message = line.substr(0, level);
      const std::string_view name = message.substr(0, message.find(':'));
      if (message.substr(name.size()).starts_with(kCallMark)) {
        read_call(rank_before(before), name, message);
      }
    }
  }

  Trace finish() {
    if (!first_rank_) {
      throw InputError(
          has_info_ ? "its NCCL log has no line with `opCount`; run the job with NCCL_DEBUG=INFO "
                      "NCCL_DEBUG_SUBSYS=COLL"
                    : "it is no NCCL debug log (NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=COLL), PyTorch "
                      "profiler trace, flight recorder's JSON or step file; give one of those");
    }
    if (!rank_) {
      throw InputError("it has no process {}; give one such as {} to --trace-process",
                       quote(process_), quote(split(*first_rank_, ' ').front()));
    }
    if (other_lines_ > 0) {
      trace_.left_out.add(
          fmt::format("calls of ranks other than {}; --trace-process HOST:PID chooses another",
                      quote(*rank_)),
          other_lines_);
    }
    if (has_merged_lines_) {
      trace_.notes.emplace_back(
          "Ray has merged repeated lines, so calls are missing; set RAY_DEDUP_LOGS=0");
    }
    if (has_own_reduction_) {
      trace_.notes.emplace_back("a reduction of the job's own, such as PreMulSum, counts as a sum");
    }
    return std::move(trace_);
  }

 private:
  bool is_wanted(std::string_view rank) const {
    return process_.empty() || (rank.starts_with(process_) &&
                                rank.substr(process_.size(), 1).find_first_not_of(": ") != 0);
  }

  void read_call(const std::string& rank, std::string_view name, std::string_view message) {
    if (!first_rank_) {
      first_rank_ = rank;
    }
    if (!rank_ && is_wanted(rank)) {
      rank_ = rank;
    }
    if (!rank_ || !is_same_rank(rank, *rank_)) {
      ++other_lines_;
      return;
    }
    if (rank.size() < rank_->size()) {
      rank_ = rank;
    }
    if (const auto collective = collective_called(name, trace_.left_out)) {
      read_arguments(describe(*collective), message);
    }
  }

  void read_arguments(const Collective& collective, std::string_view message) {
    const auto count = number_after(" count ", message);
    const auto type = number_after(" datatype ", message);
    const auto reduction = collective.reduces ? number_after(" op ", message) : 0;
    const auto root = collective.rooted ? number_after(" root ", message) : 0;
    if (!count || !type || !reduction || !root) {
      return trace_.left_out.add("lines that are cut short or garbled");
    }
    if (*type >= kLoggedTypes.size()) {
      return trace_.left_out.add("calls with a data type that is not known");
    }
    const bool is_built_in = *reduction < kLoggedReductions.size();
    has_own_reduction_ = has_own_reduction_ || !is_built_in;
    add_operation(trace_,
                  {.count = *count,
                   .collective = collective.id,
                   .dtype = kLoggedTypes.at(*type),
                   .reduction = kLoggedReductions.at(is_built_in ? *reduction : 0)},
                  number_after("[nranks=", message).value_or(0), *root);
  }

  std::string_view process_;
  Trace trace_{.kind = "an NCCL debug log"};
  std::optional<std::string> first_rank_;
  std::optional<std::string> rank_;
  std::uint64_t other_lines_ = 0;
  bool has_info_ = false;
  bool has_merged_lines_ = false;
  bool has_own_reduction_ = false;
};

}  // namespace

Trace read_nccl_log(InputStream& stream, std::string_view process) {
  NcclLogReader reader(process);
  for (std::string line; stream.read_line(line);) {
    reader.read_line(line);
  }
  return reader.finish();
}

}  // namespace collbench
